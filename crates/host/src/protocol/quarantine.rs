//! Keeping a copy of text that is about to be cut away.

use std::fs::{self, File};
use std::io::{self, Read, Write};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_core::fault::{self, Op};
use tsuiki_core::{Digest, Hasher};
use tsuiki_store::Quarantined;

use super::high_water::file_time;
use super::home_files::sync_name;
use super::{BLOCK, LockedTarget};
use crate::home::keep_private;
use crate::{Error, Result};

impl LockedTarget<'_> {
    /// Writes the `len` bytes in `parts` to a synced file in the home, unless it has one with just
    /// these bytes already.
    pub(super) fn quarantine(
        &self,
        len: u64,
        parts: impl Iterator<Item = Result<Vec<u8>>>,
    ) -> Result<Quarantined> {
        let folder = self.open.home().quarantine();
        let failed = |error: io::Error| Error::io(format_args!("keep a copy in {folder}"), &error);
        let (name, mut copy) = self.new_copy().map_err(failed)?;
        let path = folder.join(&name);
        let (new_name, new_path) = (name.clone(), &path);
        let fill = move || -> Result<Quarantined> {
            let mut pass = self.open.pass("copying", &self.target.path, len);
            let (mut done, mut hasher) = (0, Hasher::default());
            keep_private(new_path).map_err(failed)?;
            for part in parts {
                let part = part?;
                copy.write_all(&part).map_err(failed)?;
                hasher.update(&part);
                done += part.len() as u64;
                pass.reach(done);
            }
            let digest = hasher.finish();
            if let Some(earlier) = self.earlier_copy(digest)?.filter(|it| it.name != new_name) {
                return Ok(earlier);
            }
            fault::perform(Op::Sync(new_path), || tsuiki_append::sync_data(&copy))
                .map_err(failed)?;
            fault::perform(Op::SyncName(new_path), || sync_name(new_path)).map_err(failed)?;
            Ok(Quarantined { name: new_name, digest })
        };
        let kept = fill();
        // The original is still whole, so half a copy is as needless as a second one.
        if !kept.as_ref().is_ok_and(|kept| kept.name == name) {
            let _ = fs::remove_file(&path);
        }
        kept
    }

    pub(super) fn path_of(&self, copy: &Quarantined) -> Utf8PathBuf {
        self.open.home().quarantine().join(&copy.name)
    }

    /// People may edit or delete copies, so the store's word for one is not enough.
    fn earlier_copy(&self, digest: Digest) -> Result<Option<Quarantined>> {
        let Some(name) = self.store.copy_named(&self.ledger, digest)? else { return Ok(None) };
        let copy = Quarantined { name, digest };
        Ok(self.is_intact(&copy).then_some(copy))
    }

    pub(super) fn is_intact(&self, copy: &Quarantined) -> bool {
        let mut hasher = Hasher::default();
        let read = read_copy(&self.path_of(copy))
            .and_then(|mut parts| parts.try_for_each(|part| part.map(|it| hasher.update(&it))));
        read.is_ok() && hasher.finish() == copy.digest
    }

    fn new_copy(&self) -> io::Result<(String, File)> {
        let folder = self.open.home().quarantine();
        fs::create_dir_all(&folder)?;
        let time = file_time();
        let name = self.target.path.file_name().unwrap_or_default();
        let name = &name[name.ceil_char_boundary(name.len().saturating_sub(200))..];
        let mut number = 1;
        loop {
            let name = format!("{time}-{number}-{name}");
            match File::create_new(folder.join(&name)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                created => return Ok((name, created?)),
            }
        }
    }
}

/// The bytes of the copy at `path`, a block at a time.
pub(super) fn read_copy(path: &Utf8Path) -> Result<impl Iterator<Item = Result<Vec<u8>>>> {
    let failed = move |error: io::Error| Error::io(format_args!("read {path}"), &error);
    let file = File::open(path).map_err(failed)?;
    Ok(std::iter::from_fn(move || {
        let mut block = Vec::new();
        match (&file).take(BLOCK).read_to_end(&mut block) {
            Ok(0) => None,
            Ok(_) => Some(Ok(block)),
            Err(error) => Some(Err(failed(error))),
        }
    }))
}
