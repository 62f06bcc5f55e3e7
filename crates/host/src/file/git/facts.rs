//! Telling what git has to do with a change. A change is git's only if git has those bytes.

use std::collections::HashSet;
use std::time::Duration;

use tsuiki_core::change::{
    Change, Edits, GitFacts, Likeness, Shared, count_lacking, is_overwrite, keeps_lines,
    match_lines, starts_with,
};
use tsuiki_core::{Source, Text};
use tsuiki_fault as fault;
use tsuiki_git::{Blob, DroppedHistory, ObjectId, operation_in};
use tsuiki_store::internal::Spans;

use super::repository::{COMMAND_TIME, Repository, track};
use crate::file::lock::Locked;
use crate::{Error, Result};

/// How far back git's log of HEAD is read.
const MOST_LOGGED_STEPS: &str = "--max-count=64";

/// What git explains of a file.
pub(in crate::file) struct Explained {
    pub(in crate::file) facts: GitFacts,
    /// The part that is git's. Anything after it was appended since.
    pub(in crate::file) spans: Spans,
    /// The lines of the head that are now neither in the file nor in git.
    pub(in crate::file) gone: u64,
}

impl Explained {
    pub(in crate::file) fn nothing() -> Self {
        Self { facts: GitFacts::NotGits, spans: Spans::default(), gone: 0 }
    }
}

/// How much of the file `found`, which is stored as `spans` and differs from the head by `change`,
/// is git's work.
pub(in crate::file) fn explain(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    found: Text<'_>,
    spans: &Spans,
    change: &Change,
) -> Result<Explained> {
    fault::step("git.read");
    let committed = repo.committed()?;
    let committed = committed.as_ref().map(|blob| file.text(blob));
    let Some(GitsPart { len, has_uncommitted_text }) =
        gits_part(file, repo, found, committed, change)?
    else {
        return Ok(Explained::nothing());
    };
    let spans = spans.slice(0..len);
    let gone = lines_gone(file, repo, &spans)?;
    // Lines are gone that git has nowhere, and git is the cause only if it took all uncommitted
    // text away. Nor is it the cause if other text follows an unchanged commit: a short commit,
    // such as a title alone, would otherwise excuse any overwrite that keeps it.
    let has_other_text = !found.slice(len..found.size()).is_blank()?;
    if gone > 0
        && (has_uncommitted_text || has_other_text && !is_from_checkout(file, repo, found, change)?)
    {
        return Ok(Explained::nothing());
    }
    let is_dropped = !change.is_append && dropped_text(repo, found)?;
    Ok(Explained {
        facts: if is_dropped { GitFacts::DroppedText } else { GitFacts::CheckedOut },
        spans,
        gone,
    })
}

/// Whether `found` has the committed version from git, and cannot have kept it from the head.
/// `change` leads from the head to `found`.
fn is_from_checkout(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    found: Text<'_>,
    change: &Change,
) -> Result<bool> {
    if checked_out_anew(file, repo)?.is_some() {
        return Ok(true);
    }
    // A small change within the same commit may only take back a redaction or an edit.
    let committed = if change.is_overwrite { repo.committed()? } else { newly_committed(repo)? };
    let Some(committed) = committed else { return Ok(false) };
    let (committed, head) = (file.text(&committed), file.stored(&file.state.head.spans));
    Ok(keeps_lines(committed, found)? && !keeps_lines(committed, file.text(&head))?)
}

/// The start of a file that git may have written.
struct GitsPart {
    len: u64,
    /// Besides entries, it has lines that only the head has.
    has_uncommitted_text: bool,
}

