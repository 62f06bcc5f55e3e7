//! Keeping a command from the files: by bubblewrap's read-only mounts, or by repairing afterwards.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_host::{Code, Error, Host, Result, Target};

use crate::git::copies_of;
use crate::repair::Baseline;

tsuiki_core::named_enum! {
    /// Whether a command sees the destinations and the home read-only. That takes Linux and
    /// bubblewrap.
    #[derive(Default)]
    pub enum Guard {
        /// Guard the command where that can be done. A mount would break git, so a destination that
        /// follows git is checked and repaired afterwards.
        #[default]
        Auto = "auto",
        /// Guard the command, or do not run it.
        On = "on",
        /// Do not guard the command.
        Off = "off",
    }
}

/// How one command is guarded.
#[derive(Default)]
pub(super) struct Guarding {
    pub(super) mounts: Option<Mounts>,
    /// The destinations that get no mount.
    pub(super) baseline: Baseline,
}

/// Mounts that bubblewrap has shown it can make.
pub(super) struct Mounts {
    bwrap: PathBuf,
    options: Vec<String>,
}

impl Guard {
    pub(super) fn prepare(self, host: &Host, notice: &mut impl FnMut(&str)) -> Result<Guarding> {
        if self == Self::Off {
            return Ok(Guarding::default());
        }
        let (to_repair, to_mount): (Vec<_>, Vec<_>) =
            host.prepare_targets()?.into_iter().partition(|it| it.git && self == Self::Auto);
        let mounts = match Mounts::new(host, &to_mount) {
            Err(error) if self == Self::Auto && error.code == Code::GuardUnavailable => {
                notice(&error.message);
                None
            }
            Err(error) => return Err(error),
            Ok(mounts) => Some(mounts),
        };
        Ok(Guarding { mounts, baseline: Baseline::take(host, to_repair) })
    }
}

impl Mounts {
    fn new(host: &Host, targets: &[Target]) -> Result<Self> {
        let unavailable = |why: &str, remedy: &str| {
            let hint = format!("{remedy}, or pass --guard off");
            Error::new(
                Code::GuardUnavailable,
                format!("the command cannot be guarded: {why}"),
                hint,
            )
        };
        if !cfg!(target_os = "linux") {
            return Err(unavailable("that takes Linux", "rely on the hooks of `tsuiki setup`"));
        }
        let bwrap = which::which("bwrap")
            .map_err(|_| unavailable("bubblewrap (bwrap) is not installed", "install it"))?;

        let mounts = Self { bwrap, options: mount_options(host, targets) };
        // Try the mounts now. Later, a failure of bubblewrap would look like one of the command.
        let trial =
            mounts.command().arg(&mounts.bwrap).arg("--version").stdin(Stdio::null()).output();
        let why = match trial {
            Ok(trial) if trial.status.success() => return Ok(mounts),
            Ok(trial) => String::from_utf8_lossy(&trial.stderr).trim().replace('\n', " "),
            Err(error) => error.to_string(),
        };
        Err(unavailable(&format!("bubblewrap failed ({why})"), "allow it to make user namespaces"))
    }

    /// bubblewrap, waiting for more options or a command.
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.bwrap);
        command.args(&self.options);
        command
    }
}

/// The options that make the home and the destinations read-only, and leave all else as it is.
/// Each mount hides earlier ones below it, so folders come before what they hold.
fn mount_options(host: &Host, targets: &[Target]) -> Vec<String> {
    let home = host.home().path();
    let mut files: Vec<Utf8PathBuf> = targets.iter().flat_map(copies_of).collect();
    files.extend(targets.iter().map(|target| target.path.to_path_buf()));
    files.retain(|file| !file.starts_with(home));

    let mut options = Vec::new();
    let mut mount = |how: &str, path: &Utf8Path| {
        options.extend([how.to_owned(), path.to_string(), path.to_string()]);
    };
    // Each destination's folder becomes a mount point, which the command cannot move away.
    let mut folders = BTreeSet::from([Utf8Path::new("/")]);
    folders.extend(files.iter().filter_map(|file| file.parent()));
    for folder in folders {
        mount("--dev-bind-try", folder);
    }
    mount("--ro-bind", home);
    for folder in host.home().spool_folders().iter().filter(|it| !it.starts_with(home)) {
        mount("--ro-bind-try", folder);
    }
    for file in &files {
        if file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            mount("--ro-bind-try", file);
        }
    }
    options
}
