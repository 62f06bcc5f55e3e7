//! `rotate`: a rewrite of a dated file to the head, and then of the destination to nothing.

use camino::Utf8PathBuf;
use tsuiki_core::change::starts_with;
use tsuiki_core::{Reason, Rotate, RotationTag, Timestamp};
use tsuiki_fault as fault;
use tsuiki_store::internal::FileState;
use tsuiki_store::{Cause, EventKind, Store};

use super::disk::Disk;
use super::git::repository::{Repository, under_way};
use super::git::rotation;
use super::lock::Locked;
use super::reconcile::{self, Depth};
use super::{generation, repair, rewrite, rotated, undone_rotation};
use crate::context::Context;
use crate::home::Target;
use crate::{Error, Result};

/// Moves the text, if there is any, to a file named after today.
pub(crate) fn rotate(file: &mut Locked<'_>) -> Result<()> {
    rotate_as(file, today(file))
}

/// Whether the file's `rotate` setting asks for a rotation now.
pub(super) fn is_due(file: &Locked<'_>) -> Result<bool> {
    Ok(due_tag(file)?.is_some())
}

/// Whether a rotation of `target` has begun and not ended.
pub(crate) fn is_under_way(cx: &Context<'_>, target: &Target) -> Result<bool> {
    let state = FileState::read(cx.store(), &target.path)?;
    state.map_or(Ok(false), |state| has_rotation_goal(cx.store(), &state))
}

fn has_rotation_goal(store: &Store, state: &FileState) -> Result<bool> {
    let Some(goal) = state.goal else { return Ok(false) };
    Ok(state.versions(store).require(goal.version)?.cause == Cause::Rotate)
}

/// Rotates as the file's `rotate` setting asks.
pub(super) fn as_set(file: &mut Locked<'_>) -> Result<()> {
    let rotated = due_tag(file)?.map_or(Ok(()), |tag| rotate_as(file, tag));
    excuse_if_given_up(file, rotated)
}

/// Finishes the rewrite that was interrupted, if one was. Whoever takes the lock does this first.
pub(super) fn finish_rewrite(file: &mut Locked<'_>) -> Result<()> {
    if file.state.goal.is_none() || file.state.redacting {
        return Ok(());
    }
    if file.target.is_rotated() || !has_rotation_goal(file.store(), &file.state)? {
        file.resumed = rewrite::finish(file)?.map(|done| done.goal);
        return Ok(());
    }
    let finished = finish(file);
    excuse_if_given_up(file, finished)
}

/// Turns a failure into an event if the rotation was given up. The file is then sound, so its
/// reports need not be held.
fn excuse_if_given_up(file: &Locked<'_>, result: Result<()>) -> Result<()> {
    match result {
        Err(error) if file.state.goal.is_none() => {
            tracing::warn!(path = %file.target.path, code = %error.code, "not rotated");
            file.event(EventKind::TargetRotateFailed, Some(error.reason()), None)
        }
        result => result,
    }
}

/// The date for the rotated file's name, if the `rotate` setting asks for a rotation now.
fn due_tag(file: &Locked<'_>) -> Result<Option<RotationTag>> {
    let head = &file.state.head.spans;
    Ok(match file.target.rotate {
        Some(Rotate::Size(size)) => (head.size() >= size.get()).then(|| today(file)),
        Some(Rotate::Monthly) => {
            let last = file.tape().last_report_time(head)?;
            last.map(|at| day(file, at).month()).filter(|month| *month < today(file).month())
        }
        _ => None,
    })
}

fn today(file: &Locked<'_>) -> RotationTag {
    day(file, fault::system_time().into())
}

fn day(file: &Locked<'_>, at: Timestamp) -> RotationTag {
    RotationTag::day(at, file.target.time_zone.as_ref().map_or(0, |zone| zone.offset_at(at)))
}

