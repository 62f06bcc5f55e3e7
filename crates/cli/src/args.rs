//! The command line. The comments here are the help text.

use std::ffi::OsString;

use camino::Utf8PathBuf;
use clap::{Args, Parser, Subcommand};
use tsuiki_agent::{Guard, Tool};
use tsuiki_host::{Encoding, Newline, OnChange};

/// Appends AI agents' reports to their files, verified and exactly once
#[derive(Parser)]
#[command(name = "tsuiki", bin_name = "tsuiki", version)]
pub(crate) struct Cli {
    /// The folder with the config and the store [default: TSUIKI_HOME, else in the user's data folder]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Global options")]
    pub(crate) home: Option<Utf8PathBuf>,
    /// Print JSON, errors too
    #[arg(long, global = true, help_heading = "Global options")]
    pub(crate) json: bool,
    /// Trace to stderr, with no report text
    #[arg(long, short, global = true, help_heading = "Global options")]
    pub(crate) verbose: bool,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a command as a task, and append its output as the report
    Run(Run),
    /// Manage the files that may take reports
    #[command(subcommand)]
    Target(Target),
    /// Register, claim and look at tasks
    #[command(subcommand)]
    Task(Task),
    /// Record how a task ended, and append its report
    Complete(Complete),
    /// Try again to deliver held reports
    Flush,
    /// Show held reports, damaged files, running tasks and each session's last report
    Status,
    /// Print reports from the store, oldest first
    Log {
        /// Only this session's
        #[arg(long, value_name = "NAME")]
        session: Option<String>,
        /// Only this task's
        #[arg(long, value_name = "ID")]
        task: Option<String>,
        /// Only those with this exact text in their body or title
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        grep: Option<String>,
        /// Only the latest N
        #[arg(short)]
        n: Option<u32>,
    },
    /// Print what has happened, as codes and sizes
    Events {
        /// Only what concerns this task
        #[arg(long, value_name = "ID")]
        task: Option<String>,
    },
    /// Compare every byte of the files with their history
    Verify {
        /// One file, instead of all
        path: Option<String>,
        /// Show each change
        #[arg(long)]
        diff: bool,
    },
    /// Put a damaged file back, and keep what it held in quarantine
    Restore {
        /// The file
        path: String,
        /// Undo the last accept, and keep the reports saved since
        #[arg(long)]
        previous: bool,
    },
    /// Take a changed or missing file as it now is
    Accept {
        /// The file
        path: String,
    },
    /// Check each file whenever it changes, until interrupted
    Watch,
    /// Act on an agent tool's hook, whose JSON is on stdin
    Hook(Session),
    /// Serve MCP on stdin and stdout
    Mcp(Session),
    /// Put the hooks into an agent tool's settings
    Setup(Setup),
    /// List the instructions that tell agents to write a report file
    Audit {
        /// The project
        #[arg(default_value = ".")]
        dir: Utf8PathBuf,
    },
    /// Print completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
pub(crate) enum Target {
    /// Allow a file and adopt its text, or change its settings
    Add {
        /// The file, which is created if missing
        path: String,
        /// A session that reports to it; may be repeated
        #[arg(long = "session", value_name = "NAME")]
        sessions: Vec<String>,
        /// Make it the destination of tasks that name none
        #[arg(long)]
        default: bool,
        /// utf-8, shift_jis or utf-16le
        #[arg(long)]
        encoding: Option<Encoding>,
        /// The line end of all new text: lf or crlf
        #[arg(long)]
        newline: Option<Newline>,
        /// What to do on finding damage: hold or restore
        #[arg(long, value_name = "POLICY")]
        on_change: Option<OnChange>,
    },
    /// List the allowed files
    List,
    /// Stop allowing a file; it and its history stay
    Remove {
        /// The file
        path: String,
    },
}

#[derive(Subcommand)]
pub(crate) enum Task {
    /// Register a task, fix its destination, and print its id
    Add {
        /// Shown in the header of its reports
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        title: String,
        /// Your own id, which makes this safe to repeat
        #[arg(long)]
        id: Option<String>,
        /// The session, whose destination it takes
        #[arg(long, value_name = "NAME")]
        session: Option<String>,
        /// The destination: an allowed file's absolute path
        #[arg(long, value_name = "PATH")]
        target: Option<String>,
    },
    /// Make the oldest pending task running, and print its id
    Claim {
        /// Only one of this session's
        #[arg(long, value_name = "NAME")]
        session: Option<String>,
    },
    /// List all tasks, oldest first
    List,
    /// Show a task and its reports
    Show {
        /// The task
        id: String,
    },
    /// Put a failed or running task back to pending
    Retry {
        /// The task
        id: String,
    },
    /// Send a task's held and later reports to another file
    Retarget {
        /// The task
        id: String,
        /// The new destination: an allowed file's absolute path
        #[arg(long, value_name = "PATH")]
        target: String,
    },
    /// Register the tasks in a JSON array or JSON Lines, all or none
    Import {
        /// The file, or - for stdin
        file: Utf8PathBuf,
    },
}

#[derive(Args)]
pub(crate) struct Complete {
    /// The task
    #[arg(required_unless_present = "input")]
    pub(crate) id: Option<String>,
    /// The task failed
    #[arg(long)]
    pub(crate) failed: bool,
    /// The report
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "file")]
    pub(crate) summary: Option<OsString>,
    /// Read the report from a file, or - for stdin
    #[arg(long, value_name = "PATH")]
    pub(crate) file: Option<Utf8PathBuf>,
    /// The report's encoding, unless it has a BOM: utf-8, shift_jis or utf-16le
    #[arg(long)]
    pub(crate) encoding: Option<Encoding>,
    /// What tells a retry from a follow-up [default: the report's text]
    #[arg(long)]
    pub(crate) key: Option<String>,
    /// Read the whole request as JSON from a file, or - for stdin
    #[arg(long, value_name = "PATH", conflicts_with_all = ["id", "failed", "summary", "file", "encoding", "key"])]
    pub(crate) input: Option<Utf8PathBuf>,
}

