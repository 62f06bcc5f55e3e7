//! Requests to forget old text, and to follow moved files.

use serde::Deserialize;

use super::{Moment, setters};

/// Forgets old text, events and quarantined copies.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Prune {
    /// What is from this time on stays.
    pub before: Moment,
    /// Only tells what would be forgotten.
    #[serde(default)]
    pub dry_run: bool,
}

setters!(Prune: before as Moment, dry_run as bool);

impl Prune {
    /// All that is older than `before`.
    pub fn new(before: Moment) -> Self {
        Self { before, dry_run: false }
    }
}

/// Follows a file or a folder that was moved.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct MoveTarget {
    /// Where it was. In JSON it is `old`.
    #[serde(rename = "old")]
    pub from: String,
    /// Where it is now. In JSON it is `new`.
    #[serde(rename = "new")]
    pub to: String,
}

impl MoveTarget {
    /// What was at `from` is now at `to`.
    pub fn new(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { from: from.into(), to: to.into() }
    }
}
