//! Undoing what an agent did to the files. Only our own crates use it.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use tsuiki_core::{Body, Stamp};
use tsuiki_store::LedgerState;

use super::Host;
use super::spool::Parcel;
use crate::home::{Home, Target};
use crate::protocol::{Before, Finding, Protocol, Removed, read_high_water};
use crate::{Error, Result};

/// The destinations and their rotated files at one moment.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    files: Vec<Seen>,
    /// What [`counted`] said just before.
    counted: Option<[i64; 3]>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Seen {
    path: Utf8PathBuf,
    /// For a rotated file, whose old text it holds.
    origin: Option<Utf8PathBuf>,
    git: bool,
    /// `None` if it could not be opened.
    stamp: Option<Fingerprint>,
    before: Before,
}

/// A [`Stamp`] as five numbers, which are quick to write and to read.
type Fingerprint = [u64; 5];

/// A file that had been changed.
#[derive(Debug)]
pub struct Undone {
    /// The file.
    pub path: Utf8PathBuf,
    /// Whether it is back as it was, and what became of its new text.
    pub result: Result<NewText>,
}

/// What became of the new text in a file that was put back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NewText {
    /// There was none.
    Absent,
    /// It is a report, or will be part of one.
    Kept,
    /// It cannot be a report, and is only in this copy.
    Quarantined(Utf8PathBuf),
}

impl Snapshot {
    /// Whether it has no file.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The destinations that follow git.
    pub fn in_git(&self) -> impl Iterator<Item = &Utf8Path> {
        self.files.iter().filter(|seen| seen.git).map(|seen| &*seen.path)
    }

    /// Each rotated file, and the destination whose old text it holds.
    pub fn rotated(&self) -> impl Iterator<Item = (&Utf8Path, &Utf8Path)> {
        self.files.iter().filter_map(|seen| Some((&*seen.path, seen.origin.as_deref()?)))
    }

    /// Whether [`Host::snapshot`] would find the same again. This needs no store: a sound file stays
    /// so until it is touched, and the list of rotated files changes only with a synced event.
    pub fn still_holds(&self, home: &Home) -> bool {
        let listed = self.files.iter().filter(|seen| seen.origin.is_none());
        let has_same_list = |targets: Vec<Target>| {
            let now = targets.iter().map(|target| (&*target.path, target.git));
            now.eq(listed.map(|seen| (&*seen.path, seen.git)))
        };
        self.counted.is_some()
            && self.counted == counted(home)
            && home.targets().is_ok_and(has_same_list)
            && self.files.iter().all(|seen| seen.was_sound_or_absent() && !seen.is_touched())
    }

    /// Leaves only the files for which `keep` is true.
    pub fn retain(&mut self, mut keep: impl FnMut(&Utf8Path) -> bool) {
        self.files.retain(|seen| keep(&seen.path));
    }

    /// Leaves only the files that anyone has touched since. This needs no store.
    pub fn retain_touched(&mut self) {
        self.files.retain(|seen| !matches!(seen.before, Before::Unknown) && seen.is_touched());
    }
}

impl Seen {
    fn was_sound_or_absent(&self) -> bool {
        matches!(self.before, Before::Sound) || self.stamp.is_none()
    }

    fn is_touched(&self) -> bool {
        let file = Target::unlisted(self.path.as_str());
        file.is_ok_and(|file| file.stamp().map(fingerprint) != self.stamp)
    }
}

