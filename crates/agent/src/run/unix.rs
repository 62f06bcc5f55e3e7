//! Starting a command and passing signals on to it.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::{Cause, Origin};
use tsuiki_host::Period;

use super::{Ending, Mounts};

/// How long a command that is out of time has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);

/// A running command.
pub(super) struct Process {
    /// The command, or under the guard bubblewrap.
    pub(super) child: Child,
    /// The command itself. Signals go straight to it, since bubblewrap passes none on.
    pid: Pid,
    /// With one, `child` leads a process group of its own.
    timeout: Option<Period>,
}

impl Process {
    fn pass_on(&self, origin: &Origin) {
        let Some(signal) = Signal::from_named_raw(origin.signal) else { return };
        let from_terminal = origin.cause == Cause::Kernel && origin.signal != SIGHUP;
        let _ = match (from_terminal, self.timeout) {
            (false, _) => rustix::process::kill_process(self.pid, signal),
            // The terminal does not reach a session of the command's own.
            (true, Some(_)) => {
                rustix::process::kill_process_group(Pid::from_child(&self.child), signal)
            }
            // It has reached the whole group, and many tools take a second Ctrl-C as the order to
            // stop without a word.
            (true, None) => Ok(()),
        };
    }

    /// Whether a guarded command is still at work. A zombie has no `exe`.
    fn is_running_under_guard(&self) -> bool {
        self.pid != Pid::from_child(&self.child)
            && std::fs::read_link(format!("/proc/{}/exe", self.pid.as_raw_nonzero())).is_ok()
    }
}

pub(super) fn spawn(
    words: &[OsString],
    mounts: Option<&Mounts>,
    timeout: Option<Period>,
    prepare: impl FnOnce(&mut Command),
) -> io::Result<Process> {
    let prepare = |command: &mut Command| {
        prepare(command);
        if timeout.is_some() {
            start_own_session(command);
        }
    };
    let Some(mounts) = mounts else {
        let mut command = Command::new(&words[0]);
        prepare(command.args(&words[1..]));
        let child = command.spawn()?;
        let pid = Pid::from_child(&child);
        return Ok(Process { child, pid, timeout });
    };
    // For a command that cannot start, bubblewrap would exit with 1, as if it had run.
    if which::which(&words[0]).is_err() {
        let exists = std::path::Path::new(&words[0]).exists();
        return Err(io::Error::from_raw_os_error(if exists { libc::EACCES } else { libc::ENOENT }));
    }
    let (info, inherited) = io::pipe()?;
    rustix::io::fcntl_setfd(&inherited, rustix::io::FdFlags::empty())?;
    let mut command = mounts.command();
    prepare(command.args(["--info-fd", &inherited.as_raw_fd().to_string(), "--"]).args(words));
    let child = command.spawn()?;
    drop(inherited);
    let pid = read_command_pid(info).unwrap_or_else(|| Pid::from_child(&child));
    Ok(Process { child, pid, timeout })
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

/// Reads the JSON that bubblewrap writes to its `--info-fd`.
fn read_command_pid(pipe: io::PipeReader) -> Option<Pid> {
    let info: serde_json::Value = serde_json::from_reader(io::BufReader::new(pipe)).ok()?;
    Pid::from_raw(info["child-pid"].as_i64()? as i32)
}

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
            // A signal to the whole group ends bubblewrap at once, but the command may take longer.
            let outlived =
                status.is_some_and(|it| it.signal().is_some()) && process.is_running_under_guard();
            let signals =
                if status.is_some() { self.incoming.pending() } else { self.incoming.wait() };
            for origin in signals.filter(|origin| origin.signal != SIGCHLD) {
                self.interrupted = true;
                if status.is_none() || outlived {
                    process.pass_on(&origin);
                }
            }
            match status {
                Some(_) if outlived => std::thread::sleep(Duration::from_millis(20)),
                Some(status) => return Ok(status),
                None => {}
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
