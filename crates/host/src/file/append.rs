//! Steps 2 to 5 of an append: writing the reports that are held for a destination, in batches.

use std::collections::BTreeMap;
use std::ops::Range;

use camino::Utf8Path;
use tsuiki_append::{ErrorKind, Lock};
use tsuiki_core::{Fingerprint, Layout, OpenBlock, Reason, ReportId, Source, Style};
use tsuiki_fault as fault;
use tsuiki_store::internal::Queued;

use super::disk::Disk;
use super::lock::{Locked, MAX_ROUNDS, TargetLock};
use super::reconcile::{self, Depth, Sound};
use super::{head, open, restore, rotate, trouble};
use crate::context::Context;
use crate::home::OnChange;
use crate::{Error, Result};

/// The most of a Markdown file that is parsed to find a block that it leaves open.
const LOOK_BACK: u64 = 4 << 20;

/// Where the entries of a delivery's last batch stand in the file. Those of earlier batches are left
/// out, since a rotation may have moved them.
pub(crate) type Places = BTreeMap<ReportId, Range<u64>>;

/// Delivers what is held for `path`, or records why it stays held. A caller who cares about its `own`
/// reports returns as soon as anyone has delivered those. It may have the `lock` already.
pub(crate) fn deliver(
    cx: &Context<'_>,
    path: Option<&Utf8Path>,
    own: &[ReportId],
    lock: Option<&TargetLock>,
) -> Result<Places> {
    let result = match (path, lock) {
        (Some(_), Some(lock)) => deliver_locked(cx, lock),
        (Some(path), None) => lock_and_deliver(cx, path, own),
        (None, _) => Err(Error::without_hint(
            Reason::TargetNotAllowed,
            "the task has no destination, and there is no default",
        )),
    };
    result.map_err(|error| {
        let reason = error.reason();
        tracing::warn!(path = path.map(Utf8Path::as_str), %reason, "reports are held");
        // The reports are held whether or not there is room to note the reason.
        let _ = cx.store().pending().hold(path, reason, own);
        if let Some(path) = path {
            trouble::tell_at(cx, path, Some(reason));
        }
        error.or_hint(|| cx.home().hint(Some(reason), path))
    })
}

fn lock_and_deliver(cx: &Context<'_>, path: &Utf8Path, own: &[ReportId]) -> Result<Places> {
    let has_left =
        |report: &ReportId| cx.store().pending().is_waiting(path, *report).is_ok_and(|it| !it);
    let delivered = || !own.is_empty() && own.iter().rev().all(has_left);
    match TargetLock::acquire_unless(cx.home(), path, Lock::PATIENCE, delivered)? {
        Some(lock) if !delivered() => deliver_locked(cx, &lock),
        _ => Ok(Places::new()),
    }
}

fn deliver_locked(cx: &Context<'_>, lock: &TargetLock) -> Result<Places> {
    fault::step("deliver.locked");
    // The config is read now, since the allowlist may have changed during the wait.
    let config = cx.open_home().config()?;
    let target = config.target(lock.path().as_str()).map_err(|refusal| {
        Error::without_hint(Reason::TargetNotAllowed, &refusal).caused_by(refusal)
    })?;
    open::under_lock(cx, lock, target, |file| match append_held(file) {
        Err(error) if target.on_change != OnChange::Hold && restore::would_mend(file, &error) => {
            trouble::tell(cx, target, None);
            restore::unasked(file)?;
            append_held(file)
        }
        result => result,
    })
}

/// Appends the reports that are held now. Later ones have writers of their own, who wait for the lock.
pub(super) fn append_held(file: &mut Locked<'_>) -> Result<Places> {
    let (pending, path) = (file.store().pending(), &file.target.path);
    let (mut newest, mut oldest, mut idle_rounds) = (None, None, 0);
    let mut may_rotate = true;
    loop {
        // Step 2: the file has its head.
        let sound = reconcile::prepare(file, Depth::Quick)?;
        let Some(waiting) = pending.waiting(path)? else { return Ok(Places::new()) };
        let newest = *newest.get_or_insert(*waiting.end());
        if *waiting.start() > newest {
            return Ok(Places::new());
        }
        idle_rounds = if oldest.replace(*waiting.start()) == oldest { idle_rounds + 1 } else { 0 };
        if idle_rounds == MAX_ROUNDS {
            return Err(file.kept_changing());
        }
        fault::step("deliver.settled");
        if sound.unfinished.is_some() {
            finish_entry(file, sound)?;
        } else if may_rotate && rotate::is_due(file)? {
            may_rotate = false;
            drop(sound);
            rotate::as_set(file)?;
        } else if let Some(places) = append_batch(file, &sound)?
            && places.last_key_value().is_some_and(|(last, _)| *last >= newest)
        {
            return Ok(places);
        }
    }
}

