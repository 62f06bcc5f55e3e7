//! A schedule in which each report is sent once, through the spool, while the power keeps failing.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use fastrand::Rng;
use tsuiki_fault::{Hook, Op};
use tsuiki_host::Home;
use tsuiki_host::hand_in::{HandIn, NewTask, SpooledReport};

use super::disk::{self, Disk, Image};
use super::seam;
use super::site::Site;
use crate::matrix::Tally;
use crate::matrix::check::Sent;

pub(super) fn run(seed: u64) -> Result<Tally> {
    let mut random = Rng::with_seed(seed);
    let site = Site::new(&mut random);
    let home = site.open()?.home().clone();
    let state = State::boot(&site, random.fork());
    let machine = Arc::new(Machine(Mutex::new(state)));
    let _attached = seam::attach(machine.clone());

    let mut sent = Vec::new();
    for n in 0..random.usize(2..5) {
        let report = Sent::new(format!("t{n}"), random.usize(1..2000), &mut random);
        let spooled = to_spool(&report, &mut random);
        // A sender that died before the spool had its report was promised nothing, and tries again.
        let mut is_spooled = false;
        while !is_spooled {
            machine.call(&site, &mut random, || send(&site, &home, &spooled, &mut is_spooled))?;
        }
        sent.push(report);
        if random.bool() {
            machine.call(&site, &mut random, || Ok(site.open()?.flush().map(drop)?))?;
        }
    }
    // A removal that was not synced lets the first power loss bring a file back.
    for _ in 0..2 {
        site.check_delivered(&mut sent)?;
        let mut state = machine.state();
        state.lose_power().boot(&site)?;
        *state = State::boot(&site, random.fork());
    }
    ensure!(files(&site.home.join("spool")).is_empty(), "text is left in the spool");
    Ok(Tally { reports: sent.len() as u64, schedules: 1, ..Tally::default() })
}

fn to_spool(report: &Sent, random: &mut Rng) -> SpooledReport {
    SpooledReport {
        task: report.task.clone(),
        register: Some(NewTask { title: "T".into(), session: None, target: None }),
        ok: report.ok,
        summary: Some(report.body.clone()),
        unless_last: random.bool(),
        ..SpooledReport::default()
    }
}

fn send(site: &Site, home: &Home, report: &SpooledReport, is_spooled: &mut bool) -> Result<()> {
    let hand_in = HandIn::begin(home, report.clone());
    *is_spooled = true;
    hand_in.finish(&site.open()?)?;
    Ok(())
}

struct Machine(Mutex<State>);

struct State {
    disk: Disk,
    random: Rng,
    spool: Utf8PathBuf,
    /// The names in the spool as of its last sync.
    names: BTreeSet<Utf8PathBuf>,
    /// Each spool file as of its last sync, by its name without the extension that a rename changes.
    synced: HashMap<Utf8PathBuf, Vec<u8>>,
    /// How many operations succeed before the next crash.
    crash_after: Option<u32>,
    /// What the disk held, if that crash was a power loss.
    lost: Option<Remains>,
}

/// What a power loss leaves.
struct Remains {
    image: Image,
    spool: HashMap<Utf8PathBuf, Vec<u8>>,
}

impl Machine {
    /// Each simulated crash poisons the mutex, and leaves the state sound.
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a call that is likely to crash, and starts the machine again if it lost power.
    fn call(&self, site: &Site, random: &mut Rng, call: impl FnOnce() -> Result<()>) -> Result<()> {
        self.state().crash_after = Some(random.u32(..40));
        seam::unless_crashed(call)?.transpose()?;
        let mut state = self.state();
        state.crash_after = None;
        if let Some(remains) = state.lost.take() {
            remains.boot(site)?;
            *state = State::boot(site, random.fork());
        }
        Ok(())
    }
}

impl State {
    /// All that is there now counts as durable.
    fn boot(site: &Site, random: Rng) -> Self {
        let spool = site.home.join("spool");
        let names = files(&spool);
        let synced = names.iter().map(|path| (path.with_extension(""), disk::read(path))).collect();
        Self { disk: site.disk(), random, spool, names, synced, crash_after: None, lost: None }
    }

    /// The spool has its old names or its new ones, and unsynced text is cut short.
    fn lose_power(&mut self) -> Remains {
        let names = if self.random.bool() { self.names.clone() } else { files(&self.spool) };
        let mut spool = HashMap::new();
        for path in names {
            let content = self.synced.get(&path.with_extension("")).cloned().unwrap_or_else(|| {
                let mut unsynced = disk::read(&path);
                unsynced.truncate(self.random.usize(..=unsynced.len()));
                unsynced
            });
            spool.insert(path, content);
        }
        Remains { image: self.disk.lose_power(&mut self.random), spool }
    }
}

impl Remains {
    fn boot(self, site: &Site) -> io::Result<()> {
        files(&site.home.join("spool")).into_iter().try_for_each(fs::remove_file)?;
        for (path, content) in self.spool {
            fs::write(path, content)?;
        }
        self.image.boot()
    }
}

impl Hook for Machine {
    fn before(&self, _: Op<'_>) -> io::Result<()> {
        let mut state = self.state();
        match &mut state.crash_after {
            None => {}
            Some(0) => {
                state.crash_after = None;
                // Or else only a kill, which leaves unsynced data for a later power loss.
                if state.random.u8(..3) > 0 {
                    state.lost = Some(state.lose_power());
                }
                seam::crash()
            }
            Some(left) => *left -= 1,
        }
        Ok(())
    }

    fn after(&self, op: Op<'_>) {
        let mut state = self.state();
        match op {
            Op::Sync(path) if path.starts_with(&state.spool) => {
                state.synced.insert(path.with_extension(""), disk::read(path));
            }
            Op::SyncName(path) if path.starts_with(&state.spool) => {
                state.names = files(&state.spool);
            }
            _ => state.disk.done(op),
        }
    }
}

fn files(folder: &Utf8Path) -> BTreeSet<Utf8PathBuf> {
    folder.read_dir_utf8().into_iter().flatten().flatten().map(|it| it.into_path()).collect()
}
