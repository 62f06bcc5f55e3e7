//! Guarding files with no mount: looking before an agent works, and repairing afterwards.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_git::{Repo, Version};
use tsuiki_host::request::{AddTask, Complete, Restore};
use tsuiki_host::{Code, Encoding, Error, Host, Reason, Result, Target};

use crate::fingerprint;
use crate::git::{copies_of, is_at_work};

/// Some destinations and their copies in other work trees, before an agent works.
///
/// Damage that is already there may be an edit that waits for `accept`, so it is never repaired.
#[derive(Debug, Default)]
pub(crate) struct Baseline {
    targets: Vec<Target>,
    damaged: HashSet<Utf8PathBuf>,
    sound_copies: HashMap<Utf8PathBuf, Copy>,
}

impl Baseline {
    pub(crate) fn take(host: &Host, targets: Vec<Target>) -> Self {
        let mut baseline = Self { targets, ..Self::default() };
        if baseline.targets.is_empty() {
            return baseline;
        }
        baseline.damaged = match changed_files(host) {
            Ok(damaged) => damaged,
            Err(_) => baseline.targets.iter().map(|target| target.path.to_path_buf()).collect(),
        };
        for path in baseline.targets.iter().flat_map(copies_of) {
            match Copy::read(&path) {
                Ok(Some(copy)) if copy.is_sound() => drop(baseline.sound_copies.insert(path, copy)),
                Ok(None) => {}
                _ => drop(baseline.damaged.insert(path)),
            }
        }
        baseline
    }

    /// Puts back what has been damaged since, and files the new text as `restore --keep` does.
    /// Returns a sentence for each file that was repaired, or could not be.
    pub(crate) fn repair(&self, host: &Host) -> Vec<String> {
        if self.targets.is_empty() {
            return Vec::new();
        }
        let changed = match changed_files(host) {
            Ok(changed) => changed,
            Err(error) => return vec![format!("the report files were not checked: {error}")],
        };
        let mut notes = Vec::new();
        let mut note = |path: &Utf8Path, repaired: Result<bool>| match repaired {
            Ok(false) => {}
            Ok(true) => notes.push(format!(
                "{path} was overwritten or edited, and has been put back; any new text in it was \
                 filed as a report"
            )),
            Err(error) => notes.push(format!("{path} was not repaired: {error}; {}", error.hint)),
        };
        for target in &self.targets {
            if changed.contains(&*target.path) && !self.damaged.contains(&*target.path) {
                let restored = host.restore(&Restore::new(target.path.as_str()).keep(true));
                note(&target.path, restored.map(|restored| restored.mended));
            }
            for copy in copies_of(target).iter().filter(|copy| !self.damaged.contains(*copy)) {
                note(copy, self.repair_copy(host, target, copy));
            }
        }
        notes
    }

    /// A copy has no history in the store, so it is held to the commit that it was checked out from.
    fn repair_copy(&self, host: &Host, target: &Target, path: &Utf8Path) -> Result<bool> {
        let Some(now) = Copy::read(path)?.filter(|copy| !copy.is_sound()) else { return Ok(false) };
        let before = self.sound_copies.get(path).filter(|it| it.committed == now.committed);
        let original = match (before.and_then(|it| it.working.as_ref()), &now.working) {
            (Some(working), _) => working,
            (None, Some(_)) => &now.committed,
            // A sparse checkout never had it.
            (None, None) => return Ok(false),
        };
        // First, so that the text is never in neither place.
        file_new_lines(host, target, path, now.working.as_deref().unwrap_or_default(), original)?;
        rewrite(path, original).map_err(|error| Error::io(format_args!("write {path}"), &error))?;
        Ok(true)
    }
}

/// The destinations that no longer have the text of their history.
fn changed_files(host: &Host) -> Result<HashSet<Utf8PathBuf>> {
    use Reason::{PrefixMismatch, TargetMissing, UnexpectedShrink};
    let mut damaged = host.status()?.damaged;
    damaged
        .retain(|it| matches!(it.reason, Some(PrefixMismatch | TargetMissing | UnexpectedShrink)));
    Ok(damaged.into_iter().map(|verdict| verdict.path).collect())
}

/// A destination's copy in another work tree.
#[derive(Debug)]
struct Copy {
    /// `None` if it is missing.
    working: Option<Vec<u8>>,
    committed: Vec<u8>,
}

impl Copy {
    /// `None` while git is at work there, or if the commit has no such file.
    fn read(path: &Utf8Path) -> Result<Option<Self>> {
        let repo = Repo::containing(path)?;
        let Some(name) = repo.name_of(path) else { return Ok(None) };
        let Some(committed) = repo.read(&format!("HEAD:{name}"))? else { return Ok(None) };
        let is_file = path.symlink_metadata().is_ok_and(|it| it.is_file());
        let working = is_file.then(|| fs::read(path)).transpose();
        let working = working.map_err(|error| Error::io(format_args!("read {path}"), &error))?;
        Ok((!is_at_work(&repo)).then_some(Self { working, committed }))
    }

    fn is_sound(&self) -> bool {
        let committed = Version::new(&self.committed);
        self.working.as_ref().is_some_and(|working| Version::new(working).extends(&committed))
    }
}

/// Files the lines of `damaged` that `original` lacks as a report for `target`, once.
fn file_new_lines(
    host: &Host,
    target: &Target,
    copy: &Utf8Path,
    damaged: &[u8],
    original: &[u8],
) -> Result<()> {
    let encoding_of = |bytes| Encoding::suggest(bytes).unwrap_or(target.encoding);
    let (Ok(original) | Err(original)) = encoding_of(original).decode(original);
    let Ok(damaged) = encoding_of(damaged).decode(damaged) else {
        let hint = "save what you need from it, then use `git restore`";
        return Err(Error::new(Code::RequestInvalid, "what it now holds is not text", hint));
    };
    let known: HashSet<_> = original.lines().filter(|line| !line.trim().is_empty()).collect();
    let new: Vec<_> = damaged.lines().filter(|line| !known.contains(line)).collect();
    let text = new.join("\n");
    let text = text.trim_matches('\n');
    if text.trim().is_empty() {
        return Ok(());
    }
    let id = format!("recovered-{}", &fingerprint([copy.as_str(), text])[..12]);
    host.add_task(&AddTask::new("Recovered text").id(&id).target(target.path.as_str()))?;
    let report = host.complete(&Complete::new(&id).summary(text).key("recovered"))?.report;
    match report.map(|report| report.state) {
        Some(tsuiki_host::reply::State::Refused) | None => {
            let hint = "save what you need from it, then use `git restore`";
            Err(Error::new(Code::RequestInvalid, "its new text cannot be a report", hint))
        }
        Some(_) => Ok(()),
    }
}

/// As git does it, so that a link in the file's place is not followed.
fn rewrite(path: &Utf8Path, bytes: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        fs::remove_file(path)?;
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::create_new(path)?.write_all(bytes)
}
