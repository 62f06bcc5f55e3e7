//! What commits did to a report file, and which of them hold an entry.

use std::collections::{HashMap, HashSet};

use crate::{EntryKey, ObjectId, Repo, Result, Version};

/// The trailer by which a commit says that an operator meant to drop history: `WAIVER: NAME`.
pub const WAIVER: &str = "Tsuiki-Accepted";

/// A commit that dropped history.
#[derive(Debug)]
pub struct DroppedHistory {
    /// The commit.
    pub commit: ObjectId,
    /// The text that it should have kept.
    pub before: Version,
    /// How many lines of that it lacks.
    pub lines: usize,
}

impl Repo {
    /// The version of the file `name` in `commit`, if it has that file.
    pub fn version(&self, commit: &str, name: &str) -> Result<Option<Version>> {
        Ok(self.read(&format!("{commit}:{name}"))?.map(|bytes| Version::new(&bytes)))
    }

    /// The commits that `git rev-list` gives for `range` and that drop history from the file
    /// `name` with no [`WAIVER`], oldest first.
    pub fn drops(&self, range: &[&str], name: &str) -> Result<Vec<DroppedHistory>> {
        // A record is the commit, its parents, and the names that it waives.
        let format = format!("--format=%H %P%x00%(trailers:key={WAIVER},valueonly,separator=%x00)");
        let options = ["rev-list", "--no-commit-header", "--full-history", "--reverse", &format];
        let mut drops = Vec::new();
        for record in self.lines(&[&options, range, &["--", name]].concat())? {
            let mut fields = record.split('\0');
            let mut commits = fields.next().unwrap_or_default().split_whitespace();
            if let Some(commit) = commits.next()
                && !fields.any(|waived| waived == name)
            {
                drops.extend(self.dropped_by(commit, &commits.collect::<Vec<_>>(), name)?);
            }
        }
        Ok(drops)
    }

    /// The texts that a commit with these `parents` must keep in the file `name`.
    ///
    /// A merge owes what each side added. What they share is owed only if no side took it out,
    /// since that side's own commit answers for it.
    pub(crate) fn owed(&self, parents: &[&str], name: &str) -> Result<Vec<Version>> {
        let mut sides = Vec::new();
        for parent in parents {
            sides.push(self.version(parent, name)?.unwrap_or_default());
        }
        if sides.len() < 2 {
            return Ok(sides);
        }
        // Unrelated histories have no base, which git says by failing.
        let bases =
            self.lines(&[&["merge-base", "--octopus"], parents].concat()).unwrap_or_default();
        let base = match bases.first() {
            Some(base) => self.version(base, name)?.unwrap_or_default(),
            None => Version::default(),
        };
        if sides.iter().all(|side| base.lines_missing_from(&[side]) == 0) {
            return Ok(sides);
        }
        // Where a side edited older text, a person may have chosen between the edits.
        Ok(sides.iter().map(|side| side.entries_added_to(&base)).collect())
    }

    /// For each of `wanted` that a branch has, now or in an earlier commit, one such commit.
    /// Remote-tracking branches count too.
    pub fn find_on_branches(
        &self,
        name: &str,
        wanted: &HashSet<EntryKey>,
    ) -> Result<HashMap<EntryKey, ObjectId>> {
        let mut found = HashMap::new();
        let mut searched = HashSet::new();
        // A day earlier, for clocks that disagree.
        let Some(oldest) = wanted.iter().map(|key| key.at - 86_400).min() else { return Ok(found) };
        let since = format!("--since=@{oldest}");
        for which in [&["--no-walk"][..], &["--full-history", &since, "--", name]] {
            let commits =
                self.lines(&[&["rev-list", "--branches", "--remotes"], which].concat())?;
            let names: Vec<_> = commits.iter().map(|commit| format!("{commit}:{name}")).collect();
            for (commit, blob) in commits.iter().zip(self.resolve_all(&names)?) {
                let Some(blob) = blob.filter(|blob| searched.insert(blob.clone())) else {
                    continue;
                };
                let version = Version::new(&self.read(&blob)?.unwrap_or_default());
                for key in version.keys().into_iter().filter(|key| wanted.contains(key)) {
                    found.entry(key.clone()).or_insert_with(|| commit.clone());
                }
                if found.len() == wanted.len() {
                    return Ok(found);
                }
            }
        }
        Ok(found)
    }

    /// Whether a branch reaches `commit`, which may be gone altogether.
    pub fn is_on_a_branch(&self, commit: &str) -> Result<bool> {
        let beyond = ["rev-list", "-1", commit, "--not", "--branches", "--remotes", "--"];
        Ok(self.resolve(&format!("{commit}^{{commit}}"))?.is_some()
            && self.lines(&beyond)?.is_empty())
    }

    /// Whether any branch has the file `name` now.
    pub fn any_branch_has(&self, name: &str) -> Result<bool> {
        let tips = self.lines(&["rev-list", "--no-walk", "--branches", "--remotes"])?;
        let names: Vec<_> = tips.iter().map(|tip| format!("{tip}:{name}")).collect();
        Ok(self.resolve_all(&names)?.iter().any(Option::is_some))
    }

    /// The versions of the file `name` in the stashes that changed it.
    pub fn stashed(&self, name: &str) -> Result<Vec<Version>> {
        if self.resolve("refs/stash")?.is_none() {
            return Ok(Vec::new());
        }
        let mut versions = Vec::new();
        for stash in self.lines(&["rev-list", "--walk-reflogs", "refs/stash", "--"])? {
            // Its third parent has the untracked files.
            let names = ["", "^1", "^3"].map(|parent| format!("{stash}{parent}:{name}"));
            if let [tracked, base, untracked] = &self.resolve_all(&names)?[..]
                && let Some(blob) =
                    tracked.as_ref().filter(|_| tracked != base).or(untracked.as_ref())
            {
                versions.push(Version::new(&self.read(blob)?.unwrap_or_default()));
            }
        }
        Ok(versions)
    }
}
