//! The dated file, while its rotation is under way.

use tsuiki_append::{Mender, ReportFile};
use tsuiki_core::Reason;
use tsuiki_store::Rotation;

use crate::home::Target;
use crate::protocol::{BLOCK, Depth, LockedTarget, blocks};
use crate::{Error, Result};

impl LockedTarget<'_> {
    /// Makes `rotated` the confirmed history, durably.
    pub(super) fn copy_history(&self, rotated: &Target) -> Result<()> {
        let path = &rotated.path;
        let copy = ReportFile::create(path)?;
        let mender = Mender::open(&copy, self.lock)?;
        self.quarantine_if_foreign(&copy)?;
        if let Some(ownership) = self.ledger.ownership {
            // Only root may give a file away, and the mode is set all the same.
            let _ = mender.set_ownership(ownership);
        }
        // From the start, since after a failed sync the earlier bytes may only seem to be there.
        mender.cut(copy.stamp()?, 0)?;
        let mut buffer = Vec::new();
        for part in self.history().bytes_from(0)? {
            buffer.extend_from_slice(&part?);
            if buffer.len() as u64 >= BLOCK {
                mender.write(&std::mem::take(&mut buffer))?;
            }
        }
        mender.write(&buffer)?;
        mender.finish()?;
        copy.sync_name()?;
        let pass = self.open.pass("verifying", path, self.ledger.mark());
        match self.history().first_difference(&copy, copy.stamp()?.size(), pass)? {
            None => Ok(()),
            Some(_) => Err(Error::without_hint(Reason::IoError, format!("{path} kept changing"))),
        }
    }

    /// Takes in what others appended just before the cut, which only `rotated` has.
    /// If that file is damaged by now, `verify` will say so.
    pub(super) fn adopt_end_of(&mut self, rotated: &Target) -> Result<()> {
        if let Ok(copy) = ReportFile::open(&rotated.path)
            && let Ok(stamp) = copy.stamp()
            && stamp.size() > self.ledger.mark()
            && let Ok(mut prefix) = self.compare(&copy, stamp, Depth::Full)
        {
            self.settle_for_good(&copy, &mut prefix)?;
        }
        Ok(())
    }

    /// Removes the copy, and forgets the rotation.
    pub(super) fn give_up(&self, rotated: &Target, rotation: Rotation) -> Result<()> {
        // First, since a later call must never rely on a copy that is gone.
        if rotation.cutting {
            self.store
                .set_rotation(&self.ledger, Some(&Rotation { cutting: false, ..rotation }))?;
            self.protocol.sync(())?.into_inner();
        }
        // A copy that stays behind does less harm than reports that are held for it.
        if let Ok(copy) = ReportFile::open(&rotated.path)
            && self.quarantine_if_foreign(&copy).is_ok()
            && std::fs::remove_file(&*rotated.path).is_ok()
        {
            let _ = copy.sync_name();
        }
        Ok(self.store.set_rotation(&self.ledger, None)?)
    }

    /// Text that is not the history's is most likely what a power loss left of an earlier try,
    /// but it may be someone's.
    fn quarantine_if_foreign(&self, copy: &ReportFile) -> Result<()> {
        let size = copy.stamp()?.size();
        let pass = self.open.pass("comparing", &self.target.path, size);
        if self.history().common_prefix(copy, size, pass)? < size {
            self.quarantine(size, blocks(0..size).map(|block| Ok(copy.read(block)?)))?;
        }
        Ok(())
    }
}
