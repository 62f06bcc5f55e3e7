//! Steps 2 to 7 of a delivery: appending the reports that wait for a destination, in batches.

use camino::Utf8Path;
use tsuiki_append::{ErrorKind, Lock, ReportFile};
use tsuiki_core::{Entry, Reason, ReportId, Stamp, Wording, fault};

use super::check::VerifiedPrefix;
use super::locked::MAX_ROUNDS;
use super::{Depth, Durable, LockedTarget, Protocol, TargetLock};
use crate::home::OnChange;
use crate::{Error, Result};

/// Entries that the store knows may be in the file.
pub(super) struct Plan {
    /// What must come first, for the entries to start on a line of their own.
    lead_in: Vec<u8>,
    entries: Vec<Entry>,
}

/// What a delivery may append. Either way, its plan is on the disk.
pub(super) enum Addition {
    Batch(Durable<Plan>),
    /// The rest of a planned entry in which the file ends.
    Rest(Vec<u8>),
}

/// An append that is synced, and not settled yet.
pub(super) struct Appended {
    /// The file right after the write.
    pub(super) stamp: Stamp,
    /// Nothing else touched the file between the check and the write.
    pub(super) undisturbed: bool,
    /// The entries, if this was a new batch.
    pub(super) entries: Option<Vec<Entry>>,
    /// Where the write ended, if nobody else wrote.
    pub(super) expected_end: u64,
    /// The length of the lead-in before them.
    pub(super) lead_in: u64,
}

impl Protocol<'_> {
    /// Delivers what waits for `path`, or records why it is held. A caller who cares about its
    /// `own` reports returns as soon as anyone has delivered those. It may have the `lock` already.
    pub(super) fn deliver(
        &self,
        path: Option<&Utf8Path>,
        own: &[ReportId],
        lock: Option<&TargetLock>,
    ) -> Result<()> {
        let result = match (path, lock) {
            (Some(_), Some(lock)) => self.deliver_locked(lock),
            (Some(path), None) => self.lock_and_deliver(path, own),
            (None, _) => Err(Error::without_hint(
                Reason::TargetNotAllowed,
                "the task has no destination, and there is no default",
            )),
        };
        result.map_err(|error| {
            let reason = error.reason();
            tracing::warn!(path = path.map(Utf8Path::as_str), %reason, "reports are held");
            // The reports are held whether or not there is room to note the reason.
            let _ = self.store.hold(path, reason, own);
            if let Some(path) = path {
                self.tell_of_trouble_at(path, Some(reason));
            }
            error.or_hint(|| self.home().hint(Some(reason), path))
        })
    }

    /// Step 2.
    fn lock_and_deliver(&self, path: &Utf8Path, own: &[ReportId]) -> Result<()> {
        let has_left = |report: &ReportId| self.store.is_waiting(path, *report).is_ok_and(|it| !it);
        let delivered = || !own.is_empty() && own.iter().rev().all(has_left);
        match TargetLock::acquire_unless(self.home(), path, Lock::PATIENCE, delivered)? {
            Some(lock) if !delivered() => self.deliver_locked(&lock),
            _ => Ok(()),
        }
    }

    fn deliver_locked(&self, lock: &TargetLock) -> Result<()> {
        fault::step("deliver.locked");
        // Read now, since the allowlist may have changed during the wait.
        let config = self.open.config()?;
        let target = config.target(lock.path().as_str()).map_err(|refusal| {
            Error::without_hint(Reason::TargetNotAllowed, &refusal).caused_by(refusal)
        })?;
        self.under_lock(lock, target, |locked| match locked.append_waiting() {
            Err(error) if target.on_change != OnChange::Hold && locked.is_damage(&error) => {
                self.tell_of_trouble(target, None);
                locked.restore_unasked()?;
                locked.append_waiting()
            }
            result => result,
        })
    }
}

