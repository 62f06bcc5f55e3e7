//! Taking an edit of old text for the new head.

use tsuiki_core::Source;
use tsuiki_core::change::{Change, Likeness, count_lacking, vanished_entries};
use tsuiki_store::Cause;
use tsuiki_store::internal::{LineCounts, Spans};

use super::disk::Disk;
use super::git::repository::Repository;
use super::lock::Locked;
use super::{found, generation, head};
use crate::Result;

/// Makes the edited file the head. It is stored as `spans`, and differs from the old head by
/// `change`.
///
/// Reports whose entries have vanished whole are appended again, since an editor may have saved a
/// buffer from before them. In git they are first looked for on the branches, so that one which was
/// committed and then deleted stays out.
pub(super) fn adopt(
    file: &mut Locked<'_>,
    repo: Option<&mut Repository<'_>>,
    disk: &Disk,
    spans: Spans,
    change: &Change,
) -> Result<()> {
    let old = file.state.head.spans.clone();
    let mut vanished = Spans::default();
    // If the store is an older backup, the entries may have gone by an `accept` or a redaction, and
    // must not come back.
    if generation::is_latest(file) && !file.target.is_rotated() {
        let before = file.stored(&old);
        for range in vanished_entries(file.text(&before), disk.text(), &change.entries.missing)? {
            vanished = vanished.followed_by(&old.slice(range));
        }
    }
    let returning = file.tape().reports_in(&vanished)?;
    let mut lost = change.lost;
    if !returning.is_empty() && !is_any_committed(file, repo.as_deref(), &vanished)? {
        // The lines of entries that come back are not lost.
        let text = file.stored(&vanished);
        let coming_back = count_lacking(file.text(&text), &[disk.text()], Likeness::Letters)?;
        lost = lost.saturating_sub(coming_back);
    }
    let lines = LineCounts { gone: change.net_loss(lost), ..found::counts(change) };

    head::sync_file(file, disk, 0)?;
    let (edges, generation) = (disk.edges_up_to(disk.size())?, generation::latest(file));
    let memory = repo.map(|repo| {
        if !returning.is_empty() {
            repo.expect_away();
        }
        repo.judged_memory()
    });
    file.update(|file, state| {
        file.tape().expect_entries(&spans.without(&old))?;
        let version = file.versions().add(Some(state.head.id), Cause::Edit, spans, lines)?;
        let dropped = head::replace(file, state, version)?;
        for report in dropped.into_iter().filter(|it| returning.contains(it)) {
            match memory {
                Some(_) => file.store().pending().set_away(report, None)?,
                None => file.store().pending().hold_again(report)?,
            }
        }
        head::mark_sound(state, &edges, disk, Some(disk.fingerprint));
        state.generation = generation;
        state.git = memory.unwrap_or(state.git.take());
        Ok(())
    })
}

/// Whether the checked-out commit has any of the entries in `spans`.
fn is_any_committed(
    file: &Locked<'_>,
    repo: Option<&Repository<'_>>,
    spans: &Spans,
) -> Result<bool> {
    let Some(committed) = repo.map_or(Ok(None), Repository::committed)? else { return Ok(false) };
    let stored = file.stored(spans);
    let keys = file
        .text(&stored)
        .entries()
        .map(|entry| Ok(entry?.header.key()))
        .collect::<Result<Vec<_>>>()?;
    for entry in file.text(&committed).entries() {
        if keys.contains(&entry?.header.key()) {
            return Ok(true);
        }
    }
    Ok(false)
}
