//! Other systems from Linux: lints for macOS and Windows, and the tests under Wine.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::shell::{Run, cmd};
use crate::toolchain::StandardLibrary;
use crate::wine::Wine;

/// One for each system. No code depends on the processor.
const LINTED: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-gnu"];

/// Unlike the usual target it needs no `bcryptprimitives.dll`, which Wine 8 lacks.
const TESTED: &str = "x86_64-win7-windows-gnu";

/// Wine is slow to start a process, and a case starts dozens. These lean most on the system.
const QUICK_CASES: &str = "defining:: windows:: homes:: crashes:: damage:: formats:: run:: \
                           setup::from_cache:: store::backup:: upkeep::rotation::";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the tests with this in their name
    filter: Option<String>,
    /// Run the crates' own tests, and only some of the cases
    #[arg(long, conflicts_with = "filter")]
    quick: bool,
}

pub(crate) fn lint() -> Result<()> {
    for target in LINTED {
        let mut clippy =
            cmd!("cargo clippy --quiet --locked --workspace --all-targets --target {}", target);
        StandardLibrary::for_target(target)?.configure(&mut clippy);
        // Nothing is linked, so the dependencies' C need not be compiled.
        clippy.envs(["CC", "AR"].map(|tool| (variable(tool, target), "true")));
        clippy.args(["--", "-D", "warnings"]);
        // For MinGW this one fires even on an initializer that is `const`.
        clippy.args(["-A", "clippy::missing_const_for_thread_local"]).run()?;
        println!("{target}: no warnings");
    }
    Ok(())
}

pub(crate) fn test(options: &Options) -> Result<()> {
    let (wine, library) = (Wine::start()?, StandardLibrary::for_target(TESTED)?);
    let cargo_test = |kinds: &str| {
        let mut cargo = cmd!("cargo test --no-fail-fast --workspace --exclude xtask");
        cargo.args(kinds.split(' '));
        library.configure(cargo.args(["--target", TESTED]));
        wine.configure(&mut cargo);
        cargo.env(variable("CC", TESTED), "x86_64-w64-mingw32-gcc");
        cargo.env(variable("AR", TESTED), "x86_64-w64-mingw32-ar");
        cargo.env("CARGO_TARGET_X86_64_WIN7_WINDOWS_GNU_RUNNER", "wine");
        // Wine has no git for Windows.
        cargo.env("TSUIKI_TEST_WITHOUT_GIT", "1");
        cargo
    };
    if options.quick {
        // The pattern takes each test program but `cases`.
        run_tests(|| cargo_test("--lib --test=[!c]*"), &[])?;
        return run_tests(|| cargo_test("--test=cases"), &Vec::from_iter(QUICK_CASES.split(' ')));
    }
    run_tests(|| cargo_test("--tests"), options.filter.as_deref().as_slice())
}

/// The variable that names a C `tool` for `target`.
fn variable(tool: &str, target: &str) -> String {
    format!("{tool}_{}", target.replace('-', "_"))
}

/// Once in some thousand tries Wine fails to start a process, with `ERROR_INTERNAL_ERROR`. If that
/// is all that went wrong, the tests that met it get a second run.
fn run_tests(tests: impl Fn() -> Command, filters: &[&str]) -> Result<()> {
    let output = tests().arg("--").args(filters).stderr(Stdio::inherit()).output()?;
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
