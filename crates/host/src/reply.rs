//! What a [`Host`](crate::Host) answers. Each reply serializes to the JSON of the CLI and the C ABI.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use serde::Serialize;
use tsuiki_core::{Digest, Header, Outcome, Reason, ReportId, Task, Timestamp};
use tsuiki_store::ReportState;

use crate::{Diagnosis, Home, Target};

tsuiki_core::named_enum! {
    /// Where a report is.
    pub enum State {
        /// In its file.
        Saved = "saved",
        /// Safe in the store, and not in its file yet. There is no need to send it again.
        Held = "held",
        /// Not kept. Send it again.
        Refused = "refused",
    }
}

/// What became of a report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Its number, unless it was refused.
    pub id: Option<ReportId>,
    /// Where it is.
    pub state: State,
    /// Why it is held or was refused. A held report has none until a delivery fails.
    pub reason: Option<Reason>,
    /// Whether it had been sent before.
    pub duplicate: bool,
    /// Where its entry starts in the file, if it is there.
    pub offset: Option<u64>,
    /// The length of that entry, in bytes.
    pub length: Option<u64>,
    /// Its destination.
    pub target: Option<Utf8PathBuf>,
    /// The next step, unless it is saved.
    pub hint: Option<String>,
}

impl Report {
    pub(crate) fn saved(id: ReportId, place: std::ops::Range<u64>, target: Utf8PathBuf) -> Self {
        Self {
            id: Some(id),
            state: State::Saved,
            reason: None,
            duplicate: false,
            offset: Some(place.start),
            length: Some(place.end - place.start),
            target: Some(target),
            hint: None,
        }
    }

    pub(crate) fn stored(report: &tsuiki_store::Report, home: &Home) -> Self {
        let (state, reason, place) = match &report.state {
            ReportState::Saved(place) => (State::Saved, None, place.as_ref()),
            ReportState::Held(reason) => (State::Held, *reason, None),
        };
        Self {
            id: Some(report.id),
            state,
            reason,
            duplicate: false,
            offset: place.map(|place| place.start),
            length: place.map(|place| place.end - place.start),
            target: report.target.clone(),
            hint: (state == State::Held).then(|| home.hint(reason, report.target.as_deref())),
        }
    }
}

/// A stored report, with its task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Record {
    /// What became of it. In JSON its fields stand beside the others.
    #[serde(flatten)]
    pub report: Report,
    /// Its task's id.
    pub task: String,
    /// Its task's title.
    pub title: String,
    /// Its task's session.
    pub session: Option<String>,
    /// How the attempt ended.
    pub outcome: Outcome,
    /// When it was taken.
    pub at: Timestamp,
    /// The length of its text, in bytes of UTF-8.
    pub size: u64,
    /// Its entry's first line.
    #[serde(skip)]
    pub header: String,
    /// Its text, in the replies to `log` and `task show`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
}

impl Record {
    pub(crate) fn new(stored: tsuiki_store::Report, home: &Home) -> Self {
        Self {
            report: Report::stored(&stored, home),
            header: Header::new(stored.at, stored.id, &stored.task, stored.outcome).to_string(),
            task: stored.task.id,
            title: stored.task.title,
            session: stored.task.session,
            outcome: stored.outcome,
            at: stored.at,
            size: stored.size,
            body: None,
        }
    }
}

/// A task that was added or changed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TaskReply {
    /// The task as it now is.
    pub task: Task,
    /// What a person should know.
    pub warnings: Vec<String>,
}

/// The answer to a claim.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Claimed {
    /// The task, now running; `None` if none was pending.
    pub task: Option<Task>,
}

/// A task and its reports.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Shown {
    /// The task.
    pub task: Task,
    /// Its reports, oldest first.
    pub reports: Vec<Record>,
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
}

/// What an import did.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// The tasks that were new.
    pub imported: u64,
    /// The tasks that were already there, and were left as they are.
    pub existing: u64,
    /// All of them, by destination.
    pub destinations: Vec<TaskCount>,
    /// The names of fields that were not read.
    pub ignored_fields: BTreeSet<String>,
    /// What a person should know.
    pub warnings: Vec<String>,
}

/// How many tasks have one destination.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TaskCount {
    /// The destination. `None` stands for the default at the time they complete.
    pub target: Option<Utf8PathBuf>,
    /// The count.
    pub tasks: u64,
}

/// A file that was put on the allowlist or taken off it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TargetReply {
    /// The file and its settings.
    pub target: Target,
    /// What a person should know.
    pub warnings: Vec<String>,
}

/// The result of trying to deliver held reports.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Flushed {
    /// How many were saved.
    pub saved: u64,
    /// Those that are still held.
    pub held: Vec<Record>,
    /// Why they are.
    pub warnings: Vec<String>,
}

/// What is going on, and what needs a person.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Whether nothing is held and nothing is damaged.
    pub ok: bool,
    /// The held reports, oldest first.
    pub held: Vec<Record>,
    /// The files that cannot take reports.
    pub damaged: Vec<Verdict>,
    /// The running tasks.
    pub running: Vec<Running>,
    /// Each session's last report.
    pub sessions: Vec<Record>,
}

/// A running task.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Running {
    /// The task. In JSON its fields stand beside `since`.
    #[serde(flatten)]
    pub task: Task,
    /// When it was claimed.
    pub since: Timestamp,
}

/// What `verify` found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// One verdict for each file.
    pub targets: Vec<Verdict>,
}

/// What was found of one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The file.
    pub path: Utf8PathBuf,
    /// Whether it holds all its history and can take reports.
    pub ok: bool,
    /// Why not.
    pub reason: Option<Reason>,
    /// The digest of the whole file as it is, if it was read.
    pub sha256: Option<Digest>,
    /// The bytes of other writers' text that were adopted just now.
    pub adopted: u64,
    /// What is wrong, in plain words.
    pub message: Option<String>,
    /// The next step.
    pub hint: Option<String>,
    /// How the file differs from its history.
    pub diagnosis: Option<Diagnosis>,
}

/// What `restore` did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// The file.
    pub path: Utf8PathBuf,
    /// A copy of the damaged file; `None` if it was missing or not damaged.
    pub quarantine: Option<Utf8PathBuf>,
    /// Further copies, if there was more text to keep, as when the file changed again meanwhile.
    pub more_quarantine: Vec<Utf8PathBuf>,
    /// Whether the file needed mending.
    pub mended: bool,
    /// How to file the quarantined text as a report.
    pub hint: Option<String>,
    /// The delivery that followed. In JSON its fields stand beside the others.
    #[serde(flatten)]
    pub delivery: Flushed,
}

/// What `accept` did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Accepted {
    /// The file.
    pub path: Utf8PathBuf,
    /// Whether it differed from its history.
    pub changed: bool,
    /// How to undo this.
    pub hint: Option<String>,
    /// The delivery that followed. In JSON its fields stand beside the others.
    #[serde(flatten)]
    pub delivery: Flushed,
}

/// What `task retarget` did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Retargeted {
    /// The task as it now is.
    pub task: Task,
    /// The delivery that followed. In JSON its fields stand beside `task`.
    #[serde(flatten)]
    pub delivery: Flushed,
}
