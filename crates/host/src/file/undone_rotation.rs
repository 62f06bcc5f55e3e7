//! Clearing up after git has undone a rotation, as a reset does to one that is not committed.
//!
//! The destination then has its old text again, and the dated file would double it.

use tsuiki_core::Source;

use super::git::repository::Repository;
use super::git::rotation;
use super::lock::Locked;
use super::{keep, rewrite, rotated};
use crate::{Error, Result};

/// Deletes and forgets each uncommitted dated file whose text is in the destination again. Reports
/// and other text that only the dated file had are queued for the destination.
pub(super) fn clear_up(file: &mut Locked<'_>, repo: &Repository<'_>) -> Result<()> {
    for target in rotated::of(file.cx, file.target)? {
        let mut dated = Locked::new(file.cx, &target, file.lock)?;
        let (tape, old) = (file.tape(), dated.state.head.clone());
        if !is_left_over(file, repo, &dated)?
            // A stash may yet bring the rotation back.
            || !repo.stashes()?.is_empty()
            // A pop may have brought it back since the file was judged.
            || repo.has_run()
            || repo.has_run_meanwhile(file)?
        {
            continue;
        }
        rewrite::remove(&mut dated)?;
        let last = dated.last_seen()?;
        // After a switch in the middle of the rotation, some of its text is on the branch that was left.
        let on_branches = repo.branch_versions()?.collect::<Result<Vec<_>>>()?;
        let on_branches = Vec::from_iter(on_branches.iter().map(|blob| blob as &dyn Source));
        file.update(|file, state| {
            for report in tape.reports_lacking(&old.spans, &state.head.spans)? {
                file.store().pending().set_away(report, None)?;
            }
            keep::file_new_text(file, &[last], &state.head, &on_branches)?;
            Ok(file.store().paths().remove_rotated(&target.path)?)
        })?;
    }
    Ok(())
}

/// Fails if [`clear_up`] had to leave a dated file, as it does while git is at work. Another
/// rotation would put the same text in a second one, and neither would count as undone any more.
pub(super) fn require_none(file: &mut Locked<'_>, repo: &mut Repository<'_>) -> Result<()> {
    for target in rotated::of(file.cx, file.target)? {
        if target.path.exists()
            && is_left_over(file, repo, &Locked::new(file.cx, &target, file.lock)?)?
        {
            // The next look then clears up.
            repo.expect_away();
            repo.save(file)?;
            let message = format!("git has just taken back the rotation to {}", target.path);
            return Err(Error::invalid(message, "rotate again when git is done"));
        }
    }
    Ok(())
}

/// Whether the destination `file` has the text of `dated` again, and no commit has that dated file.
fn is_left_over(file: &Locked<'_>, repo: &Repository<'_>, dated: &Locked<'_>) -> Result<bool> {
    Ok(rotation::is_undone(file, repo, dated)? && !rotation::is_committed_anywhere(dated.target)?)
}
