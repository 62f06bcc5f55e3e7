//! A schedule with two to four callers, which reaches the lock and group commit.
//!
//! Each caller has a thread, and some share a `Host`. Only one runs at a time, and they take turns
//! at the fault seam in an order that the seed decides, so a seed always gives the same trace.

mod caller;
mod machine;
mod scheduler;

use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::Duration;
use std::{mem, thread};

use anyhow::{Context, Result, bail};
use caller::Caller;
use fastrand::Rng;
use machine::{CallerHook, Machine, Record};
use tsuiki_host::request::{AddTask, Restore};

use super::Trouble;
use super::site::Site;
use crate::matrix::Tally;
use crate::matrix::check::Sent;

/// How much of the trace a failure shows.
const LINES_SHOWN: usize = 60;

/// Runs the schedule of `seed`, and returns its tally and its trace.
pub(super) fn run(trouble: Trouble, seed: u64) -> Result<Finished> {
    let mut random = Rng::with_seed(seed);
    let mut schedule = Schedule {
        trouble,
        site: Site::new(&mut random),
        callers: random.usize(2..=4),
        now: Duration::ZERO,
        record: Record { random, ..Record::default() },
    };
    let played = schedule.play();
    let Record { tally, trace, sent, .. } = schedule.record;
    let finished =
        Finished { tally: Tally { reports: sent.len() as u64, schedules: 1, ..tally }, trace };
    played.with_context(|| finished.end_of_trace())?;
    Ok(finished)
}

pub(super) struct Finished {
    pub(super) tally: Tally,
    /// Each operation, fault and reply, with its caller and its simulated time.
    trace: Vec<String>,
}

impl Finished {
    fn end_of_trace(&self) -> String {
        let shown = &self.trace[self.trace.len().saturating_sub(LINES_SHOWN)..];
        format!("the trace ends with\n{}\nand then", shown.join("\n"))
    }
}

struct Schedule {
    trouble: Trouble,
    site: Site,
    callers: usize,
    /// The simulated time of the next boot.
    now: Duration,
    record: Record,
}

impl Schedule {
    fn play(&mut self) -> Result<()> {
        self.add_tasks()?;
        for _ in 0..200 {
            self.run_until_power_loss()?;
            self.site.check_store_survived(&self.record.sent)?;
            if !self.record.is_damaged() {
                self.site.check_file_survived(&self.record.sent)?;
            }
            if self.record.sent.iter().all(|sent| sent.report_acknowledged) {
                if self.record.is_damaged() {
                    self.site.open()?.restore(&Restore::new(self.site.file.as_str()))?;
                }
                return self.site.check_delivered(&mut self.record.sent);
            }
        }
        bail!("a report was never taken")
    }

    /// The reports are dealt to the callers in turn.
    fn add_tasks(&mut self) -> Result<()> {
        let host = self.site.open()?;
        let Record { random, sent, .. } = &mut self.record;
        for n in 0..self.callers * random.usize(3..=4) {
            let mut task = AddTask::new("T");
            task.id = Some(format!("t{n}"));
            host.add_task(&task)?;
            sent.push(Sent::new(format!("t{n}"), random.usize(1..400), random));
        }
        Ok(())
    }

    /// Starts all callers anew. The power goes while they run, or else when they have finished.
    fn run_until_power_loss(&mut self) -> Result<()> {
        let record = mem::take(&mut self.record);
        let machine = Arc::new(Machine::new(self.callers, self.now, self.site.disk(), record));
        let (site, trouble) = (&self.site, self.trouble);
        let mut results = Vec::new();
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for caller in 0..self.callers {
                let hook = CallerHook { machine: machine.clone(), caller };
                threads.push(scope.spawn(move || Caller::run(hook, site, trouble)));
            }
            for thread in threads {
                results.push(thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
        });
        self.now = machine.scheduler.now() + Duration::from_secs(1);
        let mut state = machine.state();
        state.lose_power();
        self.record = mem::take(&mut state.record);
        for result in results {
            result?;
        }
        Ok(state.image.take().context("the power is off")?.boot()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_always_gives_the_same_trace() {
        let seeds = std::env::var("TSUIKI_REPLAY_SEEDS").map_or(6, |count| count.parse().unwrap());
        let mut total = Tally::default();
        for trouble in [Trouble::PowerOnly, Trouble::Kills, Trouble::IoErrors] {
            let mut previous = Vec::new();
            for seed in 0..seeds {
                let first = run(trouble, seed).unwrap();
                let second = run(trouble, seed).unwrap();
                assert_eq!(first.trace, second.trace, "{trouble:?}, seed {seed}");
                assert_ne!(first.trace, previous, "the seed decides nothing");
                total += first.tally;
                previous = first.trace;
            }
        }
        assert!(total.batches > 0 && total.served > 0, "no trace went through the inbox");
        assert!(total.shared > 0, "no thread was served by another");
    }
}
