//! What happens to report files in practice, and the way back.

use std::fs;

use tsuiki_tests::history;

use crate::*;

fn verdict(s: &Scene) -> Value {
    s.json(3, "verify")["targets"][0].take()
}

#[test]
fn a_long_history_replaced_by_a_short_report_comes_back() {
    let s = scene_with(history(5000));
    s.report("t1", "First.");
    let (before, short) = (s.text("a.txt"), "短い報告\n".repeat(20));
    s.write("a.txt", &short);
    assert_held(&s.report("t2", "Second."), "UNEXPECTED_SHRINK");
    assert_eq!(s.text("a.txt"), short);
    let found = verdict(&s);
    assert_eq!(
        (&found["diagnosis"]["change"], &found["diagnosis"]["reports"]),
        (&"replaced".into(), &[1].into())
    );

    let restored = s.ok("restore a.txt");
    assert_eq!(s.text(restored["quarantine"].as_str().unwrap()), short);
    assert!(s.text("a.txt").strip_prefix(&before).unwrap().ends_with("Second.\n\n"));
    s.ok("status");

    // The hint's commands file the text that was set aside.
    if cfg!(unix) {
        for command in restored["hint"].as_str().unwrap().split('`').skip(1).step_by(2) {
            s.ok(command.strip_prefix("tsuiki ").unwrap());
        }
        assert_eq!(s.count("a.txt", &short), 1);
    }
}

#[test]
fn an_outside_append_is_adopted_also_in_the_middle_of_a_delivery() {
    let s = scene_with("old\n");
    s.append("a.txt", "outside, unfinished");
    for (n, step) in
        ["deliver.settled", "deliver.synced", "write", "append.written", "head.synced#2"]
            .iter()
            .enumerate()
    {
        s.add(&format!("t{n}"));
        s.append("a.txt", format!("before {n}\n"));
        let writer = s.pause(step, &format!("complete t{n} --summary 'Report {n}.'"));
        s.append("a.txt", format!("outside {n}\n"));
        let entry = s.receipt(&writer.resume().exited(0).json["report"]);
        assert!(
            entry.starts_with(b"=== ") && entry.ends_with(format!("\nReport {n}.\n\n").as_bytes()),
            "{step}"
        );
        assert_eq!(s.count("a.txt", &format!("Report {n}.")), 1);
    }
    s.ok("verify");
    assert!(!s.run("events").stdout.contains("DAMAGED"));
    let all = s.text("a.txt");
    s.write("a.txt", "");
    s.ok("restore a.txt");
    assert_eq!(s.text("a.txt"), all);
}

#[test]
fn an_editor_saves_by_rename() {
    let s = scene_with(history(100));
    s.report("t1", "Fixed teh parser.");
    let save = |text: String| {
        s.write("a.tmp", text);
        fs::rename(s.path("a.tmp"), s.path("a.txt")).unwrap();
    };
    save(s.text("a.txt"));
    assert_eq!(s.report("t2", "Second.")["state"], "saved");

    save(s.text("a.txt").replace("teh", "the"));
    let diagnosis = s.json(3, "verify --diff")["targets"][0]["diagnosis"].take();
    assert_eq!((&diagnosis["change"], &diagnosis["line"]), (&"edited".into(), &102.into()));
    assert_has(&diagnosis["diff"], "-Fixed teh parser.\n+Fixed the parser.\n");
    assert_held(&s.report("t3", "Third."), "PREFIX_MISMATCH");
    s.ok("accept a.txt");
    s.ok("verify");
    assert_eq!(
        ["teh", "the parser", "Second.", "Third."].map(|text| s.count("a.txt", text)),
        [0, 1, 1, 1]
    );
}

#[test]
fn git_converts_the_line_ends() {
    let s = scene_with(history(100));
    s.report("t1", "First.");
    let converted = s.text("a.txt").replace('\n', "\r\n");
    s.write("a.txt", &converted);
    assert_eq!(verdict(&s)["diagnosis"]["change"], "line_ends");
    s.ok("accept a.txt");
    let entry = s.receipt(&s.report("t2", "Second."));
    assert!(entry.ends_with(b"Task t2\r\nSecond.\r\n\r\n"));
    assert_eq!(s.bytes("a.txt"), [converted.into_bytes(), entry].concat());
}

#[test]
fn a_file_that_was_cut_short_is_diagnosed_so() {
    let s = scene_with(history(100));
    s.write("a.txt", history(40));
    assert_has(&verdict(&s)["message"], "was cut short at line 41");
}

#[test]
fn a_deleted_file_is_recreated_with_its_folder() {
    let s = scene();
    s.write("reports/a.txt", history(100));
    s.ok("target add reports/a.txt --default");
    fs::remove_dir_all(s.path("reports")).unwrap();
    assert_held(&s.report("t", "Meanwhile."), "TARGET_MISSING");
    assert!(!s.path("reports").exists());
    assert_eq!(s.ok("restore reports/a.txt")["quarantine"], Value::Null);
    assert!(
        s.text("reports/a.txt").strip_prefix(&history(100)).unwrap().ends_with("Meanwhile.\n\n")
    );
}

