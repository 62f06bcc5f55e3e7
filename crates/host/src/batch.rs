//! Group commit: callers that meet at one destination share a transaction and its syncs.
//!
//! Threads of one handle meet in [`ThreadBatches::share`], and processes in
//! [`GroupCommit::complete`], which answers as [`complete::complete`] would. The append knows of
//! neither, and no promise rests on them.
//!
//! Store transactions run one at a time, and each process pays for reading the pages that the last
//! one changed. So a handle whose last destination is locked leaves its request in an [`inbox`]
//! beside that lock, and the next holder of the lock leads: it records all that it finds there in
//! one transaction. The only answer that comes back is a receipt. A caller that gets none does the
//! work itself, and the retry key keeps its report from being stored twice.

mod bell;
mod complete;
mod inbox;
mod record;
mod threads;

use std::slice;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
pub(crate) use complete::{Completion, ReportStatus};
use complete::{Receipt, complete, deliver_recorded, sync_answers};
pub(crate) use inbox::remove_if_abandoned as remove_abandoned_inbox;
use inbox::{PATIENCE, PendingRequest, Posted, Quorum, Taken};
use record::record;
pub(crate) use record::{Attempt, Content};
pub(crate) use threads::ThreadBatches;
use tsuiki_fault as fault;

use crate::Result;
use crate::context::{Context, Durable};
use crate::file::lock::TargetLock;
use crate::home::{Home, OpenHome, locked};

/// A batch of this size spreads its syncs so thin that waiting for more processes gains nothing.
const ENOUGH_FOLLOWERS: usize = 15;

/// How long a batch may wait for the callers of the last one, which took `last_batch`.
///
/// Busy callers come straight back. Were the next batch to start without them, they would fall into
/// two groups that take turns, and each sync would serve half as many.
fn gathering_time(last_batch: Duration) -> Duration {
    (last_batch / 2).min(Duration::from_millis(2))
}

/// One handle's part in group commit.
#[derive(Default)]
pub(crate) struct GroupCommit {
    guess: Mutex<Option<Guess>>,
}

/// Where a handle last delivered, which is likely to be where it delivers next.
#[derive(Clone)]
struct Guess {
    path: Utf8PathBuf,
    /// How long it then waited for a leader.
    wait: Duration,
    /// When that call ended.
    ended: Instant,
    /// Whom to wait for, if it was the leader itself.
    followers: Option<Quorum>,
}

/// What a caller does once it has looked at the lock.
enum Role {
    /// A leader has saved its report.
    Served { receipt: Receipt, wait: Duration },
    /// It has the lock, and serves the others.
    Leader(TargetLock),
    /// It runs the protocol by itself.
    Alone,
}

