//! `cargo xtask`: the project's own jobs. All but `generate` are written for Linux.

mod agents;
mod bench;
mod clients;
mod compat;
mod crates;
mod cross;
mod dist;
mod generate;
mod matrix;
mod release_check;
#[cfg(unix)]
mod remote;
mod shell;
mod toolchain;
mod wine;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Job {
    /// Run writers against faults, and check that each report lands once
    Matrix(matrix::Options),
    /// Lint the workspace for macOS and Windows
    Lint,
    /// Run the tests as Windows binaries under Wine
    Cross(cross::Options),
    /// Run the real agent tools against a scripted model
    Agents(agents::Options),
    /// Test the C ABI from C, Node and Python, and the MCP server with the official client
    Clients,
    /// Check that programs written against earlier releases still work
    Compat(compat::Options),
    /// Build the archive, the wheel and the npm package of each platform
    Dist(dist::Options),
    /// Install from source as users would, and pack the crates
    Crates(crates::Options),
    /// Run the checks that are too slow for each landing
    ReleaseCheck,
    /// Measure against lock-and-append
    Bench(bench::Options),
    /// Write the C header and the command reference
    Generate {
        /// Fail if they are out of date, instead
        #[arg(long)]
        check: bool,
    },
}

fn main() {
    let result = match Job::parse() {
        Job::Matrix(options) => matrix::run(&options),
        Job::Lint => cross::lint(),
        Job::Cross(options) => cross::test(&options),
        Job::Agents(options) => agents::run(&options),
        Job::Clients => clients::run(),
        Job::Compat(options) => compat::run(&options),
        Job::Dist(options) => dist::run(&options),
        Job::Crates(options) => crates::run(&options),
        Job::ReleaseCheck => release_check::run(),
        Job::Bench(options) => bench::run(&options),
        Job::Generate { check: false } => generate::write(),
        Job::Generate { check: true } => generate::check(),
    };
    if let Err(error) = result {
        eprintln!("error: {error:#}");
        std::process::exit(1);
    }
}
