//! Writing the home's own folders and files so that they outlast a power loss.

use std::fs::{self, File};
use std::io::{self, Write};

use camino::{Utf8Path, Utf8PathBuf};

use crate::home::{Draft, Home, keep_private, real_path};
use crate::{Error, Result};

/// Makes the home and its folders, unless they are there.
pub(crate) fn create_home(home: &Home) -> Result<()> {
    home.check_owner()?;
    if home.locks().is_dir() {
        return Ok(());
    }
    if !home.store().exists() {
        home.check_new_place()?;
    }
    let create = || {
        fs::create_dir_all(home.path())?;
        // A folder that is already in other use keeps its mode.
        if fs::read_dir(home.path())?.next().is_none() {
            keep_private(home.path())?;
        }
        for folder in [home.quarantine(), home.locks()] {
            fs::create_dir_all(&folder)?;
            keep_private(&folder)?;
        }
        sync_name(home.path())
    };
    create().map_err(|error| Error::io(format_args!("create the home {}", home.path()), &error))
}

/// Makes `draft` the config, and releases its lock.
pub(crate) fn save_config(home: &Home, draft: Draft<'_>) -> Result<()> {
    let path = real_path(&home.config())?;
    replace_file(&path, &draft.text())
        .map_err(|error| Error::io(format_args!("write {path}"), &error))
}

/// Durably replaces a private file in one step, so that no reader sees half of it. The caller holds
/// a lock that keeps others from doing the same.
pub(super) fn replace_file(path: &Utf8Path, text: &str) -> io::Result<()> {
    let new = Utf8PathBuf::from(format!("{path}.new"));
    let mut file = File::create(&new)?;
    keep_private(&new)?;
    file.write_all(text.as_bytes())?;
    tsuiki_append::sync_all(&file)?;
    fs::rename(&new, path)?;
    sync_name(path)
}

/// Makes the name of a file in the home durable.
pub(super) fn sync_name(path: &Utf8Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) => tsuiki_append::sync_folder(folder),
        None => Ok(()),
    }
}
