//! The checks that are too slow for each landing, and must pass before a release.

use std::process::Command;
use std::time::Instant;

use anyhow::Result;

use crate::shell::{Run, root};

/// The jobs, quickest first. `.ci/run` has all the others.
const JOBS: [&str; 5] = [
    "crates",
    "lint",
    "dist --debug --check",
    "cross --quick",
    "matrix --seed 20261229 --schedules 2000 --rounds 3",
];

pub(crate) fn run() -> Result<()> {
    // A job may build this program anew, after which the running one has no path.
    let (xtask, start) = (std::env::current_exe()?, Instant::now());
    for job in JOBS {
        println!("\n== [{} min] cargo xtask {job}", start.elapsed().as_secs() / 60);
        let mut command = Command::new(&xtask);
        command
            .args(job.split(' '))
            .current_dir(root(""))
            .env("TSUIKI_TEST_POSTGRES", "1")
            .run()?;
    }
    println!("\nAll passed in {} min.", start.elapsed().as_secs() / 60);
    Ok(())
}
