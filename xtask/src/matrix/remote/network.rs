//! The machines of the cell, and what goes wrong with them.
//!
//! Each is a network namespace, with one link to the namespace of this process and the server.

use std::fs::File;
use std::io::PipeWriter;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use tsuiki_tests::Scene;
use tsuiki_tests::faults::{DELIVER, KILLED};
use tsuiki_tests::postgres::Postgres;

use super::worker::LEASE;
use crate::matrix::race;
use crate::remote::Background;
use crate::shell::{Run, cmd};

/// The machine of the relay. Those with lower numbers have the workers.
const RELAY: usize = 3;
const WORKERS_EACH: usize = 3;

/// A cut outlasts a lease, and the connections over that link.
const CUT: Duration = LEASE.saturating_add(Duration::from_secs(1));
/// Has a connection notice a cut within two seconds, where it would take ten.
const IMPATIENT: &str =
    "connect_timeout=2&keepalives_idle=1&keepalives_interval=1&tcp_user_timeout=1";

#[derive(Clone, Copy)]
pub(super) enum Fault {
    /// All those of one machine.
    KillWorkers,
    /// At once. The next one is killed at a step of its first delivery.
    KillRelay,
    KillServer,
    CutLink,
}

impl Fault {
    pub(super) const ALL: [Self; 4] =
        [Self::KillWorkers, Self::KillRelay, Self::KillServer, Self::CutLink];
}

pub(super) struct Network<'a> {
    /// By machine.
    workers: [Vec<Background>; RELAY],
    relay: Option<Background>,
    pub(super) server: Postgres,
    /// When each machine's link was cut, while it is.
    cut_at: [Option<Instant>; RELAY + 1],
    files: &'a Scene,
    to_ledger: PipeWriter,
    seed: u64,
    pub(super) kills: u64,
    pub(super) cuts: u64,
}

impl<'a> Network<'a> {
    pub(super) fn start(
        server: Postgres,
        files: &'a Scene,
        to_ledger: PipeWriter,
        seed: u64,
    ) -> Result<Self> {
        for n in 0..=RELAY {
            cmd!("ip netns add m{}", n).run()?;
            cmd!("ip link add name to{} type veth peer name uplink netns m{}", n, n).run()?;
            cmd!("ip address add 10.0.{}.1/24 dev to{}", n, n).run()?;
            cmd!("ip -n m{} address add 10.0.{}.2/24 dev uplink", n, n).run()?;
            cmd!("ip -n m{} link set dev uplink up", n).run()?;
            set_link(n, "up")?;
        }
        let (workers, cut_at) = Default::default();
        let mut network = Self {
            workers,
            relay: None,
            server,
            cut_at,
            files,
            to_ledger,
            seed,
            kills: 0,
            cuts: 0,
        };
        network.restart_relay(None)?;
        (0..RELAY).try_for_each(|machine| network.restart_workers(machine))?;
        Ok(network)
    }

    /// What is killed is started again at once. A cut lasts until [`Self::tend`] ends it.
    pub(super) fn inflict(&mut self, fault: Fault, random: &mut Rng) -> Result<()> {
        match fault {
            Fault::KillWorkers => {
                self.restart_workers(random.usize(..RELAY))?;
                self.kills += WORKERS_EACH as u64;
            }
            Fault::KillRelay => {
                // After `relay.landed`, reports are in the file and the server does not know.
                let step =
                    if random.bool() { Some("relay.landed") } else { random.choice(DELIVER) };
                self.restart_relay(step)?;
                self.kills += 1;
            }
            Fault::KillServer => {
                self.server.crash();
                self.server.start();
                self.kills += 1;
            }
            Fault::CutLink => {
                // In turn, so that even a short run cuts each.
                let machine = self.cuts as usize % self.cut_at.len();
                set_link(machine, "down")?;
                self.cut_at[machine] = Some(Instant::now());
                self.cuts += 1;
            }
        }
        Ok(())
    }

    /// Ends the cuts whose time is up, and replaces a relay that was killed at a step. Fails if a
    /// process has ended by itself.
    pub(super) fn tend(&mut self) -> Result<()> {
        for (machine, cut_at) in self.cut_at.iter_mut().enumerate() {
            if cut_at.take_if(|at| at.elapsed() >= CUT).is_some() {
                set_link(machine, "up")?;
            }
        }
        for worker in self.workers.iter_mut().flatten() {
            if let Some(status) = worker.0.try_wait()? {
                bail!("a worker gave up: {status}");
            }
        }
        if let Some(relay) = &mut self.relay
            && let Some(status) = relay.0.try_wait()?
        {
            let was_killed = status.code().unwrap_or(KILLED) == KILLED;
            ensure!(was_killed, "the relay gave up: {status}\n{}", self.relay_log());
            self.restart_relay(None)?;
            self.kills += 1;
        }
        Ok(())
    }

    /// What the latest relay has printed.
    pub(super) fn relay_log(&self) -> String {
        self.files.text("relay.log")
    }

    fn restart_workers(&mut self, machine: usize) -> Result<()> {
        self.workers[machine].clear();
        let mut command = self.command_on(machine, "worker");
        command.arg(std::env::current_exe()?);
        command.args(["matrix", "--remote-worker", &format!("--seed={}", self.seed)]);
        command.env("TSUIKI_HOME", self.files.path(&format!("worker-home-{machine}")));
        command.env("TSUIKI_REMOTE_WAIT", "1s");
        command.stdout(self.to_ledger.try_clone()?).stderr(Stdio::inherit());
        for _ in 0..WORKERS_EACH {
            self.workers[machine].push(Background::start(&mut command)?);
        }
        Ok(())
    }

    fn restart_relay(&mut self, killed_at: Option<&str>) -> Result<()> {
        self.relay = None;
        let mut command = self.command_on(RELAY, "relay");
        command.arg(race::program()).arg("relay");
        command.envs(killed_at.map(|step| ("TSUIKI_FAULT", format!("{step}=kill"))));
        let log = File::create(self.files.path("relay.log"))?;
        self.relay = Some(Background::start(command.stdout(log.try_clone()?).stderr(log))?);
        Ok(())
    }

    /// A command that becomes the program which is added to it, on `machine`, with `role`'s remote.
    fn command_on(&self, machine: usize, role: &str) -> Command {
        let url = self.server.url(role).replace("127.0.0.1", &format!("10.0.{machine}.1"));
        let mut command = self.files.isolated("ip");
        command.args(["netns", "exec", &format!("m{machine}")]);
        command.env("TSUIKI_REMOTE", format!("{url}?{IMPATIENT}"));
        command
    }
}

/// At the server's end, so that the machine gets no word of it.
fn set_link(machine: usize, state: &str) -> Result<()> {
    cmd!("ip link set dev to{} {}", machine, state).run()
}
