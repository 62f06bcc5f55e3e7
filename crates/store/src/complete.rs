//! Recording a task's outcome and its report together.

use camino::Utf8Path;
use rusqlite::params;
use tsuiki_core::{
    Body, Digest, Hasher, Header, Label, Meta, Outcome, ReportId, Tag, Task, Timestamp,
};

use crate::db::numbers::NEXT_REPORT;
use crate::db::sql::{RowExt, corrupt, now};
use crate::files::foreign;
use crate::reports::entry::{Framing, Render};
use crate::reports::originals;
use crate::reports::seal::{self, seal};
use crate::tasks::runs::Sender;
use crate::{Result, Store};

/// A report's body and its retry key.
#[derive(Debug, Clone, Copy)]
pub struct Submission<'a> {
    pub(crate) body: Body<'a>,
    key: Digest,
    /// Whether the caller named the key. If not, it is made from the body.
    is_keyed: bool,
    /// For the entry, if the caller named the key.
    key_tag: Option<Tag>,
    ticket: i64,
    meta: &'a Meta,
    render: Option<&'a dyn Render>,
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
        let digest = hasher.finish();
        Self {
            body,
            key: digest,
            is_keyed: key.is_some(),
            key_tag: key.map(|_| Tag::of_key(digest)),
            ticket: 0,
            meta: const { &Meta::new() },
            render: None,
        }
    }

    /// Gives it values to keep beside the body. They play no part in telling a retry from a
    /// follow-up, so a retry leaves the first ones as they are.
    #[must_use]
    pub fn meta(self, meta: &'a Meta) -> Self {
        Self { meta, ..self }
    }

    /// Leaves the tag of its key out of its entry.
    #[doc(hidden)]
    #[must_use]
    pub fn untagged(self) -> Self {
        Self { key_tag: None, ..self }
    }

    /// Has its entry rendered and stored with it. Without that, its delivery renders the entry.
    #[doc(hidden)]
    #[must_use]
    pub fn rendered_by(self, render: &'a dyn Render) -> Self {
        Self { render: Some(render), ..self }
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
    /// Who sent it.
    pub sender: Sender<'a>,
    /// The report itself.
    pub submission: Submission<'a>,
}

/// A report that [`Store::complete_new`] stored.
#[derive(Debug, Clone)]
pub struct Ticketed {
    /// The ticket of its submission.
    pub ticket: i64,
    /// Its task, as it now is.
    pub task: Task,
    /// Its number.
    pub report: ReportId,
}