#[derive(Args)]
pub(crate) struct Run {
    /// A registered task, instead of a new one
    #[arg(long, value_name = "ID", conflicts_with_all = ["title", "session", "target"])]
    pub(crate) task: Option<String>,
    /// The new task's title [default: the command line]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) title: Option<String>,
    /// The new task's session
    #[arg(long, value_name = "NAME")]
    pub(crate) session: Option<String>,
    /// The new task's destination: an allowed file's absolute path
    #[arg(long, value_name = "PATH")]
    pub(crate) target: Option<String>,
    /// The output is text, or the JSON of claude, codex or gemini
    #[arg(long, default_value = "text", value_parser = format)]
    pub(crate) format: Format,
    /// The output's encoding: utf-8, shift_jis or utf-16le
    #[arg(long, default_value = "utf-8")]
    pub(crate) encoding: Encoding,
    /// Make the report files read-only for the command: auto, on or off
    #[arg(long, default_value = "auto")]
    pub(crate) guard: Guard,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    pub(crate) command: Vec<OsString>,
}

/// An alias, so that clap takes `None` for a value and not for an absent flag.
type Format = Option<Tool>;

fn format(name: &str) -> Result<Format, String> {
    let tool = (name != "text").then(|| name.parse()).transpose();
    tool.map_err(|error| format!("{error}, text"))
}

#[derive(Args)]
pub(crate) struct Session {
    /// The session to file reports for [default: TSUIKI_SESSION]
    #[arg(long, value_name = "NAME")]
    pub(crate) session: Option<String>,
}

#[derive(Args)]
pub(crate) struct Setup {
    /// claude, codex or gemini
    pub(crate) tool: Tool,
    /// The session to file reports for [default: as it is, else TSUIKI_SESSION when a hook runs]
    #[arg(long, value_name = "NAME")]
    pub(crate) session: Option<String>,
    /// Change the user's settings, not those of the project in this folder
    #[arg(long)]
    pub(crate) user: bool,
    /// Print the new settings, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Take the hooks out
    #[arg(long)]
    pub(crate) remove: bool,
}
