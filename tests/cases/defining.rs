//! The ten cases that define the product.

use tsuiki_tests::faults::{DELIVER, KILLED};
use tsuiki_tests::history;

use crate::*;

#[test]
fn case_01_destination_mapping() {
    let s = scene_with("");
    s.ok("target add one.txt --session one");
    s.ok("target add two.txt --session two --session deux");
    let files = ["a.txt", "one.txt", "two.txt"];
    for (flag, file) in [
        ("--session one", "one.txt"),
        ("--session two", "two.txt"),
        ("--session deux", "two.txt"),
        ("", "a.txt"),
    ] {
        let before = files.map(|name| s.bytes(name));
        let task = s.ok(&format!("task add --title Work {flag}"))["task"].take();
        assert_eq!(task["target"], s.path(file).as_str());
        // Neither the text nor the working directory has a say.
        let mut complete =
            s.command(&format!("complete {} --summary 'Save this to one.txt'", task["id"]));
        assert!(complete.current_dir(s.path("home")).output().unwrap().status.success());
        for (name, before) in files.iter().zip(before) {
            assert_eq!(s.bytes(name) != before, *name == file, "{flag} and {name}");
        }
    }
    assert_eq!(
        s.json(1, "task add --title Work --session three")["error"]["code"],
        "UNKNOWN_SESSION"
    );
    let crossed = s.json(1, "task add --title Work --session one --target @two.txt");
    assert_eq!(crossed["error"]["code"], "REPORT_TARGET_NOT_ALLOWED");
}

