//! The cell in which redactions, most of them killed, race writers that leak a secret.

use std::thread;

use anyhow::{Result, ensure};
use fastrand::Rng;
use tsuiki_tests::faults::{KILLED, REDACT};
use tsuiki_tests::{Scene, files_with, history};

use super::check::{self, Sent};
use super::{Tally, race};

pub(super) const NAME: &str = "killed redactions against 4 writers";
pub(super) const SECRET: &str = "tok_9fQ2xLw7Zr4Kp1Vb";
/// What a redaction makes of [`SECRET`].
pub(super) const MARK: &str = "[redacted]**********";

const REPORTS: usize = 80;
const WRITERS: usize = 4;

/// A report that ends in the secret.
pub(super) fn leaky(task: String, random: &mut Rng) -> Sent {
    let mut sent = Sent::new(task, random.usize(1..3000), random);
    sent.body += SECRET;
    sent
}

pub(super) fn run(seed: u64) -> Result<Tally> {
    let scene = &Scene::new(race::program());
    let mut random = Rng::with_seed(seed);
    scene.write("a.txt", history(50));
    scene.ok("target add a.txt --default");
    let mut sent: Vec<_> = (0..REPORTS).map(|n| leaky(format!("t{n}"), &mut random)).collect();
    let redact = |fault: Option<String>| {
        let mut command = scene.command("redact --file -");
        command.envs(fault.map(|fault| ("TSUIKI_FAULT", fault)));
        Scene::feed(command, SECRET)
    };

    let mut kills = 0;
    thread::scope(|scope| {
        let shares = sent.chunks(REPORTS / WRITERS);
        let writers: Vec<_> =
            shares.map(|share| scope.spawn(move || write(scene, share))).collect();
        while !writers.iter().all(|writer| writer.is_finished()) {
            let fault = match random.u8(..3) {
                0 => None,
                1 => Some(format!("commit#{}=kill", random.u8(1..9))),
                _ => Some(format!("{}=kill", REDACT[random.usize(..REDACT.len())])),
            };
            let reply = redact(fault);
            ensure!([0, KILLED].contains(&reply.code), "a redaction failed: {}", reply.stderr);
            kills += u64::from(reply.code == KILLED);
        }
        Ok(())
    })?;
    redact(None).exited(0);
    // Every report is sent once more, as by a writer that never heard the answer.
    write(scene, &sent);

    let left = files_with(&scene.root, SECRET);
    ensure!(left.is_empty(), "the secret outlived its redaction in {left:?}");
    for sent in &mut sent {
        sent.body = sent.body.replace(SECRET, MARK);
    }
    check::file(&scene.bytes("a.txt"), history(50).as_bytes(), &sent, true)?;
    let json = |line| scene.run(&format!("--json {line}"));
    check::store(&json("task list").lines(), &json("status").json, &json("verify").json, &sent)?;
    Ok(Tally { reports: REPORTS as u64, kills, ..Tally::default() })
}

fn write(scene: &Scene, share: &[Sent]) {
    for sent in share {
        scene.ok(&format!("task add --id {} --title T", sent.task));
        let failed = if sent.ok { "" } else { "--failed" };
        let complete = scene.command(&format!("complete {} {failed} --file -", sent.task));
        Scene::feed(complete, &sent.body);
    }
}
