//! The `tsuiki` command.

fn main() -> std::process::ExitCode {
    tsuiki_cli::main()
}
