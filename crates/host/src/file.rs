//! The only code that writes a report file. `docs/design/protocol.md` numbers the steps.
//!
//! There are two ways to write: [`append`] adds entries at the end, and [`rewrite`] makes the file
//! a stored version. Both start under the destination's [`lock`], and [`reconcile`] first stores
//! and judges whatever else is on the disk. The other modules are made of these four.
//!
//! A file's *head* is the version that it should have, and the file is *sound* while it does. A
//! version is a list of *spans* of the *tape*, which holds all stored text of a destination. A
//! report is *held* while it waits to be appended, and *away* while git has it on another branch or
//! in a stash.

pub(crate) mod accept;
pub(crate) mod append;
pub(crate) mod diagnosis;
mod disk;
mod edit;
mod encoding;
#[cfg(feature = "remote")]
pub(crate) mod filed;
pub(crate) mod flush;
mod follow;
mod found;
mod generation;
pub(crate) mod git;
pub(crate) mod guard;
mod head;
pub(crate) mod history;
pub(crate) mod keep;
pub(crate) mod listed;
pub(crate) mod lock;
pub(crate) mod moved;
pub(crate) mod numbers;
pub(crate) mod open;
pub(crate) mod prune;
mod quarantine;
pub(crate) mod rebuild;
pub(crate) mod reconcile;
pub(crate) mod redact;
mod repair;
pub(crate) mod restore;
pub(crate) mod retarget;
mod rewrite;
pub(crate) mod rotate;
pub(crate) mod rotated;
pub(crate) mod trouble;
mod undone_rotation;
mod unknown_rotated;
pub(crate) mod verdict;

pub use encoding::suggest_encoding;
