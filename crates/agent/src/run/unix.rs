//! Starting a command and passing signals on to it.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::Cause;

use super::Mounts;

/// A running command.
pub(super) struct Process {
    /// The command, or under the guard bubblewrap.
    pub(super) child: Child,
    /// The command itself. Signals go straight to it, since bubblewrap passes none on.
    pid: Pid,
}

impl Process {
    /// Whether a guarded command is still at work. A zombie has no `exe`.
    fn is_running_under_guard(&self) -> bool {
        self.pid != Pid::from_child(&self.child)
            && std::fs::read_link(format!("/proc/{}/exe", self.pid.as_raw_nonzero())).is_ok()
    }
}

pub(super) fn spawn(
    words: &[OsString],
    mounts: Option<&Mounts>,
    prepare: impl FnOnce(&mut Command),
) -> io::Result<Process> {
    let Some(mounts) = mounts else {
        let mut command = Command::new(&words[0]);
        prepare(command.args(&words[1..]));
        let child = command.spawn()?;
        let pid = Pid::from_child(&child);
        return Ok(Process { child, pid });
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
    Ok(Process { child, pid })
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

    pub(super) fn forward_until_exit(&mut self, process: &mut Process) -> io::Result<i32> {
        let status = loop {
            let status = process.child.try_wait()?;
            // A signal to the whole group ends bubblewrap at once, but the command may take longer.
            let outlived =
                status.is_some_and(|it| it.signal().is_some()) && process.is_running_under_guard();
            let signals =
                if status.is_some() { self.incoming.pending() } else { self.incoming.wait() };
            for origin in signals.filter(|origin| origin.signal != SIGCHLD) {
                self.interrupted = true;
                // What the terminal sends has reached the whole group, and many tools take a
                // second Ctrl-C as the order to stop without a word.
                let from_terminal = origin.cause == Cause::Kernel && origin.signal != SIGHUP;
                let is_alive = status.is_none() || outlived;
                if is_alive
                    && !from_terminal
                    && let Some(signal) = Signal::from_named_raw(origin.signal)
                {
                    let _ = rustix::process::kill_process(process.pid, signal);
                }
            }
            match status {
                Some(_) if outlived => std::thread::sleep(std::time::Duration::from_millis(20)),
                Some(status) => break status,
                None => {}
            }
        };
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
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
