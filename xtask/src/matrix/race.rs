//! A cell with real processes, real files and real kills.

use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{fmt, fs, thread};

use anyhow::{Result, bail, ensure};
use camino::Utf8Path;
use fastrand::Rng;
use serde_json::json;
use tsuiki_host::Host;
use tsuiki_tests::faults::{ACCEPT, DELIVER, KILLED, RESTORE};
use tsuiki_tests::{Scene, history};

use super::Tally;
use super::check::{self, Sent};
use super::writer::{self, Fate, Kind, Writer};
use crate::shell::{Run, cmd, fresh, need, target};

pub(super) struct Race {
    /// Dealt to the writers in turn.
    pub(super) kinds: &'static [Kind],
    pub(super) writers: usize,
    pub(super) files: usize,
    pub(super) reports: usize,
    pub(super) largest: usize,
    pub(super) fault: Fault,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fault {
    None,
    RandomKills,
    RareKills,
    StepKills,
    ShortWrites,
    /// Injected, at chosen writes and commits.
    NoSpace,
    /// A small file system that really fills up, again and again.
    FullDisk,
    FailedIo,
    PausedHolder,
    Overwrites,
    KilledRestores,
    KilledAccepts,
}

impl Fault {
    pub(super) fn kills(self) -> bool {
        matches!(
            self,
            Self::RandomKills
                | Self::RareKills
                | Self::StepKills
                | Self::KilledRestores
                | Self::KilledAccepts
        )
    }

    /// The command that ends the damage that it does.
    fn remedy(self) -> Option<&'static str> {
        match self {
            Self::FailedIo | Self::Overwrites | Self::KilledRestores => Some("restore"),
            Self::KilledAccepts => Some("accept"),
            _ => None,
        }
    }

    fn fate(self, random: &mut Rng) -> Fate {
        let (nth, bytes) = (random.u8(1..4), random.usize(1..200));
        let faults = match self {
            _ if random.u8(..3) == 0 => String::new(),
            // Long-lived workers must live to meet in each other's inboxes.
            Self::RareKills if random.u8(..8) > 0 => String::new(),
            Self::RandomKills | Self::RareKills => {
                let scale = 1 << random.u8(9..16);
                return Fate {
                    kill_after: Some(Duration::from_micros(random.u64(..scale))),
                    ..Fate::default()
                };
            }
            Self::StepKills | Self::KilledRestores | Self::KilledAccepts if random.bool() => {
                format!("{}=kill", DELIVER[random.usize(..DELIVER.len())])
            }
            Self::StepKills if random.bool() => format!("write#1={bytes},write#2=kill"),
            Self::StepKills => format!("commit#{nth}=kill"),
            Self::ShortWrites => format!("write#1={bytes},write#2={nth}"),
            Self::NoSpace if random.bool() => format!("write#1={bytes},write#2=full"),
            Self::NoSpace => format!("commit#{nth}=full,commit#{}=full", nth + 1),
            Self::FailedIo => {
                ["write=fail", "sync=fail", "sync-store=fail", "commit#2=fail", "commit#3=fail"]
                    [random.usize(..5)]
                .into()
            }
            _ => String::new(),
        };
        Fate { faults, kill_after: None }
    }
}

impl fmt::Display for Race {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kinds: Vec<_> = self.kinds.iter().map(|kind| format!("{kind:?}")).collect();
        kinds.dedup();
        let Self { writers, files, largest, fault, .. } = self;
        let files = if *files == 1 { "1 file".into() } else { format!("{files} files") };
        write!(f, "{writers} x {}, {files}, to {} KiB", kinds.join("+"), largest >> 10)?;
        if *fault == Fault::None { Ok(()) } else { write!(f, ", {fault:?}") }
    }
}

impl Race {
    pub(super) fn run_as_cell(&self, number: usize, seed: u64) -> Result<Tally> {
        let folder = fresh(target("matrix"))?;
        if self.fault != Fault::FullDisk {
            return self.run(seed, &folder);
        }
        need("bwrap", "bubblewrap 0.7 or later")?;
        let (xtask, line) = (
            std::env::current_exe()?,
            "bwrap --dev-bind / / --size 33554432 --tmpfs {} {} matrix --cell {} --seed {} --disk {}",
        );
        cmd!(line, folder, xtask.display(), number, seed, folder).run()?;
        Ok(Tally { reports: self.reports as u64, ..Tally::default() })
    }

