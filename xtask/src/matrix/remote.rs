//! The cell with a remote: workers on three machines, while they, the relay and the server are
//! killed and links are cut.

mod ledger;
mod network;
mod worker;

use std::io::{self, BufRead, BufReader};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use fastrand::Rng;
use tsuiki_tests::postgres::Postgres;
use tsuiki_tests::{Scene, history};

use self::ledger::Ledger;
use self::network::{Fault, Network};
pub(super) use self::worker::work;
use super::{Tally, check, race};
use crate::remote::{register, set_up};
use crate::shell::{Run, cmd};

pub(super) const NAME: &str =
    "workers in 3 network namespaces; kills of them, relay and server; cuts";

/// Runs a program with a network and process ids of its own. However it ends, the kernel then
/// removes every namespace, link and process that it made. `ip netns` keeps its names in /run.
const SEALED: &str = "bwrap --dev-bind / / --unshare-net --unshare-pid --unshare-ipc \
                      --die-with-parent --proc /proc --tmpfs /run";

/// Syncs are on, as by default. The keepalives end the sessions that a cut leaves behind.
const SETTINGS: &str = "listen_addresses = '0.0.0.0'\nshared_buffers = 32MB\n\
                        tcp_keepalives_idle = 2\ntcp_keepalives_interval = 1";

/// How long nothing may happen before the cell fails.
const PATIENCE: Duration = Duration::from_secs(120);

/// Starts this program again, sealed off, to call [`run`].
pub(super) fn run_as_cell(number: usize, seed: u64, reports: u32) -> Result<Tally> {
    let skip = |why| {
        ensure!(std::env::var_os("TSUIKI_TEST_POSTGRES").is_none(), "{why}");
        Ok(Tally { skipped: Some(why), ..Tally::default() })
    };
    if !cmd!(SEALED)
        .args(["ip", "netns", "add", "probe"])
        .output()
        .is_ok_and(|it| it.status.success())
    {
        return skip("it needs root, bubblewrap and iproute2");
    }
    if Postgres::program("initdb").is_none() {
        return skip("it needs PostgreSQL");
    }
    // The server's user may have no way into the build folder.
    let scratch = Scene::new(race::program());
    let mut command = cmd!(SEALED);
    command.arg(std::env::current_exe()?).args(["matrix", "--disk", scratch.root.as_str()]);
    command.args([format!("--cell={number}"), format!("--seed={seed}")]);
    let counts = command.arg(format!("--remote-reports={reports}")).read()?;
    let [kills, cuts, takeovers] = serde_json::from_str(&counts)?;
    Ok(Tally { reports: reports.into(), kills, cuts, takeovers, ..Tally::default() })
}

/// Prints the numbers of kills, cuts and takeovers.
pub(super) fn run(seed: u64, reports: usize, folder: &Utf8Path) -> Result<()> {
    let server = Postgres::within(folder, SETTINGS).context("no server")?;
    let files = Scene::within(folder, race::program());
    files.write("a.txt", history(50));
    // The network starts a relay of its own, behind a link.
    drop(set_up(&server, &files)?);

    let (from_workers, to_ledger) = io::pipe()?;
    let (tell, events) = mpsc::channel();
    thread::spawn(move || {
        BufReader::new(from_workers).lines().map_while(Result::ok).try_for_each(|it| tell.send(it))
    });
    let network = Network::start(server, &files, to_ledger, seed)?;
    let mut trial = Trial { network, events, ledger: Ledger::new(seed, reports) };
    trial.run(reports, &mut Rng::with_seed(seed))?;

    let Trial { network, events, mut ledger } = trial;
    let remote = format!("--json --remote {}", network.server.url("worker"));
    let workers = Scene::within(folder, race::program());
    let tasks = workers.run(&format!("{remote} task list")).exited(0).lines();
    let (kills, cuts) = (network.kills, network.cuts);
    // This closes the pipe's last writing end.
    drop(network);
    events.iter().try_for_each(|event| ledger.note(&event))?;

    ledger.check_leases()?;
    check::file(&files.bytes("a.txt"), history(50).as_bytes(), &ledger.sent, true)?;
    let [status, verified] = ["--json status", "--json verify"].map(|line| files.run(line).json);
    check::store(&tasks, &status, &verified, &ledger.sent)?;
    println!("{:?}", [kills, cuts, ledger.takeovers]);
    Ok(())
}

struct Trial<'a> {
    network: Network<'a>,
    /// The lines that workers print.
    events: Receiver<String>,
    ledger: Ledger,
}

impl Trial<'_> {
    /// Hands out the tasks in portions, with a fault amid each. So the faults meet busy workers,
    /// and there are as many on a fast machine as on a slow one.
    fn run(&mut self, reports: usize, random: &mut Rng) -> Result<()> {
        let portions = (reports / 100).max(16);
        let mut faults = Vec::new();
        for n in 0..portions {
            let (first, end) = (reports * n / portions, reports * (n + 1) / portions);
            register(&self.network.server, "T", first..end);
            let amid = random.usize(first..first.midpoint(end));
            self.wait_until("a claim", |it| it.ledger.newest_claim >= Some(amid))?;
            if faults.is_empty() {
                faults.extend(Fault::ALL);
                random.shuffle(&mut faults);
            }
            self.network.inflict(faults.swap_remove(0), random)?;
        }
        let left = "SELECT FROM tsuiki.tasks WHERE status IN ('pending', 'running')
                    UNION ALL SELECT FROM tsuiki.queue
                    UNION ALL SELECT FROM tsuiki.receipts WHERE state = 'held'";
        self.wait_until("the last receipt", |it| {
            thread::sleep(Duration::from_millis(200));
            it.network.server.sql(&format!("SELECT EXISTS ({left})")) == "f"
        })
    }

    /// Keeps the ledger and the network going meanwhile.
    fn wait_until(&mut self, what: &str, done: impl Fn(&Self) -> bool) -> Result<()> {
        let mut last_event = Instant::now();
        while !done(self) {
            let first = self.events.recv_timeout(Duration::from_millis(20));
            for event in first.into_iter().chain(self.events.try_iter()) {
                self.ledger.note(&event)?;
                last_event = Instant::now();
            }
            self.network.tend()?;
            ensure!(
                last_event.elapsed() < PATIENCE,
                "STUCK: waited in vain for {what}. The relay said:\n{}",
                self.network.relay_log()
            );
        }
        Ok(())
    }
}
