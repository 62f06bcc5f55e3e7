//! Connects AI agents to a [`tsuiki_host::Host`] without giving them a way to the report files.
//!
//! - [`run`] starts an agent with those files read-only, and files its final message.
//! - [`hook`] serves the hooks of each [`Tool`], and [`setup`] installs them.
//! - `serve_mcp` is for tools without hooks. It comes with the default feature `mcp`.
//! - [`setup_git`] makes the files in a repository follow git.
//! - [`audit`] finds the instructions that tell agents to write the files themselves.
//! - [`doctor`] checks the home, the guard and the installed hooks.

mod audit;
mod doctor;
mod echo;
mod effect;
mod files;
#[doc(hidden)]
pub mod git;
mod hook;
#[doc(hidden)]
pub mod init;
#[cfg(feature = "mcp")]
mod mcp;
mod notes;
#[doc(hidden)]
pub mod program;
mod run;
mod setup;
mod tool;

pub use audit::{Audited, Finding, Source, audit};
pub use doctor::{Checkup, doctor};
#[doc(inline)]
pub use git::{GitChanges, GitSetup, setup_git};
pub use hook::{Hook, HookReply, Hooked, When, hook};
#[cfg(feature = "mcp")]
pub use mcp::serve_mcp;
pub use run::{Guard, Ran, Run, read_killed_runs, run};
pub use setup::{Settings, Setup, SetupWatch, setup, setup_watch};
pub use tool::Tool;

/// Names the task of an agent whose report is delivered by whoever started it.
const TASK_VARIABLE: &str = "TSUIKI_TASK";
/// The same, under a name that Gemini CLI passes on even where it drops all others, as in CI.
const GEMINI_TASK_VARIABLE: &str = "GEMINI_CLI_TSUIKI_TASK";

/// An environment variable, unless it is unset or empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// False inside `run`, which files the report, so that hooks and MCP must not.
fn reports_for_itself() -> bool {
    task_of_run().is_none()
}

fn task_of_run() -> Option<String> {
    variable(TASK_VARIABLE).or_else(|| variable(GEMINI_TASK_VARIABLE))
}

fn session_or_inherited(session: Option<&str>) -> Option<String> {
    session.map(str::to_owned).or_else(|| variable("TSUIKI_SESSION"))
}

const FINGERPRINT_LEN: usize = 24;

/// A short name for `parts`, which no other sequence of parts has.
fn fingerprint<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = tsuiki_core::Hasher::default();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part.as_bytes());
    }
    hasher.finish().to_string()[..FINGERPRINT_LEN].to_owned()
}

/// At most `limit` bytes of `text`, with an ellipsis where it was cut.
fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(limit - '…'.len_utf8());
    format!("{}…", &text[..end])
}
