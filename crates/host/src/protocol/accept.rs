//! Taking a changed file as it is.

use tsuiki_append::ReportFile;
use tsuiki_core::fault;
use tsuiki_store::EventKind;

use super::{Depth, LockedTarget};
use crate::Result;

impl LockedTarget<'_> {
    /// Starts a new ledger from the file if it differs from the old, and returns whether it did.
    /// Either way the file counts as being in its configured encoding; if it does not read so,
    /// that is added to `warnings`. Held reports that rotted in the store are accepted too.
    pub(crate) fn accept(&mut self, warnings: &mut Vec<String>) -> Result<bool> {
        // This is the last chance to take from the file what the store has lost.
        let check = self.heal_store()?;
        warnings.extend(self.healing_note(check));
        if self.ledger.state().is_restoring() && check.lost == 0 {
            // The file is what an interrupted restore left, not an edit that someone wants to keep.
            self.refuse_until_restored()?;
        }
        let (path, encoding) = (&self.target.path, Some(self.target.encoding));
        let damage = match self.open_or_create().and_then(|file| self.check(&file, Depth::Full)) {
            Ok(_) => None,
            Err(error) if self.is_damage(&error) => Some(error.reason()),
            Err(error) => return Err(error),
        };
        let file = ReportFile::create(path)?;
        let sets_encoding = damage.is_some() || self.ledger.encoding != encoding;
        if damage.is_some() {
            warnings.extend(self.leave_token());
            // From here on, whoever comes next finishes the job as an ordinary adoption.
            self.ledger = self.store.start_ledger(path, encoding)?;
            self.record_event(EventKind::TargetAccepted, damage, Some(file.stamp()?.size()))?;
            self.accept_commit()?;
            fault::step("accept.started");
        } else if sets_encoding {
            self.ledger.encoding = encoding;
            self.store.save_ledger(&self.ledger)?;
        }
        self.inspect(&file, Depth::Quick)?;
        fault::step("accept.adopted");
        if sets_encoding && let Err(error) = self.read_as_text(&file) {
            warnings
                .push(format!("{error}; reports are appended to it as {}", self.target.encoding));
        }
        for report in self.store.accept_rotten(&self.ledger)? {
            warnings.push(format!(
                "report {report} was damaged in the store, and is filed as it now reads"
            ));
        }
        Ok(damage.is_some())
    }
}
