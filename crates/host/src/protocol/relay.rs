//! What a relay writes besides reports.

use std::{fs, io};

use tsuiki_core::{Digest, Task, fault};

use super::Protocol;
use super::home_files::replace_file;
use crate::home::Home;
use crate::{Error, Result};

impl Protocol<'_> {
    /// Adds the tasks that remote reports are about to be filed under. The sync before each
    /// report's answer covers this too.
    pub(crate) fn register_relayed(&self, tasks: &[Task]) -> Result<()> {
        self.store.add_tasks(tasks)?;
        self.home().keep_reserve();
        Ok(())
    }
}

/// What the server knows this home's relay by. The caller holds the relay's lock, or knows that
/// the file exists.
///
/// The home's path is part of it, so a copy in another folder does not pass for this home.
pub(crate) fn relay_id(home: &Home) -> Result<String> {
    let path = home.relay_id();
    let create = || {
        let text = format!("{:016x}{:016x}\n", fault::random(), fault::random());
        replace_file(&path, &text).map(|()| text)
    };
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => create(),
        read => read,
    };
    let text = text.map_err(|error| Error::io(format_args!("read or write {path}"), &error))?;
    Ok(Digest::of(format!("{} {}", text.trim(), home.path()).as_bytes()).to_string())
}
