//! Checking one file, and putting the result in words.

use std::sync::Arc;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::Serialize;
use tsuiki_core::{Digest, Reason};

use super::Diagnosis;
use super::diagnosis::Comparison;
use crate::home::Target;
use crate::protocol::{Depth, Protocol, TargetLock};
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
    /// A restore would fail, or undo an `accept`, so none is to be made unasked.
    #[serde(skip)]
    pub(crate) needs_operator: bool,
}

/// How much a [`Diagnosis`] shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Summary,
    Diff,
}

/// Checks one file and explains what is wrong with it. [`Depth::Full`] also takes its digest,
/// and checks and heals the store's copy.
pub(crate) fn examine(
    protocol: &Protocol<'_>,
    target: &Target,
    depth: Depth,
    detail: Detail,
) -> Result<Verdict> {
    let mut verdict = Verdict::sound(target);
    if protocol.is_unused(target)? && target.path.symlink_metadata().is_err() {
        return Ok(verdict);
    }
    let result = protocol.with_lock(target, |locked| {
        let opened = locked.open().map(Arc::new);
        let file = opened.as_ref().ok().cloned();
        let agreement = match &file {
            Some(file) if depth == Depth::Full => locked.compare_copies(file),
            _ => Default::default(),
        };
        // Only a difference takes a closer look at each of the two.
        let depth = if agreement.is_full { Depth::Quick } else { depth };
        let mut checked = opened.and_then(|file| locked.inspect(&file, depth));
        verdict.sha256 = agreement.sha256;
        verdict.adopted = locked.adopted();

        let is_changed = checked.as_ref().is_err_and(Error::is_changed_text);
        let store_check = if depth == Depth::Full || is_changed {
            locked.heal_store()?
        } else {
            Default::default()
        };
        verdict.warnings.extend(locked.healing_note(store_check));
        let history = locked.history();
        if let Err(error) = &mut checked
            && error.is_changed_text()
            && !history.ledger.state().is_restoring()
        {
            let pass = protocol.open_home().pass("comparing", &target.path, history.ledger.mark());
            let comparison =
                Comparison { history, file: file.as_deref(), encoding: target.encoding };
            // This fails if the file is changing even now, and the plain error then has to do.
            if let Ok(diagnosis) = comparison.diagnose(detail, pass) {
                error.message = format!("{} {diagnosis}", target.path);
                verdict.diagnosis = Some(diagnosis);
            }
        }
        if let Err(error) = &mut checked
            && error.is_changed_text()
            && let Err(outdated) = locked.require_latest_history(error)
        {
            *error = outdated;
            verdict.needs_operator = true;
        }
        if let Err(lost) = locked.require_whole(store_check) {
            verdict.warnings.push(lost.message);
            verdict.needs_operator = true;
            checked = checked.map_err(|error| error.with_hint(lost.hint));
        }
        checked
    });
    verdict.after(result)
}

/// Checks a file quickly if its lock is free, and otherwise goes by the last record of it.
pub(crate) fn glance(protocol: &Protocol<'_>, target: &Target) -> Result<Verdict> {
    let verdict = Verdict::sound(target);
    if protocol.is_unused(target)? {
        return Ok(verdict);
    }
    let (home, path) = (protocol.home(), &*target.path);
    if let Ok(lock) = TargetLock::acquire(home, path, Duration::ZERO) {
        return verdict.after(protocol.under_lock(&lock, target, |locked| {
            let file = locked.open()?;
            locked.inspect(&file, Depth::Quick)
        }));
    }
    match protocol.store().ledger(path)?.and_then(|ledger| ledger.state().damage()) {
        None => Ok(verdict),
        Some(reason) => {
            let error = Error::without_hint(reason, format!("{path} was damaged when last seen"));
            verdict.after(Err(home.hinted(error, path)))
        }
    }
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
            needs_operator: false,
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
