//! Report files in git: asking a repository about them, and comparing and merging their versions.
//!
//! It needs no home and no store. All that it knows of a repository comes from the `git` command.
//! This crate serves `tsuiki-host` and the `tsuiki` command, and has no API of its own.

#![doc(hidden)]

mod commits;
mod repo;
mod version;

pub use commits::{DroppedHistory, WAIVER};
pub use repo::{Error, ObjectId, Repo, operation_in};
pub use version::{EntryKey, Part, Version};

/// The result of asking git.
pub type Result<T> = std::result::Result<T, Error>;