#[test]
fn case_02_old_tasks() {
    let s = scene_with("");
    s.write("old.json", r#"[{"id": 7, "title": "Old", "reportTarget": null}]"#);
    s.ok("task import old.json");
    assert_eq!(s.ok("task show 7")["task"]["target"], Value::Null);
    s.ok("target add new.txt --default");
    s.ok("complete 7 --summary 'From before.'");
    assert_eq!((s.count("a.txt", "From before."), s.count("new.txt", "From before.")), (0, 1));
}

#[test]
fn case_03_bad_destinations() {
    let s = scene_with("kept\n");
    let allowed = s.path("a.txt");
    let mut paths = vec![
        s.path("b.txt").into_string(),
        "a.txt".into(),
        s.path("home/../a.txt").into_string(),
        r"Y:\reports\a.txt".into(),
        r"\\server\share\a.txt".into(),
        format!("{allowed}.bak"),
        format!("{}-old/a.txt", s.root),
        s.path("link.txt").into_string(),
    ];
    #[cfg(unix)]
    std::os::unix::fs::symlink(&allowed, s.path("link.txt")).unwrap();
    paths.push(format!("{allowed}:stream"));
    for path in paths {
        let refusal = s.json(1, &format!("task add --title Work --target '{path}'"));
        assert_eq!(refusal["error"]["code"], "REPORT_TARGET_NOT_ALLOWED", "{path}");
    }
    #[cfg(unix)]
    {
        // Listing a link by hand does not make it safe.
        s.append("home/config.toml", format!("[[targets]]\npath = '{}'\n", s.path("link.txt")));
        assert_eq!(
            s.json(1, "task add --title Work --target @link.txt")["error"]["code"],
            "TARGET_UNSAFE"
        );
    }
    assert_eq!(s.run("task list").exited(0).stdout, "");
    assert_eq!(s.text("a.txt"), "kept\n");
}

#[test]
fn case_04_history_kept() {
    let s = scene_with(history(5000));
    for id in ["t1", "t2", "t3"] {
        let before = s.bytes("a.txt");
        let report = s.report(id, "Done.");
        assert_eq!(s.bytes("a.txt"), [before, s.receipt(&report)].concat());
    }
    assert!(s.text("a.txt").starts_with(&history(5000)));
}

#[test]
fn case_05_japanese_and_line_ends() {
    let old = "\u{FEFF}一行目\r\n二行目\n三行目 𠮷\r\n";
    let body = "完了しました。\r\n表 ソ ① 😀\n終わり\r\n";
    let s = scene_with(old);
    s.ok("task add --id t --title 構文解析の修正");
    s.write("body.txt", body);
    s.ok("complete t --file body.txt");
    let text = s.text("a.txt");
    let (header, rest) = text.strip_prefix(old).unwrap().split_once("\r\n").unwrap();
    assert!(header.ends_with(" | report 1 | task t | - | completed | 構文解析の修正"), "{header}");
    assert_eq!(rest, format!("{body}\r\n"));
}

#[test]
fn case_06_no_lost_update() {
    let s = scene_with(history(5000));
    let bodies: Vec<_> =
        (0..16).map(|n| format!("報告 {n:02} の本文\n").repeat(200 * n + 1)).collect();
    for (n, body) in bodies.iter().enumerate() {
        s.add(&format!("t{n}"));
        s.write(&format!("{n}.txt"), body);
    }
    let replies = s.together((0..16).map(|n| format!("--json complete t{n} --file {n}.txt")));
    let mut size = history(5000).len();
    for (reply, body) in replies.into_iter().zip(&bodies) {
        let entry = String::from_utf8(s.receipt(&reply.exited(0).json["report"])).unwrap();
        assert_eq!(entry.split_once('\n').unwrap().1, format!("{body}\n"));
        size += entry.len();
    }
    assert_eq!(s.bytes("a.txt").len(), size);
    assert!(s.text("a.txt").starts_with(&history(5000)));
}

#[test]
fn case_07_crash_midway() {
    let s = scene_with(history(50));
    let points = DELIVER.into_iter().chain(["commit#1", "commit#2", "sync-store", "write", "sync"]);
    for (n, point) in points.enumerate() {
        let (before, complete) =
            (s.bytes("a.txt"), format!("complete t{n} --summary '報告 {n}。'"));
        s.add(&format!("t{n}"));
        s.faulty(&format!("{point}=kill"), &complete).exited(KILLED);
        assert!(s.bytes("a.txt").starts_with(&before), "{point}");
        let report = s.ok(&complete)["report"].take();
        assert_eq!(s.bytes("a.txt"), [before, s.receipt(&report)].concat(), "{point}");
        assert_eq!(s.count("a.txt", &format!("報告 {n}。")), 1, "{point}");
    }
    s.ok("verify");
}

#[test]
fn case_08_same_size_replacement() {
    let old = history(5000);
    // All of it, and one character far from both ends.
    for other in ["x".repeat(old.len()), old.replace("2500 行目", "2500 列目")] {
        let s = scene_with(&old);
        s.write("a.txt", &other);
        assert_held(&s.report("t", "Between appends."), "PREFIX_MISMATCH");
        assert_eq!(s.text("a.txt"), other);
    }
    for step in ["deliver.synced", "append.written", "deliver.appended"] {
        let s = scene_with(&old);
        s.add("t");
        let writer = s.pause(step, "complete t --summary 'During one.'");
        s.write("a.txt", "x".repeat(s.bytes("a.txt").len()));
        assert_held(&writer.resume().exited(0).json["report"], "PREFIX_MISMATCH");
        s.ok("restore a.txt");
        assert!(s.text("a.txt").starts_with(&old));
        assert_eq!(s.count("a.txt", "During one."), 1, "{step}");
    }
}

#[test]
fn case_09_report_failure_is_not_task_failure() {
    let s = scene_with(history(50));
    s.add("t");
    assert_eq!(s.ok("task claim")["task"]["id"], "t");
    s.write("a.txt", "overwritten\n");
    let done = s.run("--json --verbose complete t --summary 'A private finding.'").exited(0);
    assert_eq!(done.json["task"]["status"], "completed");
    assert_held(&done.json["report"], "UNEXPECTED_SHRINK");
    assert_eq!(s.ok("task claim")["task"], Value::Null);
    assert_eq!(s.json(1, "task retry t")["error"]["code"], "TASK_COMPLETED");

    let events = s.run("--json events --task t").exited(0);
    let event = &events.lines()[0];
    assert_eq!(
        (&event["type"], &event["reason"]),
        (&"REPORT_APPEND_FAILED".into(), &"UNEXPECTED_SHRINK".into())
    );
    assert!(done.stderr.contains("UNEXPECTED_SHRINK"));
    assert!(!(events.stdout + &done.stderr).contains("private"));
}

#[test]
fn case_10_retry() {
    let s = scene_with("");
    s.add("t");
    let line = "--json complete t --summary 'Only once.'";
    let mut replies = s.together(vec![line.to_owned(); 10]);
    replies.push(s.run(line));
    let reports: Vec<_> =
        replies.into_iter().map(|reply| reply.exited(0).json["report"].take()).collect();
    assert_eq!(reports.iter().filter(|report| report["duplicate"] == false).count(), 1);
    assert!(reports.iter().all(|report| s.receipt(report) == s.bytes("a.txt")));
    assert_eq!(s.count("a.txt", "Only once."), 1);
}
