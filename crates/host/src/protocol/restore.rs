//! Putting a file back. `docs/protocol.md` numbers the steps.

mod undo;

use camino::Utf8PathBuf;
use tsuiki_append::{ErrorKind, Mender, ReportFile};
use tsuiki_core::{Reason, Stamp, fault};
use tsuiki_store::{EventKind, Ledger, Quarantined};

pub(crate) use self::undo::{Before, Removed};
use super::keep::Kept;
use super::locked::MAX_ROUNDS;
use super::{BLOCK, Depth, History, LockedTarget, blocks};
use crate::home::OnChange;
use crate::{Code, Error, Result};

/// What a restore does with the text that it takes out of a file, beside copying it to quarantine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NewText {
    SetAside,
    /// Queue what the history lacks of it as a report.
    Keep,
}

/// What a restore did.
#[derive(Debug, Default)]
pub(crate) struct Restoration {
    /// Whether the file needed mending.
    pub(crate) mended: bool,
    /// What was set aside, starting with the file as it was first found.
    pub(crate) copies: Vec<Utf8PathBuf>,
    pub(crate) kept: Kept,
    pub(crate) warnings: Vec<String>,
}

/// A restore that is under way.
struct Job {
    /// The ledger to go back to, until it is the current one.
    previous: Option<Ledger>,
    new_text: NewText,
    copies: Vec<Quarantined>,
    /// A copy of the ledger that is being left. It is listed after those of the file.
    left_behind: Option<Quarantined>,
    done: Restoration,
}

impl Job {
    fn new(previous: Option<Ledger>, new_text: NewText) -> Self {
        let done = Restoration { mended: true, ..Restoration::default() };
        Self { previous, new_text, copies: Vec::new(), left_behind: None, done }
    }

    fn add(&mut self, copy: Quarantined) {
        if self.copies.iter().all(|earlier| earlier.digest != copy.digest) {
            self.copies.push(copy);
        }
    }
}

