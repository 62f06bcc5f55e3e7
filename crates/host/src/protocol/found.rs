//! Entries that a file has and the store does not know, as after the store was lost or rolled back.
//!
//! Their numbers are never given out again, and a report that one of them already holds is not
//! appended a second time.

use std::ops::Range;
use std::time::Duration;

use camino::Utf8Path;
use tsuiki_append::ReportFile;
use tsuiki_core::{Body, EntryReader, FoundEntry, Header, Outcome, ReportId, Task, Timestamp};
use tsuiki_store::{HighWater, Indexed, Submission};

use super::{CachedHistory, FileSource, History, LockedTarget, Protocol, TargetLock};
use crate::Result;
use crate::home::Target;

/// How much of the end of a damaged file is searched for numbers. The highest stand last.
const DAMAGED_TAIL: u64 = 32 << 20;
/// The most entries in one transaction.
const ENTRIES_PER_COMMIT: usize = 512;
/// The most text of theirs.
const BYTES_PER_COMMIT: usize = 4 << 20;

impl Protocol<'_> {
    /// Learns what `path` holds beyond the ledger, before a number is given out for it.
    /// Trouble is left for the delivery, which records it.
    pub(super) fn catch_up(&self, path: &Utf8Path) {
        if let Ok(target) = self.open.target(path.as_str())
            && self.skip_numbers_in(&target).is_ok_and(|news| news)
            // Whoever has the lock will index them anyway.
            && let Ok(lock) = TargetLock::acquire(self.home(), path, Duration::ZERO)
        {
            let _ = self.under_lock(&lock, &target, |locked| locked.adopt());
        }
    }

    /// Returns whether the file has entries that the store does not know. It takes no lock, so it
    /// costs little while others write.
    fn skip_numbers_in(&self, target: &Target) -> Result<bool> {
        let ledger = self.store.ledger(&target.path)?;
        let file = ReportFile::open(&target.path)?;
        let stamp = file.stamp()?;
        let size = stamp.size();
        let (start, intact) = match ledger {
            None => (0, true),
            Some(it) if it.stamp == Some(stamp) && it.state().damage().is_none() => {
                return Ok(false);
            }
            Some(it) if size >= it.mark() && it.has_edges(&file.edges(it.mark())?) => {
                (it.mark(), true)
            }
            Some(_) => (size.saturating_sub(DAMAGED_TAIL), false),
        };
        let source = FileSource::plain(&file);
        let mut used = HighWater::default();
        let mut news = false;
        for entry in EntryReader::new(&source, start..size, target.encoding) {
            let entry = entry?;
            used.include(&entry.header);
            news = news || (intact && !self.store.knows(&entry)?);
        }
        self.store.skip_numbers(used)?;
        Ok(news)
    }

    /// Makes `submission` a retry, if the file of `task` already has its entry.
    pub(super) fn recognize_retry(
        &self,
        task: &Task,
        outcome: Outcome,
        submission: Submission<'_>,
    ) -> Result<()> {
        if !self.store.has_found_entries(&task.id)? {
            return Ok(());
        }
        let Some(path) = &task.target else { return Ok(()) };
        let rotated = self.store.rotated_files()?.into_iter().filter(|it| it.destination == *path);
        for file in rotated.map(|it| it.path).chain([path.clone()]) {
            let Some(ledger) = self.store.ledger(&file)? else { continue };
            let history = History { store: &self.store, ledger: &ledger };
            for indexed in self.store.unsent_entries(&ledger, &task.id)? {
                if let Some(entry) = history.copy_of(&indexed, task, outcome, submission.body())? {
                    return Ok(self.store.record_as_sent(&ledger, &entry, &task.id, submission)?);
                }
            }
        }
        Ok(())
    }
}

impl LockedTarget<'_> {
    /// Indexes the entries in `range` of the file, which is about to be settled.
    pub(super) fn index_entries(&self, file: &ReportFile, range: Range<u64>) -> Result<()> {
        let source = FileSource::plain(file);
        let mut entries = EntryReader::new(&source, range, self.target.encoding);
        loop {
            let batch: Vec<_> = entries.by_ref().take(ENTRIES_PER_COMMIT).collect::<Result<_>>()?;
            if batch.is_empty() {
                return Ok(());
            }
            self.store.index_entries(&self.ledger, &batch)?;
        }
    }

    /// Takes off the queue those of the next reports that the file already has, and returns
    /// whether there were any. They were recorded before the file had been read.
    pub(super) fn save_found_reports(&self) -> Result<bool> {
        let mut any = false;
        for report in self.store.reports(self.store.maybe_found(&self.ledger)?)? {
            let mut candidates = self.store.unsent_entries(&self.ledger, &report.task.id)?;
            candidates.retain(|indexed| indexed.report.is_none());
            if candidates.is_empty() {
                continue;
            }
            let text = self.store.body(report.id)?;
            let Ok(body) = Body::new(&text) else { continue };
            for indexed in candidates {
                if self.history().copy_of(&indexed, &report.task, report.outcome, body)?.is_some() {
                    self.store.save_as_found(&self.ledger, report.id, &indexed)?;
                    any = true;
                    break;
                }
            }
        }
        Ok(any)
    }

    /// Makes a report of every indexed entry, and returns how many that was.
    pub(crate) fn recover_reports(&self) -> Result<u64> {
        let mut recovered = 0;
        let mut batch = Vec::new();
        let mut bytes = 0;
        let history = CachedHistory::new(self.history());
        for indexed in self.store.unrecovered_entries(&self.ledger) {
            let Some(entry) = history.entry(&indexed?)? else { continue };
            let mut body = entry.body(&history)?.replace('\0', "\u{FFFD}");
            body.truncate(body.floor_char_boundary(Body::MAX_LEN));
            bytes += body.len();
            batch.push((entry, body));
            if batch.len() >= ENTRIES_PER_COMMIT || bytes >= BYTES_PER_COMMIT {
                recovered +=
                    self.store.recover_entries(&self.ledger, &std::mem::take(&mut batch))?;
                bytes = 0;
            }
        }
        Ok(recovered + self.store.recover_entries(&self.ledger, &batch)?)
    }
}

impl History<'_> {
    /// The entry at `indexed`, if it is one of this report.
    fn copy_of(
        self,
        indexed: &Indexed,
        task: &Task,
        outcome: Outcome,
        body: Body<'_>,
    ) -> Result<Option<FoundEntry>> {
        let history = CachedHistory::new(self);
        let Some(entry) = history.entry(indexed)? else { return Ok(None) };
        let header = Header::new(Timestamp::from_unix(0), ReportId(1), task, outcome);
        Ok(entry.is_copy_of(&history, header, body)?.then_some(entry))
    }
}

impl CachedHistory<'_> {
    fn entry(&self, indexed: &Indexed) -> Result<Option<FoundEntry>> {
        let encoding = self.history.ledger.encoding.unwrap_or_default();
        EntryReader::new(self, indexed.range.clone(), encoding).next().transpose()
    }
}
