//! Step 1 of a delivery: recording an outcome and its report. Nothing here is synced.

use std::hash::{BuildHasher, RandomState};

use camino::Utf8Path;
use tsuiki_core::{Body, Label, Meta, Outcome, Reason, ReportId, Task, fault};
use tsuiki_store::{ErrorKind, EventKind, NewReport, Submission, Taken, Ticketed};

use super::Protocol;
use crate::Result;

/// How one attempt at a task ended, as a caller hands it in.
pub(crate) struct Attempt<'a> {
    pub(crate) task: &'a str,
    pub(crate) outcome: Outcome,
    pub(crate) content: Content<'a>,
    pub(crate) key: Option<Label<'a>>,
    pub(crate) meta: &'a Meta,
    /// Stored with the report. By it a call tells its own report, should that be recorded twice,
    /// from a duplicate.
    pub(crate) ticket: i64,
    /// Nobody can send it again, so it is recorded even while the config is broken.
    pub(crate) only_copy: bool,
}

/// The report that comes with an [`Attempt`].
#[derive(Clone, Copy)]
pub(crate) enum Content<'a> {
    Nothing,
    Body(Body<'a>),
    /// Input of `size` bytes, if that is known, that cannot be a body.
    Unusable {
        reason: Reason,
        size: Option<u64>,
    },
}

/// What step 1 committed. It does not leave the protocol, since a power loss could still undo it.
pub(super) struct Recorded {
    pub(super) task: Task,
    pub(super) report: Stored,
}

/// What the store did with an attempt's report.
pub(super) enum Stored {
    Nothing,
    New(ReportId),
    Duplicate(ReportId),
    Refused(Reason),
}

impl<'a> Attempt<'a> {
    pub(crate) fn new_ticket() -> i64 {
        RandomState::new().hash_one((std::process::id(), fault::system_time())).cast_signed()
    }

    fn submission(&self) -> Option<Submission<'a>> {
        match self.content {
            Content::Body(body) => {
                Some(Submission::new(body, self.key).meta(self.meta).ticket(self.ticket))
            }
            _ => None,
        }
    }

    fn size(&self) -> Option<u64> {
        match self.content {
            Content::Nothing => None,
            Content::Body(body) => Some(body.as_str().len() as u64),
            Content::Unusable { size, .. } => size,
        }
    }
}

impl Protocol<'_> {
    pub(super) fn record(&self, attempt: &Attempt<'_>) -> Result<Recorded> {
        let config = match self.open.config() {
            Ok(config) => Some(config),
            Err(_) if attempt.only_copy => None,
            Err(error) => return Err(error),
        };
        let default = config.as_ref().and_then(|config| config.default_target());
        let default = default.map(|target| &*target.path);
        let commit = |report| self.store.complete(attempt.task, attempt.outcome, report, default);

        let submission = attempt.submission();
        if let Some(submission) = submission
            && let Some(task) = self.store.task(attempt.task)?
        {
            if let Some(path) = task.target.as_deref().or(default) {
                self.catch_up(path);
            }
            self.recognize_retry(&task, attempt.outcome, submission)?;
        }
        let mut refusal = match attempt.content {
            Content::Unusable { reason, .. } => Some(reason),
            _ => None,
        };
        let mut committed = commit(submission);
        if committed.as_ref().is_err_and(tsuiki_store::Error::may_lack_space)
            && self.home().release_reserve()
        {
            committed = commit(submission);
        }
        if let Err(error) = &committed
            && submission.is_some()
            && matches!(error.kind(), ErrorKind::Full | ErrorKind::Io)
        {
            // The outcome alone may still fit, and without it the work would be done twice.
            let full = error.kind() == ErrorKind::Full;
            refusal = Some(if full { Reason::NoSpace } else { Reason::IoError });
            committed = commit(None);
        }
        let committed = committed?.ok_or_else(|| self.home().no_task(attempt.task))?;
        fault::step("complete.recorded");

        let task = committed.task;
        let report = match (committed.report, refusal) {
            (Some(Taken::New(id)), _) => Stored::New(id),
            (Some(Taken::Duplicate(id)), _) => Stored::Duplicate(id),
            (Some(Taken::KeyConflict(_)), _) => self.refuse(attempt, &task, Reason::KeyConflict),
            (None, Some(reason)) => self.refuse(attempt, &task, reason),
            (None, None) => Stored::Nothing,
        };
        Ok(Recorded { task, report })
    }

    /// Records in one transaction those of `attempts` that bring a new report for `path`.
    /// Each must still be [completed](Self::complete), unless its report gets a receipt.
    pub(crate) fn record_many(
        &self,
        path: &Utf8Path,
        attempts: &[&Attempt<'_>],
    ) -> Result<Vec<Ticketed>> {
        self.catch_up(path);
        let mut reports = Vec::new();
        for attempt in attempts {
            // One that may be in the file already is left to its own caller.
            if let Some(submission) = attempt.submission()
                && !self.store.has_found_entries(attempt.task)?
            {
                reports.push(NewReport {
                    task: attempt.task,
                    outcome: attempt.outcome,
                    submission,
                });
            }
        }
        Ok(self.store.complete_new(path, reports)?)
    }

    fn refuse(&self, attempt: &Attempt<'_>, task: &Task, reason: Reason) -> Stored {
        // On a full disk the event may not fit. The reply still has the reason.
        let _ = self.store.record(
            EventKind::ReportRefused,
            Some(reason),
            Some(&task.id),
            task.target.as_deref(),
            attempt.size(),
        );
        Stored::Refused(reason)
    }
}
