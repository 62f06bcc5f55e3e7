//! Report files in git: asking a repository about them, and comparing and merging their versions.
//!
//! It needs no home and no store. All that it knows of a repository comes from the `git` command.
//! This crate serves `tsuiki-host` and the `tsuiki` command, and has no API of its own.

#![doc(hidden)]

mod check;
mod commits;
mod merge;
mod repo;
mod version;

pub use check::{DRIVER, FileDrop, RangeCheck};
pub use commits::{DroppedHistory, WAIVER};
pub use merge::{Sides, merge_files};
pub use repo::{Error, ObjectId, Repo, operation_in};
pub use version::{EntryKey, Part, Version};

/// The result of asking git.
pub type Result<T> = std::result::Result<T, Error>;
