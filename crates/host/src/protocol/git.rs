//! Living with git: a saved report is in the working file, or in a commit that a branch reaches.
//!
//! While git is at work the file is left alone. Afterwards, a change that [`judge`] puts down to git
//! becomes the file's history, and [`away`] finds out where the reports are that went with it.
//! While the file is as the ledger has it, git is not run.

mod away;
mod judge;

use std::time::Duration;

use camino::Utf8Path;
use judge::{Cause, Checkout};
use tsuiki_append::ReportFile;
use tsuiki_core::{Digest, Edges, Reason, Settler, Source, Stamp, fault};
use tsuiki_git::{Version, operation_in};
use tsuiki_store::GitState;

use super::{History, LockedTarget};
use crate::{Error, Result};

/// How long to wait for a git command that is replacing the file.
const PATIENCE: Duration = Duration::from_secs(2);
/// The largest file that is followed. Its versions are compared in memory.
const MAX_LEN: u64 = 256 << 20;
/// How many vetted commits, and histories that git took away, are remembered.
const REMEMBERED: usize = 16;

impl From<tsuiki_git::Error> for Error {
    fn from(error: tsuiki_git::Error) -> Self {
        let hint = "check that git works in that folder, or take `git = true` out of the config";
        Self::new(Reason::IoError, &error, hint).caused_by(error)
    }
}

