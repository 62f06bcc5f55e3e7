//! Exit statuses, and what is said with them.

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use tsuiki_host::{Code, Error};

use crate::output::Output;

/// How a command ends.
pub(crate) type Result<T = Exit> = std::result::Result<T, Failure>;

#[derive(Clone, Copy)]
pub(crate) enum Exit {
    Done,
    /// Nothing was recorded.
    Failed,
    /// The command line is wrong.
    Usage,
    /// A hook stops a tool call.
    Denied,
    /// The command worked, and found something that a person must deal with.
    Attention,
    /// The status of the command that was run.
    Command(i32),
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::Usage | Exit::Denied => 2,
            Exit::Attention => 3,
            // A Windows status has 32 bits, and `ExitCode` 8.
            Exit::Command(code) => u8::try_from(code).unwrap_or_else(|_| std::process::exit(code)),
        })
    }
}

/// Why a command stopped early.
pub(crate) enum Failure {
    /// The call returned an error.
    Refused(Error),
    /// Stdout could not be written.
    Stdout(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl Failure {
    /// Prints the failure. A closed pipe, as after `| head`, is no failure.
    pub(crate) fn report(self, output: Output) -> Exit {
        match self {
            Self::Stdout(error) if error.kind() == io::ErrorKind::BrokenPipe => return Exit::Done,
            Self::Stdout(error) => Output::Plain.error(&Error::io("write the output", &error)),
            Self::Refused(error) => output.error(&error),
        }
        Exit::Failed
    }
}

/// Prints help, or what is wrong with the command line.
pub(crate) fn usage(error: &clap::Error) -> Exit {
    let _ = error.print();
    if !error.use_stderr() {
        return Exit::Done;
    }
    let args: Vec<_> = std::env::args_os().take_while(|arg| arg != "--").collect();
    if names_hook(&args) {
        // Status 2 would block every tool call, and keep the agent from ever ending its turn.
        return Exit::Failed;
    }
    if args.iter().any(|arg| arg == "--json") {
        let text = error.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        Output::Json.error(&Error::new(Code::RequestInvalid, cause, "see `tsuiki --help`"));
    }
    Exit::Usage
}

/// Whether the first command name in `args`, which clap could not parse, is `hook`.
fn names_hook(args: &[OsString]) -> bool {
    let commands = crate::command();
    for [previous, word] in args.array_windows() {
        if previous != "--home"
            && previous != "--remote"
            && let Some(command) = commands.find_subcommand(word)
        {
            return command.get_name() == "hook";
        }
    }
    false
}
