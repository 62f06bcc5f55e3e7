//! Read-only mounts for a command, by way of bubblewrap.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tsuiki_host::{Code, Error, Host, Result};

tsuiki_core::named_enum! {
    /// Whether a command sees the destinations and the home read-only. That takes Linux and
    /// bubblewrap.
    #[derive(Default)]
    pub enum Guard {
        /// Where that can be done.
        #[default]
        Auto = "auto",
        /// Or the command is not run.
        On = "on",
        /// No.
        Off = "off",
    }
}

/// Mounts that bubblewrap has shown it can make.
pub(super) struct Mounts {
    bwrap: PathBuf,
    options: Vec<String>,
}

impl Guard {
    pub(super) fn prepare(
        self,
        host: &Host,
        notice: &mut impl FnMut(&str),
    ) -> Result<Option<Mounts>> {
        if self == Self::Off {
            return Ok(None);
        }
        match Mounts::new(host) {
            Err(error) if self == Self::Auto && error.code == Code::GuardUnavailable => {
                notice(&error.message);
                Ok(None)
            }
            mounts => mounts.map(Some),
        }
    }
}

impl Mounts {
    fn new(host: &Host) -> Result<Self> {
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

        let (home, targets) = (host.home().path(), host.prepare_targets()?);
        let files = targets.iter().map(|target| &*target.path).filter(|it| !it.starts_with(home));
        let mut options = Vec::new();
        let mut mount =
            |how: &str, path: &str| options.extend([how, path, path].map(str::to_owned));
        // A mount point cannot be moved. Each mount hides earlier ones below it, hence the order.
        let folders = files.clone().filter_map(|file| file.parent()).chain(["/".as_ref()]);
        BTreeSet::from_iter(folders).iter().for_each(|it| mount("--dev-bind-try", it.as_str()));
        mount("--ro-bind", home.as_str());
        let plain = files.filter(|file| file.symlink_metadata().is_ok_and(|it| it.is_file()));
        plain.for_each(|file| mount("--ro-bind-try", file.as_str()));

        // Afterwards, a failure of bubblewrap could not be told from one of the command.
        let mounts = Self { bwrap, options };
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
