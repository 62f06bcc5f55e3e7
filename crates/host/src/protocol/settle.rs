//! Steps 4 and 7 of a delivery: confirming what lies past the mark, and moving the mark.

use tsuiki_append::ReportFile;
use tsuiki_core::{Piece, Settler, fault};
use tsuiki_store::{EventKind, LedgerState};

use super::check::VerifiedPrefix;
use super::{FileSource, History, LockedTarget};
use crate::Result;

/// The most that one transaction adopts, so that memory stays flat and other writers get a turn.
const MAX_BYTES_PER_COMMIT: usize = 2 << 20;

/// What to make of a planned entry in which the file ends.
#[derive(Clone, Copy)]
enum Unfinished {
    /// Stop the mark before it, since its rest can be appended.
    Keep,
    /// Adopt it as a cut copy.
    GiveUp,
}

/// Pieces that are yet to be committed.
#[derive(Default)]
struct Batch {
    pieces: Vec<Piece>,
    bytes: usize,
    /// No more follow.
    last: bool,
}

impl LockedTarget<'_> {
    /// Moves the mark to the end of the file as `prefix` saw it. It stops short of a planned entry
    /// in which the file ends, and returns the bytes that would finish that entry.
    pub(super) fn settle(
        &mut self,
        file: &ReportFile,
        prefix: &mut VerifiedPrefix,
    ) -> Result<Option<Vec<u8>>> {
        let settled = self.confirm_tail(file, prefix, Unfinished::Keep);
        self.noting_damage(None, settled)
    }

    /// As [`Self::settle`], for a file that will not be written: nothing is left unfinished.
    pub(super) fn settle_for_good(
        &mut self,
        file: &ReportFile,
        prefix: &mut VerifiedPrefix,
    ) -> Result<()> {
        let settled = self.confirm_tail(file, prefix, Unfinished::GiveUp);
        self.noting_damage(None, settled).map(drop)
    }

    fn confirm_tail(
        &mut self,
        file: &ReportFile,
        prefix: &mut VerifiedPrefix,
        unfinished: Unfinished,
    ) -> Result<Option<Vec<u8>>> {
        let (store, state) = (self.store, self.ledger.state());
        let tail = self.ledger.mark()..prefix.stamp.size();
        let appended = self.appended.take();
        let just_synced = appended.as_ref().is_some_and(|it| it.stamp == prefix.stamp);
        let all_ours = appended.as_ref().is_some_and(|it| it.expected_end == tail.end);
        // A new file may get the number of a deleted one, so any change but ours may be a new name.
        let only_we_wrote = just_synced && appended.as_ref().is_some_and(|it| it.undisturbed);
        let name_synced =
            only_we_wrote || (state.damage().is_none() && self.ledger.stamp == Some(prefix.stamp));
        let lead_in = appended.as_ref().map_or(0, |it| it.lead_in);
        let planned = match appended.and_then(|it| it.entries) {
            Some(entries) => entries,
            None => store.planned(&self.ledger)?,
        };
        let unchanged = state == LedgerState::Sound && self.ledger.stamp == Some(prefix.stamp);
        if unchanged && tail.is_empty() && planned.is_empty() {
            return Ok(None);
        }

        // The file and its name are durable before the ledger claims them.
        if !just_synced {
            file.sync().map_err(|error| self.noting_failed_sync(tail.start, error))?;
        }
        if !name_synced {
            file.sync_name()?;
        }
        fault::step("settle.synced");

        if !all_ours {
            self.index_entries(file, tail.clone())?;
        }

        // After `accept`, the entries of the ledger before are looked for too.
        let previous =
            if state.is_adopting() { store.previous_ledger(&self.ledger)? } else { None };
        let earlier = previous.as_ref().map(|ledger| History { store, ledger });
        let source = self.with_away(FileSource { file, planned: &planned, earlier });
        let encoding = planned.first().map_or(self.target.encoding, |entry| entry.style().encoding);
        let settler = Settler::new(&source, tail.clone(), encoding, &planned);
        let settler = match unfinished {
            Unfinished::Keep => settler,
            Unfinished::GiveUp => settler.closed(),
        };

        let mut pass = self.open.pass("adopting", &self.target.path, tail.end - tail.start);
        let mut batch = Batch::default();
        let mut foreign = 0;
        let mut rest = None;
        for piece in settler {
            let piece = piece?;
            match &piece {
                Piece::Entry { bytes, .. } => batch.bytes += bytes.len(),
                Piece::Foreign(bytes) => {
                    batch.bytes += bytes.len();
                    foreign += bytes.len() as u64;
                }
                Piece::Unfinished { rest: bytes, .. } => rest = Some(bytes.clone()),
                _ => {}
            }
            batch.pieces.push(piece);
            if batch.bytes >= MAX_BYTES_PER_COMMIT {
                self.move_mark(file, prefix, std::mem::take(&mut batch))?;
                pass.reach(self.ledger.mark() - tail.start);
            }
        }
        self.move_mark(file, prefix, Batch { last: true, ..batch })?;
        if foreign > lead_in {
            self.adopted += foreign - lead_in;
            self.record_event(EventKind::TextAdopted, None, Some(foreign - lead_in))?;
        }
        fault::step("settle.marked");
        Ok(rest)
    }

    /// Not synced: after a power loss, settling works the same out again.
    fn move_mark(
        &mut self,
        file: &ReportFile,
        prefix: &mut VerifiedPrefix,
        batch: Batch,
    ) -> Result<()> {
        // If the file was overwritten since the check, what was read is not what follows the mark.
        if file.stamp()? != prefix.stamp {
            file.check(&prefix.edges)?;
        }
        let mut ledger = self.ledger.clone();
        ledger.stamp = Some(prefix.stamp);
        ledger.ownership = file.ownership();
        if ledger.state().is_adopting() {
            ledger.token = self.latest_token();
        }
        ledger.set_state(if batch.last { LedgerState::Sound } else { ledger.state().cleared() });
        self.store.confirm(&mut ledger, &mut prefix.edges, &batch.pieces, batch.last)?;
        self.ledger = ledger;
        Ok(())
    }
}
