//! Storing a file that differs from its head, before anyone judges it.

use tsuiki_core::change::{Change, Shared, compare};
use tsuiki_core::{Fingerprint, Reason, Source, Text};
use tsuiki_store::internal::{LineCounts, Spans, Stored, Version};
use tsuiki_store::{Cause, EventKind};

use super::disk::Disk;
use super::lock::Locked;
use super::{generation, repair};
use crate::{Error, Result};

/// Puts the text of `disk`, which has `shared` in common with `base`, on the tape.
pub(super) fn store_text(
    file: &Locked<'_>,
    disk: &Disk,
    base: &Spans,
    shared: Shared,
) -> Result<Stored> {
    let (edges, mut pass) = (disk.edges()?, file.pass("adopting", disk.size()));
    let progress = &mut |done| pass.reach(done);
    let stored = match shared.start == base.size() {
        true => {
            let tail =
                file.tape().store_tail(disk.text().slice(shared.start..disk.size()), progress)?;
            Stored { spans: base.clone().followed_by(&tail.spans), ..tail }
        }
        false => file.tape().store_file(disk.text(), base, shared, progress)?,
    };
    disk.require_same_text(&edges)?;
    Ok(stored)
}

/// Puts a text that is not the file's own, such as a version in git, on the tape.
pub(super) fn store_other(file: &Locked<'_>, text: Text<'_>) -> Result<Spans> {
    let head = &file.state.head.spans;
    let shared = Shared::bytes(file.text(&file.stored(head)), text)?;
    Ok(file.tape().store_file(text, head, shared, &mut |_| ())?.spans)
}

/// Makes sure that the store has the file as a version, and returns that version. Without a `disk`,
/// the file is recorded as deleted.
pub(super) fn store(file: &mut Locked<'_>, disk: Option<&Disk>) -> Result<Version> {
    let last = file.last_seen()?;
    let spans = match disk {
        None if last.cause == Cause::Delete && file.state.found.is_some() => return Ok(last),
        None => Spans::default(),
        Some(disk) => {
            let shared = repair::shared_with(file, &last.spans, disk)?;
            if [last.spans.size(), disk.size()] == [shared.start; 2] {
                return Ok(last);
            }
            store_text(file, disk, &last.spans, shared)?.spans
        }
    };
    add(file, spans, disk.is_none().then_some(Cause::Delete))
}

/// Makes `spans` the version that the file was last seen to have. Without a `cause`, it is told
/// from how the text changed.
pub(super) fn add(file: &mut Locked<'_>, spans: Spans, cause: Option<Cause>) -> Result<Version> {
    let last = file.last_seen()?;
    if spans == last.spans && cause.is_none_or(|cause| cause == last.cause) {
        return Ok(last);
    }
    let change = between(file, &last.spans, &spans)?;
    let cause = cause.unwrap_or(cause_of(&change));
    file.update(|file, state| {
        state.found = Some(file.versions().add(Some(last.id), cause, spans, counts(&change))?.id);
        state.fingerprint = None;
        Ok(())
    })?;
    file.last_seen()
}

/// Records `spans`, which git has, as a version beside the head. The file's state stays as it is.
pub(super) fn add_from_git(file: &Locked<'_>, spans: Spans) -> Result<Version> {
    Ok(file.versions().add(Some(file.state.head.id), Cause::Git, spans, LineCounts::default())?)
}

/// Compares two stored texts.
pub(super) fn between(file: &Locked<'_>, old: &Spans, new: &Spans) -> Result<Change> {
    Ok(compare(file.text(&file.stored(old)), file.text(&file.stored(new)))?)
}

pub(super) fn counts(change: &Change) -> LineCounts {
    LineCounts { added: change.added, lost: change.lost, gone: 0 }
}

fn cause_of(change: &Change) -> Cause {
    match change {
        Change { is_append: true, .. } => Cause::Append,
        Change { is_overwrite: true, .. } => Cause::Overwrite,
        _ => Cause::Edit,
    }
}

/// The versions that the file has been seen to have since it last had its head, latest first.
pub(super) fn since_head(file: &Locked<'_>) -> Result<Vec<Version>> {
    let (mut next, mut versions) = (file.state.found, Vec::new());
    while let Some(id) = next.filter(|id| *id > file.state.head.id)
        && let Some(version) = file.versions().get(id)?
    {
        next = version.parent;
        versions.push(version);
    }
    Ok(versions)
}

/// The error for a file that differs from its head. Without a `fingerprint`, the file is gone.
pub(super) fn damage(file: &Locked<'_>, fingerprint: Option<Fingerprint>) -> Error {
    let (path, head) = (&file.target.path, file.state.head.spans.size());
    let damage = match fingerprint.map(Fingerprint::size) {
        None => Error::without_hint(Reason::TargetMissing, format!("{path} is gone")),
        Some(size) if size < head => Error::without_hint(
            Reason::UnexpectedShrink,
            format!("{path} has {size} bytes, and its history has {head}"),
        ),
        Some(_) => {
            Error::without_hint(Reason::PrefixMismatch, format!("{path} differs from its history"))
        }
    };
    generation::explain(file, damage)
}

/// Records that the file cannot take reports for this `reason`, as of `fingerprint`.
pub(super) fn record_damage(
    file: &mut Locked<'_>,
    reason: Reason,
    fingerprint: Option<Fingerprint>,
) -> Result<()> {
    if (file.state.damage, file.state.fingerprint) == (Some(reason), fingerprint) {
        return Ok(());
    }
    file.update(|file, state| {
        state.fingerprint = fingerprint;
        if state.damage.replace(reason) != Some(reason) {
            tracing::warn!(path = %file.target.path, %reason, "damaged");
            file.event(EventKind::TargetDamaged, Some(reason), fingerprint.map(Fingerprint::size))?;
        }
        Ok(())
    })
}