/// Whether a task has seen a retry key.
enum Key {
    /// No, and the report is to be stored under this one.
    Free(Digest),
    Used(Taken),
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
        self.complete_from(Sender::default(), id, outcome, report, default)
    }

    /// [`Store::complete`], except that the status stays as it is if `sender` has lost the task.
    #[doc(hidden)]
    pub fn complete_from(
        &self,
        sender: Sender<'_>,
        id: &str,
        outcome: Outcome,
        report: Option<Submission<'_>>,
        default: Option<&Utf8Path>,
    ) -> Result<Option<Completed>> {
        self.write(|| {
            let Some((seq, mut task)) = self.numbered_task(id)? else { return Ok(None) };
            self.apply_outcome(seq, &mut task, outcome, sender)?;
            if let (None, Some(default)) = (&task.target, default) {
                self.execute(
                    "UPDATE tasks SET target = ? WHERE seq = ?",
                    [self.intern(default)?, seq],
                )?;
                task.target = Some(default.to_owned());
            }
            let take = |report| match self.look_up(seq, &task, outcome, sender, report)? {
                Key::Used(taken) => Ok(taken),
                Key::Free(key) => {
                    let report = Submission { key, ..report };
                    self.insert_report(seq, &task, outcome, report).map(Taken::New)
                }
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
            for NewReport { task: id, outcome, sender, submission } in all {
                if let Some((seq, mut task)) = self.numbered_task(id)?
                    && task.target.as_deref() == Some(path)
                    && let Key::Free(key) = self.look_up(seq, &task, outcome, sender, submission)?
                {
                    let submission = Submission { key, ..submission };
                    self.apply_outcome(seq, &mut task, outcome, sender)?;
                    let report = self.insert_report(seq, &task, outcome, submission)?;
                    new.push(Ticketed { ticket: submission.ticket, task, report });
                }
            }
            Ok(new)
        })
    }

    fn look_up(
        &self,
        seq: i64,
        task: &Task,
        outcome: Outcome,
        sender: Sender<'_>,
        report: Submission<'_>,
    ) -> Result<Key> {
        let query = "SELECT report, ticket FROM retry_keys WHERE task = ? AND key = ?";
        let found = self.first(query, params![seq, report.key.0], |row| {
            Ok((ReportId(row.get(0)?), row.get::<_, i64>(1)?))
        })?;
        let Some((id, ticket)) = found else {
            // The file may have its entry all the same, as after the store was lost.
            let filed =
                foreign::claim(self, seq, task, outcome, report.body, report.key, report.key_tag)?;
            return Ok(filed.map_or(Key::Free(report.key), |id| Key::Used(Taken::Duplicate(id))));
        };
        if ticket == report.ticket && ticket != 0 {
            return Ok(Key::Used(Taken::New(id)));
        }
        if !seal::recognize(self, id, report.body.as_str())? {
            return Ok(Key::Used(Taken::KeyConflict(id)));
        }
        if outcome == Outcome::Completed
            && self.exists("SELECT 1 FROM reports WHERE id = ? AND outcome = 'failed'", [id.0])?
        {
            // The same words with a better outcome are news, or the file would end on the failure.
            let key = Digest::of(&[b"completed:", &report.key.0[..]].concat());
            return self.look_up(seq, task, outcome, sender, Submission { key, ..report });
        }
        if outcome == Outcome::Failed
            && !report.is_keyed
            && let Some(retried) = self.retried_since(seq, id)?
            && self.has_task(seq, sender)?
        {
            // A later attempt has failed in the same words. Its report gets a key of its own.
            let key =
                Digest::of(&[b"retried:", &retried.to_le_bytes()[..], &report.key.0].concat());
            return self.look_up(seq, task, outcome, sender, Submission { key, ..report });
        }
        Ok(Key::Used(Taken::Duplicate(id)))
    }

    /// If task number `seq` was retried after it got `report`, the number that marks its last retry.
    fn retried_since(&self, seq: i64, report: ReportId) -> Result<Option<i64>> {
        let query = "SELECT retried FROM tasks WHERE seq = ? AND retried >= ?";
        self.first(query, [seq, report.0], |row| row.get(0))
    }

    fn insert_report(
        &self,
        seq: i64,
        task: &Task,
        outcome: Outcome,
        report: Submission<'_>,
    ) -> Result<ReportId> {
        let target = self.target_id(task.target.as_deref())?;
        // The same words may come as a new report, with a better outcome or under another key.
        let sent = report.body.as_str();
        let redacted = originals::still_redacted(self, seq, sent, report.meta)?;
        let redacted_body = redacted.as_ref().and_then(|it| it.body.as_deref());
        let body = redacted_body.unwrap_or(sent);
        let meta = redacted.as_ref().map_or(report.meta, |it| &it.meta);

        let query = format!("SELECT {NEXT_REPORT}, (SELECT newline FROM files WHERE id = ?)");
        let next =
            self.first(&query, [target], |row| Ok((ReportId(row.get(0)?), row.maybe_name(1)?)))?;
        let (id, newline) = next.ok_or_else(|| corrupt("its numbers"))?;
        let entry_id = Tag::new(tsuiki_fault::random().cast_signed());
        let header = Header::new(Timestamp::from_unix(now()), id, task, outcome)
            .with_tags(Some(entry_id), report.key_tag);
        let entry = (report.render.zip(Body::new(body).ok())).and_then(|(render, body)| {
            render.entry(task.target.as_deref()?, newline, header, body, meta)
        });
        let framing = entry.as_ref().map(|entry| Framing::of(entry.bytes(), body));
        let query = "INSERT OR FAIL INTO reports (id, task, session, target, outcome, at, digest, style, entry_id,
                         key_tag, entry_digest, entry_head, entry_tail, body)
                     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let values = params![
            id.0,
            seq,
            task.session,
            target,
            outcome.as_str(),
            header.at().unix(),
            seal(task, body).0,
            entry.as_ref().map(|entry| entry.style().to_string()),
            entry_id.number(),
            report.key_tag.map(Tag::number),
            framing.map(|it| it.digest.0),
            framing.map(|it| it.head),
            framing.and_then(|it| it.tail),
            body
        ];
        self.execute(query, values)?;
        self.execute(
            "INSERT INTO retry_keys (task, key, report, ticket) VALUES (?, ?, ?, ?)",
            params![seq, report.key.0, id.0, report.ticket],
        )?;
        self.execute("INSERT INTO pending (target, report) VALUES (?, ?)", [target, id.0])?;
        self.insert_meta(id, meta)?;
        if redacted_body.is_some() {
            originals::remember(self, seq, originals::Field::Body(id), sent.as_bytes())?;
        }
        Ok(id)
    }
}