impl LockedTarget<'_> {
    /// Makes the file its confirmed history again. If it is not damaged, the text to keep is that
    /// of the last restore. A delivery must follow.
    pub(crate) fn restore(&mut self, new_text: NewText) -> Result<Restoration> {
        let mut done = self.restore_if_damaged(new_text, |_, _| Ok(()))?;
        if !done.mended && new_text == NewText::Keep {
            self.keep_last_copies(&mut done.kept)?;
        }
        Ok(done)
    }

    /// Restores as the file's `on_change` says, unless that would undo a later `accept`.
    pub(crate) fn restore_unasked(&mut self) -> Result<Restoration> {
        let repairs = self.target.on_change == OnChange::Repair;
        let new_text = if repairs { NewText::Keep } else { NewText::SetAside };
        self.restore_if_damaged(new_text, Self::require_latest_history)
    }

    fn restore_if_damaged(
        &mut self,
        new_text: NewText,
        permit: fn(&Self, &Error) -> Result<()>,
    ) -> Result<Restoration> {
        // First, or redacted text would be copied to quarantine, or kept as new.
        let mended = self.carry_out_redactions()?;
        let checked = self.open_or_create().and_then(|file| {
            let prefix = self.check(&file, Depth::Full)?;
            Ok((file, prefix))
        });
        match checked {
            Ok((file, mut prefix)) => self
                .settle(&file, &mut prefix)
                .map(|_| Restoration { mended, ..Restoration::default() }),
            Err(error) if self.is_damage(&error) => {
                permit(self, &error)?;
                self.mend(Job::new(None, new_text))
            }
            Err(error) => Err(error),
        }
    }

    /// Goes back to the history before the last `accept`, and queues the reports saved since.
    pub(crate) fn restore_previous(&mut self, new_text: NewText) -> Result<Restoration> {
        self.carry_out_redactions()?;
        if self.ledger.reverting {
            // This very command, run again after it was interrupted.
            return self.mend(Job::new(None, new_text));
        }
        let Some(previous) = self.store.previous_ledger(&self.ledger)? else {
            let message = format!("{} has no accept to undo", self.target.path);
            let hint = format!("run {}", self.restore_command());
            return Err(Error::new(Code::NoPreviousLedger, message, hint));
        };
        let mut job = Job::new(Some(previous), new_text);
        // The reports that are queued again must be sound.
        let whole = self.heal_store()?.lost == 0;
        // The current ledger is about to go out of reach, and may have text that the file has lost.
        match self.open().and_then(|file| self.check(&file, Depth::Full)) {
            Ok(_) => {}
            Err(error) if self.is_damage(&error) => {
                let parts = self.history().bytes_from(0)?.filter(|part| whole || part.is_ok());
                job.left_behind = Some(self.quarantine(self.ledger.mark(), parts)?);
            }
            Err(error) => return Err(error),
        }
        self.mend(job)
    }

    fn mend(&mut self, mut job: Job) -> Result<Restoration> {
        // Before the file is touched: it may have the only sound copy of some bytes.
        let check = self.heal(job.previous.as_ref().unwrap_or(&self.ledger))?;
        self.require_whole(check)?;
        job.done.warnings.extend(self.healing_note(check));
        if job.previous.is_some() {
            job.done.warnings.extend(self.leave_token());
        }
        let first = self.ledger.quarantine.clone();
        if first.is_some() {
            job.copies = self.store.last_copies(&self.ledger)?;
        }
        // A restore that began in format 1 has its copy noted in the ledger alone.
        job.done.copies.extend(first.filter(|_| job.copies.is_empty()));

        for _ in 0..MAX_ROUNDS {
            match self.mend_once(&mut job) {
                Ok(()) => {
                    job.done.copies.extend(job.copies.iter().map(|copy| self.path_of(copy)));
                    return Ok(job.done);
                }
                Err(error) => match error.reason() {
                    // Someone wrote to the file meanwhile. That text gets a copy too.
                    Reason::UnexpectedShrink | Reason::PrefixMismatch => {}
                    _ => return Err(error),
                },
            }
        }
        Err(self.kept_changing())
    }

    fn mend_once(&mut self, job: &mut Job) -> Result<()> {
        let (store, path) = (self.store, &self.target.path);
        let existed = path.exists();
        let file = ReportFile::create(path)?;
        // Opened first, so that a file that cannot be mended is not left flagged.
        let mender = Mender::open(&file, self.lock).map_err(|error| match error.kind {
            ErrorKind::Io(_) => self
                .restore_again(error.into(), "make it writable (`chattr -a` if it is append-only)"),
            _ => error.into(),
        })?;
        job.done.warnings.extend(self.give_back(&file, &mender, existed));
        let stamp = file.stamp()?;
        let mut goal = job.previous.clone().unwrap_or_else(|| self.ledger.clone());
        let pass = self.open.pass("comparing", path, goal.mark());
        let common = History { store, ledger: &goal }.common_prefix(&file, stamp.size(), pass)?;

        // Step 1: a synced copy, unless the file is only what an interrupted restore wrote.
        if existed && (common < stamp.size() || !self.ledger.state().is_restoring()) {
            let parts = blocks(0..stamp.size()).map(|block| Ok(file.read(block)?));
            job.add(self.quarantine(stamp.size(), parts)?);
        }
        if let Some(copy) = job.left_behind.take() {
            job.add(copy);
        }
        store.set_last_copies(&goal, &job.copies)?;
        fault::step("restore.copied");

        // Step 2: say that a restore has begun, queue the text to keep, and sync that.
        goal.set_state(goal.state().restoring(self.ledger.state().unsynced_from()));
        goal.quarantine = job.copies.first().map(|copy| self.path_of(copy));
        goal.token = self.latest_token();
        goal.ownership = self.ledger.ownership;
        goal.reverting |= job.previous.is_some();
        match job.previous.take() {
            Some(_) => store.revert_ledger(&self.ledger, &goal)?,
            None => store.save_ledger(&goal)?,
        }
        self.ledger = goal;
        self.appended = None;
        if job.new_text == NewText::Keep {
            self.keep_last_copies(&mut job.done.kept)?;
        }
        let keep = common.min(self.ledger.state().unsynced_from().unwrap_or(common));
        let keep = self.protocol.sync(keep)?.into_inner();
        fault::step("restore.flagged");

        // Step 3: cut, write the rest, and sync the file.
        let rewritten = self.rewrite(&mender, stamp, keep);
        rewritten
            .map_err(|error| self.restore_again(error, "check the disk and its free space"))?;
        // What was kept may be unsynced too: an interrupted restore may have written it.
        mender.finish().map_err(|error| self.noting_failed_sync(0, error))?;
        fault::step("restore.written");

        // Step 4: compare every byte, and say that the restore has ended.
        let file = ReportFile::open(path)?;
        let mut prefix = self.compare(&file, file.stamp()?, Depth::Full)?;
        let state = self.ledger.state();
        self.ledger.quarantine = None;
        self.ledger.stamp = None;
        self.ledger.reverting = false;
        self.save_state(state.cleared())?;
        let written = self.ledger.mark() - keep;
        self.record_event(EventKind::TargetRestored, state.damage(), Some(written))?;
        // With no stamp to go by, this syncs the file's name too.
        self.settle(&file, &mut prefix)?;
        fault::step("restore.cleared");
        Ok(())
    }

    /// Gives a file that has taken the place of the old one its mode and owner, or says why not.
    /// The old file itself keeps what it has now.
    fn give_back(&self, file: &ReportFile, mender: &Mender<'_>, existed: bool) -> Option<String> {
        let old = self.ledger.ownership?;
        if existed && file.ownership()?.identity == old.identity {
            return None;
        }
        let error = mender.set_ownership(old).err()?;
        Some(format!(
            "{} could not be given its mode {:o} and its owner {}:{} again: {error}",
            self.target.path, old.mode, old.user, old.group
        ))
    }

    /// Cuts the file, which must still be as in `stamp`, to `keep` bytes, and writes the rest.
    fn rewrite(&self, mender: &Mender<'_>, stamp: Stamp, keep: u64) -> Result<()> {
        mender.cut(stamp, keep)?;
        fault::step("restore.cut");
        let mut pass = self.open.pass("restoring", &self.target.path, self.ledger.mark() - keep);
        let mut buffer = Vec::new();
        let mut done = 0;
        for part in self.history().bytes_from(keep)? {
            buffer.extend_from_slice(&part?);
            if buffer.len() as u64 >= BLOCK {
                mender.write(&buffer)?;
                done += buffer.len() as u64;
                pass.reach(done);
                buffer.clear();
            }
        }
        Ok(mender.write(&buffer)?)
    }

    fn restore_again(&self, error: Error, first: &str) -> Error {
        error.or_hint(|| format!("{first}, then run {}", self.restore_command()))
    }
}
