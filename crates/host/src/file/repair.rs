//! Checking the store's copy of a text, and repairing it from the file.

use std::ops::Range;

use tsuiki_core::change::Shared;
use tsuiki_store::internal::{Health, Spans};

use super::disk::Disk;
use super::lock::Locked;
use crate::{Code, Error, Result};

/// Reads every byte of the text `spans`, and repairs what it can.
pub(super) fn check(file: &Locked<'_>, spans: &Spans) -> Result<Health> {
    let disk = Disk::open(&file.target.path, file.target.encoding).ok();
    check_range(file, spans, 0..spans.size(), disk.as_ref())
}

/// Whether the file has its head as when it was last seen, and the store's copy is sound. This is
/// the usual case, and takes one pass where finding a fault takes several.
pub(super) fn is_needless(file: &Locked<'_>) -> bool {
    let head = &file.state.head.spans;
    let Ok(disk) = Disk::open(&file.target.path, file.target.encoding) else { return false };
    if !file.state.was_sound_at(disk.fingerprint) {
        return false;
    }
    let mut pass = file.pass("verifying", head.size());
    file.tape().agrees_with(head, disk.text(), |done| pass.reach(done)).unwrap_or(false)
}

fn check_range(
    file: &Locked<'_>,
    spans: &Spans,
    range: Range<u64>,
    disk: Option<&Disk>,
) -> Result<Health> {
    let mut pass = file.pass("checking the store's copy of", spans.size());
    let health = file.tape().repair(spans, range, disk.map(Disk::text), |done| pass.reach(done))?;
    if health.repaired > 0 {
        tracing::warn!(path = %file.target.path, health.repaired, "the store's copy was damaged");
    }
    Ok(health)
}

/// What the file shares with the text `spans`. Where the two differ the store may be the one that is
/// wrong, so that part of it is repaired first.
pub(super) fn shared_with(file: &mut Locked<'_>, spans: &Spans, disk: &Disk) -> Result<Shared> {
    let compare = |file: &Locked<'_>| {
        let _pass = file.pass("verifying", spans.size());
        Shared::bytes(file.text(&file.stored(spans)), disk.text())
    };
    let shared = compare(file)?;
    let repaired =
        check_range(file, spans, shared.start..spans.size() - shared.end, Some(disk))?.repaired;
    file.repaired += repaired;
    Ok(if repaired > 0 { compare(file)? } else { shared })
}

/// Fails if `health` says that a text cannot be written from the store.
pub(super) fn require_whole(file: &Locked<'_>, health: Health) -> Result<()> {
    if health.lost == 0 {
        return Ok(());
    }
    let message = format!(
        "{} cannot be restored: {} bytes of its history are damaged in the store, and the file does not have them either",
        file.target.path, health.lost
    );
    let hint = format!(
        "put a backup of the file in place, or run {} to keep it as it is",
        file.command("accept")
    );
    Err(Error::new(Code::StoreBroken, message, hint))
}

/// A warning that the store's copy was repaired under this lock, if it was.
pub(super) fn note(file: &Locked<'_>) -> Option<String> {
    (file.repaired > 0).then(|| {
        format!(
            "the store's copy of {} was damaged, and {} bytes were taken from the file again; check the home's disk",
            file.target.path, file.repaired
        )
    })
}
