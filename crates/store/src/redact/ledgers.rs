//! Overwriting text in ledgers, and remembering where.

use std::ops::Range;

use rusqlite::params;
use tsuiki_core::{Digest, Edges};

use crate::sql::{RowExt, paged};
use crate::{Ledger, Result, Segment, Store};

/// New bytes for a segment.
#[derive(Debug)]
pub struct Overwritten<'a> {
    /// The segment as it was.
    pub segment: &'a Segment,
    /// The bytes that it had.
    pub old: &'a [u8],
    /// Those that it gets, which are as many.
    pub new: &'a [u8],
}

#[doc(hidden)]
impl Store {
    /// Gives segments of `ledger` new bytes, and notes where they differ. The ledger's public
    /// fields are saved too, and the caller reads it anew.
    pub fn overwrite_segments(&self, ledger: &Ledger, changes: &[Overwritten<'_>]) -> Result<()> {
        self.write(|| {
            for Overwritten { segment, old, new } in changes {
                let (digest, start) = (Digest::of(new), segment.range.start as i64);
                self.put_chunk(digest, new)?;
                let query = "UPDATE segments SET digest = ? WHERE ledger = ? AND offset = ?";
                self.execute(query, params![digest.0, ledger.id, start])?;
                for run in differences(old, new) {
                    self.execute(
                        "INSERT INTO redactions VALUES (?, ?, ?)
                         ON CONFLICT DO UPDATE SET length = max(length, excluded.length)",
                        [ledger.id, start + run.start as i64, run.len() as i64],
                    )?;
                }
            }
            let edges = Edges::read(ledger.mark(), |range| self.history_bytes(ledger, range))?;
            let query = "UPDATE ledgers SET edges = ?, stamp = NULL, token = ? WHERE id = ?";
            self.execute(query, params![edges.digest().0, ledger.token, ledger.id]).map(drop)
        })
    }

    /// The stretches of a ledger that redactions have overwritten, in order. Each lies within one
    /// segment. All else in the ledger, and its length, is as it was before them.
    pub fn redactions(&self, ledger: &Ledger) -> impl Iterator<Item = Result<Range<u64>>> {
        let id = ledger.id;
        let query = "SELECT offset, length FROM redactions
                     WHERE ledger = ? AND offset > ? ORDER BY offset LIMIT 512";
        paged(-1, move |after| {
            self.all(query, [id, after], |row| {
                Ok((row.get(0)?, row.size(0)?..row.size(0)? + row.size(1)?))
            })
        })
    }

    /// Deletes the chunks that no ledger has any more.
    pub fn drop_unused_chunks(&self) -> Result<()> {
        let query = "DELETE FROM chunks WHERE digest NOT IN (SELECT digest FROM segments)";
        self.write(|| self.execute(query, []).map(drop))
    }
}

/// The stretches in which two texts of one length differ. A few bytes that happen to agree, as
/// every other one does in UTF-16, do not end one.
pub fn differences(old: &[u8], new: &[u8]) -> Vec<Range<usize>> {
    let mut runs = Vec::<Range<usize>>::new();
    for at in (0..old.len()).filter(|&at| old[at] != new[at]) {
        match runs.last_mut() {
            Some(run) if at - run.end <= 4 => run.end = at + 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}
