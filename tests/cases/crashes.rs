//! Kills, stalls and failed I/O at chosen points. `cargo xtask matrix` does the same at random.

use tsuiki_tests::faults::{ACCEPT, KILLED, RESTORE};
use tsuiki_tests::history;

use crate::*;

#[test]
fn a_kill_before_the_mark_then_accept_or_retarget_leaves_one_copy() {
    for edited in [false, true] {
        for next in ["accept a.txt", "task retarget t --target @b.txt"] {
            for step in ["deliver.synced", "deliver.appended"] {
                let s = scene_with("old text\n");
                s.ok("target add b.txt");
                s.add("t");
                s.faulty(&format!("{step}=kill"), "complete t --summary Once.").exited(KILLED);
                if edited {
                    s.write("a.txt", s.text("a.txt").replace("old text", "edited"));
                }
                s.ok(next);
                s.ok("accept a.txt");
                s.ok("flush");
                assert_eq!(
                    s.count("a.txt", "Once.") + s.count("b.txt", "Once."),
                    1,
                    "{step}, {next}, {edited}"
                );
            }
        }
    }
}

#[test]
fn a_write_stops_at_each_byte_and_another_task_delivers_first() {
    let s = scene_with("古い\n");
    let length = s.receipt(&s.report("t000", "完了000。")).len() + 2;
    for stop in (1..length).step_by(if cfg!(windows) { 7 } else { 1 }) {
        let (id, body) = (format!("t{stop:03}"), format!("完了{stop:03}。"));
        s.add(&id);
        let complete = format!("complete {id} --summary {body}");
        s.faulty(&format!("write#1={stop},write#2=kill,append.written=kill"), &complete)
            .exited(KILLED);
        assert_eq!(s.report(&format!("u{stop}"), &format!("別件{stop}。"))["state"], "saved");
        assert!(s.receipt(&s.ok(&complete)["report"]).ends_with(format!("{body}\n\n").as_bytes()));
        assert_eq!(
            (s.count("a.txt", &body), s.count("a.txt", &format!("別件{stop}。"))),
            (1, 1),
            "{stop}"
        );
    }
    assert!(!s.text("a.txt").contains("cut short"));
}

#[test]
fn a_cut_copy_that_others_wrote_after_is_marked() {
    let s = scene_with("");
    s.add("t");
    s.faulty("write#1=75,write#2=kill", "complete t --summary 'A long enough report.'")
        .exited(KILLED);
    s.append("a.txt", "outside\n");
    s.ok("flush");
    assert_eq!(s.count("a.txt", "[tsuiki: the copy of report 1 above was cut short]\n=== "), 1);
    assert_eq!(s.count("a.txt", "A long enough report."), 1);
}

#[test]
fn a_receipt_names_the_whole_entry_and_not_a_cut_copy_that_was_accepted() {
    let s = scene_with("old text\n");
    s.add("t");
    let complete = "complete t --summary 'A long enough report.'";
    s.faulty("write#1=75,write#2=kill", complete).exited(KILLED);
    s.append("a.txt", "outside\n");
    s.ok("flush");
    // Edits on both sides of the two copies have all of the text stored anew.
    s.write("a.txt", s.text("a.txt").replace("old text", "edited") + "more\n");
    s.ok("accept a.txt");
    assert!(s.receipt(&s.ok(complete)["report"]).ends_with(b"A long enough report.\n\n"));
}

#[test]
fn accept_finishes_an_entry_that_was_cut_short() {
    let s = scene_with("old text\n");
    s.add("t");
    s.faulty("write#1=75,write#2=kill", "complete t --summary 'A long enough report.'")
        .exited(KILLED);
    s.write("a.txt", s.text("a.txt").replace("old text", "edited"));
    s.ok("accept a.txt");
    assert_eq!(s.count("a.txt", "| task t |"), 1);
    assert!(s.text("a.txt").ends_with("A long enough report.\n\n"));
}

