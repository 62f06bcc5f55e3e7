//! Finding the files that hold a destination's old text.

use std::collections::{HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_append::ReportFile;
use tsuiki_core::{EntryReader, Reason, RotationTag, Timestamp};

use super::{FileSource, Protocol};
use crate::home::Target;
use crate::{Error, Result};

impl Target {
    /// Settings for the rotated file at `path`: it reads as this one does, and takes no reports.
    pub(crate) fn rotated(&self, path: &Utf8Path) -> Result<Self> {
        let unlisted = Self::unlisted(path.as_str())
            .map_err(|refusal| Error::without_hint(Reason::TargetNotAllowed, refusal))?;
        Ok(Self { encoding: self.encoding, git: self.git, ..unlisted })
    }
}

/// A file that is named as a rotated file of `origin` would be.
pub(crate) struct DatedSibling {
    pub(crate) path: Utf8PathBuf,
    origin: Utf8PathBuf,
}

/// The dated files beside `files`, oldest first. Each folder is read once, since a hook asks this
/// before every tool call.
pub(crate) fn dated_siblings(files: &[Utf8PathBuf]) -> Vec<DatedSibling> {
    let mut folders = HashMap::<_, HashSet<_>>::new();
    for (folder, name) in files.iter().filter_map(|file| file.parent().zip(file.file_name())) {
        folders.entry(folder).or_default().insert(name);
    }
    let mut siblings = Vec::new();
    for (folder, names) in folders {
        let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
        for entry in entries.filter(|entry| !names.contains(entry.file_name())) {
            let origin = RotationTag::origins_of(entry.file_name())
                .find(|(name, _)| names.contains(&**name));
            if let Some((name, tag)) = origin {
                siblings.push((tag, entry.into_path(), folder.join(name)));
            }
        }
    }
    siblings.sort();
    siblings.into_iter().map(|(_, path, origin)| DatedSibling { path, origin }).collect()
}

impl Protocol<'_> {
    /// The rotated files of `target` whose text the store has, oldest first.
    pub(crate) fn rotated_targets(&self, target: &Target) -> Result<Vec<Target>> {
        let mut all = self.with_rotated(std::slice::from_ref(target))?;
        all.pop();
        Ok(all)
    }

    /// The file that takes reports in place of `target`, which is itself unless it is rotated.
    pub(crate) fn destination_of(&self, target: &Target) -> Result<Utf8PathBuf> {
        Ok(self.store.origin_of(&target.path)?.unwrap_or_else(|| target.file()))
    }

    /// Each of `targets`, after those of its rotated files whose text the store has, oldest first.
    pub(crate) fn with_rotated(&self, targets: &[Target]) -> Result<Vec<Target>> {
        let mut by_origin = HashMap::<_, Vec<_>>::new();
        for file in self.store.rotated_files()?.into_iter().filter(|file| !file.pruned) {
            by_origin.entry(file.destination).or_default().push(file.path);
        }
        let mut all = Vec::new();
        for target in targets {
            for path in by_origin.get(&*target.path).into_iter().flatten() {
                let mut rotated = target.rotated(path)?;
                // The destination may have been given another encoding since.
                if let Some(encoding) = self.store.ledger(path)?.and_then(|it| it.encoding) {
                    rotated.encoding = encoding;
                }
                all.push(rotated);
            }
            all.push(target.clone());
        }
        Ok(all)
    }

    /// Takes for their rotated files the dated ones beside `targets` that have an entry, and that
    /// the store does not know. Returns why some could not be taken.
    pub(super) fn find_rotated(&self, targets: &[Target]) -> Vec<Error> {
        let siblings = dated_siblings(&Vec::from_iter(targets.iter().map(Target::file)));
        let mut troubles: Vec<_> =
            siblings.iter().filter_map(|it| self.take_as_rotated(it).err()).collect();
        troubles.dedup();
        troubles
    }

    fn take_as_rotated(&self, DatedSibling { path, origin }: &DatedSibling) -> Result<()> {
        if self.store.knows_path(path)? {
            return Ok(());
        }
        let target = self.open.target(origin.as_str())?;
        // Under the lock, since a copy that is under way is not a rotated file yet.
        self.with_lock(&target, |_| {
            if let Ok(written) = path.metadata().and_then(|it| it.modified())
                && has_an_entry(&target.rotated(path)?).unwrap_or(false)
            {
                self.store.add_rotated(origin, path, Timestamp::from(written))?;
            }
            Ok(())
        })
    }

    /// Fails if `path` is a rotated file that was pruned.
    pub(crate) fn refuse_pruned(&self, path: &Utf8Path) -> Result<()> {
        if self.store.rotated_files()?.iter().any(|file| file.pruned && file.path == path) {
            let message = format!("{path} was pruned, so the store no longer has its text");
            return Err(Error::new(Reason::TargetNotAllowed, message, "use a backup of the file"));
        }
        Ok(())
    }

    /// Fails if `path` is a rotated file.
    pub(crate) fn refuse_rotated(&self, path: &Utf8Path) -> Result<()> {
        let Some(origin) = self.store.origin_of(path)? else { return Ok(()) };
        let message = format!("{path} holds old text of {origin}, and takes no reports");
        Err(Error::new(Reason::TargetNotAllowed, message, format!("use {origin} instead")))
    }
}

fn has_an_entry(target: &Target) -> Result<bool> {
    let file = ReportFile::open(&target.path)?;
    let source = FileSource::plain(&file);
    let first = EntryReader::new(&source, 0..file.stamp()?.size(), target.encoding).next();
    Ok(first.transpose()?.is_some())
}
