//! Writing the home's own folders and files so that they outlast a power loss.

use std::fs;
use std::io::{self, Write};
use std::time::SystemTime;

use camino::Utf8Path;
use tsuiki_core::Timestamp;

use super::{ConfigEdit, Home, keep_private, real_path};
use crate::{Error, Result};

/// The mode of a file that only its owner may read.
pub const PRIVATE: u32 = 0o600;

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

/// Saves the edited config, and releases its lock.
pub(crate) fn save_config(home: &Home, edit: ConfigEdit<'_>) -> Result<()> {
    let path = real_path(&home.config())?;
    replace(&path, edit.text().as_bytes(), PRIVATE)
        .map_err(|error| Error::io(format_args!("write {path}"), &error))
}

/// Durably replaces a file in one step, so that no reader sees half of it. It keeps its mode, and a new
/// one gets `new_mode`, less the umask.
#[cfg_attr(not(unix), expect(unused_variables, unused_mut))]
pub fn replace(path: &Utf8Path, bytes: &[u8], new_mode: u32) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(new_mode));
    let mut file = builder.tempfile_in(folder)?;
    file.write_all(bytes)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    tsuiki_append::sync_all(file.as_file())?;
    // The file is closed before the rename, since a program cannot start while it is open for writing.
    file.into_temp_path().persist(path)?;
    sync_name(path)
}

/// The present moment, as a part of a file's name.
pub(crate) fn file_time() -> String {
    Timestamp::from(SystemTime::now()).to_string().replace([':', '-'], "")
}

/// Makes the name of a file in the home durable.
pub(crate) fn sync_name(path: &Utf8Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) => tsuiki_append::sync_folder(folder),
        None => Ok(()),
    }
}
