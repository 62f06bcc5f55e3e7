//! Opening, transactions and durability.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::config::DbConfig::{self, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as KEEP_LOG};
use rusqlite::hooks::Wal;
use rusqlite::wal::CheckpointMode;
use rusqlite::{Connection, OpenFlags};
use tsuiki_core::fault::{self, Op};

use crate::error::sql;
use crate::{Error, ErrorKind, Result, schema};

/// The first process to open the store reads the whole log, and the last to close it could fold
/// the log in at the price of several syncs. Short-lived processes do best with a mix of both.
const LOG_WORTH_FOLDING: u64 = 512 << 10;
const PAGES_PER_CHECKPOINT: i32 = 4000;

/// A connection to a store. Open one for each thread.
#[derive(Debug)]
pub struct Store {
    pub(crate) db: Connection,
    log_path: Utf8PathBuf,
    log: OnceCell<File>,
    sync_failed: Cell<bool>,
}

impl Store {
    /// Opens the store at `path`, creating or migrating it if need be.
    ///
    /// A file that is no store, or that a later release wrote, is refused and left as it is.
    pub fn open(path: &Utf8Path) -> Result<Self> {
        refuse_other_files(path)?;
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_URI);
        let mut db = Connection::open_with_flags(path, flags).map_err(sql)?;
        db.set_db_config(KEEP_LOG, true).map_err(sql)?;
        // Or a statement is compiled anew whenever a parameter might change its plan.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map_err(sql)?;
        db.busy_handler(Some(wait_for_writer)).map_err(sql)?;
        db.set_prepared_statement_cache_capacity(64);
        // Small pages, since a commit logs a dozen whole ones to change a few bytes in each.
        db.execute_batch(
            "PRAGMA page_size = 1024; PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608",
        )
        .map_err(sql)?;
        db.wal_hook(Some(checkpoint_if_due)).map_err(sql)?;
        schema::migrate(&db, path)?;
        let log_path = format!("{}-wal", db.path().unwrap_or(path.as_str())).into();
        Ok(Self { db, log_path, log: OnceCell::new(), sync_failed: Cell::new(false) })
    }

    /// Makes every transaction committed so far, by any process, survive power loss.
    pub fn sync(&self) -> Result<()> {
        if !self.sync_failed.get() && self.sync_log().is_ok() {
            return Ok(());
        }
        // After a failed sync Linux calls the pages clean, and the next one succeeds without
        // writing them. Copying the log into the main file writes them all anew.
        self.sync_failed.set(true);
        if self.first("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? != Some(0) {
            return Err(Error::new(ErrorKind::Io, "its log could not be synced"));
        }
        self.sync_failed.set(false);
        Ok(())
    }

    fn sync_log(&self) -> std::io::Result<()> {
        // A commit is either in the write-ahead log, or was copied from it by a checkpoint, which
        // syncs. `synchronous = FULL` would sync the same file, but with all other writers locked
        // out. SQLite keeps no locks on the log, so a second descriptor is safe.
        let log = match self.log.get() {
            Some(log) => log,
            None => {
                let log = File::options().write(true).open(&self.log_path)?;
                self.log.get_or_init(|| log)
            }
        };
        fault::perform(Op::SyncStore(&self.log_path), || log.sync_data())
    }

    /// Runs `work` as one transaction.
    pub(crate) fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // A deferred transaction that later wants to write fails without waiting.
        self.transaction("BEGIN IMMEDIATE", || {
            let value = work()?;
            fault::perform(Op::Commit, || Ok(self.execute("COMMIT", []))).map_err(Error::io)??;
            Ok(value)
        })
    }

    /// Runs `work` after `begin`, and rolls back unless it commits.
    pub(crate) fn transaction<T>(
        &self,
        begin: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        struct RollBack<'a>(&'a Store);
        impl Drop for RollBack<'_> {
            fn drop(&mut self) {
                if !self.0.db.is_autocommit() {
                    let _ = self.0.execute("ROLLBACK", []);
                }
            }
        }
        self.execute(begin, [])?;
        let _unless_committed = RollBack(self);
        work()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.log_path.metadata().is_ok_and(|log| log.len() > LOG_WORTH_FOLDING) {
            let _ = self.db.set_db_config(KEEP_LOG, false);
        }
    }
}

thread_local! {
    static CHECKPOINTING: Cell<bool> = const { Cell::new(false) };
}

/// SQLite's own checkpoint lets writers go on. Under load it then never catches up, and every
/// commit pays for another, with two syncs. This one stops them until the log can start over.
fn checkpoint_if_due(log: &mut Wal, pages: i32) -> rusqlite::Result<()> {
    if pages >= PAGES_PER_CHECKPOINT {
        CHECKPOINTING.set(true);
        // The commit has succeeded, and the next one tries again.
        let _ = log.checkpoint_v2(CheckpointMode::RESTART);
        CHECKPOINTING.set(false);
    }
    Ok(())
}

/// Waits about 30 s in all for another writer, or 5 ms if it is only for a checkpoint.
/// SQLite's own handler soon sleeps 100 ms at a time, in which a thousand transactions would fit.
pub(crate) fn wait_for_writer(attempts: i32) -> bool {
    let micros = (100 * (u64::from(attempts.unsigned_abs()) + 1)).min(2000);
    fault::sleep(Duration::from_micros(micros));
    attempts < if CHECKPOINTING.get() { 8 } else { 15_000 }
}

/// A leftover log would mask a main file that is no database, and be written into it. `immutable`
/// looks at the main file alone. It must be SQLite that looks: closing any other descriptor of
/// the file would drop this process's locks on it.
fn refuse_other_files(path: &Utf8Path) -> Result<()> {
    let escaped = path.as_str().replace('%', "%25").replace('?', "%3F").replace('#', "%23");
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let probe = Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags)
        .and_then(|db| db.query_row("PRAGMA schema_version", [], |_| Ok(())));
    match probe {
        Err(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::NotADatabase) => {
            Err(Error::wrap(ErrorKind::Broken, error))
        }
        _ => Ok(()),
    }
}
