use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use tsuiki_tests::history;

use crate::*;

struct Watch(Child, Receiver<Value>);

impl Watch {
    fn start(s: &Scene) -> Self {
        let watch = Self::spawn(s.command("watch --json"));
        watch.expect("WATCHING");
        watch
    }

    fn spawn(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let (lines, (send, notices)) =
            (BufReader::new(child.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .try_for_each(|it| send.send(serde_json::from_str(&it).unwrap()))
        });
        Self(child, notices)
    }

    #[track_caller]
    fn expect(&self, kind: &str) -> Value {
        let notice = self.1.recv_timeout(Duration::from_secs(60)).unwrap();
        assert_eq!(notice["type"], kind, "{notice}");
        notice
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn watch_adopts_appends_and_restores_where_configured() {
    let s = scene_with(history(100));
    s.ok("target add a.txt --on-change restore");
    let watch = Watch::start(&s);
    s.append("a.txt", "outside\n");
    watch.expect("TEXT_ADOPTED");
    s.write("a.txt", "overwritten\n");
    assert_eq!(watch.expect("TARGET_DAMAGED")["reason"], "UNEXPECTED_SHRINK");
    watch.expect("TARGET_RESTORED");
    assert_eq!(s.text("a.txt"), history(100) + "outside\n");
}

#[test]
fn watch_delivers_what_is_held_once_the_file_is_sound() {
    let s = scene_with(history(100));
    let watch = Watch::start(&s);
    s.write("a.txt", "overwritten\n");
    assert_has(&watch.expect("TARGET_DAMAGED")["hint"], "restore");
    assert_held(&s.report("t", "Held."), "UNEXPECTED_SHRINK");
    s.write("a.txt", history(100));
    watch.expect("TARGET_SOUND");
    watch.expect("REPORT_APPENDED");
    assert_eq!(s.count("a.txt", "Held."), 1);
}

#[test]
fn watch_lets_a_save_in_progress_finish() {
    let s = scene_with(history(100));
    let watch = Watch::start(&s);
    s.write("a.txt", "");
    std::thread::sleep(Duration::from_millis(120));
    s.append("a.txt", history(101));
    watch.expect("TEXT_ADOPTED");
}

#[cfg(target_os = "linux")]
#[test]
fn watch_polls_and_says_so_when_it_gets_no_events() {
    for limit in ["max_inotify_instances", "max_inotify_watches"] {
        let s = scene_with(history(100));
        // The limit is that of a new user namespace, and ends with it.
        let limited = |then: &str| {
            let mut command = s.isolated("unshare");
            let script = format!("echo 0 > /proc/sys/user/{limit} && {then}");
            command.args(["--user", "--map-root-user", "sh", "-c", &script, PROGRAM]);
            command
        };
        if !limited("true").status().is_ok_and(|status| status.success()) {
            return skip_for_lack_of("user namespaces");
        }
        let watch = Watch::spawn(limited(r#"exec "$0" watch --json"#));
        assert_eq!(watch.expect("POLLING")["path"], s.root.as_str());
        assert_eq!(watch.expect("POLLING")["path"], s.path("home").as_str());
        watch.expect("WATCHING");
        s.append("a.txt", "outside\n");
        watch.expect("TEXT_ADOPTED");
    }
}

#[test]
fn watch_repairs_where_configured() {
    let s = scene_with(history(100));
    s.ok("target add a.txt --on-change repair");
    let watch = Watch::start(&s);
    s.write("a.txt", "Their report.\n");
    watch.expect("TARGET_DAMAGED");
    assert_has(&watch.expect("TARGET_RESTORED")["message"], "filed as report 1");
    assert!(s.text("a.txt").strip_prefix(&history(100)).unwrap().ends_with("Their report.\n\n"));
}