/// Looks at the file, and finishes an entry that an interrupted append has left in it. It starts no other.
pub(crate) fn settle(file: &mut Locked<'_>, depth: Depth) -> Result<()> {
    let sound = reconcile::reconcile(file, depth)?;
    if sound.unfinished.is_some() {
        finish_entry(file, sound)?;
        reconcile::reconcile(file, Depth::Quick)?;
    }
    Ok(())
}

/// Writes the rest of the entry in which the file ends, if it ends in one. The next look confirms it.
fn finish_entry(file: &mut Locked<'_>, sound: Sound) -> Result<()> {
    let Some(entry) = &sound.unfinished else { return Ok(()) };
    if sound.disk.is_unchanged()? {
        write(file, &sound, &entry.rest)?;
    }
    Ok(())
}

/// Steps 3 to 5. `None` if there was nothing to write, or someone else got in between. The next look
/// then finds out what the file has.
fn append_batch(file: &mut Locked<'_>, sound: &Sound) -> Result<Option<Places>> {
    // Step 3: read the entries, and sync the store.
    let (target, style) = (file.target, file.target.style(file.state.newline));
    let batch = file.store().pending().next_batch(&target.path, style, target)?;
    if batch.is_empty() {
        return Ok(None);
    }
    let cut_copies = batch.iter().filter(|entry| entry.cut).map(|entry| entry.report);
    let lead_in = sound.edges.lead_in(open_block(file, &sound.disk, style)?, style, cut_copies);
    let batch = file.cx.sync(batch)?.into_inner();
    fault::step("deliver.synced");

    // Step 4: append them in one write, sync the file, and read them back.
    let (start, mut bytes, mut places) = (sound.edges.end(), lead_in.clone(), Places::new());
    bytes.reserve(batch.iter().map(|entry| entry.bytes.len()).sum());
    for entry in &batch {
        let at = start + bytes.len() as u64;
        places.insert(entry.report, at..at + entry.bytes.len() as u64);
        bytes.extend_from_slice(&entry.bytes);
    }
    tracing::debug!(path = %target.path, reports = batch.len(), bytes = bytes.len(), "appending");
    let is_undisturbed = sound.disk.is_unchanged()?;
    let Some(written) = write(file, sound, &bytes)? else { return Ok(None) };
    // The path is opened anew, which shows that it still leads to the new entries.
    let Ok(disk) = Disk::open(&target.path, target.encoding) else { return Ok(None) };
    let mut edges = sound.edges.clone();
    edges.extend(&bytes);
    if !is_undisturbed
        || disk.fingerprint != written
        || disk.size() != edges.end()
        || disk.read(start..edges.end()).ok().as_ref() != Some(&bytes)
        || disk.edges().ok().as_ref() != Some(&edges)
    {
        return Ok(None);
    }
    fault::step("head.synced");
    confirm(file, &disk, &edges, &lead_in, &batch, &bytes)?;
    fault::step("head.moved");
    Ok(Some(places))
}

/// Step 5: one transaction extends the head, and the reports are pending no more. It is not synced,
/// since after a power loss the next look finds the same entries.
fn confirm(
    file: &mut Locked<'_>,
    disk: &Disk,
    edges: &tsuiki_core::Edges,
    lead_in: &[u8],
    batch: &[Queued],
    bytes: &Vec<u8>,
) -> Result<()> {
    let lines = file.text(bytes).lines_with_text()?;
    file.update(|file, state| {
        head::extend(file, state, &file.tape().store_entries(lead_in, batch)?, lines, &[])?;
        head::mark_sound(state, edges, disk, Some(disk.fingerprint));
        Ok(())
    })
}

/// Appends and syncs. `None` if the file was replaced or changed before the write.
fn write(file: &mut Locked<'_>, sound: &Sound, bytes: &[u8]) -> Result<Option<Fingerprint>> {
    let written = match sound.disk.file.append(&file.lock.lock, &sound.edges, bytes) {
        Ok(fingerprint) => Some(fingerprint),
        Err(error) if matches!(error.kind, ErrorKind::Io(_) | ErrorKind::Sync(_)) => {
            return Err(file.noting_failed_sync(sound.edges.end(), error));
        }
        Err(error) => {
            tracing::debug!(cause = %error.kind, "the file changed before the append");
            None
        }
    };
    fault::step("deliver.appended");
    Ok(written)
}

/// A fence or comment that earlier text has left open, and that would swallow an entry in `style`.
fn open_block(file: &Locked<'_>, disk: &Disk, style: Style) -> Result<Option<OpenBlock>> {
    let head = &file.state.head.spans;
    // An entry leaves nothing open, so most deliveries read nothing here.
    if style.layout != Layout::Markdown
        || head.size() == 0
        || file.tape().ends_with_entry(head, style)?
    {
        return Ok(None);
    }
    let start =
        head.size().saturating_sub(LOOK_BACK).next_multiple_of(style.encoding.unit() as u64);
    let bytes = disk.read(start..head.size())?;
    let (Ok(text) | Err(text)) = style.encoding.decode(&bytes);
    Ok(OpenBlock::at_end_of(&text, start == 0))
}
