//! `rotate`, and the `rotate` setting.

use std::fs;

use tsuiki_tests::Repository;
use tsuiki_tests::faults::{KILLED, ROTATE};

use super::rotate;
use crate::*;

/// The text of `a.txt` and of its rotated files.
fn all_text(s: &Scene) -> String {
    let names = s.root.read_dir_utf8().unwrap().map(|it| it.unwrap().file_name().to_owned());
    names.filter(|name| name.starts_with("a.")).map(|name| s.text(&name)).collect()
}

#[test]
fn a_rotated_file_is_kept_and_takes_no_reports() {
    let s = scene_with("typo\n");
    s.write("a.txt", "old\n");
    s.ok("accept a.txt");
    let entry = s.receipt(&s.report("t", "First."));
    let (text, old) = (s.text("a.txt"), rotate(&s, "a.txt"));
    assert_eq!((s.text("a.txt"), s.text(&old)), (String::new(), text.clone()));
    let retry = Scene::feed(s.command("--json complete t --file -"), "First.").json;
    assert_eq!(retry["report"]["duplicate"], true);
    assert_eq!(s.receipt(&retry["report"]), entry);
    assert!(s.ok("rotate a.txt")["rotated"].is_null());

    for name in ["a.txt", &old] {
        assert_has(&s.run(&format!("--json restore '{name}' --previous")).json, "NO_PREVIOUS");
    }
    assert_has(&s.run(&format!("--json target add '{old}'")).json, "takes no reports");
    s.write(&old, "gone\n");
    for command in ["status", "verify"] {
        assert_has(&s.run(&format!("--json {command}")).json, "UNEXPECTED_SHRINK");
    }
    s.ok(&format!("restore '{old}' --keep"));
    assert_eq!((s.text(&old), s.count("a.txt", "gone")), (text, 1));
    assert!(s.run("log --search OLD").stdout.contains(&old));

    let edit = serde_json::json!({ "hook_event_name": "PreToolUse", "tool_name": "Write",
        "cwd": s.root, "tool_input": { "file_path": old } });
    let refused = Scene::feed(s.command("hook"), edit.to_string());
    assert!((refused.stdout + &refused.stderr).contains("may only read"));
}

#[test]
fn a_taken_name_is_left_alone() {
    let s = scene_with("one\n");
    let taken = rotate(&s, "a.txt").replace(".txt", ".2.txt");
    s.write(&taken, "mine\n");
    s.append("a.txt", "two\n");
    assert_eq!(s.text(&rotate(&s, "a.txt")), "two\n");
    assert_eq!(s.text(&taken), "mine\n");
}

#[test]
fn a_kill_or_an_append_at_any_step_loses_and_doubles_nothing() {
    for (step, killed) in ROTATE.into_iter().flat_map(|step| [(step, true), (step, false)]) {
        let s = scene_with("old\n");
        s.report("t", "First.");
        let paused = s.pause(step, "rotate a.txt");
        s.append("a.txt", "outside\n");
        if killed {
            paused.kill()
        } else {
            drop(paused.resume().exited(0))
        }
        s.ok("status");
        assert_eq!(s.report("u", "Second.")["state"], "saved");
        s.ok("verify");
        let counts =
            ["old\n", "First.", "outside", "Second."].map(|it| all_text(&s).matches(it).count());
        assert_eq!((counts, s.count("a.txt", "First.")), ([1; 4], 0), "{step} {killed}");
    }
}

#[test]
fn a_size_rotates_and_a_failure_holds_nothing() {
    let s = scene_with("0123456789\n");
    s.ok("target add a.txt --rotate 10B");
    s.add("t");
    let done = s.faulty("write#1=full", "complete t --summary First.").exited(0);
    assert_eq!(done.json["report"]["state"], "saved");
    assert_eq!(all_text(&s), s.text("a.txt"));
    assert!(s.run("events").stdout.contains("TARGET_ROTATE_FAILED"));
    assert_eq!(s.report("u", "Second.")["offset"], 0);
    assert_eq!(all_text(&s).matches("First.").count(), 1);
}

