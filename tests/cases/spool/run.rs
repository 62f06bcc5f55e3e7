//! Runs that die, take too long, or lose their store.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::*;

/// Starts `line`, and returns once its command has printed a line. That ends with its stdin.
fn start(s: &Scene, line: &str, fault: &str) -> Child {
    let mut command = command(s, line);
    let mut run = command.env("TSUIKI_FAULT", fault).stdin(Stdio::piped()).spawn().unwrap();
    let mut stdout = BufReader::new(run.stdout.as_mut().unwrap());
    assert_ne!(stdout.read_line(&mut String::new()).unwrap(), 0);
    run
}

fn kill(mut run: Child) {
    let _open = run.stdin.take();
    run.kill().unwrap();
    run.wait().unwrap();
}

#[test]
fn a_killed_run_is_filed_as_failed_in_its_format() {
    let s = scene_with("");
    s.add("t");
    s.write("out", json!({"type": "result", "result": TEXT}).to_string() + "\n");
    let run = start(&s, "run --task t --format claude -- cat out -", "");
    assert_eq!(s.ok("status")["running"][0]["id"], "t");
    assert_eq!(s.json(1, "run --task t -- echo Twice.")["error"]["code"], "TASK_CONFLICT");
    kill(run);
    let entry = format!("failed | Task t\n{TEXT}\n[tsuiki: the run was killed");
    assert_once_after_flush(&s, "a.txt", &entry);
    assert_eq!(s.ok("status")["running"], json!([]));
    assert_eq!(s.ok("run --task t -- echo Again.")["task"]["status"], "completed");
}

#[test]
fn output_moves_on_when_the_home_fills() {
    let s = scene_with("");
    kill(start(&s, "run --title T -- sh -c 'echo Seen.; cat'", "write#2=full,write#3=full"));
    assert!(spool_files(&s)[0].starts_with(s.path("user")));
    assert_once_after_flush(&s, "a.txt", "failed | T\nSeen.\n");
}

#[test]
fn a_report_outlasts_a_store_that_takes_nothing() {
    let s = scene_with("");
    s.add("t");
    let fault = "commit#2=full,commit#3=full,commit#4=full";
    let ran = s.faulty(fault, "run --guard off --task t -- echo Done.").exited(0);
    assert_has(&ran.json["warnings"], "is safe in");
    assert_once_after_flush(&s, "a.txt", "completed | Task t\nDone.\n\n");
}

#[test]
fn a_run_that_is_killed_while_it_files_leaves_one_entry() {
    for step in faults::SPOOL.iter().chain(&faults::DELIVER[3..]) {
        let s = scene_with("");
        s.faulty(&format!("{step}=kill"), "run --title T -- echo Done.").exited(faults::KILLED);
        assert_once_after_flush(&s, "a.txt", "completed | T\nDone.\n\n");
        assert_eq!(s.count("a.txt", "=== "), 1);
    }
}

#[test]
fn a_timeout_ends_all_that_the_command_started() {
    for guard in ["off", "auto"] {
        let s = scene_with("");
        // The reply ends only once no process has its stderr, and `cat` would have it for ever.
        let script = r#"exec 3<&0; (trap "" TERM; cat <&3) & echo So far.; wait"#;
        let line = format!("run --guard {guard} --title T --timeout 1s -- sh -c '{script}'");
        let mut run = start(&s, &line, "");
        let _open = run.stdin.take();
        Reply::from(run.wait_with_output().unwrap()).exited(124);
        let entry = "failed | T\nSo far.\n[tsuiki: the command was ended at its time limit of 1s]";
        assert_eq!(s.count("a.txt", entry), 1);
        assert_eq!(s.ok("run --timeout 1h -- echo Quick.")["task"]["status"], "completed");
    }
}

#[test]
fn a_crash_with_no_output_leaves_an_entry() {
    let s = scene_with("");
    s.json(3, "run --title T -- sh -c 'exit 3'");
    s.json(137, "run --guard off --title T -- sh -c 'kill -9 $$'");
    for how in ["exited with status 3", "was ended by signal 9"] {
        assert_eq!(s.count("a.txt", &format!("failed | T\n[tsuiki: the command {how}, and")), 1);
    }
}
