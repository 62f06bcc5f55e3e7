//! Group commit: callers that meet at one destination share a transaction and its syncs.
//!
//! [`GroupCommit::complete`] is the whole interface, and answers as [`Protocol::complete`] would.
//! The protocol knows nothing of it, and no promise rests on it.
//!
//! Store transactions run one at a time, and each process pays for reading the pages that the last
//! one changed. So a handle whose last destination is locked leaves its request in an [`inbox`]
//! beside that lock, and the next holder of the lock leads: it records all that it finds there in
//! one transaction. The only answer that comes back is a receipt. A caller that gets none does the
//! work itself, and the retry key keeps its report from being stored twice.

mod inbox;

use std::sync::Mutex;
use std::time::Duration;

use camino::Utf8PathBuf;
use inbox::{Batch, PATIENCE, PendingRequest, Posted};
use tsuiki_core::fault;

use crate::Result;
use crate::home::{Home, OpenHome, locked};
use crate::protocol::{Attempt, Completion, Durable, Protocol, Receipt, ReportStatus, TargetLock};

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
        attempt: &Attempt<'_>,
    ) -> Result<Durable<Completion>> {
        let guess = locked(&self.guess).clone();
        let role = guess.map_or(Role::Alone, |guess| join(open.home(), &guess, attempt));
        let (completion, wait) = match role {
            Role::Served { receipt, wait } => (receipt.into(), wait),
            Role::Leader(lock) => (lead(&Protocol::begin(open)?, lock, attempt)?, Duration::ZERO),
            Role::Alone => (Protocol::begin(open)?.complete(attempt, &mut None)?, Duration::ZERO),
        };
        let path = match &completion.report {
            Some(ReportStatus::Saved { .. }) => completion.task.target.clone(),
            Some(ReportStatus::Stored { report, trouble: None, .. }) => report.target.clone(),
            Some(ReportStatus::Stored { .. }) => None,
            Some(ReportStatus::Refused(_)) | None => return Ok(completion),
        };
        *locked(&self.guess) = path.map(|path| Guess { path, wait });
        Ok(completion)
    }
}

/// Takes the lock of the guessed destination if it is free, and otherwise asks its holder.
fn join(home: &Home, guess: &Guess, attempt: &Attempt<'_>) -> Role {
    let Some(request) = PendingRequest::of(attempt) else { return Role::Alone };
    let start = fault::instant();
    if let Ok(lock) = TargetLock::acquire(home, &guess.path, Duration::ZERO) {
        return Role::Leader(lock);
    }
    let Ok(posted) = Posted::new(home, &guess.path, &request) else { return Role::Alone };
    // Each look costs a context switch, and this wait is likely to be as long as the last.
    fault::sleep((guess.wait * 7 / 10).min(PATIENCE / 10));
    let answered = || posted.is_answered();
    if !answered()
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

/// Records the waiting requests with the leader's own, delivers them all, and answers them.
fn lead(
    protocol: &Protocol<'_>,
    lock: TargetLock,
    own: &Attempt<'_>,
) -> Result<Durable<Completion>> {
    let batch = Batch::record(protocol, lock.path(), own);
    let mut lock = Some(lock);
    let completion = protocol.complete(own, &mut lock);
    if let Some(batch) = batch {
        // Before the lock is released, or they would take it. Without an answer they only lose time.
        let _ = batch.answer(protocol);
    }
    completion
}
