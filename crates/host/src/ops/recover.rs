//! Seeing damage, and ending it one way or the other.

mod reply;
mod request;

use std::collections::HashSet;

pub use reply::{Accepted, Restored, Verified, Versions};
pub use request::{History, Restore, TargetPath, Verify};
use tsuiki_core::ReportId;

use crate::context::Context;
use crate::file::accept::{self, Acceptance};
use crate::file::diagnosis::Extras;
use crate::file::reconcile::Depth;
use crate::file::restore::{self, Restoration, To};
use crate::file::verdict::{self, Verdict};
use crate::file::{flush, history, open, rotated};
use crate::handle::Host;
use crate::home::Target;
use crate::message::report::Flushed;
use crate::{Error, Result};

impl Host {
    /// Compares every byte of one file or of all with its history, and adopts what others have
    /// appended. It checks the store's copy too, and repairs that from the file. It never writes to
    /// a file; what it finds is recorded for later deliveries.
    pub fn verify(&self, request: &Verify) -> Result<Verified> {
        let mut targets = match &request.target {
            Some(path) => vec![self.kept_file(path)?],
            None => self.open.config()?.targets.clone(),
        };
        let extras = Extras { diff: request.diff, sha256: !request.without_sha256 };
        let Some(cx) = self.reader()? else {
            // No file has a history to differ from.
            return Ok(Verified { targets: targets.iter().map(Verdict::sound).collect() });
        };
        let mut verdicts = Vec::new();
        if request.target.is_none() {
            targets = rotated::with_rotated(&cx, &targets)?;
            verdicts = verdict::lost_with_config(&cx, &*self.open.config()?)?;
        }
        for target in &targets {
            verdicts.push(verdict::examine(&cx, target, Depth::Full, extras)?);
        }
        Ok(Verified { targets: cx.sync(verdicts)?.into_inner() })
    }

    /// Whether a file starts with its history. This waits neither for its lock nor for git.
    #[doc(hidden)]
    pub fn is_intact(&self, path: &str) -> Result<bool> {
        verdict::has_head(&self.context()?, &self.kept_file(path)?)
    }

    /// Lists the versions that the store has of a file, or shows one as a diff. It first looks at the
    /// file, so that its present text is among them.
    pub fn history(&self, request: &History) -> Result<Versions> {
        let target = self.kept_file(&request.target)?;
        let Some(cx) = self.reader()? else { return Ok(Versions { versions: Vec::new() }) };
        verdict::glance(&cx, &target)?;
        let versions = match request.diff {
            Some(version) => vec![history::show(&cx, &target, version)?],
            None => history::list(&cx, &target)?,
        };
        Ok(Versions { versions })
    }

    /// Copies a damaged file to quarantine, mends it in place, and delivers what is held.
    /// If this is interrupted, the next call that looks at the file finishes it.
    pub fn restore(&self, request: &Restore) -> Result<Restored> {
        let target = self.kept_file(&request.target)?;
        let cx = self.context()?;
        let to = match (request.previous, request.to) {
            (false, None) => To::Head,
            (true, None) => To::BeforeAccept,
            (false, Some(version)) => To::Version(version),
            (true, Some(_)) => {
                return Err(Error::invalid("restore takes `previous` or `to`", "give one of them"));
            }
        };
        let held = cx.store().pending().held_for(Some(target.destination()))?;
        let done = open::with_lock(&cx, &target, |file| restore::restore(file, to, request.keep))?;
        self.finish_restore(&cx, &target, &held, done)
    }

    /// Takes a file as it now is, or a missing one as empty, and delivers what is held.
    /// The earlier history stays in the store, for [`Restore::previous`](field@Restore::previous).
    pub fn accept(&self, path: &str) -> Result<Accepted> {
        let target = self.kept_file(path)?;
        let cx = self.context()?;
        let held = cx.store().pending().held_for(Some(target.destination()))?;
        let Acceptance { changed, dropped, warnings } =
            open::without_finishing(&cx, &target, accept::accept)?;
        let mut delivery =
            Flushed::new(flush::flush_with(&cx, target.destination(), &held, &[])?, self.home());
        delivery.warnings.extend(warnings);
        let undo = self.home().command(&["restore", target.path.as_str(), "--previous"]);
        let hint = changed.then(|| format!("{undo} undoes this"));
        Ok(Accepted { path: target.file(), changed, dropped, hint, delivery })
    }

    /// Delivers what is held after a restore, and puts both in a reply. `held` lists the reports
    /// that were held before the restore.
    pub(crate) fn finish_restore(
        &self,
        cx: &Context<'_>,
        target: &Target,
        held: &[ReportId],
        done: Restoration,
    ) -> Result<Restored> {
        let Restoration { mended, copies, kept, warnings } = done;
        // The restore has queued its recovered text, and the reports saved since an earlier version.
        // Nobody was told that those were held, so they are not counted as held reports that were saved.
        let was_held = HashSet::<_>::from_iter(held);
        let mut queued = cx.store().pending().held_for(Some(target.destination()))?;
        queued.retain(|report| !was_held.contains(report));
        let delivery = flush::flush_with(cx, target.destination(), held, &queued)?;
        let mut delivery = Flushed::new(delivery, self.home());
        delivery.warnings.extend(warnings);
        let mut copies = copies.into_iter();
        let quarantine = copies.next();
        let keep = self.home().command(&["restore", target.path.as_str(), "--keep"]);
        let hint = (quarantine.is_some() && kept.is_none()).then(|| {
            format!(
                "that text is often another session's report; to file what is new in it, run {keep}"
            )
        });
        let (path, more_quarantine, kept) =
            (target.file(), copies.collect(), kept.unwrap_or_default());
        Ok(Restored { path, quarantine, more_quarantine, mended, kept, hint, delivery })
    }
}
