//! Step 1 of a delivery: recording outcomes and their reports. Nothing here is synced.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_core::{Body, Label, Meta, Outcome, Reason, ReportId, Task};
use tsuiki_fault as fault;
use tsuiki_store::internal::{NewReport, Sender, Ticketed};
use tsuiki_store::{Completed, ErrorKind, EventKind, Submission, Taken};

use crate::context::Context;
use crate::file::numbers::catch_up;
use crate::home::Config;
use crate::{Error, Result};

/// The most attempts in one transaction, so that other writers get a turn.
const ATTEMPTS_PER_COMMIT: usize = 512;
/// A transaction is in memory whole, so it ends with the report that passes this.
const BYTES_PER_COMMIT: u64 = 4 << 20;

/// How one attempt at a task ended, as a caller hands it in.
pub(crate) struct Attempt<'a> {
    pub(crate) task: &'a str,
    pub(crate) outcome: Outcome,
    /// If it has lost the task, the outcome is not recorded, and the report is.
    pub(crate) sender: Sender<'a>,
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

/// What step 1 committed. No caller is told of it yet, since a power loss could still undo it.
pub(super) struct Recorded {
    pub(super) task: Task,
    pub(super) report: Stored,
}

/// What the store did with an attempt's report.
pub(super) enum Stored {
    Nothing,
    Kept { id: ReportId, target: Option<Utf8PathBuf>, duplicate: bool },
    Refused(Reason),
}

impl<'a> Attempt<'a> {
    pub(crate) fn new_ticket() -> i64 {
        fault::random().cast_signed()
    }

    fn submission(&self, config: Option<&'a Config>) -> Option<Submission<'a>> {
        let Content::Body(body) = self.content else { return None };
        let submission = Submission::new(body, self.key).meta(self.meta).ticket(self.ticket);
        // The keys of hooks and of MCP are made from the text, and must not stand in the file.
        let submission = if self.only_copy { submission.untagged() } else { submission };
        Some(config.map_or(submission, |config| submission.rendered_by(config)))
    }

    fn size(&self) -> Option<u64> {
        match self.content {
            Content::Nothing => None,
            Content::Body(body) => Some(body.as_str().len() as u64),
            Content::Unusable { size, .. } => size,
        }
    }
}

/// An attempt, and its report as the store takes it.
#[derive(Clone, Copy)]
struct Prepared<'a> {
    attempt: &'a Attempt<'a>,
    submission: Option<Submission<'a>>,
}

/// What became of each of `attempts`, in order.
pub(super) fn record(cx: &Context<'_>, mut attempts: &[Attempt<'_>]) -> Vec<Result<Recorded>> {
    let config = cx.open_home().config();
    let default = config.as_ref().ok().and_then(|config| config.default_target());
    let default = default.map(|target| &*target.path);

    let mut recorded = Vec::with_capacity(attempts.len());
    while let [first, ..] = attempts {
        let count = if config.is_ok() { fits_one_commit(attempts) } else { 1 };
        let next;
        (next, attempts) = attempts.split_at(count);
        match &config {
            Err(broken) if !first.only_copy => recorded.push(Err(broken.clone())),
            _ => recorded.extend(record_together(cx, next, default)),
        }
    }
    recorded
}

fn record_together(
    cx: &Context<'_>,
    attempts: &[Attempt<'_>],
    default: Option<&Utf8Path>,
) -> Vec<Result<Recorded>> {
    let all_fail = |error: Error| attempts.iter().map(|_| Err(error.clone())).collect();
    let config = cx.open_home().last_config();
    let all: Vec<_> = attempts
        .iter()
        .map(|it| Prepared { attempt: it, submission: it.submission(config.as_deref()) })
        .collect();
    if let Err(error) = look_in_files(cx, &all, default) {
        return all_fail(error);
    }
    let commit_all = || all.iter().map(|one| commit(cx, *one, default)).collect();
    let committed: Vec<_> = match cx.store().together(commit_all) {
        Ok(committed) => committed,
        Err(error) if matches!(error.kind(), ErrorKind::Full | ErrorKind::Io) => {
            return match all[..] {
                [one] => vec![record_without_room(cx, one, default, error)],
                // Some may fit where all do not.
                _ => attempts.chunks(1).flat_map(|it| record_together(cx, it, default)).collect(),
            };
        }
        Err(error) => return all_fail(error.into()),
    };
    fault::step("complete.recorded");
    attempts.iter().zip(committed).map(|(attempt, it)| recorded(cx, attempt, it, None)).collect()
}

/// Learns of entries that the files have and the store lacks. Their numbers must not be given
/// out, and the store takes a report that is one of them for a retry.
fn look_in_files(cx: &Context<'_>, all: &[Prepared<'_>], default: Option<&Utf8Path>) -> Result<()> {
    let reports = || all.iter().filter_map(|one| Some((one.attempt, one.submission?)));
    match cx.open_home().last_config().as_deref().and_then(Config::only_target) {
        _ if reports().next().is_none() => return Ok(()),
        Some(only) => catch_up(cx, &only.path),
        None => {
            let tasks = reports().map(|(attempt, _)| attempt.task);
            destinations_of(cx, tasks, default)?.iter().for_each(|path| catch_up(cx, path));
        }
    }
    Ok(())
}