#[test]
fn a_paused_lock_holder_holds_others_and_a_killed_one_does_not() {
    let s = scene_with("old\n");
    s.add("t1");
    let holder = s.pause("deliver.synced", "complete t1 --summary First.");
    assert_held(&s.report("t2", "Second."), "LOCK_TIMEOUT");
    assert_eq!(s.text("a.txt"), "old\n");
    holder.kill();
    assert_eq!(s.ok("flush")["saved"], 2);
    assert_eq!((s.count("a.txt", "First."), s.count("a.txt", "Second.")), (1, 1));
}

#[test]
fn a_failed_write_holds_the_report_until_the_next_delivery() {
    for (fault, reason) in [("write#1=9,write#2=full", "NO_SPACE"), ("write=fail", "IO_ERROR")] {
        let s = scene_with("old\n");
        s.add("t1");
        assert_held(
            &s.faulty(fault, "complete t1 --summary First.").exited(0).json["report"],
            reason,
        );
        assert_held(&s.json(3, "status")["held"][0], reason);
        s.report("t2", "Second.");
        assert_eq!((s.count("a.txt", "First."), s.count("a.txt", "=== ")), (1, 2));
    }
}

#[test]
fn a_failed_sync_is_damage_until_restored() {
    let s = scene_with("old\n");
    s.add("t");
    assert_held(
        &s.faulty("sync=fail", "complete t --summary Once.").exited(0).json["report"],
        "IO_ERROR",
    );
    s.json(3, "flush");
    assert_eq!(s.ok("restore a.txt")["saved"], 1);
    assert_eq!(s.count("a.txt", "Once."), 1);
}

#[test]
fn with_no_room_for_the_body_the_outcome_is_still_recorded() {
    let s = scene_with("");
    s.add("t");
    let done =
        s.faulty("commit#1=full,commit#2=full", "complete t --summary Large.").exited(3).json;
    assert_eq!(
        (&done["task"]["status"], &done["report"]["reason"]),
        (&"completed".into(), &"NO_SPACE".into())
    );
    assert_eq!(s.report("t", "Large.")["duplicate"], false);
}

#[test]
fn a_killed_restore_goes_on_where_it_was() {
    for step in RESTORE {
        let s = scene_with(history(100));
        s.write("a.txt", "the only copy\n");
        s.report("t", "Held.");
        s.faulty(&format!("{step}=kill"), "restore a.txt").exited(KILLED);
        s.ok("restore a.txt");
        let entry = s.receipt(&s.report("t", "Held."));
        assert_eq!(s.bytes("a.txt"), [history(100).into_bytes(), entry].concat(), "{step}");
        let mut copies = s.path("home/quarantine").read_dir_utf8().unwrap();
        assert!(copies.any(|copy| s.text(copy.unwrap().path().as_str()) == "the only copy\n"));
    }
}

#[test]
fn a_killed_restore_does_not_take_its_own_bytes_for_an_append() {
    for fault in ["write#1=40,write#2=kill", "rewrite.written=kill"] {
        let s = scene_with(history(100));
        s.write("a.txt", history(40));
        s.faulty(fault, "restore a.txt").exited(KILLED);
        s.ok("restore a.txt");
        assert_eq!(s.text("a.txt"), history(100), "{fault}");
    }
}

#[test]
fn a_killed_accept_can_be_repeated_and_still_undone() {
    for step in ACCEPT {
        let s = scene_with(history(100));
        s.write("a.txt", "edited\n");
        s.report("t", "Held.");
        s.faulty(&format!("{step}=kill"), "accept a.txt").exited(KILLED);
        s.ok("accept a.txt");
        assert!(s.text("a.txt").starts_with("edited\n=== "), "{step}");
        s.ok("restore a.txt --previous");
        assert!(s.text("a.txt").starts_with(&history(100)), "{step}");
        assert_eq!(s.count("a.txt", "Held."), 1, "{step}");
    }
}
