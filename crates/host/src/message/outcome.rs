//! The request to complete a task, and its reply.
#![expect(
    clippy::manual_non_exhaustive,
    reason = "unlike that attribute, `_durable` binds this crate too"
)]

use std::io::{self, Read};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use tsuiki_core::{Body, Encoding, Meta, Reason, Task, setters};

use super::fields::{id, label};
use super::report::Report;
use crate::Error;
use crate::batch::{Completion, ReportStatus};
use crate::context::Durable;
use crate::home::Home;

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
    /// The name that the claim gave. If that worker has lost the task, its report is kept, and the
    /// task stays as it is.
    pub worker: Option<String>,
    /// The run that sends it, to which the same applies.
    #[serde(skip)]
    pub(crate) run: Option<String>,
    /// Nobody can send this report again. So text that is too long is shortened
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

setters!(Complete: task, ok as bool, key, meta as Meta, worker, only_copy as bool);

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
            worker: None,
            run: None,
            only_copy: false,
            unreadable: None,
            target: None,
        }
    }

    pub(crate) fn check_labels(&self) -> crate::Result<()> {
        label("key", self.key.as_deref())?;
        label("worker", self.worker.as_deref()).map(drop)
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
            // In bytes, a NUL is the sign of another encoding.
            Some(Ok(text)) if self.only_copy || !text.contains('\0') => {
                (Some(text.into_owned()), None)
            }
            Some(_) => (None, Some(Reason::BodyNotText)),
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

/// A recorded outcome.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Completed {
    /// The task as it now is.
    pub task: Task,
    /// Its report, if one was given.
    pub report: Option<Report>,
    /// What a person should know.
    pub warnings: Vec<String>,
    /// This private field leaves only the constructors below, which need proof that the store is
    /// synced.
    #[serde(skip)]
    _durable: (),
}

impl Completed {
    /// A remote answers only once the commit is on its disk.
    pub(crate) fn on_server(task: Task, refused: Option<Reason>) -> Self {
        let mut warnings = Vec::new();
        let report = refused.map(|reason| refused_report(reason, &task, &mut warnings));
        Self { task, report, warnings, _durable: () }
    }

    pub(crate) fn new(completion: Durable<Completion>, home: &Home) -> Self {
        let mut warnings = Vec::new();
        let Completion { task, report } = completion.into_inner();
        let report = report.map(|status| match status {
            ReportStatus::Saved { id, place } => Report::saved(id, place, task.target.clone()),
            ReportStatus::Stored { report, duplicate, trouble } => {
                let mut report = Report { duplicate, ..Report::stored(&report, home) };
                if let Some(trouble) = trouble {
                    warnings.push(format!("the report is held: {}", trouble.as_warning()));
                    report.reason = Some(trouble.reason());
                    report.hint = Some(trouble.hint);
                }
                report
            }
            ReportStatus::Refused(reason) => refused_report(reason, &task, &mut warnings),
        });
        Self { task, report, warnings, _durable: () }
    }
}

fn refused_report(reason: Reason, task: &Task, warnings: &mut Vec<String>) -> Report {
    let refusal = refusal(reason);
    warnings.push(format!("the report is refused: {}", refusal.as_warning()));
    Report::refused(reason, task.target.clone(), &refusal.hint)
}

fn refusal(reason: Reason) -> Error {
    let (message, hint) = match reason {
        Reason::BodyEmpty => ("it is blank", "send it again with its text"),
        Reason::BodyTooLarge => ("it is longer than 16 MiB", "send it again in parts"),
        Reason::BodyNotText => (
            "it is not text in the expected encoding",
            "send it again as UTF-8, or name its encoding with --encoding shift_jis or --encoding utf-16le",
        ),
        Reason::KeyConflict => {
            ("its key was used for another text", "send it again with a new key")
        }
        _ => (
            "the store could not take it",
            "free some space on the home's disk, then send it again",
        ),
    };
    Error::new(reason, message, hint)
}
