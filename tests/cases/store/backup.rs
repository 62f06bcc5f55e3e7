//! Backups, and the way back.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use tsuiki_host::Host;
use tsuiki_host::request::{AddTask, Complete};

use crate::*;

fn backed_up() -> Scene {
    let s = scene_with("old\n");
    s.report("one", "<one>");
    assert_eq!(s.ok("backup copy.db")["size"], s.bytes("copy.db").len());
    s
}

#[test]
fn a_backup_brings_back_a_lost_home_and_its_config() {
    let s = backed_up();
    let (config, file) = (s.bytes("home/config.toml"), s.bytes("a.txt"));
    fs::remove_dir_all(s.path("home")).unwrap();
    let done = s.ok("backup --put-back copy.db");
    assert_eq!((&done["config_written"], &done["quarantine"]), (&true.into(), &Value::Null));
    assert_eq!(s.bytes("home/config.toml"), config);
    s.write("a.txt", "");
    s.ok("restore a.txt");
    assert_eq!(s.bytes("a.txt"), file);
    assert_eq!(s.ok("complete one --summary <one>")["report"]["duplicate"], true);
}

#[test]
fn an_older_backup_and_a_rebuild_lose_and_double_nothing() {
    let s = backed_up();
    s.report("two", "<two>");
    s.ok("backup --put-back copy.db");
    assert_eq!(s.ok("rebuild")["recovered"], 1);
    assert_eq!(s.ok("complete two --summary <two>")["report"]["duplicate"], true);
    assert_eq!(s.report("three", "<three>")["id"], 3);
    assert_eq!(s.count("a.txt", "=== "), 3);
    s.ok("verify");
}

#[test]
fn a_backup_made_while_writers_run_has_all_that_was_saved_before_it() {
    let s = scene_with("old\n");
    let (host, done) = (Host::open(Some(&s.path("home"))).unwrap(), AtomicBool::new(false));
    let save = |text: &str| {
        let task = host.add_task(&AddTask::new("Work")).unwrap().task;
        host.complete(&Complete::new(task.id).summary(text)).unwrap();
    };
    let replies = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                save("Meanwhile.");
            }
        });
        let replies = [0, 1, 2].map(|n| {
            save(&format!("<{n}>"));
            s.run(&format!("backup {n}.db"))
        });
        done.store(true, Ordering::Relaxed);
        replies
    });
    for (n, reply) in replies.into_iter().enumerate() {
        reply.exited(0);
        s.ok(&format!("--home home-{n} backup --put-back {n}.db"));
        let log = s.run(&format!("--home home-{n} log")).stdout;
        assert!(log.contains(&format!("<{n}>")) && !log.contains(&format!("<{}>", n + 1)));
    }
}

#[test]
fn a_backup_overwrites_nothing() {
    let s = backed_up();
    let before = s.bytes("copy.db");
    fs::remove_file(s.path("a.txt")).unwrap();
    for name in ["copy.db", "a.txt", "home/tsuiki.db-journal", "home"] {
        assert_eq!(s.json(1, &format!("backup {name}"))["error"]["code"], "REQUEST_INVALID");
    }
    assert!(s.bytes("copy.db") == before && !s.path("a.txt").exists());
}

#[test]
fn a_backup_into_a_missing_folder_names_only_the_path_asked_for() {
    let error = backed_up().json(1, "backup nope/copy.db")["error"].take();
    let message = error["message"].as_str().unwrap();
    assert!(message.contains("copy.db") && !message.contains("partial"), "{message}");
}

#[test]
fn a_backup_copied_in_beside_the_old_log_is_refused_unharmed() {
    let s = backed_up();
    s.add("later");
    let (backup, log) = (s.bytes("copy.db"), s.bytes("home/tsuiki.db-wal"));
    s.write("home/tsuiki.db", &backup);
    let error = s.json(1, "task add --title Work")["error"].take();
    assert_eq!(error["code"], "STORE_BROKEN");
    assert_has(&error["hint"], "--put-back");
    assert!(s.bytes("home/tsuiki.db") == backup);

    // It may be the only copy by now.
    let done = s.ok("backup --put-back home/tsuiki.db");
    assert!(s.bytes(&format!("{}-wal", done["quarantine"].as_str().unwrap())) == log);
    s.ok("verify");
    assert_eq!(s.report("two", "<two>")["state"], "saved");
}

#[test]
fn nothing_is_put_back_from_a_bad_file_or_into_a_home_in_use() {
    let s = backed_up();
    s.add("later");
    let whole = s.bytes("copy.db");
    for content in [&b""[..], b"some text, and no database at all", &whole[..whole.len() / 2]] {
        s.write("bad.db", content);
        assert_eq!(s.json(1, "backup --put-back bad.db")["error"]["code"], "REQUEST_INVALID");
    }
    assert_has(&s.json(1, "backup --put-back home/tsuiki.db")["error"]["message"], "tsuiki.db-wal");
    let host = Host::open(Some(&s.path("home"))).unwrap();
    s.json(1, "backup --put-back copy.db");
    host.home().put_back(&s.path("copy.db")).unwrap_err();
    s.ok("task show later");
    assert_eq!(s.path("home/quarantine").read_dir().unwrap().count(), 0);
}
