//! Starting a command, and outliving the Ctrl-C that the console sends to it and to tsuiki alike.

use std::ffi::OsString;
use std::io;
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGBREAK, SIGINT};

use super::Mounts;

/// A running command.
pub(super) struct Process {
    pub(super) child: Child,
}

pub(super) fn spawn(
    words: &[OsString],
    _: Option<&Mounts>,
    prepare: impl FnOnce(&mut Command),
) -> io::Result<Process> {
    // `Command` alone tries only `.exe`, and npm installs its launchers as `.cmd`.
    let mut command =
        Command::new(which::which(&words[0]).map_or_else(|_| words[0].clone(), Into::into));
    prepare(command.args(&words[1..]));
    Ok(Process { child: command.spawn()? })
}

pub(super) struct Signals {
    interrupted: Arc<AtomicBool>,
}

impl Signals {
    pub(super) fn install() -> io::Result<Self> {
        let interrupted = Arc::default();
        for signal in [SIGINT, SIGBREAK] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        Ok(Self { interrupted })
    }

    /// Whether the run was interrupted.
    pub(super) fn interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub(super) fn forward_until_exit(&mut self, process: &mut Process) -> io::Result<i32> {
        Ok(process.child.wait()?.code().unwrap_or(1))
    }
}
