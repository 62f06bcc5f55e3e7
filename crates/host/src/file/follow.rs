//! Taking what git has checked out for the new head.

use tsuiki_core::Source;
use tsuiki_core::change::Change;
use tsuiki_fault as fault;
use tsuiki_store::internal::{LineCounts, Spans};
use tsuiki_store::{Cause, EventKind};

use super::disk::Disk;
use super::git::facts::{self, Removal};
use super::git::repository::Repository;
use super::lock::Locked;
use super::{found, generation, head, keep};
use crate::Result;

/// If git has checked out another version since the last look, makes that the head. Otherwise a
/// restore would bring back the text of the branch that was left.
///
/// If git's commits dropped text, the head stays, and git's version is returned instead.
pub(super) fn catch_up_with_git(
    file: &mut Locked<'_>,
    repo: &mut Repository<'_>,
) -> Result<Option<Spans>> {
    let Some(blob) = facts::checked_out_anew(file, repo)? else { return Ok(None) };
    let spans = found::store_other(file, file.text(&blob))?;
    if facts::dropped_text(repo, file.text(&blob))? {
        return Ok(Some(spans));
    }
    let change = found::between(file, &file.state.head.spans, &spans)?;
    let gone = facts::lines_gone(file, repo, &spans)?;
    follow(file, repo, spans, &change, gone, None).map(|()| None)
}

/// Files as a report the uncommitted notes that the head has from the offset `start` on, and that
/// git's version `spans` lacks.
///
/// This is for when git has replaced or committed a damaged file. The damage took those notes, so
/// nobody chose to discard them.
pub(super) fn keep_uncommitted_text(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    spans: &Spans,
    start: u64,
) -> Result<()> {
    let in_git = repo.live_versions()?;
    let in_git = Vec::from_iter(in_git.iter().map(|blob| blob as &dyn Source));
    let (mut notes, mut checked_out) = (file.state.head.clone(), file.state.head.clone());
    checked_out.spans = spans.clone();
    // Only other text counts, since reports are appended again anyway.
    let head = &file.state.head.spans;
    let start = file.text(&file.stored(head)).line_start(start.min(head.size()))?;
    notes.spans = Spans::default();
    for range in file.tape().other_text(head)?.into_iter().filter(|range| range.end > start) {
        notes.spans = notes.spans.followed_by(&head.slice(range.start.max(start)..range.end));
    }
    keep::file_new_text(file, &[notes], &checked_out, &in_git).map(drop)
}

/// Makes `spans`, which git wrote, the head. `disk` is given if the file starts with them. `gone`
/// counts the lines of the old head that git has nowhere.
pub(super) fn follow(
    file: &mut Locked<'_>,
    repo: &mut Repository<'_>,
    spans: Spans,
    change: &Change,
    gone: u64,
    disk: Option<&Disk>,
) -> Result<()> {
    let edges = disk.map(|disk| disk.edges_up_to(spans.size())).transpose()?;
    let Removal { gone, is_archived } = facts::removal(file, repo, &spans, change, gone)?;
    let lines = LineCounts { gone, ..found::counts(change) };
    repo.mark_checked();
    repo.expect_away();
    let memory = repo.judged_memory();
    file.update(|file, state| {
        // The head is now what git has, so it no longer matters if the store is an older backup.
        (state.git, state.generation) = (memory, generation::latest(file));
        if spans == state.head.spans {
            return Ok(());
        }
        let version = file.versions().add(Some(state.head.id), Cause::Git, spans, lines)?;
        for report in head::replace(file, state, version)?.into_iter().filter(|_| !is_archived) {
            file.store().pending().set_away(report, None)?;
        }
        (state.found, state.fingerprint) = (None, None);
        if let Some((disk, edges)) = disk.zip(edges) {
            head::mark_sound(state, &edges, disk, Some(disk.fingerprint));
        }
        file.event(EventKind::TargetFollowed, None, None)
    })?;
    fault::step("git.followed");
    Ok(())
}
