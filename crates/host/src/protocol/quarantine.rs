//! Keeping a copy of text that is about to be cut away.

use std::fs::{self, File};
use std::io::{self, Write};
use std::time::SystemTime;

use camino::Utf8PathBuf;
use tsuiki_core::Timestamp;
use tsuiki_core::fault::{self, Op};

use super::LockedTarget;
use super::home_files::sync_name;
use crate::home::keep_private;
use crate::{Error, Result};

impl LockedTarget<'_> {
    /// Writes the `len` bytes in `parts` to a new, synced file in the home.
    pub(super) fn quarantine(
        &self,
        len: u64,
        parts: impl Iterator<Item = Result<Vec<u8>>>,
    ) -> Result<Utf8PathBuf> {
        let folder = self.open.home().quarantine();
        let failed = |error: io::Error| Error::io(format_args!("keep a copy in {folder}"), &error);
        let (path, mut copy) = self.new_copy().map_err(failed)?;
        let fill = || {
            let mut pass = self.open.pass("copying", &self.target.path, len);
            let mut done = 0;
            keep_private(&path).map_err(failed)?;
            for part in parts {
                let part = part?;
                copy.write_all(&part).map_err(failed)?;
                done += part.len() as u64;
                pass.reach(done);
            }
            fault::perform(Op::Sync(&path), || copy.sync_data()).map_err(failed)?;
            fault::perform(Op::SyncName(&path), || sync_name(&path)).map_err(failed)
        };
        // The original is still whole, so half a copy is only in the way.
        fill().inspect_err(|_| drop(fs::remove_file(&path)))?;
        Ok(path)
    }

    fn new_copy(&self) -> io::Result<(Utf8PathBuf, File)> {
        let folder = self.open.home().quarantine();
        fs::create_dir_all(&folder)?;
        let time = Timestamp::from(SystemTime::now()).to_string().replace([':', '-'], "");
        let name = self.target.path.file_name().unwrap_or_default();
        let name = &name[name.ceil_char_boundary(name.len().saturating_sub(200))..];
        let mut number = 1;
        loop {
            let path = folder.join(format!("{time}-{number}-{name}"));
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                created => return Ok((path, created?)),
            }
        }
    }
}
