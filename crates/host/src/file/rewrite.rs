//! Making a file a stored version. This is the only code that shortens or overwrites a report file.
//!
//! It works in place. A rename would lose the file's mode, and lift a running agent's read-only mount.

use tsuiki_append::{ErrorKind, Overwriter};
use tsuiki_core::change::{common_prefix, is_redaction_of, starts_with};
use tsuiki_core::{Edges, Reason, Source, blocks};
use tsuiki_fault as fault;
use tsuiki_store::internal::{Goal, Spans, Version};
use tsuiki_store::{Cause, EventKind};

use super::disk::Disk;
use super::git::repository::Repository;
use super::git::rotation;
use super::keep::{self, Kept};
use super::lock::{Locked, MAX_ROUNDS};
use super::{found, head, repair};
use crate::{Error, Result};

/// What to make of a file.
pub(super) struct Plan<'a> {
    /// The text to write. Whole entries that only the file has follow it.
    pub(super) to: &'a Version,
    pub(super) cause: Cause,
    /// Whether the new text that is taken out is filed as a report.
    pub(super) keeps_text: bool,
    /// Whether `to` becomes the head. If not, it is a change that still waits for `accept`.
    pub(super) becomes_head: bool,
}

/// What a rewrite did.
pub(super) struct Rewritten {
    pub(super) goal: Version,
    /// The versions that were taken out of the file, oldest first.
    pub(super) displaced: Vec<Version>,
    pub(super) kept: Kept,
    pub(super) warnings: Vec<String>,
}

/// Sets the goal and takes the file there. The file's present text must be stored already. This may
/// queue reports, so the caller must deliver afterwards.
pub(super) fn rewrite(file: &mut Locked<'_>, plan: Plan<'_>) -> Result<Rewritten> {
    // Both checks come before the goal is set, so that a file that cannot be rewritten is not left
    // with one.
    require_writable(file)?;
    let health = repair::check(file, &plan.to.spans)?;
    file.repaired += health.repaired;
    repair::require_whole(file, health)?;

    let from = file.last_seen()?;
    let Plan { to, cause, keeps_text, becomes_head } = plan;
    let spans = with_new_entries(file, to.spans.clone(), &from.spans)?;
    let lines = found::counts(&found::between(file, &from.spans, &spans)?);
    file.update(|file, state| {
        let mut goal = file.versions().add_copy(to, from.id, cause)?;
        (goal.spans, goal.lines) = (spans, lines);
        file.versions().update(&goal)?;
        state.goal = Some(Goal { version: goal.id, keeps_text, becomes_head });
        Ok(())
    })?;
    finish(file)?.ok_or_else(|| file.kept_changing())
}

/// Fails if the file is there and cannot be shortened.
pub(super) fn require_writable(file: &Locked<'_>) -> Result<()> {
    match Disk::open(&file.target.path, file.target.encoding) {
        Ok(disk) => overwriter(file, &disk).map(drop),
        Err(error) if error.reason() == Reason::TargetMissing => Ok(()),
        Err(error) => Err(error),
    }
}

fn overwriter<'a>(file: &Locked<'a>, disk: &'a Disk) -> Result<Overwriter<'a>> {
    Overwriter::open(&disk.file, &file.lock.lock).map_err(|error| match error.kind {
        ErrorKind::Io(_) => Error::from(error)
            .with_hint("make it writable (`chattr -a` if it is append-only), then try again"),
        _ => error.into(),
    })
}

/// `text`, followed by the whole entries that are new in `found`.
fn with_new_entries(file: &Locked<'_>, text: Spans, found: &Spans) -> Result<Spans> {
    let entries = file.tape().new_entries(found, &text)?;
    if entries.size() == 0 {
        return Ok(text);
    }
    let edges = Edges::of(&file.stored(&text), text.size())?;
    let lead_in = edges.lead_in(None, file.target.style(edges.newline(file.target.encoding)), []);
    Ok(text.followed_by(&file.tape().store_entries(&lead_in, &[])?).followed_by(&entries))
}

/// Takes the file to its goal, from wherever an earlier try has left it. `None` if there is no goal, or
/// if it was given up because git or a person has since changed the file.
pub(super) fn finish(file: &mut Locked<'_>) -> Result<Option<Rewritten>> {
    let done = try_to_finish(file)?;
    if done.is_none() && !file.state.redacting {
        give_up(file)?;
    }
    Ok(done)
}

