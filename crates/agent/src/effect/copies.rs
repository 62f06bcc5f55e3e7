//! A destination's copies in other work trees. The store has no history of those, so each is held
//! to the commit that its work tree has checked out.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tsuiki_git::{Repo, Version};
use tsuiki_host::spool::Parcel;
use tsuiki_host::undo::{NewText, Snapshot};
use tsuiki_host::{Code, Encoding, Error, Host, Result};

use crate::git::{WorkTrees, is_at_work};

/// How soon git is asked again about an edited copy. A commit makes it clean without touching it.
const RECHECK: Duration = Duration::from_secs(60);

/// The copies at one moment.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Copies {
    /// The destinations that follow git.
    originals: Vec<Utf8PathBuf>,
    seen: Vec<Copy>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Copy {
    pub(super) path: Utf8PathBuf,
    original: Utf8PathBuf,
    /// `None` if it is missing.
    stamp: Option<Stamp>,
    /// When it was found to differ from its commit. That is someone's edit, which must stay.
    found_edited: Option<SystemTime>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Stamp {
    len: u64,
    modified: SystemTime,
}

impl Copies {
    pub(super) fn take(files: &Snapshot, earlier: &Self) -> Self {
        let originals: Vec<_> = files.in_git().map(Utf8Path::to_owned).collect();
        let earlier = earlier.by_path();
        let mut seen = list(&originals);
        for copy in seen.iter_mut().filter(|copy| copy.stamp.is_some()) {
            let is_due = |at: SystemTime| at.elapsed().is_ok_and(|age| age > RECHECK);
            copy.found_edited = match earlier.get(&*copy.path) {
                Some(it) if it.stamp == copy.stamp && !it.found_edited.is_some_and(is_due) => {
                    it.found_edited
                }
                _ if copy.is_as_committed() => None,
                _ => Some(SystemTime::now()),
            };
        }
        Self { originals, seen }
    }

    /// The copies that were as committed and have been touched since, and those in new work trees.
    pub(super) fn touched(&self) -> Vec<Copy> {
        let before = self.by_path();
        let mut copies = list(&self.originals);
        copies.retain(|copy| match before.get(&*copy.path) {
            // One that was missing may be on another branch, or left out of a sparse checkout.
            Some(Copy { stamp: None, .. }) | None => copy.stamp.is_some(),
            Some(before) => before.found_edited.is_none() && before.stamp != copy.stamp,
        });
        copies
    }

    fn by_path(&self) -> HashMap<&Utf8Path, &Copy> {
        self.seen.iter().map(|copy| (&*copy.path, copy)).collect()
    }
}

/// The copies as they are now. One that is a destination itself has a history of its own.
fn list(originals: &[Utf8PathBuf]) -> Vec<Copy> {
    let (mut trees, mut copies) = (WorkTrees::default(), Vec::new());
    let mut known: HashSet<_> = originals.iter().cloned().collect();
    for original in originals {
        for path in trees.copies_of(original).into_iter().filter(|it| known.insert(it.clone())) {
            let stamp = path
                .symlink_metadata()
                .ok()
                .and_then(|it| Some(Stamp { len: it.len(), modified: it.modified().ok()? }));
            copies.push(Copy { path, original: original.clone(), stamp, found_edited: None });
        }
    }
    copies
}

impl Copy {
    /// Makes it what its commit has. `None` if the change was git's, or git is still at work.
    pub(super) fn put_back(&self, host: &Host, author: &Parcel) -> Result<Option<NewText>> {
        let path = &self.path;
        // Its work tree may be gone, or half made.
        let Ok(repo) = Repo::containing(path) else { return Ok(None) };
        let Some(name) = repo.name_of(path) else { return Ok(None) };
        let Some(committed) = repo.version("HEAD", &name)? else { return Ok(None) };
        let working =
            self.read().map_err(|error| Error::io(format_args!("read {path}"), &error))?;
        let now = Version::new(working.as_deref().unwrap_or_default());
        let is_gits = match working {
            // `merge --squash` and the like stage what they add.
            Some(_) => {
                now == committed
                    || (now.extends(&committed) && repo.version("", &name)?.as_ref() == Some(&now))
            }
            // `S` marks what a sparse checkout leaves out.
            None => repo.lines(&["ls-files", "-t", "--", &name])?.concat().starts_with('S'),
        };
        let is_listed = host.home().targets()?.iter().any(|target| *target.path == **path);
        if is_gits || is_listed || is_at_work(&repo) {
            return Ok(None);
        }

        // With the line ends that a checkout would give it.
        let original = repo.run(&["cat-file", "--filters", &format!("HEAD:{name}")], b"")?;
        let text = new_lines(&working.unwrap_or_default(), &original)?;
        let new_text = if text.trim().is_empty() { NewText::Absent } else { NewText::Kept };
        if new_text == NewText::Kept {
            // First, so that the text is never in neither place.
            host.keep_text(&self.original, text, Some(author))?;
        }
        rewrite(path, &original)
            .map_err(|error| Error::io(format_args!("write {path}"), &error))?;
        Ok(Some(new_text))
    }

    fn is_as_committed(&self) -> bool {
        let compare = || {
            let repo = Repo::containing(&self.path).ok()?;
            let committed = repo.version("HEAD", &repo.name_of(&self.path)?).ok()??;
            Some(Version::new(&self.read().ok()??) == committed)
        };
        compare().unwrap_or(false)
    }

    /// `None` unless it is a plain file.
    fn read(&self) -> io::Result<Option<Vec<u8>>> {
        let is_file = self.path.symlink_metadata().is_ok_and(|it| it.is_file());
        is_file.then(|| fs::read(&self.path)).transpose()
    }
}

/// The lines of `changed` that `original` lacks.
fn new_lines(changed: &[u8], original: &[u8]) -> Result<String> {
    let decode = |bytes| Encoding::suggest(bytes).unwrap_or_default().decode(bytes);
    let (Ok(original) | Err(original)) = decode(original);
    let Ok(changed) = decode(changed) else {
        let hint = "save what you need from it, then use `git restore`";
        return Err(Error::new(Code::RequestInvalid, "what it now holds is not text", hint));
    };
    let known: HashSet<_> = original.lines().filter(|line| !line.trim().is_empty()).collect();
    let new: Vec<_> = changed.lines().filter(|line| !known.contains(line)).collect();
    Ok(new.join("\n").trim_matches('\n').to_owned())
}

/// As git does it, so that a link in the file's place is not followed.
fn rewrite(path: &Utf8Path, bytes: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        fs::remove_file(path)?;
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::create_new(path)?.write_all(bytes)
}
