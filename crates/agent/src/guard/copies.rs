//! A destination's copies in other work trees. The store has no history of those, so each is
//! compared with the commit that its work tree has checked out.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tsuiki_core::Text;
use tsuiki_core::change::{self, Action, Edits, GitFacts, Occasion, compare, decide, keeps_lines};
use tsuiki_git::Tracked;
use tsuiki_host::undo::{InGit, Snapshot, TakenOut};
use tsuiki_host::{Code, Error, Host, Result};

use crate::git::{WorkTrees, is_at_work};

/// How soon git is asked again about an edited copy. A commit makes it clean without touching it.
const RECHECK: Duration = Duration::from_secs(60);

/// The copies at one moment.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Copies {
    /// The destinations that follow git.
    originals: Vec<(Utf8PathBuf, InGit)>,
    seen: Vec<WorkTreeCopy>,
}

/// One copy of the destination `original`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct WorkTreeCopy {
    pub(super) path: Utf8PathBuf,
    original: Utf8PathBuf,
    settings: InGit,
    /// `None` if it is missing.
    stamp: Option<Stamp>,
    /// When it was found to differ from its commit. That is someone's edit, which must stay.
    found_edited: Option<SystemTime>,
}

/// Enough to notice that a file was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Stamp {
    len: u64,
    modified: SystemTime,
}

impl Copies {
    pub(super) fn take(files: &Snapshot, earlier: &Self) -> Self {
        let originals: Vec<_> =
            files.in_git().map(|(path, settings)| (path.to_owned(), settings)).collect();
        let earlier = earlier.by_path();
        let mut seen = list(&originals);
        for copy in seen.iter_mut().filter(|copy| copy.stamp.is_some()) {
            let needs_recheck = |at: SystemTime| at.elapsed().is_ok_and(|age| age > RECHECK);
            copy.found_edited = match earlier.get(&*copy.path) {
                Some(it)
                    if it.stamp == copy.stamp && !it.found_edited.is_some_and(needs_recheck) =>
                {
                    it.found_edited
                }
                _ if copy.is_as_committed() => None,
                _ => Some(SystemTime::now()),
            };
        }
        Self { originals, seen }
    }

    /// The copies that were as committed and have been touched since, and those in new work trees.
    pub(super) fn touched(&self) -> Vec<WorkTreeCopy> {
        let before = self.by_path();
        let mut copies = list(&self.originals);
        copies.retain(|copy| match before.get(&*copy.path) {
            // One that was missing may be on another branch, or left out of a sparse checkout.
            Some(WorkTreeCopy { stamp: None, .. }) | None => copy.stamp.is_some(),
            Some(before) => before.found_edited.is_none() && before.stamp != copy.stamp,
        });
        copies
    }

    fn by_path(&self) -> HashMap<&Utf8Path, &WorkTreeCopy> {
        self.seen.iter().map(|copy| (&*copy.path, copy)).collect()
    }
}

/// The copies as they are now. One that is a destination itself has a history of its own.
fn list(originals: &[(Utf8PathBuf, InGit)]) -> Vec<WorkTreeCopy> {
    let (mut trees, mut copies) = (WorkTrees::default(), Vec::new());
    let mut known: HashSet<_> = originals.iter().map(|(path, _)| path.clone()).collect();
    for (original, settings) in originals {
        for path in trees.copies_of(original).into_iter().filter(|it| known.insert(it.clone())) {
            let stamp = path
                .symlink_metadata()
                .ok()
                .and_then(|it| Some(Stamp { len: it.len(), modified: it.modified().ok()? }));
            copies.push(WorkTreeCopy {
                path,
                original: original.clone(),
                settings: *settings,
                stamp,
                found_edited: None,
            });
        }
    }
    copies
}

impl WorkTreeCopy {
    /// Makes it what its commit has. `None` if the change was git's, or git is still at work.
    pub(super) fn put_back(&self, host: &Host) -> Result<Option<TakenOut>> {
        let path = &self.path;
        // Its work tree may be gone, or half made.
        let Ok(tracked) = Tracked::of(path, self.settings.encoding) else { return Ok(None) };
        let Some(committed) = tracked.version_in("HEAD")? else { return Ok(None) };
        let committed = tracked.read(&committed)?;
        let committed = Text::new(&committed, self.settings.encoding);
        let working =
            self.read().map_err(|error| Error::io(format_args!("read {path}"), &error))?;
        let is_gits = match working.as_ref().map(|bytes| Text::new(bytes, self.settings.encoding)) {
            // `merge --squash` and the like stage what they add.
            Some(now) => {
                self.is_version(&tracked, "HEAD", now)?
                    || keeps_lines(committed, now)? && self.is_version(&tracked, ":0", now)?
            }
            None => tracked.is_left_out()?,
        };
        let is_listed = host.home().targets()?.iter().any(|target| *target.path == **path);
        if is_gits || is_listed || is_at_work(tracked.repo()) {
            return Ok(None);
        }

        let change = working
            .as_ref()
            .map(|bytes| compare(committed, Text::new(bytes, self.settings.encoding)))
            .transpose()?;
        let edits = self.settings.edits;
        if edits != Edits::None
            && decide(change.as_ref(), GitFacts::NotGits, edits, Occasion::InCall) != Action::Undo
        {
            return Ok(None);
        }

        let original = committed.read(committed.range())?;
        let working = working.unwrap_or_default();
        let new_text =
            match change::new_text(committed, Text::new(&working, self.settings.encoding), &[])? {
                change::NewText::Text(text) if text.trim().is_empty() => TakenOut::Nothing,
                change::NewText::Text(text) => {
                    // This comes first, so that the text is never in neither place.
                    host.keep_text(&self.original, &text, &format!("{path} {:?}", self.stamp))?;
                    TakenOut::Filed
                }
                change::NewText::Unusable(why) => {
                    let hint = "save what you need from it, then use `git restore`";
                    return Err(Error::new(
                        Code::RequestInvalid,
                        format!("its new text cannot be a report: {why}"),
                        hint,
                    ));
                }
            };
        rewrite(path, &original)
            .map_err(|error| Error::io(format_args!("write {path}"), &error))?;
        Ok(Some(new_text))
    }

    fn is_as_committed(&self) -> bool {
        let (Ok(tracked), Ok(Some(bytes))) =
            (Tracked::of(&self.path, self.settings.encoding), self.read())
        else {
            return false;
        };
        self.is_version(&tracked, "HEAD", Text::new(&bytes, self.settings.encoding))
            .unwrap_or(false)
    }

    /// Whether `text` has the lines that `commit` has, in their order, and no others.
    fn is_version(&self, tracked: &Tracked, commit: &str, text: Text<'_>) -> Result<bool> {
        let Some(blob) = tracked.version_in(commit)? else { return Ok(false) };
        let change = compare(Text::new(&tracked.read(&blob)?, self.settings.encoding), text)?;
        Ok(change.keeps_order && change.added == 0)
    }

    /// `None` unless it is a plain file.
    fn read(&self) -> io::Result<Option<Vec<u8>>> {
        let is_file = self.path.symlink_metadata().is_ok_and(|it| it.is_file());
        is_file.then(|| fs::read(&self.path)).transpose()
    }
}

/// Deletes the file and creates it anew, as git does, so that a link in its place is not followed.
fn rewrite(path: &Utf8Path, bytes: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        fs::remove_file(path)?;
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::create_new(path)?.write_all(bytes)
}
