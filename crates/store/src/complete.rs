//! Recording a task's outcome and its report together.

use camino::Utf8Path;
use rusqlite::params;
use tsuiki_core::{Body, Digest, Hasher, Label, Outcome, ReportId, Task};

use crate::sql::now;
use crate::{Result, Store};

/// A report's body and its retry key.
#[derive(Debug, Clone, Copy)]
pub struct Submission<'a> {
    body: Body<'a>,
    key: Digest,
}

impl<'a> Submission<'a> {
    /// Without a `key`, the body itself tells a retry from a follow-up.
    pub fn new(body: Body<'a>, key: Option<Label<'_>>) -> Self {
        let (kind, text) = key.map_or(("body:", body.as_str()), |key| ("key:", key.as_str()));
        let mut hasher = Hasher::default();
        hasher.update(kind.as_bytes());
        hasher.update(text.as_bytes());
        Self { body, key: hasher.finish() }
    }
}

/// What [`Store::complete`] recorded.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Completed {
    /// The task as it now is.
    pub task: Task,
    /// What became of the submission, if there was one.
    pub report: Option<Taken>,
}

/// What became of a [`Submission`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Taken {
    /// It is stored, and queued for the task's destination.
    New(ReportId),
    /// The task already has this key and body.
    Duplicate(ReportId),
    /// The task already has this key, with another body. The submission is not stored.
    KeyConflict(ReportId),
}

impl Store {
    /// Records the outcome of task `id` and queues its report. A task without a destination takes
    /// `default` now. Returns `None` if there is no such task.
    pub fn complete(
        &self,
        id: &str,
        outcome: Outcome,
        report: Option<Submission<'_>>,
        default: Option<&Utf8Path>,
    ) -> Result<Option<Completed>> {
        self.write(|| {
            let Some((seq, mut task)) = self.numbered_task(id)? else { return Ok(None) };
            if task.status != task.status.after(outcome) {
                task.status = task.status.after(outcome);
                self.update_status(seq, task.status)?;
            }
            if let (None, Some(default)) = (&task.target, default) {
                self.execute(
                    "UPDATE tasks SET target = ? WHERE seq = ?",
                    [self.intern(default)?, seq],
                )?;
                task.target = Some(default.to_owned());
            }
            let report = report.map(|report| self.take(seq, &task, outcome, report)).transpose()?;
            Ok(Some(Completed { task, report }))
        })
    }

    fn take(
        &self,
        seq: i64,
        task: &Task,
        outcome: Outcome,
        report: Submission<'_>,
    ) -> Result<Taken> {
        let (body, key) = (report.body.as_str(), report.key.0);
        let query = "SELECT report FROM retry_keys WHERE task = ? AND key = ?";
        if let Some(id) = self.first(query, params![seq, key], |row| row.get(0).map(ReportId))? {
            return Ok(if self.body(id)? == body {
                Taken::Duplicate(id)
            } else {
                Taken::KeyConflict(id)
            });
        }
        let target = self.target_id(task.target.as_deref())?;
        self.execute(
            "INSERT INTO reports (task, session, target, outcome, at, body) VALUES (?, ?, ?, ?, ?, ?)",
            params![seq, task.session, target, outcome.as_str(), now(), body],
        )?;
        let id = self.db.last_insert_rowid();
        self.execute("INSERT INTO retry_keys VALUES (?, ?, ?)", params![seq, key, id])?;
        self.execute("INSERT INTO queue (target, report) VALUES (?, ?)", [target, id])?;
        Ok(Taken::New(ReportId(id)))
    }
}
