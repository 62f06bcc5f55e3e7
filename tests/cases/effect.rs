//! The hooks undo what a tool call did to the files, whatever its text.

use std::fs;

use serde_json::json;
use tsuiki_tests::{Reply, Repository, history};

use crate::*;

/// The hooks of one conversation with Claude Code.
trait Hooks {
    fn fire(&self, event: &str, more: Value) -> Reply;

    fn before(&self, id: &str) {
        self.fire("PreToolUse", json!({"tool_name": "mcp__x__y", "tool_use_id": id}));
    }

    /// What the model is told.
    fn after(&self, id: &str) -> String {
        self.fire("PostToolUse", json!({"tool_name": "mcp__x__y", "tool_use_id": id})).stdout
    }

    fn call(&self, work: impl FnOnce()) -> String {
        self.before("call");
        work();
        self.after("call")
    }

    fn answer(&self, text: &str) {
        self.fire("Stop", json!({"last_assistant_message": text}));
    }
}

impl Hooks for Scene {
    fn fire(&self, event: &str, mut payload: Value) -> Reply {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = "c".into();
        payload["prompt_id"] = "p".into();
        Scene::feed(self.command("hook"), payload.to_string()).exited(0)
    }
}

const PUT_BACK: &str = "has been put back";

/// The file without the entries of recovered text at its end.
fn before_recovered(s: &Scene, name: &str) -> String {
    let text = s.text(name);
    let first = text.find("| task recovered-").and_then(|at| text[..at].rfind("=== "));
    text[..first.unwrap_or(text.len())].to_owned()
}

#[test]
fn each_tool_hears_of_an_overwrite_and_its_text_gets_an_entry_of_its_own() {
    for (tool, before, after, end, field) in [
        ("claude", "PreToolUse", "PostToolUse", "Stop", "last_assistant_message"),
        ("claude", "PreToolUse", "PostToolUseFailure", "Stop", "last_assistant_message"),
        ("codex", "PreToolUse", "PostToolUse", "Stop", "last_assistant_message"),
        ("gemini", "BeforeTool", "AfterTool", "AfterAgent", "prompt_response"),
        ("qwen", "PreToolUse", "PostToolUseFailure", "Stop", "last_assistant_message"),
        ("copilot", "PreToolUse", "PostToolUse", "Stop", "last_assistant_message"),
        ("cursor", "preToolUse", "postToolUse", "afterAgentResponse", "text"),
        ("opencode", "PreToolUse", "PostToolUse", "Stop", "last_assistant_message"),
    ] {
        let s = scene_with(history(50));
        let fire = |event: &str| {
            let payload = json!({"hook_event_name": event, "session_id": "c", "cwd": s.root,
                "tool_name": "Bash", "tool_input": {"command": "python save.py"}, field: "Saved."});
            Scene::feed(s.command(&format!("hook --tool {tool}")), payload.to_string()).exited(0)
        };
        fire(before);
        s.write("a.txt", "報告です。\n");
        assert_has(&fire(after).json, PUT_BACK);
        assert_eq!(before_recovered(&s, "a.txt"), history(50), "{tool}");
        // A hook that is installed twice fires twice.
        fire(end);
        fire(end);
        let entry = s.text("a.txt").strip_prefix(&history(50)).unwrap().to_owned();
        let counts = ["| report ", "Recovered text\n報告です。\n", "\nSaved.\n"]
            .map(|it| entry.matches(it).count());
        assert_eq!(counts, [2, 1, 1], "{tool}: {entry}");
        s.ok("status");
    }
}

#[test]
fn every_kind_of_change_is_undone() {
    let s = scene_with(history(50));
    let changes: [&dyn Fn(); 5] = [
        &|| s.append("a.txt", "Appended.\n"),
        &|| s.write("a.txt", format!("On top.\n{}", history(50))),
        &|| s.write("a.txt", utf16("\u{FEFF}In UTF-16.\r\n")),
        &|| s.write("a.txt", ""),
        &|| fs::remove_file(s.path("a.txt")).unwrap(),
    ];
    for change in changes {
        assert!(s.call(change).contains(PUT_BACK));
        assert_eq!(before_recovered(&s, "a.txt"), history(50));
    }
    assert!(s.call(|| s.write("a.txt", b"PK\0\x9F\x92\0")).contains("tsuiki history"));
    s.answer("Done.");
    s.ok("restore a.txt --keep");
    let counts = ["Appended.", "On top.", "In UTF-16.", "Done."];
    assert_eq!(counts.map(|text| s.count("a.txt", text)), [1; 4]);
}