impl LockedTarget<'_> {
    /// Fails while git is in the middle of something, and waits for a command that is quick.
    pub(super) fn yield_to_git(&self) -> Result<()> {
        let Some(state) = self.git_state()? else { return Ok(()) };
        let start = fault::instant();
        loop {
            let operation = match operation_in(&state.git_dir) {
                Some(operation) => operation,
                // Even `git status` takes this lock, so it counts only if the file has moved.
                None if !state.git_dir.join("index.lock").exists() || self.is_as_last_seen() => {
                    return Ok(());
                }
                None if fault::instant() - start >= PATIENCE => "command",
                None => {
                    fault::sleep(Duration::from_millis(10));
                    continue;
                }
            };
            return Err(self.in_progress(operation));
        }
    }

    fn in_progress(&self, operation: &str) -> Error {
        let message = format!("a git {operation} is under way at {}", self.target.path);
        Error::without_hint(Reason::GitInProgress, message)
    }

    /// Passes on why the file cannot be opened, or says that git has taken it away for now.
    pub(super) fn unless_on_another_branch(&mut self, damage: Error) -> Error {
        self.follow_git(None, damage).expect_err("there is no file to follow")
    }

    /// Looks into `damage`. `Ok` means that git did it, and that the ledger now leads up to `file`.
    pub(super) fn follow_git(&mut self, file: Option<&ReportFile>, damage: Error) -> Result<()> {
        if !damage.is_changed_text() || self.ledger.state().needs_restore() {
            return Err(damage);
        }
        let stamp = file.map(ReportFile::stamp).transpose()?;
        let size = stamp.map(Stamp::size);
        if size.max(Some(self.ledger.mark())) > Some(MAX_LEN) {
            return Err(damage);
        }
        let Some(mut state) = self.git_state()? else { return Err(self.suggest_git(file, damage)) };
        let bytes = file.zip(size).map(|(file, size)| file.read(0..size)).transpose()?;
        let history = self.history().read(0..self.ledger.mark())?;
        let (checkout, cause) = self.find_cause(&state, &history, bytes.as_deref(), stamp)?;
        match (cause, bytes) {
            (Cause::Git, Some(bytes)) => {
                remember(&mut state.left, Digest::of(&history).to_string());
                self.rewind_to(&bytes, &history, &checkout, state).map(drop)
            }
            (Cause::Git, None) => {
                let message = format!("{} is on another branch, or stashed", self.target.path);
                Err(Error::without_hint(Reason::GitFileAbsent, message))
            }
            (Cause::Other, _) => {
                // Or a restore would bring back the branch that was left, in place of this one.
                if let Some(committed) = checkout.missed_by(&state, &history)? {
                    let edges = self.rewind_to(&committed, &history, &checkout, state)?;
                    self.extend_with(&committed, edges)?;
                }
                Err(damage)
            }
        }
    }

    /// Who turned `history` into `file`, which was read as of `stamp`.
    ///
    /// git replaces the files first and moves HEAD last, and the next command may follow at once.
    /// So while it is busy, what it does not explain is damage only if it stays that way.
    fn find_cause(
        &self,
        state: &GitState,
        history: &[u8],
        file: Option<&[u8]>,
        stamp: Option<Stamp>,
    ) -> Result<(Checkout, Cause)> {
        let start = fault::instant();
        fault::step("git.read");
        let mut has_waited = false;
        loop {
            let is_overdue = fault::instant() - start >= PATIENCE;
            let checkout = Checkout::of(&self.target.path)?;
            if checkout.judge(state, history, file)? == Cause::Git
                || self.is_rotation_again(&checkout, history, file)?
            {
                return Ok((checkout, Cause::Git));
            }
            self.yield_to_git()?;
            if !checkout.was_changed_within(PATIENCE + (fault::instant() - start)) {
                return Ok((checkout, Cause::Other));
            }
            if self.target.stamp() != stamp {
                return Err(self.in_progress("command"));
            }
            if has_waited && (is_overdue || !checkout.is_only_staged(file)?) {
                return Ok((checkout, Cause::Other));
            }
            fault::sleep(Duration::from_millis(200));
            has_waited = true;
        }
    }

    /// Whether git undid a rotation that is not committed yet and now redoes it, as a stash and its
    /// pop do: the committed text is gone from `file` again, and the rotated file has all of it.
    fn is_rotation_again(
        &self,
        checkout: &Checkout,
        history: &[u8],
        file: Option<&[u8]>,
    ) -> Result<bool> {
        let Some(ledger) = self.last_rotated()?.filter(|it| it.mark() <= MAX_LEN) else {
            return Ok(false);
        };
        let history = Version::new(history);
        if !file.is_some_and(|bytes| Version::new(bytes).is_blank())
            || checkout.committed()?.as_ref() != Some(&history)
        {
            return Ok(false);
        }
        let rotated = History { store: self.store, ledger: &ledger }.read(0..ledger.mark())?;
        Ok(history.lines_missing_from(&[&Version::new(&rotated)]) == 0)
    }

    /// Whether what lies past the mark came from a checkout, a merge or a stash.
    pub(super) fn git_wrote_tail(&self, file: &ReportFile, size: u64) -> Result<bool> {
        let Some(state) = self.git_state()? else { return Ok(false) };
        if size > MAX_LEN {
            // Nobody can tell, and an append does no harm.
            return Ok(true);
        }
        let bytes = file.read(0..size)?;
        if state.left.contains(&Digest::of(&bytes).to_string()) {
            return Ok(true);
        }
        let history = Version::new(&bytes[..self.ledger.mark() as usize]);
        Checkout::of(&self.target.path)?.has_all_that_is_new(&Version::new(&bytes), history)
    }

    /// Takes the checked-out commit for sound from now on, as `accept` does with the file.
    pub(super) fn accept_commit(&self) -> Result<()> {
        let Some(mut state) = self.git_state()? else { return Ok(()) };
        Checkout::of(&self.target.path)?.vet(&mut state);
        Ok(self.store.save_git_state(&self.ledger, &state)?)
    }

    /// `None` unless the file is set up for git.
    fn git_state(&self) -> Result<Option<GitState>> {
        if !self.target.git {
            return Ok(None);
        }
        let known = self.store.git_state(&self.ledger)?;
        if known.as_ref().is_some_and(|state| state.git_dir.is_dir()) {
            return Ok(known);
        }
        // With no repository there, the file is like any other.
        let Ok(checkout) = Checkout::of(&self.target.path) else { return Ok(None) };
        let mut state = GitState::new(checkout.repo.git_dir().to_owned());
        checkout.vet(&mut state);
        self.store.save_git_state(&self.ledger, &state)?;
        Ok(Some(state))
    }

    fn is_as_last_seen(&self) -> bool {
        self.target.stamp().is_some_and(|stamp| self.ledger.stamp == Some(stamp))
    }

    /// Winds the ledger back to the segments that `bytes` starts with, and returns their edges.
    fn rewind_to(
        &mut self,
        bytes: &[u8],
        history: &[u8],
        checkout: &Checkout,
        mut state: GitState,
    ) -> Result<Edges> {
        let mut shared = 0;
        let mut other_text = Vec::new();
        for segment in self.store.segments(&self.ledger, 0)? {
            let segment = segment?;
            let range = segment.range.start as usize..segment.range.end as usize;
            if shared == range.start && bytes.get(range.clone()) == Some(&history[range.clone()]) {
                shared = range.end;
            } else if segment.entry.is_none() {
                // From the start of its line, since a chunk may begin in the middle of one.
                let line = if other_text.is_empty() {
                    line_start(history, range.start)
                } else {
                    range.start
                };
                other_text.extend_from_slice(&history[line..range.end]);
            }
        }
        // Reports come back by themselves. Other text that no commit has would be gone for good.
        if checkout.would_lose(&state, &Version::new(&other_text), bytes)? {
            self.quarantine(other_text.len() as u64, [Ok(other_text)].into_iter())?;
        }
        checkout.vet(&mut state);
        state.due = true;
        let Ok(edges) = Edges::read(shared as u64, |range| bytes.read(range));
        self.ledger = self.store.rewind(&self.ledger, &edges, &state)?;
        self.appended = None;
        fault::step("git.rewound");
        Ok(edges)
    }

    /// Adds to the history the rest of `bytes`, which come from a commit and not from the file.
    fn extend_with(&mut self, bytes: &[u8], mut edges: Edges) -> Result<()> {
        let source = self.with_away(InMemory(bytes));
        let rest = edges.end()..bytes.len() as u64;
        let pieces: Vec<_> =
            Settler::new(&source, rest, self.target.encoding, &[]).collect::<Result<_>>()?;
        Ok(self.store.confirm(&mut self.ledger, &mut edges, &pieces, false)?)
    }

    /// Adds a word on git to the hint of `damage`, if git seems to have caused it.
    fn suggest_git(&self, file: Option<&ReportFile>, damage: Error) -> Error {
        let path = &self.target.path;
        if self.target.git || !seems_to_be_git(path, file).unwrap_or(false) {
            return damage;
        }
        let home = self.open.home();
        let (setup, usual) =
            (home.command(&["setup", "git"]), home.hint(Some(damage.reason()), Some(path)));
        damage.with_hint(format!(
            "git seems to have done this; run {setup} in the repository, so that tsuiki follows it, or else {usual}"
        ))
    }
}

fn seems_to_be_git(path: &Utf8Path, file: Option<&ReportFile>) -> Result<bool> {
    if !path.ancestors().any(|folder| folder.join(".git").exists()) {
        return Ok(false);
    }
    let Checkout { repo, name, .. } = Checkout::of(path)?;
    Ok(match (file, repo.version("HEAD", &name)?) {
        _ if operation_in(repo.git_dir()).is_some() => true,
        (Some(file), Some(committed)) => {
            Version::new(&file.read(0..file.stamp()?.size())?) == committed
        }
        (None, None) => repo.any_branch_has(&name)?,
        _ => false,
    })
}

fn line_start(text: &[u8], at: usize) -> usize {
    // In UTF-16 the line feed has a second byte.
    memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1 + usize::from(text[end + 1] == 0))
}

fn remember(list: &mut Vec<String>, item: String) {
    list.retain(|known| *known != item);
    list.insert(0, item);
    list.truncate(REMEMBERED);
}

struct InMemory<'a>(&'a [u8]);

impl Source for InMemory<'_> {
    type Error = Error;

    fn read(&self, range: std::ops::Range<u64>) -> Result<Vec<u8>> {
        let Ok(bytes) = self.0.read(range);
        Ok(bytes)
    }
}
