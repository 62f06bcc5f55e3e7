//! One file for each OS, behind the same signatures.

#[cfg(target_os = "linux")]
mod linux;
mod mount;
#[cfg_attr(unix, path = "os/unix.rs")]
#[cfg_attr(windows, path = "os/windows.rs")]
mod native;
mod ownership;
#[cfg(any(windows, test))]
mod windows_rules;

use std::fs::File;

use camino::Utf8Path;
#[cfg(target_os = "linux")]
pub(crate) use linux::size_between_writes;
pub use mount::{Mount, MountKind};
pub(crate) use native::{
    SYNC_NEEDS_WRITER, TIMES_SETTLE_AT_CLOSE, fingerprint, open_lock, read_exact_at, sync_name,
    write,
};
pub use native::{sync_all, sync_data, sync_folder};
pub(crate) use ownership::{ownership, set_ownership};
use tsuiki_path::Fingerprint;

use crate::ErrorKind;

/// Other systems have no call that waits for a write.
#[cfg(not(target_os = "linux"))]
pub(crate) fn size_between_writes(_: &File, seen: u64) -> u64 {
    seen
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Read, after creating the file and its folders if they are missing.
    Create,
    /// Write at the end only.
    Append,
    /// Shorten the file.
    Truncate,
}

pub(crate) struct Opened {
    pub(crate) file: File,
    /// The file's fingerprint just after it was opened.
    pub(crate) fingerprint: Fingerprint,
}

/// Opens a regular file. Refuses a symbolic link in any component, and a second hard link.
pub(crate) fn open(path: &Utf8Path, access: Access) -> Result<Opened, ErrorKind> {
    let file = native::open(path, access)?;
    // Taking the fingerprint also checks the file's type and its number of links.
    let fingerprint = fingerprint(&file)?;
    Ok(Opened { file, fingerprint })
}
