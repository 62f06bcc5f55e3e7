//! Seeded schedules of calls and crashes on the simulated [`Disk`].

use std::io::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use camino::Utf8PathBuf;
use fastrand::Rng;
use serde_json::{Value, json};
use tsuiki_core::fault;
use tsuiki_host::request::{AddTask, Claim, Complete, Restore, Verify};
use tsuiki_host::{Error, Host};
use tsuiki_tests::{Scene, history};

use super::check::{self, Sent};
use super::disk::{self, Disk, Image};
use super::machine::{Blow, Crash, Machine, RUNNING, Running, machine};
use super::{Failure, Tally};

/// What happens besides power loss. Each takes in the ones before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trouble {
    PowerOnly,
    /// Kills, which leave unsynced data for a later power loss, and an outside writer.
    Kills,
    IoErrors,
    /// Overwrites, edits and deletions, and so crashes during recovery.
    Damage,
}

pub(super) fn run(trouble: Trouble, seeds: Range<u64>) -> Result<Tally, Failure> {
    assert!(fault::install(&Machine), "the matrix needs a build with debug assertions");
    let threads = thread::available_parallelism().map_or(1, Into::into);
    thread::scope(|scope| {
        let runs = (0..threads).map(|n| {
            let mut seeds = seeds.clone().skip(n).step_by(threads);
            scope.spawn(move || {
                seeds.try_fold(Tally::default(), |mut tally, seed| {
                    tally += Schedule::run(trouble, seed).map_err(|error| Failure(seed, error))?;
                    Ok(tally)
                })
            })
        });
        runs.collect::<Vec<_>>().into_iter().try_fold(Tally::default(), |mut tally, run| {
            tally += run.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            Ok(tally)
        })
    })
}

struct Schedule {
    trouble: Trouble,
    random: Rng,
    scene: Scene,
    file: Utf8PathBuf,
    home: Utf8PathBuf,
    host: Option<Host>,
    history: String,
    sent: Vec<Sent>,
    /// The file has been damaged, and no remedy has returned since.
    damaged: bool,
    /// The latest damage was an overwrite.
    overwritten: bool,
    /// Text that replaced the file, and has no other copy.
    intruders: Vec<String>,
    story: Vec<String>,
}

impl Schedule {
    fn run(trouble: Trouble, seed: u64) -> Result<Tally> {
        let (mut random, memory) = (Rng::with_seed(seed), std::path::Path::new("/dev/shm"));
        let scene = if memory.is_dir() { Scene::within(memory, "") } else { Scene::new("") };
        let (file, home) = (scene.path("a.txt"), scene.path("home"));
        let history = history([0, 3, 200][random.usize(..3)]);
        if !history.is_empty() {
            scene.write("a.txt", &history);
        }
        scene.write(
            "home/config.toml",
            format!("default_target = '{file}'\n[[targets]]\npath = '{file}'\n"),
        );
        let host = Some(Host::open(Some(&home))?);
        let disk = Disk::new(&file, &home);
        RUNNING.set(Some(Running {
            disk,
            file: file.clone(),
            random: random.fork(),
            blow: None,
            image: None,
            sync_failed: false,
        }));
        let (sent, intruders, story) = Default::default();
        let mut schedule = Self {
            trouble,
            random,
            scene,
            file,
            home,
            host,
            history,
            sent,
            damaged: false,
            overwritten: false,
            intruders,
            story,
        };
        let played = schedule.play().with_context(|| schedule.story.join(", "));
        RUNNING.set(None);
        played.map(|()| Tally { reports: schedule.sent.len() as u64, kills: 0, schedules: 1 })
    }

