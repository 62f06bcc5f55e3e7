//! Many processes, one file.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::{Bench, Samples};
use crate::shell::{Run, cmd, npm_install, python, root, target};

/// Who writes, and to what kind of disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Work {
    pub(super) name: &'static str,
    processes: usize,
    /// In each process.
    threads: usize,
    /// The reports in each of tsuiki's calls.
    per_call: usize,
    /// Each sync takes 2 ms longer.
    slow_disk: bool,
}

const ALONE: Work =
    Work { name: "1 process", processes: 1, threads: 1, per_call: 1, slow_disk: false };

pub(super) const WORKS: [Work; 7] = [
    ALONE,
    Work { name: "16 processes", processes: 16, ..ALONE },
    Work { name: "64 processes", processes: 64, ..ALONE },
    Work { name: "16 threads on one handle", threads: 16, ..ALONE },
    Work { name: "100 reports in one call", per_call: 100, ..ALONE },
    Work { name: "1 process, slow disk", slow_disk: true, ..ALONE },
    Work { name: "16 processes, slow disk", processes: 16, slow_disk: true, ..ALONE },
];

impl Work {
    /// The peers have only processes that write one report at a time.
    fn suits(self, writer: Writer) -> bool {
        matches!(writer, Writer::Baseline | Writer::Tsuiki)
            || (self.threads == 1 && self.per_call == 1 && !self.slow_disk)
    }
}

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
    fn reports_per_round(self, work: Work) -> usize {
        match self {
            _ if work.slow_disk && work.processes == 1 => 320,
            _ if work.slow_disk => 1600,
            Self::Baseline | Self::Tsuiki | Self::PythonHandler => 6400,
            Self::NodeLockfile => 640,
            Self::NodeRehash => 320,
        }
    }

    /// A worker process that writes `count` reports, for the tasks from `first` on.
    fn command(self, work: Work, first: usize, count: usize) -> Result<Command> {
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
        command.args([work.threads.to_string(), work.per_call.to_string()]);
        if work.slow_disk {
            command.env("LD_PRELOAD", target("slow_disk.so"));
        }
        Ok(command)
    }
}

/// The measurements of one writer at one kind of work.
pub(super) struct Load {
    pub(super) work: Work,
    pub(super) writer: Writer,
    /// Reports a second, one for each round.
    rates: Samples,
    /// Each round's rate over the baseline's in that round.
    pub(super) ratios: Samples,
    /// Milliseconds, one for each call.
    latencies: Samples,
}

/// Installs the other projects' writers, and returns them.
pub(super) fn install_peers() -> Result<[Writer; 3]> {
    npm_install(&target("peers"), &["proper-lockfile@4"])?;
    python("peers", "concurrent-log-handler==0.9.*")?;
    Ok([Writer::NodeLockfile, Writer::NodeRehash, Writer::PythonHandler])
}

/// Measures each of `writers` at each of `works`. The first is the baseline.
pub(super) fn measure(bench: &Bench, works: &[Work], writers: &[Writer]) -> Result<Vec<Load>> {
    cmd!("cc -shared -fPIC xtask/workers/slow_disk.c -o {}", target("slow_disk.so")).run()?;
    let mut all = Vec::new();
    for &work in works {
        let new = |&writer| Load {
            work,
            writer,
            rates: Samples::default(),
            ratios: Samples::default(),
            latencies: Samples::default(),
        };
        let mut loads: Vec<_> = writers.iter().filter(|it| work.suits(**it)).map(new).collect();
        for _ in 0..bench.rounds {
            let mut baseline_rate = None;
            for load in &mut loads {
                let Round { rate, latencies } = run_round(bench, load.writer, work)?;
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
    let rows = loads.iter().map(|Load { work, writer, rates, ratios, latencies }| {
        let (work, name) = (work.name, writer.name());
        let [low, rate, high] = [0.0, 0.5, 1.0].map(|share| rates.quantile(share));
        let [p99, longest] = [0.99, 1.0].map(|share| latencies.quantile(share));
        format!("| {work} | {name} | {rate:.0} | {low:.0} to {high:.0} | {p99:.1} | {longest:.0} | {:.2} |\n", ratios.median())
    });
    let head = "| work | writer | reports/s | range | p99 ms | longest ms | ratio |\n|---|---|--:|--:|--:|--:|--:|\n";
    head.to_owned() + &rows.collect::<String>()
}

pub(super) struct Round {
    /// Reports a second.
    pub(super) rate: f64,
    /// Milliseconds, one for each call.
    latencies: Vec<f64>,
}

fn run_round(bench: &Bench, writer: Writer, work: Work) -> Result<Round> {
    let processes = work.processes;
    let each = writer.reports_per_round(work) / processes;
    let reports = processes * each;
    let scene = bench.with_tasks(if writer == Writer::Tsuiki { reports } else { 0 });
    let mut commands = Vec::new();
    for n in 0..processes {
        let mut command = writer.command(work, n * each, each)?;
        command.current_dir(&scene.root);
        commands.push(command);
    }
    let round = run_together(commands, reports)?;
    let landed = scene.text("a.txt").matches(&scene.text("body.txt")).count();
    ensure!(landed == reports, "{}: {landed} reports landed", writer.kind());
    Ok(round)
}

/// Runs workers that write `reports` among them. The clock runs from when all are ready until the
/// last has finished.
pub(super) fn run_together(commands: Vec<Command>, reports: usize) -> Result<Round> {
    let mut workers = Vec::new();
    for mut command in commands {
        workers.push(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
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
        ensure!(worker.wait()?.success(), "a worker failed");
    }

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
