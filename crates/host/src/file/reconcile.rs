//! Bringing a file and its head together: whatever else is on the disk is stored, and then judged.
//!
//! One pass of that is called a *look*. A look never writes to the file. A step that returns
//! `Ok(None)` has moved the head, or has seen the file or git change under it, and the look starts
//! again.

use tsuiki_core::change::{Action, Change, Edits, GitFacts, Occasion, Shared, compare, decide};
use tsuiki_core::{Edges, Reason, Source};
use tsuiki_fault as fault;
use tsuiki_store::Cause;
use tsuiki_store::internal::{Spans, Stored, Unfinished};

use super::disk::Disk;
use super::follow::{catch_up_with_git, follow, keep_uncommitted_text};
use super::git::away;
use super::git::facts::{self, Explained};
use super::git::repository::Repository;
use super::lock::{Locked, MAX_ROUNDS};
use super::{edit, encoding, found, head, repair, undone_rotation};
use crate::{Error, Result};

/// How closely a file is compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// By its fingerprint and its edges, and byte by byte only if one of them has moved.
    Quick,
    /// Byte by byte.
    Full,
}

/// Proof that a file has its head, and nothing after it but the start of an entry.
pub(super) struct Sound {
    pub(super) disk: Disk,
    /// The edges of the head.
    pub(super) edges: Edges,
    /// The entry that an interrupted append left unfinished.
    pub(super) unfinished: Option<Unfinished>,
}

/// What a look at a file came to.
pub(super) enum Look {
    Sound(Sound),
    /// The file differs from its head, and is stored as the version that it was last seen to have.
    Differs {
        /// [`Action::Hold`] or [`Action::Undo`].
        action: Action,
        damage: Error,
        /// What git checked out before that change, if it cannot become the head.
        checked_out: Option<Spans>,
    },
}

/// Adopts appended text and allowed edits, and follows git. It fails if the file differs from its
/// head in any other way.
pub(super) fn reconcile(file: &mut Locked<'_>, depth: Depth) -> Result<Sound> {
    match look(file, depth, Occasion::Idle)? {
        Look::Sound(sound) => Ok(sound),
        Look::Differs { damage, .. } => Err(damage),
    }
}

/// As [`reconcile`], and then makes sure that the file can take reports.
pub(super) fn prepare(file: &mut Locked<'_>, depth: Depth) -> Result<Sound> {
    let sound = reconcile(file, depth)?;
    encoding::check(file, &sound.disk)?;
    if file.target.git {
        fault::step("git.judged");
    }
    if let Some(mut repo) = Repository::of(file)?
        && away::needs_scan(file, &repo)?
    {
        undone_rotation::clear_up(file, &repo)?;
        away::locate(file, &mut repo, sound.disk.text())?;
    }
    Ok(sound)
}

/// As [`prepare`], for a caller that will not append.
pub(crate) fn inspect(file: &mut Locked<'_>, depth: Depth) -> Result<()> {
    prepare(file, depth).map(drop)
}

/// Looks at the file until it stands still for long enough to be judged.
pub(super) fn look(file: &mut Locked<'_>, depth: Depth, occasion: Occasion) -> Result<Look> {
    refuse_unreliable(file)?;
    if file.state.encoding != file.target.encoding {
        let encoding = file.target.encoding;
        file.set(|state| (state.encoding, state.is_checked) = (encoding, false))?;
    }
    for _ in 0..MAX_ROUNDS {
        match look_once(file, depth, occasion) {
            Ok(Some(look)) => return Ok(look),
            Ok(None) => {}
            // Someone wrote to the file while it was read.
            Err(error) if error.is_changed_text() => {}
            Err(error) => return Err(error),
        }
    }
    Err(file.kept_changing())
}

