//! Reading and healing the bytes that a ledger confirms.

use std::ops::Range;

use rusqlite::{Row, params};
use tsuiki_core::{Digest, ReportId, Style};

use crate::sql::{RowExt, corrupt, paged};
use crate::{ErrorKind, Ledger, Result, Store};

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
        let bytes = self.sound_bytes(segment)?;
        bytes.ok_or_else(|| corrupt(format_args!("bytes {:?} of a file", segment.range)))
    }

    /// Whether [`Store::segment_bytes`] would succeed.
    #[doc(hidden)]
    pub fn has_segment(&self, segment: &Segment) -> Result<bool> {
        Ok(self.sound_bytes(segment)?.is_some())
    }

    /// Takes a segment's `bytes` from its file, in place of those that have gone bad. Returns
    /// whether that mended anything.
    #[doc(hidden)]
    pub fn heal_segment(&self, segment: &Segment, bytes: &[u8]) -> Result<bool> {
        self.write(|| {
            let has_new_body = self.heal_body(segment, bytes)?;
            if self.has_segment(segment)? {
                return Ok(has_new_body);
            }
            // Not every entry tells what its report was, but its bytes are all that a restore needs.
            self.put_chunk(segment.digest, bytes)?;
            Ok(true)
        })
    }

    /// A report's segments in all ledgers, each with its bytes. Bad ones are left out.
    #[doc(hidden)]
    pub fn entries_in_ledgers(&self, report: ReportId) -> Result<Vec<(Segment, Vec<u8>)>> {
        let query = "SELECT offset, length, digest, report, style FROM segments WHERE report = ?";
        let mut entries = Vec::new();
        for segment in self.all(query, [report.0], read_segment)? {
            entries.extend(self.sound_bytes(&segment)?.map(|bytes| (segment, bytes)));
        }
        Ok(entries)
    }

    /// The bytes in `range` of a ledger, with zeros for those of a bad segment.
    pub(crate) fn history_bytes(&self, ledger: &Ledger, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for segment in self.segments(ledger, range.start)? {
            let segment = segment?;
            let Range { start, end } = segment.range;
            if start >= range.end {
                break;
            }
            let whole = self.sound_bytes(&segment)?.unwrap_or(vec![0; (end - start) as usize]);
            let (from, to) = (range.start.max(start) - start, range.end.min(end) - start);
            bytes.extend_from_slice(&whole[from as usize..to as usize]);
        }
        Ok(bytes)
    }

    pub(crate) fn put_chunk(&self, digest: Digest, bytes: &[u8]) -> Result<()> {
        let query = "INSERT INTO chunks VALUES (?1, ?2)
                     ON CONFLICT DO UPDATE SET bytes = ?2 WHERE bytes IS NOT ?2";
        self.execute(query, params![digest.0, bytes]).map(drop)
    }

    /// As [`Store::segment_bytes`], with `None` for a bad one.
    #[doc(hidden)]
    pub fn sound_bytes(&self, segment: &Segment) -> Result<Option<Vec<u8>>> {
        let is_sound = |bytes: &Vec<u8>| Digest::of(bytes) == segment.digest;
        match self.rendered(segment)?.filter(is_sound) {
            Some(bytes) => Ok(Some(bytes)),
            None => Ok(self.chunk(segment)?.filter(is_sound)),
        }
    }

    /// A segment's bytes as they now read. The caller must check them against its digest.
    #[doc(hidden)]
    pub fn unchecked_bytes(&self, segment: &Segment) -> Result<Option<Vec<u8>>> {
        // An entry has a chunk only where its report no longer renders to its bytes.
        match self.chunk(segment)? {
            Some(bytes) => Ok(Some(bytes)),
            None => self.rendered(segment),
        }
    }

    fn rendered(&self, Segment { range, entry, .. }: &Segment) -> Result<Option<Vec<u8>>> {
        let Some((report, style)) = *entry else { return Ok(None) };
        let (entry, len) = (unless_broken(self.entry(report, style))?, range.end - range.start);
        Ok(entry.and_then(|entry| entry.bytes().get(..len as usize).map(<[u8]>::to_vec)))
    }

    fn chunk(&self, segment: &Segment) -> Result<Option<Vec<u8>>> {
        let query = "SELECT bytes FROM chunks WHERE digest = ?";
        Ok(unless_broken(self.first(query, [segment.digest.0], |row| row.get(0)))?.flatten())
    }
}

fn unless_broken<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == ErrorKind::Broken => Ok(None),
        Err(error) => Err(error),
    }
}
