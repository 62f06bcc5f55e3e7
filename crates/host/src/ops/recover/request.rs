//! The requests to examine a file and to restore it.

use serde::Deserialize;
use tsuiki_core::setters;
use tsuiki_store::VersionId;

/// Compares files with their history.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Verify {
    /// One file, instead of all on the allowlist and their rotated files.
    pub target: Option<String>,
    /// Also shows each change as a unified diff.
    #[serde(default)]
    pub diff: bool,
    /// Leaves each file's `sha256` out of the reply, which saves a pass. The check is the same.
    #[serde(skip)]
    pub without_sha256: bool,
}

setters!(Verify: target, diff as bool, without_sha256 as bool);

/// Puts a damaged file back.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Restore {
    /// The file.
    pub target: String,
    /// Undoes the last `accept` instead, and keeps the reports saved since.
    #[serde(default)]
    pub previous: bool,
    /// Goes back to this version instead, and keeps the reports saved since.
    pub to: Option<VersionId>,
    /// Also files the text that the history lacks as a report, once. If the file is not damaged,
    /// that is the text that the last restore set aside.
    #[serde(default)]
    pub keep: bool,
}

setters!(Restore: target, previous as bool, to as VersionId, keep as bool);

impl Restore {
    /// The file at `target`, as tsuiki last knew it.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into(), previous: false, to: None, keep: false }
    }
}

/// Lists the versions that a file has had.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct History {
    /// The file.
    pub target: String,
    /// Only this version, with a diff from its parent.
    pub diff: Option<VersionId>,
}

setters!(History: target, diff as VersionId);

impl History {
    /// All versions of the file at `target`.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into(), diff: None }
    }
}

/// Names a file.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TargetPath {
    /// The file.
    pub target: String,
}

setters!(TargetPath: target);

impl TargetPath {
    /// The file at `target`.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into() }
    }
}
