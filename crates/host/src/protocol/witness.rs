//! Knowing that a file was given another history than the one in this store.
//!
//! Whatever replaces a file's history leaves a new token in the home's annex, and the new ledger
//! keeps it too. A backup of the home that is put back then has a ledger with an older token.

use std::{fs, io};

use camino::Utf8PathBuf;
use tsuiki_core::{Digest, fault};

use super::LockedTarget;
use super::home_files::replace_file;
use crate::home::{OnChange, keep_private};
use crate::{Error, Result};

impl LockedTarget<'_> {
    fn token_file(&self) -> Option<Utf8PathBuf> {
        let name = &Digest::of(self.target.path.as_str().as_bytes()).to_string()[..32];
        Some(self.open.home().annex()?.join("histories").join(name))
    }

    /// The token of the file's latest history, if that was ever replaced.
    pub(super) fn latest_token(&self) -> Option<i64> {
        fs::read_to_string(self.token_file()?).ok()?.parse().ok()
    }

    /// Call this before the file's history is replaced. Failing to leave the token stops nothing,
    /// and gives a warning where it matters.
    pub(super) fn leave_token(&self) -> Option<String> {
        let path = self.token_file()?;
        let write = || -> io::Result<()> {
            if let Some(folder) = path.parent() {
                fs::create_dir_all(folder)?;
                keep_private(folder)?;
            }
            replace_file(&path, &fault::random().cast_signed().to_string())
        };
        let error = write().err().filter(|_| self.target.on_change != OnChange::Hold)?;
        Some(format!(
            "cannot write {path}: {error}; putting back an older backup of the home would undo this"
        ))
    }

    /// Fails if the file has had a later history than the ledger's, which a restore would undo.
    pub(crate) fn require_latest_history(&self, damage: &Error) -> Result<()> {
        if self.latest_token().is_none_or(|latest| self.ledger.token == Some(latest)) {
            return Ok(());
        }
        let message = format!("{damage}, but the store is older than the file's last accept");
        let accept = self.open.home().command(&["accept", self.target.path.as_str()]);
        let hint = format!(
            "run {accept} to keep the file as it is, or {} to go back to the store's older history",
            self.restore_command()
        );
        Err(Error::new(damage.code, message, hint))
    }
}
