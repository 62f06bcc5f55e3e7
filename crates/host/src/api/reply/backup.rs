//! The replies about backups.

use camino::Utf8PathBuf;
use serde::Serialize;

/// A backup that is on the disk.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct BackedUp {
    /// The file.
    pub path: Utf8PathBuf,
    /// Its size in bytes.
    pub size: u64,
}

/// A backup has become a home's store.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PutBack {
    /// The home.
    pub home: Utf8PathBuf,
    /// Where the store from before now is, if there was one.
    pub quarantine: Option<Utf8PathBuf>,
    /// The home had no config, and got that of the backup.
    pub config_written: bool,
    /// The next step.
    pub hint: String,
}
