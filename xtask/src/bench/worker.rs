//! One writer process. The peers in `xtask/workers` keep to the same steps.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::time::Instant;
use std::{panic, thread};

use anyhow::{Result, bail, ensure};
use tsuiki_host::Host;
use tsuiki_host::reply::{Completed, State};
use tsuiki_host::request::Complete;

/// Its arguments are its kind, its first task, how many, its threads and its reports for each call.
pub(super) fn work(arguments: &[String]) -> Result<()> {
    let [kind, numbers @ ..] = arguments else { bail!("no kind") };
    let numbers = numbers.iter().map(|it| it.parse()).collect::<Result<Vec<usize>, _>>()?;
    let [mut first, mut count, threads, per_call] = numbers[..] else { bail!("not four numbers") };
    let body = &fs::read_to_string("body.txt")?;
    let host = &(kind != "baseline").then(|| Host::open(Some("home".as_ref()))).transpose()?;
    if let Some(host) = host
        && kind == "remote"
    {
        // A handle connects at its first call.
        complete_tasks(host, body, first..first + 1, 1)?;
        (first, count) = (first + 1, count - 1);
    }
    println!("ready");
    io::stdin().read_line(&mut String::new())?;

    let each = count / threads;
    let write = |thread: usize| match host {
        Some(host) => {
            let first = first + thread * each;
            complete_tasks(host, body, first..first + each, per_call)
        }
        None => lock_and_append(body, each),
    };
    let mut latencies = Vec::new();
    thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|n| scope.spawn(move || write(n))).collect();
        for thread in threads {
            latencies.extend(thread.join().unwrap_or_else(|bug| panic::resume_unwind(bug))?);
        }
        anyhow::Ok(())
    })?;
    println!("{latencies:.3?}");
    Ok(())
}

/// Returns the milliseconds of each call.
pub(super) fn complete_tasks(
    host: &Host,
    body: &str,
    tasks: Range<usize>,
    per_call: usize,
) -> Result<Vec<f64>> {
    let request = |task: usize| Complete::new(task.to_string()).summary(body);
    let mut latencies = Vec::new();
    for first in tasks.clone().step_by(per_call) {
        let start = Instant::now();
        if per_call == 1 {
            check_saved(host.complete(&request(first))?)?;
        } else {
            let requests: Vec<_> = (first..tasks.end).take(per_call).map(request).collect();
            for reply in host.complete_many(&requests) {
                check_saved(reply?)?;
            }
        }
        latencies.push(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(latencies)
}

pub(super) fn check_saved(done: Completed) -> Result<()> {
    ensure!(done.report.is_some_and(|it| it.state == State::Saved), "{:?}", done.warnings);
    Ok(())
}

/// The baseline. Returns the milliseconds of each report.
fn lock_and_append(body: &str, count: usize) -> Result<Vec<f64>> {
    let mut file = File::options().append(true).open("a.txt")?;
    let lock = File::create("a.lock")?;
    let mut latencies = Vec::new();
    for _ in 0..count {
        let start = Instant::now();
        lock.lock()?;
        file.write_all(body.as_bytes())?;
        file.sync_data()?;
        lock.unlock()?;
        latencies.push(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(latencies)
}
