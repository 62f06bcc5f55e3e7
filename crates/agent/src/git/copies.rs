//! A destination's copies in the other work trees of its repository.

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_git::Repo;
use tsuiki_host::{Target, real_path};

/// Where each other work tree has `target`, or would have it. There are none unless the
/// destination is set up for git, and git answers.
pub(crate) fn copies_of(target: &Target) -> Vec<Utf8PathBuf> {
    let find = || {
        let repo = Repo::containing(&target.path).ok()?;
        let name = target.path.strip_prefix(repo.top()).ok()?;
        let listing = repo.lines(&["worktree", "list", "--porcelain"]).ok()?;
        let tops = listing.iter().filter_map(|line| line.strip_prefix("worktree "));
        let tops = tops.filter_map(|top| real_path(top.as_ref()).ok());
        // A bare repository is listed too, and so is a worktree that has been deleted.
        let others = tops.filter(|top| top != repo.top() && top.join(".git").exists());
        Some(others.map(|top| top.join(name)).collect())
    };
    let is_worth_asking = target.git && may_have_worktrees(&target.path);
    if is_worth_asking { find().unwrap_or_default() } else { Vec::new() }
}

/// Spares the hook, which runs before each tool call, three runs of git in most repositories.
fn may_have_worktrees(file: &Utf8Path) -> bool {
    let dot_git = file.ancestors().map(|folder| folder.join(".git")).find(|it| it.exists());
    dot_git.is_some_and(|it| it.is_file() || it.join("worktrees").exists())
}
