//! Saved reports that the working file lacks: on a branch, in a stash, or lost and to be appended again.

use std::collections::{HashMap, HashSet};

use tsuiki_core::change::keeps_lines;
use tsuiki_core::{EntryKey, Reason, Text, Timestamp};
use tsuiki_fault as fault;
use tsuiki_git::{Blob, Stash, refs_fingerprint};
use tsuiki_store::ReportState;
use tsuiki_store::internal::Away;

use super::facts::dropped_text;
use super::repository::Repository;
use crate::file::lock::Locked;
use crate::{Error, Result};

/// For how many seconds a new stash holds reports back. Most stashes are popped sooner than that,
/// or never.
const STASH_HOLDS: i64 = 10 * 60;
/// For how many seconds a new stash is taken for one that a tool is about to pop.
const BRIEF_STASH: i64 = 4;

/// Whether the file's repository has a stash that was made just now. This waits for one that is
/// being made.
pub(in crate::file) fn is_briefly_stashed(file: &Locked<'_>) -> Result<bool> {
    let Some(repo) = Repository::once_quiet(file)? else { return Ok(false) };
    let latest = ["for-each-ref", "--format=%(committerdate:unix)", "refs/stash"];
    let made = repo.tracked()?.repo().lines(&latest)?.concat().parse::<i64>();
    let now = Timestamp::from(fault::system_time()).unix();
    Ok(made.is_ok_and(|made| (0..BRIEF_STASH).contains(&(now - made))))
}

/// Whether git has done anything that [`locate`] must look into. This starts no process.
pub(in crate::file) fn needs_scan(file: &Locked<'_>, repo: &Repository<'_>) -> Result<bool> {
    Ok(match repo.memory.refs {
        _ if file.target.is_rotated() => false,
        None => true,
        Some(refs) => {
            file.store().pending().has_away(&file.target.path)?
                && refs != refs_fingerprint(&repo.memory.git_dir)
        }
    })
}

/// Looks in the branches and stashes for each saved report that the working file lacks, and holds
/// again those that git no longer has. `working` is that file, and must match its head.
///
/// This fails while a recent stash of the file may yet be popped, since git would refuse the pop
/// after an append.
pub(in crate::file) fn locate(
    file: &mut Locked<'_>,
    repo: &mut Repository<'_>,
    working: Text<'_>,
) -> Result<()> {
    let refs = refs_fingerprint(&repo.memory.git_dir);
    let (tracked, store) = (repo.tracked()?, file.store());
    let mut unplaced = unplaced(file, repo)?;
    let mut found = Vec::new();
    if !unplaced.is_empty() {
        let keys: HashSet<_> = unplaced.keys().cloned().collect();
        for (key, commit) in tracked.find_on_branches(&keys)? {
            found.extend(unplaced.remove(&key).map(|away| (away.report, commit)));
        }
    }
    let stashes = repo.stashes()?;
    let mut awaits_pop = false;
    for stash in &stashes {
        awaits_pop |= take_stashed(file, repo, stash, working, &mut unplaced)?;
    }
    repo.note_stashes(file, &stashes)?;
    // If git has run since the file was judged, a report that was not found may only have moved
    // during the search. So none counts as lost, and the next look searches again.
    if repo.has_run()
        || repo.has_run_meanwhile(file)?
        || refs != refs_fingerprint(&repo.memory.git_dir)
    {
        unplaced.clear();
        repo.expect_away();
    } else {
        repo.memory.refs = (!awaits_pop).then_some(refs);
        repo.forget_stashes_other_than(&stashes);
    }

    let mut lost: Vec<_> = unplaced.values().map(|away| away.report).collect();
    lost.sort();
    store.together(|| {
        found
            .iter()
            .try_for_each(|(report, commit)| store.pending().set_away(*report, Some(commit)))?;
        lost.iter().try_for_each(|report| store.pending().hold_again(*report))
    })?;
    if !dropped_text(repo, working)? {
        repo.mark_checked();
    }
    repo.save(file)?;
    if awaits_pop {
        let message = format!("a stash has changes to {}", file.target.path);
        return Err(Error::without_hint(Reason::GitStashed, message));
    }
    Ok(())
}

/// The reports that are neither in a rotated file nor in the commit where they were last found.
fn unplaced(file: &Locked<'_>, repo: &Repository<'_>) -> Result<HashMap<EntryKey, Away>> {
    let (mut on_a_branch, mut unplaced) = (HashMap::new(), HashMap::new());
    for away in file.store().pending().away(&file.target.path)? {
        let is_placed = match &away.commit {
            Some(commit) => match on_a_branch.get(commit) {
                Some(known) => *known,
                None => *on_a_branch
                    .entry(commit.clone())
                    .or_insert(repo.tracked()?.is_on_a_branch(commit)?),
            },
            None => false,
        };
        if !is_placed
            && !matches!(file.store().report(away.report)?.state, ReportState::Saved(Some(_)))
        {
            unplaced.insert(away.key.clone(), away);
        }
    }
    Ok(unplaced)
}

/// Takes out of `unplaced` the reports that `stash` has. Returns whether reports must wait for its pop.
fn take_stashed(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    stash: &Stash,
    working: Text<'_>,
    unplaced: &mut HashMap<EntryKey, Away>,
) -> Result<bool> {
    let is_fresh = Timestamp::from(fault::system_time()).unix() - stash.at.unix() < STASH_HOLDS;
    if !is_fresh && unplaced.is_empty() {
        return Ok(false);
    }
    let (blob, before) = (repo.read(&stash.blob)?, unplaced.len());
    for entry in file.text(&blob).entries() {
        unplaced.remove(&entry?.header.key());
    }
    let is_same = |blob: &Blob| {
        Ok::<_, Error>(
            keeps_lines(file.text(blob), working)? && keeps_lines(working, file.text(blob))?,
        )
    };
    let is_clean = || repo.committed()?.map_or(Ok(false), |committed| is_same(&committed));
    Ok(is_fresh && (unplaced.len() < before || is_clean()? && !is_same(&blob)?))
}