/// How much of the start of `found` git could have written, going by the `committed` version, the
/// index and the stashes. `None` if it wrote none of it.
fn gits_part(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    found: Text<'_>,
    committed: Option<Text<'_>>,
    change: &Change,
) -> Result<Option<GitsPart>> {
    let whole = |len| Ok(Some(GitsPart { len, has_uncommitted_text: false }));
    let mut beyond = found;
    if let Some(committed) = committed {
        let shared = Shared::bytes(committed, found)?;
        let (old, new) = shared.differing_lines(committed, found)?;
        beyond = new;
        // The lines match but their line ends do not. Unless the head has those line ends too,
        // someone other than git has converted the file.
        let head = file.stored(&file.state.head.spans);
        let same_lines = found.slice(0..new.range().start);
        if shared.start + file.target.encoding.unit() as u64 * 2 < same_lines.size()
            && !starts_with(file.text(&head), same_lines)?
        {
            return Ok(None);
        }
        if old.size() + beyond.size() == 0 {
            return whole(found.size());
        }
    }
    let stashes = stashed_versions(repo)?;
    let mut popped = None;
    for stash in stashes.iter().map(|blob| file.text(blob)) {
        if starts_with(found, stash)? {
            popped = popped.max(Some(stash.size()));
        }
    }
    if popped == Some(found.size()) {
        return whole(found.size());
    }
    let Some(committed) = committed else { return popped.map_or(Ok(None), whole) };

    // git's part ends before the first line that is in no version and in no new entry.
    let staged = repo.blob_in(Some(":0"))?.map(|blob| repo.read(&blob)).transpose()?;
    let in_git: Vec<_> =
        stashes.iter().chain(&staged).map(|blob| file.text(blob)).chain([committed]).collect();
    let head = file.stored(&file.state.head.spans);
    let mut len = found.size();
    match_lines(
        beyond,
        &[&in_git[..], &[file.text(&head)]].concat(),
        Likeness::Exact,
        |line, is_known| {
            if !is_known && len == found.size() && !change.entries.was_added(line.range.start) {
                len = line.range.start;
            }
        },
    )?;
    let part = found.slice(0..len);
    if popped >= Some(len)
        || !has_committed_lines(file, repo, committed, part)?
        || alters_uncommitted_entry(change, committed)?
    {
        return popped.map_or(Ok(None), whole);
    }
    let beyond = found.slice(beyond.range().start.min(len)..beyond.range().end.min(len));
    Ok(Some(GitsPart { len, has_uncommitted_text: has_text_beyond(beyond, &in_git)? }))
}

/// The file's sound versions in the stashes that there are, and in those that there were at the last look.
fn stashed_versions(repo: &Repository<'_>) -> Result<Vec<Blob>> {
    let now = repo.stashes()?.into_iter().map(|stash| stash.blob);
    let mut blobs: HashSet<ObjectId> = now.chain(repo.memory.stashes.iter().cloned()).collect();
    blobs.retain(|blob| !repo.memory.damaged_stashes.contains(blob));
    // git may have thrown away the blob of one that was dropped.
    Ok(blobs.iter().filter_map(|blob| repo.read(blob).ok()).collect())
}

/// Whether `part` has every line of `committed`, but for those that the head had taken out of its
/// own commit. A switch carries such an uncommitted change along.
fn has_committed_lines(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    committed: Text<'_>,
    part: Text<'_>,
) -> Result<bool> {
    if keeps_lines(committed, part)? {
        return Ok(true);
    }
    let Some(before) = repo.blob_in(repo.memory.commit.as_deref())? else { return Ok(false) };
    let (before, head) = (repo.read(&before)?, file.stored(&file.state.head.spans));
    let mut taken_out = Vec::new();
    match_lines(file.text(&before), &[file.text(&head)], Likeness::Exact, |line, is_kept| {
        if !is_kept {
            taken_out.extend_from_slice(line.bytes());
        }
    })?;
    Ok(!taken_out.is_empty()
        && count_lacking(committed, &[part, file.text(&taken_out)], Likeness::Exact)? == 0)
}

/// Whether `change` alters an entry that `committed` lacks. git removes such an entry or brings it
/// back, but never edits it.
fn alters_uncommitted_entry(change: &Change, committed: Text<'_>) -> Result<bool> {
    let mut altered: HashSet<_> = change.entries.altered.iter().collect();
    let mut entries = committed.entries();
    while !altered.is_empty()
        && let Some(entry) = entries.next()
    {
        altered.remove(&entry?.header.key());
    }
    Ok(!altered.is_empty())
}

/// Whether `text` has a line that is in none of `known`, and in no entry.
fn has_text_beyond(text: Text<'_>, known: &[Text<'_>]) -> Result<bool> {
    let mut entries = Vec::new();
    for entry in text.entries() {
        entries.extend(entry?.extent(text)?);
    }
    let mut has_text = false;
    match_lines(text, known, Likeness::Exact, |line, is_known| {
        let next = entries.partition_point(|entry| entry.end <= line.range.start);
        has_text |=
            !is_known && entries.get(next).is_none_or(|entry| entry.start > line.range.start);
    })?;
    Ok(has_text)
}

