//! `rotate`, `prune` and `target move`.

mod rotation;

use std::fs;

use tsuiki_tests::faults::KILLED;

use crate::*;

fn rotate(s: &Scene, name: &str) -> String {
    s.ok(&format!("rotate {name}"))["rotated"].as_str().unwrap().to_owned()
}

#[test]
fn a_prune_frees_old_text_and_keeps_what_is_needed() {
    let s = scene_with("shared\n");
    let big = "Old words.\n".repeat(50_000);
    s.report("t", &big);
    let old = rotate(&s, "a.txt");
    s.append("a.txt", "shared\n");
    s.report("u", "Current.");
    s.write("a.txt", "overwritten\n");
    s.ok("restore a.txt");
    s.write("a.txt", "");
    assert_held(&s.report("v", "Held."), "UNEXPECTED_SHRINK");

    assert_eq!(s.ok("prune --before 2020-01-01")["events"], 0);
    let mut planned = s.ok("prune --before 2999-01-01 --dry-run");
    assert!(s.run("log").stdout.contains("Old words."));
    planned["dry_run"] = false.into();
    assert_eq!(s.ok("prune --before 2999-01-01"), planned);
    assert_eq!(planned["files"][0], old.as_str());
    assert_eq!(fs::read_dir(s.path("home/quarantine")).unwrap().count(), 0);
    assert!(s.bytes("home/tsuiki.db").len() < big.len());
    assert_eq!(s.count("home/tsuiki.db", "Old words."), 0);

    s.ok("restore a.txt");
    assert_eq!(["shared", "Current.", "Held."].map(|it| s.count("a.txt", it)), [1; 3]);
    let retry = Scene::feed(s.command("--json complete t --file -"), &big).json;
    assert!(s.receipt(&retry["report"]).len() > big.len());
    assert_eq!(s.count("a.txt", "Old words."), 0);
    assert_eq!(s.report("w", "New.")["id"], 4);
    s.ok("status");
}

#[test]
fn a_moved_project_is_followed_even_after_a_kill() {
    let s = scene();
    s.write("p/a.txt", "old\n");
    s.ok("target add p/a.txt --default");
    s.report("t", "First.");
    rotate(&s, "p/a.txt");
    s.report("u", "Second.");
    fs::rename(s.path("p"), s.path("q")).unwrap();
    assert_has(&s.report("v", "Held.")["hint"], "target move");
    s.write("other.txt", "other\n");
    assert_has(&s.run("--json target move p/a.txt other.txt").json, "is not the file");

    s.faulty("move.stored=kill", "target move p q").exited(KILLED);
    assert_held(&s.report("w", "Between."), "REPORT_TARGET_NOT_ALLOWED");
    assert_eq!(s.ok("target move p q")["saved"], 2);
    s.report("x", "After.");
    assert_eq!(["Second.", "Held.", "Between.", "After."].map(|it| s.count("q/a.txt", it)), [1; 4]);
    assert_eq!(s.ok("verify")["targets"].as_array().unwrap().len(), 2);
    assert!(!s.path("p").exists());
}
