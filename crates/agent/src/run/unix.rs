//! Starting a command and passing signals on to it.

#[path = "unix/tether.rs"]
mod tether;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::{Cause, Origin};
pub(super) use tether::Tether;
use tsuiki_host::Period;

use super::outcome::Ending;

/// How long a command that is out of time has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);

/// A running command.
pub(super) struct Process {
    pub(super) child: Child,
    timeout: Option<Period>,
    /// Whether `child` leads a session, and so a process group, of its own. With a timeout it does.
    has_own_session: bool,
    probe: GroupProbe,
}

impl Process {
    /// Sends the command a signal that tsuiki got, unless the command got it too.
    fn pass_on(&mut self, origin: &Origin) {
        let Some(signal) = Signal::from_named_raw(origin.signal) else { return };
        let pid = Pid::from_child(&self.child);
        let from_terminal = origin.cause == Cause::Kernel && origin.signal != SIGHUP;
        let to_group = self.probe.has_seen(origin.signal) || from_terminal;
        let is_in_group = rustix::process::getpgid(Some(pid)) == Ok(rustix::process::getpgrp());
        let _ = match (to_group, is_in_group) {
            (false, _) => rustix::process::kill_process(pid, signal),
            (true, false) => rustix::process::kill_process_group(pid, signal),
            // The command has it already, and many tools take a second one as the order to stop
            // without a word.
            (true, true) => Ok(()),
        };
    }
}

/// An idle process in tsuiki's process group. A signal does not say whether it was sent to the group
/// or to tsuiki alone, but only one to the group also ends this process.
struct GroupProbe(Option<Child>);

impl GroupProbe {
    fn start() -> Self {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "ulimit -c 0; read -r end"]).stdin(Stdio::piped());
        Self(shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok())
    }

    /// Whether the probe got `signal` too. Finding out ends it, so a new one takes its place.
    fn has_seen(&mut self, signal: i32) -> bool {
        let ending = std::mem::replace(self, Self::start()).end();
        ending.is_some_and(|status| status.signal() == Some(signal))
    }

    /// Waiting closes its stdin. A signal that was sent before that ends it first.
    fn end(&mut self) -> Option<ExitStatus> {
        self.0.take()?.wait().ok()
    }
}

impl Drop for GroupProbe {
    fn drop(&mut self) {
        self.end();
    }
}

pub(super) fn spawn(
    words: &[OsString],
    timeout: Option<Period>,
    tether: &Tether,
    prepare: impl FnOnce(&mut Command),
) -> io::Result<Process> {
    let mut command = Command::new(&words[0]);
    prepare(command.args(&words[1..]));
    // Only a command that a person may be talking to needs the terminal.
    let is_attended = io::stdin().is_terminal() || io::stdout().is_terminal();
    let has_own_session = timeout.is_some() || !is_attended;
    if has_own_session {
        start_own_session(&mut command);
    }
    tether.attach(&mut command);
    let probe = GroupProbe::start();
    Ok(Process { child: command.spawn()?, timeout, has_own_session, probe })
}

/// Gives the command a process group that can be ended whole. In a group alone, without a session,
/// it would be stopped as soon as it read from the terminal.
#[allow(unsafe_code)]
fn start_own_session(command: &mut Command) {
    // SAFETY: `setsid` is one system call, which is safe between `fork` and `exec`.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// Ends `group` after `limit`, unless `exited` is closed first. Returns whether it did.
fn end_when_late(group: Pid, limit: Duration, exited: &mpsc::Receiver<()>) -> bool {
    if exited.recv_timeout(limit) != Err(RecvTimeoutError::Timeout) {
        return false;
    }
    let _ = rustix::process::kill_process_group(group, Signal::TERM);
    let _ = exited.recv_timeout(GRACE);
    let _ = rustix::process::kill_process_group(group, Signal::KILL);
    true
}

/// The signals that would end this process, caught so that they can be passed on.
pub(super) struct Signals {
    incoming: SignalsInfo<WithOrigin>,
    interrupted: bool,
}

impl Signals {
    pub(super) fn install() -> io::Result<Self> {
        let mut signals = vec![SIGINT, SIGTERM, SIGQUIT, SIGCHLD];
        // Under `nohup` SIGHUP is ignored, and the command inherits that only if it has no handler.
        if !is_ignored(SIGHUP) {
            signals.push(SIGHUP);
        }
        Ok(Self { incoming: SignalsInfo::new(signals)?, interrupted: false })
    }

    /// Whether the run was interrupted.
    pub(super) fn interrupted(&self) -> bool {
        self.interrupted
    }

    pub(super) fn forward_until_exit(&mut self, process: &mut Process) -> io::Result<Ending> {
        let group = Pid::from_child(&process.child);
        let (running, exited) = mpsc::channel();
        let timer = process.timeout.map(|limit| {
            std::thread::spawn(move || {
                end_when_late(group, limit.duration(), &exited).then_some(limit)
            })
        });
        let status = self.forward(process);
        drop(running);
        if self.interrupted && process.has_own_session {
            // A launcher may have died of the signal, and left the agent running.
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
        }
        if let Some(Ok(Some(limit))) = timer.map(|timer| timer.join()) {
            return Ok(Ending::Timeout(limit));
        }
        let status = status?;
        Ok(match status.code() {
            Some(code) => Ending::Exit(code),
            None => Ending::Signal(status.signal().unwrap_or_default()),
        })
    }

    fn forward(&mut self, process: &mut Process) -> io::Result<ExitStatus> {
        loop {
            let status = process.child.try_wait()?;
            let signals =
                if status.is_some() { self.incoming.pending() } else { self.incoming.wait() };
            for origin in signals.filter(|origin| origin.signal != SIGCHLD) {
                self.interrupted = true;
                if status.is_none() {
                    process.pass_on(&origin);
                }
            }
            if let Some(status) = status {
                return Ok(status);
            }
        }
    }
}

#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with a null action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
