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
    ticket: i64,
}

impl<'a> Submission<'a> {
    /// Without a `key`, the body itself tells a retry from a follow-up.
    pub fn new(body: Body<'a>, key: Option<Label<'_>>) -> Self {
        let (kind, text) = match key {
            Some(key) => ("key:", key.as_str()),
            None => ("body:", body.as_str()),
        };
        let mut hasher = Hasher::default();
        hasher.update(kind.as_bytes());
        hasher.update(text.as_bytes());
        Self { body, key: hasher.finish(), ticket: 0 }
    }

    /// Names the call that it comes from, with any number but 0. A report that another process
    /// stored under the same ticket is then [`Taken::New`], and no duplicate.
    #[doc(hidden)]
    #[must_use]
    pub fn ticket(self, ticket: i64) -> Self {
        Self { ticket, ..self }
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

/// One of the reports that [`Store::complete_new`] is given.
#[derive(Debug, Clone, Copy)]
pub struct NewReport<'a> {
    /// The id of its task.
    pub task: &'a str,
    /// How the attempt ended.
    pub outcome: Outcome,
    /// The report itself.
    pub submission: Submission<'a>,
}

/// A report that [`Store::complete_new`] stored.
#[derive(Debug, Clone, Copy)]
pub struct Ticketed {
    /// The ticket of its submission.
    pub ticket: i64,
    /// Its number.
    pub report: ReportId,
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
            self.apply_outcome(seq, &mut task, outcome)?;
            if let (None, Some(default)) = (&task.target, default) {
                self.execute(
                    "UPDATE tasks SET target = ? WHERE seq = ?",
                    [self.intern(default)?, seq],
                )?;
                task.target = Some(default.to_owned());
            }
            let take = |report| match self.known(seq, report)? {
                Some(known) => Ok(known),
                None => self.insert_report(seq, &task, outcome, report).map(Taken::New),
            };
            let report = report.map(take).transpose()?;
            Ok(Some(Completed { task, report }))
        })
    }

    /// As [`Store::complete`] for several tasks in one transaction, but passes over each one whose
    /// task is not for `path` or already has its key.
    #[doc(hidden)]
    pub fn complete_new<'a>(
        &self,
        path: &Utf8Path,
        all: impl IntoIterator<Item = NewReport<'a>>,
    ) -> Result<Vec<Ticketed>> {
        self.write(|| {
            let mut new = Vec::new();
            for NewReport { task: id, outcome, submission } in all {
                if let Some((seq, mut task)) = self.numbered_task(id)?
                    && task.target.as_deref() == Some(path)
                    && self.known(seq, submission)?.is_none()
                {
                    self.apply_outcome(seq, &mut task, outcome)?;
                    let report = self.insert_report(seq, &task, outcome, submission)?;
                    new.push(Ticketed { ticket: submission.ticket, report });
                }
            }
            Ok(new)
        })
    }

    fn apply_outcome(&self, seq: i64, task: &mut Task, outcome: Outcome) -> Result<()> {
        if task.status != task.status.after(outcome) {
            task.status = task.status.after(outcome);
            self.update_status(seq, task.status)?;
        }
        Ok(())
    }

    /// What becomes of `report` if task number `seq` already has its key.
    fn known(&self, seq: i64, report: Submission<'_>) -> Result<Option<Taken>> {
        let query = "SELECT report, ticket FROM retry_keys WHERE task = ? AND key = ?";
        let found = self.first(query, params![seq, report.key.0], |row| {
            Ok((ReportId(row.get(0)?), row.get::<_, i64>(1)?))
        })?;
        Ok(match found {
            None => None,
            Some((id, ticket)) if ticket == report.ticket && ticket != 0 => Some(Taken::New(id)),
            Some((id, _)) if self.body(id)? == report.body.as_str() => Some(Taken::Duplicate(id)),
            Some((id, _)) => Some(Taken::KeyConflict(id)),
        })
    }

    fn insert_report(
        &self,
        seq: i64,
        task: &Task,
        outcome: Outcome,
        report: Submission<'_>,
    ) -> Result<ReportId> {
        let target = self.target_id(task.target.as_deref())?;
        self.execute(
            "INSERT INTO reports (task, session, target, outcome, at, body) VALUES (?, ?, ?, ?, ?, ?)",
            params![seq, task.session, target, outcome.as_str(), now(), report.body.as_str()],
        )?;
        let id = self.db.last_insert_rowid();
        self.execute(
            "INSERT INTO retry_keys VALUES (?, ?, ?, ?)",
            params![seq, report.key.0, id, report.ticket],
        )?;
        self.execute("INSERT INTO queue (target, report) VALUES (?, ?)", [target, id])?;
        Ok(ReportId(id))
    }
}
