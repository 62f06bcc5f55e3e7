//! What git knows about a rotation: whether it may begin, and whether git has undone it or still could.

use camino::Utf8Path;
use tsuiki_core::Text;
use tsuiki_core::change::{Likeness, compare, count_lacking, keeps_lines, starts_with};
use tsuiki_git::Tracked;

use super::repository::{Repository, track};
use crate::file::disk::Disk;
use crate::file::lock::Locked;
use crate::file::rotated;
use crate::home::Target;
use crate::{Error, Result};

/// Two rotated files may share this many lines, such as a title, without holding the same text.
const LINES_OF_A_TITLE: u64 = 2;

/// Fails while there is a stash and an earlier rotation is uncommitted. The stash may have put that
/// rotation's text back in the file, and it would then be rotated twice.
pub(in crate::file) fn refuse_if_stashed(file: &Locked<'_>, repo: &Repository<'_>) -> Result<()> {
    if repo.stashes()?.is_empty() {
        return Ok(());
    }
    for dated in rotated::of(file.cx, file.target)? {
        if dated.path.exists() && !is_committed(&dated)? {
            let message = format!("a stash may hold the rotation to {}", dated.path);
            return Err(Error::invalid(message, "pop or drop the stash, then rotate"));
        }
    }
    Ok(())
}

/// Fails if another branch has rotated some of this text, since a merge would then have it twice. A
/// rotation to the same name as `dated` is allowed, because the merge driver joins the two files.
pub(in crate::file) fn refuse_if_done_elsewhere(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    disk: &Disk,
    dated: &Utf8Path,
) -> Result<()> {
    let elsewhere = repo.tracked()?.rotated_elsewhere()?;
    for rotated in elsewhere.iter().filter(|it| it.name.rsplit('/').next() != dated.file_name()) {
        let blob = repo.read(&rotated.blob)?;
        let theirs = file.text(&blob);
        let first_entry = theirs.entries().next().transpose()?;
        let old_text =
            theirs.slice(0..first_entry.map_or(theirs.size(), |entry| entry.range.start));
        let shares_entry =
            compare(theirs, disk.text())?.entries.missing.len() < theirs.entries().count();
        let lacking_in = |others: &[Text<'_>]| count_lacking(old_text, others, Likeness::Letters);
        // Each period's file may well start with the same title.
        let shares_text = lacking_in(&[])? > lacking_in(&[disk.text()])? + LINES_OF_A_TITLE;
        if shares_entry || shares_text {
            let message = format!(
                "another branch has moved this text of {} to {} already",
                file.target.path, rotated.name
            );
            return Err(Error::invalid(message, "merge that branch or delete it, then rotate"));
        }
    }
    Ok(())
}

/// Whether the file lost its text, in the middle of a rotation, to git and not to the rotation's
/// own cut. The file alone cannot tell, since any text may have been appended to it after the cut.
pub(in crate::file) fn was_checked_out(file: &Locked<'_>) -> Result<bool> {
    let Some(repo) = Repository::of(file)?.filter(Repository::has_run) else { return Ok(false) };
    let (Some(goal), Some(committed)) = (file.state.goal, repo.committed()?) else {
        return Ok(false);
    };
    let Ok(disk) = Disk::open(&file.target.path, file.target.encoding) else { return Ok(false) };
    let (committed, begun_at) = (file.text(&committed), file.versions().require(goal.version)?.at);
    let old = file.stored(&file.state.head.spans);
    let has_old_text =
        |blob| Ok::<_, Error>(starts_with(file.text(&repo.read(&blob)?), file.text(&old))?);
    if !starts_with(disk.text(), committed)? {
        return Ok(false);
    }
    for stash in repo.stashes()? {
        // This stash has the emptied file, so the cut did happen, and the dated file must stay.
        if stash.at >= begun_at && !has_old_text(stash.blob)? {
            return Ok(false);
        }
    }
    if !committed.is_blank()? {
        return Ok(true);
    }
    for version in repo.tracked()?.branch_versions()? {
        if has_old_text(version)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the destination `file` has the text of `dated` again: it has the first report of
/// `dated`, or a committed text that `dated` has too.
pub(in crate::file) fn is_undone(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    dated: &Locked<'_>,
) -> Result<bool> {
    let (tape, old, head) = (file.tape(), &dated.state.head.spans, &file.state.head.spans);
    let first = tape.pieces_in(old).find_map(|piece| piece.map(|it| it.report).transpose());
    if first.transpose()?.map_or(Ok(false), |report| tape.has_report(head, report))? {
        return Ok(true);
    }
    let Some(committed) = repo.committed()? else { return Ok(false) };
    let (committed, old, head) = (file.text(&committed), file.stored(old), file.stored(head));
    if committed.is_blank()?
        || !keeps_lines(committed, file.text(&head))?
        || compare(committed, file.text(&old))?.is_overwrite
    {
        return Ok(false);
    }
    // A later commit may only have started the file with the same title again.
    let rotated =
        file.store().paths().rotated()?.into_iter().find(|it| it.path == *dated.target.path);
    let tracked = repo.tracked()?;
    let last_change = ["rev-list", "-1", "--timestamp", "HEAD", "--", tracked.name()];
    let last_change = tracked.repo().lines(&last_change)?.concat();
    let changed_at = last_change.split(' ').next().and_then(|it| it.parse::<i64>().ok());
    Ok(changed_at.zip(rotated).is_some_and(|(changed_at, rotated)| changed_at <= rotated.at.unix()))
}

/// Whether a reset or a stash could still undo the rotation from `destination` to `dated`.
pub(in crate::file) fn can_be_undone(destination: &Target, dated: &Target) -> Result<bool> {
    let (Some(destination), Some(tracked)) = (followed(destination), followed(dated)) else {
        return Ok(false);
    };
    Ok(dated.path.exists()
        && is_in_head(&destination)?
        && !tracked.repo().ignores(tracked.name())
        && !is_in_head_or_branch(&tracked)?)
}

/// Whether the checked-out commit has the file `dated`.
pub(in crate::file) fn is_committed(dated: &Target) -> Result<bool> {
    followed(dated).map_or(Ok(false), |tracked| is_in_head(&tracked))
}

/// Whether the checked-out commit or any branch has the file `dated`, which must be in a repository.
pub(in crate::file) fn is_committed_anywhere(dated: &Target) -> Result<bool> {
    is_in_head_or_branch(&track(dated)?)
}

/// `None` unless `target` is set up for git, and is in a repository.
fn followed(target: &Target) -> Option<Tracked> {
    target.git.then(|| track(target).ok()).flatten()
}

fn is_in_head(file: &Tracked) -> Result<bool> {
    Ok(file.version_in("HEAD")?.is_some())
}

fn is_in_head_or_branch(file: &Tracked) -> Result<bool> {
    Ok(is_in_head(file)? || file.any_branch_has()?)
}
