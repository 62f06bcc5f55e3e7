//! Putting a file back. `docs/protocol.md` numbers the steps.

use camino::Utf8PathBuf;
use tsuiki_append::{ErrorKind, Mender, ReportFile};
use tsuiki_core::{Reason, Stamp, fault};
use tsuiki_store::{EventKind, Ledger};

use super::locked::MAX_ROUNDS;
use super::{BLOCK, Depth, History, LockedTarget, blocks};
use crate::{Code, Error, Result};

/// A finished restore.
#[derive(Debug, Default)]
pub(crate) struct Mended {
    /// What was set aside, starting with the file as it was first found.
    pub(crate) copies: Vec<Utf8PathBuf>,
}

impl LockedTarget<'_> {
    /// Makes the file its confirmed history again. `None` if it was not damaged.
    pub(crate) fn restore(&mut self) -> Result<Option<Mended>> {
        let checked = self.open_or_create().and_then(|file| {
            let prefix = self.check(&file, Depth::Full)?;
            Ok((file, prefix))
        });
        match checked {
            Ok((file, mut prefix)) => self.settle(&file, &mut prefix).map(|_| None),
            Err(error) if self.is_damage(&error) => self.mend(None).map(Some),
            Err(error) => Err(error),
        }
    }

    /// Goes back to the history before the last `accept`, and queues the reports saved since.
    pub(crate) fn restore_previous(&mut self) -> Result<Mended> {
        if self.ledger.state().is_restoring() {
            // Most likely this very command, run again after it was interrupted.
            return self.mend(None);
        }
        let Some(previous) = self.store.previous_ledger(&self.ledger)? else {
            let message = format!("{} has no accept to undo", self.target.path);
            let hint = format!("run {}", self.restore_command());
            return Err(Error::new(Code::NoPreviousLedger, message, hint));
        };
        // The current ledger is about to go out of reach, and may have text that the file has lost.
        let current = match self.open().and_then(|file| self.check(&file, Depth::Full)) {
            Ok(_) => None,
            Err(error) if self.is_damage(&error) => {
                Some(self.quarantine(self.ledger.mark(), self.history().bytes_from(0)?)?)
            }
            Err(error) => return Err(error),
        };
        let mut mended = self.mend(Some(previous))?;
        mended.copies.extend(current);
        Ok(mended)
    }

    /// Makes the file the history in `previous`, or else that of the current ledger.
    fn mend(&mut self, mut previous: Option<Ledger>) -> Result<Mended> {
        let mut copies = Vec::from_iter(self.ledger.quarantine.clone());
        for _ in 0..MAX_ROUNDS {
            match self.mend_once(&mut previous, &mut copies) {
                Ok(()) => return Ok(Mended { copies }),
                Err(error) => match error.reason() {
                    // Someone wrote to the file meanwhile. That text gets a copy too.
                    Reason::UnexpectedShrink | Reason::PrefixMismatch => {}
                    _ => return Err(error),
                },
            }
        }
        Err(self.kept_changing())
    }

    fn mend_once(
        &mut self,
        previous: &mut Option<Ledger>,
        copies: &mut Vec<Utf8PathBuf>,
    ) -> Result<()> {
        let (store, path) = (self.store, &self.target.path);
        let existed = path.exists();
        let file = ReportFile::create(path)?;
        // Opened first, so that a file that cannot be mended is not left flagged.
        let mender = Mender::open(&file, self.lock).map_err(|error| match error.kind {
            ErrorKind::Io(_) => self
                .restore_again(error.into(), "make it writable (`chattr -a` if it is append-only)"),
            _ => error.into(),
        })?;
        let stamp = file.stamp()?;
        let mut goal = previous.clone().unwrap_or_else(|| self.ledger.clone());
        let pass = self.open.pass("comparing", path, goal.mark());
        let common = History { store, ledger: &goal }.common_prefix(&file, stamp.size(), pass)?;

        // Step 1: a synced copy, unless the file is only what an interrupted restore wrote.
        if existed && (common < stamp.size() || !self.ledger.state().is_restoring()) {
            let parts = blocks(0..stamp.size()).map(|block| Ok(file.read(block)?));
            copies.push(self.quarantine(stamp.size(), parts)?);
        }
        fault::step("restore.copied");

        // Step 2: say that a restore has begun, and sync that.
        goal.set_state(goal.state().restoring(self.ledger.state().unsynced_from()));
        goal.quarantine = copies.first().cloned();
        match previous {
            Some(_) => store.revert_ledger(&self.ledger, &goal)?,
            None => store.save_ledger(&goal)?,
        }
        *previous = None;
        self.ledger = goal;
        self.appended = None;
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
        self.save_state(state.cleared())?;
        let written = self.ledger.mark() - keep;
        self.record_event(EventKind::TargetRestored, state.damage(), Some(written))?;
        // With no stamp to go by, this syncs the file's name too.
        self.settle(&file, &mut prefix)?;
        fault::step("restore.cleared");
        Ok(())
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
