//! Reading the bytes that a ledger confirms.

use std::ops::Range;

use rusqlite::Row;
use tsuiki_core::{Digest, ReportId, Style};

use crate::sql::{RowExt, corrupt, paged};
use crate::{Ledger, Result, Store};

/// A stretch of a file: one entry, or a chunk of adopted text.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Segment {
    /// Where it stands.
    pub range: Range<u64>,
    /// The digest of its bytes.
    pub digest: Digest,
    /// If it is an entry, the report and how it was rendered.
    pub entry: Option<(ReportId, Style)>,
}

fn read_segment(row: &Row<'_>) -> rusqlite::Result<Segment> {
    let report = row.get::<_, Option<i64>>(3)?.map(ReportId);
    let range = row.size(0)?..row.size(0)? + row.size(1)?;
    Ok(Segment { range, digest: Digest(row.get(2)?), entry: report.zip(row.style(4)?) })
}

impl Store {
    /// A ledger's segments in order, from the one that holds byte `from`.
    pub fn segments(
        &self,
        ledger: &Ledger,
        from: u64,
    ) -> Result<impl Iterator<Item = Result<Segment>>> {
        let id = ledger.id;
        let query = "SELECT offset FROM segments WHERE ledger = ? AND offset <= ? ORDER BY offset DESC LIMIT 1";
        let start: Option<i64> = self.first(query, [id, from as i64], |row| row.get(0))?;
        let segments = paged(start.unwrap_or(0) - 1, move |after| {
            self.all(
                "SELECT offset, length, digest, report, style FROM segments
                 WHERE ledger = ? AND offset > ? ORDER BY offset LIMIT 512",
                [id, after],
                |row| Ok((row.get(0)?, read_segment(row)?)),
            )
        });
        Ok(segments.filter(move |segment| !segment.as_ref().is_ok_and(|it| it.range.end <= from)))
    }

    /// Where a report stands in a ledger.
    pub fn segment_of(&self, ledger: &Ledger, report: ReportId) -> Result<Option<Segment>> {
        self.first(
            "SELECT offset, length, digest, report, style FROM segments INDEXED BY segments_by_report
             WHERE report = ? AND ledger = ?",
            [report.0, ledger.id],
            read_segment,
        )
    }

    /// A segment's bytes, checked against its digest.
    pub fn segment_bytes(&self, segment: &Segment) -> Result<Vec<u8>> {
        let Segment { range, digest, entry } = segment;
        let bytes = match *entry {
            Some((report, style)) => {
                let len = (range.end - range.start) as usize;
                self.entry(report, style)?.bytes().get(..len).map(<[u8]>::to_vec)
            }
            None => self
                .first("SELECT bytes FROM chunks WHERE digest = ?", [digest.0], |row| row.get(0))?,
        };
        let bytes = bytes.filter(|bytes| Digest::of(bytes) == *digest);
        bytes.ok_or_else(|| corrupt(format_args!("bytes {range:?} of a file")))
    }
}
