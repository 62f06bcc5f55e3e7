//! Giving the store back what the report files remember.

use std::{fs, io};

use camino::Utf8PathBuf;

use super::high_water::file_time;
use super::home_files::sync_name;
use super::{Durable, Protocol};
use crate::home::{Home, Target};
use crate::{Error, Result};

/// What a rebuild took from the files.
pub(crate) struct Recovery {
    pub(crate) reports: u64,
    /// Why some files could not be read.
    pub(crate) troubles: Vec<Error>,
}

impl Protocol<'_> {
    /// Adopts `targets` and their rotated files, and makes a report of every entry that the store lacks.
    pub(crate) fn rebuild(&self, targets: &[Target]) -> Result<Durable<Recovery>> {
        let mut recovery = Recovery { reports: 0, troubles: self.find_rotated(targets) };
        for target in &self.with_rotated(targets)? {
            let recovered = self.with_lock(target, |locked| {
                locked.adopt()?;
                // First, or the entry of a report that an older store still holds would make a second.
                while locked.save_found_reports()? {}
                locked.recover_reports()
            });
            match recovered {
                Ok(reports) => recovery.reports += reports,
                Err(error) => recovery.troubles.push(error),
            }
        }
        if recovery.troubles.is_empty() {
            self.store.record_rebuild()?;
        }
        self.sync(recovery)
    }
}

/// Moves a broken store to quarantine, and returns where it now is.
pub(crate) fn set_store_aside(home: &Home) -> Result<Utf8PathBuf> {
    let store = home.store();
    let folder = home.quarantine().join(format!("{}-{}-store", file_time(), std::process::id()));
    let kept = folder.join(store.file_name().unwrap_or_default());
    let set_aside = || {
        fs::create_dir_all(&folder)?;
        // The database last: a log must never be left beside a new one.
        for suffix in ["-wal", "-shm", ""] {
            match fs::rename(format!("{store}{suffix}"), format!("{kept}{suffix}")) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    // Only if nothing was moved, as when Windows finds the store in use.
                    let _ = fs::remove_dir(&folder);
                    return Err(error);
                }
                _ => {}
            }
        }
        [&kept, &folder, &store].into_iter().try_for_each(|path| sync_name(path))
    };
    set_aside().map_err(|error| Error::io(format_args!("move {store} to {folder}"), &error))?;
    Ok(kept)
}
