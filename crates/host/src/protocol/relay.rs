//! What a relay writes besides reports.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};

use tsuiki_core::{Digest, Task};

use super::Protocol;
use super::home_files::sync_name;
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
        let random = || RandomState::new().hash_one(std::time::SystemTime::now());
        let text = format!("{:016x}{:016x}\n", random(), random());
        let new = path.with_extension("new");
        let mut file = File::create(&new)?;
        file.write_all(text.as_bytes())?;
        tsuiki_append::sync_all(&file)?;
        fs::rename(&new, &path)?;
        sync_name(&path).map(|()| text)
    };
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => create(),
        read => read,
    };
    let text = text.map_err(|error| Error::io(format_args!("read or write {path}"), &error))?;
    Ok(Digest::of(format!("{} {}", text.trim(), home.path()).as_bytes()).to_string())
}
