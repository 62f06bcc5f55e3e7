//! Noticing that the store is a backup from before a file's history was replaced.
//!
//! `accept`, `restore --to`, `rotate` and `redact` replace a history on purpose. Each first draws a
//! random number, the *generation*, and writes it both to the store and to the user's state folder.
//! If the two differ later, the store has missed that command, and must not restore the file
//! unasked.

use std::{fs, io};

use camino::Utf8PathBuf;
use tsuiki_core::Digest;
use tsuiki_fault as fault;

use super::lock::Locked;
use crate::home::{OnChange, files, keep_private};
use crate::{Error, Result};

fn path(file: &Locked<'_>) -> Option<Utf8PathBuf> {
    let name = &Digest::of(file.target.path.as_str().as_bytes()).to_string()[..32];
    Some(file.cx.home().annex()?.join("histories").join(name))
}

/// The file's latest generation, if its history was ever replaced.
pub(super) fn latest(file: &Locked<'_>) -> Option<i64> {
    fs::read_to_string(path(file)?).ok()?.parse().ok()
}

/// Whether the store has the generation that the state folder has.
pub(super) fn is_latest(file: &Locked<'_>) -> bool {
    latest(file).is_none_or(|latest| file.state.generation == Some(latest))
}

/// Starts a new generation. Call it before the file's history is replaced. If the state folder
/// cannot be written the command goes on, and gets a warning if `on_change` could later undo it.
pub(super) fn renew(file: &mut Locked<'_>) -> Result<Option<String>> {
    let Some(path) = path(file) else { return Ok(None) };
    let generation = fault::random().cast_signed();
    let write = || -> io::Result<()> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
            keep_private(folder)?;
        }
        files::replace(&path, generation.to_string().as_bytes(), files::PRIVATE)
    };
    let Err(error) = write() else {
        return file.set(|state| state.generation = Some(generation)).map(|()| None);
    };
    let warning = format!(
        "cannot write {path}: {error}; putting back an older backup of the home would undo this"
    );
    Ok((file.target.on_change != OnChange::Hold).then_some(warning))
}

/// Gives `damage` another hint if the store is an older backup. A restore would then undo an
/// `accept` or bring back a redacted text, so `accept` is suggested instead.
pub(super) fn explain(file: &Locked<'_>, damage: Error) -> Error {
    if is_latest(file) {
        return damage;
    }
    let message = format!(
        "{damage}, but the store is older than the file's last accept, rotation or redaction"
    );
    Error::new(
        damage.code,
        message,
        format!("run {} to keep the file as it is", file.command("accept")),
    )
}
