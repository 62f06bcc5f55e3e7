//! Proving in one pass that a file and the store's copy of it both have their whole history.
//!
//! [`check`](super::check) and [`heal`](super::heal) each hash one of the two, and can say what is
//! wrong with it. Where nothing is, it is enough to hash one and compare it with the other.

use std::sync::{Arc, mpsc};
use std::{mem, thread};

use tsuiki_append::ReportFile;
use tsuiki_core::{Digest, Hasher};
use tsuiki_store::{LedgerState, Segment};

use super::{BLOCK, LockedTarget, blocks};
use crate::Result;

/// What one pass over a file and the store's copy found.
#[derive(Default)]
pub(crate) struct Agreement {
    /// The ledger is sound, and both have every byte of it.
    pub(crate) is_full: bool,
    /// The digest of the whole file, if it could be read.
    pub(crate) sha256: Option<Digest>,
}

/// Segments that follow each other, each with the store's copy of it.
type Run = Vec<(Segment, Vec<u8>)>;

impl LockedTarget<'_> {
    /// Reads all of `file`, and the store's copy for as long as the two agree.
    pub(crate) fn compare_copies(&self, file: &Arc<ReportFile>) -> Agreement {
        // Reading the store takes as long as all the rest, so each has a thread.
        // (A scoped thread would leave an allocation behind in a C program's main thread.)
        let (sender, runs) = mpsc::sync_channel(1);
        let file = Arc::clone(file);
        let reading = thread::spawn(move || read_file(&file, runs));
        let has_all = self.ledger.state() == LedgerState::Sound
            && self.read_copy(|run| sender.send(run).is_ok()).unwrap_or(false);
        drop(sender);
        let found = reading.join().ok().and_then(Result::ok).unwrap_or_default();
        Agreement { is_full: found.is_full && has_all, ..found }
    }

    /// Hands the store's copy to `take` while that is true. Returns whether it came to the mark.
    fn read_copy(&self, take: impl Fn(Run) -> bool) -> Result<bool> {
        let mut pass = self.open.pass("verifying", &self.target.path, self.ledger.mark());
        let (mut run, mut start, mut end) = (Run::new(), 0, 0);
        for segment in self.store.segments(&self.ledger, 0)? {
            let segment = segment?;
            let Some(copy) = self.store.unchecked_bytes(&segment)? else { return Ok(false) };
            if segment.range != (end..end + copy.len() as u64) || self.store.hides_rot(&segment)? {
                return Ok(false);
            }
            end = segment.range.end;
            run.push((segment, copy));
            if end - start >= BLOCK {
                if !take(mem::take(&mut run)) {
                    return Ok(false);
                }
                pass.reach(end);
                start = end;
            }
        }
        Ok(take(run) && end == self.ledger.mark())
    }
}

/// Hashes `file`, and on the way holds it to `runs`, which start at its first byte.
fn read_file(file: &ReportFile, runs: mpsc::Receiver<Run>) -> Result<Agreement> {
    let size = file.stamp()?.size();
    let (mut whole, mut buffer, mut at) = (Hasher::default(), Vec::new(), 0);
    let mut is_full = true;
    for run in runs {
        let end = run.last().map_or(at, |(last, _)| last.range.end.min(size));
        buffer.resize((end - at) as usize, 0);
        file.read_into(at, &mut buffer)?;
        whole.update(&buffer);
        at = end;

        let mut rest = &buffer[..];
        is_full = run.iter().all(|(segment, copy)| {
            rest.split_off(..copy.len()) == Some(copy) && Digest::of(copy) == segment.digest
        });
        if !is_full {
            break;
        }
    }
    for block in blocks(at..size) {
        buffer.resize((block.end - block.start) as usize, 0);
        file.read_into(block.start, &mut buffer)?;
        whole.update(&buffer);
    }
    Ok(Agreement { is_full, sha256: Some(whole.finish()) })
}