/// Fails after an interrupted redaction, an unfinished rewrite or a failed sync. Comparing the file
/// with the store then proves nothing.
fn refuse_unreliable(file: &Locked<'_>) -> Result<()> {
    let path = &file.target.path;
    if file.state.redacting {
        let message = format!("a redaction of {path} was interrupted");
        return Err(Error::new(Reason::IoError, message, "run the same `tsuiki redact` again"));
    }
    if file.state.goal.is_some() {
        let message = format!("a rewrite of {path} is not finished");
        return Err(Error::new(
            Reason::IoError,
            message,
            format!("run {}", file.command("verify")),
        ));
    }
    if file.state.unsynced.is_some() {
        let message = format!("{path} could not be synced, so its end may not be on the disk");
        let reason = file.state.damage.unwrap_or(Reason::IoError);
        return Err(Error::new(reason, message, format!("run {}", file.command("restore"))));
    }
    Ok(())
}

/// `None` if the file must be looked at again.
fn look_once(file: &mut Locked<'_>, depth: Depth, occasion: Occasion) -> Result<Option<Look>> {
    let mut repo = Repository::of(file)?;
    if repo.is_some() {
        fault::step("git.located");
    }
    let Some(disk) = open(file)? else { return judge_missing(file, repo, occasion) };
    if depth == Depth::Quick && file.state.fingerprint == Some(disk.fingerprint) {
        if file.state.was_sound_at(disk.fingerprint)
            && let edges = disk.edges()?
            && file.state.edges == Some(edges.digest())
        {
            repo.map_or(Ok(()), |mut repo| repo.note_judged(file))?;
            return Ok(Some(Look::Sound(Sound { disk, edges, unfinished: None })));
        }
        // The file is as it was when it was last judged to differ, and nothing could change that verdict.
        if file.state.found.is_some()
            && occasion == Occasion::Idle
            && !repo.as_ref().is_some_and(Repository::has_moved)
            && (file.target.edits == Edits::None || file.last_seen()?.cause != Cause::Edit)
        {
            return Ok(Some(differs(file, Action::Hold, Some(&disk), None)));
        }
    }

    let disk = disk.between_writes()?;
    let head = file.state.head.spans.clone();
    let shared = repair::shared_with(file, &head, &disk)?;
    if shared.start == head.size() {
        return judge_appended(file, repo, disk, occasion);
    }
    let found = store_changed(file, &disk, shared)?;
    let change = compare(file.text(&file.stored(&head)), disk.text())?;
    judge_change(file, repo.as_mut(), &disk, found, &change, occasion)
}

/// `None` if the file is gone. A missing file that has a history is damage, never a fresh start.
fn open(file: &mut Locked<'_>) -> Result<Option<Disk>> {
    let (path, encoding) = (&file.target.path, file.target.encoding);
    let open = if file.state.is_new() { Disk::create } else { Disk::open };
    match open(path, encoding) {
        Ok(disk) => Ok(Some(disk)),
        Err(error) if error.reason() == Reason::TargetMissing => Ok(None),
        Err(error) if error.reason() == Reason::TargetUnsafe && !file.state.is_new() => {
            found::record_damage(file, Reason::TargetUnsafe, None)?;
            Err(error)
        }
        Err(error) => Err(error),
    }
}

/// Puts the file's text on the tape. It shares its bytes with the head or with the version last
/// seen, whichever is closer.
fn store_changed(file: &mut Locked<'_>, disk: &Disk, shared_with_head: Shared) -> Result<Spans> {
    let (mut base, mut shared) = (file.state.head.spans.clone(), shared_with_head);
    if file.state.found.is_some() {
        let last = file.last_seen()?.spans;
        let with_last = repair::shared_with(file, &last, disk)?;
        if with_last.start + with_last.end > shared.start + shared.end
            || [last.size(), disk.size()] == [with_last.start; 2]
        {
            (base, shared) = (last, with_last);
        }
    }
    Ok(found::store_text(file, disk, &base, shared)?.spans)
}

