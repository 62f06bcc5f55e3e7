//! What the threads of a real cell do: the writers, and one who damages and repairs the files.

use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};
use fastrand::Rng;
use tsuiki_host::Host;
use tsuiki_tests::Scene;
use tsuiki_tests::faults::{ACCEPT, KILLED, RESTORE, ROTATE};

use super::writer::Writer;
use super::{Fault, Kind, Race};
use crate::matrix::check::Sent;

pub(super) struct Actors<'a> {
    pub(super) race: &'a Race,
    pub(super) scene: Scene,
    pub(super) host: Host,
    pub(super) kills: AtomicU64,
    /// Tells the operator to stop.
    pub(super) over: AtomicBool,
}

/// A report that one writer has to send.
pub(super) struct Assignment<'a> {
    pub(super) file: String,
    pub(super) sent: &'a mut Sent,
}

impl Actors<'_> {
    /// Sends each report until it is taken, as an orchestrator would, and some once more.
    pub(super) fn write(
        &self,
        kind: Kind,
        share: Vec<Assignment<'_>>,
        random: &mut Rng,
    ) -> Result<()> {
        let mut writer = Writer::new(kind, &self.scene, &self.host);
        for Assignment { file, sent } in share {
            for attempt in 1.. {
                let reply = writer.send(sent, &file, &self.race.fault.for_attempt(random))?;
                self.kills.fetch_add(reply.is_none().into(), Relaxed);
                let reply = reply.unwrap_or_default();
                let faultless = self.race.fault.is_harmless();
                ensure!(
                    !faultless || reply["report"]["state"] == "saved",
                    "with no fault: {reply}"
                );
                ensure!(
                    !faultless || attempt > 1 || reply["report"]["duplicate"] != true,
                    "a false duplicate: {reply}"
                );
                if sent.note_reply(&reply) && !(kind.has_tasks() && random.u8(..8) == 0) {
                    break;
                }
                ensure!(attempt < 500, "{} was never taken: {reply}", sent.task);
                thread::sleep(Duration::from_millis(attempt.min(20)));
            }
        }
        Ok(())
    }

    /// Plays all but the writers: whoever does the damage, and the operator who ends it.
    pub(super) fn damage_and_repair(
        &self,
        histories: &mut [String],
        random: &mut Rng,
    ) -> Result<()> {
        let (scene, fault) = (&self.scene, self.race.fault);
        while !self.over.load(Relaxed) {
            thread::sleep(Duration::from_millis(random.u64(5..60)));
            let n = random.usize(..histories.len());
            let file = self.race.file(n);
            // The steps at which the remedy may be killed.
            let mut steps: &[&str] = &[];
            match fault {
                Fault::FullDisk => {
                    let mut filler = fs::File::create(scene.path("filler"))?;
                    while filler.write_all(&[1; 1 << 16]).is_ok() {}
                    thread::sleep(Duration::from_millis(random.u64(20..100)));
                    fs::remove_file(scene.path("filler"))?;
                }
                Fault::Overwrites => scene.write(&file, "A short report.\n"),
                Fault::KilledRestores => {
                    scene.write(&file, "A short report.\n");
                    steps = &RESTORE;
                }
                Fault::KilledAccepts => {
                    let digit = random.digit(10).to_string();
                    histories[n].replace_range(..1, &digit);
                    fs::File::options()
                        .write(true)
                        .open(scene.path(&file))?
                        .write_all(digit.as_bytes())?;
                    steps = &ACCEPT;
                }
                Fault::Rotations => {
                    let reply = scene.run(&format!("rotate {file}"));
                    ensure!(reply.code == 0, "a rotation failed: {}", reply.stderr);
                }
                // Whoever comes next must finish it.
                Fault::KilledRotations => {
                    let spec = format!("{}=kill", ROTATE[random.usize(..ROTATE.len())]);
                    let reply = scene.faulty(&spec, &format!("rotate {file}"));
                    self.kills.fetch_add((reply.code == KILLED).into(), Relaxed);
                }
                _ => {}
            }
            let Some(remedy) = fault.remedy() else { continue };
            let line = format!("{remedy} {file}");
            if let Some(step) = random.choice(steps)
                && scene.faulty(&format!("{step}=kill"), &line).code == KILLED
            {
                self.kills.fetch_add(1, Relaxed);
            }
            scene.faulty("", &line);
        }
        Ok(())
    }
}
