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

/// A way to append reports.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writer {
    Baseline,
    Tsuiki,
    NodeLockfile,
    NodeRehash,
    PythonHandler,
}

impl Writer {
    /// As shown in the table and the chart.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Baseline => "lock, append, fdatasync",
            Self::Tsuiki => "tsuiki",
            Self::NodeLockfile => "Node proper-lockfile",
            Self::NodeRehash => "Node, rehashing the file",
            Self::PythonHandler => "Python concurrent-log-handler (no sync)",
        }
    }

    /// As passed to a worker process.
    fn kind(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Tsuiki => "tsuiki",
            Self::NodeLockfile => "lockfile",
            Self::NodeRehash => "rehash",
            Self::PythonHandler => "handler",
        }
    }

    /// The slow writers get fewer.
    fn reports_per_round(self) -> usize {
        match self {
            Self::Baseline | Self::Tsuiki | Self::PythonHandler => 6400,
            Self::NodeLockfile => 640,
            Self::NodeRehash => 320,
        }
    }

    /// A worker process that writes `count` reports, for the tasks from `first` on.
    fn command(self, first: usize, count: usize) -> Result<Command> {
        let mut command;
        match self {
            Self::Baseline | Self::Tsuiki => {
                command = Command::new(std::env::current_exe()?);
                command.args(["bench", "--worker"]);
            }
            Self::NodeLockfile | Self::NodeRehash => {
                command = Command::new("node");
                command.arg(root("xtask/workers/peer.cjs"));
                command.env("NODE_PATH", target("peers/node_modules"));
            }
            Self::PythonHandler => {
                command = Command::new(target("python/peers/bin/python"));
                command.arg(root("xtask/workers/peer.py"));
            }
        }
        command.args([self.kind(), &first.to_string(), &count.to_string()]);
        Ok(command)
    }
}

/// The measurements of one writer with one number of processes.
pub(super) struct Load {
    pub(super) processes: usize,
    pub(super) writer: Writer,
    /// Reports a second, one for each round.
    rates: Samples,
    /// Each round's rate over the baseline's in that round.
    pub(super) ratios: Samples,
    /// Milliseconds, one for each report.
    latencies: Samples,
}

/// Installs the other projects' writers, and returns them.
pub(super) fn install_peers() -> Result<[Writer; 3]> {
    npm_install(&target("peers"), &["proper-lockfile@4"])?;
    python("peers", "concurrent-log-handler==0.9.*")?;
    Ok([Writer::NodeLockfile, Writer::NodeRehash, Writer::PythonHandler])
}

/// Measures each of `writers` with each number of processes. The first is the baseline.
pub(super) fn measure(bench: &Bench, counts: &[usize], writers: &[Writer]) -> Result<Vec<Load>> {
    let mut all = Vec::new();
    for &processes in counts {
        let new = |&writer| Load {
            processes,
            writer,
            rates: Samples::default(),
            ratios: Samples::default(),
            latencies: Samples::default(),
        };
        let mut loads: Vec<_> = writers.iter().map(new).collect();
        for _ in 0..bench.rounds {
            let mut baseline_rate = None;
            for load in &mut loads {
                let Round { rate, latencies } = run_round(bench, load.writer, processes)?;
                load.rates.0.push(rate);
                load.ratios.0.push(rate / *baseline_rate.get_or_insert(rate));
                load.latencies.0.extend(latencies);
            }
        }
        all.append(&mut loads);
    }
    Ok(all)
}

pub(super) fn table(loads: &[Load]) -> String {
    let rows = loads.iter().map(|Load { processes, writer, rates, ratios, latencies }| {
        let name = writer.name();
        let [low, rate, high] = [0.0, 0.5, 1.0].map(|share| rates.quantile(share));
        let [p99, longest] = [0.99, 1.0].map(|share| latencies.quantile(share));
        format!("| {processes} | {name} | {rate:.0} | {low:.0} to {high:.0} | {p99:.1} | {longest:.0} | {:.2} |\n", ratios.median())
    });
    let head = "| processes | writer | reports/s | range | p99 ms | longest ms | ratio |\n|--:|---|--:|--:|--:|--:|--:|\n";
    head.to_owned() + &rows.collect::<String>()
}

struct Round {
    /// Reports a second.
    rate: f64,
    /// Milliseconds, one for each report.
    latencies: Vec<f64>,
}

/// The clock runs from when all workers are ready until the last has finished.
fn run_round(bench: &Bench, writer: Writer, processes: usize) -> Result<Round> {
    let each = writer.reports_per_round() / processes;
    let reports = processes * each;
    let scene = bench.with_tasks(if writer == Writer::Tsuiki { reports } else { 0 });
    let mut workers = Vec::new();
    for n in 0..processes {
        let mut command = writer.command(n * each, each)?;
        command.current_dir(&scene.root).stdin(Stdio::piped()).stdout(Stdio::piped());
        workers.push(command.spawn()?);
    }
    // A worker prints a line when it is ready, starts when it gets one, and then prints its latencies.
    for worker in &mut workers {
        read_line(worker)?;
    }
    let began = Instant::now();
    for worker in &mut workers {
        worker.stdin.as_mut().context("no stdin")?.write_all(b"\n")?;
    }
    let lines = workers.iter_mut().map(read_line).collect::<Result<Vec<_>>>()?;
    let rate = reports as f64 / began.elapsed().as_secs_f64();
    for worker in &mut workers {
        worker.wait()?;
    }

    let landed = scene.text("a.txt").matches(&scene.text("body.txt")).count();
    ensure!(landed == reports, "{}: {landed} reports landed", writer.kind());
    let mut latencies = Vec::new();
    for line in lines {
        latencies.extend(serde_json::from_str::<Vec<f64>>(&line)?);
    }
    Ok(Round { rate, latencies })
}

fn read_line(worker: &mut Child) -> Result<String> {
    let mut line = String::new();
    BufReader::new(worker.stdout.as_mut().context("no stdout")?).read_line(&mut line)?;
    Ok(line)
}

/// One writer process. The peers in `xtask/workers` keep to the same steps.
pub(super) fn work(kind: &str, first: usize, count: usize) -> Result<()> {
    let body = fs::read_to_string("body.txt")?;
    let host =
        if kind == Writer::Tsuiki.kind() { Some(Host::open(Some("home".as_ref()))?) } else { None };
    let mut file = File::options().append(true).open("a.txt")?;
    let lock = File::create("a.lock")?;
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
