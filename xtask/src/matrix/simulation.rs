//! Cells that run the product on a simulated disk, which can lose power.
//!
//! A *schedule* is one run of calls and faults, all chosen by one seed. To add a kind of schedule,
//! write a function from a seed to a [`Tally`] and give it a variant of [`Simulation`].

mod disk;
mod group;
mod redact;
mod seam;
mod single;
mod site;
mod spool;

use std::ops::Range;
use std::panic::resume_unwind;
use std::{fmt, thread};

use anyhow::{Result, anyhow};

use super::{Failure, Tally};

#[derive(Debug, Clone, Copy)]
pub(super) enum Simulation {
    OneCaller(Trouble),
    /// Two to four callers, who meet at the lock and in the inbox.
    SeveralCallers(Trouble),
    /// Senders that never try again, with kills too.
    Spool,
    /// A redaction that is repeated until it ends, with kills too.
    Redact,
    /// One caller who rotates, with kills and I/O errors too.
    Rotation,
}

/// What happens besides power loss. Each includes the ones before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trouble {
    PowerOnly,
    /// Kills, which leave unsynced data for a later power loss. With one caller, an outside
    /// writer too.
    Kills,
    IoErrors,
    /// Overwrites, edits and deletions, and so crashes during recovery. With one caller only.
    Damage,
}

/// In fewer schedules than this, callers may miss each other by chance.
const ENOUGH_TO_MEET: u64 = 20;

impl Simulation {
    pub(super) fn default_schedules(self) -> u64 {
        match self {
            Self::OneCaller(_) | Self::Spool => 400,
            Self::Redact => 100,
            Self::Rotation => 150,
            Self::SeveralCallers(_) => 60,
        }
    }

    /// Runs one schedule for each seed, spread over the cores.
    pub(super) fn run(self, seeds: Range<u64>) -> Result<Tally, Failure> {
        let threads = thread::available_parallelism().map_or(1, Into::into);
        let mut tally = Tally::default();
        thread::scope(|scope| {
            let mut workers = Vec::new();
            for n in 0..threads {
                let share = seeds.clone().skip(n).step_by(threads);
                workers.push(scope.spawn(move || self.run_each(share)));
            }
            for worker in workers {
                tally += worker.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            }
            Ok(())
        })?;
        let must_meet =
            matches!(self, Self::SeveralCallers(_)) && tally.schedules >= ENOUGH_TO_MEET;
        if must_meet && (tally.batches == 0 || tally.served == 0 || tally.shared == 0) {
            let Tally { batches, served, shared, schedules, .. } = tally;
            let error = anyhow!(
                "group commit was not reached: {batches} batches, {served} served, {shared} shared"
            );
            return Err(Failure { seed: seeds.start, schedules, error });
        }
        Ok(tally)
    }

    fn run_each(self, seeds: impl Iterator<Item = u64>) -> Result<Tally, Failure> {
        let mut tally = Tally::default();
        for seed in seeds {
            let result = match self {
                Self::Redact => redact::run(seed),
                Self::Spool => spool::run(seed),
                Self::Rotation => single::run_rotating(seed),
                Self::OneCaller(trouble) => single::run(trouble, seed),
                Self::SeveralCallers(trouble) => group::run(trouble, seed).map(|run| run.tally),
            };
            tally += result.map_err(|error| Failure { seed, schedules: 1, error })?;
        }
        Ok(tally)
    }
}

impl fmt::Display for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Redact => write!(f, "power loss and kills, during a redaction"),
            Self::Spool => write!(f, "power loss and kills, through the spool"),
            Self::Rotation => write!(f, "power loss, kills and I/O errors, with rotations"),
            Self::OneCaller(trouble) => write!(f, "power loss, {trouble:?}"),
            Self::SeveralCallers(trouble) => write!(f, "power loss, 2 to 4 callers, {trouble:?}"),
        }
    }
}
