//! Reports land after a git command, with no command of tsuiki's.

use std::time::Duration;

use super::*;

/// Runs git with its background work, and waits for `text` to be in the file.
#[track_caller]
fn lands_after(repo: &Repository, line: &str, text: &str) {
    let mut git = repo.git_command("repo", line);
    assert!(git.env_remove("TSUIKI_GIT_BACKGROUND").output().unwrap().status.success());
    for _ in 0..1200 {
        if repo.count(FILE, text) == 1 {
            return;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    panic!("{text:?} did not land after `git {line}`");
}

#[test]
fn after_a_merge_is_called_off() {
    let Some(repo) = set_up() else { return };
    diverge(&repo);
    repo.git("merge -q --no-commit feature");
    assert_eq!(repo.report("a", "meanwhile")["state"], "held");
    lands_after(&repo, "merge --abort", "meanwhile");
}

#[test]
fn after_a_bisect() {
    let Some(repo) = set_up() else { return };
    repo.git("bisect start");
    assert_eq!(repo.report("a", "meanwhile")["state"], "held");
    lands_after(&repo, "bisect reset", "meanwhile");
}

#[test]
fn after_a_stash_is_dropped_or_a_branch_deleted() {
    let Some(repo) = set_up() else { return };
    diverge(&repo);
    save(&repo, "a", "stashed");
    repo.git("stash -q");
    lands_after(&repo, "stash drop", "stashed");
    lands_after(&repo, "branch -D feature", "left side");
}
