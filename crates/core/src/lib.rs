//! The rules of tsuiki, with no I/O and no clock.
//!
//! - [`Allowlist`] and [`Destinations`] decide which file a report may go to.
//! - [`Body`] is a report's text once checked, and [`Entry`] is its bytes in a file.
//! - [`EntryReader`] reads entries back from a file.
//! - [`Settler`] works out what became of planned entries after a crash or a race.
//!
//! ```
//! use tsuiki_core::{Allowlist, PathRules};
//!
//! let allowlist = Allowlist::with_rules(PathRules::Unix, ["/srv/reports/a.txt"])?;
//! assert!(allowlist.check("/srv//reports/./a.txt").is_ok());
//! assert!(allowlist.check("/srv/reports/../reports/a.txt").is_err());
//! # Ok::<(), tsuiki_core::NotAllowed>(())
//! ```

mod allowlist;
mod body;
mod destinations;
mod digest;
mod edges;
mod encoding;
mod entry;
#[doc(hidden)]
pub mod fault;
mod found;
mod meta;
mod names;
mod ownership;
mod path;
mod period;
mod reason;
mod rotation;
mod setters;
mod settle;
mod stamp;
mod task;
mod time;

pub use allowlist::{AllowedPath, Allowlist, NotAllowed};
pub use body::Body;
pub use destinations::{DestinationError, Destinations};
pub use digest::{Digest, Hasher};
pub use edges::Edges;
#[doc(hidden)]
pub use edges::OpenBlock;
pub use encoding::{Encoding, EncodingCheck, Newline};
#[doc(hidden)]
pub use entry::Wording;
pub use entry::{
    Entry, Format, FoundHeader, Header, Layout, ReportId, Style, Template, TemplateError,
};
pub use found::{EntryReader, FoundEntry};
pub use meta::{Meta, MetaError, MetaValue};
pub use names::UnknownName;
#[doc(hidden)]
pub use ownership::Ownership;
pub use path::{PathFault, PathRules};
pub use period::{Period, PeriodError};
pub use reason::Reason;
#[doc(hidden)]
pub use rotation::RotationTag;
pub use rotation::{Rotate, RotateError};
pub use settle::{Piece, Settler, Source};
pub use stamp::Stamp;
pub use task::{Label, LabelError, Outcome, Task, TaskStatus};
pub use time::Timestamp;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