#[test]
fn a_new_month_rotates() {
    let s = scene_with("");
    s.ok("target add a.txt --rotate monthly");
    s.add("t");
    s.faulty("deliver.locked=kill", "complete t --summary First.").exited(KILLED);
    let store = rusqlite::Connection::open(s.path("home/tsuiki.db")).unwrap();
    store.execute("UPDATE reports SET at = 1700000000", []).unwrap();
    drop(store);
    s.ok("flush");
    s.report("u", "Second.");
    s.report("v", "Third.");
    assert_eq!((s.count("a.2023-11.txt", "==="), s.count("a.txt", "===")), (1, 2));
}

#[test]
fn a_rebuild_reads_rotated_files() {
    let s = scene_with("");
    s.report("t", "First.");
    let old = rotate(&s, "a.txt");
    for suffix in ["", "-wal", "-shm"] {
        let _ = fs::remove_file(s.path(&format!("home/tsuiki.db{suffix}")));
    }
    assert_eq!(s.ok("rebuild")["recovered"], 1);
    let retry = s.ok("complete t --summary First.");
    assert_eq!((&retry["report"]["target"], s.text("a.txt")), (&old.into(), String::new()));
    assert_eq!(s.ok("complete t --summary More.")["report"]["id"], 2);
    assert_eq!(s.count("a.txt", "More."), 1);
}

#[test]
fn an_edit_in_the_middle_of_a_rotation_is_damage() {
    let s = scene_with("old\n");
    s.report("t", "First.");
    s.faulty("rotate.copied=kill", "rotate a.txt").exited(KILLED);
    s.write("a.txt", s.text("a.txt").replace("old", "OLD"));
    assert_held(&s.report("u", "Second."), "PREFIX_MISMATCH");
    assert_eq!(all_text(&s), s.text("a.txt"));
}

#[test]
fn text_that_comes_during_the_copy_stays_in_the_file() {
    let s = scene_with("old\n");
    let paused = s.pause("rotate.copied", "rotate a.txt");
    s.append("a.txt", "one\n");
    let old = paused.resume().exited(0).json["rotated"].as_str().unwrap().to_owned();
    s.write(&old, "");
    s.ok(&format!("restore '{old}'"));
    assert_eq!([s.text(&old), s.text("a.txt")], ["old\n", "one\n"]);
}

#[test]
fn every_format_and_encoding_goes_on_as_before() {
    let text = "過去\r\n";
    let marked = format!("\u{FEFF}{text}");
    for (encoding, start, bom) in [
        ("utf-8", marked.clone().into_bytes(), 3),
        ("shift_jis", shift_jis(text), 0),
        ("utf-16le", utf16(&marked), 2),
    ] {
        for format in ["text", "markdown", "jsonl"] {
            let s = scene();
            s.write("a.txt", &start);
            s.ok(&format!("target add a.txt --default --encoding {encoding} --format {format}"));
            let first = s.receipt(&s.report("t", "完了"));
            let (before, old) = (s.bytes("a.txt"), rotate(&s, "a.txt"));
            assert_eq!(s.bytes("a.txt"), start[..bom]);
            let second = s.receipt(&s.report("u", "続き"));
            assert_eq!(s.bytes("a.txt"), [&start[..bom], &second].concat(), "{encoding} {format}");
            assert_eq!(first.len(), second.len(), "the line ends changed: {encoding} {format}");
            fs::remove_file(&old).unwrap();
            s.ok(&format!("restore '{old}'"));
            assert_eq!(s.bytes(&old), before);
            s.ok("verify");
        }
    }
}