#[test]
fn a_persons_change_between_calls_stays() {
    let s = scene_with(history(50));
    s.call(|| ());
    s.append("a.txt", "A note.\n");
    assert!(s.call(|| s.write("a.txt", "Mine.\n")).contains(PUT_BACK));
    assert_eq!(before_recovered(&s, "a.txt"), history(50) + "A note.\n");

    s.write("a.txt", "Tidied.\n");
    assert_eq!(s.call(|| ()), "");
    assert_eq!(s.text("a.txt"), "Tidied.\n");
    assert!(s.call(|| s.write("a.txt", "Tidied.\nAgain.\n")).contains(PUT_BACK));
    assert_eq!(s.text("a.txt"), "Tidied.\n");
    s.ok("accept a.txt");
    s.answer("Done.");
    assert_eq!(["Tidied.", "Again."].map(|it| s.count("a.txt", it)), [1; 2]);
}

#[test]
fn a_call_starts_without_the_store_while_nothing_has_changed() {
    let s = scene_with(history(50));
    s.report("first", "Saved.");
    let text = s.text("a.txt");
    s.call(|| ());
    let store = fs::read(s.path("home/tsuiki.db")).unwrap();
    s.write("home/tsuiki.db", "No database, for as long as the hook runs.");
    s.before("call");
    s.write("home/tsuiki.db", store);

    s.write("a.txt", "Mine.\n");
    assert!(s.after("call").contains(PUT_BACK));
    assert_eq!(before_recovered(&s, "a.txt"), text);
}

#[test]
fn a_file_that_was_busy_before_one_call_is_guarded_in_the_next() {
    let s = scene_with(history(50));
    s.add("slow");
    let writer = s.pause("deliver.appended", "complete slow --summary Late.");
    s.call(|| ());
    writer.resume();
    let text = s.text("a.txt");
    assert!(s.call(|| s.write("a.txt", "Mine.\n")).contains(PUT_BACK));
    assert_eq!(before_recovered(&s, "a.txt"), text);
}

#[test]
fn a_file_added_to_the_config_by_hand_is_guarded_in_the_next_call() {
    let s = scene_with(history(50));
    s.write("b.txt", "Old.\n");
    s.call(|| ());
    let config = s.text("home/config.toml");
    s.write("home/config.toml", format!("{config}\n[[targets]]\npath = '{}'\n", s.path("b.txt")));
    assert!(s.call(|| s.write("b.txt", "Mine.\n")).contains(PUT_BACK));
    assert!(s.text("b.txt").starts_with("Old.\n"));
}

#[test]
fn tsuikis_own_work_during_a_call_is_no_alarm() {
    let s = scene_with(history(50));
    assert_eq!(s.call(|| drop(s.report("other", "Meanwhile."))), "");
    s.add("killed");
    assert_eq!(
        s.call(|| s.pause("deliver.appended", "complete killed --summary Late.").kill()),
        ""
    );
    let edit = || {
        s.write("a.txt", s.text("a.txt").replace("Meanwhile", "Earlier"));
        s.ok("accept a.txt");
    };
    assert_eq!(s.call(edit), "");

    let both = || {
        s.report("saved", "Before it.");
        s.write("a.txt", "Mine.\n");
        assert_held(&s.report("held", "After it."), "UNEXPECTED_SHRINK");
    };
    assert!(s.call(both).contains(PUT_BACK));
    assert_eq!(
        ["Earlier.", "Late.", "Before it.", "After it."].map(|it| s.count("a.txt", it)),
        [1; 4]
    );
}

#[test]
fn a_delivery_that_is_killed_during_a_call_is_not_undone() {
    for kill in ["write#1=75,write#2=kill", "deliver.appended=kill"] {
        let s = scene_with(history(50));
        s.add("t");
        let told = s.call(|| {
            let complete = "complete t --summary 'A long enough report.'";
            let paused = s.pause(&format!("{kill},deliver.synced"), complete);
            s.append("a.txt", "A note.\n");
            paused.resume().exited(tsuiki_tests::faults::KILLED);
        });
        s.ok("flush");
        assert_eq!(told, "", "{kill}");
        assert!(s.text("a.txt").starts_with(&(history(50) + "A note.\n")), "{kill}");
        assert_eq!(["=== ", "A long enough report."].map(|it| s.count("a.txt", it)), [1; 2]);
    }
}

