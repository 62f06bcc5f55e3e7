//! Exit statuses, and what is said with them.

use std::io;
use std::process::ExitCode;

use tsuiki_host::{Code, Error};

use crate::output::Output;

#[derive(Clone, Copy)]
pub(crate) enum Exit {
    Done,
    /// Nothing was recorded.
    Failed,
    Usage,
    /// A hook stops a tool call.
    Denied,
    Attention,
    /// The status of the command that was run.
    Command(i32),
}

impl Exit {
    pub(crate) fn attention_if(needed: bool) -> Self {
        if needed { Self::Attention } else { Self::Done }
    }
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

pub(crate) enum Failure {
    Refused(Error),
    Stdout(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl Failure {
    pub(crate) fn report(self, output: &Output) -> Exit {
        match self {
            Self::Stdout(error) if error.kind() == io::ErrorKind::BrokenPipe => return Exit::Done,
            Self::Stdout(error) => Output::new(false).error(&Error::io("write the output", &error)),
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
    let commands = crate::command();
    let mut words = args.windows(2).filter(|pair| pair[0] != "--home");
    if words
        .find_map(|pair| commands.find_subcommand(&pair[1]))
        .is_some_and(|it| it.get_name() == "hook")
    {
        // Status 2 would block every tool call, and keep the agent from ever ending its turn.
        return Exit::Failed;
    }
    if args.iter().any(|arg| arg == "--json") {
        let text = error.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        Output::new(true).error(&Error::new(Code::RequestInvalid, cause, "see `tsuiki --help`"));
    }
    Exit::Usage
}
