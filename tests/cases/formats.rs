//! Homes as each released format of the store has them. A fixture is never written again.

mod second;

use crate::*;

const FILES: [&str; 3] = ["utf-8.txt", "shift_jis.txt", "utf-16le.txt"];

/// The fixture, moved from `/srv/reports` to a scene.
fn moved(fixture: &str) -> Scene {
    let (s, read) =
        (scene(), |name: &str| std::fs::read(format!("fixtures/{fixture}/{name}")).unwrap());
    let (old, new) = ("/srv/reports/", format!("{}{}", s.root, std::path::MAIN_SEPARATOR));
    FILES.iter().for_each(|name| s.write(name, read(name)));
    s.write(
        "home/config.toml",
        String::from_utf8(read("config.toml")).unwrap().replace('"', "'").replace(old, &new),
    );
    s.write("home/tsuiki.db", read("tsuiki.db"));
    let db = rusqlite::Connection::open(s.path("home/tsuiki.db")).unwrap();
    db.execute("UPDATE targets SET path = replace(path, ?, ?)", [old, &new]).unwrap();
    s
}

#[test]
fn format_1_opens_verifies_restores_and_takes_reports() {
    let s = moved("format-1");
    s.ok("verify");
    // Its last writer was killed in the middle of an entry.
    assert_eq!(s.ok("flush")["saved"], 1);
    assert_eq!(
        s.count("utf-8.txt", "report 7 | task planned | - | completed | Planned\nPlanned.\n"),
        1
    );
    for name in FILES {
        let (before, task) = (s.bytes(name), name.trim_end_matches(".txt"));
        s.write(name, "");
        s.ok(&format!("restore {name}"));
        assert_eq!(
            s.ok(&format!("complete {task} --key k --summary Second."))["report"]["duplicate"],
            true
        );
        let entry = s.receipt(&s.ok(&format!("complete {task} --summary Third."))["report"]);
        assert_eq!(s.bytes(name), [before, entry].concat());
    }
    assert_eq!(s.ok("task claim")["task"]["id"], "pending");
    s.ok("restore utf-8.txt --previous");
    assert_eq!((s.count("utf-8.txt", "teh typo"), s.count("utf-8.txt", "Third.")), (1, 1));
}

#[test]
fn files_that_were_removed_under_format_1_are_not_taken_for_lost() {
    let s = moved("format-1");
    s.write("home/config.toml", "");
    s.ok("verify");
    assert_eq!(s.run("status --json").json["damaged"], serde_json::json!([]));

    // A config that is missing at the migration, or emptied after it, is still a loss.
    let (missing, emptied) = (moved("format-1"), moved("format-1"));
    std::fs::remove_file(missing.path("home/config.toml")).unwrap();
    emptied.ok("verify");
    emptied.write("home/config.toml", "");
    for s in [missing, emptied] {
        assert_has(&s.json(3, "status")["damaged"], "no longer checked");
    }
}
