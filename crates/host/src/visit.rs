//! Work on one destination under its lock. `docs/protocol.md` has the order of the steps and why.

mod accept;
mod check;
mod deliver;
mod quarantine;
mod restore;
mod settle;

use std::time::Duration;

pub(crate) use check::Depth;
use tsuiki_append::{Lock, ReportFile};
use tsuiki_core::{Edges, Entry, Reason, Stamp};
use tsuiki_store::{Ledger, Store};

use crate::history::History;
use crate::{Error, Host, Result, Target};

/// How often in a row a step is tried again because someone who ignores the lock got in between.
const ROUNDS: u32 = 16;

/// The holder of a destination's lock, and so the only one who may change its ledger or its file.
pub(crate) struct Visit<'a> {
    host: &'a Host,
    store: &'a Store,
    target: &'a Target,
    lock: &'a Lock,
    ledger: Ledger,
    /// What this visit last appended, until it is settled.
    written: Option<Written>,
    /// The bytes of other writers' text that this visit has adopted.
    pub(crate) adopted: u64,
}

struct Written {
    /// The file right after the write. All of that is synced.
    stamp: Stamp,
    /// Nothing else touched the file between the check and the write.
    undisturbed: bool,
    /// The entries, if they were new.
    planned: Option<Vec<Entry>>,
    /// The bytes written before them.
    lead: u64,
}

/// A file found to start with its confirmed history.
struct Seen {
    stamp: Stamp,
    /// Those of the confirmed text.
    edges: Edges,
}

impl Host {
    /// Runs `work` under the lock of `target`.
    pub(crate) fn visit<T>(
        &self,
        store: &Store,
        target: &Target,
        work: impl FnOnce(&mut Visit<'_>) -> Result<T>,
    ) -> Result<T> {
        self.visit_within(Lock::PATIENCE, store, target, work)
    }

    pub(crate) fn visit_within<T>(
        &self,
        patience: Duration,
        store: &Store,
        target: &Target,
        work: impl FnOnce(&mut Visit<'_>) -> Result<T>,
    ) -> Result<T> {
        let lock = Lock::acquire(&self.home().lock(&target.path), patience);
        let result = lock
            .map_err(|error| lock_error(error, &target.path))
            .and_then(|lock| work(&mut Visit::begin(self, store, target, &lock)?));
        result.map_err(|error| self.home().hinted(error, &target.path))
    }
}

/// Names the file that people know, not the side file.
fn lock_error(error: tsuiki_append::Error, path: &camino::Utf8Path) -> Error {
    Error::found(error.reason(), format!("the lock of {path} {}", error.kind))
}

impl<'a> Visit<'a> {
    fn begin(host: &'a Host, store: &'a Store, target: &'a Target, lock: &'a Lock) -> Result<Self> {
        let ledger = match store.ledger(&target.path)? {
            Some(ledger) => ledger,
            None => store.start_ledger(&target.path, None)?,
        };
        Ok(Self { host, store, target, lock, ledger, written: None, adopted: 0 })
    }

    /// Creates the file if it has no history, and takes in whatever it has gained.
    pub(crate) fn adopt(&mut self) -> Result<()> {
        let file = self.open_or_create()?;
        self.inspect(&file, Depth::Quick)
    }

    /// Checks and settles, without writing to the file.
    pub(crate) fn inspect(&mut self, file: &ReportFile, depth: Depth) -> Result<()> {
        let mut seen = self.check(file, depth)?;
        self.settle(file, &mut seen, true)?;
        self.check_encoding(file)
    }

    /// Opens the file, and records damage if it is gone or unsafe.
    pub(crate) fn open(&mut self) -> Result<ReportFile> {
        let opened = ReportFile::open(&self.target.path);
        self.noting_damage(None, opened.map_err(Error::from))
    }

    /// A missing file that has a history is damage, never a fresh start.
    fn open_or_create(&mut self) -> Result<ReportFile> {
        if self.ledger.adopting && self.ledger.mark() == 0 {
            Ok(ReportFile::create(&self.target.path)?)
        } else {
            self.open()
        }
    }

    pub(crate) fn history(&self) -> History<'_> {
        History { store: self.store, ledger: &self.ledger }
    }

    /// Whether `error` is something that a restore undoes.
    pub(crate) fn is_damage(&self, error: &Error) -> bool {
        self.ledger.restoring
            || self.ledger.unsynced.is_some()
            || matches!(
                error.reason(),
                Reason::UnexpectedShrink | Reason::PrefixMismatch | Reason::TargetMissing
            )
    }

    fn kept_changing(&self) -> Error {
        let hint = "stop the program that writes to it, then try again";
        Error::new(Reason::IoError, format!("{} kept changing", self.target.path), hint)
    }
}