impl GroupCommit {
    pub(crate) fn complete(
        &self,
        open: &OpenHome,
        attempts: &[Attempt<'_>],
    ) -> Vec<Result<Durable<Completion>>> {
        match attempts {
            [] => Vec::new(),
            [attempt] => vec![self.complete_one(open, attempt)],
            // These share a transaction already.
            attempts => work_alone(open, attempts),
        }
    }

    fn complete_one(&self, open: &OpenHome, attempt: &Attempt<'_>) -> Result<Durable<Completion>> {
        let guess = locked(&self.guess).clone();
        let role = guess.as_ref().map_or(Role::Alone, |guess| join(open.home(), guess, attempt));
        let mut wait = Duration::ZERO;
        let mut followers = guess.as_ref().and_then(|guess| guess.followers);
        let shared = match role {
            Role::Served { receipt, wait: waited } => {
                wait = waited;
                Some(Ok(receipt.into()))
            }
            Role::Leader(lock) => lead(open, lock, attempt, &mut followers),
            Role::Alone => None,
        };
        let completion = shared.unwrap_or_else(|| {
            let completion = work_alone(open, slice::from_ref(attempt)).remove(0);
            // Its own request may still be in an inbox, and so may that of a killed caller.
            let used = completion.as_ref().ok().and_then(|done| done.task.target.as_ref());
            let guessed =
                guess.as_ref().map(|guess| &guess.path).filter(|path| Some(*path) != used);
            for target in used.into_iter().chain(guessed) {
                remove_abandoned_inbox(open.home(), target);
            }
            completion
        })?;
        let path = match &completion.report {
            Some(ReportStatus::Saved { .. }) => completion.task.target.clone(),
            Some(ReportStatus::Stored { report, trouble: None, .. }) => report.target.clone(),
            Some(ReportStatus::Stored { .. }) => None,
            Some(ReportStatus::Refused(_)) | None => return Ok(completion),
        };
        *locked(&self.guess) =
            path.map(|path| Guess { path, wait, ended: fault::instant(), followers });
        Ok(completion)
    }
}

/// Takes the lock of the guessed destination if it is free, and otherwise asks its holder.
fn join(home: &Home, guess: &Guess, attempt: &Attempt<'_>) -> Role {
    let Some(request) = PendingRequest::of(attempt) else { return Role::Alone };
    let start = fault::instant();
    // A leader who has just answered is about to gather the next batch, and should find the lock free.
    let is_expected = start - guess.ended < gathering_time(guess.wait);
    if !is_expected && let Ok(lock) = TargetLock::acquire(home, &guess.path, Duration::ZERO) {
        return Role::Leader(lock);
    }
    let Ok(posted) = Posted::new(home, &guess.path, &request) else { return Role::Alone };
    let answered = || posted.is_answered();
    if !posted.await_answer(guess.wait)
        && let Ok(Some(lock)) = TargetLock::acquire_unless(home, &guess.path, PATIENCE, answered)
        && !answered()
    {
        return Role::Leader(lock);
    }
    match posted.receipt() {
        Some(receipt) => {
            fault::step("inbox.served");
            Role::Served { receipt, wait: fault::instant() - start }
        }
        None => Role::Alone,
    }
}

/// Records the waiting requests with the leader's own, delivers them all, and answers them. It
/// first waits for the `followers` of its last batch, and leaves those of this one there.
///
/// `None` if it takes a new connection. Opening one may wait for calls that wait for this lock.
fn lead(
    open: &OpenHome,
    lock: TargetLock,
    own: &Attempt<'_>,
    followers: &mut Option<Quorum>,
) -> Option<Result<Durable<Completion>>> {
    let cx = Context::begin_if_connected(open)?;
    let path = lock.path().to_owned();
    if let Some(quorum) = followers.take() {
        quorum.gather(open.home(), &path);
    }
    let began = fault::instant();
    let (inbox, mut others) = Taken::record(&cx, &path, own).unzip();
    let own = match others.as_mut().and_then(|others| others.remove(&own.ticket)) {
        Some(recorded) => Ok(recorded),
        None => record(&cx, slice::from_ref(own)).remove(0),
    };
    let (tickets, others): (Vec<_>, Vec<_>) = others.into_iter().flatten().unzip();
    let all = others.into_iter().map(Ok).chain([own]).collect();
    let mut lock = Some(lock);
    let mut answers = deliver_recorded(&cx, all, &mut lock);
    let completion = sync_answers(&cx, answers.split_off(tickets.len())).remove(0);
    if let Some(inbox) = inbox {
        let callers = tickets.len() + inbox::count(open.home(), &path);
        // Before the lock is released, or they would take it. Without an answer they only lose time.
        let _ = inbox.answer(&tickets, answers);
        let now = fault::instant();
        let deadline = now + gathering_time(now - began);
        *followers = Some(Quorum { callers: callers.min(ENOUGH_FOLLOWERS), deadline });
    }
    (completion.is_ok() || cx.store().is_current()).then_some(completion)
}

/// Runs the protocol, and once more for those that failed if the store was replaced under it.
fn work_alone(open: &OpenHome, attempts: &[Attempt<'_>]) -> Vec<Result<Durable<Completion>>> {
    let cx = match Context::begin(open) {
        Ok(cx) => cx,
        Err(error) => return attempts.iter().map(|_| Err(error.clone())).collect(),
    };
    let mut answers = complete(&cx, attempts);
    if answers.iter().any(Result::is_err) && !cx.store().is_current() {
        drop(cx);
        for (answer, attempt) in answers.iter_mut().zip(attempts.chunks(1)) {
            if answer.is_err() {
                let again = Context::begin(open);
                *answer = again.and_then(|again| complete(&again, attempt).remove(0));
            }
        }
    }
    answers
}
