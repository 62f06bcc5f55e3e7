//! Leaving a copy of a version in the home, where a person can open it.

use std::fs::{self, File};
use std::io::{self, Read, Write};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_core::{Source, blocks};
use tsuiki_fault::{self as fault, Op};
use tsuiki_store::internal::Version;

use super::lock::Locked;
use crate::home::files::{self, file_time};
use crate::home::keep_private;
use crate::{Error, Result};

/// Writes `version` to a synced file in the quarantine folder, unless that has one with just these
/// bytes already.
pub(super) fn copy(file: &Locked<'_>, version: &Version) -> Result<Utf8PathBuf> {
    let (folder, text) = (file.cx.home().quarantine(), file.stored(&version.spans));
    let name = file.target.path.file_name().unwrap_or_default();
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(200))..];
    // People may edit or delete copies, so the bytes of each candidate are compared.
    let earlier =
        folder.read_dir_utf8().into_iter().flatten().flatten().map(|entry| entry.into_path());
    let mut earlier = earlier.filter(|path| path.as_str().ends_with(name));
    // A copy is synced again, since its writer may have been killed before it did that.
    let is_usable = |path: &Utf8Path| {
        has_bytes(path, &text).unwrap_or(false)
            && File::options().write(true).open(path).and_then(|copy| sync(path, &copy)).is_ok()
    };
    if let Some(path) = earlier.find(|path| is_usable(path)) {
        return Ok(path);
    }

    let failed = |error: io::Error| Error::io(format_args!("keep a copy in {folder}"), &error);
    let (path, mut copy) = create(&folder, name).map_err(failed)?;
    let mut fill = || {
        keep_private(&path)?;
        let mut pass = file.pass("copying", text.size());
        for block in blocks(0..text.size()) {
            pass.reach(block.start);
            copy.write_all(&text.read(block)?)?;
        }
        sync(&path, &copy)
    };
    fill().map_err(|error| {
        let _ = fs::remove_file(&path);
        failed(error)
    })?;
    Ok(path)
}

fn sync(path: &Utf8Path, copy: &File) -> io::Result<()> {
    fault::perform(Op::Sync(path), || tsuiki_append::sync_data(copy))?;
    fault::perform(Op::SyncName(path), || files::sync_name(path))
}

fn has_bytes(path: &Utf8Path, text: &dyn Source) -> io::Result<bool> {
    if path.symlink_metadata().map(|it| (it.is_file(), it.len()))? != (true, text.size()) {
        return Ok(false);
    }
    let mut copy = File::open(path)?;
    for block in blocks(0..text.size()) {
        let mut bytes = vec![0; (block.end - block.start) as usize];
        copy.read_exact(&mut bytes)?;
        if bytes != text.read(block)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn create(folder: &Utf8Path, name: &str) -> io::Result<(Utf8PathBuf, File)> {
    fs::create_dir_all(folder)?;
    let (time, mut number) = (file_time(), 1);
    loop {
        let path = folder.join(format!("{time}-{number}-{name}"));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return Ok((path, created?)),
        }
    }
}