/// As [`finish`], but a goal that cannot be reached is left for the caller to give up.
pub(super) fn try_to_finish(file: &mut Locked<'_>) -> Result<Option<Rewritten>> {
    let Some(Goal { version, .. }) = file.state.goal.filter(|_| !file.state.redacting) else {
        return Ok(None);
    };
    let mut goal = file.versions().require(version)?;
    let mut warnings = Vec::new();
    for _ in 0..MAX_ROUNDS {
        match round(file, &mut goal, &mut warnings) {
            Ok(Round::Done(disk)) => return complete(file, goal, &disk, warnings).map(Some),
            Ok(Round::Overtaken) => break,
            Ok(Round::Again) => {}
            // Someone wrote to the file while it was read.
            Err(error) if error.is_changed_text() => {}
            Err(error) if error.reason().waits_for_git() => return Err(error),
            Err(error) => {
                let restore = file.command("restore");
                let hint = format!("check the disk and its free space, then run {restore}");
                return Err(error.or_hint(|| hint));
            }
        }
    }
    Ok(None)
}

enum Round {
    /// The file starts with the goal, and is synced.
    Done(Disk),
    Again,
    /// git or a person has changed the file so that the goal no longer applies.
    Overtaken,
}

/// One try at steps 1 to 3. `goal` grows by what others have added to the file meanwhile.
fn round(file: &mut Locked<'_>, goal: &mut Version, warnings: &mut Vec<String>) -> Result<Round> {
    // Step 1: the store has, durably, all that the file has.
    let repo = Repository::once_quiet(file)?.filter(|_| !file.target.is_rotated());
    let has_git_run = repo.as_ref().is_some_and(Repository::has_run);
    let is_emptying = goal.cause == Cause::Rotate && !file.target.is_rotated();
    let existed = file.target.path.symlink_metadata().is_ok();
    if !existed && has_git_run {
        return Ok(Round::Overtaken);
    }
    let disk = Disk::create(&file.target.path, file.target.encoding)?;
    let mut common = common_prefix(disk.text(), file.text(&file.stored(&goal.spans)))?;
    let mut is_written = false;
    if file.state.fingerprint != Some(disk.fingerprint) {
        match stage(file, goal, &disk, common)? {
            // The dated file has only the head, and a redaction may have stored more since.
            Stage::Untouched
                if is_emptying
                    && !is_carried_over(&file.last_seen()?, &file.state.head.spans, goal) =>
            {
                return Ok(Round::Overtaken);
            }
            Stage::Untouched => carry_over_tail(file, goal, &disk)?,
            Stage::Written if has_git_run && only_looks_written(file, is_emptying)? => {
                return Ok(Round::Overtaken);
            }
            Stage::Written => is_written = true,
            Stage::Begun if !has_git_run => {}
            _ if has_git_run || is_emptying => return Ok(Round::Overtaken),
            _ => {
                let found = found::store(file, Some(&disk))?;
                goal.spans = with_new_entries(file, goal.spans.clone(), &found.spans)?;
                file.versions().update(goal)?;
            }
        }
        common = common_prefix(disk.text(), file.text(&file.stored(&goal.spans)))?;
    }
    fault::step("rewrite.stored");
    file.cx.sync(())?.into_inner();
    fault::step("rewrite.synced");

    // Step 2: write from the first byte that differs, unless the file has changed again or git is
    // about to read it.
    let overwriter = overwriter(file, &disk)?;
    warnings.extend(give_back_ownership(file, &disk, &overwriter, existed));
    let bom_len = file.state.bom_len(file.store())?;
    if !is_written {
        // Bytes whose sync failed are written again, even though they compare equal.
        let start = common.min(file.state.unsynced.unwrap_or(common));
        // A rotation keeps only the byte order mark. The rest of its goal is text that came meanwhile.
        let start = if is_emptying { start.min(bom_len) } else { start };
        if file.target.fingerprint() != Some(disk.fingerprint)
            || repo.is_some_and(|repo| !repo.is_still_quiet())
        {
            return Ok(Round::Again);
        }
        overwriter.cut(disk.fingerprint, start)?;
        fault::step("rewrite.cut");
        let text = file.stored(&goal.spans);
        let mut pass = file.pass("restoring", text.size());
        for block in blocks(start..text.size()) {
            pass.reach(block.start);
            overwriter.write(&text.read(block)?)?;
        }
    }
    // The bytes before the cut may be unsynced too, if an interrupted rewrite wrote them.
    overwriter.finish().map_err(|error| file.noting_failed_sync(0, error))?;
    disk.file.sync_name()?;
    fault::step("rewrite.written");

    // Step 3 begins: compare every byte.
    let disk = Disk::open(&file.target.path, file.target.encoding)?;
    if starts_with(disk.text(), file.text(&file.stored(&goal.spans)))? {
        return Ok(Round::Done(disk));
    }
    // Someone appended between the cut and the write. A rotation has done its job all the same, since
    // the old text is gone, and the next look judges whatever the file now has.
    let emptied = goal.spans.slice(0..bom_len.min(goal.spans.size()));
    if is_emptying && starts_with(disk.text(), file.text(&file.stored(&emptied)))? {
        goal.spans = emptied;
        file.versions().update(goal)?;
        return Ok(Round::Done(disk));
    }
    Ok(Round::Again)
}

