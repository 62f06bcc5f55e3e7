//! What one call works with: the open home, and a connection of its own to the store.
//!
//! A commit survives a kill at once, and power loss only once the store is synced. So a reply about
//! the store is built from a [`Durable`], which only a sync makes.

use std::cell::Cell;
use std::ops::Deref;

use tsuiki_store::Store;

use crate::Result;
use crate::home::{Home, OpenHome, PooledStore, high_water};

/// For how many damaged files one call asks git, only to give a better hint. Each question starts
/// processes, and a home may have thousands of files.
const HINTS_FROM_GIT: u32 = 20;

/// An open home, and one connection to its store.
pub(crate) struct Context<'a> {
    open: &'a OpenHome,
    store: PooledStore<'a>,
    hints_from_git: Cell<u32>,
}

/// A value whose records in the store are on the disk.
#[must_use]
pub(crate) struct Durable<T>(T);

impl<'a> Context<'a> {
    /// Takes a connection, and notices if the store is older than it was.
    pub(crate) fn begin(open: &'a OpenHome) -> Result<Self> {
        let context = Self::new(open, open.store()?);
        context.notice_loss()?;
        Ok(context)
    }

    /// As [`Self::begin`], for a caller that holds a lock and so must not wait. `None` if it would
    /// have to open a connection.
    pub(crate) fn begin_if_connected(open: &'a OpenHome) -> Option<Self> {
        Some(Self::new(open, open.idle_store()?))
    }

    fn new(open: &'a OpenHome, store: PooledStore<'a>) -> Self {
        Self { open, store, hints_from_git: Cell::new(0) }
    }

    pub(crate) fn open_home(&self) -> &'a OpenHome {
        self.open
    }

    pub(crate) fn home(&self) -> &'a Home {
        self.open.home()
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// Whether git may be asked about one more file for the sake of a hint. Each call counts.
    pub(crate) fn may_ask_git_for_hint(&self) -> bool {
        let asked = self.hints_from_git.get();
        self.hints_from_git.set(asked.saturating_add(1));
        asked < HINTS_FROM_GIT
    }

    /// Syncs the store, which covers every commit so far, and so those that `value` tells of.
    pub(crate) fn sync<T>(&self, value: T) -> Result<Durable<T>> {
        let committed = self.store.high_water()?;
        self.store.sync()?;
        high_water::write(self.home(), committed);
        Ok(Durable(value))
    }

    /// Records a loss if the store has counted less far than the home remembers.
    fn notice_loss(&self) -> Result<()> {
        // The file is read first. Read second, it could be ahead because of another writer.
        let Some(reached) = high_water::read(self.home()) else { return Ok(()) };
        if !reached.exceeds(self.store.high_water()?) {
            return Ok(());
        }
        tracing::warn!("the store is older than it was");
        // SQLite passes over all that follows a bad byte in its log, and the next commit would
        // write over it. A copy is only a courtesy, and its failure must not block the store.
        let _ = high_water::keep_log(self.home());
        self.store.record_loss(reached)?;
        self.sync(()).map(drop)
    }
}

impl<T> Durable<T> {
    /// For a value that an earlier sync has covered, maybe in another process.
    pub(crate) fn synced_before(value: T) -> Self {
        Self(value)
    }

    pub(crate) fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Durable<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
