//! One long-lived worker on the library. It prints each answer that it gets, for the ledger.

use std::io::{self, Write};
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};
use tsuiki_core::Period;
use tsuiki_host::request::{Claim, Renew};
use tsuiki_host::{Code, Error, Host};

use crate::matrix::check::Sent;

pub(super) const LEASE: Duration = Duration::from_secs(2);

/// After a call that found no server or no task.
const PAUSE: Duration = Duration::from_millis(100);

/// The report of a task. Every worker that gets the task sends the same one.
pub(super) fn report(seed: u64, task: usize) -> Sent {
    let mut random = Rng::with_seed(seed.wrapping_add(task as u64));
    Sent::new(task.to_string(), random.usize(16..4096), &mut random)
}

/// Claims and completes tasks until it is killed. Its remote and its home are in the environment.
pub(in crate::matrix) fn work(seed: u64) -> Result<()> {
    let host = Host::open(None)?;
    let length = Period::try_from(LEASE)?;
    loop {
        // A name for each claim lets the ledger tell any two leases apart.
        let name = format!("{:x}", fastrand::u64(..));
        let claim = Claim::default().lease(length).worker(&name);
        let (asked, claimed) = until_answered(|| host.claim(&claim));
        let claimed = claimed?;
        let (Some(task), Some(lease)) = (claimed.task, claimed.lease) else {
            thread::sleep(PAUSE);
            continue;
        };
        let number: usize = task.id.parse()?;
        let tell_lease = |asked: u64, is_takeover: bool| {
            tell(number, asked, json!({"lease": name, "is_takeover": is_takeover}))
        };
        tell_lease(asked, lease.takeovers > 0)?;

        // Some tasks are dropped, so that leases run out whatever the faults happen to hit.
        if number.is_multiple_of(50) && lease.takeovers == 0 {
            continue;
        }
        thread::sleep(Duration::from_millis(fastrand::u64(..10)));
        if number.is_multiple_of(3) {
            match until_answered(|| host.renew(&Renew::new(&task.id).worker(&name))) {
                (asked, Ok(_)) => tell_lease(asked, false)?,
                (_, Err(error)) if error.code == Code::LeaseLost => continue,
                (_, Err(error)) => return Err(error.into()),
            }
        }
        let request = report(seed, number).request();
        let (asked, done) = until_answered(|| host.complete(&request));
        tell(number, asked, json!({"completed": done?}))?;
    }
}

/// Repeats `call` until it reaches the server. Returns when the last try began, and its result.
fn until_answered<T>(call: impl Fn() -> Result<T, Error>) -> (u64, Result<T, Error>) {
    loop {
        let asked = now();
        match call() {
            Err(error) if error.code == Code::RemoteUnreachable => thread::sleep(PAUSE),
            result => return (asked, result),
        }
    }
}

/// Prints a line in one write of under 4 KiB, which a pipe takes whole or not at all.
fn tell(task: usize, asked: u64, mut event: Value) -> Result<()> {
    event["task"] = task.into();
    event["asked"] = asked.into();
    event["answered"] = now().into();
    Ok(io::stdout().write_all(format!("{event}\n").as_bytes())?)
}

/// In microseconds. All the machines and the server share this clock.
fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}