impl Host {
    /// Makes sure that each file can be put back as it is now. One that is as its ledger or as
    /// `earlier` has it is not read.
    #[doc(hidden)]
    pub fn snapshot(&self, earlier: &Snapshot) -> Result<Snapshot> {
        if self.home().is_worker() {
            return Ok(Snapshot::default());
        }
        let (config, mut files) = (self.open.config()?, Vec::new());
        let Some(protocol) = self.reader()? else { return Ok(Snapshot::default()) };
        let counted = counted(self.home());
        let earlier: HashMap<_, _> = earlier.files.iter().map(|seen| (&*seen.path, seen)).collect();
        let mut rotated = protocol.store().rotated_files()?;
        rotated.retain(|file| !file.pruned && config.target(file.destination.as_str()).is_ok());
        let mut all: Vec<_> = config.targets.iter().map(|it| (it.clone(), None)).collect();
        for file in rotated {
            all.push((self.file_of(&file.path, Some(&file.destination))?, Some(file.destination)));
        }

        let mut has_findings = false;
        for (target, origin) in all {
            let now = target.stamp();
            let stamp = now.map(fingerprint);
            let ledger = protocol.store().ledger(&target.path)?;
            let is_as_recorded = ledger
                .is_some_and(|ledger| ledger.state() == LedgerState::Sound && ledger.stamp == now);
            let before = match earlier.get(&*target.path) {
                _ if now.is_none() => Before::Unknown,
                _ if is_as_recorded => Before::Sound,
                Some(seen) if seen.stamp == stamp => seen.before.clone(),
                _ => {
                    has_findings = true;
                    // Its own tasks will hear of any trouble.
                    protocol
                        .with_lock(&target, |locked| locked.remember())
                        .unwrap_or(Before::Unknown)
                }
            };
            files.push(Seen { path: target.file(), origin, git: target.git, stamp, before });
        }
        let snapshot = Snapshot { files, counted };
        Ok(if has_findings { protocol.keep_findings(snapshot)?.into_inner() } else { snapshot })
    }

    /// Puts back each file of `snapshot` that neither tsuiki nor git has changed since, and keeps
    /// its new text as [`Host::keep_text`] does.
    #[doc(hidden)]
    pub fn undo(&self, mut snapshot: Snapshot, author: Option<&Parcel>) -> Result<Vec<Undone>> {
        snapshot.retain_touched();
        if self.home().is_worker() {
            return Ok(Vec::new());
        }
        let (protocol, mut undone) = (self.protocol()?, Vec::new());
        for seen in snapshot.files {
            // The operator may have taken it off the allowlist meanwhile.
            let Ok(target) = self.file_of(&seen.path, seen.origin.as_deref()) else { continue };
            if let Some(result) = self.undo_one(&protocol, &target, &seen, author).transpose() {
                undone.push(Undone { path: seen.path, result });
            }
        }
        Ok(undone)
    }

    fn undo_one(
        &self,
        protocol: &Protocol<'_>,
        target: &Target,
        seen: &Seen,
        author: Option<&Parcel>,
    ) -> Result<Option<NewText>> {
        let destination = seen.origin.as_ref().unwrap_or(&seen.path);
        // It may have been pruned meanwhile.
        if protocol.is_unused(target)? {
            return Ok(None);
        }
        let new_text = protocol.with_lock(target, |locked| {
            let Some(removed) = locked.undo(&seen.before)? else { return Ok(None) };
            let mut new_text = NewText::Absent;
            for Removed { copy, finding } in removed {
                match finding {
                    Finding::Text(text) if Body::new(&text).is_err() => {}
                    Finding::Text(text) => {
                        self.set_kept_aside(protocol, destination, text, author)?;
                        new_text = NewText::Kept;
                    }
                    Finding::Unusable(_) => new_text = NewText::Quarantined(copy),
                }
            }
            locked.disown_removed()?;
            Ok::<_, Error>(Some(new_text))
        })?;
        if new_text.is_some() {
            // What cannot be delivered now is held, and `status` says why.
            let _ = protocol.flush(destination);
        }
        Ok(new_text)
    }

    /// A destination, or with an `origin` a rotated file of one.
    fn file_of(&self, path: &Utf8Path, origin: Option<&Utf8Path>) -> Result<Target> {
        match origin {
            Some(origin) => self.open.target(origin.as_str())?.rotated(path),
            None => self.open.target(path.as_str()),
        }
    }
}

/// The numbers of the last task, report and event that the store has synced.
fn counted(home: &Home) -> Option<[i64; 3]> {
    read_high_water(home).map(|last| [last.task, last.report, last.event])
}

fn fingerprint(stamp: Stamp) -> Fingerprint {
    let bytes = stamp.to_bytes();
    std::array::from_fn(|word| u64::from_le_bytes(bytes.as_chunks().0[word]))
}
