//! Step 2 of a redaction: a file's ledgers, and then the file.

use std::ops::Range;

use tsuiki_append::{Lock, Mender, ReportFile};
use tsuiki_core::{Encoding, EntryReader, FoundHeader, fault};
use tsuiki_store::{EventKind, Ledger, Overwritten, Segment, Store};

use super::window::{Changed, erase_in_file, erase_in_parts};
use super::{Redaction, Secret};
use crate::home::Target;
use crate::protocol::{Depth, LockedTarget, Protocol};
use crate::{Error, Result};

impl Protocol<'_> {
    /// Fails if overwriting `secret` would change what entries are recognised by.
    pub(super) fn require_marks_survive(&self, secret: &Secret) -> Result<()> {
        let refusal = || {
            let message =
                "the text is part of what names an entry: its time, number, task or session";
            Error::invalid(message, "give only the secret itself; nothing was changed")
        };
        if self.store.is_in_a_name(secret)? {
            return Err(refusal());
        }
        for path in self.store.files_with_history()? {
            for ledger in self.store.all_ledgers(&path)? {
                let encoding = ledger.encoding.unwrap_or_default();
                erase_in_ledger(&self.store, &ledger, secret, |changes| {
                    let kept =
                        |it: &Changed<'_, _>| marks(it.old, encoding) == marks(it.new, encoding);
                    if changes.iter().all(kept) { Ok(()) } else { Err(refusal()) }
                })?;
            }
        }
        Ok(())
    }

    /// Overwrites `secret` in a rotated file whose history the store has forgotten.
    pub(super) fn redact_pruned(
        &self,
        target: &Target,
        secret: &Secret,
        may_write: bool,
        done: &mut Redaction,
    ) -> Result<()> {
        if !may_write {
            return self.warn_if_left(target, done);
        }
        // Not `with_lock`, which would start a ledger for it.
        let lock = Lock::acquire(&self.home().lock(&target.path), Lock::PATIENCE)?;
        if erase_in_whole_file(target, &lock, secret)? {
            self.note_change(target, done)?;
        }
        Ok(())
    }

    fn warn_if_left(&self, target: &Target, done: &mut Redaction) -> Result<()> {
        let path = target.file();
        if path.exists() {
            let destination = self.store.origin_of(&path)?.unwrap_or(path.clone());
            let add = self.home().command(&["target", "add", destination.as_str()]);
            done.warnings.push(format!(
                "{path} is not on the allowlist, and so may still have the text; run {add}, and redact again"
            ));
        }
        Ok(())
    }

    fn note_change(&self, target: &Target, done: &mut Redaction) -> Result<()> {
        if !done.files.contains(&target.file()) {
            done.files.push(target.file());
        }
        Ok(self.store.record(EventKind::TextRedacted, None, None, Some(&target.path), None)?)
    }
}

/// The headers in `bytes`, without their titles.
fn marks(bytes: &[u8], encoding: Encoding) -> Vec<FoundHeader> {
    let mut headers = Vec::new();
    for Ok(mut entry) in EntryReader::new(bytes, 0..bytes.len() as u64, encoding) {
        entry.header.title.clear();
        headers.push(entry.header);
    }
    headers
}

