//! Step 2 of a redaction: the stored versions of a destination and of its rotated files, then the files.

use std::collections::HashSet;

use tsuiki_core::{Edges, Encoding, FoundHeader, Reason, Source, Text};
use tsuiki_fault as fault;
use tsuiki_store::EventKind;
use tsuiki_store::internal::{Spans, Tape};

use super::window::{Changed, erase_in_file, erase_in_parts};
use super::{Redaction, Secret};
use crate::context::Context;
use crate::file::disk::Disk;
use crate::file::git::away;
use crate::file::git::repository::under_way;
use crate::file::lock::Locked;
use crate::file::open::without_finishing;
use crate::file::reconcile::{Depth, reconcile};
use crate::file::{append, found, generation, repair, rewrite, rotate, rotated};
use crate::{Error, Result};

/// Fails if overwriting `secret` would change what entries are recognised by.
pub(super) fn require_headers_survive(cx: &Context<'_>, secret: &Secret) -> Result<()> {
    let refusal = || {
        let message = "the text is part of what names an entry: its time, number, task or session";
        Error::invalid(message, "give only the secret itself; nothing was changed")
    };
    if cx.store().redaction().is_in_a_name(secret)? {
        return Err(refusal());
    }
    for path in rotated::known_destinations(cx)? {
        // A path of another system has no lock here, and no file.
        let Ok((target, _)) = rotated::settings_at(cx, &path) else { continue };
        // The lock keeps a prune from taking pieces off the tape meanwhile.
        without_finishing(cx, &target, |file| {
            let (tape, state) = (file.tape(), &file.state);
            let pieces = tape.pieces_in(&tape.whole()?).map(|piece| {
                let text = tape.text(&piece?.range.into());
                Ok(((), text.read(0..text.size())?))
            });
            erase_in_parts(secret, pieces, |changes| {
                let is_kept = |it: &Changed<'_, ()>| {
                    untitled_headers(it.old, state.encoding)
                        == untitled_headers(it.new, state.encoding)
                };
                if changes.iter().all(is_kept) { Ok(()) } else { Err(refusal()) }
            })
        })?;
    }
    Ok(())
}

/// The headers in `bytes`, without their titles.
fn untitled_headers(bytes: &[u8], encoding: Encoding) -> Vec<FoundHeader> {
    let bytes = bytes.to_vec();
    let entries = Text::new(&bytes, encoding).entries().flatten();
    let untitled = |mut header: FoundHeader| {
        header.title.clear();
        header
    };
    entries.map(|entry| untitled(entry.header)).collect()
}

/// Overwrites `secret` in all that the store has of `destination`, and with `may_write` in its files.
pub(super) fn erase(
    destination: &mut Locked<'_>,
    secret: &Secret,
    may_write: bool,
    done: &mut Redaction,
) -> Result<()> {
    let (cx, lock, tape) = (destination.cx, destination.lock, destination.tape());
    if may_write {
        refuse_before_pop(destination)?;
        match rotate::finish_rewrite(destination) {
            Err(error) if error.reason() == Reason::GitInProgress => return Err(error),
            // A rewrite that cannot be finished has its goal on the tape, where this reaches it.
            _ => {}
        }
    }
    let dated = rotated::of(cx, destination.target)?;
    // The destination and its rotated files share one tape, so none changes without the others.
    let targets = dated.iter().chain([destination.target]);
    let mut files =
        targets.map(|target| Locked::new(cx, target, lock)).collect::<Result<Vec<_>>>()?;
    for file in files.iter_mut().filter(|_| may_write) {
        write_to_file(file, may_write, done)?;
        store_file(file, done)?;
    }

    let mut has_begun = false;
    for text in places_to_search(tape, &files, secret.reach() as u64)? {
        let read = |range| Ok(tape.text(&text).read(range)?);
        erase_in_file(secret, 0..text.size(), read, |offset, bytes| {
            if !std::mem::replace(&mut has_begun, true) {
                files.iter_mut().try_for_each(|file| begin(file, done))?;
            }
            Ok(tape.overwrite(&text, offset, bytes)?)
        })?;
    }
    cx.store().redaction().erase_in_entries(&destination.target.path, secret)?;
    tape.drop_unused_blobs()?;
    if has_begun {
        // The store is durable before a file changes, and says how to go on from any point.
        cx.sync(())?.into_inner();
        fault::step("redact.stored");
    }
    // A stash may have been made during the search.
    if may_write && let Some(destination) = files.last() {
        refuse_before_pop(destination)?;
    }
    for file in &mut files {
        write_to_file(file, may_write, done)?;
    }
    fault::step("redact.written");

    for pruned in cx.store().paths().rotated()? {
        if pruned.pruned && pruned.destination == *destination.target.path && pruned.path.exists() {
            let target = destination.target.rotated(&pruned.path)?;
            erase_in_pruned(&Locked::new(cx, &target, lock)?, secret, may_write, done)?;
        }
    }
    Ok(())
}

