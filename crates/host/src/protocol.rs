//! Every change to the store or to a file, and every sync. `docs/protocol.md` numbers the steps.
//!
//! A commit survives a kill at once, and power loss only once the store is synced. So a function
//! here that answers a caller returns a [`Durable`], which only [`durable`] can make.
//!
//! | what is synced | where | so that |
//! |---|---|---|
//! | a spool file and its name, before the store is asked | [`spool`] | a report that nobody can send again is kept |
//! | a spool folder, after a removal | [`spool`] | no text and no old outcome comes back |
//! | the store, after a plan | [`deliver`] | no entry in a file is unknown to the store |
//! | the file, after an append | [`deliver`] | `saved` means on the disk |
//! | the file and its name, before the mark moves | [`settle`] | the ledger claims nothing that the disk lacks |
//! | the store, before a reply | [`complete`], [`tasks`], [`flush`] | no answered call is undone |
//! | the store, after adopting | [`Protocol::keep_findings`] | adopted text can be restored |
//! | a quarantined copy and its name | [`quarantine`] | a restore destroys nothing |
//! | the store, before a restore cuts | [`restore`] | half a restore never passes for an edit |
//! | a token, before a history is replaced | [`witness`] | an older store cannot undo that unasked |
//! | the file, after a restore | [`restore`] | the restore is called finished only when it is |
//! | the store, before a rotation copies | [`rotate`] | no copy is left that nobody knows of |
//! | that copy and its name, then the store | [`rotate`] | an emptied file never passes for damage |
//! | the emptied file, then the store | [`rotate`] | the old text does not come back |
//! | the store, before the config follows a move | [`follow`] | the new path never starts a new history |
//! | the store, before a redaction writes to a file | [`redact`] | half of one can be finished |
//! | each file, after a redaction | [`redact`] | the text does not come back |
//! | the store, after a loss or a rebuild | [`high_water`], [`rebuild`] | neither is forgotten |
//! | the names of a broken store, once moved | [`rebuild`] | its log never meets the new store |
//! | the home and the config, and their names | [`home_files`] | they outlast a power loss |
//! | a relay's id and its name | `relay` | the server still knows the files as its own |
//! | a backup, or one that is put back, and its name | [`backup`] | no half of one bears the name |

mod accept;
mod agree;
mod backup;
mod check;
mod complete;
mod deliver;
mod durable;
mod flush;
mod follow;
mod found;
mod git;
mod heal;
mod high_water;
mod history;
mod home_files;
mod keep;
mod locked;
mod open_block;
mod prune;
mod quarantine;
mod rebuild;
mod record;
mod redact;
#[cfg(feature = "remote")]
mod relay;
mod restore;
mod retarget;
mod rotate;
mod rotated;
mod settle;
mod spool;
mod targets;
mod tasks;
mod trouble;
mod witness;

pub(crate) use backup::put_back;
pub(crate) use check::Depth;
pub(crate) use complete::{Completion, Receipt, ReportStatus};
pub(crate) use durable::Durable;
pub(crate) use flush::Delivery;
pub(crate) use high_water::read as read_high_water;
pub(crate) use history::{BLOCK, CachedHistory, FileSource, History, blocks};
pub(crate) use home_files::{create_home, save_config};
pub(crate) use keep::Finding;
pub(crate) use locked::{LockedTarget, TargetLock};
pub(crate) use prune::Pruning;
pub(crate) use rebuild::set_store_aside;
pub(crate) use record::{Attempt, Content};
pub(crate) use redact::Secret;
#[cfg(feature = "remote")]
pub(crate) use relay::relay_id;
pub(crate) use restore::{Before, NewText, Removed, Restoration};
pub(crate) use rotated::dated_siblings;
pub(crate) use spool::{Contents, Listing, Slot};
pub use spool::{NewTask, Output, Parcel};
use tsuiki_store::Store;

use crate::Result;
use crate::home::{Home, OpenHome, PooledStore};

/// The protocol as one call runs it: an open home, and a connection of its own to the store.
pub(crate) struct Protocol<'a> {
    open: &'a OpenHome,
    store: PooledStore<'a>,
}

impl<'a> Protocol<'a> {
    pub(crate) fn begin(open: &'a OpenHome) -> Result<Self> {
        let protocol = Self { open, store: open.store()? };
        protocol.notice_loss()?;
        Ok(protocol)
    }

    pub(crate) fn open_home(&self) -> &'a OpenHome {
        self.open
    }

    pub(crate) fn home(&self) -> &'a Home {
        self.open.home()
    }

    /// The store. Outside this module it is for reading only.
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// Makes what checks have recorded durable: the text that they adopted, and the damage found.
    pub(crate) fn keep_findings<T>(&self, findings: T) -> Result<Durable<T>> {
        self.sync(findings)
    }
}