#[test]
fn calls_that_overlap_make_one_repair() {
    for order in [["first", "second"], ["second", "first"]] {
        let s = scene_with(history(50));
        s.before("first");
        s.write("a.txt", "Mine.\n");
        s.before("second");
        assert_eq!(order.map(|id| s.after(id).contains(PUT_BACK)), order.map(|id| id == "first"));
        assert_eq!(before_recovered(&s, "a.txt"), history(50));
    }
}

#[test]
fn a_rotated_file_is_put_back_too() {
    let s = scene_with(history(50));
    assert_eq!(s.call(|| drop(s.ok("rotate a.txt"))), "");
    let old = rotated_file(&s);
    assert!(s.call(|| s.write(&old, "Mine.\n")).contains(PUT_BACK));
    s.answer("Done.");
    assert_eq!((s.text(&old), s.count("a.txt", "\nMine.\n")), (history(50), 1));
}

#[test]
fn a_file_whose_rotation_the_last_call_finished_is_put_back() {
    let s = scene_with(history(50));
    s.pause("rotate.emptied", "rotate a.txt").kill();
    s.call(|| ());
    let old = rotated_file(&s);
    assert!(s.call(|| s.write(&old, "Mine.\n")).contains(PUT_BACK));
    assert_eq!(s.text(&old), history(50));
}

fn rotated_file(s: &Scene) -> String {
    let names = s.root.read_dir_utf8().unwrap().map(|it| it.unwrap().file_name().to_owned());
    names.filter(|name| name.starts_with('a')).max_by_key(String::len).unwrap()
}

const IN_GIT: &str = "repo/REPORTS.md";

fn repository() -> Option<Repository> {
    let repo = Repository::new(scene())?;
    repo.write(IN_GIT, history(5));
    repo.ok(&format!("target add {IN_GIT} --default"));
    repo.run_in("repo", "setup git").exited(0);
    repo.commit();
    Some(repo)
}

#[test]
fn the_agents_git_commands_are_no_alarm() {
    let Some(repo) = repository() else { return };
    repo.git("worktree add -q ../tree");
    repo.append("tree/REPORTS.md", "From a colleague.\n");
    repo.git_in("tree", "commit -qam theirs").exited(0);
    let quiet = |line: &str| assert_eq!(repo.call(|| drop(repo.git(line))), "", "{line}");
    quiet("merge -q tree");
    repo.append(IN_GIT, "A note.\n");
    repo.report("t", "Not committed.");
    for line in
        ["stash -q", "stash pop -q", "commit -qam mine", "switch -qd HEAD~2", "switch -q main"]
    {
        quiet(line);
    }
    quiet("-C ../tree merge -q --squash main");
    quiet("worktree remove --force ../tree");

    let before = repo.text(IN_GIT);
    assert_eq!(["colleague", "A note.", "Not committed."].map(|it| repo.count(IN_GIT, it)), [1; 3]);
    assert!(repo.call(|| repo.append(IN_GIT, "Mine.\n")).contains(PUT_BACK));
    assert_eq!(before_recovered(&repo, IN_GIT), before);
}

#[test]
fn a_copy_in_a_worktree_is_put_back_unless_a_person_has_edited_it() {
    let Some(repo) = repository() else { return };
    let copy = "tree/REPORTS.md";
    assert_eq!(repo.call(|| drop(repo.git("worktree add -q ../tree"))), "");
    assert!(repo.call(|| repo.append(copy, "Mine.\n")).contains(PUT_BACK));
    assert_eq!(repo.text(copy), history(5));
    repo.answer("Done.");
    assert_eq!(repo.count(IN_GIT, "Recovered text\nMine.\n"), 1);

    repo.write(copy, "Tidied.\n");
    assert_eq!(repo.call(|| ()), "");
    assert_eq!(repo.text(copy), "Tidied.\n");
}

/// An agent may have written the repository's settings, and a hook runs outside its sandbox.
#[test]
fn putting_a_copy_back_runs_no_filter_and_keeps_the_line_ends_of_a_checkout() {
    let Some(repo) = repository() else { return };
    let copy = "tree/REPORTS.md";
    repo.git("config core.autocrlf true");
    repo.git("worktree add -q ../tree");
    let checked_out = repo.text(copy);
    assert!(checked_out.ends_with("\r\n"));

    let told = repo.call(|| {
        repo.git("config filter.own.smudge 'echo Filtered.'");
        repo.append("repo/.git/info/attributes", "REPORTS.md filter=own\n");
        repo.write(copy, "Mine.\n");
    });
    assert!(told.contains(PUT_BACK), "{told}");
    assert_eq!(repo.text(copy), checked_out);
}