/// How many lines of the head are neither in the text `new` nor in git. Entries that `new` lacks
/// altogether do not count, since their reports come back.
pub(in crate::file) fn lines_gone(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    new: &Spans,
) -> Result<u64> {
    let (tape, departed) = (file.tape(), file.state.head.spans.without(new));
    let mut returning = Spans::default();
    for piece in tape.pieces_in(&departed) {
        let piece = piece?;
        if piece.foreign.is_some()
            || piece.report.map_or(Ok(false), |it| tape.has_report(new, it).map(|has| !has))?
        {
            returning.push(piece.range);
        }
    }
    let (text, new) = (file.stored(&departed.without(&returning)), file.stored(new));
    let (text, mut blobs) = (file.text(&text), Vec::<Blob>::new());
    let count = |blobs: &[Blob]| {
        let known: Vec<_> =
            blobs.iter().map(|blob| file.text(blob)).chain([file.text(&new)]).collect();
        count_lacking(text, &known, Likeness::Letters)
    };
    let mut gone = if text.is_blank()? { 0 } else { count(&blobs)? };
    if gone == 0 {
        return Ok(0);
    }
    let tracked = repo.tracked()?;
    let stashed = repo.stashes()?.into_iter().map(|stash| stash.blob);
    let before = repo.blob_in(repo.memory.commit.as_deref())?;
    for blob in stashed.chain(before).chain(tracked.recent_versions()?) {
        if gone > 0 {
            blobs.push(repo.read(&blob)?);
            gone = count(&blobs)?;
        }
    }
    Ok(gone)
}

/// Whether the first change to the file that git has logged since the last look is a commit. Then
/// git has only recorded what someone else wrote, and has itself discarded nothing.
pub(in crate::file) fn was_committed_first(repo: &Repository<'_>) -> Result<bool> {
    let before = repo.memory.commit.as_deref();
    let log = ["reflog", MOST_LOGGED_STEPS, "--format=%H %gs", "HEAD", "--"];
    // A repository may keep no such log.
    let log = repo.tracked()?.repo().lines(&log).unwrap_or_default();
    let steps = log.iter().filter_map(|line| line.split_once(' '));
    let steps: Vec<_> = steps.take_while(|(commit, _)| Some(*commit) != before).collect();
    let blob_before = repo.blob_in(before)?;
    for (commit, step) in steps.into_iter().rev() {
        if repo.blob_in(Some(commit))? != blob_before {
            return Ok(step.starts_with("commit"));
        }
    }
    Ok(false)
}

