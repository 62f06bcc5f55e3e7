//! Windows under Wine, and macOS as far as a type check goes.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;

use crate::shell::{Run, cmd, need, target};

/// Unlike the usual target it needs no `bcryptprimitives.dll`, which Wine 8 lacks.
const WINDOWS: &str = "x86_64-win7-windows-gnu";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the tests with this in their name
    filter: Option<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    need("wine", "Wine (Debian: wine wine64)")?;
    need("x86_64-w64-mingw32-gcc", "MinGW (Debian: gcc-mingw-w64-x86-64-win32)")?;
    let (source, prefix) = (standard_library()?, target("wine"));
    let cross = |mut command: Command| {
        command.envs([
            ("RUSTC_BOOTSTRAP", "1"),
            ("__CARGO_TESTS_ONLY_SRC_ROOT", source.as_str()),
            ("CARGO_TARGET_X86_64_WIN7_WINDOWS_GNU_RUNNER", "wine"),
            ("CC_x86_64_win7_windows_gnu", "x86_64-w64-mingw32-gcc"),
            ("AR_x86_64_win7_windows_gnu", "x86_64-w64-mingw32-ar"),
            ("WINEPREFIX", prefix.as_str()),
            ("WINEDEBUG", "-all"),
            // Wine reads Unix file names by the locale.
            ("LC_ALL", "C.UTF-8"),
        ]);
        command
    };
    // A build folder of its own, or RUSTC_BOOTSTRAP would make the native build start over.
    let cargo = |line: &str| {
        let mut command = cross(cmd!(&format!("cargo -Zbuild-std {line}")));
        command.env("CARGO_TARGET_DIR", target("cross"));
        command
    };
    cargo("check --quiet --target aarch64-apple-darwin -p tsuiki-append").run()?;
    println!("macOS: tsuiki-append type-checks");

    let windows = format!("--target {WINDOWS} --workspace --exclude xtask");
    cargo(&format!("build --quiet {windows}")).run()?;
    // Wine's server exits when idle, and a test binary that starts just then fails. So keep it up.
    let quietly = |line| cross(cmd!(line)).stdout(Stdio::null()).stderr(Stdio::null()).status();
    std::fs::create_dir_all(&prefix)?;
    quietly("wineserver --persistent")?;
    quietly("wine wineboot --init")?;
    let tests = || cargo(&format!("test --no-fail-fast --tests {windows}"));
    let tested = run_tests(tests, options.filter.as_deref());
    quietly("wineserver --kill")?;
    tested
}

/// Once in some thousand tries Wine fails to start a process, with `ERROR_INTERNAL_ERROR`. If that
/// is all that went wrong, the tests that met it get a second run.
fn run_tests(tests: impl Fn() -> Command, filter: Option<&str>) -> Result<()> {
    let output = tests().args(filter).stderr(Stdio::inherit()).output()?;
    let log = String::from_utf8_lossy(&output.stdout);
    print!("{log}");
    if output.status.success() {
        return Ok(());
    }
    let failures: Vec<_> = log.split("\n---- ").skip(1).collect();
    let all_ended = log.matches("\nrunning ").count() == log.matches("\ntest result: ").count();
    let is_wines = |failure: &&str| failure.contains("Os { code: 1359,");
    ensure!(all_ended && !failures.is_empty() && failures.iter().all(is_wines), "tests failed");
    let names = failures.iter().filter_map(|failure| failure.split(' ').next());
    tests().args(["--", "--exact"]).args(names).run()
}

/// The source of this compiler's standard library, from rustup or else from conda-forge.
fn standard_library() -> Result<Utf8PathBuf> {
    const LIBRARY: &str = "lib/rustlib/src/rust/library";
    let sysroot = Utf8PathBuf::from(cmd!("rustc --print sysroot").read()?.trim());
    let version =
        cmd!("rustc --version").read()?.split(' ').nth(1).context("no version")?.to_owned();
    let fetched = target(&format!("rust-src-{version}"));
    for prefix in [&sysroot, &fetched] {
        if prefix.join(LIBRARY).exists() {
            return Ok(prefix.join(LIBRARY));
        }
    }
    need("micromamba", "it to fetch Rust's source, or run `rustup component add rust-src`")?;
    cmd!(
        "micromamba create --quiet -y -p {} -c conda-forge --no-deps rust-src={}",
        fetched,
        version
    )
    .read()?;
    let library = fetched.join(LIBRARY);
    ensure!(library.exists(), "conda-forge's rust-src has no library folder");
    Ok(library)
}
