//! The request to complete a task.

use std::io::{self, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;
use tsuiki_core::{Body, Encoding, Meta, Reason};

use super::{id, setters};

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
    /// Values to keep with the report. A retry leaves the first ones as they are.
    #[serde(default)]
    pub meta: Meta,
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

setters!(Complete: task, ok as bool, key, meta as Meta, only_copy as bool);

impl Complete {
    /// Success, with no report.
    pub fn new(task: impl Into<String>) -> Self {
        let task = task.into();
        Self {
            task,
            ok: true,
            summary: None,
            key: None,
            meta: Meta::new(),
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

fn yes() -> bool {
    true
}