/// Judges a file that starts with its head. What follows is adopted, unless the guard may undo it.
fn judge_appended(
    file: &mut Locked<'_>,
    mut repo: Option<Repository<'_>>,
    disk: Disk,
    occasion: Occasion,
) -> Result<Option<Look>> {
    let (tape, head) = (file.tape(), file.state.head.spans.clone());
    let unfinished = tape.unfinished(disk.text().slice(head.size()..disk.size()))?;
    let end = unfinished.as_ref().map_or(disk.size(), |entry| entry.start);
    let (edges, mut pass) = (disk.edges()?, file.pass("adopting", end - head.size()));
    let tail =
        tape.store_tail(disk.text().slice(head.size()..end), &mut |done| pass.reach(done))?;
    disk.require_same_text(&edges)?;
    drop(pass);

    // A delivery that was killed leaves its entries here, with blank lines or a note before them.
    // That text must not be taken for an agent's, and undone.
    let mut is_delivery = unfinished.is_some() || !tail.cut.is_empty();
    if occasion == Occasion::InCall {
        for report in tape.reports_in(&tail.spans)? {
            is_delivery |= file.store().pending().has(report, false)?;
        }
    }
    let has_grown = tail.spans.size() > 0;
    let found = Stored { spans: head.followed_by(&tail.spans), ..tail };
    let may_be_undone = occasion == Occasion::InCall && file.target.edits == Edits::None;
    if may_be_undone && has_grown && !is_delivery && !file.state.is_new() {
        let change = compare(file.text(&file.stored(&file.state.head.spans)), disk.text())?;
        if decide(Some(&change), GitFacts::NotGits, file.target.edits, occasion) != Action::Adopt {
            return judge_change(file, repo.as_mut(), &disk, found.spans, &change, occasion);
        }
    }
    // A stash may have made the file longer, if it took a rotation, or have put the head back, if it
    // took text that was never seen.
    let is_touched = has_grown || !file.state.was_sound_at(disk.fingerprint);
    if let Some(repo) = repo.as_mut().filter(|_| is_touched) {
        if repo.has_run() {
            repo.note_stashes(file, &repo.stashes()?)?;
            repo.expect_away();
        }
        if repo.has_run_meanwhile(file)? {
            return Ok(None);
        }
        repo.save(file)?;
    }
    if is_touched || file.state.is_new() {
        head::adopt(file, &disk, &found)?;
    }
    repo.map_or(Ok(()), |mut repo| repo.note_judged(file))?;
    Ok(Some(Look::Sound(Sound { edges: disk.edges_up_to(end)?, disk, unfinished })))
}

