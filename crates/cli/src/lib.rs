//! The `tsuiki` command: it parses, calls and prints.
//!
//! This crate has no API. Programs use `tsuiki-host`, or the command with `--json`.

mod args;
mod commands;
mod exit;
mod output;
mod plain;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use exit::Exit;
use output::Output;

/// For the project's own test binary.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return exit::usage(&error).into(),
    };
    if cli.verbose {
        let log = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
        log.with_writer(std::io::stderr).log_internal_errors(false).init();
    }
    // Past `ulimit -f` a write then fails like any other, instead of ending the process.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());

    // A hook must leave stdout empty, and the server's carries the protocol.
    let output =
        Output::new(cli.json && !matches!(cli.command, Command::Hook(_) | Command::Mcp(_)));
    let run = || commands::run(cli, &output).unwrap_or_else(|failure| failure.report(&output));
    // To a hook's caller, the status of a panic would be an order to carry on working.
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).unwrap_or(Exit::Failed).into()
}

/// For generating the man page and the reference.
#[doc(hidden)]
pub fn command() -> clap::Command {
    Cli::command()
}
