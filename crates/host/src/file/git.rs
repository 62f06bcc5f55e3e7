//! Living with git: a saved report is in the working file, a rotated file, a branch or a stash.
//!
//! While git is at work the file is left alone. Afterwards [`facts`] tells whether a change was
//! git's, and [`away`] finds the reports that left the working file with it. [`rotation`] answers
//! the same questions for a rotation. As long as the file matches its head, no git process is
//! started.

pub(super) mod away;
pub(super) mod facts;
pub(crate) mod repository;
pub(super) mod rotation;