    fn play(&mut self) -> Result<()> {
        let count = self.random.usize(2..5);
        for n in 0..count {
            let mut task = AddTask::new("T");
            task.id = Some(format!("t{n}"));
            self.insist("add", Trouble::Kills.min(self.trouble), |host| {
                host.add_task(&task).map(|it| json!(it))
            })?;
        }
        if self.random.u8(..4) == 0
            && let Some(reply) = self.attempt("claim", Trouble::PowerOnly, |host| {
                host.claim(&Claim::default()).map(|it| json!(it))
            })?
        {
            self.lose_power()?;
            let task = Host::open(Some(&self.home))?.show_task("t0")?.task;
            ensure!(json!(task) == reply["task"], "DOUBLED: a claimed task is pending again");
        }
        // A caller whose call died comes back later, after others have had their turn.
        let mut unsent: Vec<_> = (0..count)
            .map(|n| Sent::new(format!("t{n}"), self.random.usize(1..400), &mut self.random))
            .collect();
        for _ in 0..200 {
            let Some(at) = self.random.choice(0..unsent.len()) else { break };
            let mut request = Complete::new(&unsent[at].task).summary(&unsent[at].body);
            request.ok = unsent[at].ok;
            let reply = self.attempt(&request.task, self.trouble, |host| {
                host.complete(&request).map(|it| json!(it))
            })?;
            if unsent[at].hear(&reply.unwrap_or_default()) {
                self.sent.push(unsent.swap_remove(at));
            }
            match self.random.u8(..8) {
                0 => self.lose_power()?,
                1 => drop(self.attempt("verify", self.trouble, |host| {
                    host.verify(&Verify::default()).map(|it| json!(it))
                })?),
                2..5 if self.trouble == Trouble::Damage && !self.damaged => self.damage()?,
                _ if self.damaged => self.restore()?,
                _ => {}
            }
        }
        ensure!(unsent.is_empty(), "a report was never taken");
        if self.damaged {
            self.restore()?;
        }
        self.lose_power()?;
        self.judge()
    }

    fn damage(&mut self) -> Result<()> {
        let (kind, path) = (self.random.u8(..3), self.file.to_string());
        if kind == 0 && !self.history.is_empty() {
            self.overwritten = false;
            self.history.replace_range(..1, &self.random.alphabetic().to_string());
            fs::File::options()
                .write(true)
                .open(&self.file)?
                .write_all(&self.history.as_bytes()[..1])?;
            machine(|it| it.disk.replaced());
            self.damaged = true;
            // A failed sync calls for `restore`, which would undo the edit.
            self.insist("edit, accept", Trouble::Kills, |host| {
                host.accept(&path).map(|it| json!(it))
            })?;
            self.damaged = false;
            return Ok(());
        }
        self.overwritten = kind != 1;
        self.story.push(if self.overwritten { "overwrite" } else { "delete" }.into());
        // Without a history the last one may have been adopted as an append, and not for good.
        if self.history.is_empty() {
            self.intruders.clear();
        }
        if !self.overwritten {
            fs::remove_file(&self.file)?;
        } else {
            self.intruders.push(format!("Intruder {}.\n", self.story.len()));
            self.scene.write("a.txt", self.intruders.last().context("just pushed")?);
        }
        machine(|it| it.disk.replaced());
        self.needs_restoring();
        Ok(())
    }

    /// If a power loss has undone an entry's mark, a restore appends it anew, maybe elsewhere.
    fn needs_restoring(&mut self) {
        self.damaged = true;
        self.sent.iter_mut().for_each(|sent| sent.receipts.clear());
    }

    fn restore(&mut self) -> Result<()> {
        let request = Restore::new(self.file.as_str());
        while self.damaged {
            let reply = self.insist("restore", self.trouble, |host| {
                host.restore(&request).map(|it| json!(it))
            })?;
            // The delivery that follows it may have met with a failed sync.
            self.damaged = reply["warnings"] != json!([]);
        }
        Ok(())
    }

    /// Repeats a call until it is answered.
    fn insist(
        &mut self,
        name: &str,
        trouble: Trouble,
        call: impl Fn(&Host) -> Result<Value, Error>,
    ) -> Result<Value> {
        for _ in 0..100 {
            if let Some(reply) = self.attempt(name, trouble, &call)? {
                return Ok(reply);
            }
        }
        bail!("{name} never succeeded")
    }