#[test]
fn git_may_undo_and_redo_a_rotation() {
    let Some(repo) = Repository::new(scene()) else { return };
    repo.write("repo/a.txt", "old\n");
    repo.ok("target add repo/a.txt --default");
    repo.append("home/config.toml", "git = true\n");
    repo.report("t", "First.");
    repo.commit();
    repo.git("branch before");
    let git = |line: &str| {
        repo.git(line);
        repo.ok("flush");
        repo.ok("verify");
    };
    let old = rotate(&repo, "repo/a.txt");
    git("stash");
    git("stash pop");
    repo.report("u", "Second.");
    git("stash -u");
    git("stash pop");
    repo.commit();
    git("checkout before");
    git("checkout main");
    repo.report("v", "Third.");

    let counts = |name| ["First.", "Second.", "Third."].map(|it| repo.count(name, it));
    assert_eq!((counts(&old), counts("repo/a.txt")), ([1, 0, 0], [0, 1, 1]));
    let events = repo.run("events").stdout;
    assert!(!events.contains("TARGET_DAMAGED") && !events.contains("REQUEUED"), "{events}");
    repo.write("repo/a.txt", "");
    assert_held(&repo.report("w", "Fourth."), "UNEXPECTED_SHRINK");
}

#[test]
fn a_pop_in_the_middle_of_a_look_is_still_known_for_gits() {
    let Some(repo) = Repository::new(scene()) else { return };
    repo.write("repo/a.txt", "old\n");
    repo.ok("target add repo/a.txt --default");
    repo.append("home/config.toml", "git = true\n");
    repo.report("first", "First.");
    repo.commit();
    let old = rotate(&repo, "repo/a.txt");
    repo.git("stash");
    let paused = repo.pause("git.judged", "flush");
    repo.git("stash pop");
    paused.resume();
    assert_eq!(repo.report("t", "Next.")["state"], "saved");
    assert_eq!(repo.count(&old, "old\n"), 1);
}

#[test]
fn a_stash_in_the_middle_of_a_look_still_holds_reports_for_its_pop() {
    let Some(repo) = Repository::new(scene()) else { return };
    repo.write("repo/a.txt", "old\n");
    repo.ok("target add repo/a.txt --default");
    repo.append("home/config.toml", "git = true\n");
    repo.commit();
    rotate(&repo, "repo/a.txt");
    repo.ok("flush");
    repo.add("t");
    let paused = repo.pause("git.located", "complete t --summary Next.");
    repo.git("stash");
    assert_held(&paused.resume().json["report"], "GIT_STASHED");
    repo.git("stash pop");
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_cannot_harm_a_rotated_file() {
    let s = scene_with("old\n");
    let old = rotate(&s, "a.txt");
    let ran = s.run(&format!("run --guard on -- sh -c 'echo gone > {old}; echo Done.'"));
    if ran.stderr.contains("cannot be guarded") {
        return skip_for_lack_of("bubblewrap");
    }
    assert_eq!((s.text(&old), s.count("a.txt", "\nDone.")), ("old\n".into(), 1));
}

#[cfg(unix)]
#[test]
fn git_hooks_and_merges_let_a_rotation_through() {
    let Some(repo) = Repository::new(scene()) else { return };
    repo.write("repo/a.txt", "old\n");
    repo.ok("target add repo/a.txt --default");
    repo.run_in("repo", "setup git").exited(0);
    repo.report("t", "First.");
    repo.commit();
    repo.git("checkout -b side");
    repo.report("u", "Aside.");
    repo.commit();
    repo.git("checkout main");
    let old = rotate(&repo, "repo/a.txt");
    repo.report("v", "Second.");
    repo.commit();
    repo.git("merge side");
    repo.ok("flush");
    repo.ok("verify");
    repo.run_in("repo", "git check HEAD").exited(0);
    let counts = |name| ["First.", "Aside.", "Second."].map(|it| repo.count(name, it));
    assert_eq!((counts(&old), counts("repo/a.txt")), ([1, 0, 0], [0, 1, 1]));

    repo.run_in("repo", &format!("run -- sh -c 'echo gone > {old}; echo Done.'")).exited(0);
    assert_eq!(repo.count(&old, "First."), 1);
}