fn rotate_as(file: &mut Locked<'_>, tag: RotationTag) -> Result<()> {
    // This is tried first, since an append-only file would be copied for nothing.
    rewrite::require_writable(file)?;
    // A rotation writes two files, so it begins only while git leaves both alone.
    let quiet = Repository::once_quiet(file)?;
    let sound = reconcile::prepare(file, Depth::Full)?;
    if sound.unfinished.is_some() {
        let hint = format!("run {} first", file.cx.home().command(&["flush"]));
        return Err(Error::invalid(format!("{} ends in half an entry", file.target.path), hint));
    }
    if file.state.head.spans.size() == file.state.bom_len(file.store())? {
        return Ok(());
    }
    let dated = free_name(file, tag)?;
    if let Some(mut repo) = Repository::of(file)? {
        rotation::refuse_if_stashed(file, &repo)?;
        undone_rotation::require_none(file, &mut repo)?;
        rotation::refuse_if_done_elsewhere(file, &repo, &sound.disk, &dated)?;
    }
    drop(sound);
    repair::require_whole(file, repair::check(file, &file.state.head.spans)?)?;
    if quiet.is_some_and(|repo| !repo.is_still_quiet()) {
        return Err(under_way(file, "command"));
    }

    // The warning is dropped: if an older store is put back and restores the file, the dated file
    // still has the text.
    generation::renew(file)?;
    file.update(|file, state| {
        file.store().paths().add_rotated(&state.path, &dated, fault::system_time().into())?;
        Ok(state.begin_rotation(file.store(), &dated)?)
    })?;
    // The store is synced first, so that a power loss cannot leave a dated file that it does not
    // know.
    file.cx.sync(())?.into_inner();
    fault::step("rotate.begun");
    finish(file)
}

/// The first name from `tag` on that no file has, and that neither the store nor the config knows.
fn free_name(file: &Locked<'_>, mut tag: RotationTag) -> Result<Utf8PathBuf> {
    let (config, own) = (file.cx.open_home().config()?, &file.target.path);
    loop {
        let name = tag.name_for(own.file_name().unwrap_or_default());
        let path = own.with_file_name(&name);
        let is_taken = path.symlink_metadata().is_ok()
            || file.store().paths().knows(&path)?
            || config.target(path.as_str()).is_ok();
        if !is_taken {
            return Ok(path);
        }
        tag = tag.next();
    }
}

/// Writes the dated file, and then empties the destination. If anything fails while the destination
/// still has its text, the rotation is given up.
fn finish(file: &mut Locked<'_>) -> Result<()> {
    let Some(target) = rotated::of(file.cx, file.target)?.pop() else {
        return rewrite::give_up(file);
    };
    let mut dated = Locked::new(file.cx, &target, file.lock)?;
    let old = file.state.head.clone();
    let is_cut = |file: &Locked<'_>| {
        let Ok(disk) = Disk::open(&file.target.path, file.target.encoding) else { return Ok(true) };
        Ok::<_, Error>(!starts_with(disk.text(), file.text(&file.stored(&old.spans)))?)
    };
    // `Ok(None)` means that someone else has changed the destination.
    let emptied = if dated.state.goal.is_some() && is_cut(file)? {
        // A rotation never cuts before it has written the dated file.
        Ok(None)
    } else {
        let copied = write_dated(&mut dated);
        fault::step("rotate.copied");
        match copied {
            Err(error) if is_git_busy(&error) || !is_cut(file)? => Err(error),
            _ => rewrite::try_to_finish(file),
        }
    };
    match emptied {
        Ok(Some(done)) => {
            fault::step("rotate.emptied");
            file.store().together(|| {
                file.versions().hand_over(dated.versions(), &[done.goal.id])?;
                file.event(EventKind::TargetRotated, None, Some(old.spans.size()))
            })?;
            file.cx.sync(())?.into_inner();
            fault::step("rotate.ended");
            Ok(())
        }
        // The goal stays, and whoever takes the lock next tries again.
        Err(error) if error.reason().waits_for_git() || is_cut(file)? => Err(error),
        failed => {
            give_up(file, &mut dated)?;
            let hint = "check the folder's permissions and its free space, then try again";
            Err(failed.err().unwrap_or_else(|| file.kept_changing()).or_hint(|| hint.into()))
        }
    }
}

fn write_dated(dated: &mut Locked<'_>) -> Result<()> {
    match rewrite::finish(dated)? {
        Some(_) => Ok(()),
        // An earlier try has written it, and it must still be whole.
        None => reconcile::reconcile(dated, Depth::Full).map(drop),
    }
}

fn is_git_busy(error: &Error) -> bool {
    error.reason().waits_for_git() && error.reason() != Reason::GitFileAbsent
}

/// Forgets the rotation, and removes the dated file unless the checked-out commit has that.
fn give_up(file: &mut Locked<'_>, dated: &mut Locked<'_>) -> Result<()> {
    if rotation::is_committed(dated.target)? {
        return rewrite::give_up(file);
    }
    // The file is removed before it is forgotten, so that a kill leaves no copy that the store does
    // not know. A failure to remove it is ignored, since a stray copy does less harm than held
    // reports.
    let _ = rewrite::remove(dated);
    file.store().together(|| {
        rewrite::give_up(file)?;
        rewrite::give_up(dated)?;
        Ok::<_, Error>(file.store().paths().remove_rotated(&dated.target.path)?)
    })?;
    // Without this sync, a power loss could leave the store expecting the dated file.
    file.cx.sync(())?.into_inner();
    Ok(())
}
