//! Workers, a PostgreSQL server and a relay, against pgbench on that server.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tsuiki_host::Host;
use tsuiki_host::request::Complete;
use tsuiki_tests::Scene;
use tsuiki_tests::postgres::Postgres;

use super::{Bench, Samples, load, worker};
use crate::remote::{register, set_up};
use crate::shell::Run;

const WORKERS: usize = 64;
const TITLE: &str = "Fix the parser";

/// Returns the rows of the table.
pub(super) fn measure(bench: &Bench) -> Result<[String; 2]> {
    let (each, idle_reports) = if bench.is_trial { (10, 11) } else { (200, 101) };
    let server = Postgres::within(&bench.folder, "").context("install PostgreSQL")?;
    let files = bench.scene();
    files.write("a.txt", tsuiki_tests::history(5000));
    let _relay = set_up(&server, &files)?;
    let mut rig = Rig { server: &server, workers: bench.scene(), tasks: 0 };
    let body = files.text("body.txt");
    rig.workers.write("insert.sql", format!("INSERT INTO plain (body) VALUES ('{body}');"));
    server.sql("CREATE TABLE plain (id bigserial PRIMARY KEY, body text)");
    server.sql("ALTER TABLE plain OWNER TO owner");

    let [mut inserts, mut reports, mut ratios] = std::array::from_fn(|_| Samples::default());
    for _ in 0..bench.rounds {
        let (baseline, rate) = (rig.pgbench(each)?, rig.busy(each)?);
        inserts.0.push(baseline);
        reports.0.push(rate);
        ratios.0.push(rate / baseline);
    }
    let idle = rig.idle(idle_reports)?;
    let landed = files.text("a.txt").matches(&body).count();
    ensure!(landed == rig.tasks, "{landed} of {} reports landed", rig.tasks);

    let [inserts, reports, ratio] = [inserts, reports, ratios].map(|it| it.median());
    let (median, p99) = (idle.median(), idle.quantile(0.99));
    Ok([
        format!(
            "| {WORKERS} remote workers, against pgbench's inserts | {reports:.0} reports/s | {inserts:.0} rows/s | {ratio:.2} |\n"
        ),
        format!("| one report through an idle relay | {median:.1} ms (p99 {p99:.1}) | | |\n"),
    ])
}

struct Rig<'a> {
    server: &'a Postgres,
    /// The machine without the files.
    workers: Scene,
    /// How many are registered.
    tasks: usize,
}

impl Rig<'_> {
    /// Registers `count` tasks, and returns the number of the first.
    fn add_tasks(&mut self, count: usize) -> usize {
        let first = self.tasks;
        self.tasks += count;
        register(self.server, TITLE, first..self.tasks);
        first
    }

    /// Inserts a second, when each client makes `each`.
    fn pgbench(&self, each: usize) -> Result<f64> {
        let pgbench = Postgres::program("pgbench").context("install pgbench")?;
        let mut command = self.workers.isolated(pgbench);
        command.args(["--no-vacuum", "--file=insert.sql", "--jobs=2"]);
        command.args([format!("--client={WORKERS}"), format!("--transactions={each}")]);
        let output = command.arg(self.server.url("owner")).read()?;
        let rate = output.split_once("tps = ").and_then(|(_, rest)| rest.split(' ').next());
        Ok(rate.with_context(|| format!("pgbench gave no rate: {output}"))?.parse()?)
    }

    /// Saved reports a second, when each worker sends `each`.
    fn busy(&mut self, each: usize) -> Result<f64> {
        // A worker spends one more task on opening its connection.
        let share = each + 1;
        let first = self.add_tasks(WORKERS * share);
        let mut commands = Vec::new();
        for n in 0..WORKERS {
            let mut command = self.workers.isolated(std::env::current_exe()?);
            command.args(["bench", "--worker", "remote"]);
            command.args([first + n * share, share, 1, 1].map(|it| it.to_string()));
            command.env("TSUIKI_REMOTE", self.server.url("worker"));
            command.env("TSUIKI_REMOTE_WAIT", "60s").stderr(Stdio::inherit());
            commands.push(command);
        }
        Ok(load::run_together(commands, WORKERS * each)?.rate)
    }

    /// The milliseconds from `complete` to `saved`, for reports that each find the relay asleep.
    fn idle(&mut self, count: usize) -> Result<Samples> {
        let first = self.add_tasks(count);
        let home = self.workers.path("home");
        let host = Host::open_remote(Some(&home), &self.server.url("worker"))?;
        let body = self.workers.text("body.txt");
        let mut times = Samples::default();
        for task in first..first + count {
            // The pauses vary, so that reports do not fall in step with the relay's polling.
            thread::sleep(Duration::from_millis(fastrand::u64(100..200)));
            let start = Instant::now();
            worker::check_saved(host.complete(&Complete::new(task.to_string()).summary(&body))?)?;
            times.0.push(start.elapsed().as_secs_f64() * 1e3);
        }
        Ok(times)
    }
}
