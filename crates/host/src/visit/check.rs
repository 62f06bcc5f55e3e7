//! Comparing a file with its confirmed history, and recording damage.

use tsuiki_append::{ErrorKind, ReportFile};
use tsuiki_core::{Encoding, EncodingCheck, Reason, Stamp};
use tsuiki_store::EventKind;

use super::{Seen, Visit};
use crate::history::{BLOCK, blocks};
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Size, identity, timestamps and edges; every byte only if one of them moved.
    Quick,
    /// Every byte.
    Full,
}

impl Visit<'_> {
    pub(super) fn check(&mut self, file: &ReportFile, depth: Depth) -> Result<Seen> {
        self.refuse_until_restored()?;
        let stamp = file.stamp()?;
        let seen = self.compare(file, stamp, depth);
        self.noting_damage(Some(stamp), seen)
    }

    /// Two states in which the file may compare equal and still not be right.
    pub(super) fn refuse_until_restored(&self) -> Result<()> {
        let path = &self.target.path;
        let message = if self.ledger.restoring {
            format!("a restore of {path} was interrupted")
        } else if self.ledger.unsynced.is_some() {
            format!("{path} could not be synced, so its end may not be on the disk")
        } else {
            return Ok(());
        };
        let hint = format!("run {}", self.host.home().command(&["restore", path.as_str()]));
        Err(Error::new(self.ledger.damage.unwrap_or(Reason::PrefixMismatch), message, hint))
    }

    pub(super) fn compare(&self, file: &ReportFile, stamp: Stamp, depth: Depth) -> Result<Seen> {
        let (path, mark) = (&self.target.path, self.ledger.mark());
        if stamp.size() < mark {
            let message = format!("{path} has {} bytes, and its history has {mark}", stamp.size());
            return Err(Error::found(Reason::UnexpectedShrink, message));
        }
        let edges = file.edges(mark)?;
        let own = self.written.as_ref().is_some_and(|it| it.undisturbed && it.stamp == stamp);
        let intact = self.ledger.has_edges(&edges)
            && match depth {
                Depth::Quick if own || self.ledger.stamp == Some(stamp) => {
                    self.ledger.damage.is_none()
                }
                _ => {
                    let pass = self.host.pass("verifying", path, mark);
                    self.history().first_difference(file, stamp.size(), pass)?.is_none()
                }
            };
        if !intact {
            return Err(Error::found(
                Reason::PrefixMismatch,
                format!("{path} differs from its history"),
            ));
        }
        Ok(Seen { stamp, edges })
    }

    /// Passes `result` on, having recorded it if it is damage to the file as of `stamp`.
    pub(super) fn noting_damage<T>(
        &mut self,
        stamp: Option<Stamp>,
        result: Result<T>,
    ) -> Result<T> {
        use Reason::{PrefixMismatch, TargetMissing, TargetUnsafe, UnexpectedShrink};
        let Err(error) = &result else { return result };
        let reason = error.reason();
        if matches!(reason, UnexpectedShrink | PrefixMismatch | TargetMissing | TargetUnsafe) {
            // A file that shrank while it was read is not the one that the stamp describes.
            self.record_damage(reason, stamp.filter(|_| reason == PrefixMismatch))?;
        }
        result
    }

    /// Passes `error` on. A failed sync is damage from `from` on: the pages now count as clean,
    /// so they read back well and no later sync writes them.
    pub(super) fn noting_failed_sync(&mut self, from: u64, error: tsuiki_append::Error) -> Error {
        if !matches!(error.kind, ErrorKind::Sync(_)) {
            return error.into();
        }
        self.ledger.unsynced = Some(self.ledger.unsynced.map_or(from, |earlier| earlier.min(from)));
        self.ledger.damage = None;
        if let Err(unrecorded) = self.record_damage(error.reason(), None) {
            tracing::error!(code = %unrecorded.code, "a failed sync could not be recorded");
        }
        let restore = self.host.home().command(&["restore", self.target.path.as_str()]);
        Error::new(error.reason(), error, format!("check the disk, then run {restore}"))
    }

    fn record_damage(&mut self, reason: Reason, stamp: Option<Stamp>) -> Result<()> {
        let news = self.ledger.damage != Some(reason);
        if news || self.ledger.stamp != stamp {
            (self.ledger.damage, self.ledger.stamp) = (Some(reason), stamp);
            self.store.save_ledger(&self.ledger)?;
        }
        if news {
            tracing::warn!(path = %self.target.path, %reason, "damaged");
            self.record(EventKind::TargetDamaged, Some(reason), stamp.map(Stamp::size))?;
        }
        Ok(())
    }

    pub(super) fn record(
        &self,
        kind: EventKind,
        reason: Option<Reason>,
        size: Option<u64>,
    ) -> Result<()> {
        Ok(self.store.record(kind, reason, None, Some(&self.target.path), size)?)
    }

    /// Reads the confirmed text once for each encoding that it is configured to have.
    pub(super) fn check_encoding(&mut self, file: &ReportFile) -> Result<()> {
        if self.ledger.encoding != Some(self.target.encoding) {
            self.read_as_text(file)?;
            self.ledger.encoding = Some(self.target.encoding);
            self.store.save_ledger(&self.ledger)?;
        }
        Ok(())
    }

    pub(super) fn read_as_text(&self, file: &ReportFile) -> Result<()> {
        let (path, encoding, mark) = (&self.target.path, self.target.encoding, self.ledger.mark());
        let mut check = EncodingCheck::new(encoding);
        let mut pass = self.host.pass("checking the encoding of", path, mark);
        for block in blocks(0..mark) {
            pass.reach(block.start);
            if !check.feed(&file.read(block.clone())?, block.end == mark) {
                let likely =
                    Encoding::suggest(&file.read(0..mark.min(BLOCK))?).filter(|it| *it != encoding);
                let guess = likely.map(|it| format!(", and looks like {it}")).unwrap_or_default();
                return Err(Error::new(
                    Reason::EncodingMismatch,
                    format!("{path} is not {encoding} text{guess}"),
                    self.host.home().encoding_hint(path.as_str(), likely),
                ));
            }
        }
        Ok(())
    }
}
