//! Keeping a command from the files: by read-only mounts, and by repairing what has none.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
#[cfg(target_os = "linux")]
pub(super) use linux::Mounts;
#[cfg(not(target_os = "linux"))]
pub(super) use unsupported::Mounts;

use tsuiki_host::undo::Snapshot;
use tsuiki_host::{Code, Error, Home, Host, Result, Target};

use crate::git::WorkTrees;
use crate::guard::Baseline;

tsuiki_core::named_enum! {
    /// How a command is kept from the destinations. With Linux and bubblewrap it can be made to see
    /// them and the home read-only. A file with no such mount is put back when the command ends.
    #[derive(Default)]
    pub enum Guard {
        /// Mount where that can be done, and would break neither git nor a tool's own sandbox.
        #[default]
        Auto = "auto",
        /// Mount every file, or do not run the command.
        On = "on",
        /// Do not guard the command: mount nothing, and put nothing back.
        Off = "off",
    }
}

/// How one command is guarded.
#[derive(Default)]
pub(super) struct ActiveGuard {
    pub(super) mounts: Option<Mounts>,
    baseline: Baseline,
}

/// What to mount. Each mount hides earlier ones below it, so folders come before what they hold.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
struct Plan {
    /// Folders that stay writable. As mount points they cannot be moved away.
    pinned: BTreeSet<Utf8PathBuf>,
    read_only: Vec<Utf8PathBuf>,
}

/// Why there can be no mounts.
struct Unavailable {
    why: String,
    remedy: &'static str,
}

const BREAKS_SANDBOXES: &str = "a tool's own sandbox cannot start under the mounts";

impl Guard {
    pub(super) fn prepare(self, host: &Host, notice: &mut impl FnMut(&str)) -> Result<ActiveGuard> {
        if self == Self::Off {
            return Ok(ActiveGuard::default());
        }
        let targets = host.prepare_targets()?;
        if self == Self::On && targets.is_empty() {
            let message = "the command cannot be guarded: this machine has no report file";
            let hint = "run it where the files are, or pass --guard auto";
            return Err(Error::new(Code::GuardUnavailable, message, hint));
        }
        let baseline = Baseline::take(host, &Baseline::default())?;
        let plan = self.plan(host.home(), &targets, baseline.files());
        let mounts = match (Mounts::new(&plan), self) {
            (Ok(mounts), _) if !mounts.breaks_sandboxes() => Ok(mounts),
            (Ok(mounts), Self::On) => {
                notice(&format!("{BREAKS_SANDBOXES}; turn that off, or pass --guard auto"));
                Ok(mounts)
            }
            (Ok(_), _) => Err(Unavailable::new(BREAKS_SANDBOXES, "")),
            (Err(unavailable), _) => Err(unavailable),
        };
        let mounts = match mounts {
            Ok(mounts) => Some(mounts),
            Err(Unavailable { why, remedy }) if self == Self::On => {
                let message = format!("the command cannot be guarded: {why}");
                let hint =
                    format!("{remedy}, or pass --guard auto to have changes undone afterwards");
                return Err(Error::new(Code::GuardUnavailable, message, hint));
            }
            Err(Unavailable { why, .. }) => {
                notice(&format!(
                    "the command cannot be guarded by mounts, so changes to report files are undone when it ends: {why}"
                ));
                None
            }
        };
        Ok(ActiveGuard { mounts, baseline })
    }

    fn plan(self, home: &Home, targets: &[Target], snapshot: &Snapshot) -> Plan {
        // git deletes a file to update it, and a mount point cannot be deleted.
        let spares_git = self == Self::Auto;
        let spared: BTreeSet<_> =
            snapshot.in_git().map(|(path, _)| path).filter(|_| spares_git).collect();
        let (mut files, mut trees) = (Vec::new(), WorkTrees::default());
        for target in targets.iter().filter(|target| !spared.contains(&*target.path)) {
            files.push(target.path.to_path_buf());
            if target.git {
                files.extend(trees.copies_of(&target.path));
            }
        }
        let rotated = snapshot.rotated().filter(|(_, origin)| !spared.contains(origin));
        files.extend(rotated.map(|(path, _)| path.to_owned()));
        let (spool, home) = (home.spool_folders(), home.path());
        files.retain(|file| !file.starts_with(home));

        let mut pinned: BTreeSet<_> =
            files.iter().filter_map(|file| file.parent()).map(Utf8Path::to_owned).collect();
        // Nothing can be renamed into another mount, and `git mv` has no other way.
        let is_in_git = |folder: &Utf8Path| folder.ancestors().any(|it| it.join(".git").exists());
        pinned.retain(|folder| folder.parent().is_some() && !(spares_git && is_in_git(folder)));

        let mut read_only = vec![home.to_owned()];
        read_only.extend(spool.into_iter().filter(|it| !it.starts_with(home)));
        read_only.extend(
            files.into_iter().filter(|it| it.symlink_metadata().is_ok_and(|it| it.is_file())),
        );
        Plan { pinned, read_only }
    }
}

impl ActiveGuard {
    /// Puts back what has changed during the run, and returns a sentence for each file.
    /// A change to a file that is still mounted was not the command's.
    pub(super) fn repair(self, host: &Host) -> Vec<String> {
        let is_exposed =
            |path: &Utf8Path| !self.mounts.as_ref().is_some_and(|it| it.protects(path));
        self.baseline.repair(host, is_exposed)
    }
}

impl Unavailable {
    fn new(why: impl Into<String>, remedy: &'static str) -> Self {
        Self { why: why.into(), remedy }
    }
}
