//! The spool: files that hold a report until the store does. It needs no config and no SQLite.
//!
//! A report is a file `ID.VERSION.json`, whose first line is a [`SpooledReport`]. A file is replaced by
//! writing the next version, in any of the spool's folders, and the highest version counts.
//! Whoever works on a report holds an OS lock on its files, so one that is not locked was left behind.

mod file;
mod report;
mod run_lock;
mod version;

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
pub(crate) use file::{Contents, SpoolFile};
pub use report::{NewTask, Output, SpooledReport};
pub(crate) use run_lock::RunLock;
use tsuiki_core::Digest;
use tsuiki_fault::{self as fault, Op};
use version::{Name, Version};

use crate::home::Home;
use crate::{Error, Result};

/// The paths of one spool file's versions, as they were when the folders were listed.
pub(crate) struct Listing {
    id: String,
    paths: Vec<Utf8PathBuf>,
}

impl Listing {
    /// All that is in the spool, oldest first.
    pub(crate) fn all(home: &Home) -> Vec<Self> {
        let mut found = BTreeMap::<String, Vec<Utf8PathBuf>>::new();
        for folder in home.spool_folders() {
            let Ok(entries) = folder.read_dir_utf8() else { continue };
            for entry in entries.flatten() {
                if let Some(name) = Name::of(entry.path())
                    && home.check_spool_folder(&folder).is_ok()
                {
                    found.entry(name.id.to_owned()).or_default().push(entry.path().to_owned());
                }
            }
        }
        found.into_iter().map(|(id, paths)| Self { id, paths }).collect()
    }

    pub(crate) fn path(&self) -> &Utf8Path {
        &self.paths[0]
    }

    /// Those of `listings` that are for `task`.
    pub(crate) fn for_task<'a>(
        listings: &'a [Self],
        task: &str,
    ) -> impl Iterator<Item = &'a Self> + use<'a> {
        let hash = task_hash(task);
        listings.iter().filter(move |listing| listing.id.ends_with(&hash))
    }

    /// Locks every version. `None` if another call has one locked, or has removed one since the listing.
    pub(crate) fn lock(&self) -> Result<Option<SpoolFile>> {
        let mut versions = Vec::new();
        for path in &self.paths {
            match Version::lock(path) {
                Ok(Some(version)) => versions.push(version),
                Ok(None) => return Ok(None),
                Err(error) => return Err(Error::io(format_args!("open {path}"), &error)),
            }
        }
        Ok(Some(SpoolFile::of_versions(self.id.clone(), versions)))
    }

    /// Whether no version has been added since the listing. The caller holds the locks.
    pub(crate) fn is_current(&self, home: &Home) -> bool {
        Self::all(home).iter().any(|now| now.id == self.id && now.paths.len() == self.paths.len())
    }
}

/// Makes every removal so far durable, so that no power loss brings back a file with its text.
pub(crate) fn sync_removals(home: &Home) -> Result<()> {
    for folder in home.spool_folders() {
        if folder.is_dir() && home.check_spool_folder(&folder).is_ok() {
            fault::perform(Op::Sync(&folder), || tsuiki_append::sync_folder(&folder))
                .map_err(|error| Error::io(format_args!("sync {folder}"), &error))?;
        }
    }
    Ok(())
}

/// Whether a run of `task` on this machine, or its command, is alive.
pub(crate) fn has_live_run(home: &Home, task: &str) -> bool {
    let hash = task_hash(task);
    RunLock::all_held(home).iter().any(|run| run.ends_with(&hash))
}

/// How the ids of a task's spool files and runs end.
fn task_hash(task: &str) -> String {
    Digest::of(task.as_bytes()).to_string()[..16].to_owned()
}

/// Adds the number of waiting reports to `error`, for a call whose reply would have listed them.
pub(crate) fn mention_spool(home: &Home, mut error: Error) -> Error {
    let left = Listing::all(home).iter().filter(|it| !matches!(it.lock(), Ok(None))).count();
    if left > 0 {
        error.hint += &format!("; reports that wait in the spool: {left}");
    }
    error
}
