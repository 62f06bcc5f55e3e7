//! Cells with real hooks and runs, which send each report once and never again.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::{fmt, thread};

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use fastrand::Rng;
use serde_json::json;
use tsuiki_tests::faults::{DELIVER, KILLED, SPOOL};
use tsuiki_tests::{Reply, Scene, history};

use super::check::{self, Sent};
use super::{Tally, race};
use crate::shell::{fresh, target};

const REPORTS: usize = 48;
const SENDERS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum SpoolFault {
    /// Of hooks, of runs, and of the calls that take in what those left.
    Kills,
    /// The home's disk really fills up, at times with the annex on it.
    FullHome,
}

impl fmt::Display for SpoolFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "hooks and runs through the spool, {self:?}")
    }
}

impl SpoolFault {
    pub(super) fn run_as_cell(self, number: usize, seed: u64) -> Result<Tally> {
        let folder = fresh(target("matrix"))?;
        match self {
            Self::Kills => self.run(seed, &folder),
            Self::FullHome => {
                race::rerun_on_small_disk(number, seed, &folder)?;
                Ok(Tally { reports: REPORTS as u64, ..Tally::default() })
            }
        }
    }

    /// Only the home is on `disk`.
    pub(super) fn run(self, seed: u64, disk: &Utf8Path) -> Result<Tally> {
        let stage = Stage { scene: Scene::new(race::program()), disk };
        let mut random = Rng::with_seed(seed);
        let mut sent = Vec::new();
        stage.scene.write("a.txt", history(50));
        stage.scene.write("tmp/kept", "");
        stage.call("target add a.txt --default")?.exited(0);
        for n in 0..REPORTS {
            let len = 1 << random.u8(4..18);
            sent.push(Sent::new(format!("claude-{n}"), len, &mut random));
            stage.call(&format!("task add --id claude-{n} --title T"))?.exited(0);
        }
        let mut kills = 0;
        match self {
            Self::Kills => kills = stage.send_and_kill_at_once(&mut sent, &mut random)?,
            Self::FullHome => {
                for sent in &mut sent {
                    stage.send_to_full_home(sent, &mut random)?;
                }
            }
        }
        stage.call("flush")?;
        check::file(&stage.scene.bytes("a.txt"), history(50).as_bytes(), &sent, true)?;
        let (status, verified) = (stage.call("status")?.json, stage.call("verify")?.json);
        check::store(&stage.call("task list")?.lines(), &status, &verified, &sent)?;
        Ok(Tally { reports: REPORTS as u64, kills, ..Tally::default() })
    }
}

struct Stage<'a> {
    scene: Scene,
    disk: &'a Utf8Path,
}

impl Stage<'_> {
    fn command(&self, line: &str) -> Command {
        let mut command = self.scene.command(line);
        command.env("TSUIKI_HOME", self.disk.join("home")).env("TMPDIR", self.scene.path("tmp"));
        command
    }

    fn call(&self, line: &str) -> Result<Reply> {
        Ok(self.command(&format!("--json {line}")).output()?.into())
    }

    fn hook(&self, sent: &mut Sent, command: Command, random: &mut Rng) -> Reply {
        sent.ok = true;
        let payload = json!({
            "hook_event_name": "Stop",
            "session_id": sent.task.strip_prefix("claude-"),
            "prompt_id": random.bool().then_some("p"),
            "last_assistant_message": sent.body,
        });
        Scene::feed(command, payload.to_string())
    }

    /// A run that has begun, and prints the report once it is given a line.
    fn start_run(&self, sent: &Sent, prepare: impl FnOnce(&mut Command)) -> Result<Child> {
        let (task, status) = (&sent.task, u8::from(!sent.ok));
        self.scene.write(task, &sent.body);
        let script = format!("echo >&2; read x; cat {task}; read x; exit {status}");
        let mut command =
            self.command(&format!("run --guard off --task {task} -- sh -c '{script}'"));
        prepare(command.stdin(Stdio::piped()));
        let mut run = command.spawn()?;
        let mut first = [0];
        run.stderr.as_mut().context("no stderr")?.read_exact(&mut first)?;
        ensure!(first == *b"\n", "the run of {task} did not start");
        Ok(run)
    }

    /// Returns how many processes were killed.
    fn send_and_kill_at_once(&self, sent: &mut [Sent], random: &mut Rng) -> Result<u64> {
        thread::scope(|scope| {
            let mut senders = Vec::new();
            for share in sent.chunks_mut(REPORTS / SENDERS) {
                let mut random = random.fork();
                senders.push(scope.spawn(move || {
                    share.iter_mut().map(|sent| self.send_and_kill(sent, &mut random)).sum()
                }));
            }
            let join = |sender: thread::ScopedJoinHandle<'_, Result<u64>>| {
                sender.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            senders.into_iter().map(join).sum()
        })
    }

    fn send_and_kill(&self, sent: &mut Sent, random: &mut Rng) -> Result<u64> {
        let steps = [&SPOOL[..], &SPOOL, &DELIVER].concat();
        let mut doomed = |line| {
            let mut command = self.command(line);
            command.env("TSUIKI_FAULT", format!("{}=kill", steps[random.usize(..steps.len())]));
            command
        };
        let (hook, mut flush) = (doomed("hook"), doomed("flush"));
        let was_killed = if random.bool() {
            self.hook(sent, hook, random).code == KILLED
        } else {
            let mut run = self.start_run(sent, |_| ())?;
            let mut stdin = run.stdin.take().context("no stdin")?;
            stdin.write_all(b"\n")?;
            run.stdout.as_mut().context("no stdout")?.read_exact(&mut vec![0; sent.body.len()])?;
            run.kill()?;
            run.wait()?;
            sent.ok = false;
            sent.body += "\n[tsuiki: the run was killed before its command had ended]";
            true
        };
        Ok(u64::from(was_killed) + u64::from(Reply::from(flush.output()?).code == KILLED))
    }

    fn send_to_full_home(&self, sent: &mut Sent, random: &mut Rng) -> Result<()> {
        let annex_is_full = random.bool();
        let place_annex = |command: &mut Command| {
            if annex_is_full {
                command.env("XDG_STATE_HOME", self.disk.join("state"));
            }
        };
        let filler = self.disk.join("filler");
        let fill = || {
            let mut file = File::create(&filler)?;
            while file.write_all(&[0; 1 << 16]).is_ok() {}
            anyhow::Ok(())
        };
        if random.bool() {
            let mut hook = self.command("hook");
            place_annex(&mut hook);
            fill()?;
            self.hook(sent, hook, random);
        } else {
            let run = self.start_run(sent, place_annex)?;
            fill()?;
            run.wait_with_output()?;
        }
        Ok(fs::remove_file(filler)?)
    }
}
