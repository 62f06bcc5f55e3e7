//! The `tsuiki` command, with the faults that `TSUIKI_FAULT` names.

fn main() -> std::process::ExitCode {
    tsuiki_tests::faults::install();
    tsuiki_cli::main()
}