/// Judges a file that differs from its head by `change` and is stored as `found`. The head moves if
/// the change may stay.
fn judge_change(
    file: &mut Locked<'_>,
    mut repo: Option<&mut Repository<'_>>,
    disk: &Disk,
    found: Spans,
    change: &Change,
    occasion: Occasion,
) -> Result<Option<Look>> {
    let (mut explained, mut is_damage_stashed) = (Explained::nothing(), false);
    if let Some(repo) = &mut repo {
        if repo.has_run() {
            is_damage_stashed = repo.note_stashes(file, &repo.stashes()?)?;
            explained = facts::explain(file, repo, disk.text(), &found, change)?;
        }
        let is_half_done = match explained.facts {
            GitFacts::NotGits => facts::was_half_done(file, repo, Some(disk.text()))?,
            _ => repo.has_run_meanwhile(file)?,
        };
        if is_half_done {
            return Ok(None);
        }
    }
    // An edit that was made after a checkout is an edit of git's version, and is judged against that.
    if let Some(repo) = repo.as_deref_mut()
        && file.target.edits != Edits::None
        && explained.facts == GitFacts::NotGits
    {
        let head = file.state.head.id;
        catch_up_with_git(file, repo)?;
        if file.state.head.id != head {
            return Ok(None);
        }
    }
    let action = decide(Some(change), explained.facts, file.target.edits, occasion);
    match (action, repo.as_deref_mut()) {
        (Action::Follow, Some(repo)) => {
            head::sync_file(file, disk, 0)?;
            let was_overwritten = file.state.found.is_some()
                && matches!(file.last_seen()?.cause, Cause::Overwrite | Cause::Delete);
            if explained.gone > 0
                && (is_damage_stashed
                    || was_overwritten
                    || change.is_overwrite && facts::was_committed_first(repo)?)
            {
                // As far as the head is like git's version, a difference is an edit or a redaction.
                let start = if change.is_overwrite { 0 } else { explained.spans.size() };
                keep_uncommitted_text(file, repo, &explained.spans, start)?;
            }
            let change = match explained.spans == found {
                true => change.clone(),
                false => found::between(file, &file.state.head.spans, &explained.spans)?,
            };
            follow(file, repo, explained.spans, &change, explained.gone, Some(disk))?;
            Ok(None)
        }
        (Action::Adopt | Action::Follow, repo) => {
            edit::adopt(file, repo, disk, found, change).map(|()| None)
        }
        _ => {
            let is_gits = explained.facts == GitFacts::DroppedText;
            let checked_out = match repo.as_deref_mut() {
                Some(repo) if !is_gits => catch_up_with_git(file, repo)?,
                _ => None,
            };
            found::add(file, found, is_gits.then_some(Cause::Git))?;
            // Text at the end is no damage, and the next look would adopt it.
            if !change.is_append {
                let reason = found::damage(file, Some(disk.fingerprint)).reason();
                found::record_damage(file, reason, Some(disk.fingerprint))?;
            }
            repo.map_or(Ok(()), |repo| repo.note_judged(file))?;
            Ok(Some(differs(file, action, Some(disk), checked_out)))
        }
    }
}

/// Judges a file that is gone. That is no damage if git has taken it away.
fn judge_missing(
    file: &mut Locked<'_>,
    repo: Option<Repository<'_>>,
    occasion: Occasion,
) -> Result<Option<Look>> {
    let mut checked_out = None;
    if let Some(mut repo) = repo {
        if repo.has_run() && facts::is_on_another_branch(file, &repo)? {
            let message = format!("{} is on another branch, or stashed", file.target.path);
            return Err(Error::without_hint(Reason::GitFileAbsent, message));
        }
        if repo.tracked()?.is_left_out()? {
            let message = format!("a sparse checkout leaves out {}", file.target.path);
            return Err(Error::without_hint(Reason::GitFileAbsent, message));
        }
        if facts::was_half_done(file, &repo, None)? || file.target.fingerprint().is_some() {
            return Ok(None);
        }
        checked_out = catch_up_with_git(file, &mut repo)?;
        repo.note_judged(file)?;
    }
    found::store(file, None)?;
    found::record_damage(file, Reason::TargetMissing, None)?;
    let action = decide(None, GitFacts::NotGits, file.target.edits, occasion);
    Ok(Some(differs(file, action, None, checked_out)))
}

/// The outcome for a file that cannot take reports. If git seems to be the cause, the hint says so.
fn differs(
    file: &Locked<'_>,
    action: Action,
    disk: Option<&Disk>,
    checked_out: Option<Spans>,
) -> Look {
    let (home, path) = (file.cx.home(), &file.target.path);
    let mut damage = found::damage(file, disk.map(|disk| disk.fingerprint));
    if damage.hint.is_empty() && facts::seems_to_be_git(file, disk.map(Disk::text)).unwrap_or(false)
    {
        let (setup, usual) =
            (home.command(&["setup", "git"]), home.hint(Some(damage.reason()), Some(path)));
        damage.hint = format!(
            "git seems to have done this; run {setup} in the repository, so that tsuiki follows it, or else {usual}"
        );
    }
    Look::Differs { action, damage, checked_out }
}
