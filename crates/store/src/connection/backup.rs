//! Copying a store into one file, and putting such a file in a store's place.

use std::fs::{self, File};
use std::io;

use camino::Utf8Path;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use super::files::{self, DATABASE_IN_USE, INDEX, LOG, beside};
use super::os::{self, LockKind};
use super::sync::UNSYNCED;
use crate::error::sql;
use crate::{Error, ErrorKind, Result, Store, schema};

impl Store {
    /// Writes the store as it is at one moment, and `config` with it, into the empty file at the
    /// absolute path `copy`. Writers go on meanwhile. The caller syncs the file.
    #[doc(hidden)]
    pub fn copy_into(&self, copy: &Utf8Path, config: Option<&[u8]>) -> Result<()> {
        self.db.execute("VACUUM INTO ?", [copy.as_str()]).map_err(sql)?;
        self.check_current()?;
        if let Some(config) = config {
            let query = "INSERT OR REPLACE INTO facts (name, value) VALUES ('config', ?)";
            open_copy(copy)?.execute(query, [config]).map_err(sql)?;
        }
        Ok(())
    }

    /// Fails unless `copy` is a whole store that this release can open. Takes its config out of it.
    #[doc(hidden)]
    pub fn unpack_copy(copy: &Utf8Path) -> Result<Option<Vec<u8>>> {
        let db = open_copy(copy)?;
        let version = schema::version(&db)?;
        if version == 0 {
            return Err(Error::new(ErrorKind::Broken, "it is empty"));
        }
        let verdict: String =
            db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)).map_err(sql)?;
        if verdict != "ok" {
            return Err(Error::new(ErrorKind::Broken, verdict));
        }
        // Out of WAL mode, it is refused rather than corrupted should it ever meet another's log.
        db.query_row("PRAGMA journal_mode = DELETE", [], |_| Ok(())).map_err(sql)?;
        if version == 1 {
            return Ok(None);
        }
        let query = "DELETE FROM facts WHERE name = 'config' RETURNING value";
        db.query_row(query, [], |row| row.get(0)).optional().map_err(sql)
    }

    /// Moves the store at `path`, whatever its state, into the folder `aside`, and `copy` to its
    /// place. Fails as busy if anyone has it open. The caller syncs the folders.
    #[doc(hidden)]
    pub fn replace(path: &Utf8Path, copy: &Utf8Path, aside: &Utf8Path) -> Result<()> {
        let in_use = || Error::new(ErrorKind::Busy, "another program has it open");
        if files::is_open(path) {
            return Err(in_use());
        }
        // Keeps SQLite out until the end. Windows refuses to move a database that is in use.
        let old = unless_missing(File::options().write(true).open(path))?;
        if let Some(old) = &old
            && !os::try_lock(old, DATABASE_IN_USE, LockKind::Exclusive).map_err(Error::io)?
        {
            return Err(in_use());
        }
        let kept = aside.join(path.file_name().unwrap_or_default());
        for suffix in [INDEX, UNSYNCED, LOG, "-journal", ""] {
            unless_missing(fs::rename(beside(path, suffix), beside(&kept, suffix)))?;
        }
        fs::rename(copy, path).map_err(Error::io)
    }
}

fn open_copy(copy: &Utf8Path) -> Result<Connection> {
    Connection::open_with_flags(copy, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(sql)
}

fn unless_missing<T>(result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io(error)),
    }
}
