//! Saved reports that the working file lacks: on a branch, in a stash, or lost and to be appended again.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tsuiki_append::ReportFile;
use tsuiki_core::{Encoding, Entry, Layout, Newline, Reason, ReportId, Source, Style};
use tsuiki_git::{EntryKey, Version};
use tsuiki_store::{Away, GitState, Ledger, Store};

use super::MAX_LEN;
use super::judge::Checkout;
use crate::protocol::{Depth, LockedTarget, Protocol};
use crate::{Error, Result};

impl Protocol<'_> {
    /// Looks at every file that lives in git, also for what leaves the file as it is: a deleted
    /// branch or a dropped stash. Trouble is left for the delivery that must follow.
    pub(in crate::protocol) fn look_at_git(&self) -> Result<()> {
        for target in self.open.config()?.targets.iter().filter(|target| target.git) {
            let _ = self.with_lock(target, |locked| {
                let file = locked.open_or_create()?;
                let mut prefix = locked.check(&file, Depth::Quick)?;
                locked.settle(&file, &mut prefix)?;
                match locked.git_state()? {
                    Some(state) => locked.account_for_away(&file, state),
                    None => Ok(()),
                }
            });
        }
        Ok(())
    }
}

impl LockedTarget<'_> {
    /// If git has changed the file, queues what that would lose. The file must be settled.
    ///
    /// Fails while a stash waits for its pop, which an append would make git refuse.
    pub(in crate::protocol) fn requeue_lost(&mut self, file: &ReportFile) -> Result<()> {
        match self.git_state()? {
            Some(state) if state.due => self.account_for_away(file, state),
            _ => Ok(()),
        }
    }

    fn account_for_away(&mut self, file: &ReportFile, mut state: GitState) -> Result<()> {
        if self.ledger.mark() > MAX_LEN {
            return Ok(());
        }
        let checkout = Checkout::of(&self.target.path)?;
        let (repo, name) = (&checkout.repo, &checkout.name);
        let working = Version::new(&file.read(0..self.ledger.mark())?);
        let in_file = working.keys();

        // Those that are neither in the file nor where they were last found.
        let mut still_on_a_branch = HashMap::new();
        let mut unplaced = HashMap::new();
        for away in self.store.away(&self.ledger)? {
            let placed = match &away.commit {
                Some(commit) => match still_on_a_branch.get(commit) {
                    Some(known) => *known,
                    None => *still_on_a_branch
                        .entry(commit.clone())
                        .or_insert(repo.is_on_a_branch(commit)?),
                },
                None => false,
            };
            let key = EntryKey::new(away.report, away.at, &away.task);
            if !placed && !in_file.contains(&key) {
                unplaced.insert(key, away);
            }
        }
        let wanted: HashSet<_> = unplaced.keys().cloned().collect();
        let mut found = Vec::new();
        for (key, commit) in repo.find_on_branches(name, &wanted)? {
            found.extend(unplaced.remove(&key).map(|away| Away { commit: Some(commit), ..away }));
        }

        let is_clean = checkout.committed()?.is_some_and(|committed| committed == working);
        let mut awaits_pop = false;
        for stash in repo.stashed(name)? {
            let before = unplaced.len();
            for key in stash.keys() {
                unplaced.remove(key);
            }
            let applies_here = is_clean && stash.starts_with(&working) && stash != working;
            awaits_pop |= unplaced.len() < before || applies_here;
        }

        let mut lost: Vec<_> = unplaced.values().map(|away| away.report).collect();
        lost.sort();
        state.due = awaits_pop;
        checkout.vet_if_sound(&mut state)?;
        self.store.place_away(&self.ledger, &found, &lost, &state)?;
        if awaits_pop {
            let message = format!("a stash has changes to {}", self.target.path);
            return Err(Error::without_hint(Reason::GitStashed, message));
        }
        Ok(())
    }
}

/// A text to settle, in which reports that were away may have come back.
pub(in crate::protocol) struct WithAway<'a, S> {
    source: S,
    store: &'a Store,
    ledger: Ledger,
    encoding: Encoding,
}

impl<'a> LockedTarget<'a> {
    pub(in crate::protocol) fn with_away<S>(&self, source: S) -> WithAway<'a, S> {
        WithAway {
            source,
            store: self.store,
            ledger: self.ledger.clone(),
            encoding: self.target.encoding,
        }
    }
}

impl<S: Source<Error = Error>> Source for WithAway<'_, S> {
    type Error = Error;

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        self.source.read(range)
    }

    fn alternatives(&self, report: ReportId) -> Result<Vec<Entry>> {
        let Self { store, ledger, encoding, .. } = self;
        let Some(style) = store.away_style(ledger, report)? else {
            return self.source.alternatives(report);
        };
        let style =
            style.unwrap_or(Style::new(*encoding, Newline::Lf, false).with_layout(Layout::Text));
        style
            .with_any_line_ends()
            .into_iter()
            .map(|style| Ok(store.entry(report, style)?))
            .collect()
    }
}
