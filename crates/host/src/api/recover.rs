//! Seeing damage, and ending it one way or the other.

use super::Host;
use super::reply::{Accepted, Flushed, Restored, Verdict, Verified};
use super::request::{Restore, Verify};
use crate::Result;
use crate::home::Target;
use crate::inspect::{self, Detail};
use crate::protocol::{Depth, NewText, Protocol, Restoration};

impl Host {
    /// Compares every byte of one file or of all with its history, and adopts what others have
    /// appended. It checks the store's copy too, and heals that from the file. It never writes to
    /// a file; what it finds is recorded for later deliveries.
    pub fn verify(&self, request: &Verify) -> Result<Verified> {
        let mut targets = match &request.target {
            Some(path) => vec![self.kept_file(path)?],
            None => self.open.config()?.targets.clone(),
        };
        let detail = if request.diff { Detail::Diff } else { Detail::Summary };
        let Some(protocol) = self.reader()? else {
            // No file has a history to differ from.
            return Ok(Verified { targets: targets.iter().map(Verdict::sound).collect() });
        };
        let mut verdicts = Vec::new();
        if request.target.is_none() {
            targets = protocol.with_rotated(&targets)?;
            verdicts = inspect::lost_with_config(&protocol, &*self.open.config()?)?;
        }
        for target in &targets {
            verdicts.push(inspect::examine(&protocol, target, Depth::Full, detail)?);
        }
        Ok(Verified { targets: protocol.keep_findings(verdicts)?.into_inner() })
    }

    /// Copies a damaged file to quarantine, mends it in place, and delivers what is held.
    /// If this is interrupted, reports stay held until it is called again.
    pub fn restore(&self, request: &Restore) -> Result<Restored> {
        let target = self.kept_file(&request.target)?;
        let protocol = self.protocol()?;
        let new_text = if request.keep { NewText::Keep } else { NewText::SetAside };
        let done = protocol.with_lock(&target, |locked| match request.previous {
            true => locked.restore_previous(new_text),
            false => locked.restore(new_text),
        })?;
        self.finish_restore(&protocol, &target, done)
    }

    /// Takes a file as it now is, or a missing one as empty, and delivers what is held.
    /// The earlier history stays in the store, for [`Restore::previous`](field@Restore::previous).
    pub fn accept(&self, path: &str) -> Result<Accepted> {
        let target = self.kept_file(path)?;
        let protocol = self.protocol()?;
        let mut warnings = Vec::new();
        let changed = protocol.with_lock(&target, |locked| locked.accept(&mut warnings))?;
        let mut delivery =
            Flushed::new(protocol.flush(&protocol.destination_of(&target)?)?, self.home());
        delivery.warnings.append(&mut warnings);
        let undo = self.home().command(&["restore", target.path.as_str(), "--previous"]);
        let hint = changed.then(|| format!("{undo} undoes this"));
        Ok(Accepted { path: target.file(), changed, hint, delivery })
    }

    /// Delivers what is held after a restore, and puts both in a reply.
    pub(crate) fn finish_restore(
        &self,
        protocol: &Protocol<'_>,
        target: &Target,
        done: Restoration,
    ) -> Result<Restored> {
        let Restoration { mended, copies, kept, warnings } = done;
        let delivery = protocol.flush_with(&protocol.destination_of(target)?, &kept.reports)?;
        let mut delivery = Flushed::new(delivery, self.home());
        delivery.warnings.extend(warnings.into_iter().chain(kept.warnings));
        let mut copies = copies.into_iter();
        let quarantine = copies.next();
        let keep = self.home().command(&["restore", target.path.as_str(), "--keep"]);
        let hint = (quarantine.is_some() && !kept.tried).then(|| {
            format!(
                "that text is often another session's report; to file what is new in it, run {keep}"
            )
        });
        let (path, more_quarantine, kept) = (target.file(), copies.collect(), kept.reports);
        Ok(Restored { path, quarantine, more_quarantine, mended, kept, hint, delivery })
    }
}
