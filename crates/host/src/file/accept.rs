//! `accept`: moving the head to the file as it is.

use tsuiki_core::change::compare;
use tsuiki_core::{ReportId, Source};
use tsuiki_fault as fault;
use tsuiki_store::internal::LineCounts;
use tsuiki_store::{Cause, EventKind};

use super::disk::Disk;
use super::git::repository::Repository;
use super::lock::Locked;
use super::reconcile::{self, Depth};
use super::{encoding, follow, found, generation, head, repair, rewrite, rotate};
use crate::{Code, Result};

/// What an accept did.
#[derive(Default)]
pub(crate) struct Acceptance {
    /// Whether the file differed from its head.
    pub(crate) changed: bool,
    /// The reports that the head had and the file lacks.
    pub(crate) dropped: Vec<ReportId>,
    pub(crate) warnings: Vec<String>,
}

/// Takes the file as it is, whoever changed it, and a missing one as empty. It also counts as being in
/// its configured encoding, and held reports that are corrupt in the store are taken as they now read.
pub(crate) fn accept(file: &mut Locked<'_>) -> Result<Acceptance> {
    let mut done = Acceptance::default();
    // This is the last chance to take from the file what the store has lost.
    let health = repair::check(file, &file.state.head.spans)?;
    file.repaired += health.repaired;
    match rotate::finish_rewrite(file) {
        Err(error) if error.code == Code::StoreBroken || health.lost > 0 => rewrite::give_up(file)?,
        finished => finished?,
    }
    if file.state.redacting {
        // This fails, and says how to finish the redaction.
        return reconcile::inspect(file, Depth::Quick).map(|()| done);
    }

    let mut repo = Repository::of(file)?;
    let existed = file.target.path.symlink_metadata().is_ok();
    let disk = Disk::create(&file.target.path, file.target.encoding)?;
    let head = file.state.head.spans.clone();
    done.changed = file.state.unsynced.is_some()
        || !existed && !file.state.is_new()
        || repair::shared_with(file, &head, &disk)?.start < head.size();
    if done.changed {
        if let Some(repo) = &mut repo {
            // Follow git first, so that reports which only went to another branch do not count as
            // dropped.
            follow::catch_up_with_git(file, repo)?;
            repo.mark_checked();
            repo.note_judged(file)?;
        }
        done.warnings.extend(generation::renew(file)?);
        done.dropped = move_head(file, &disk)?;
        fault::step("accept.started");
    } else if repo.is_some() && file.state.head.cause == Cause::Edit {
        // The edit is the head already, and the commit check needs to know that it was meant.
        file.event(EventKind::TargetAccepted, None, Some(disk.size()))?;
    }

    let sound = reconcile::reconcile(file, Depth::Quick)?;
    if !file.state.is_checked {
        if let Err(error) = encoding::read_as_text(file, &sound.disk) {
            done.warnings
                .push(format!("{error}; reports are appended to it as {}", file.target.encoding));
        }
        file.set(|state| state.is_checked = true)?;
    }
    fault::step("accept.adopted");
    done.warnings.extend(repair::note(file));
    for report in file.store().pending().accept_corrupt(&file.target.path)? {
        done.warnings.push(format!(
            "report {report} was damaged in the store, and is filed as it now reads"
        ));
    }
    Ok(done)
}

/// Makes the text of `disk` the head, and returns the reports that the file thereby no longer has.
fn move_head(file: &mut Locked<'_>, disk: &Disk) -> Result<Vec<ReportId>> {
    let old = file.state.head.spans.clone();
    let shared = repair::shared_with(file, &old, disk)?;
    let mut stored = found::store_text(file, disk, &old, shared)?;
    // An entry that an interrupted append left at the end is for the next delivery to finish.
    let end = file.tape().unfinished(disk.text())?.map_or(disk.size(), |entry| entry.start);
    stored.spans = stored.spans.slice(0..end);
    let change = compare(file.text(&file.stored(&old)), disk.text())?;
    head::sync_file(file, disk, 0)?;
    let (edges, mut dropped) = (disk.edges_up_to(end)?, Vec::new());
    file.update(|file, state| {
        let lines = LineCounts { gone: change.net_loss(change.lost), ..found::counts(&change) };
        // A person has looked at the file, and may have edited the headers in it.
        file.tape().expect_entries(&stored.spans.without(&old))?;
        let version =
            file.versions().add(Some(state.head.id), Cause::Accept, stored.spans, lines)?;
        dropped = head::replace(file, state, version)?;
        file.tape().confirm(&Default::default(), &stored.cut)?;
        let reason =
            state.damage.unwrap_or_else(|| found::damage(file, Some(disk.fingerprint)).reason());
        file.event(EventKind::TargetAccepted, Some(reason), Some(disk.size()))?;
        head::mark_sound(state, &edges, disk, (end == disk.size()).then_some(disk.fingerprint));
        state.unsynced = None;
        Ok(())
    })?;
    // An entry whose title was edited is no longer recognised as this store's, but the file still
    // has it.
    dropped.retain(|report| change.entries.missing.iter().any(|key| key.report == *report));
    Ok(dropped)
}
