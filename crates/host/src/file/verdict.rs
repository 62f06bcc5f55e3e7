//! Checking one file, and putting the result in words.

use std::time::Duration;

use camino::Utf8PathBuf;
use serde::Serialize;
use tsuiki_core::change::starts_with;
use tsuiki_core::{Digest, Hasher, Reason, Source, Text, blocks};
use tsuiki_store::internal::{FileState, Health};

use super::diagnosis::{Diagnosis, Extras, diagnose};
use super::disk::Disk;
use super::lock::{Locked, TargetLock};
use super::open::{is_unused, under_lock, with_lock};
use super::reconcile::{Depth, inspect};
use super::{generation, listed, repair, restore};
use crate::context::Context;
use crate::home::{Config, Target};
use crate::{Code, Error, Result};

/// What was found of one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The file.
    pub path: Utf8PathBuf,
    /// Whether it holds all its history and can take reports.
    pub ok: bool,
    /// Why not.
    pub reason: Option<Reason>,
    /// The digest of the whole file as it is, if it was read.
    pub sha256: Option<Digest>,
    /// The bytes of other writers' text that were adopted just now.
    pub adopted: u64,
    /// What is wrong, in plain words.
    pub message: Option<String>,
    /// The next step.
    pub hint: Option<String>,
    /// How the file differs from its history.
    pub diagnosis: Option<Diagnosis>,
    /// What was wrong with the store's copy of the file, which only a full check reads.
    pub warnings: Vec<String>,
    /// Whether `on_change` may restore it: that would end the trouble, and undo nothing that was meant.
    #[serde(skip)]
    pub(crate) is_restorable: bool,
}

/// Checks one file and explains what is wrong with it. [`Depth::Full`] also checks and repairs
/// the store's copy.
pub(crate) fn examine(
    cx: &Context<'_>,
    target: &Target,
    depth: Depth,
    extras: Extras,
) -> Result<Verdict> {
    let mut verdict = Verdict::sound(target);
    if is_unused(cx, target)? && target.path.symlink_metadata().is_err() {
        return Ok(verdict);
    }
    let result = with_lock(cx, target, |file| {
        std::thread::scope(|scope| {
            // A second core hashes the file while this one compares it.
            let hashing = std::thread::Builder::new();
            let hashing = extras.sha256.then(|| hashing.spawn_scoped(scope, || digest(target)));
            let checked = check(file, depth, extras, &mut verdict);
            verdict.sha256 = hashing.and_then(|thread| match thread {
                Ok(thread) => thread.join().ok()?,
                Err(_) => digest(target),
            });
            checked
        })
    });
    verdict.after(result)
}

fn digest(target: &Target) -> Option<Digest> {
    let (disk, mut hasher) = (Disk::open(&target.path, target.encoding).ok()?, Hasher::default());
    for block in blocks(0..disk.size()) {
        hasher.update(&disk.read(block).ok()?);
    }
    Some(hasher.finish())
}

fn check(file: &mut Locked<'_>, depth: Depth, extras: Extras, verdict: &mut Verdict) -> Result<()> {
    let is_sound = depth == Depth::Full && repair::is_needless(file);
    let mut checked = inspect(file, if is_sound { Depth::Quick } else { depth });
    verdict.adopted = file.adopted;
    let mut health = Health::default();
    if depth == Depth::Full || checked.as_ref().is_err_and(Error::is_changed_text) {
        if !is_sound || checked.is_err() {
            health = repair::check(file, &file.state.head.spans)?;
        }
        file.repaired += health.repaired
            + file.tape().repair_bodies(&file.state.head.spans, file.target.encoding)?;
    }
    verdict.warnings.extend(repair::note(file));
    if let Err(error) = &mut checked {
        verdict.is_restorable = restore::would_mend(file, error) && restore::may_be_unasked(file)?;
        if error.is_changed_text() && file.state.found.is_some() {
            let diagnosis = diagnose(file, extras)?;
            if generation::is_latest(file) {
                error.message = format!("{} {diagnosis}", file.target.path);
            }
            verdict.diagnosis = Some(diagnosis);
        }
    }
    if let Err(lost) = repair::require_whole(file, health) {
        verdict.warnings.push(lost.message);
        verdict.is_restorable = false;
        checked = checked.map_err(|error| error.with_hint(lost.hint));
    }
    checked
}

/// Whether the file starts with its head. This takes no lock, and records nothing.
pub(crate) fn has_head(cx: &Context<'_>, target: &Target) -> Result<bool> {
    let Some(state) = FileState::read(cx.store(), &target.path)? else { return Ok(false) };
    let (disk, head) = (
        Disk::open(&target.path, target.encoding)?,
        state.tape(cx.store()).text(&state.head.spans),
    );
    Ok(starts_with(disk.text(), Text::new(&head, target.encoding))?)
}

/// Checks a file quickly if its lock is free, and otherwise goes by the last record of it.
pub(crate) fn glance(cx: &Context<'_>, target: &Target) -> Result<Verdict> {
    let verdict = Verdict::sound(target);
    if is_unused(cx, target)? {
        return Ok(verdict);
    }
    let (home, path) = (cx.home(), &*target.path);
    if let Ok(lock) = TargetLock::acquire(home, target.destination(), Duration::ZERO) {
        return verdict.after(under_lock(cx, &lock, target, |file| inspect(file, Depth::Quick)));
    }
    match FileState::read(cx.store(), path)?.and_then(|state| state.damage) {
        None => Ok(verdict),
        Some(reason) => {
            let error = Error::without_hint(reason, format!("{path} was damaged when last seen"));
            verdict.after(Err(home.hinted(error, path)))
        }
    }
}

/// A failed verdict for each file that was lost from the allowlist with the config.
pub(crate) fn lost_with_config(cx: &Context<'_>, config: &Config) -> Result<Vec<Verdict>> {
    let home = cx.home();
    let cause = if config.source.is_some() { "lists no file" } else { "is missing" };
    let mut verdicts = Vec::new();
    for path in listed::lost_targets(cx, config)? {
        // A path of another system, in a home that was copied from there, can be neither listed
        // nor removed.
        let Ok(target) = Target::unlisted(path.as_str()) else { continue };
        let message = format!("{} {cause}, so {path} is no longer checked", home.config());
        let hint = format!(
            "put the config back; or run {} to list the file again, or {} to let it go",
            home.command(&["target", "add", path.as_str()]),
            home.command(&["target", "remove", path.as_str()]),
        );
        let error = Error::new(Reason::TargetNotAllowed, message, hint);
        verdicts.push(Verdict::sound(&target).after(Err(error))?);
    }
    Ok(verdicts)
}

impl Verdict {
    pub(crate) fn sound(target: &Target) -> Self {
        Self {
            path: target.file(),
            ok: true,
            reason: None,
            sha256: None,
            adopted: 0,
            message: None,
            hint: None,
            diagnosis: None,
            warnings: Vec::new(),
            is_restorable: false,
        }
    }

    /// Takes in the result of a check. A broken store says nothing about the file, and is an `Err`.
    pub(super) fn after(mut self, checked: Result<()>) -> Result<Self> {
        match checked {
            Ok(()) => Ok(self),
            Err(error) if error.reason().waits_for_git() => {
                self.warnings.push(error.as_warning());
                Ok(self)
            }
            Err(Error { code: Code::Reason(reason), message, hint, .. }) => Ok(Self {
                ok: false,
                reason: Some(reason),
                message: Some(message),
                hint: Some(hint),
                ..self
            }),
            Err(error) => Err(error),
        }
    }
}