/// Hands `save` the segments that change. Returns whether all could be read.
fn erase_in_ledger(
    store: &Store,
    ledger: &Ledger,
    secret: &Secret,
    save: impl FnMut(&[Changed<'_, Segment>]) -> Result<()>,
) -> Result<bool> {
    let mut is_whole = true;
    let parts = store.segments(ledger, 0)?.map(|segment| {
        let segment = segment?;
        let bytes = store.sound_bytes(&segment)?;
        is_whole &= bytes.is_some();
        Ok((segment, bytes.unwrap_or_default()))
    });
    erase_in_parts(secret, parts, save)?;
    Ok(is_whole)
}

impl LockedTarget<'_> {
    /// Overwrites `secret` in every ledger of the file, and with `may_write` in the file too.
    pub(super) fn redact(
        &mut self,
        secret: &Secret,
        may_write: bool,
        done: &mut Redaction,
    ) -> Result<()> {
        let mut changed = false;
        let mut is_sound = false;
        if may_write {
            // What an interrupted redaction left to do. Should it fail, it does so again below.
            changed = self.carry_out_redactions().unwrap_or(false);
            self.heal_store()?;
            is_sound = self.settle_if_sound()?;
        }
        let in_history = self.erase_in_ledgers(secret, is_sound, done)?;
        if may_write {
            // The ledger is durable before the file changes, and says how to go on from any point.
            self.protocol.sync(())?.into_inner();
            fault::step("redact.planned");
            changed |= self.carry_out_redactions()?;
            if !is_sound {
                changed |= erase_in_whole_file(self.target, self.lock, secret)?;
            }
            fault::step("redact.written");
            if changed || in_history {
                self.settle_if_sound()?;
            }
        } else if in_history {
            self.protocol.warn_if_left(self.target, done)?;
        }
        if changed {
            self.protocol.note_change(self.target, done)?;
        }
        Ok(())
    }

    /// Takes in all that the file has gained, and returns whether it matches its history.
    pub(super) fn settle_if_sound(&mut self) -> Result<bool> {
        if !self.target.path.exists() {
            return Ok(false);
        }
        let settled = self.open().and_then(|file| {
            let mut prefix = self.check(&file, Depth::Full)?;
            self.settle_for_good(&file, &mut prefix)
        });
        match settled {
            Ok(()) => Ok(true),
            Err(error) if self.is_damage(&error) => Ok(false),
            // The store can be cleaned all the same, and the file's turn will say what is wrong.
            Err(_) if ReportFile::open(&self.target.path).is_err() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Returns whether any ledger had `secret`.
    fn erase_in_ledgers(
        &mut self,
        secret: &Secret,
        is_sound: bool,
        done: &mut Redaction,
    ) -> Result<bool> {
        let (store, path) = (self.store, &self.target.path);
        // A store that is older than the file must not come to pass for the latest.
        let is_latest = is_sound || self.latest_token() == self.ledger.token;
        let mut any = false;
        for (place, mut ledger) in store.all_ledgers(path)?.into_iter().enumerate() {
            let is_whole = erase_in_ledger(store, &ledger.clone(), secret, |changes| {
                if place == 0 && !any && is_latest {
                    done.warnings.extend(self.leave_token());
                    ledger.token = self.latest_token();
                }
                any = true;
                let changes = changes.iter().map(|it| Overwritten {
                    segment: it.part,
                    old: it.old,
                    new: it.new,
                });
                Ok(store.overwrite_segments(&ledger, &Vec::from_iter(changes))?)
            })?;
            if !is_whole {
                done.warnings.push(format!(
                    "a part of the history of {path} is damaged in the store, and was not searched"
                ));
            }
        }
        if let Some(ledger) = store.ledger(path)? {
            self.ledger = ledger;
        }
        Ok(any)
    }

    /// Overwrites in the file what has been overwritten in its ledger, and returns whether that
    /// changed it. This needs no secret. It touches only a segment that is otherwise as it should be.
    pub(in crate::protocol) fn carry_out_redactions(&mut self) -> Result<bool> {
        let (store, ledger) = (self.store, self.ledger.clone());
        let mut redactions = store.redactions(&ledger).peekable();
        if redactions.peek().is_none() {
            return Ok(false);
        }
        let Ok(file) = ReportFile::open(&self.target.path) else { return Ok(false) };
        let size = file.stamp()?.size();
        let mut first_written = None;
        while let Some(first) = redactions.next().transpose()? {
            let Some(segment) = store.segments(&ledger, first.start)?.next().transpose()? else {
                break;
            };
            let Range { start, end } = segment.range;
            let mut places = vec![first];
            while let Some(next) =
                redactions.next_if(|it| it.as_ref().is_ok_and(|it| it.end <= end))
            {
                places.push(next?);
            }
            let Some(wanted) = store.sound_bytes(&segment)? else { continue };
            if end > size {
                break;
            }
            let found = file.read(start..end)?;
            let mut mended = found.clone();
            for place in places {
                let place = (place.start - start) as usize..(place.end.min(end) - start) as usize;
                mended[place.clone()].copy_from_slice(&wanted[place]);
            }
            if mended != found && mended == wanted {
                Mender::open(&file, self.lock)?.overwrite(start, &mended)?;
                first_written.get_or_insert(start);
            }
        }
        if let Some(from) = first_written {
            file.sync().map_err(|error| self.noting_failed_sync(from, error))?;
        }
        Ok(first_written.is_some())
    }
}

/// Overwrites `secret` in a file for which the history is no guide.
fn erase_in_whole_file(target: &Target, lock: &Lock, secret: &Secret) -> Result<bool> {
    if !target.path.exists() {
        return Ok(false);
    }
    let file = ReportFile::open(&target.path)?;
    let changed = erase_in_file(
        secret,
        0..file.stamp()?.size(),
        |range| Ok(file.read(range)?),
        |offset, bytes| Ok(Mender::open(&file, lock)?.overwrite(offset, bytes)?),
    )?;
    // Even if nothing changed: an interrupted redaction may have written and not synced.
    file.sync()?;
    Ok(changed)
}
