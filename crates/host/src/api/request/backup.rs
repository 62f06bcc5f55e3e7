//! The request for a backup.

use serde::Deserialize;

use super::setters;

/// Where to write a backup.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Backup {
    /// A file that does not exist yet.
    pub path: String,
}

setters!(Backup: path);

impl Backup {
    /// A backup in the new file at `path`.
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into() }
    }
}
