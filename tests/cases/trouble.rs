//! `on_trouble`, `setup watch` and `doctor`.

#[cfg(unix)]
use std::fs;

use camino::Utf8Path;

use crate::*;

fn scene_telling(program: &str) -> Scene {
    let s = scene_with("Old text.\n");
    s.append("home/config.toml", format!("on_trouble = {program}\n"));
    s
}

/// The program lasts as long as the scene, so a command that waited for it would never end.
#[cfg(unix)]
const LISTENER: &str =
    r#"["sh", "-c", 'cat >> "$0"; while [ -e config.toml ]; do sleep 0.1; done', "$heard *"]"#;

/// All that [`LISTENER`] has heard, once that is `count` events.
#[cfg(unix)]
fn heard(s: &Scene, count: usize) -> Vec<Value> {
    for _ in 0..6000 {
        let text = fs::read_to_string(s.path("home/$heard *")).unwrap_or_default();
        if text.matches('\n').count() >= count {
            assert!(!text.contains("Private"));
            return text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("on_trouble never heard {count} events");
}

#[cfg(unix)]
#[test]
fn trouble_is_told_once_and_so_is_its_end_and_nobody_waits_for_the_program() {
    let s = scene_telling(LISTENER);
    s.report("0", "Fine.");
    (1..5).for_each(|id| s.add(&id.to_string()));
    s.write("a.txt", "");
    s.together((1..5).map(|id| format!("complete {id} --summary Private{id}")));
    s.run("status").exited(3);
    heard(&s, 1);
    s.ok("restore a.txt");
    s.report("5", "Fine again.");
    let events = heard(&s, 2);
    let types: Vec<_> = events.iter().map(|event| &event["type"]).collect();
    assert_eq!(types, ["TROUBLE_BEGAN", "TROUBLE_ENDED"]);
    assert_eq!(events[0]["reason"], "UNEXPECTED_SHRINK");
    assert_eq!(events[0]["target"], s.path("a.txt").as_str());
}

#[cfg(unix)]
#[test]
fn a_hold_without_damage_is_told_and_so_is_damage_that_is_undone_unasked() {
    let s = scene_telling(LISTENER);
    s.add("1");
    let held = s.faulty("write=full", "complete 1 --summary Private").exited(0);
    assert_held(&held.json["report"], "NO_SPACE");
    assert_eq!(heard(&s, 1)[0]["reason"], "NO_SPACE");
    s.ok("flush");
    assert_eq!(heard(&s, 2)[1]["type"], "TROUBLE_ENDED");

    s.ok("target add a.txt --on-change restore");
    s.add("2");
    s.write("a.txt", "");
    assert_eq!(s.ok("complete 2 --summary Private")["report"]["state"], "saved");
    assert_eq!(heard(&s, 4).len(), 4);
}

#[cfg(unix)]
#[test]
fn waiting_for_git_is_no_trouble() {
    let Some(s) = tsuiki_tests::Repository::new(scene()) else {
        return;
    };
    s.ok("target add repo/a.txt --default");
    s.append("home/config.toml", format!("git = true\non_trouble = {LISTENER}\n"));
    s.report("1", "Fine.");
    s.commit();
    s.write("repo/.git/MERGE_HEAD", s.git("rev-parse HEAD"));
    assert_held(&s.report("2", "Waits."), "GIT_IN_PROGRESS");
    assert_eq!(problems(&s), serde_json::json!([]));
    fs::remove_file(s.path("repo/.git/MERGE_HEAD")).unwrap();
    s.ok("flush");

    s.write("repo/a.txt", "Overwritten.\n");
    s.run("status").exited(3);
    assert_eq!(heard(&s, 1)[0]["reason"], "UNEXPECTED_SHRINK");
}

#[test]
fn a_program_that_cannot_start_is_named_and_tried_again() {
    let s = scene_telling(r#"["no-such-notifier"]"#);
    assert_has(&problems(&s), "no-such-notifier");
    s.write("a.txt", "");
    assert_held(&s.report("1", "Done."), "UNEXPECTED_SHRINK");
    assert_has(&s.json(3, "status")["warnings"], "could not be started");
    #[cfg(unix)]
    {
        let config = s.text("home/config.toml").replace(r#"["no-such-notifier"]"#, LISTENER);
        s.write("home/config.toml", config);
        assert!(!s.run("status").stderr.contains("could not be started"));
        assert_eq!(heard(&s, 1)[0]["type"], "TROUBLE_BEGAN");
    }
}

#[test]
fn the_service_is_planned_written_and_removed() {
    let s = scene();
    let planned = s.ok("setup watch --dry-run");
    let file = Utf8Path::new(planned["path"].as_str().unwrap());
    assert_has(&planned["text"], s.path("home").as_str());
    assert!(!file.exists());
    assert_has(&s.ok("setup watch")["hint"], file.file_stem().unwrap());
    assert_eq!(s.ok("setup watch")["changed"], false);
    s.ok("setup watch --remove --dry-run");
    assert!(file.exists());
    assert!(s.run("setup --remove watch").exited(0).stdout.contains(" was removed\n"));
    assert!(!file.exists());
    s.json(1, "setup watch --session one");
}

/// What `doctor` wants a person for, but for the disk that the tests happen to run on.
fn problems(s: &Scene) -> Value {
    let reply = s.run("--json doctor");
    let mut checks = reply.json["checks"].as_array().unwrap().clone();
    checks.retain(|check| check["level"] == "problem");
    assert_eq!(reply.code, if checks.is_empty() { 0 } else { 3 });
    assert!(checks.iter().all(|check| check["fix"].is_string()));
    checks.retain(|check| check["name"] != "file system" && check["name"] != "free space");
    checks.into()
}

#[test]
fn doctor_names_each_fault_of_the_home_and_fixes_none() {
    let s = scene();
    assert_has(&problems(&s), "there is no home");
    assert_eq!(s.json(3, "doctor")["checks"].as_array().unwrap().len(), 1);
    assert!(!s.path("home").exists());

    let s = scene_with("Old text.\n");
    assert_eq!(problems(&s), serde_json::json!([]));
    s.write("a.txt", "");
    s.report("1", "Done.");
    let found = problems(&s);
    assert_has(&found[0]["fix"], "tsuiki restore");
    assert_eq!((&found[1]["name"], s.text("a.txt").as_str()), (&"held".into(), ""));

    s.write("home/tsuiki.db", "");
    assert_has(&problems(&s)[0]["fix"], "tsuiki rebuild");
    s.write("home/config.toml", "{ broken");
    s.write("home/tsuiki.db", "broken ".repeat(200));
    let found = problems(&s);
    assert_eq!([&found[0]["name"], &found[1]["name"]], ["config", "store"]);
}

#[test]
fn doctor_reads_the_hooks_of_each_tool_for_the_project_and_the_user() {
    for tool in ["claude", "codex --user", "gemini", "cursor"] {
        let s = scene_with("");
        s.ok("target add a.txt --session one");
        let file = s.ok(&format!("setup {tool} --session one"))["path"].take();
        let file = file.as_str().unwrap();
        assert_eq!(problems(&s), serde_json::json!([]));

        let sound = s.text(file);
        for (from, to, finding) in [
            ("tsuiki-under-test", "gone/tsuiki", "no such program"),
            ("/home ", "/moved ", "which is no home"),
            ("--session=one", "--session=two", "has no destination"),
            ("{", "{{", "cannot be used"),
        ] {
            s.write(file, sound.replace(from, to));
            assert_has(&problems(&s), finding);
        }
        s.write(file, sound.replacen(" hook ", " status ", 1));
        assert_has(&problems(&s)[0]["fix"], &format!("`tsuiki setup {tool}`"));
    }
}

#[test]
fn doctor_reads_the_command_of_a_plugin() {
    let s = scene_with("");
    let file = s.ok("setup opencode")["path"].take();
    let file = file.as_str().unwrap();
    assert_eq!(problems(&s), serde_json::json!([]));
    s.write(file, s.text(file).replace("tsuiki-under-test", "gone/tsuiki"));
    assert_has(&problems(&s), "no such program");
}

#[cfg(unix)]
#[test]
fn doctor_sees_that_a_clone_lacks_the_alias_of_shared_hooks() {
    let Some(s) = tsuiki_tests::Repository::new(scene_with("")) else {
        return;
    };
    s.run_in("repo", "setup gemini").exited(0);
    assert!(s.run_in("repo", "doctor").stdout.contains("ok       hooks: "));
    s.git("config --unset alias.tsuiki-hook");
    assert!(s.run_in("repo", "doctor").exited(3).stdout.contains("alias that this clone lacks"));
}
