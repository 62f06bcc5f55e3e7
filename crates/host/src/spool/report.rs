//! The first line of a file in the spool.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use tsuiki_core::{Encoding, Meta};

use crate::{Error, Result};

/// All that it takes to file a report once its sender has gone.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SpooledReport {
    /// The task's id.
    pub task: String,
    /// What to register if there is no such task.
    pub register: Option<NewTask>,
    /// Whether the task succeeded.
    pub ok: bool,
    /// The report's text.
    pub summary: Option<String>,
    /// What tells a retry from a follow-up, in place of the text itself.
    pub key: Option<String>,
    /// The values to keep with the report.
    #[serde(default, skip_serializing_if = "Meta::is_empty")]
    pub meta: Meta,
    /// The name that the sender's claim gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    /// The id of the run that sends it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The sender cannot tell a retry from a follow-up. So this is dropped if the task's last
    /// report has its text, and is new otherwise.
    #[serde(default)]
    pub unless_last: bool,
    /// The database that it is for, if it is not for the home's store. Empty stands for any.
    /// The spool sets this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    /// The moved or copied project that the report comes from. Its session leads to the original's
    /// file, so the report stays in the spool until that project has a session of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<Utf8PathBuf>,
    /// Set until a command has ended. The rest of the file is its report so far.
    pub output: Option<Output>,
}

/// A task that need not be registered yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NewTask {
    /// Its title.
    pub title: String,
    /// Its session.
    pub session: Option<String>,
    /// Its destination.
    pub target: Option<String>,
}

/// How to read the report of a command that has not ended. A file with a field that this release
/// does not know may hold something else than a report, so it is not filed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// Its encoding.
    pub encoding: Encoding,
}

impl SpooledReport {
    pub(super) fn to_line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).expect("it has only text, numbers and flags");
        line.push(b'\n');
        line
    }

    pub(super) fn from_line(line: &[u8]) -> Result<Self> {
        // serde's own message could quote the report.
        serde_json::from_slice(line).map_err(|error| {
            Error::invalid(format!("it is damaged at column {}", error.column()), "")
        })
    }
}

/// Leaves out the text, so that no log can pick it up.
impl std::fmt::Debug for SpooledReport {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SpooledReport").field("task", &self.task).finish_non_exhaustive()
    }
}