impl LockedTarget<'_> {
    /// Steps 3 to 7. Each round settles what the last one wrote. The file is opened anew each
    /// time, which also shows that the path still leads to the new entries.
    fn append_waiting(&mut self) -> Result<()> {
        let mut progress = QueueProgress::default();
        let mut tried_rotating = false;
        loop {
            // Step 3: compare the file with the ledger.
            let file = self.open_or_create()?;
            let mut prefix = self.check(&file, Depth::Quick)?;

            // Step 4, and step 7 of the round before: settle, and move the mark.
            let unfinished = self.settle(&file, &mut prefix)?;
            self.requeue_lost(&file)?;
            while unfinished.is_none() && self.save_found_reports()? {}
            let Some(waiting) = self.store.waiting(&self.ledger)? else { return Ok(()) };
            if progress.is_done(*waiting.start(), *waiting.end()) {
                return Ok(());
            }
            if progress.is_stuck(*waiting.start()) {
                return Err(self.kept_changing());
            }
            fault::step("deliver.settled");
            if !tried_rotating && unfinished.is_none() && self.rotate_if_due()? {
                tried_rotating = true;
                continue;
            }

            // Step 5: plan, and sync the store.
            let addition = match unfinished {
                Some(rest) => Addition::Rest(rest),
                None => match self.plan(&file, &prefix)? {
                    // All that were next have rotted in the store, and are passed over from now on.
                    plan if plan.entries.is_empty() => continue,
                    plan => Addition::Batch(plan),
                },
            };

            // Step 6: append, and sync the file.
            self.append(&file, &prefix, addition)?;
            fault::step("deliver.appended");
        }
    }

    fn plan(&mut self, file: &ReportFile, prefix: &VerifiedPrefix) -> Result<Durable<Plan>> {
        self.check_encoding(file)?;
        let style = self.style_after(&prefix.edges)?;
        let batch = self.store.plan_worded(&self.ledger, style, |header, body, meta| {
            let offset = self.target.time_zone.as_ref().map(|zone| zone.offset_at(header.at()));
            Wording::new(style.layout, header, body, meta, offset, self.target.heading.as_ref())
        })?;
        let cut_copies = batch.iter().filter(|it| it.cut).map(|it| it.entry.report());
        let lead_in =
            prefix.edges.lead_in_closing(self.open_block(file, style)?, style, cut_copies);
        let entries = batch.into_iter().map(|queued| queued.entry).collect();
        let plan = self.protocol.sync(Plan { lead_in, entries })?;
        fault::step("deliver.planned");
        Ok(plan)
    }

    /// Appends and syncs. If the file changed meanwhile, the next check finds out how.
    pub(super) fn append(
        &mut self,
        file: &ReportFile,
        prefix: &VerifiedPrefix,
        addition: Addition,
    ) -> Result<()> {
        let (bytes, entries, lead_in) = match addition {
            Addition::Rest(rest) => (rest, None, 0),
            Addition::Batch(plan) => {
                let Plan { lead_in: mut bytes, entries } = plan.into_inner();
                let lead_in = bytes.len() as u64;
                entries.iter().for_each(|entry| bytes.extend_from_slice(entry.bytes()));
                let (path, reports) = (&self.target.path, entries.len());
                tracing::debug!(%path, reports, bytes = bytes.len(), "appending");
                (bytes, Some(entries), lead_in)
            }
        };
        let undisturbed = file.stamp()? == prefix.stamp;
        match file.append(self.lock, &prefix.edges, &bytes) {
            Ok(stamp) => {
                let expected_end = prefix.stamp.size() + bytes.len() as u64;
                self.appended =
                    Some(Appended { stamp, undisturbed, entries, expected_end, lead_in });
            }
            Err(error) if matches!(error.kind, ErrorKind::Io(_) | ErrorKind::Sync(_)) => {
                return Err(self.noting_failed_sync(self.ledger.mark(), error));
            }
            Err(error) => {
                tracing::debug!(reason = %error.reason(), "the file changed before the append");
            }
        }
        Ok(())
    }
}

/// How far one delivery has come through its destination's queue.
#[derive(Default)]
struct QueueProgress {
    /// The newest report that waited at the start. Later ones have writers of their own, who are
    /// waiting for the lock.
    goal: Option<ReportId>,
    /// The oldest report that waited in the last round.
    oldest: Option<ReportId>,
    /// The rounds in a row that have not moved it.
    idle_rounds: u32,
}

impl QueueProgress {
    fn is_done(&mut self, oldest: ReportId, newest: ReportId) -> bool {
        oldest > *self.goal.get_or_insert(newest)
    }

    fn is_stuck(&mut self, oldest: ReportId) -> bool {
        self.idle_rounds = if self.oldest == Some(oldest) { self.idle_rounds + 1 } else { 0 };
        self.oldest = Some(oldest);
        self.idle_rounds == MAX_ROUNDS
    }
}
