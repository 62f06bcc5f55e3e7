//! Registers tasks, takes their reports as data, and appends each to its file exactly once.
//!
//! ```
//! use tsuiki_host::{Host, reply::State, request::{AddTask, Complete}};
//! # let folder = tempfile::tempdir()?;
//! # let home = camino::Utf8Path::from_path(folder.path());
//!
//! let host = Host::open(home)?;
//! let task = host.add_task(&AddTask::new("Fix the parser"))?.task;
//! let done = host.complete(&Complete::new(&task.id).summary("It accepts trailing commas."))?;
//! assert_eq!(done.report.unwrap().state, State::Saved);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A report that cannot be appended is no `Err`. It is kept in the store, and the reply says
//! that it is held and why. Requests and replies have the JSON form that the CLI and the C ABI use.

mod complete;
mod config;
mod diagnose;
mod error;
mod hints;
mod history;
mod home;
mod host;
mod import;
mod inbox;
pub mod input;
mod recover;
pub mod reply;
pub mod request;
mod retarget;
mod status;
mod targets;
mod tasks;
mod visit;
mod watch;

pub use config::{OnChange, Target};
pub use diagnose::{Change, Diagnosis};
pub use error::{Code, Error};
pub use home::Home;
#[doc(hidden)]
pub use home::real_path;
pub use host::{Host, Progress};
pub use tsuiki_core::{Encoding, Newline, Outcome, Reason, ReportId, Task, TaskStatus, Timestamp};
pub use tsuiki_store::{Event, EventKind};
pub use watch::{Notice, NoticeKind};

/// The result of a call on a [`Host`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
