//! Step 2 of a delivery: a destination's lock, and what its holder knows.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_append::{Lock, ReportFile};
use tsuiki_core::Reason;
use tsuiki_store::{EventKind, Ledger, LedgerState, Store};

use super::deliver::Appended;
use super::{Depth, History, Protocol};
use crate::home::{Home, OpenHome, Target};
use crate::{Error, Result};

/// How often in a row a step is tried again because someone who ignores the lock got in between.
pub(super) const MAX_ROUNDS: u32 = 16;

/// The lock of one destination.
pub(crate) struct TargetLock {
    path: Utf8PathBuf,
    lock: Lock,
}

impl TargetLock {
    /// Waits up to `patience` for the lock, but gives up with `None` once `needless` is true.
    pub(crate) fn acquire_unless(
        home: &Home,
        path: &Utf8Path,
        patience: Duration,
        needless: impl FnMut() -> bool,
    ) -> Result<Option<Self>> {
        match Lock::acquire_unless(&home.lock(path), patience, needless) {
            Ok(lock) => Ok(lock.map(|lock| Self { path: path.to_owned(), lock })),
            // Names the file that people know, not the side file.
            Err(error) => {
                let message = format!("the lock of {path} {}", error.kind);
                Err(Error::without_hint(error.reason(), message).caused_by(error))
            }
        }
    }

    pub(crate) fn acquire(home: &Home, path: &Utf8Path, patience: Duration) -> Result<Self> {
        let lock = Self::acquire_unless(home, path, patience, || false)?;
        Ok(lock.expect("it is never needless"))
    }

    pub(crate) fn path(&self) -> &Utf8Path {
        &self.path
    }
}

/// A destination whose lock is held. Only through this can its ledger or its file change.
pub(crate) struct LockedTarget<'a> {
    pub(super) protocol: &'a Protocol<'a>,
    pub(super) open: &'a OpenHome,
    pub(super) store: &'a Store,
    pub(super) target: &'a Target,
    pub(super) lock: &'a Lock,
    pub(super) ledger: Ledger,
    /// The last append under this lock, until it is settled.
    pub(super) appended: Option<Appended>,
    /// The bytes of other writers' text that were adopted under this lock.
    pub(super) adopted: u64,
}

impl<'a> Protocol<'a> {
    /// As [`Self::begin`], for a caller that holds a lock and so must not wait. `None` if it would
    /// have to open a connection.
    pub(crate) fn begin_if_connected(open: &'a OpenHome) -> Option<Self> {
        Some(Self { open, store: open.idle_store()? })
    }

    /// Waits for the lock of `target`, and runs `work` under it.
    pub(crate) fn with_lock<T>(
        &self,
        target: &Target,
        work: impl FnOnce(&mut LockedTarget<'_>) -> Result<T>,
    ) -> Result<T> {
        let lock = TargetLock::acquire(self.home(), &target.path, Lock::PATIENCE);
        let lock = lock.map_err(|error| self.home().hinted(error, &target.path))?;
        self.under_lock(&lock, target, work)
    }

    /// Runs `work` under `lock`, which is that of `target`.
    pub(crate) fn under_lock<T>(
        &self,
        lock: &TargetLock,
        target: &Target,
        work: impl FnOnce(&mut LockedTarget<'_>) -> Result<T>,
    ) -> Result<T> {
        debug_assert_eq!(lock.path(), &*target.path);
        let run = || {
            // A holder whose lock file was deleted still has its turn.
            let _turn = self.store.take_turn(&target.path, Lock::PATIENCE)?;
            let ledger = match self.store.ledger(&target.path)? {
                Some(ledger) => ledger,
                None => {
                    self.refuse_moved(&target.path)?;
                    self.refuse_pruned(&target.path)?;
                    self.store.start_ledger(&target.path, None)?
                }
            };
            let mut locked = LockedTarget {
                protocol: self,
                open: self.open,
                store: &self.store,
                target,
                lock: &lock.lock,
                ledger,
                appended: None,
                adopted: 0,
            };
            locked.resume_rotation()?;
            work(&mut locked)
        };
        let result = run();
        self.tell_of_trouble(target, None);
        result.map_err(|error| self.home().hinted(error, &target.path))
    }

    /// Whether nothing of a file has been seen yet.
    pub(crate) fn is_unused(&self, target: &Target) -> Result<bool> {
        Ok(self.store.ledger(&target.path)?.is_none_or(|ledger| is_blank(&ledger)))
    }
}

fn is_blank(ledger: &Ledger) -> bool {
    ledger.state().is_adopting() && ledger.mark() == 0
}

impl LockedTarget<'_> {
    /// Creates the file if it has no history, and takes in whatever it has gained.
    pub(crate) fn adopt(&mut self) -> Result<()> {
        let file = self.open_or_create()?;
        self.inspect(&file, Depth::Quick)
    }

    /// Checks and settles, without writing to the file.
    pub(crate) fn inspect(&mut self, file: &ReportFile, depth: Depth) -> Result<()> {
        let mut prefix = self.check(file, depth)?;
        self.settle(file, &mut prefix)?;
        self.check_encoding(file)?;
        self.requeue_lost(file)
    }

    /// Opens the file, and records damage if it is gone or unsafe.
    pub(crate) fn open(&mut self) -> Result<ReportFile> {
        self.yield_to_git()?;
        let opened = ReportFile::open(&self.target.path)
            .map_err(|error| self.unless_on_another_branch(error.into()));
        self.noting_damage(None, opened)
    }

    /// A missing file that has a history is damage, never a fresh start.
    pub(super) fn open_or_create(&mut self) -> Result<ReportFile> {
        if is_blank(&self.ledger) {
            Ok(ReportFile::create(&self.target.path)?)
        } else {
            self.open()
        }
    }

    pub(crate) fn history(&self) -> History<'_> {
        History { store: self.store, ledger: &self.ledger }
    }

    /// The bytes of other writers' text that were adopted under this lock.
    pub(crate) fn adopted(&self) -> u64 {
        self.adopted
    }

    /// Whether `error` is something that a restore undoes.
    pub(super) fn is_damage(&self, error: &Error) -> bool {
        self.ledger.state().needs_restore() || error.is_changed_text()
    }

    pub(super) fn save_state(&mut self, state: LedgerState) -> Result<()> {
        let mut ledger = self.ledger.clone();
        ledger.set_state(state);
        self.store.save_ledger(&ledger)?;
        self.ledger = ledger;
        Ok(())
    }

    pub(super) fn record_event(
        &self,
        kind: EventKind,
        reason: Option<Reason>,
        size: Option<u64>,
    ) -> Result<()> {
        Ok(self.store.record(kind, reason, None, Some(&self.target.path), size)?)
    }

    /// The command that restores this file, for a hint.
    pub(super) fn restore_command(&self) -> String {
        self.open.home().command(&["restore", self.target.path.as_str()])
    }

    pub(super) fn kept_changing(&self) -> Error {
        let hint = "stop the program that writes to it, then try again";
        Error::new(Reason::IoError, format!("{} kept changing", self.target.path), hint)
    }
}
