//! A cell in which the store is lost or rolled back between rounds of real writers.

use std::collections::HashSet;
use std::{fs, thread};

use anyhow::{Result, bail, ensure};
use camino::Utf8Path;
use fastrand::Rng;
use serde_json::json;
use tsuiki_tests::faults::KILLED;
use tsuiki_tests::{Scene, history};

use super::{Fault, writer};
use crate::matrix::Tally;
use crate::matrix::check::{self, Sent};
use crate::shell::{fresh, target};

const ROUNDS: usize = 14;
const WRITERS: usize = 6;
const FILES: [&str; 2] = ["f0.txt", "f1.txt"];

/// In each round some writers send new reports, and others send earlier ones again.
pub(in crate::matrix) fn run(seed: u64) -> Result<Tally> {
    let scene = Scene::within(fresh(target("matrix"))?, writer::program());
    let mut random = Rng::with_seed(seed);
    for file in FILES {
        scene.write(file, history(200));
        scene.run(&format!("target add {file} --session {file}")).exited(0);
    }
    copy_files(&scene.path("home"), &scene.path("backup"))?;
    let mut sent = Vec::new();
    let mut kills = 0;
    for round in 0..ROUNDS {
        let earlier = sent.len();
        for n in earlier..earlier + WRITERS {
            sent.push(Sent::new(format!("t{n}"), random.usize(1..2000), &mut random));
        }
        kills += thread::scope(|scope| {
            let mut writers = Vec::new();
            for (n, sent) in sent.iter_mut().enumerate() {
                if n >= earlier || random.usize(..earlier) < WRITERS {
                    let (scene, mut random) = (&scene, random.fork());
                    writers.push(scope.spawn(move || send(scene, FILES[n % 2], sent, &mut random)));
                }
            }
            let results = writers.into_iter().map(|writer| writer.join());
            results.map(|it| it.unwrap_or_else(|_| bail!("a thread panicked"))).sum::<Result<u64>>()
        })?;
        forget(&scene, round, &mut random)?;
    }

    scene.run("rebuild").exited(0);
    for (n, file) in FILES.into_iter().enumerate() {
        let text = scene.text(file);
        check::file(
            text.as_bytes(),
            history(200).as_bytes(),
            sent.iter().skip(n).step_by(2),
            false,
        )?;
        let headers = text.lines().filter(|line| line.starts_with("=== "));
        let mut numbers = HashSet::new();
        for number in headers.filter_map(|header| header.split(" | ").nth(1)) {
            ensure!(numbers.insert(number), "{file} has {number} twice");
        }
    }
    let log = scene.run("log --json").lines();
    for Sent { task, .. } in &sent {
        let count = log.iter().filter(|record| record["task"] == *task).count();
        ensure!(count == 1, "the log has the report of {task} {count} times");
    }
    let [verified, status] = ["verify --json", "status --json"].map(|line| scene.run(line).json);
    check::store(&scene.run("task list --json").lines(), &status, &verified, &sent)?;
    Ok(Tally { reports: sent.len() as u64, kills, ..Tally::default() })
}

/// Registers and completes a task until its report is saved, and returns how often it was killed.
fn send(scene: &Scene, file: &str, sent: &mut Sent, random: &mut Rng) -> Result<u64> {
    scene.run(&format!("task add --id {} --title T --session {file}", sent.task)).exited(0);
    let request = json!({"task": sent.task, "ok": sent.ok, "summary": sent.body}).to_string();
    for kills in 0..100 {
        let mut command = scene.command("--json complete --input -");
        command.env("TSUIKI_FAULT", Fault::StepKills.for_attempt(random).spec);
        let reply = Scene::feed(command, &request);
        if reply.code != KILLED {
            ensure!(reply.json["report"]["state"] == "saved", "FALSE ALARM: {reply:?}");
            sent.note_reply(&reply.json);
            return Ok(kills);
        }
    }
    bail!("{} was never taken", sent.task)
}

/// Does one of the things that happen to a store. Each comes up at least once.
fn forget(scene: &Scene, round: usize, random: &mut Rng) -> Result<()> {
    let (home, log) = (scene.path("home"), scene.path("home/tsuiki.db-wal"));
    match if round < 7 { round } else { random.usize(..7) } {
        0 => copy_files(&home, &scene.path("backup"))?,
        1 => copy_files(&scene.path("backup"), &home)?,
        2 => drop(scene.run("rebuild").exited(0)),
        3 => scene.write("home/tsuiki.db", ""),
        4 => {
            for suffix in ["", "-wal", "-shm"] {
                let _ = fs::remove_file(format!("{home}/tsuiki.db{suffix}"));
            }
        }
        // A log that was folded into the main file is not there.
        5 => drop(fs::remove_file(log)),
        _ => {
            let mut bytes = fs::read(&log).unwrap_or_default();
            if let Some(at) = random.choice(0..bytes.len()) {
                bytes[at] ^= 1;
                fs::write(log, bytes)?;
            }
        }
    }
    Ok(())
}

/// Makes `to` a folder with the plain files of `from`.
fn copy_files(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    let to = fresh(to.to_owned())?;
    for entry in from.read_dir_utf8()? {
        let entry = entry?;
        if entry.path().is_file() {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
