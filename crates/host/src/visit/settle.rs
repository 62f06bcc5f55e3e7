//! Confirming what lies past the mark.

use std::collections::HashSet;

use tsuiki_append::ReportFile;
use tsuiki_core::{Piece, ReportId, Settler, fault};
use tsuiki_store::EventKind;

use super::{Depth, Seen, Visit};
use crate::history::{Familiar, History};
use crate::{Error, Reason, Result};

/// The most that one transaction adopts, so that memory stays flat and other writers get a turn.
const STRIDE: usize = 2 << 20;

impl Visit<'_> {
    /// Moves the mark to the end of the file as `seen`. With `may_finish` it stops short of an
    /// entry in which the file ends, and returns the bytes that would finish that entry.
    pub(super) fn settle(
        &mut self,
        file: &ReportFile,
        seen: &mut Seen,
        may_finish: bool,
    ) -> Result<Option<Vec<u8>>> {
        let settled = self.confirm_tail(file, seen, may_finish);
        self.noting_damage(None, settled)
    }

    fn confirm_tail(
        &mut self,
        file: &ReportFile,
        seen: &mut Seen,
        may_finish: bool,
    ) -> Result<Option<Vec<u8>>> {
        let (store, path) = (self.store, &self.target.path);
        let (start, end) = (self.ledger.mark(), seen.stamp.size());
        let (synced, planned, lead) = match self.written.take() {
            Some(written) => (written.stamp == seen.stamp, written.planned, written.lead),
            None => (false, None, 0),
        };
        let planned = planned.map_or_else(|| store.planned(&self.ledger), Ok)?;
        let unchanged = self.ledger.stamp == Some(seen.stamp) && self.ledger.damage.is_none();
        if unchanged && start == end && planned.is_empty() && !self.ledger.adopting {
            return Ok(None);
        }
        if !synced {
            file.sync().map_err(|error| self.noting_failed_sync(start, error))?;
        }
        if !self.ledger.stamp.is_some_and(|earlier| earlier.same_file(seen.stamp)) {
            file.sync_name()?;
        }
        fault::step("settle.synced");

        // After `accept`, the entries of the ledger before are looked for too.
        let previous =
            if self.ledger.adopting { store.previous_ledger(&self.ledger)? } else { None };
        let source = Familiar {
            file,
            planned: &planned,
            earlier: previous.as_ref().map(|ledger| History { store, ledger }),
        };
        let encoding = planned.first().map_or(self.target.encoding, |entry| entry.style().encoding);
        let settler = Settler::new(&source, start..end, encoding, &planned);
        let mut pass = self.host.pass("adopting", path, end - start);
        let (mut pieces, mut pending, mut foreign, mut rest) = (Vec::new(), 0, 0, None);
        for piece in if may_finish { settler } else { settler.closed() } {
            let piece = piece?;
            match &piece {
                Piece::Entry { bytes, .. } => pending += bytes.len(),
                Piece::Foreign(bytes) => {
                    (pending, foreign) = (pending + bytes.len(), foreign + bytes.len() as u64)
                }
                Piece::Unfinished { rest: bytes, .. } => rest = Some(bytes.clone()),
                _ => {}
            }
            pieces.push(piece);
            if pending >= STRIDE {
                self.confirm(file, seen, &pieces, false)?;
                (pieces, pending) = (Vec::new(), 0);
                pass.reach(self.ledger.mark() - start);
            }
        }
        self.confirm(file, seen, &pieces, true)?;
        if foreign > lead {
            self.adopted += foreign - lead;
            self.record(EventKind::TextAdopted, None, Some(foreign - lead))?;
        }
        fault::step("settle.marked");
        Ok(rest)
    }

    fn confirm(
        &mut self,
        file: &ReportFile,
        seen: &mut Seen,
        pieces: &[Piece],
        last: bool,
    ) -> Result<()> {
        // If the file was overwritten since the check, what was read is not what follows the mark.
        if file.stamp()? != seen.stamp {
            file.check(&seen.edges)?;
        }
        let mut ledger = self.ledger.clone();
        (ledger.stamp, ledger.damage) = (Some(seen.stamp), None);
        ledger.adopting &= !last;
        self.store.confirm(&mut ledger, &mut seen.edges, pieces, last)?;
        self.ledger = ledger;
        Ok(())
    }

    /// The held reports that may be in the file, after settling it as far as that can be done.
    /// Only a file that is `allowed` is written, and then only to finish an entry.
    pub(crate) fn maybe_written(&mut self, allowed: bool) -> Result<HashSet<ReportId>> {
        let planned = self.store.planned(&self.ledger)?;
        let all = planned.iter().map(|entry| entry.report()).collect();
        if planned.is_empty() {
            return Ok(all);
        }
        let file = match self.open() {
            Ok(file) => file,
            Err(error) if error.reason() == Reason::TargetMissing => return Ok(HashSet::new()),
            Err(_) => return Ok(all),
        };
        let mut settle = |may_finish| {
            let mut seen = self.check(&file, Depth::Quick)?;
            match self.settle(&file, &mut seen, may_finish)? {
                Some(rest) => self.append(&file, &seen, &rest, 0, None).map(|()| false),
                None => Ok::<_, Error>(true),
            }
        };
        // The second round confirms an entry that was finished, or gives up one that could not be.
        if settle(allowed).unwrap_or(false) || settle(false).is_ok() {
            return Ok(HashSet::new());
        }
        // In a damaged file the mark means nothing, so all of it is searched.
        let source = Familiar { file: &file, planned: &planned, earlier: Some(self.history()) };
        let mut found = HashSet::new();
        for piece in
            Settler::new(&source, 0..file.stamp()?.size(), planned[0].style().encoding, &planned)
                .closed()
        {
            if let Piece::Entry { report, .. } = piece?
                && all.contains(&report)
            {
                found.insert(report);
            }
        }
        Ok(found)
    }
}
