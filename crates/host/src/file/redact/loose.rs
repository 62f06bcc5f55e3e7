//! Step 3 of a redaction: the files in quarantine and in the spool, the inboxes and the hooks' notes.

use std::fs::{self, File};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::io::{self, Read, Seek, SeekFrom, Write};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_fault::{self as fault, Op};

use super::window::erase_in_file;
use super::{Redaction, Secret};
use crate::home::Home;
use crate::spool::{self, Listing};
use crate::{Error, Result};

pub(super) fn erase(home: &Home, secret: &Secret, done: &mut Redaction) {
    let mut paths = Vec::new();
    let mut folders = vec![home.quarantine(), home.locks(), home.path().join(Home::TURNS)];
    folders
        .extend(home.spool_folders().into_iter().filter(|it| home.check_spool_folder(it).is_ok()));
    for folder in folders {
        if let Err(error) = list(&folder, &mut paths) {
            done.troubles.push(Error::io(format_args!("read {folder}"), &error));
        }
    }
    let store = home.store();
    let (in_pieces, request) = (secret.in_pieces(), secret.request());
    for path in paths {
        let is_store = path.file_name().zip(store.file_name()).is_some_and(|(a, b)| a.contains(b));
        let mut erased = erase_in(&path, if is_store { &in_pieces } else { secret });
        if let Some(request) = &request
            && path.starts_with(home.path().join(Home::TURNS))
        {
            erased = erased.and_then(|changed| Ok(erase_in(&path, request)? || changed));
        }
        match erased {
            Ok(true) => done.copies.push(path),
            Ok(false) => {}
            // Whoever owned it has finished with it.
            Err(_) if !path.exists() => {}
            Err(error) => done.troubles.push(error),
        }
    }
    // This comes last, since a file may have been removed after it was listed.
    done.troubles.extend(spool::sync_removals(home).err());
    if Listing::all(home).iter().any(|listing| matches!(listing.lock(), Ok(None))) {
        let warning =
            "a run or a hook is at work, and may yet hand in the text; if it does, redact again";
        done.warnings.push(warning.into());
    }
}

/// Adds the plain files below `folder` to `paths`, except empty ones such as lock files. It follows
/// no link.
fn list(folder: &Utf8Path, paths: &mut Vec<Utf8PathBuf>) -> io::Result<()> {
    let entries = match folder.read_dir_utf8() {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(()),
        entries => entries?,
    };
    for entry in entries {
        let path = entry?.into_path();
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_dir() => list(&path, paths)?,
            Ok(found) if found.is_file() && found.len() > 0 => paths.push(path),
            _ => {}
        }
    }
    Ok(())
}

fn erase_in(path: &Utf8Path, secret: &Secret) -> Result<bool> {
    let failed = |error: io::Error| Error::io(format_args!("redact {path}"), &error);
    let file = &File::options().read(true).write(true).open(path).map_err(failed)?;
    let at = |offset| {
        let mut file = file;
        file.seek(SeekFrom::Start(offset)).map(|_| file)
    };
    let changed = erase_in_file(
        secret,
        0..file.metadata().map_err(failed)?.len(),
        |range| {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            at(range.start).and_then(|mut file| file.read_exact(&mut bytes)).map_err(failed)?;
            Ok(bytes)
        },
        |offset, bytes| {
            fault::perform(Op::Write(path), || at(offset)?.write_all(bytes)).map_err(failed)
        },
    )?;
    // Even if nothing changed: an interrupted redaction may have written and not synced.
    fault::perform(Op::Sync(path), || tsuiki_append::sync_data(file)).map_err(failed)?;
    Ok(changed)
}
