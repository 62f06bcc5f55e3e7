//! Keeping new tasks and reports from getting a number that a file has already. That could happen
//! after the store was lost or put back from a backup.

use std::time::Duration;

use camino::Utf8Path;
use tsuiki_core::Source;
use tsuiki_store::internal::{FileState, HighWater};

use super::disk::Disk;
use super::lock::TargetLock;
use super::open;
use super::reconcile::{Depth, inspect};
use crate::Result;
use crate::context::Context;
use crate::home::Target;

/// How much of the end of a damaged file is searched for numbers. The highest stand last.
const DAMAGED_TAIL: u64 = 32 << 20;

/// Reads the entries that `path` has beyond its head, so that their numbers are not given out
/// again. A failure is ignored, since the delivery meets and records it.
pub(crate) fn catch_up(cx: &Context<'_>, path: &Utf8Path) {
    if let Ok(target) = cx.open_home().target(path.as_str())
        && skip_numbers_in(cx, &target).is_ok_and(|has_unknown_entry| has_unknown_entry)
        // Whoever has the lock will take them in anyway.
        && let Ok(lock) = TargetLock::acquire(cx.home(), path, Duration::ZERO)
    {
        let _ = open::under_lock(cx, &lock, &target, |file| inspect(file, Depth::Quick));
    }
}

/// Raises the store's counters above the numbers in the file. Returns whether the file has entries
/// after its head that the store did not write. It takes no lock, so it costs little while others
/// write.
fn skip_numbers_in(cx: &Context<'_>, target: &Target) -> Result<bool> {
    let state = FileState::read(cx.store(), &target.path)?.filter(|state| !state.is_new());
    let disk = Disk::open(&target.path, target.encoding)?;
    let (start, is_intact) = match state {
        None => (0, true),
        // The file has not changed since it was stored, so its numbers are known.
        Some(state) if state.fingerprint == Some(disk.fingerprint) => return Ok(false),
        Some(state) => match state.head.spans.size() {
            end if end <= disk.size() && state.edges == Some(disk.edges_up_to(end)?.digest()) => {
                (end, true)
            }
            _ => (disk.size().saturating_sub(DAMAGED_TAIL), false),
        },
    };
    let (mut used, mut has_unknown_entry) = (HighWater::default(), false);
    for entry in disk.text().slice(start..disk.size()).entries() {
        let entry = entry?;
        used.include(&entry.header);
        has_unknown_entry =
            has_unknown_entry || is_intact && !cx.store().wrote(&entry, target.encoding)?;
    }
    cx.store().skip_numbers(used)?;
    Ok(has_unknown_entry)
}
