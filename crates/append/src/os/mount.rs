//! What a file system can be trusted with.

use camino::Utf8Path;

/// The file system that a path is on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mount {
    /// Its type, as the system names it. It may be empty for a local one.
    pub name: String,
    /// What that means.
    pub kind: MountKind,
}

/// What sets a file system apart from a local disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MountKind {
    /// Nothing that is known.
    Local,
    /// It is gone at the next boot.
    Memory,
    /// A program serves it, and may or may not honour locks and syncs.
    Fuse,
    /// Another machine serves it, or the host of this virtual one. Locks and mapped memory do not
    /// reliably reach the other side.
    Shared,
}

impl Mount {
    /// The file system that `path` is on, or would be created on. Local if that cannot be told.
    pub fn of(path: &Utf8Path) -> Self {
        let name = path.ancestors().find_map(|part| super::native::file_system(part).ok());
        Self::named(name.unwrap_or_default())
    }

    /// The file system whose type has this name.
    pub fn named(name: String) -> Self {
        let kind = match name.as_str() {
            "tmpfs" | "ramfs" | "RAM disk" => MountKind::Memory,
            "nfs" | "smbfs" | "cifs" | "afpfs" | "webdav" | "network drive" | "fuse.sshfs" => {
                MountKind::Shared
            }
            // The folders that Docker Desktop, WSL and virtual machines share with their host.
            "9p" | "virtiofs" | "AppleVirtIOFS" | "vboxsf" | "fuse.grpcfuse" | "fuse.osxfs"
            | "fuse.vmhgfs-fuse" => MountKind::Shared,
            other if other.contains("fuse") => MountKind::Fuse,
            _ => MountKind::Local,
        };
        Self { name, kind }
    }
}
