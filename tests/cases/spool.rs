//! Reports that nobody can send again, when the store cannot take them or their sender dies.

use std::fs;
use std::process::Command;

use serde_json::json;
use tsuiki_host::request::Complete;
use tsuiki_host::{Code, Host};
use tsuiki_tests::{Reply, faults};

use crate::*;

#[cfg(unix)]
mod run;

const TEXT: &str = "唯一の報告。";

fn payload() -> Value {
    json!({"hook_event_name": "Stop", "session_id": "c", "last_assistant_message": TEXT})
}

/// tsuiki, with a temporary folder in the scene.
fn command(s: &Scene, line: &str) -> Command {
    let mut command = s.command(line);
    fs::create_dir_all(s.path("tmp")).unwrap();
    command.envs(["TMPDIR", "TMP"].map(|name| (name, s.path("tmp"))));
    command.env("LOCALAPPDATA", s.path("user"));
    command
}

fn stop(s: &Scene, line: &str, fault: &str) -> Reply {
    let mut command = command(s, line);
    command.env("TSUIKI_FAULT", fault);
    Scene::feed(command, payload().to_string())
}

/// The files in any of the spool's folders.
fn spool_files(s: &Scene) -> Vec<camino::Utf8PathBuf> {
    let (mut folders, mut files) = (vec![s.root.clone()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir_utf8().unwrap().map(|entry| entry.unwrap().into_path()) {
            if path.is_dir() {
                folders.push(path);
            } else if folder.file_name().unwrap().contains("spool") {
                files.push(path);
            }
        }
    }
    files
}

#[track_caller]
fn assert_once_after_flush(s: &Scene, name: &str, text: &str) {
    for _ in 0..2 {
        Reply::from(command(s, "flush").output().unwrap()).exited(0);
        assert_eq!(s.count(name, text), 1);
        assert_eq!(spool_files(s), [""; 0]);
    }
}

#[track_caller]
fn assert_waits(s: &Scene, code: &str) {
    for line in ["status", "flush"] {
        assert_eq!(s.json(3, line)["spooled"][0]["code"], code);
        assert!(s.run(line).stdout.contains(code));
    }
}

#[test]
fn a_report_waits_for_its_session() {
    let s = scene_with("");
    assert!(stop(&s, "hook --session two", "").exited(1).stderr.contains("is safe in"));
    assert_waits(&s, "UNKNOWN_SESSION");
    s.ok("target add two.txt --session two");
    assert_eq!(s.ok("flush")["saved"], 1);
    assert_once_after_flush(&s, "two.txt", TEXT);
    assert_eq!(s.text("a.txt"), "");
}

#[test]
fn a_report_waits_for_a_default_and_goes_before_the_next() {
    let s = scene();
    s.ok("target add a.txt --session one");
    stop(&s, "hook", "").exited(1);
    assert_waits(&s, "NO_DESTINATION");
    s.ok("target add a.txt --default");
    assert_eq!(s.report("t", "Later.")["id"], 2);
    assert_once_after_flush(&s, "a.txt", TEXT);
}

#[test]
fn a_report_waits_for_a_sound_config_or_store() {
    for (name, broken) in [("home/config.toml", "on_chnage = 1"), ("home/tsuiki.db", "No store.")] {
        let s = scene_with("");
        let sound = s.bytes(name);
        s.write(name, broken.repeat(100));
        stop(&s, "hook", "").exited(1);
        assert!(s.run("status").exited(1).stderr.contains("wait in the spool: 1"), "{name}");
        s.write(name, sound);
        assert_once_after_flush(&s, "a.txt", TEXT);
    }
}

#[test]
fn a_report_waits_for_a_hard_link_to_go() {
    let s = scene();
    s.write("a.txt", "");
    let path = s.path("a.txt");
    s.write("home/config.toml", format!("default_target = '{path}'\n[[targets]]\npath = '{path}'"));
    fs::hard_link(&path, s.path("link")).unwrap();
    stop(&s, "hook", "").exited(1);
    assert_waits(&s, "TARGET_UNSAFE");
    fs::remove_file(s.path("link")).unwrap();
    assert_once_after_flush(&s, "a.txt", TEXT);
}

#[test]
fn a_hook_that_is_killed_while_the_store_is_locked_loses_nothing() {
    use std::io::Write;
    let s = scene_with("");
    let db = rusqlite::Connection::open(s.path("home/tsuiki.db")).unwrap();
    db.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut hook = command(&s, "hook").stdin(std::process::Stdio::piped()).spawn().unwrap();
    hook.stdin.take().unwrap().write_all(payload().to_string().as_bytes()).unwrap();
    while !spool_files(&s).iter().any(|file| file.extension() == Some("json")) {
        assert!(hook.try_wait().unwrap().is_none(), "it spooled nothing");
        std::thread::yield_now();
    }
    hook.kill().unwrap();
    hook.wait().unwrap();
    drop(db);
    assert_once_after_flush(&s, "a.txt", TEXT);
}

#[test]
fn a_kill_at_any_step_leaves_one_entry() {
    for step in faults::SPOOL.iter().chain(&faults::DELIVER).chain(&["sync#1", "sync-name#1"]) {
        let s = scene_with("");
        stop(&s, "hook", &format!("{step}=kill")).exited(faults::KILLED);
        s.faulty("spool.filed=kill", "flush");
        assert_once_after_flush(&s, "a.txt", TEXT);
    }
}

#[test]
fn a_turn_is_filed_with_four_syncs() {
    for (fault, status) in [
        ("sync#1=kill", faults::KILLED),
        ("sync-name#1=kill", faults::KILLED),
        ("sync-store#1=kill", faults::KILLED),
        ("sync#2=kill", faults::KILLED),
        ("sync#3=kill,sync-name#2=kill,sync-store#2=kill", 0),
    ] {
        let s = scene_with("");
        s.report("earlier", "An earlier report.");
        stop(&s, "hook", fault).exited(status);
        assert_once_after_flush(&s, "a.txt", TEXT);
    }
}

#[test]
fn a_file_that_a_power_loss_brings_back_changes_nothing() {
    let s = scene_with("");
    stop(&s, "hook", "spool.filed=kill").exited(faults::KILLED);
    let file = spool_files(&s).remove(0);
    let content = fs::read(&file).unwrap();
    let mut next_turn = payload();
    next_turn["last_assistant_message"] = "The next turn.".into();
    Scene::feed(command(&s, "hook"), next_turn.to_string()).exited(0);

    fs::write(&file, &content).unwrap();
    assert_once_after_flush(&s, "a.txt", TEXT);

    s.ok("rotate a.txt");
    assert_eq!(s.ok("prune --before 2999-01-01")["files"].as_array().unwrap().len(), 1);
    fs::write(&file, &content).unwrap();
    s.ok("flush");
    assert_eq!((s.count("a.txt", TEXT), spool_files(&s).len()), (0, 0));
}

#[test]
fn a_file_that_would_do_harm_if_it_came_back_is_removed_durably() {
    let at_removal = "sync-name#2=kill";
    // After one more turn, a repeat would pass for a new report.
    let s = scene_with("");
    stop(&s, "hook", "").exited(0);
    stop(&s, "hook", at_removal).exited(faults::KILLED);
    assert_eq!(spool_files(&s), [""; 0]);

    // After `task retry`, a failure would fail the task again.
    let failure =
        json!({"hook_event_name": "StopFailure", "session_id": "d", "error": "overloaded"});
    let mut hook = command(&s, "hook");
    hook.env("TSUIKI_FAULT", at_removal);
    Scene::feed(hook, failure.to_string()).exited(faults::KILLED);
    assert_eq!((s.count("a.txt", "overloaded"), spool_files(&s).len()), (1, 0));
}

#[test]
fn a_redaction_is_not_finished_until_the_spool_is_synced() {
    let s = scene_with("");
    stop(&s, "hook", "").exited(0);
    s.write("secret.txt", "a text that no file has");
    let reply = s.faulty("sync=fail", "redact --file secret.txt");
    assert_eq!(reply.json["ok"], false);
    let trouble = format!("sync {}", s.path("home").join("spool"));
    let warnings = reply.json["warnings"].as_array().unwrap();
    assert!(warnings.iter().any(|it| it.as_str().unwrap().contains(&trouble)), "{reply:?}");
}

#[test]
fn calls_at_once_take_a_report_in_once() {
    let s = scene_with("");
    stop(&s, "hook", "spool.written=kill").exited(faults::KILLED);
    for reply in s.together((0..8).map(|_| "flush".to_owned())) {
        reply.exited(0);
    }
    assert_once_after_flush(&s, "a.txt", TEXT);
}

#[test]
fn a_full_home_sends_the_report_to_the_next_folder() {
    for (writes, folder) in [("write#1=full", "user"), ("write#1=full,write#2=full", "tmp")] {
        let s = scene_with("");
        stop(&s, "hook", &format!("{writes},commit=full")).exited(1);
        let files = spool_files(&s);
        assert_eq!(files.len(), 1);
        assert!(files[0].starts_with(s.path(folder)), "{files:?}");
        assert_once_after_flush(&s, "a.txt", TEXT);
    }
}

#[cfg(unix)]
#[test]
fn a_folder_that_others_can_enter_is_neither_read_nor_written() {
    use std::os::unix::fs::PermissionsExt;
    let s = scene_with("");
    let fault = "write#1=full,write#2=full,commit=full";
    stop(&s, "hook", fault).exited(1);
    let file = spool_files(&s).remove(0);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    fs::set_permissions(file.parent().unwrap(), fs::Permissions::from_mode(0o777)).unwrap();
    assert!(stop(&s, "hook", fault).exited(1).stderr.contains("could not take the report either"));
    Reply::from(command(&s, "flush").output().unwrap()).exited(0);
    assert_eq!((s.count("a.txt", TEXT), spool_files(&s)), (0, vec![file]));
}

#[test]
fn a_report_is_held_in_the_spool_when_only_its_outcome_fits() {
    let s = scene_with("");
    let reply = stop(&s, "hook", "commit#2=full,commit#3=full").exited(0);
    assert!(reply.stderr.contains("could not take the report (NO_SPACE)"), "{reply:?}");
    assert_once_after_flush(&s, "a.txt", TEXT);
}

#[test]
fn a_damaged_file_is_shown_and_holds_up_no_other() {
    let s = scene_with("");
    s.write("home/spool/0.0.json", "{\"summary\": \"Cut");
    s.write("home/spool/1.0.part", "{\"summary\": \"Cut");
    stop(&s, "hook", "").exited(0);
    assert_waits(&s, "REQUEST_INVALID");
    assert_eq!((s.count("a.txt", TEXT), spool_files(&s).len()), (1, 1));
}

#[test]
fn the_library_spools_an_only_copy() {
    let s = scene_with("");
    let host = Host::open(Some(&s.path("home"))).unwrap();
    let error = host.complete(&Complete::new("t").summary(TEXT).only_copy(true)).unwrap_err();
    assert_eq!(error.code, Code::TaskNotFound);
    s.add("t");
    assert_once_after_flush(&s, "a.txt", TEXT);
}

#[test]
fn watch_takes_the_spool_in() {
    use std::io::BufRead;
    let s = scene_with("");
    stop(&s, "hook", "spool.written=kill").exited(faults::KILLED);
    let mut watch = s.command("watch").spawn().unwrap();
    let first = std::io::BufReader::new(watch.stdout.take().unwrap()).lines().next();
    watch.kill().unwrap();
    watch.wait().unwrap();
    assert!(first.unwrap().unwrap().contains("from the spool: 1"));
    assert_eq!(s.count("a.txt", TEXT), 1);
}

#[test]
fn no_field_that_is_not_needed_spoils_a_payload() {
    let deep = "[".repeat(10_000) + &"]".repeat(10_000);
    let s = scene_with("");
    let odd_fields = [
        br#""turn_id":7"#.to_vec(),
        br#""prompt_id":{"a":{"b":{}}},"prompt":[1],"stop_hook_active":"yes","agent_id":3"#.into(),
        format!(r#""x":{deep},"timestamp":{deep},"y":1e999"#).into(),
        b"\"x\":\"\xFF\",\"cwd\":null".into(),
    ];
    for (n, odd) in odd_fields.iter().enumerate() {
        let stop = format!(r#","hook_event_name":"Stop","last_assistant_message":"<{n}>"#);
        let stop = [b"{", &odd[..], stop.as_bytes(), b"\xFF\"}"].concat();
        Scene::feed(s.command("hook"), stop).exited(0);
        assert_eq!(s.count("a.txt", &format!("<{n}>\u{FFFD}")), 1);

        let call = br#","hook_event_name":"PreToolUse","tool_name":"Write","tool_input":{"#;
        let call = [b"{", &odd[..], call, odd, br#","file_path":"a.txt"}}"#].concat();
        Scene::feed(s.command("hook"), call).exited(2);
    }
}

#[test]
fn files_stay_protected_while_the_config_is_broken_blank_or_gone() {
    let s = scene_with("");
    let call = |command: &str| {
        let call = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}});
        Scene::feed(s.command("hook"), call.to_string()).code
    };
    for config in [Some("on_chnage = 1"), Some(""), None] {
        match config {
            Some(text) => s.write("home/config.toml", text),
            None => fs::remove_file(s.path("home/config.toml")).unwrap(),
        }
        assert_eq!(call("echo x > a.txt"), 2, "{config:?}");
        assert_ne!(call("echo x > main.c"), 2, "{config:?}");
    }
    for command in ["backup b", "rebuild", "redact 1", "rotate a.txt", "prune"] {
        assert_eq!(call(&format!("tsuiki {command}")), 2, "{command}");
    }
}
