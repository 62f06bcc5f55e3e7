//! The files that agents must be kept from, whatever has become of the config.

use camino::Utf8PathBuf;
use tsuiki_store::Store;

use crate::file::rotated::dated_siblings;
use crate::home::{Config, Home};
use crate::{Error, Result};

/// The files to protect.
#[derive(Debug, Default)]
pub struct Guarded {
    /// Their paths.
    pub files: Vec<Utf8PathBuf>,
    /// Why the list may lack some.
    pub trouble: Option<Error>,
}

impl Home {
    /// The allowlist and its rotated files. While the config is broken, gone or blank, each file
    /// with a history instead.
    #[doc(hidden)]
    pub fn guarded(&self) -> Guarded {
        let mut guarded = Guarded::default();
        match self.read_config().and_then(|source| Config::parse(self, source)) {
            Ok(config) => {
                guarded.files.extend(config.targets.iter().map(|target| target.file()));
                guarded.files.extend(self.rotated_beside(&guarded.files));
                if config.source.is_some_and(|bytes| !bytes.trim_ascii().is_empty()) {
                    return guarded;
                }
            }
            Err(error) => guarded.trouble = Some(error),
        }
        match self.files_with_history() {
            Ok(files) => guarded.files.extend(files),
            Err(error) => guarded.trouble = guarded.trouble.or(Some(error)),
        }
        guarded
    }

    /// The rotated files beside `files`. The store is opened only if there are dated files, and all
    /// of those count if it cannot be opened.
    fn rotated_beside(&self, files: &[Utf8PathBuf]) -> Vec<Utf8PathBuf> {
        let dated = Vec::from_iter(dated_siblings(files).into_iter().map(|sibling| sibling.path));
        if dated.is_empty() || !self.has_filled_store() {
            return dated;
        }
        match Store::open(&self.store()).and_then(|store| store.paths().rotated()) {
            Ok(rotated) => rotated.into_iter().map(|file| file.path).collect(),
            Err(_) => dated,
        }
    }

    /// Whether the store can be opened without creating it.
    fn has_filled_store(&self) -> bool {
        self.store().metadata().is_ok_and(|store| store.len() > 0)
    }

    fn files_with_history(&self) -> Result<Vec<Utf8PathBuf>> {
        if !self.has_filled_store() {
            return Ok(Vec::new());
        }
        Ok(Store::open(&self.store())?.paths().with_history()?)
    }
}
