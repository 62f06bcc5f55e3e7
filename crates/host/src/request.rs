//! What can be asked of a [`Host`](crate::Host). Each request is read from JSON by
//! [`input::parse`](crate::input::parse), which refuses unknown fields.

use std::io::{self, Read};

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use tsuiki_core::{Body, Encoding, Newline, Reason};

use crate::OnChange;

/// Registers a task.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AddTask {
    /// Shown in the header of each of its entries.
    pub title: String,
    /// The caller's own id, which makes the call safe to repeat.
    #[serde(default, deserialize_with = "optional_id")]
    pub id: Option<String>,
    /// The session, whose destination the task takes.
    pub session: Option<String>,
    /// The destination: an absolute path on the allowlist.
    pub target: Option<String>,
}

impl AddTask {
    /// A task for the default destination.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }
}

/// Records how a task ended, and hands in its report.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Complete {
    /// The task's id.
    #[serde(deserialize_with = "id")]
    pub task: String,
    /// Whether it succeeded.
    #[serde(default = "yes")]
    pub ok: bool,
    /// The report's text, if there is a report.
    pub summary: Option<String>,
    /// What tells a retry from a follow-up, in place of the text itself.
    pub key: Option<String>,
    /// Nobody can send this report again. So text that would be refused is cleaned or shortened
    /// and kept, with a warning, and a broken config holds the report instead of failing the call.
    #[serde(skip)]
    pub only_copy: bool,
    /// Why the text given to [`Complete::read_summary`] cannot be a body.
    #[serde(skip)]
    pub(crate) unreadable: Option<Reason>,
    /// Orchestrators tend to send the path along. It is never read.
    #[serde(alias = "report_target", alias = "reportTarget", alias = "path")]
    pub(crate) target: Option<IgnoredAny>,
}

impl Complete {
    /// Success, with no report.
    pub fn new(task: impl Into<String>) -> Self {
        let task = task.into();
        Self {
            task,
            ok: true,
            summary: None,
            key: None,
            only_copy: false,
            unreadable: None,
            target: None,
        }
    }

    /// Sets the report's text.
    #[must_use]
    pub fn summary(self, text: impl Into<String>) -> Self {
        Self { summary: Some(text.into()), unreadable: None, ..self }
    }

    /// Reads the report's text, in `encoding` unless it has a BOM. Reading stops at the limit.
    /// Input that is too long or not text is no error here: the reply refuses the report.
    pub fn read_summary(&mut self, mut reader: impl Read, encoding: Encoding) -> io::Result<()> {
        let mut bytes = Vec::new();
        let mut ends_within = |bytes: &mut Vec<u8>, limit: usize| {
            reader.by_ref().take((limit + 1 - bytes.len()) as u64).read_to_end(bytes)?;
            io::Result::Ok(bytes.len() <= limit)
        };
        let mut ended = ends_within(&mut bytes, Body::MAX_LEN + "\u{FEFF}".len())?;
        if !ended && (encoding.unit() == 2 || matches!(bytes[..2], [0xFF, 0xFE] | [0xFE, 0xFF])) {
            // ASCII is twice as long in UTF-16.
            ended = ends_within(&mut bytes, 2 * (Body::MAX_LEN + 1))?;
        }
        (self.summary, self.unreadable) = match ended.then(|| encoding.decode(&bytes)) {
            Some(Ok(text)) => (Some(text.into_owned()), None),
            Some(Err(_)) => (None, Some(Reason::BodyNotText)),
            None => (None, Some(Reason::BodyTooLarge)),
        };
        Ok(())
    }
}

/// Leaves out the text, so that no log can pick it up.
impl std::fmt::Debug for Complete {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Complete")
            .field("task", &self.task)
            .field("ok", &self.ok)
            .finish_non_exhaustive()
    }
}

/// Puts a file on the allowlist, or changes its settings. Those left unset stay as they are.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AddTarget {
    /// The file. It may be relative or lead through links; the real path is stored.
    pub path: String,
    /// Sessions that report to it, besides those that already do.
    #[serde(default)]
    pub sessions: Vec<String>,
    /// Makes it the default destination.
    #[serde(default)]
    pub default: bool,
    /// Its encoding.
    pub encoding: Option<Encoding>,
    /// The line end for all new text.
    pub newline: Option<Newline>,
    /// What to do on finding damage.
    pub on_change: Option<OnChange>,
}

impl AddTarget {
    /// The file at `path`, with no settings.
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }
}

/// Takes the oldest pending task.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Claim {
    /// Only one of this session's.
    pub session: Option<String>,
}

/// Names a task.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TaskId {
    /// The task's id.
    #[serde(deserialize_with = "id")]
    pub task: String,
}

/// Lists reports. The default is all of them.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Log {
    /// Only this session's.
    pub session: Option<String>,
    /// Only this task's.
    #[serde(default, deserialize_with = "optional_id")]
    pub task: Option<String>,
    /// Only those with this exact text in their body or title.
    pub grep: Option<String>,
    /// Only the latest so many.
    pub n: Option<u32>,
}

/// Compares files with their history.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Verify {
    /// One file, instead of all on the allowlist.
    pub target: Option<String>,
    /// Also shows each change as a unified diff.
    #[serde(default)]
    pub diff: bool,
}

/// Puts a damaged file back.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Restore {
    /// The file.
    pub target: String,
    /// Undoes the last `accept` instead, and keeps the reports saved since.
    #[serde(default)]
    pub previous: bool,
}

impl Restore {
    /// The file at `target`, as tsuiki last knew it.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into(), previous: false }
    }
}

/// Names a file.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TargetPath {
    /// The file.
    pub target: String,
}

fn yes() -> bool {
    true
}

/// An id as JSON may have it.
#[derive(Deserialize)]
#[serde(untagged, expecting = "an id must be a string or an integer")]
enum Id {
    Text(String),
    Number(i64),
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        match id {
            Id::Text(text) => text,
            Id::Number(number) => number.to_string(),
        }
    }
}

fn id<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Id::deserialize(from).map(Into::into)
}

fn optional_id<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<Id>::deserialize(from)?.map(Into::into))
}
