//! The files that agents must be kept from, whatever has become of the config.

use camino::Utf8PathBuf;
use tsuiki_store::Store;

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
    /// The allowlist. While the config is broken, gone or blank, each file with a history instead.
    #[doc(hidden)]
    pub fn guarded(&self) -> Guarded {
        let mut guarded = Guarded::default();
        match self.read_config().and_then(|source| Config::parse(self, source)) {
            Ok(config) => {
                guarded.files.extend(config.targets.iter().map(|target| target.file()));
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

    fn files_with_history(&self) -> Result<Vec<Utf8PathBuf>> {
        // Opening would make a store where there is none.
        if !self.store().metadata().is_ok_and(|store| store.len() > 0) {
            return Ok(Vec::new());
        }
        Ok(Store::open(&self.store())?.files_with_history()?)
    }
}
