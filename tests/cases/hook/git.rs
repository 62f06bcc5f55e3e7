//! What `tsuiki hook` says to an agent's git commands.

use serde_json::json;

use crate::*;

/// A repository in which the destination `d/a.txt` is tracked.
fn repository() -> Scene {
    let s = scene();
    s.write("p/d/a.txt", "Old.\n");
    s.write("p/src/b.txt", "");
    s.ok("target add p/d/a.txt --default");
    for args in [["init", "-q"], ["add", "."]] {
        assert!(s.isolated("git").current_dir(s.path("p")).args(args).status().unwrap().success());
    }
    s
}

fn is_denied(s: &Scene, command: &str) -> bool {
    let payload = json!({
        "hook_event_name": "PreToolUse",
        "cwd": s.path("p"),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    });
    let reply = Scene::feed(s.command("hook"), payload.to_string());
    (reply.stdout + &reply.stderr).contains("Blocked by tsuiki")
}

const ROLLBACKS: [&str; 8] = [
    "git checkout -- d/a.txt",
    "git checkout -- d",
    "git checkout HEAD~1 d",
    "git checkout .",
    "git restore .",
    "git -C d checkout a.txt",
    "git -c core.pager=cat --no-pager -C src -C .. restore -s HEAD d/",
    "cd / && git -C \"$OLD\" status; cd -; git restore --staged --worktree d",
];

#[test]
fn git_may_not_roll_back_a_destination() {
    let s = repository();
    for command in ROLLBACKS {
        assert!(is_denied(&s, command), "{command}");
    }
    for command in [
        "git checkout -- src/",
        "git -C src checkout .",
        "git checkout -b d",
        "git checkout d",
        "git restore --source d src",
        "git restore --staged .",
        "git -C d rm --cached a.txt",
    ] {
        assert!(!is_denied(&s, command), "{command}");
    }
}

#[test]
fn git_may_roll_back_a_destination_that_follows_it() {
    let s = repository();
    s.append("home/config.toml", "git = true\n");
    for command in ROLLBACKS.into_iter().chain(["git stash", "git reset --hard", "git switch a"]) {
        assert!(!is_denied(&s, command), "{command}");
    }
    for command in ["git -C d rm a.txt", "git show HEAD:d/a.txt > d/a.txt"] {
        assert!(is_denied(&s, command), "{command}");
    }
}
