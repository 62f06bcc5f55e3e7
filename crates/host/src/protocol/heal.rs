//! Checking the store's copy of a history, and mending it from the file.

use tsuiki_append::ReportFile;
use tsuiki_core::Digest;
use tsuiki_store::{Ledger, Segment};

use super::LockedTarget;
use crate::{Code, Error, Result};

/// How the store's copy of a history was found, in bytes of whole segments.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct StoreCheck {
    /// What was bad in the store, and has been taken from the file.
    pub(crate) healed: u64,
    /// What neither of them has.
    pub(crate) lost: u64,
}

impl LockedTarget<'_> {
    /// Reads every byte that the store has of the current history, and mends what it can.
    pub(crate) fn heal_store(&self) -> Result<StoreCheck> {
        self.heal(&self.ledger)
    }

    pub(super) fn heal(&self, ledger: &Ledger) -> Result<StoreCheck> {
        let path = &self.target.path;
        let file = ReportFile::open(path).ok();
        let mut pass = self.open.pass("checking the store's copy of", path, ledger.mark());
        let (mut sound, mut healed) = (0, 0);
        for segment in self.store.segments(ledger, 0)? {
            let segment = segment?;
            let len = segment.range.end - segment.range.start;
            pass.reach(segment.range.start);
            let is_whole = self.store.has_segment(&segment)?;
            if (!is_whole || self.store.hides_rot(&segment)?)
                && let Some(bytes) = file.as_ref().and_then(|file| find(file, ledger, &segment))
                && self.store.heal_segment(&segment, &bytes)?
            {
                healed += len;
            } else if is_whole {
                sound += len;
            }
        }
        if healed > 0 {
            tracing::warn!(%path, healed, "the store's copy was damaged");
        }
        Ok(StoreCheck { healed, lost: ledger.mark().saturating_sub(sound + healed) })
    }

    /// Why the file cannot be restored, if `check` found that.
    pub(crate) fn require_whole(&self, check: StoreCheck) -> Result<()> {
        if check.lost == 0 {
            return Ok(());
        }
        let (path, lost) = (&self.target.path, check.lost);
        let message = format!(
            "{path} cannot be restored: {lost} bytes of its history are damaged in the store, and the file does not have them either"
        );
        let accept = self.open.home().command(&["accept", path.as_str()]);
        let hint =
            format!("put a backup of the file in place, or run {accept} to keep it as it is");
        Err(Error::new(Code::StoreBroken, message, hint))
    }

    /// What to tell of `check`, if it mended anything.
    pub(crate) fn healing_note(&self, check: StoreCheck) -> Option<String> {
        (check.healed > 0).then(|| {
            format!(
                "the store's copy of {} was damaged, and {} bytes were taken from the file again; check the home's disk",
                self.target.path, check.healed
            )
        })
    }
}

/// A segment's bytes, if `file` has them as far from its start, or from its end, as the history.
fn find(file: &ReportFile, ledger: &Ledger, segment: &Segment) -> Option<Vec<u8>> {
    let (start, size) = (segment.range.start, file.stamp().ok()?.size());
    let len = segment.range.end - start;
    let moved = (start + size).checked_sub(ledger.mark());
    let starts = [Some(start), moved].into_iter().flatten().filter(|start| start + len <= size);
    starts
        .filter_map(|start| file.read(start..start + len).ok())
        .find(|bytes| Digest::of(bytes) == segment.digest)
}
