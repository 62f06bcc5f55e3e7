//! Finding the report files from which commits drop history, with no home to name them.

use std::collections::BTreeSet;

use tsuiki_core::RotationTag;

use crate::{DroppedHistory, Error, ObjectId, Repo, Result, Version};

/// The name of the merge driver. Its attribute is what marks a report file in a repository.
pub const DRIVER: &str = "tsuiki";

/// The options of `git diff-tree` that list the files that may have lost text. One that was only
/// renamed has not.
const SHRINKABLE: [&str; 2] = ["-M100%", "--diff-filter=MDT"];

/// What a range of commits did to the report files.
#[derive(Debug, Default)]
pub struct RangeCheck {
    /// The report files that it changed.
    pub files: Vec<String>,
    /// The commits that dropped history from them.
    pub drops: Vec<FileDrop>,
}

/// History that one file lost.
#[derive(Debug)]
pub struct FileDrop {
    /// What git calls the file.
    pub name: String,
    /// What it lost, and in which commit or tree.
    pub dropped: DroppedHistory,
}

impl Repo {
    /// Checks the commits of `range`, such as `A..B`.
    pub fn check_range(&self, range: &str) -> Result<RangeCheck> {
        let range = ["--end-of-options", range];
        let commits = self.lines(&[&["rev-list", "--boundary"], &range[..], &["--"]].concat())?;
        let (boundary, commits): (Vec<_>, Vec<_>) =
            commits.iter().map(String::as_str).partition(|commit| commit.starts_with('-'));
        self.refuse_if_cut_off(&range)?;
        // Also the attributes from before, which the same commits may have taken away.
        let sources = boundary.iter().map(|commit| &commit[1..]).chain(commits.first().copied());
        let changed = self.shrinkable_in(&commits)?;
        let files = self.report_files(&changed, sources)?;
        let mut drops = Vec::new();
        for name in &files {
            for dropped in self.drops(&range, name)? {
                if self.shrinkable_in(&[&dropped.commit])?.contains(name) {
                    drops.push(FileDrop { name: name.clone(), dropped });
                }
            }
        }
        Ok(RangeCheck { files, drops })
    }

    /// The oldest commit of a shallow clone seems to have no parent, and so to drop nothing.
    fn refuse_if_cut_off(&self, range: &[&str]) -> Result<()> {
        if self.lines(&["rev-parse", "--is-shallow-repository"])? != ["true"] {
            return Ok(());
        }
        match self.lines(&[&["rev-list", "--max-parents=0"], range, &["--"]].concat())?.pop() {
            Some(commit) => Err(Error::Shallow(commit)),
            None => Ok(()),
        }
    }

    /// What a commit of `tree` would drop now, also as the end of a merge.
    pub fn check_tree(&self, tree: &str) -> Result<Vec<FileDrop>> {
        let parents = self.resolve_all(&["HEAD".into(), "MERGE_HEAD".into()])?;
        let parents: Vec<_> = parents.iter().flatten().map(ObjectId::as_str).collect();
        let mut changed = BTreeSet::new();
        for parent in &parents {
            changed.extend(self.changed(&[&SHRINKABLE[..], &[parent, tree]].concat(), "")?);
        }
        let mut drops = Vec::new();
        for name in self.report_files(&changed, [])? {
            let dropped = self.dropped_by(tree, &parents, &name)?;
            drops.extend(dropped.map(|dropped| FileDrop { name, dropped }));
        }
        Ok(drops)
    }

    /// What `commit`, or a tree, lacks of the text that it owes `parents` in the file `name`.
    /// Lines that it moved to a rotated file beside that one are not lacking.
    pub(crate) fn dropped_by(
        &self,
        commit: &str,
        parents: &[&str],
        name: &str,
    ) -> Result<Option<DroppedHistory>> {
        let after = self.version(commit, name)?.unwrap_or_default();
        for before in self.owed(parents, name)? {
            if before.lines_missing_from(&[&after]) == 0 {
                continue;
            }
            let rotated = self.rotated_by(commit, parents, name)?;
            let lines =
                before.lines_missing_from(&rotated.iter().chain([&after]).collect::<Vec<_>>());
            if lines > 0 {
                return Ok(Some(DroppedHistory { commit: commit.to_owned(), before, lines }));
            }
        }
        Ok(None)
    }

    /// The rotated files of `name` that are new in `commit`.
    fn rotated_by(&self, commit: &str, parents: &[&str], name: &str) -> Result<Vec<Version>> {
        let (folder, file) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
        let mut added = BTreeSet::new();
        for parent in parents {
            added.extend(self.changed(&["--diff-filter=A", parent, commit], "")?);
        }
        let mut rotated = Vec::new();
        for path in added {
            if path.strip_prefix(folder).and_then(|it| RotationTag::of_sibling(file, it)).is_some()
            {
                rotated.extend(self.version(commit, &path)?);
            }
        }
        Ok(rotated)
    }

    fn shrinkable_in(&self, commits: &[&str]) -> Result<BTreeSet<String>> {
        let input: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
        self.changed(&[&SHRINKABLE[..], &["--stdin", "-m", "--no-commit-id"]].concat(), &input)
    }

    fn changed(&self, args: &[&str], input: &str) -> Result<BTreeSet<String>> {
        let args = [&["diff-tree", "-r", "-z", "--name-only"], args].concat();
        let output = self.run(&args, input.as_bytes())?;
        Ok(String::from_utf8_lossy(&output).split_terminator('\0').map(str::to_owned).collect())
    }

    /// Those of `names` that have the driver's attribute, in the work tree or in one of `commits`.
    fn report_files<'a>(
        &self,
        names: &BTreeSet<String>,
        commits: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<String>> {
        let input: String = names.iter().map(|name| format!("{name}\0")).collect();
        let input = input.as_bytes();
        let ask = |from: &[&'a str]| [&["check-attr", "-z", "--stdin"], from, &["merge"]].concat();
        let mut output = self.run(&ask(&[]), input)?;
        for commit in commits {
            // Before 2.40, git has no `--source`.
            let found = self.run(&ask(&["--source", commit]), input);
            output.extend(found.or_else(|_| self.run_at(commit, &ask(&["--cached"]), input))?);
        }
        let output = String::from_utf8_lossy(&output);
        let fields: Vec<_> = output.split('\0').collect();
        let marked = fields.as_chunks().0.iter().filter(|[_, _, value]| *value == DRIVER);
        Ok(marked
            .map(|[name, ..]| (*name).to_owned())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect())
    }
}