/// How far a rewrite has come with a file.
enum Stage {
    /// It still starts with what it was last seen to have.
    Untouched,
    /// It has the start of the goal, and nothing else.
    Begun,
    /// It starts with all of the goal.
    Written,
    /// It has something else.
    Changed,
}

/// Tells how far an earlier try got. `common` is how many bytes the file shares with the start of
/// the goal.
fn stage(file: &Locked<'_>, goal: &Version, disk: &Disk, common: u64) -> Result<Stage> {
    let before = file.stored(&file.last_seen()?.spans);
    let is_synced = file.state.unsynced.is_none();
    let has_more_of_goal = common > before.size();
    let is_untouched = starts_with(disk.text(), file.text(&before))?
        && !has_more_of_goal
        && (is_synced || disk.size() == before.size());
    if is_untouched {
        // Every file starts with an empty one, so that says nothing of who wrote what follows.
        let is_unknown = before.size() == 0 && disk.size() > 0 && goal.spans.size() > 0;
        return Ok(if is_unknown { Stage::Changed } else { Stage::Untouched });
    }
    if common == goal.spans.size() && is_synced && !has_own_entry(file, disk, common)? {
        return Ok(Stage::Written);
    }
    Ok(if common == disk.size() { Stage::Begun } else { Stage::Changed })
}

