//! From a task's outcome and report to the answer.

use std::ops::Range;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use tsuiki_core::{Reason, ReportId, Task, TaskStatus};
use tsuiki_store::ReportState;

use super::record::{Recorded, Stored};
use super::{Attempt, Durable, Protocol, TargetLock};
use crate::{Error, Result};

/// How a call to complete a task ended.
pub(crate) struct Completion {
    pub(crate) task: Task,
    /// `None` if the call had no report.
    pub(crate) report: Option<ReportStatus>,
}

/// Where a report that was handed in now is.
pub(crate) enum ReportStatus {
    /// This call stored it, and it is in its file.
    Saved { id: ReportId, place: Range<u64> },
    /// It is in the store. It is held, or was stored by an earlier call, or both.
    Stored { report: Box<tsuiki_store::Report>, duplicate: bool, trouble: Option<Error> },
    /// It was not kept.
    Refused(Reason),
}

impl Protocol<'_> {
    /// Records an attempt and delivers its report. The caller may bring the `lock` of the
    /// destination that it expects; if that guess was wrong, the lock is released.
    pub(crate) fn complete(
        &self,
        attempt: &Attempt<'_>,
        lock: &mut Option<TargetLock>,
    ) -> Result<Durable<Completion>> {
        // Step 1: one transaction records the outcome and the report.
        let Recorded { task, report } = self.record(attempt)?;
        let (id, duplicate, target) = match report {
            Stored::Nothing => return self.sync(Completion { task, report: None }),
            Stored::Refused(reason) => {
                return self.sync(Completion { task, report: Some(ReportStatus::Refused(reason)) });
            }
            Stored::New(id) => (id, false, task.target.clone()),
            Stored::Duplicate(id) => (id, true, self.store.report(id)?.target),
        };

        // Steps 2 to 7: lock, check, settle, plan, append and mark. Trouble only holds the report.
        lock.take_if(|lock| Some(lock.path()) != target.as_deref());
        let trouble = self.deliver(target.as_deref(), Some(id), lock.as_ref()).err();

        // The answer. A new report that was saved needs no further sync, and all else does.
        let report = self.store.report(id)?;
        if !duplicate && let Some(receipt) = Receipt::of(&report) {
            return Ok(receipt.into());
        }
        let duplicate = duplicate || report.found;
        let trouble = trouble.filter(|_| matches!(report.state, ReportState::Held(_)));
        let report = Some(ReportStatus::Stored { report: report.into(), duplicate, trouble });
        self.sync(Completion { task, report })
    }
}

/// Proof that a report is in its file. It can be passed to another process.
#[derive(Serialize, Deserialize)]
pub(crate) struct Receipt {
    report: i64,
    target: Utf8PathBuf,
    place: Range<u64>,
    task: String,
    title: String,
    session: Option<String>,
    status: TaskStatus,
}

impl Receipt {
    /// The receipt of a report that a delivery has saved in the file that its task has now.
    pub(crate) fn of(report: &tsuiki_store::Report) -> Option<Self> {
        let ReportState::Saved(Some(place)) = &report.state else { return None };
        if report.found {
            return None;
        }
        let task = report.task.clone();
        Some(Self {
            report: report.id.0,
            target: task.target.filter(|target| report.target.as_ref() == Some(target))?,
            place: place.clone(),
            task: task.id,
            title: task.title,
            session: task.session,
            status: task.status,
        })
    }

    pub(super) fn into_completion(self) -> Completion {
        let mut task = Task::new(self.task, self.title);
        task.session = self.session;
        task.target = Some(self.target);
        task.status = self.status;
        let report = ReportStatus::Saved { id: ReportId(self.report), place: self.place };
        Completion { task, report: Some(report) }
    }
}
