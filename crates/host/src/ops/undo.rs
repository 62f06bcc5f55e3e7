//! Undoing what an agent did to the files. Only our own crates use it.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tsuiki_core::change::Edits;
use tsuiki_core::{Body, Encoding};

use crate::context::Context;
use crate::file::git::repository::RepoFingerprint;
use crate::file::guard::{self, Before, Seen, Undo};
use crate::file::{flush, keep, open, rotated};
use crate::handle::Host;
use crate::home::{Home, Target, high_water};
use crate::{Error, Result};

/// The destinations and their rotated files at one moment.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    files: Vec<File>,
    /// The store's counters just before the files were looked at. See [`counted`].
    counted: Option<[i64; 3]>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct File {
    path: Utf8PathBuf,
    /// For a rotated file, whose old text it holds.
    origin: Option<Utf8PathBuf>,
    /// Its settings, if it is a destination that follows git.
    in_git: Option<InGit>,
    seen: Seen,
}

/// The settings of a destination that hold for its copies in other work trees too.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct InGit {
    /// Its encoding.
    pub encoding: Encoding,
    /// Who may edit it.
    pub edits: Edits,
}

/// A file that had been changed.
#[derive(Debug)]
pub struct Undone {
    /// The file.
    pub path: Utf8PathBuf,
    /// Whether it is back as it was, and what became of its new text.
    pub result: Result<TakenOut>,
}

/// What became of the new text in a file that was put back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TakenOut {
    /// There was none.
    Nothing,
    /// It is a report.
    Filed,
    /// It cannot be a report, and this command shows it.
    OnlyInHistory(String),
}

impl Snapshot {
    /// Whether it has no file.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The destinations that follow git, and their settings.
    pub fn in_git(&self) -> impl Iterator<Item = (&Utf8Path, InGit)> {
        self.files.iter().filter_map(|file| Some((&*file.path, file.in_git?)))
    }

    /// Each rotated file, and the destination whose old text it holds.
    pub fn rotated(&self) -> impl Iterator<Item = (&Utf8Path, &Utf8Path)> {
        self.files.iter().filter_map(|file| Some((&*file.path, file.origin.as_deref()?)))
    }

    /// Whether [`Host::snapshot`] would find the same again. This needs no store: a sound file stays
    /// so until it is touched, and the list of rotated files changes only with a synced event.
    pub fn still_holds(&self, home: &Home) -> bool {
        let listed = self.files.iter().filter(|file| file.origin.is_none());
        let has_same_list = |targets: Vec<Target>| {
            let now = targets.iter().map(|target| (&*target.path, in_git(target)));
            now.eq(listed.map(|file| (&*file.path, file.in_git)))
        };
        let is_at_rest = |file: &File| file.seen.is_settled || file.seen.fingerprint.is_none();
        self.counted.is_some()
            && self.counted == counted(home)
            && home.targets().is_ok_and(has_same_list)
            && self.files.iter().all(|file| is_at_rest(file) && !file.is_touched())
    }

    /// Leaves only the files for which `keep` is true.
    pub fn retain(&mut self, mut keep: impl FnMut(&Utf8Path) -> bool) {
        self.files.retain(|file| keep(&file.path));
    }

    /// Leaves only the files that anyone has touched since, or in whose repositories git has been at
    /// work. This needs no store.
    pub fn retain_touched(&mut self) {
        self.files.retain(|file| file.seen.before != Before::Unknown && file.is_touched());
    }
}

impl File {
    fn is_touched(&self) -> bool {
        Target::unlisted(self.path.as_str())
            .is_ok_and(|file| file.fingerprint() != self.seen.fingerprint)
            || !self.seen.git.as_ref().is_none_or(RepoFingerprint::is_current)
    }
}

impl Host {
    /// Makes sure that each file can be put back as it is now. One that is as it was last seen is not read.
    #[doc(hidden)]
    pub fn snapshot(&self) -> Result<Snapshot> {
        if self.home().is_worker() {
            return Ok(Snapshot::default());
        }
        let config = self.open.config()?;
        let Some(cx) = self.reader()? else { return Ok(Snapshot::default()) };
        let (counted, mut files, mut has_looked) = (counted(self.home()), Vec::new(), false);
        for target in rotated::with_rotated(&cx, &config.targets)? {
            let fingerprint = target.fingerprint();
            let unknown =
                Seen { before: Before::Unknown, fingerprint, git: None, is_settled: false };
            let seen = match guard::recall(&cx, &target)? {
                Some(seen) => seen,
                None if fingerprint.is_none() => unknown,
                None => {
                    has_looked = true;
                    // A failure is left for that file's next delivery to report.
                    open::with_lock(&cx, &target, guard::remember).unwrap_or(unknown)
                }
            };
            files.push(File {
                path: target.file(),
                in_git: in_git(&target),
                origin: target.origin,
                seen,
            });
        }
        let snapshot = Snapshot { files, counted };
        Ok(if has_looked { cx.sync(snapshot)?.into_inner() } else { snapshot })
    }

    /// Takes out of each file of `snapshot` what neither tsuiki nor git has done to it since, and files
    /// the new text as a report of its own.
    #[doc(hidden)]
    pub fn undo(&self, mut snapshot: Snapshot) -> Result<Vec<Undone>> {
        snapshot.retain_touched();
        if self.home().is_worker() || snapshot.is_empty() {
            return Ok(Vec::new());
        }
        let (cx, mut undone) = (self.context()?, Vec::new());
        // The operator may have taken a file off the allowlist meanwhile, or pruned it.
        for target in rotated::with_rotated(&cx, &self.open.config()?.targets)? {
            if let Some(file) = snapshot.files.iter().find(|file| file.path == *target.path)
                && let Some(result) = undo_one(&cx, &target, file.seen.before).transpose()
            {
                undone.push(Undone { path: target.file(), result });
            }
        }
        Ok(undone)
    }

    /// Files `text`, which was found in a copy of `destination`, as a report of its own, once for each `source`.
    #[doc(hidden)]
    pub fn keep_text(&self, destination: &Utf8Path, text: &str, source: &str) -> Result<()> {
        let (cx, text) = (self.context()?, self.open.target(destination.as_str())?.masked(text));
        let unusable =
            |error| Error::invalid(format!("its new text {error}"), "save what you need from it");

        keep::queue(&cx, destination, source, Body::new(&text).map_err(unusable)?)?;
        flush::flush(&cx, destination).map(drop)
    }
}

fn undo_one(cx: &Context<'_>, target: &Target, before: Before) -> Result<Option<TakenOut>> {
    let Some(Undo { version, kept }) =
        open::with_lock(cx, target, |file| guard::undo(file, before))?
    else {
        return Ok(None);
    };
    if target.is_rotated() {
        // What cannot be delivered now is held, and `status` says why.
        let _ = flush::flush(cx, target.destination());
    }
    Ok(Some(if !kept.unusable.is_empty() {
        let (path, version) = (target.path.as_str(), version.to_string());
        TakenOut::OnlyInHistory(cx.home().command(&["history", path, "--diff", &version]))
    } else if kept.reports.is_empty() {
        TakenOut::Nothing
    } else {
        TakenOut::Filed
    }))
}

fn in_git(target: &Target) -> Option<InGit> {
    (target.git && !target.is_rotated())
        .then_some(InGit { encoding: target.encoding, edits: target.edits })
}

/// The numbers of the last task, report and event that the store has synced.
fn counted(home: &Home) -> Option<[i64; 3]> {
    high_water::read(home).map(|last| [last.task, last.report, last.event])
}