#[cfg(unix)]
#[test]
fn a_file_that_became_a_link_or_a_fifo_is_not_written() {
    for change in [
        "mv d/a.txt other/a.txt; ln -s ../other/a.txt d/a.txt",
        "mv d/a.txt other/a.txt; ln -s ../other/new.txt d/a.txt",
        "mv d/a.txt other/; rmdir d; ln -s other d",
        "mv d/a.txt other/; rmdir d; ln -s other/new d",
        "mv d/a.txt other/; mkfifo d/a.txt",
        "ln d/a.txt other/a.txt",
    ] {
        let s = scene();
        s.write("d/a.txt", "old\n");
        s.ok("target add d/a.txt --default");
        s.add("t");
        assert!(
            s.isolated("sh")
                .args(["-ec", &format!("mkdir other; {change}")])
                .status()
                .unwrap()
                .success()
        );
        assert_held(&s.ok("complete t --summary Done.")["report"], "TARGET_UNSAFE");
        assert_eq!(verdict(&s)["reason"], "TARGET_UNSAFE");
        for verb in ["restore", "accept"] {
            assert_eq!(
                s.json(1, &format!("{verb} @d/a.txt"))["error"]["code"],
                "TARGET_UNSAFE",
                "{change}"
            );
        }
        assert_eq!(
            (s.text("other/a.txt").as_str(), s.path("other").read_dir().unwrap().count()),
            ("old\n", 1)
        );
    }
}

#[test]
fn a_destination_that_left_the_allowlist_holds_its_reports_until_retargeted() {
    let s = scene_with("old\n");
    s.add("t");
    s.ok("target remove a.txt");
    assert_held(&s.ok("complete t --summary Moved.")["report"], "REPORT_TARGET_NOT_ALLOWED");
    s.json(1, "task retarget t --target @b.txt");
    s.ok("target add b.txt");
    assert_eq!(s.ok("task retarget t --target @b.txt")["task"]["target"], s.path("b.txt").as_str());
    assert_eq!((s.text("a.txt").as_str(), s.count("b.txt", "Moved.")), ("old\n", 1));
    assert!(s.run("events --task t").stdout.contains("TASK_RETARGETED"));
}

#[test]
fn adding_a_target_again_does_not_hide_damage() {
    let s = scene_with(history(100));
    s.write("a.txt", "overwritten\n");
    assert_has(&s.ok("target add a.txt")["warnings"], "UNEXPECTED_SHRINK");
    s.ok("target remove a.txt");
    s.ok("target add a.txt");
    assert_eq!(verdict(&s)["reason"], "UNEXPECTED_SHRINK");
    s.ok("restore a.txt");
    assert_eq!(s.text("a.txt"), history(100));
}

#[test]
fn moving_the_file_away_and_accepting_rotates_it() {
    let s = scene_with(history(100));
    s.report("t1", "First.");
    fs::rename(s.path("a.txt"), s.path("2026.txt")).unwrap();
    s.ok("accept a.txt");
    assert_eq!(s.report("t1", "First.")["duplicate"], true);
    assert_eq!(s.receipt(&s.report("t2", "Second.")), s.bytes("a.txt"));
}

#[test]
fn restore_previous_undoes_an_accept_and_keeps_later_reports() {
    let s = scene_with(history(100));
    assert_eq!(s.json(1, "restore a.txt --previous")["error"]["code"], "NO_PREVIOUS_LEDGER");
    s.write("a.txt", "overwritten\n");
    s.ok("accept a.txt");
    s.report("t", "Since.");
    let restored = s.ok("restore a.txt --previous");
    assert!(s.text(restored["quarantine"].as_str().unwrap()).starts_with("overwritten\n"));
    let entry = s.receipt(&s.report("t", "Since."));
    assert_eq!(s.bytes("a.txt"), [history(100).into_bytes(), entry].concat());
}

#[test]
fn on_change_restore_mends_the_file_at_the_next_delivery() {
    let s = scene_with(history(100));
    s.ok("target add a.txt --on-change restore");
    s.write("a.txt", "overwritten\n");
    let entry = s.receipt(&s.report("t", "Done."));
    assert_eq!(s.bytes("a.txt"), [history(100).into_bytes(), entry].concat());
    let copy = s.path("home/quarantine").read_dir_utf8().unwrap().next().unwrap().unwrap();
    assert_eq!(s.text(copy.path().as_str()), "overwritten\n");
}

#[cfg(unix)]
#[test]
fn restore_works_in_place() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    let s = scene_with(history(100));
    fs::set_permissions(s.path("a.txt"), PermissionsExt::from_mode(0o640)).unwrap();
    let identity = || s.path("a.txt").metadata().map(|it| (it.ino(), it.mode())).unwrap();
    let before = identity();
    s.write("a.txt", "overwritten\n");
    s.ok("restore a.txt");
    assert_eq!((identity(), s.text("a.txt")), (before, history(100)));
}

#[test]
fn the_name_is_synced_after_any_change_but_our_own() {
    let s = scene_with("old\n");
    for id in ["t1", "t2"] {
        s.add(id);
    }
    let complete = |id| s.faulty("sync-name=fail", &format!("complete {id} --summary Done.")).json;
    assert_eq!(complete("t1")["report"]["state"], "saved");
    // To tsuiki this is the same as a new file that was given the old one's number.
    s.write("a.txt", s.text("a.txt") + "more\n");
    assert_held(&complete("t2")["report"], "IO_ERROR");
}

#[test]
fn a_file_in_no_known_encoding_gets_no_guess() {
    let euc_jp = encoding_rs::EUC_JP.encode("作業が完了しました。\n").0.repeat(100);
    for old in [b"an old report\n\xFF\n".to_vec(), euc_jp] {
        let s = scene_with(&old);
        let report = s.report("t", "Done.");
        assert_held(&report, "ENCODING_MISMATCH");
        assert_has(&report["hint"], "convert it to utf-8");
        assert_eq!(s.bytes("a.txt"), old);
    }
}

#[test]
fn verify_gives_the_digest_of_the_file_as_it_is() {
    let s = scene_with("abc");
    assert_eq!(
        s.ok("verify")["targets"][0]["sha256"],
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    );
    s.write("a.txt", "");
    assert_eq!(
        verdict(&s)["sha256"],
        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    );
}
