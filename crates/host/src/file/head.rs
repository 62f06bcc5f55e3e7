//! Moving a file's head. The head names only bytes that are synced in the file.

use tsuiki_core::{Edges, Fingerprint, ReportId, Source};
use tsuiki_fault as fault;
use tsuiki_store::internal::{FileState, Spans, Stored, Version};
use tsuiki_store::{Cause, EventKind};

use super::disk::Disk;
use super::lock::Locked;
use super::{encoding, generation};
use crate::Result;

/// Makes what others have written to the file, and its name, durable before the store claims it.
pub(super) fn sync_file(file: &mut Locked<'_>, disk: &Disk, from: u64) -> Result<()> {
    disk.file.sync().map_err(|error| file.noting_failed_sync(from, error))?;
    // A new file may get the number of a deleted one, so any change may be a new name.
    disk.file.sync_name()?;
    fault::step("head.synced");
    Ok(())
}

/// Takes `found`, which is the head and then what others have appended, for the head.
pub(super) fn adopt(file: &mut Locked<'_>, disk: &Disk, found: &Stored) -> Result<()> {
    let (old, new) = (file.state.head.spans.size(), found.spans.size());
    sync_file(file, disk, old)?;
    let (edges, tail) = (disk.edges_up_to(new)?, disk.text().slice(old..new));
    // A line end or a blank line before one of our own entries is no news.
    let adopted =
        if has_other_text(file, &found.spans.slice(old..new))? { found.other_bytes } else { 0 };
    let lines = tail.lines_with_text()?;
    let generation = generation::latest(file);
    file.update(|file, state| {
        extend(file, state, &found.spans.slice(old..new), lines, &found.cut)?;
        mark_sound(state, &edges, disk, Some(disk.fingerprint));
        state.generation = generation;
        if adopted > 0 {
            file.event(EventKind::TextAdopted, None, Some(adopted))?;
        }
        Ok(())
    })?;
    file.adopted += adopted;
    fault::step("head.moved");
    Ok(())
}

fn has_other_text(file: &Locked<'_>, spans: &Spans) -> Result<bool> {
    let (stored, other) = (file.stored(spans), file.tape().other_text(spans)?);
    let is_only_lead_in = other.len() == 1
        && other[0].end < stored.size()
        && file.text(&stored).slice(other[0].clone()).is_blank()?;
    Ok(!other.is_empty() && !is_only_lead_in)
}

/// Adds `more`, which has so many `lines`, to the end of the head.
pub(super) fn extend(
    file: &Locked<'_>,
    state: &mut FileState,
    more: &Spans,
    lines: u64,
    cut: &[ReportId],
) -> Result<()> {
    if more.size() > 0 {
        state.head.spans = std::mem::take(&mut state.head.spans).followed_by(more);
        state.head.lines.added += lines;
        file.versions().update(&state.head)?;
    }
    Ok(file.tape().confirm(more, cut)?)
}

/// Makes `version` the head, and returns the reports that the file thereby no longer has.
pub(super) fn replace(
    file: &Locked<'_>,
    state: &mut FileState,
    version: Version,
) -> Result<Vec<ReportId>> {
    let (tape, old) = (file.tape(), std::mem::replace(&mut state.head, version).spans);
    let new = &state.head.spans;
    tape.confirm(&new.without(&old), &[])?;
    let edges = Edges::of(&file.stored(new), new.size())?;
    state.edges = Some(edges.digest());
    // A file that a rotation has emptied goes on with the line ends that it had.
    state.newline = edges.newline(state.encoding).or(state.newline);
    // Stray bytes that the file has had before were taken as they are, and must not hold reports now.
    let is_from_outside = matches!(state.head.cause, Cause::Accept | Cause::Edit | Cause::Git);
    state.is_checked &= !is_from_outside || encoding::is_text(file, &new.without(&old))?;
    Ok(tape.reports_lacking(&old, new)?)
}

/// Notes that the file starts with the head, which has these `edges`, as of `fingerprint`.
pub(super) fn mark_sound(
    state: &mut FileState,
    edges: &Edges,
    disk: &Disk,
    fingerprint: Option<Fingerprint>,
) {
    state.edges = Some(edges.digest());
    state.newline = edges.newline(state.encoding).or(state.newline);
    state.fingerprint = fingerprint;
    state.ownership = disk.file.ownership();
    (state.found, state.damage) = (None, None);
}