    /// Makes a call, on which at most one blow falls.
    fn attempt(
        &mut self,
        name: &str,
        trouble: Trouble,
        call: impl Fn(&Host) -> Result<Value, Error>,
    ) -> Result<Option<Value>> {
        let blows: &[_] = match trouble {
            Trouble::PowerOnly => &[Blow::PowerLoss],
            // Text that a power loss garbles before the file was ever seen is no text.
            Trouble::Kills if name == "add" => &[Blow::PowerLoss, Blow::Kill],
            Trouble::Kills => &[Blow::PowerLoss, Blow::Kill, Blow::OutsideAppend],
            _ => &[Blow::PowerLoss, Blow::Kill, Blow::OutsideAppend, Blow::IoError, Blow::IoError],
        };
        let blow = (
            blows[self.random.usize(..blows.len())],
            self.random.u32(..if name == "restore" { 45 } else { 24 }),
        );
        machine(|it| it.blow = Some(blow));
        let host = self.host.take().map_or_else(|| Host::open(Some(&self.home)), Ok)?;
        let result = catch_unwind(AssertUnwindSafe(|| call(&host)));
        let struck = machine(|it| it.blow.take().is_none());
        self.story.push(if struck { format!("{name} {blow:?}") } else { name.into() });
        if machine(|it| std::mem::take(&mut it.sync_failed)) {
            self.needs_restoring();
        }
        let excused = self.damaged || (struck && blow.0 == Blow::IoError);
        match result {
            Err(panic) if !panic.is::<Crash>() => bail!("the product panicked"),
            Err(_) => {
                drop(host);
                machine(|it| it.image.take())
                    .map(|image| self.boot(image))
                    .transpose()
                    .map(|_| None)
            }
            Ok(reply) => {
                self.host = Some(host);
                let said =
                    reply.clone().unwrap_or_else(|error| json!({ "error": error })).to_string();
                ensure!(
                    excused || !(said.contains("\"reason\":\"") || reply.is_err()),
                    "FALSE ALARM: {said}"
                );
                Ok(reply.ok())
            }
        }
    }

    fn lose_power(&mut self) -> Result<()> {
        self.story.push("power loss".into());
        let image = machine(|it| it.disk.lose_power(&mut it.random));
        self.host = None;
        self.boot(image)
    }

    /// What was answered as saved must be in the file even before anything recovers.
    fn boot(&mut self, image: Image) -> Result<()> {
        image.boot()?;
        machine(|it| it.disk = Disk::new(&self.file, &self.home));
        let (file, history) = (disk::read(&self.file), self.history.as_bytes());
        if !self.damaged {
            return check::file(
                &file,
                history,
                self.sent.iter().filter(|it| !it.receipts.is_empty()),
                false,
            );
        }
        if self.overwritten && !file.starts_with(b"Intruder") && !file.starts_with(history) {
            let accepted = Host::open(Some(&self.home))?.accept(self.file.as_str());
            ensure!(accepted.is_err(), "half a restore passed for somebody's edit");
        }
        Ok(())
    }

    fn judge(&mut self) -> Result<()> {
        let (host, mut tasks) = (Host::open(Some(&self.home))?, Vec::new());
        host.flush()?;
        let (verified, status) = (json!(host.verify(&Verify::default())?), json!(host.status()?));
        for sent in &mut self.sent {
            let shown = json!(host.show_task(&sent.task)?);
            sent.hear(&json!({ "report": shown["reports"][0] }));
            tasks.push(shown["task"].clone());
        }
        check::store(&tasks, &status, &verified, &self.sent)
            .context("FALSE ALARM, or a lost outcome")?;
        check::file(&disk::read(&self.file), self.history.as_bytes(), &self.sent, false)?;
        let kept: Vec<_> = disk::copies(&self.home)
            .chain([self.file.clone()])
            .flat_map(|it| disk::read(&it))
            .collect();
        let lost = self
            .intruders
            .iter()
            .find(|text| memchr::memmem::find(&kept, text.as_bytes()).is_none());
        ensure!(lost.is_none(), "LOST: no copy is left of {lost:?}");
        Ok(())
    }
}
