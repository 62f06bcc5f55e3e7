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

/// The command itself. Under the guard it is a grandchild, and bubblewrap passes no signals on.
pub(super) type Process = Pid;

pub(super) fn spawn(
    words: &[OsString],
    mounts: Option<&Mounts>,
    prepare: impl FnOnce(&mut Command),
) -> io::Result<(Child, Process)> {
    let Some(mounts) = mounts else {
        let mut command = Command::new(&words[0]);
        prepare(command.args(&words[1..]));
        let child = command.spawn()?;
        let pid = Pid::from_child(&child);
        return Ok((child, pid));
    };
    // bubblewrap would exit with 1, as if the command had run.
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
    let info = serde_json::from_reader::<_, serde_json::Value>(io::BufReader::new(info));
    let pid = info.ok().and_then(|info| Pid::from_raw(info["child-pid"].as_i64()? as i32));
    let pid = pid.unwrap_or_else(|| Pid::from_child(&child));
    Ok((child, pid))
}

pub(super) struct Signals {
    incoming: SignalsInfo<WithOrigin>,
    came: bool,
}

impl Signals {
    pub(super) fn take() -> io::Result<Self> {
        // Under `nohup` the command must inherit the ignoring, which a handler would end.
        let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
        let signals = [SIGINT, SIGTERM, SIGQUIT, SIGCHLD].into_iter().chain(hangup);
        Ok(Self { incoming: SignalsInfo::new(signals)?, came: false })
    }

    /// Whether the run was interrupted.
    pub(super) fn came(&self) -> bool {
        self.came
    }

    pub(super) fn forward_until_exit(
        &mut self,
        child: &mut Child,
        pid: Process,
    ) -> io::Result<i32> {
        let status = loop {
            let status = child.try_wait()?;
            // A signal to the whole group ends bubblewrap at once, while the command may take its time.
            let outlived = status.is_some_and(|it| it.signal().is_some()) && is_running(pid, child);
            let signals =
                if status.is_some() { self.incoming.pending() } else { self.incoming.wait() };
            for origin in signals.filter(|origin| origin.signal != SIGCHLD) {
                self.came = true;
                // What the terminal sends has reached the whole group, and many tools take a
                // second Ctrl-C as the order to stop without a word.
                if (status.is_none() || outlived)
                    && (origin.cause != Cause::Kernel || origin.signal == SIGHUP)
                    && let Some(signal) = Signal::from_named_raw(origin.signal)
                {
                    let _ = rustix::process::kill_process(pid, signal);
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

/// Whether the guarded command is still at work. A zombie has no `exe`.
fn is_running(pid: Pid, child: &Child) -> bool {
    pid != Pid::from_child(child)
        && std::fs::read_link(format!("/proc/{}/exe", pid.as_raw_nonzero())).is_ok()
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
