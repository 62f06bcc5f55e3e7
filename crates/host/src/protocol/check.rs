//! Step 3 of a delivery: comparing a file with its confirmed history, and recording damage.

use tsuiki_append::{ErrorKind, ReportFile};
use tsuiki_core::{Edges, Encoding, EncodingCheck, Reason, Stamp};
use tsuiki_store::{EventKind, LedgerState};

use super::{BLOCK, LockedTarget, blocks};
use crate::{Error, Result};

/// How closely a file is compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Size, identity, timestamps and edges; every byte only if one of them moved.
    Quick,
    /// Every byte.
    Full,
}

/// Proof that a file starts with its confirmed history.
pub(super) struct VerifiedPrefix {
    /// The file when it was compared.
    pub(super) stamp: Stamp,
    /// The first and last 4 KiB of the confirmed text.
    pub(super) edges: Edges,
}

impl LockedTarget<'_> {
    /// Compares the file with its history, and records it if they differ.
    pub(super) fn check(&mut self, file: &ReportFile, depth: Depth) -> Result<VerifiedPrefix> {
        self.refuse_until_restored()?;
        let stamp = file.stamp()?;
        let compared = self.compare(file, stamp, depth).or_else(|damage| {
            self.follow_git(Some(file), damage)?;
            self.compare(file, stamp, depth)
        });
        self.noting_damage(Some(stamp), compared)
    }

    /// Fails in the two states in which the file may compare equal and still not be right.
    pub(super) fn refuse_until_restored(&self) -> Result<()> {
        let (path, state) = (&self.target.path, self.ledger.state());
        let message = match state {
            LedgerState::Restoring { .. } => format!("a restore of {path} was interrupted"),
            LedgerState::Unsynced { .. } => {
                format!("{path} could not be synced, so its end may not be on the disk")
            }
            _ => return Ok(()),
        };
        let reason = state.damage().unwrap_or(Reason::PrefixMismatch);
        Err(Error::new(reason, message, format!("run {}", self.restore_command())))
    }

    pub(super) fn compare(
        &self,
        file: &ReportFile,
        stamp: Stamp,
        depth: Depth,
    ) -> Result<VerifiedPrefix> {
        let (path, mark) = (&self.target.path, self.ledger.mark());
        if stamp.size() < mark {
            let message = format!("{path} has {} bytes, and its history has {mark}", stamp.size());
            return Err(Error::without_hint(Reason::UnexpectedShrink, message));
        }
        let edges = file.edges(mark)?;
        let only_we_wrote =
            self.appended.as_ref().is_some_and(|it| it.undisturbed && it.stamp == stamp);
        let as_last_seen = only_we_wrote || self.ledger.stamp == Some(stamp);
        let intact = if !self.store.has_edges(&self.ledger, &edges) {
            false
        } else if depth == Depth::Quick && as_last_seen {
            self.ledger.state().damage().is_none()
        } else {
            let pass = self.open.pass("verifying", path, mark);
            self.history().first_difference(file, stamp.size(), pass)?.is_none()
        };
        if !intact {
            let message = format!("{path} differs from its history");
            return Err(Error::without_hint(Reason::PrefixMismatch, message));
        }
        Ok(VerifiedPrefix { stamp, edges })
    }

    /// Passes `result` on, having recorded it if it is damage to the file as of `stamp`.
    pub(super) fn noting_damage<T>(
        &mut self,
        stamp: Option<Stamp>,
        result: Result<T>,
    ) -> Result<T> {
        let Err(error) = &result else { return result };
        let (reason, before) = (error.reason(), self.ledger.state());
        if !error.is_changed_text() && reason != Reason::TargetUnsafe {
            return result;
        }
        // A file that shrank while it was read is not the one that the stamp describes.
        let stamp = stamp.filter(|_| reason == Reason::PrefixMismatch);
        let is_news = before.damage() != Some(reason);
        if is_news || self.ledger.stamp != stamp {
            self.ledger.stamp = stamp;
            self.save_state(before.damaged(reason))?;
        }
        if is_news {
            self.announce_damage(reason, stamp.map(Stamp::size))?;
        }
        result
    }

    /// Passes `error` on. A failed sync is damage from byte `from` on: the pages now count as
    /// clean, so they read back well and no later sync writes them.
    pub(super) fn noting_failed_sync(&mut self, from: u64, error: tsuiki_append::Error) -> Error {
        if !matches!(error.kind, ErrorKind::Sync(_)) {
            return error.into();
        }
        let reason = error.reason();
        // Set before it is saved, since it must hold for this call even if saving fails.
        self.ledger.stamp = None;
        self.ledger.set_state(self.ledger.state().sync_failed(reason, from));
        let saved = self.save_state(self.ledger.state());
        if let Err(unrecorded) = saved.and_then(|()| self.announce_damage(reason, None)) {
            tracing::error!(code = %unrecorded.code, "a failed sync could not be recorded");
        }
        Error::from(error).with_hint(format!("check the disk, then run {}", self.restore_command()))
    }

    fn announce_damage(&self, reason: Reason, size: Option<u64>) -> Result<()> {
        tracing::warn!(path = %self.target.path, %reason, "damaged");
        self.record_event(EventKind::TargetDamaged, Some(reason), size)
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

    /// Fails unless the confirmed text is in the configured encoding.
    pub(super) fn read_as_text(&self, file: &ReportFile) -> Result<()> {
        let (path, encoding, mark) = (&self.target.path, self.target.encoding, self.ledger.mark());
        let mut check = EncodingCheck::new(encoding);
        let mut pass = self.open.pass("checking the encoding of", path, mark);
        for block in blocks(0..mark) {
            pass.reach(block.start);
            if !check.feed(&file.read(block.clone())?, block.end == mark) {
                let head = file.read(0..mark.min(BLOCK))?;
                let likely = Encoding::suggest(&head).filter(|it| *it != encoding);
                let home = self.open.home();
                let mut message = format!("{path} is not {encoding} text");
                let hint = match likely {
                    Some(likely) => {
                        message += &format!(", and looks like {likely}");
                        home.encoding_hint(path.as_str(), Some(likely))
                    }
                    None => format!(
                        "convert it to {encoding} or take out its stray bytes, then run {}, which also takes it as it is",
                        home.command(&["accept", path.as_str()])
                    ),
                };
                return Err(Error::new(Reason::EncodingMismatch, message, hint));
            }
        }
        Ok(())
    }
}
