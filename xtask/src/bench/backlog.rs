//! Many held reports and many destinations, each against a tenth as many.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use tsuiki_host::Host;
use tsuiki_host::reply::State;
use tsuiki_host::request::Complete;
use tsuiki_tests::Scene;

use super::Bench;

const HISTORY: &str = "an old report\n";
/// The exit status of `status` and `flush` while a report is held.
const HELD: i32 = 3;

/// The seconds that each command takes at one size.
struct Times {
    complete: f64,
    status: f64,
    flush_in_vain: f64,
    flush: f64,
}

/// Returns the rows of the table.
pub(super) fn measure(bench: &Bench) -> Result<Vec<String>> {
    let shrink = if bench.is_trial { 100 } else { 1 };
    let mut rows = Vec::new();
    for (files, reports) in [(1, 100_000 / shrink), (10_000 / shrink, 10_000 / shrink)] {
        let large = time_commands(bench, files, reports)?;
        let small = time_commands(bench, files.div_ceil(10), reports / 10)?;
        let backlog = match files {
            1 => format!("{reports} reports held for one file"),
            _ => format!("a report held for each of {files} files"),
        };
        for (work, large, small) in [
            (
                &*format!("`complete` with {backlog}, against a tenth"),
                large.complete,
                small.complete,
            ),
            ("`status`, likewise", large.status, small.status),
            ("`flush` that can deliver none, likewise", large.flush_in_vain, small.flush_in_vain),
            ("`flush` that delivers all, likewise", large.flush, small.flush),
        ] {
            rows.push(format!("| {work} | {large:.3} s | {small:.3} s | {:.1} |\n", large / small));
        }
    }
    Ok(rows)
}

/// Holds `reports` for `files` that have been emptied, and later puts their text back.
fn time_commands(bench: &Bench, files: usize, reports: usize) -> Result<Times> {
    let scene = bench.scene();
    let name = |number: usize| format!("{}.txt", number % files);
    let fill_files = |text: &str| (0..files).for_each(|file| scene.write(&name(file), text));
    fill_files(HISTORY);
    scene.ok("target add 0.txt");
    let targets =
        (1..files).map(|file| format!("\n[[targets]]\npath = '{}'\n", scene.path(&name(file))));
    scene.append("home/config.toml", targets.collect::<String>());
    let tasks = (0..reports).map(|id| json!({"id": id, "target": scene.path(&name(id))}));
    scene.write("tasks.json", json!(tasks.collect::<Vec<_>>()).to_string());
    scene.ok("task import tasks.json");

    fill_files("");
    hold(&scene, reports)?;
    let time = |line: &str, status: i32| {
        let start = Instant::now();
        scene.run(line).exited(status);
        start.elapsed().as_secs_f64()
    };
    let complete = time("complete 0 --summary more", 0);
    let status = time("status", HELD);
    let flush_in_vain = time("flush", HELD);
    fill_files(HISTORY);
    Ok(Times { complete, status, flush_in_vain, flush: time("flush", 0) })
}

fn hold(scene: &Scene, reports: usize) -> Result<()> {
    let host = Host::open(Some(&scene.path("home")))?;
    let body = scene.text("body.txt");
    let requests = (0..reports).map(|task| Complete::new(task.to_string()).summary(&body));
    for reply in host.complete_many(&requests.collect::<Vec<_>>()) {
        ensure!(reply?.report.is_some_and(|it| it.state == State::Held), "one was not held");
    }
    Ok(())
}