fn destinations_of<'a>(
    cx: &Context<'_>,
    tasks: impl Iterator<Item = &'a str>,
    default: Option<&Utf8Path>,
) -> Result<BTreeSet<Utf8PathBuf>> {
    let _snapshot = cx.store().snapshot();
    let mut paths = BTreeSet::new();
    for id in tasks {
        if let Some(task) = cx.store().task(id)? {
            paths.extend(task.target.or_else(|| default.map(Utf8Path::to_owned)));
        }
    }
    Ok(paths)
}

fn commit(
    cx: &Context<'_>,
    Prepared { attempt, submission }: Prepared<'_>,
    default: Option<&Utf8Path>,
) -> Result<Option<Completed>, tsuiki_store::Error> {
    cx.store().complete_from(attempt.sender, attempt.task, attempt.outcome, submission, default)
}

/// Records what it can of an attempt that the store could not write, as `error` says.
fn record_without_room(
    cx: &Context<'_>,
    one: Prepared<'_>,
    default: Option<&Utf8Path>,
    error: tsuiki_store::Error,
) -> Result<Recorded> {
    let mut committed = if error.may_lack_space() && cx.home().release_reserve() {
        commit(cx, one, default)
    } else {
        Err(error)
    };
    let mut refusal = None;
    if let Err(error) = &committed
        && one.submission.is_some()
        && matches!(error.kind(), ErrorKind::Full | ErrorKind::Io)
    {
        // The outcome alone may still fit, and without it the work would be done twice.
        let full = error.kind() == ErrorKind::Full;
        refusal = Some(if full { Reason::NoSpace } else { Reason::IoError });
        committed = commit(cx, Prepared { submission: None, ..one }, default);
    }
    let committed = committed?;
    fault::step("complete.recorded");
    recorded(cx, one.attempt, committed, refusal)
}

/// Reads the store's answer. `refusal` is why the report was left out, if it was.
fn recorded(
    cx: &Context<'_>,
    attempt: &Attempt<'_>,
    committed: Option<Completed>,
    refusal: Option<Reason>,
) -> Result<Recorded> {
    let Completed { task, report, .. } =
        committed.ok_or_else(|| cx.home().no_task(attempt.task))?;
    let refusal = match attempt.content {
        Content::Unusable { reason, .. } => Some(reason),
        _ => refusal,
    };
    let report = match (report, refusal) {
        (Some(Taken::New(id)), _) => {
            Stored::Kept { id, target: task.target.clone(), duplicate: false }
        }
        (Some(Taken::Duplicate(id)), _) => {
            Stored::Kept { id, target: cx.store().report(id)?.target, duplicate: true }
        }
        (Some(Taken::KeyConflict(_)), _) => refuse(cx, attempt, &task, Reason::KeyConflict),
        (None, Some(reason)) => refuse(cx, attempt, &task, reason),
        (None, None) => Stored::Nothing,
    };
    Ok(Recorded { task, report })
}

/// Records in one transaction those of `attempts` that bring a new report for `path`, and returns
/// them by their tickets.
pub(super) fn record_many(
    cx: &Context<'_>,
    path: &Utf8Path,
    attempts: &[&Attempt<'_>],
) -> Result<BTreeMap<i64, Recorded>> {
    catch_up(cx, path);
    let config = cx.open_home().last_config();
    let reports = attempts.iter().filter_map(|attempt| {
        Some(NewReport {
            task: attempt.task,
            outcome: attempt.outcome,
            sender: attempt.sender,
            submission: attempt.submission(config.as_deref())?,
        })
    });
    let recorded = |Ticketed { ticket, task, report }| {
        let report = Stored::Kept { id: report, target: task.target.clone(), duplicate: false };
        (ticket, Recorded { task, report })
    };
    Ok(cx.store().complete_new(path, reports)?.into_iter().map(recorded).collect())
}

fn refuse(cx: &Context<'_>, attempt: &Attempt<'_>, task: &Task, reason: Reason) -> Stored {
    // On a full disk the event may not fit. The reply still has the reason.
    let _ = cx.store().record(
        EventKind::ReportRefused,
        Some(reason),
        Some(&task.id),
        task.target.as_deref(),
        attempt.size(),
    );
    Stored::Refused(reason)
}

/// How many of `attempts` the next transaction takes.
fn fits_one_commit(attempts: &[Attempt<'_>]) -> usize {
    let mut bytes = 0;
    let has_room = |attempt: &&Attempt<'_>| {
        let before = bytes;
        bytes += attempt.size().unwrap_or(0);
        before < BYTES_PER_COMMIT
    };
    attempts.iter().take(ATTEMPTS_PER_COMMIT).take_while(has_room).count()
}