/// Whether it may be git that has given the file the goal's text, and keeps the old text to bring back.
fn only_looks_written(file: &Locked<'_>, is_emptying: bool) -> Result<bool> {
    if is_emptying {
        return rotation::was_checked_out(file);
    }
    let old = file.stored(&file.last_seen()?.spans);
    // Every version starts with an empty text, so that shows nothing.
    let Some(repo) = Repository::of(file)?.filter(|_| old.size() > 0) else { return Ok(false) };
    for version in &repo.live_versions()? {
        if starts_with(file.text(version), file.text(&old))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the file has one of this store's entries from `start` on. No delivery has run since the
/// rewrite began, so such an entry shows that the old text has not been cut off yet.
fn has_own_entry(file: &Locked<'_>, disk: &Disk, start: u64) -> Result<bool> {
    for entry in disk.text().slice(start..disk.size()).entries() {
        if file.store().wrote(&entry?, file.target.encoding)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether all that `version` has beyond `base` has been carried over into `goal`.
fn is_carried_over(version: &Version, base: &Spans, goal: &Version) -> bool {
    version.spans.without(base).without(&goal.spans).size() == 0
}

/// Adds to the goal what others have appended since the rewrite began.
fn carry_over_tail(file: &mut Locked<'_>, goal: &mut Version, disk: &Disk) -> Result<()> {
    let before = file.last_seen()?;
    if disk.size() > before.spans.size() {
        let edges = disk.edges()?;
        let tail = disk.text().slice(before.spans.size()..disk.size());
        let tail = file.tape().store_tail(tail, &mut |_| ())?.spans;
        disk.require_same_text(&edges)?;
        let mut grown = goal.clone();
        grown.spans = grown.spans.followed_by(&tail);
        file.store().together(|| {
            file.versions().update(&grown)?;
            found::add(file, before.spans.followed_by(&tail), Some(Cause::Append))
        })?;
        *goal = grown;
    }
    Ok(())
}

/// The end of step 3: the head moves, and the goal is cleared.
fn complete(
    file: &mut Locked<'_>,
    goal: Version,
    disk: &Disk,
    warnings: Vec<String>,
) -> Result<Rewritten> {
    let displaced = displaced(file, &goal)?;
    let (edges, mut kept) = (disk.edges_up_to(goal.spans.size())?, Kept::default());
    let fingerprint = (disk.size() == goal.spans.size()).then_some(disk.fingerprint);
    file.update(|file, state| {
        let Some(Goal { keeps_text, becomes_head, .. }) = state.goal.take() else { return Ok(()) };
        if goal.cause != Cause::Rotate {
            if becomes_head {
                for report in file.tape().reports_since(&goal, &state.head.spans)? {
                    file.store().pending().hold_again(report)?;
                }
            }
            file.event(EventKind::TargetRestored, state.damage, Some(goal.spans.size()))?;
        }
        if keeps_text {
            kept = keep::file_new_text(file, &displaced, &goal, &[])?;
        }
        state.unsynced = None;
        if becomes_head {
            head::replace(file, state, goal.clone())?;
            head::mark_sound(state, &edges, disk, fingerprint);
        } else {
            (state.found, state.fingerprint) = (Some(goal.id), None);
        }
        Ok(())
    })?;
    fault::step("rewrite.ended");
    Ok(Rewritten { goal, displaced, kept, warnings })
}

/// The versions that the way to `goal` takes out of the file, oldest first.
fn displaced(file: &Locked<'_>, goal: &Version) -> Result<Vec<Version>> {
    let mut versions = Vec::from_iter(file.versions().parent_of(goal)?);
    for version in found::since_head(file)?.into_iter().rev().filter(|it| it.id > goal.id) {
        // Most of what was appended once the rewrite had begun has been carried over into the goal.
        let parent = file.versions().parent_of(&version)?.map(|it| it.spans).unwrap_or_default();
        if version.cause != Cause::Append || !is_carried_over(&version, &parent, goal) {
            versions.push(version);
        }
    }
    Ok(versions)
}

/// Clears the goal, and leaves the file as it is for the next look to judge. Text that the rewrite has
/// taken out already is filed, unless git has it.
pub(super) fn give_up(file: &mut Locked<'_>) -> Result<()> {
    let Some(Goal { version, keeps_text, .. }) = file.state.goal else { return Ok(()) };
    let goal = file.versions().require(version)?;
    let mut elsewhere = Vec::<Box<dyn Source>>::new();
    if keeps_text {
        // git is read between two looks at the file, so that text which a stash or its pop moves
        // meanwhile is seen in one place or the other.
        let on_disk = || Disk::open(&file.target.path, file.target.encoding).ok();
        let (before, repo) = (on_disk(), Repository::of(file)?);
        for blob in repo.map_or(Ok(Vec::new()), |repo| repo.live_versions())? {
            elsewhere.push(Box::new(blob));
        }
        for disk in [before, on_disk()].into_iter().flatten() {
            elsewhere.push(Box::new(disk));
        }
    }
    let displaced = displaced(file, &goal)?;
    file.update(|file, state| {
        if keeps_text {
            keep::file_new_text(
                file,
                &displaced,
                &goal,
                &Vec::from_iter(elsewhere.iter().map(|it| &**it)),
            )?;
        }
        (state.goal, state.fingerprint) = (None, None);
        Ok(file.versions().discard(version)?)
    })
}

/// If the file was deleted or replaced, gives the new one the old one's mode and owner. Returns a
/// warning if that fails. A file that only had its text changed keeps the mode that it has now.
fn give_back_ownership(
    file: &Locked<'_>,
    disk: &Disk,
    overwriter: &Overwriter<'_>,
    existed: bool,
) -> Option<String> {
    let (old, now) = (file.state.ownership?, disk.file.ownership()?);
    if existed && now.identity == old.identity
        || (now.mode, now.user, now.group) == (old.mode, old.user, old.group)
    {
        return None;
    }
    let error = overwriter.set_ownership(old).err()?;
    Some(format!(
        "{} could not be given its mode {:o} and its owner {}:{} again: {error}",
        file.target.path, old.mode, old.user, old.group
    ))
}

/// Writes into the file what a redaction has overwritten in the version that it was last seen to have.
/// Nothing moves, so others may append meanwhile. Returns whether that changed the file.
pub(super) fn redact(file: &mut Locked<'_>) -> Result<bool> {
    let disk = match Disk::open(&file.target.path, file.target.encoding) {
        Err(error) if error.reason() == Reason::TargetMissing => return Ok(false),
        disk => disk?,
    };
    let (text, mut has_changed) = (file.stored(&file.last_seen()?.spans), false);
    for block in blocks(0..text.size().min(disk.size())) {
        let (old, new) = (disk.read(block.clone())?, text.read(block.clone())?);
        if is_redaction_of(&new, &old) {
            overwrite(file, &disk, block.start, &new)?;
            has_changed = true;
        }
    }
    // It is synced even if nothing changed, since an interrupted redaction may have written it.
    disk.file.sync().map_err(|error| file.noting_failed_sync(0, error))?;
    Ok(has_changed)
}

/// Puts a redaction's `bytes` in place of as many others.
pub(super) fn overwrite(file: &Locked<'_>, disk: &Disk, offset: u64, bytes: &[u8]) -> Result<()> {
    Ok(overwriter(file, disk)?.overwrite(offset, bytes)?)
}

/// Deletes a dated file whose rotation came to nothing, once its text is stored.
pub(super) fn remove(file: &mut Locked<'_>) -> Result<()> {
    let Ok(disk) = Disk::open(&file.target.path, file.target.encoding) else { return Ok(()) };
    found::store(file, Some(&disk))?;
    file.cx.sync(())?.into_inner();
    let path = &file.target.path;
    std::fs::remove_file(&**path)
        .map_err(|error| Error::io(format_args!("remove {path}"), &error))?;
    Ok(disk.file.sync_name()?)
}
