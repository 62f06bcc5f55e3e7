//! Agents that work in a repository and its worktrees.

use serde_json::json;
use tsuiki_tests::{Reply, Scene};

use super::*;
use crate::assert_has;

const COPY: &str = "tree/REPORTS.md";

fn run(repo: &Repository, folder: &str, flags: &str, script: &str) -> Reply {
    let script = shlex::try_quote(script).unwrap();
    repo.run_in(folder, &format!("--json run --title work {flags} -- sh -c {script}"))
}

#[test]
fn the_hook_protects_a_copy_in_a_worktree() {
    let Some(repo) = set_up() else { return };
    repo.git("worktree add -q ../tree");
    for (tool, input, code) in [
        ("Write", json!({"file_path": repo.path(COPY), "content": "mine"}), 2),
        ("Bash", json!({"command": "rm *.md"}), 2),
        ("Bash", json!({"command": "rm -r ../tree"}), 2),
        ("Bash", json!({"command": "rm app.txt; echo x > docs/REPORTS.md"}), 0),
    ] {
        let call = json!({"hook_event_name": "PreToolUse", "session_id": "c",
            "cwd": repo.path("tree"), "tool_name": tool, "tool_input": input});
        Scene::feed(repo.command("hook"), call.to_string()).exited(code);
    }
}

#[test]
fn git_works_under_run_and_an_overwrite_is_repaired() {
    let Some(repo) = set_up() else { return };
    diverge(&repo);
    let work = "git merge -q feature && echo two > app.txt && git stash -q && git stash pop -q && \
                mkdir src && git mv app.txt src/ && git commit -qam moved && echo moved it && \
                echo my own words > REPORTS.md && ! git commit -qam oops";
    assert_has(&run(&repo, "repo", "", work).exited(0).json["warnings"], "has been put back");
    has_once(&repo, &["left side", "right side", "moved it", "my own words"]);
    assert_eq!(repo.text("repo/src/app.txt"), "two\n");

    save(&repo, "a", "not yet committed");
    run(&repo, "repo", "", "git stash -q && git stash pop -q && rm REPORTS.md").exited(0);
    has_once(&repo, &["not yet committed"]);
}

#[test]
fn run_repairs_a_copy_in_a_worktree() {
    let Some(repo) = set_up() else { return };
    repo.git("worktree add -q ../tree");
    for script in ["echo my own words > REPORTS.md", "rm REPORTS.md"] {
        run(&repo, "tree", "", script).exited(0);
        assert_eq!(repo.text(COPY), history(5));
    }
    run(&repo, "repo", "", "git worktree add -q ../new && : > ../new/REPORTS.md").exited(0);
    assert_eq!(repo.text("new/REPORTS.md"), history(5));
    has_once(&repo, &["my own words"]);
}

#[test]
fn run_leaves_earlier_damage_and_with_the_guard_off_any() {
    let Some(repo) = set_up() else { return };
    repo.git("worktree add -q ../tree");
    run(&repo, "repo", "--guard off", "echo edit | tee REPORTS.md > ../tree/REPORTS.md").exited(0);
    run(&repo, "repo", "", "true").exited(0);
    assert_eq!([repo.text(FILE), repo.text(COPY)], ["edit\n"; 2]);
}

#[test]
fn guard_on_still_mounts_the_file_and_its_copies() {
    let Some(repo) = set_up() else { return };
    repo.git("worktree add -q ../tree");
    let ran = run(&repo, "repo", "--guard on", "! (: > REPORTS.md) && ! (: > ../tree/REPORTS.md)");
    if ran.json["error"]["code"] != "GUARD_UNAVAILABLE" {
        ran.exited(0);
    }
}
