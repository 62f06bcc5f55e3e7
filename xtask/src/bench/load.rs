//! Many processes, one file.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tsuiki_host::Host;
use tsuiki_host::reply::State;
use tsuiki_host::request::Complete;

use super::{Bench, Samples};
use crate::shell::{npm_install, python, root, target};

/// Each writer's kind, its name, and the reports in a round. The baseline is first.
const WRITERS: [(&str, &str, usize); 5] = [
    ("baseline", "lock, append, fdatasync", 6400),
    ("tsuiki", "tsuiki", 6400),
    ("lockfile", "Node proper-lockfile", 640),
    ("rehash", "Node, rehashing the file", 320),
    ("handler", "Python concurrent-log-handler (no sync)", 6400),
];

pub(super) struct Load {
    pub(super) processes: usize,
    pub(super) name: &'static str,
    /// Reports a second, one for each round.
    rates: Samples,
    /// Each round's rate over the baseline's in that round.
    pub(super) ratios: Samples,
    /// Milliseconds, one for each report.
    latencies: Samples,
}

pub(super) fn measure(bench: &Bench, counts: &[usize], peers: bool) -> Result<Vec<Load>> {
    if peers {
        npm_install(&target("peers"), &["proper-lockfile@4"])?;
        python("peers", "concurrent-log-handler==0.9.*")?;
    }
    let writers = &WRITERS[..if peers { WRITERS.len() } else { 2 }];
    let mut all = Vec::new();
    for &processes in counts {
        let new = |&(_, name, _)| Load {
            processes,
            name,
            rates: Samples::default(),
            ratios: Samples::default(),
            latencies: Samples::default(),
        };
        let mut loads: Vec<_> = writers.iter().map(new).collect();
        for round in 0..bench.rounds {
            for (n, &(kind, _, reports)) in writers.iter().enumerate() {
                let (rate, mut latencies) = race(bench, kind, processes, reports / processes)?;
                loads[n].rates.0.push(rate);
                loads[n].latencies.0.append(&mut latencies);
                let ratio = rate / loads[0].rates.0[round];
                loads[n].ratios.0.push(ratio);
            }
        }
        all.append(&mut loads);
    }
    Ok(all)
}

pub(super) fn table(loads: &[Load]) -> String {
    let rows = loads.iter().map(|Load { processes, name, rates, ratios, latencies }| {
        let [low, rate, high] = [0.0, 0.5, 1.0].map(|share| rates.quantile(share));
        let [p99, longest] = [0.99, 1.0].map(|share| latencies.quantile(share));
        format!("| {processes} | {name} | {rate:.0} | {low:.0} to {high:.0} | {p99:.1} | {longest:.0} | {:.2} |\n", ratios.median())
    });
    let head = "| processes | writer | reports/s | range | p99 ms | longest ms | ratio |\n|--:|---|--:|--:|--:|--:|--:|\n";
    head.to_owned() + &rows.collect::<String>()
}

/// The clock runs from when all writers are ready until the last has finished.
fn race(bench: &Bench, kind: &str, processes: usize, each: usize) -> Result<(f64, Vec<f64>)> {
    let scene = bench.with_tasks(if kind == "tsuiki" { processes * each } else { 0 });
    let start = |n: usize| {
        let mut command = match kind {
            "lockfile" | "rehash" => Command::new("node"),
            "handler" => Command::new(target("python/peers/bin/python")),
            _ => Command::new(std::env::current_exe()?),
        };
        match kind {
            "lockfile" | "rehash" => command
                .arg(root("xtask/workers/peer.cjs"))
                .env("NODE_PATH", target("peers/node_modules")),
            "handler" => command.arg(root("xtask/workers/peer.py")),
            _ => command.args(["bench", "--worker"]),
        };
        command
            .args([kind.to_owned(), (n * each).to_string(), each.to_string()])
            .current_dir(&scene.root);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()
    };
    let line = |child: &mut Child| {
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().context("no stdout")?).read_line(&mut line)?;
        anyhow::Ok(line)
    };
    let mut children = (0..processes).map(start).collect::<io::Result<Vec<_>>>()?;
    children.iter_mut().try_for_each(|child| line(child).map(drop))?;
    let began = Instant::now();
    children
        .iter()
        .try_for_each(|child| child.stdin.as_ref().map_or(Ok(()), |mut it| it.write_all(b"\n")))?;
    let lines = children.iter_mut().map(line).collect::<Result<Vec<_>>>()?;
    let rate = (processes * each) as f64 / began.elapsed().as_secs_f64();
    children.iter_mut().try_for_each(|child| child.wait().map(drop))?;

    let landed = scene.text("a.txt").matches(&scene.text("body.txt")).count();
    ensure!(landed == processes * each, "{kind}: {landed} reports landed");
    let latencies = lines
        .iter()
        .map(|line| serde_json::from_str::<Vec<f64>>(line))
        .collect::<Result<Vec<_>, _>>()?;
    Ok((rate, latencies.concat()))
}

/// One writer process. The peers in `xtask/workers` keep to the same steps.
pub(super) fn work(kind: &str, first: usize, count: usize) -> Result<()> {
    let body = fs::read_to_string("body.txt")?;
    let host = (kind == "tsuiki").then(|| Host::open(Some("home".as_ref()))).transpose()?;
    let (mut file, lock) = (File::options().append(true).open("a.txt")?, File::create("a.lock")?);
    println!("ready");
    io::stdin().read_line(&mut String::new())?;
    let mut latencies = Vec::with_capacity(count);
    for task in first..first + count {
        let start = Instant::now();
        if let Some(host) = &host {
            let done = host.complete(&Complete::new(task.to_string()).summary(&body))?;
            ensure!(done.report.is_some_and(|it| it.state == State::Saved), "{:?}", done.warnings);
        } else {
            lock.lock()?;
            file.write_all(body.as_bytes())?;
            file.sync_data()?;
            lock.unlock()?;
        }
        latencies.push(start.elapsed().as_secs_f64() * 1e3);
    }
    println!("{latencies:.3?}");
    Ok(())
}
