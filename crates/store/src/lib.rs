//! tsuiki's records in one SQLite file: tasks, reports, ledgers and events.
//!
//! It needs no server and no set-up, and never touches a report file. Any number of processes may
//! open one store. A method that writes is one transaction, which survives `kill -9` at once and
//! power loss after the next [`Store::sync`] by any of them.
//!
//! ```
//! use tsuiki_core::{Body, Outcome, Task, TaskStatus};
//! use tsuiki_store::{Store, Submission, Taken};
//! # let folder = tempfile::tempdir()?;
//! # let path = camino::Utf8Path::from_path(folder.path()).unwrap().join("tsuiki.db");
//!
//! let store = Store::open(&path)?;
//! store.add_task(&Task::new("t-1".into(), "Fix the parser".into()))?;
//! let report = Submission::new(Body::new("Fixed.").unwrap(), None);
//! let done = store.complete("t-1", Outcome::Completed, Some(report), None)?.unwrap();
//! store.sync()?;
//! assert_eq!(done.task.status, TaskStatus::Completed);
//! assert!(matches!(done.report, Some(Taken::New(_))));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod away;
mod complete;
mod connection;
mod copies;
mod error;
mod events;
mod found;
mod leases;
mod ledger;
mod meta;
mod moved;
mod numbers;
mod prune;
mod queue;
mod redact;
mod reports;
mod rot;
mod rotated;
mod schema;
mod segments;
mod sql;
mod state;
mod targets;
mod tasks;
mod wordings;

#[doc(hidden)]
pub use away::{Away, GitState};
pub use complete::{Completed, Submission, Taken};
#[doc(hidden)]
pub use complete::{NewReport, Ticketed};
pub use connection::Store;
#[doc(hidden)]
pub use copies::Quarantined;
pub use error::{Error, ErrorKind};
pub use events::{Event, EventKind};
#[doc(hidden)]
pub use found::Indexed;
pub use leases::Lease;
#[doc(hidden)]
pub use leases::{LeaseTerms, LeasedTask, Renewal};
pub use ledger::Ledger;
#[doc(hidden)]
pub use moved::Move;
#[doc(hidden)]
pub use numbers::HighWater;
#[doc(hidden)]
pub use queue::Queued;
#[doc(hidden)]
pub use redact::{Erase, ErasedTask, Erasure, Overwritten, differences};
pub use reports::{LogFilter, Report, ReportState};
#[doc(hidden)]
pub use rotated::{RotatedFile, Rotation};
pub use segments::Segment;
pub use state::LedgerState;

type Result<T> = std::result::Result<T, Error>;
