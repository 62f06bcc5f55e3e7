//! From tasks' outcomes and reports to the answers.

use std::collections::BTreeMap;
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tsuiki_core::{Reason, ReportId, Task, TaskStatus};
use tsuiki_store::{Report, ReportState};

use super::record::{Attempt, Recorded, Stored, record};
use crate::context::{Context, Durable};
use crate::file::append::{Places, deliver};
use crate::file::lock::TargetLock;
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
    Stored { report: Box<Report>, duplicate: bool, trouble: Option<Error> },
    /// It was not kept.
    Refused(Reason),
}

/// What came of a call's deliveries.
#[derive(Default)]
struct Deliveries {
    places: Places,
    /// Why reports are held, by destination.
    troubles: BTreeMap<Option<Utf8PathBuf>, Error>,
}

/// Records attempts and delivers their reports. Each has its own answer, in order.
pub(super) fn complete(
    cx: &Context<'_>,
    attempts: &[Attempt<'_>],
) -> Vec<Result<Durable<Completion>>> {
    // Step 1: one transaction records the outcomes and the reports.
    let recorded = record(cx, attempts);
    sync_answers(cx, deliver_recorded(cx, recorded, &mut None))
}

/// Steps 2 to 5: lock, reconcile, append and confirm. Trouble only holds reports.
///
/// The caller may bring the `lock` of the destination that it expects; if that guess was wrong,
/// the lock is released.
pub(super) fn deliver_recorded(
    cx: &Context<'_>,
    recorded: Vec<Result<Recorded>>,
    lock: &mut Option<TargetLock>,
) -> Vec<Result<Answer>> {
    let mut by_target = BTreeMap::<_, Vec<_>>::new();
    for Recorded { report, .. } in recorded.iter().flatten() {
        if let Stored::Kept { id, target, .. } = report {
            // Two paths compare faster as text than part by part.
            by_target.entry(target.as_ref().map(|it| it.as_str())).or_default().push(*id);
        }
    }
    let mut deliveries = Deliveries::default();
    for (target, own) in by_target {
        let target = target.map(Utf8Path::new);
        lock.take_if(|lock| Some(lock.path()) != target);
        match deliver(cx, target, &own, lock.as_ref()) {
            Ok(places) => deliveries.places.extend(places),
            Err(trouble) => _ = deliveries.troubles.insert(target.map(Into::into), trouble),
        }
    }
    let _snapshot = cx.store().snapshot();
    recorded.into_iter().map(|recorded| answer(cx, recorded?, &deliveries)).collect()
}

/// Syncs the store once, unless every answer is a receipt.
pub(super) fn sync_answers(
    cx: &Context<'_>,
    answers: Vec<Result<Answer>>,
) -> Vec<Result<Durable<Completion>>> {
    let mut synced = None;
    let make_durable = |answer: Result<Answer>| match answer? {
        Answer::Receipt(receipt) => Ok(receipt.into()),
        Answer::Unsynced(completion) => {
            synced.get_or_insert_with(|| cx.sync(()).map(drop)).clone()?;
            Ok(Durable::synced_before(completion))
        }
    };
    answers.into_iter().map(make_durable).collect()
}

fn answer(
    cx: &Context<'_>,
    Recorded { task, report }: Recorded,
    Deliveries { places, troubles }: &Deliveries,
) -> Result<Answer> {
    let report = match report {
        Stored::Nothing => None,
        Stored::Refused(reason) => Some(ReportStatus::Refused(reason)),
        Stored::Kept { id, target: Some(target), duplicate: false }
            if let Some(place) = places.get(&id) =>
        {
            return Ok(Answer::Receipt(Receipt::new(task, id, target, place.clone())));
        }
        Stored::Kept { id, target, duplicate } => {
            let report = cx.store().report(id)?;
            if !duplicate && let Some(receipt) = Receipt::of(&report) {
                return Ok(Answer::Receipt(receipt));
            }
            let is_held = matches!(report.state, ReportState::Held(_));
            Some(ReportStatus::Stored {
                duplicate: duplicate || report.found,
                report: report.into(),
                trouble: troubles.get(&target).filter(|_| is_held).cloned(),
            })
        }
    };
    Ok(Answer::Unsynced(Completion { task, report }))
}

/// What a caller will be told.
pub(super) enum Answer {
    Receipt(Receipt),
    /// Not before the store is synced.
    Unsynced(Completion),
}

/// Proof that a report is in its file. It can be passed to another process.
#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    report: i64,
    target: Utf8PathBuf,
    place: Range<u64>,
    task: String,
    title: String,
    session: Option<String>,
    status: TaskStatus,
}

impl Receipt {
    fn new(task: Task, report: ReportId, target: Utf8PathBuf, place: Range<u64>) -> Self {
        let Task { id, title, session, status, .. } = task;
        Self { report: report.0, target, place, task: id, title, session, status }
    }

    /// The receipt of a report that any delivery has saved in the file that its task has now.
    fn of(report: &Report) -> Option<Self> {
        let ReportState::Saved(Some(place)) = &report.state else { return None };
        let target = report.target.clone().filter(|_| report.target == report.task.target)?;
        (!report.found).then(|| Self::new(report.task.clone(), report.id, target, place.clone()))
    }

    fn into_completion(self) -> Completion {
        let mut task = Task::new(self.task, self.title);
        task.session = self.session;
        task.target = Some(self.target);
        task.status = self.status;
        let report = ReportStatus::Saved { id: ReportId(self.report), place: self.place };
        Completion { task, report: Some(report) }
    }
}

/// The store was synced before the entry was written, which covered the transaction that recorded the
/// report together with its outcome.
impl From<Receipt> for Durable<Completion> {
    fn from(receipt: Receipt) -> Self {
        Self::synced_before(receipt.into_completion())
    }
}
