//! Whether a home is in a fit place: whose it is, and what file system it is on.

use tsuiki_append::{Mount, MountKind};

use super::{Home, Target};
use crate::{Code, Error, Result};

/// Set to `1`, it lets a new home be made on a shared file system.
const ALLOW_SHARED: &str = "TSUIKI_ALLOW_SHARED_HOME";
const MOVE_IT: &str = "keep it on a local disk, and name it with --home DIR or TSUIKI_HOME";

impl Home {
    /// What a person should know of the file system that the home is on, or would be created on.
    #[doc(hidden)]
    pub fn file_system_warning(&self) -> Option<String> {
        Some(format!("{}; {MOVE_IT}", self.risk(&Mount::of(&self.path))?))
    }

    fn risk(&self, mount: &Mount) -> Option<String> {
        let risk = match mount.kind {
            MountKind::Local => return None,
            MountKind::Memory => "is in memory, so the store is lost at the next boot",
            MountKind::Fuse => "may not honour the locks and syncs that keep the store sound",
            MountKind::Shared => "is shared, so writers at the same time can corrupt the store",
        };
        Some(format!("the file system of the home {} ({}) {risk}", self.path, mount.name))
    }

    /// Fails if no new home should be made here.
    pub(crate) fn check_new_place(&self) -> Result<()> {
        if std::env::var_os(ALLOW_SHARED).is_some_and(|value| value == "1") {
            return Ok(());
        }
        self.refuse_shared(&Mount::of(&self.path))
    }

    fn refuse_shared(&self, mount: &Mount) -> Result<()> {
        match self.risk(mount) {
            Some(risk) if mount.kind == MountKind::Shared => {
                let hint = format!("{MOVE_IT}; or set {ALLOW_SHARED}=1 to create it regardless");
                Err(Error::new(Code::HomeUnsafe, risk, hint))
            }
            _ => Ok(()),
        }
    }

    /// Fails for root in another user's home, as under `sudo -E`. Each file that root made there
    /// would be closed to the owner.
    ///
    /// The store decides whose home it is, since a container's root often has its own home in a
    /// folder that belongs to the user outside.
    pub(crate) fn check_owner(&self) -> Result<()> {
        #[cfg(unix)]
        if rustix::process::geteuid().is_root()
            && let Ok(store) = self.store().metadata()
            && let owner @ 1.. = std::os::unix::fs::MetadataExt::uid(&store)
        {
            let message = format!(
                "the home {} belongs to user {owner}, who could not use what root wrote there",
                self.path
            );
            let hint = format!(
                "run tsuiki as that user, as with `sudo -u '#{owner}'`, or name root's own home with --home DIR"
            );
            return Err(Error::new(Code::HomeUnsafe, message, hint));
        }
        Ok(())
    }
}

impl Target {
    /// What a person should know of the file system that the file is on.
    pub(crate) fn file_system_warning(&self) -> Option<String> {
        self.risk(&Mount::of(&self.path))
    }

    fn risk(&self, mount: &Mount) -> Option<String> {
        (mount.kind == MountKind::Shared).then(|| {
            format!(
                "{} is on a shared file system ({}), where appends from two machines can overwrite \
                 each other; write to it from this one only",
                self.path, mount.name
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_file_system_is_refused_and_other_odd_ones_are_warned_of() {
        let home = Home::locate(Some("home".into())).unwrap();
        let target = Target::unlisted(home.built_in_target().as_str()).unwrap();
        let judge = |name: &str| {
            let mount = Mount::named(name.to_owned());
            [
                home.risk(&mount).is_some_and(|risk| risk.contains(name)),
                home.refuse_shared(&mount).is_err_and(|error| error.hint.contains(ALLOW_SHARED)),
                target.risk(&mount).is_some(),
            ]
        };
        for name in ["9p", "virtiofs", "nfs", "cifs", "smbfs", "network drive"] {
            assert_eq!(judge(name), [true, true, true], "{name}");
        }
        for name in ["tmpfs", "fuse.fuse-overlayfs", "macfuse"] {
            assert_eq!(judge(name), [true, false, false], "{name}");
        }
        assert_eq!(judge("apfs"), [false, false, false]);
    }
}