    pub(super) fn run(&self, seed: u64, folder: &Utf8Path) -> Result<Tally> {
        let (scene, mut random) = (Scene::within(folder, writer::program()), Rng::with_seed(seed));
        let mut sent: Vec<_> = (0..self.reports)
            .map(|n| Sent::new(format!("t{n}"), self.size(n, &mut random), &mut random))
            .collect();
        let mut histories = vec![history(500); self.files];
        for (n, history) in histories.iter().enumerate() {
            scene.write(&self.file(n), history);
            scene.run(&format!("target add {0} --session {0}", self.file(n))).exited(0);
        }
        let tasks = (0..self.reports)
            .map(|n| json!({"id": format!("t{n}"), "title": "T", "session": self.file(n)}));
        scene.write(
            "tasks.json",
            json!(
                tasks
                    .chain([json!({"id": "p", "title": "T", "session": self.file(0)})])
                    .collect::<Vec<_>>()
            )
            .to_string(),
        );
        scene.run("task import tasks.json").exited(0);

        let world = World {
            race: self,
            host: Host::open(Some(&scene.path("home")))?,
            scene,
            kills: 0.into(),
            over: false.into(),
        };
        let holder = (self.fault == Fault::PausedHolder)
            .then(|| world.scene.pause("deliver.planned", "complete p --summary P."));
        let mut shares: Vec<Vec<_>> = (0..self.writers).map(|_| Vec::new()).collect();
        sent.iter_mut()
            .enumerate()
            .for_each(|(n, sent)| shares[n % self.writers].push((self.file(n), sent)));
        thread::scope(|scope| {
            let (world, histories, mut forked) = (&world, &mut histories, random.fork());
            let meddler = scope.spawn(move || world.meddle(histories, &mut forked));
            let writers = shares.into_iter().enumerate().map(|(n, share)| {
                let mut random = random.fork();
                scope.spawn(move || world.write(self.kind(n), share, &mut random))
            });
            let writers: Vec<_> = writers.collect();
            if let Some(holder) = holder {
                thread::sleep(Duration::from_secs(11));
                let untouched = world.scene.text(&self.file(0)) == history(500);
                holder.resume();
                world.over.store(true, Relaxed);
                ensure!(untouched, "someone wrote without the lock");
            }
            let results: Vec<_> = writers.into_iter().map(|writer| writer.join()).collect();
            world.over.store(true, Relaxed);
            results
                .into_iter()
                .chain([meddler.join()])
                .try_for_each(|it| it.unwrap_or_else(|_| bail!("a thread panicked")))
        })?;
        self.judge(&world.scene, &histories, &mut sent)?;
        Ok(Tally { reports: self.reports as u64, kills: world.kills.into_inner(), schedules: 0 })
    }

    fn judge(&self, scene: &Scene, histories: &[String], sent: &mut [Sent]) -> Result<()> {
        match self.fault.remedy() {
            Some(remedy) => {
                (0..self.files).for_each(|n| drop(scene.run(&format!("{remedy} {}", self.file(n)))))
            }
            None => ensure!(
                !scene.run("events").stdout.contains("TARGET_DAMAGED"),
                "FALSE ALARM: damage was reported"
            ),
        }
        scene.run("flush");
        for record in scene.run("log --json").lines() {
            let task = sent.iter_mut().find(|sent| record["task"] == sent.task);
            task.map(|sent| sent.hear(&json!({ "report": record })));
        }
        let tidy = self.fault == Fault::None;
        for (n, history) in histories.iter().enumerate() {
            check::file(
                &scene.bytes(&self.file(n)),
                history.as_bytes(),
                sent.iter().skip(n).step_by(self.files),
                tidy,
            )?;
        }
        let with_tasks =
            sent.iter().enumerate().filter(|(n, _)| self.kind(n % self.writers).has_tasks());
        let [verified, status] =
            ["verify --json", "status --json"].map(|line| scene.run(line).json);
        check::store(
            &scene.run("task list --json").lines(),
            &status,
            &verified,
            with_tasks.map(|(_, sent)| sent),
        )
    }

    fn kind(&self, writer: usize) -> Kind {
        self.kinds[writer % self.kinds.len()]
    }

    fn file(&self, report: usize) -> String {
        format!("f{}.txt", report % self.files)
    }

    /// Both extremes, and between them every order of magnitude alike.
    fn size(&self, report: usize, random: &mut Rng) -> usize {
        [1, self.largest]
            .get(report)
            .copied()
            .unwrap_or_else(|| (self.largest as f64).powf(random.f64()) as usize)
    }
}

struct World<'a> {
    race: &'a Race,
    scene: Scene,
    host: Host,
    kills: AtomicU64,
    over: AtomicBool,
}

impl World<'_> {
    /// Sends each report until it is taken, as an orchestrator would, and some once more.
    fn write(&self, kind: Kind, share: Vec<(String, &mut Sent)>, random: &mut Rng) -> Result<()> {
        let mut writer = Writer::new(kind, &self.scene, &self.host);
        for (file, sent) in share {
            for attempt in 1.. {
                let reply = writer.send(sent, &file, &self.race.fault.fate(random))?;
                self.kills.fetch_add(reply.is_none().into(), Relaxed);
                let reply = reply.unwrap_or_default();
                let calm = self.race.fault == Fault::None;
                ensure!(!calm || reply["report"]["state"] == "saved", "with no fault: {reply}");
                ensure!(
                    !calm || attempt > 1 || reply["report"]["duplicate"] != true,
                    "a false duplicate: {reply}"
                );
                if sent.hear(&reply) && !(kind.has_tasks() && random.u8(..8) == 0) {
                    break;
                }
                ensure!(attempt < 500, "{} was never taken: {reply}", sent.task);
                thread::sleep(Duration::from_millis(attempt.min(20)));
            }
        }
        Ok(())
    }

    /// Plays all but the writers: whoever does the damage, and the operator who ends it.
    fn meddle(&self, histories: &mut [String], random: &mut Rng) -> Result<()> {
        let (scene, fault) = (&self.scene, self.race.fault);
        while !self.over.load(Relaxed) {
            thread::sleep(Duration::from_millis(random.u64(5..60)));
            let n = random.usize(..histories.len());
            let (file, mut steps) = (self.race.file(n), &[][..]);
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
                _ => {}
            }
            let Some(remedy) = fault.remedy() else { continue };
            let kill = random.choice(steps).map(|step| format!("{step}=kill"));
            for faults in kill.iter().map(String::as_str).chain([""]) {
                let killed = scene.faulty(faults, &format!("{remedy} {file}")).code == KILLED;
                self.kills.fetch_add(killed.into(), Relaxed);
            }
        }
        Ok(())
    }
}
