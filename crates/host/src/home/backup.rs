//! Writing a backup, and putting one back. Each is synced, with its name, before the reply.

use std::fs::{self, File};
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::NamedTempFile;
use tsuiki_store::{ErrorKind, Store};

use super::Home;
use super::files::{file_time, sync_name};
use crate::{Error, Result};

/// What [`put_back`] did.
pub(crate) struct Replacement {
    /// Where the store that was replaced now is, if there was one.
    pub(crate) replaced: Option<Utf8PathBuf>,
    /// The home had no config, and got that of the backup.
    pub(crate) config_written: bool,
}

/// Writes the store and the config to the new file `path`, and returns its size.
pub(crate) fn back_up(home: &Home, store: &Store, path: &Utf8Path) -> Result<u64> {
    let failed = |error: io::Error| Error::io(format_args!("write {path}"), &error);
    let copy = Partial::beside(path).map_err(failed)?;
    match store.copy_into(&copy.path, home.read_config()?.as_deref()) {
        Err(error) if error.may_lack_space() => {
            let hint = format!("check the free space for {path}, then try again");
            return Err(Error::from(error).with_hint(hint));
        }
        copied => copied?,
    }
    copy.finish(path).map_err(failed)
}

/// Makes the backup at `backup` the home's store. Nothing changes unless the backup is whole and
/// the store is not in use, and the store that it replaces is kept.
pub(crate) fn put_back(home: &Home, backup: &Utf8Path) -> Result<Replacement> {
    let failed = |error: io::Error| Error::io(format_args!("put {backup} back"), &error);
    let mut copy = Partial::beside(&home.store()).map_err(failed)?;
    io::copy(&mut File::open(backup).map_err(failed)?, &mut copy.file).map_err(failed)?;
    let config = Store::unpack_copy(&copy.path, backup).map_err(|error| match error.kind() {
        ErrorKind::Broken => {
            let message = format!("{backup} is not a whole backup: {error}");
            Error::invalid(message, "name another; the store was left as it is").caused_by(error)
        }
        _ => Error::from(error).at(backup),
    })?;

    let store = home.store();
    let _locked = Store::lock_out(&store).map_err(|error| match error.kind() {
        ErrorKind::Busy => {
            Error::from(error).with_hint("end every program that uses this home, then try again")
        }
        _ => error.into(),
    })?;
    let has_store = store.exists() || Utf8Path::new(&format!("{store}-wal")).exists();
    let replaced = has_store.then(|| set_store_aside(home)).transpose()?;
    copy.finish(&store).map_err(failed)?;

    let config = config.filter(|_| home.config().symlink_metadata().is_err());
    if let Some(config) = &config {
        let new = Partial::beside(&home.config()).map_err(failed)?;
        fs::write(&new.path, config).and_then(|()| new.finish(&home.config())).map_err(failed)?;
    }
    Ok(Replacement { replaced, config_written: config.is_some() })
}

/// Moves a broken store to quarantine, and returns where it now is.
pub(crate) fn set_store_aside(home: &Home) -> Result<Utf8PathBuf> {
    let store = home.store();
    let folder = home.quarantine().join(format!("{}-{}-store", file_time(), std::process::id()));
    let kept = folder.join(store.file_name().unwrap_or_default());
    let set_aside = || {
        fs::create_dir_all(&folder)?;
        // The database is moved last, so that its log is never left beside a new one.
        for suffix in ["-wal", "-shm", ""] {
            match fs::rename(format!("{store}{suffix}"), format!("{kept}{suffix}")) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    // This succeeds only if nothing was moved, as when Windows finds the store in
                    // use.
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

/// A private file that is removed unless it is finished.
struct Partial {
    file: NamedTempFile,
    path: Utf8PathBuf,
}

impl Partial {
    fn beside(goal: &Utf8Path) -> io::Result<Self> {
        let folder = goal.parent().unwrap_or(goal);
        // For a missing folder, `tempfile` would name a file that the user never asked for.
        folder.metadata()?;
        let file = NamedTempFile::with_prefix_in("tsuiki.db.partial-", folder)?;
        Ok(Self { path: utf8(file.path().to_owned())?, file })
    }

    /// Gives it the name `goal`, which must be free, and returns its size.
    fn finish(self, goal: &Utf8Path) -> io::Result<u64> {
        tsuiki_append::sync_all(self.file.as_file())?;
        let file = self.file.persist_noclobber(goal)?;
        sync_name(goal)?;
        Ok(file.metadata()?.len())
    }
}

fn utf8(path: std::path::PathBuf) -> io::Result<Utf8PathBuf> {
    Utf8PathBuf::try_from(path).map_err(|error| error.into_io_error())
}
