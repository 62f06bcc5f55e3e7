//! Putting a file back.

use camino::Utf8PathBuf;
use tsuiki_append::{ErrorKind, Mender, ReportFile};
use tsuiki_core::{Reason, fault};
use tsuiki_store::{EventKind, Ledger};

use super::{Depth, ROUNDS, Visit};
use crate::history::{BLOCK, History, blocks};
use crate::{Code, Error, Result};

/// A finished restore.
#[derive(Debug, Default)]
pub(crate) struct Mended {
    /// What was set aside, starting with the file as it was first found.
    pub(crate) copies: Vec<Utf8PathBuf>,
}

impl Visit<'_> {
    /// Makes the file its confirmed history again. `None` if it was not damaged.
    pub(crate) fn restore(&mut self) -> Result<Option<Mended>> {
        match self.open_or_create().and_then(|file| Ok((self.check(&file, Depth::Full)?, file))) {
            Ok((mut seen, file)) => self.settle(&file, &mut seen, true).map(|_| None),
            Err(error) if self.is_damage(&error) => self.mend(None).map(Some),
            Err(error) => Err(error),
        }
    }

    /// Goes back to the history before the last `accept`, and queues the reports saved since.
    pub(crate) fn restore_previous(&mut self) -> Result<Mended> {
        if self.ledger.restoring {
            // Most likely this very command, run again after it was interrupted.
            return self.mend(None);
        }
        let path = &self.target.path;
        let previous = self.store.previous_ledger(&self.ledger)?.ok_or_else(|| {
            let hint = format!("run {}", self.host.home().command(&["restore", path.as_str()]));
            Error::new(Code::NoPreviousLedger, format!("{path} has no accept to undo"), hint)
        })?;
        // The current ledger is about to go out of reach, and may have text that the file has lost.
        let current = match self.open().and_then(|file| self.check(&file, Depth::Full)) {
            Ok(_) => None,
            Err(error) if self.is_damage(&error) => {
                Some(self.quarantine(self.ledger.mark(), self.history().from(0)?)?)
            }
            Err(error) => return Err(error),
        };
        let mut mended = self.mend(Some(previous))?;
        mended.copies.extend(current);
        Ok(mended)
    }

    fn mend(&mut self, mut previous: Option<Ledger>) -> Result<Mended> {
        let mut copies = Vec::from_iter(self.ledger.quarantine.clone());
        for _ in 0..ROUNDS {
            match self.mend_once(&mut previous, &mut copies) {
                // Someone wrote to the file meanwhile. That text gets a copy too.
                Err(error)
                    if matches!(
                        error.reason(),
                        Reason::UnexpectedShrink | Reason::PrefixMismatch
                    ) => {}
                result => return result.map(|()| Mended { copies }),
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
        let pass = self.host.pass("comparing", path, goal.mark());
        let common = History { store, ledger: &goal }.common_prefix(&file, stamp.size(), pass)?;
        if existed && (common < stamp.size() || !self.ledger.restoring) {
            copies.push(
                self.quarantine(
                    stamp.size(),
                    blocks(0..stamp.size()).map(|it| Ok(file.read(it)?)),
                )?,
            );
        }
        fault::step("restore.copied");

        goal.restoring = true;
        goal.quarantine = copies.first().cloned();
        goal.unsynced = goal.unsynced.into_iter().chain(self.ledger.unsynced).min();
        match previous {
            Some(_) => store.revert_ledger(&self.ledger, &goal)?,
            None => store.save_ledger(&goal)?,
        }
        (self.ledger, *previous, self.written) = (goal, None, None);
        store.sync()?;
        fault::step("restore.flagged");

        let keep = common.min(self.ledger.unsynced.unwrap_or(common));
        let rewritten = self.rewrite(&mender, stamp, keep);
        rewritten
            .map_err(|error| self.restore_again(error, "check the disk and its free space"))?;
        // What was kept may be unsynced too: an interrupted restore may have written it.
        mender.finish().map_err(|error| self.noting_failed_sync(0, error))?;
        fault::step("restore.written");

        let file = ReportFile::open(path)?;
        let mut seen = self.compare(&file, file.stamp()?, Depth::Full)?;
        let mut whole = self.ledger.clone();
        (whole.restoring, whole.unsynced, whole.quarantine) = (false, None, None);
        (whole.damage, whole.stamp) = (None, None);
        store.save_ledger(&whole)?;
        let reason = std::mem::replace(&mut self.ledger, whole).damage;
        self.record(EventKind::TargetRestored, reason, Some(self.ledger.mark() - keep))?;
        // With no stamp to go by, this syncs the file's name too.
        self.settle(&file, &mut seen, true)?;
        fault::step("restore.cleared");
        Ok(())
    }

    fn rewrite(&self, mender: &Mender<'_>, seen: tsuiki_core::Stamp, keep: u64) -> Result<()> {
        mender.cut(seen, keep)?;
        fault::step("restore.cut");
        let mut pass = self.host.pass("restoring", &self.target.path, self.ledger.mark() - keep);
        let (mut buffer, mut done) = (Vec::new(), 0);
        for part in self.history().from(keep)? {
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
        let restore = self.host.home().command(&["restore", self.target.path.as_str()]);
        if error.hint.is_empty() {
            Error { hint: format!("{first}, then run {restore}"), ..error }
        } else {
            error
        }
    }
}