/// Has the caller try again if a write would now spoil a pop. No other trouble with git may keep a
/// secret in a file.
fn refuse_before_pop(destination: &Locked<'_>) -> Result<()> {
    match away::is_briefly_stashed(destination) {
        Ok(true) => Err(under_way(destination, "stash")),
        _ => Ok(()),
    }
}

/// Makes sure that the store has all that the file has, whether or not the two agree.
fn store_file(file: &mut Locked<'_>, done: &mut Redaction) -> Result<()> {
    let path = &file.target.path;
    if repair::check(file, &file.state.head.spans)?.lost > 0 {
        done.warnings.push(format!(
            "a part of the history of {path} is damaged in the store, and may hide the text"
        ));
    }
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    match append::settle(file, Depth::Full) {
        Err(error) if error.reason() == Reason::GitInProgress => Err(error),
        _ => found::store(file, Some(&Disk::open(path, file.target.encoding)?)).map(drop),
    }
}

/// The whole tape, and each place where a version joins two stretches of it. A secret may span such
/// a joint, and then stands nowhere on the tape in one piece.
fn places_to_search(tape: Tape<'_>, files: &[Locked<'_>], reach: u64) -> Result<Vec<Spans>> {
    let mut joints = HashSet::new();
    for file in files {
        for version in file.versions().all()? {
            let mut seams = version.spans.seams().peekable();
            while let Some(first) = seams.next() {
                let mut last = first;
                while let Some(next) = seams.next_if(|next| *next <= last + 2 * reach) {
                    last = next;
                }
                joints.insert(version.spans.slice(first.saturating_sub(reach)..last + reach));
            }
        }
    }
    Ok([tape.whole()?].into_iter().chain(joints).collect())
}

/// Marks the file as being redacted. From here on nothing may store it, since it still has the
/// secret.
fn begin(file: &mut Locked<'_>, done: &mut Redaction) -> Result<()> {
    // A store that is an older backup gets no new generation, which would make it pass for the
    // latest.
    if generation::is_latest(file) {
        done.warnings.extend(generation::renew(file)?);
    }
    file.set(|state| state.redacting = true)
}

/// Ends what [`begin`] began: the file gets what has been overwritten in the store.
fn write_to_file(file: &mut Locked<'_>, may_write: bool, done: &mut Redaction) -> Result<()> {
    if !file.state.redacting {
        return Ok(());
    }
    if !may_write {
        warn_if_left(file, done);
    } else if rewrite::redact(file)? {
        note_change(file, done)?;
    }
    let head = file.stored(&file.state.head.spans);
    let edges = Edges::of(&head, head.size())?.digest();
    file.set(|state| {
        state.edges = state.edges.and(Some(edges));
        (state.redacting, state.fingerprint) = (false, None);
    })?;
    if may_write && file.target.path.exists() {
        // Damage that the file had before is no trouble of the redaction's.
        let _ = reconcile(file, Depth::Quick);
    }
    Ok(())
}

/// The store has no version of a pruned file, so the file itself is searched.
fn erase_in_pruned(
    file: &Locked<'_>,
    secret: &Secret,
    may_write: bool,
    done: &mut Redaction,
) -> Result<()> {
    if !may_write {
        warn_if_left(file, done);
        return Ok(());
    }
    let disk = Disk::open(&file.target.path, file.target.encoding)?;
    let write = |offset, bytes: &[u8]| rewrite::overwrite(file, &disk, offset, bytes);
    if erase_in_file(secret, 0..disk.size(), |range| Ok(disk.read(range)?), write)? {
        note_change(file, done)?;
    }
    // It is synced even if nothing changed, since an interrupted redaction may have written it.
    Ok(disk.file.sync()?)
}

fn warn_if_left(file: &Locked<'_>, done: &mut Redaction) {
    let path = &file.target.path;
    let add = file.cx.home().command(&["target", "add", file.target.destination().as_str()]);
    let warning = format!(
        "{path} is not on the allowlist, and so may still have the text; run {add}, and redact again"
    );
    if path.exists() && !done.warnings.contains(&warning) {
        done.warnings.push(warning);
    }
}

fn note_change(file: &Locked<'_>, done: &mut Redaction) -> Result<()> {
    if !done.files.contains(&file.target.file()) {
        done.files.push(file.target.file());
    }
    file.event(EventKind::TextRedacted, None, None)
}
