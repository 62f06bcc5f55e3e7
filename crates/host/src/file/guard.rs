//! The guard's two looks at a file: before an agent works, and afterwards.

use serde::{Deserialize, Serialize};
use tsuiki_core::Fingerprint;
use tsuiki_core::change::{Action, Occasion};
use tsuiki_store::internal::{FileState, Version};
use tsuiki_store::{Cause, VersionId};

use super::append::append_held;
use super::git::repository::RepoFingerprint;
use super::keep::Kept;
use super::lock::Locked;
use super::reconcile::{self, Depth, Look};
use super::rewrite::{Plan, rewrite};
use super::{found, generation};
use crate::Result;
use crate::context::Context;
use crate::home::Target;

/// What a file can be put back to.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Before {
    /// Its head, with whatever has been delivered since.
    Head,
    /// A change that waits for `accept`.
    Changed(VersionId),
    /// Nothing: it was missing or unreadable, or git was at work on it.
    Unknown,
}

/// A file just before an agent works.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub(crate) before: Before,
    /// `None` if it could not be opened.
    pub(crate) fingerprint: Option<Fingerprint>,
    /// Its repository, if it is a destination that follows git.
    pub(crate) git: Option<RepoFingerprint>,
    /// Nothing waits to be done for it, as long as neither it nor its repository changes.
    pub(crate) is_settled: bool,
}

/// What the guard took out of a file.
pub(crate) struct Undo {
    /// The version that has it.
    pub(crate) version: VersionId,
    pub(crate) kept: Kept,
}

/// What the store has recorded of the file, if nothing has changed since and nothing waits to be
/// done. This takes no lock.
pub(crate) fn recall(cx: &Context<'_>, target: &Target) -> Result<Option<Seen>> {
    let Some(state) = FileState::read(cx.store(), &target.path)? else { return Ok(None) };
    let seen = as_recorded(cx, target, &state)?;
    Ok((seen.is_settled && seen.git.as_ref().is_none_or(RepoFingerprint::is_current))
        .then_some(seen))
}

fn as_recorded(cx: &Context<'_>, target: &Target, state: &FileState) -> Result<Seen> {
    let (pending, fingerprint) = (cx.store().pending(), target.fingerprint());
    let is_sound = fingerprint.is_some_and(|now| state.was_sound_at(now));
    let in_git = state.git.as_deref().filter(|_| target.git && !target.is_rotated());
    let has_away = in_git.is_some() && pending.has_away(&target.path)?;
    let git = in_git.and_then(|json| RepoFingerprint::last_seen(json, has_away));
    let is_settled =
        is_sound && git.is_some() == in_git.is_some() && pending.waiting(&target.path)?.is_none();
    Ok(Seen {
        before: if is_sound { Before::Head } else { Before::Unknown },
        fingerprint,
        git,
        is_settled,
    })
}

/// Makes sure that the file can be put back as it is now. Reports that waited for git land first.
pub(crate) fn remember(file: &mut Locked<'_>) -> Result<Seen> {
    try_to_deliver(file);
    let (before, fingerprint) = match reconcile::look(file, Depth::Quick, Occasion::Idle)? {
        Look::Sound(sound) => (Before::Head, Some(sound.disk.fingerprint)),
        Look::Differs { .. } => match file.state.found.zip(file.state.fingerprint) {
            Some((found, fingerprint)) => (Before::Changed(found), Some(fingerprint)),
            None => (Before::Unknown, None),
        },
    };
    Ok(Seen { before, fingerprint, ..as_recorded(file.cx, file.target, &file.state)? })
}

/// Undoes whatever has happened to the file since `before`, unless tsuiki or git did it, and
/// delivers what is held. `None` if there was nothing to undo.
pub(crate) fn undo(file: &mut Locked<'_>, before: Before) -> Result<Option<Undo>> {
    let undone = put_back(file, before);
    // The recovered text is delivered under the same lock, so that another home never sees the file
    // without it.
    try_to_deliver(file);
    undone
}

/// A failure is not the guard's to report: the reports stay held, and `status` says why.
fn try_to_deliver(file: &mut Locked<'_>) {
    if !file.target.is_rotated() {
        let _ = append_held(file);
    }
}

fn put_back(file: &mut Locked<'_>, before: Before) -> Result<Option<Undo>> {
    let (damage, checked_out) = match reconcile::look(file, Depth::Quick, Occasion::InCall) {
        Ok(Look::Differs { action: Action::Undo, damage, checked_out }) => (damage, checked_out),
        Err(error) if !error.reason().waits_for_git() && !file.state.redacting => {
            return Err(error);
        }
        _ => return Ok(None),
    };
    let (found, changes) = (file.last_seen()?, found::since_head(file)?);
    let earlier_change = change_to_keep(&changes, before).cloned();
    let to = match (checked_out, earlier_change) {
        (Some(spans), _) => Some(found::add_from_git(file, spans)?),
        (None, Some(earlier)) if earlier.spans == found.spans && found.cause != Cause::Delete => {
            return Ok(None);
        }
        (None, Some(earlier)) => Some(earlier),
        (None, None) if generation::is_latest(file) || found.cause == Cause::Append => None,
        (None, None) => return Err(damage),
    };
    let becomes_head = to.is_none();
    let to = to.unwrap_or_else(|| file.state.head.clone());
    let done = rewrite(file, Plan { to: &to, cause: Cause::Undo, keeps_text: true, becomes_head })?;
    Ok(Some(Undo { version: found.id, kept: done.kept }))
}

/// The version among `changes`, which are latest first, that the file had `before` the call.
///
/// If another call's undo has since gone back further, that undo's version is returned. The text
/// that it took out is filed already, and must not come back.
fn change_to_keep(changes: &[Version], before: Before) -> Option<&Version> {
    let place = changes.iter().position(|version| Before::Changed(version.id) == before)?;
    let (later, [earlier, older @ ..]) = changes.split_at(place) else { return None };
    // An undo gives the file the version that it goes back to, and whatever was appended meanwhile.
    let went_further = |undo: &&Version| {
        undo.cause == Cause::Undo
            && !undo.spans.extends(&earlier.spans)
            && older.iter().any(|version| undo.spans.extends(&version.spans))
    };
    Some(later.iter().find(went_further).unwrap_or(earlier))
}
