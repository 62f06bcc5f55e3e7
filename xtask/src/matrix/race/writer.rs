//! The ways in which a report gets sent.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tsuiki_host::Host;
use tsuiki_tests::faults::KILLED;
use tsuiki_tests::{Reply, Scene};

use super::fault::AttemptFaults;
use crate::matrix::check::Sent;
use crate::shell::{Run, build_programs, cmd, need, npm_install, root, target};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::matrix) enum Kind {
    /// A thread on a shared `Host`.
    Thread,
    /// One `tsuiki complete` process for each report.
    Cli,
    /// The crate `tsuiki-append` alone.
    Append,
    /// `>>`, with no lock.
    Outside,
    /// Long-lived processes on the C ABI.
    C,
    Node,
    Python,
}

impl Kind {
    pub(super) fn has_tasks(self) -> bool {
        !matches!(self, Self::Append | Self::Outside)
    }
}

pub(in crate::matrix) fn program() -> String {
    target("debug/tsuiki-under-test").into()
}

/// Builds the programs that writers of these `kinds` need.
pub(in crate::matrix) fn build(kinds: &[Kind]) -> Result<()> {
    if kinds.is_empty() {
        return Ok(());
    }
    build_programs()?;
    if kinds.contains(&Kind::C) {
        need("cc", "a C compiler")?;
        let lib = target("debug");
        cmd!("cc xtask/workers/complete.c -Icrates/ffi/include -L{} -Wl,-rpath,{} -ltsuiki -o {}/c-worker", lib, lib, lib).run()?;
        npm_install(&root("crates/ffi/node"), &[])?;
    }
    Ok(())
}

pub(super) struct Writer<'a> {
    kind: Kind,
    scene: &'a Scene,
    host: &'a Host,
    worker: Option<Child>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(kind: Kind, scene: &'a Scene, host: &'a Host) -> Self {
        Self { kind, scene, host, worker: None }
    }

    /// The reply to one attempt, or `None` if the writer was killed.
    pub(super) fn send(
        &mut self,
        sent: &Sent,
        file: &str,
        faults: &AttemptFaults,
    ) -> Result<Option<Value>> {
        let request =
            json!({"task": sent.task, "ok": sent.ok, "summary": sent.body}).to_string() + "\n";
        Ok(match self.kind {
            Kind::Thread => {
                Some(match self.host.complete(&tsuiki_host::input::parse(request.as_bytes())?) {
                    Ok(done) => json!(done),
                    Err(error) => json!({ "error": error }),
                })
            }
            Kind::Append => {
                let path = self.scene.path(file);
                let path = tsuiki_append::Allowlist::new([&path])?.check(&path)?;
                let place = tsuiki_append::append(&path, sent.as_entry().as_bytes())?;
                Some(
                    json!({"report": {"state": "saved", "offset": place.start, "length": place.end - place.start}}),
                )
            }
            Kind::Outside => {
                std::thread::sleep(Duration::from_millis(fastrand::u64(..20)));
                self.scene.append(file, sent.as_entry());
                Some(json!({"report": {"state": "saved"}}))
            }
            Kind::Cli => {
                let mut command = self.scene.command("--json complete --input -");
                let mut child =
                    command.env("TSUIKI_FAULT", &faults.spec).stdin(Stdio::piped()).spawn()?;
                child.stdin.take().context("no stdin")?.write_all(request.as_bytes())?;
                kill_if_planned(faults, &mut child)?;
                let reply = Reply::from(child.wait_with_output()?);
                anyhow::ensure!(
                    reply.code == KILLED || !reply.json.is_null(),
                    "no reply: {reply:?}"
                );
                if reply.code == KILLED { None } else { Some(reply.json) }
            }
            Kind::C | Kind::Node | Kind::Python => {
                let mut worker = match self.worker.take() {
                    Some(worker) => worker,
                    None => self.start()?,
                };
                worker.stdin.as_mut().context("no stdin")?.write_all(request.as_bytes())?;
                if kill_if_planned(faults, &mut worker)? {
                    worker.wait()?;
                    return Ok(None);
                }
                Some(serde_json::from_str(&line(self.worker.insert(worker))?)?)
            }
        })
    }

    fn start(&self) -> Result<Child> {
        let mut command = match self.kind {
            Kind::Node => script("node", "complete.mjs"),
            Kind::Python => script("python3", "complete.py"),
            _ => Command::new(target("debug/c-worker")),
        };
        command
            .env("TSUIKI_HOME", self.scene.path("home"))
            .env("TSUIKI_LIBRARY", target("debug/libtsuiki.so"));
        command.env("PYTHONPATH", root("crates/ffi/python/src"));
        let mut worker = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        anyhow::ensure!(
            line(&mut worker)? == "ready\n",
            "the {:?} worker did not start",
            self.kind
        );
        Ok(worker)
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        // Waiting closes its stdin, at which it ends.
        if let Some(worker) = &mut self.worker {
            let _ = worker.wait();
        }
    }
}

/// Returns whether `child` was killed.
fn kill_if_planned(faults: &AttemptFaults, child: &mut Child) -> Result<bool> {
    let Some(delay) = faults.kill_after else { return Ok(false) };
    std::thread::sleep(delay);
    child.kill()?;
    Ok(true)
}

fn script(program: &str, name: &str) -> Command {
    cmd!("{} xtask/workers/{}", program, name)
}

/// A worker says one line and then waits, so nothing stays in the buffer.
fn line(worker: &mut Child) -> Result<String> {
    let mut line = String::new();
    BufReader::new(worker.stdout.as_mut().context("no stdout")?).read_line(&mut line)?;
    Ok(line)
}