/// Whether a commit that is not checked yet dropped more text than the file's `edits` allows, and
/// `found` still lacks that text.
pub(in crate::file) fn dropped_text(repo: &Repository<'_>, found: Text<'_>) -> Result<bool> {
    let is_exact = repo.target.edits == Edits::None;
    let likeness = if is_exact { Likeness::Exact } else { Likeness::Letters };
    for dropped in unchecked_drops(repo, likeness)? {
        let is_too_much = || {
            Ok::<_, Error>(is_overwrite(
                dropped.lines,
                Text::new(&repo.read(&dropped.before)?, found.encoding()),
            )?)
        };
        if (is_exact || is_too_much()?) && repo.tracked()?.still_lacks(&dropped, found, likeness)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What the commits that are not checked yet have dropped from the file.
fn unchecked_drops(repo: &Repository<'_>, likeness: Likeness) -> Result<Vec<DroppedHistory>> {
    let checked = &repo.memory.checked_commits;
    let Some(head) = repo.head().filter(|head| checked.iter().all(|it| it != head)) else {
        return Ok(Vec::new());
    };
    let since = format!("--since=@{}", repo.memory.since);
    let mut range = vec!["--ignore-missing", &since, head, "--not"];
    range.extend(checked.iter().map(String::as_str));
    Ok(repo.tracked()?.drops(&range, likeness)?)
}

/// What a person should hear of the text that git's version lacks.
pub(in crate::file) struct Removal {
    /// How many lines were removed, and not only left on another branch.
    pub(in crate::file) gone: u64,
    /// A commit moved the text to another file, so its reports are not to come back.
    pub(in crate::file) is_archived: bool,
}

/// What to report of the `change` from the head to git's version `new`. `gone` counts the lines of
/// the head that git has nowhere.
pub(in crate::file) fn removal(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    new: &Spans,
    change: &Change,
    gone: u64,
) -> Result<Removal> {
    if file.target.edits == Edits::None || change.lost == 0 {
        return Ok(Removal { gone, is_archived: false });
    }
    let by_commits: u64 = unchecked_drops(repo, Likeness::Exact)?.iter().map(|it| it.lines).sum();
    let (old, new) = (file.stored(&file.state.head.spans), file.stored(new));
    let is_archived = by_commits > 0
        && (change.is_overwrite || !change.entries.missing.is_empty())
        && repo.tracked()?.is_moved_elsewhere(file.text(&old), file.text(&new))?;
    let gone = if is_archived { 0 } else { change.net_loss(change.lost.min(gone + by_commits)) };
    Ok(Removal { gone, is_archived })
}

/// The committed version, if git has put it in place of the head since the file was last judged.
/// Whatever the file now has was then made from that version, and not from the head.
pub(in crate::file) fn checked_out_anew(
    file: &Locked<'_>,
    repo: &Repository<'_>,
) -> Result<Option<Blob>> {
    let Some(now) = newly_committed(repo)? else { return Ok(None) };
    let before = repo.blob_in(repo.memory.commit.as_deref())?;
    let before = before.map(|blob| repo.read(&blob)).transpose()?;
    let head = file.stored(&file.state.head.spans);
    let (head, committed) = (file.text(&head), file.text(&now));
    let is_anew = match before.as_ref().map(|blob| file.text(blob)) {
        // The head has an uncommitted redaction or edit, which must not be undone.
        Some(before) if !keeps_lines(before, head)? => false,
        Some(before) if !keeps_lines(before, committed)? => true,
        // Otherwise it may only have been committed.
        _ => !keeps_lines(committed, head)?,
    };
    Ok(is_anew.then_some(now))
}

/// The committed version, if it is another than when the file was last judged.
fn newly_committed(repo: &Repository<'_>) -> Result<Option<Blob>> {
    if !repo.has_moved() || repo.memory.index.is_none() {
        return Ok(None);
    }
    let (before, now) = (repo.blob_in(repo.memory.commit.as_deref())?, repo.blob_in(repo.head())?);
    now.filter(|now| Some(now) != before.as_ref()).map(|now| repo.read(&now)).transpose()
}

/// Whether the file is missing because the branch that is checked out lacks it, or a stash has it.
pub(in crate::file) fn is_on_another_branch(
    file: &Locked<'_>,
    repo: &Repository<'_>,
) -> Result<bool> {
    let tracked = repo.tracked()?;
    Ok(repo.blob_in(repo.head())?.is_none()
        && (tracked.any_branch_has()? || !repo.stashes()?.is_empty())
        && !dropped_text(repo, file.text(&Vec::new()))?)
}

/// Waits for git to move HEAD if it has only just staged `found`, as it does in the middle of a
/// merge or a switch. Returns whether git has done anything since this look began.
pub(in crate::file) fn was_half_done(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    found: Option<Text<'_>>,
) -> Result<bool> {
    let is_fresh = || repo.wrote_within("index", COMMAND_TIME);
    if repo.has_run() && is_fresh() && is_only_staged(file, repo, found)? {
        while is_fresh() && !repo.has_run_meanwhile(file)? {
            fault::sleep(Duration::from_millis(20));
        }
    }
    repo.has_run_meanwhile(file)
}

/// Whether the index differs from the commit, and the file `found` starts with what the index has.
fn is_only_staged(
    file: &Locked<'_>,
    repo: &Repository<'_>,
    found: Option<Text<'_>>,
) -> Result<bool> {
    let staged = repo.blob_in(Some(":0"))?;
    Ok(staged != repo.blob_in(repo.head())?
        && match (staged, found) {
            (Some(staged), Some(found)) => starts_with(found, file.text(&repo.read(&staged)?))?,
            (staged, found) => staged.is_none() && found.is_none(),
        })
}

/// Whether git seems to have changed a file that is not set up for it.
pub(in crate::file) fn seems_to_be_git(file: &Locked<'_>, found: Option<Text<'_>>) -> Result<bool> {
    if file.target.git
        || !file.target.path.ancestors().any(|folder| folder.join(".git").exists())
        || !file.cx.may_ask_git_for_hint()
    {
        return Ok(false);
    }
    let tracked = track(file.target)?;
    Ok(match (found, tracked.version_in("HEAD")?) {
        _ if operation_in(tracked.repo().git_dir()).is_some() => true,
        (Some(found), Some(blob)) => {
            let blob = tracked.read(&blob)?;
            blob.size() == found.size() && starts_with(found, file.text(&blob))?
        }
        (None, None) => tracked.any_branch_has()?,
        _ => false,
    })
}
