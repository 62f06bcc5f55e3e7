//! Settling: telling planned entries from everything else in the unconfirmed part of a file.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::ops::Range;

use memchr::memmem;

use crate::entry::OPENING;
use crate::{Encoding, Entry, Header, ReportId, Style};

/// The most that is read at once, and the longest [`Piece::Foreign`].
const BLOCK: u64 = 256 << 10;
/// Characters enough to reach past the report number in any header.
const HEADER_PEEK: usize = 56;

/// The text being settled.
pub trait Source {
    /// Why reading can fail.
    type Error;

    /// Exactly the bytes in `range`.
    fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Self::Error>;

    /// Other bytes that count as `report`, which is asked for when a header names it and no
    /// planned entry matches. This is how entries are found again in an edited file.
    fn alternatives(&self, report: ReportId) -> Result<Vec<Entry>, Self::Error> {
        let _ = report;
        Ok(Vec::new())
    }
}

impl Source for [u8] {
    type Error = Infallible;

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Infallible> {
        Ok(self[range.start as usize..range.end as usize].to_vec())
    }
}

/// One finding of a [`Settler`]. The pieces that have bytes follow each other without gaps.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Piece {
    /// A whole entry, with or without its closing blank line.
    Entry {
        /// Its report.
        report: ReportId,
        /// How it was rendered.
        style: Style,
        /// Its bytes in the text.
        bytes: Vec<u8>,
    },
    /// Someone else's text, or a crash's debris.
    Foreign(Vec<u8>),
    /// The foreign text that comes next holds an incomplete copy of this report.
    Cut(ReportId),
    /// The text ends within a planned entry. Always the last piece.
    Unfinished {
        /// Its report.
        report: ReportId,
        /// The bytes that would finish it.
        rest: Vec<u8>,
    },
}

/// Splits a range of text into [`Piece`]s, in bounded memory. A planned entry that is not among
/// them is not in the text.
#[derive(Debug)]
pub struct Settler<'a, S: ?Sized> {
    source: &'a S,
    encoding: Encoding,
    /// Planned entries not found yet, in the order they were to be written.
    missing: VecDeque<&'a Entry>,
    may_finish: bool,
    /// `done..scanned` is known to be foreign, and `scanned..end` is still to be looked at.
    done: u64,
    scanned: u64,
    end: u64,
    /// The piece that starts at `scanned`, and where it ends.
    found: Option<(Piece, u64)>,
    block: (u64, Vec<u8>),
}

impl<'a, S: Source + ?Sized> Settler<'a, S> {
    /// Looks for `planned` in `range` of `source`, which is text in `encoding`.
    pub fn new(source: &'a S, range: Range<u64>, encoding: Encoding, planned: &'a [Entry]) -> Self {
        Self {
            source,
            encoding,
            missing: planned.iter().collect(),
            may_finish: true,
            done: range.start,
            scanned: range.start,
            end: range.end,
            found: None,
            block: (0, Vec::new()),
        }
    }

    /// For a file that will not be written again: nothing is [`Piece::Unfinished`].
    #[must_use]
    pub fn closed(self) -> Self {
        Self { may_finish: false, ..self }
    }

    fn step(&mut self) -> Result<Option<Piece>, S::Error> {
        while self.found.is_none() && self.scanned < self.end && self.scanned - self.done < BLOCK {
            if self.seek_opening()? {
                self.found = self.judge(self.scanned)?;
                self.scanned += u64::from(self.found.is_none());
            }
        }
        if self.done < self.scanned {
            let range = self.done..self.scanned.min(self.done + BLOCK);
            self.done = range.end;
            return Ok(Some(Piece::Foreign(
                self.peek(range.start, range.end - range.start)?.to_vec(),
            )));
        }
        Ok(self.found.take().map(|(piece, end)| {
            self.done = end;
            // A cut copy takes no bytes of its own, and must not be judged again.
            self.scanned = end + u64::from(matches!(piece, Piece::Cut(_)));
            piece
        }))
    }

    /// Moves `scanned` forward, and returns true if a header may start there.
    fn seek_opening(&mut self) -> Result<bool, S::Error> {
        let opening = self.encoding.encode(OPENING);
        let (at, width) = (self.scanned, opening.len() as u64);
        if self.end - at < width {
            return Ok(true);
        }
        let ahead = self.ahead(at, width)?;
        let hit = memmem::find(ahead, &opening);
        self.scanned += hit.unwrap_or(ahead.len() + 1 - opening.len()) as u64;
        Ok(hit.is_some())
    }

    /// The piece that starts at `at`, and where it ends.
    fn judge(&mut self, at: u64) -> Result<Option<(Piece, u64)>, S::Error> {
        let encoding = self.encoding;
        let head = self.peek(at, (HEADER_PEEK * encoding.unit()) as u64)?;
        let named = Header::report_in(&encoding.decode(head).unwrap_or_else(|lossy| lossy));
        let planned = match named {
            Some(report) => self.missing.iter().find(|entry| entry.report() == report).copied(),
            // Too little is left to tell whose header it was. Ours starts a line and comes in order.
            None if !self.missing.is_empty() && self.starts_line(at)? => Some(self.missing[0]),
            None => None,
        };
        let mut cut = None;
        if let Some(entry) = planned {
            let (report, shared) = (entry.report(), self.shared(at, entry)?);
            if self.may_finish && shared < entry.bytes().len() && at + shared as u64 == self.end {
                let rest = entry.bytes()[shared..].to_vec();
                return Ok(Some((Piece::Unfinished { report, rest }, self.end)));
            }
            if shared >= entry.essential_len() {
                return Ok(Some(self.take(at, entry, shared)));
            }
            cut = (shared > OPENING.len() * encoding.unit()).then_some((Piece::Cut(report), at));
        }
        if let Some(report) = named {
            for entry in self.source.alternatives(report)? {
                let shared = self.shared(at, &entry)?;
                if shared >= entry.essential_len() {
                    return Ok(Some(self.take(at, &entry, shared)));
                }
            }
        }
        Ok(cut)
    }

    fn take(&mut self, at: u64, entry: &Entry, shared: usize) -> (Piece, u64) {
        let (report, style) = (entry.report(), entry.style());
        if let Some(index) = self.missing.iter().position(|entry| entry.report() == report) {
            self.missing.remove(index);
        }
        let len = if shared == entry.bytes().len() { shared } else { entry.essential_len() };
        (Piece::Entry { report, style, bytes: entry.bytes()[..len].to_vec() }, at + len as u64)
    }

    /// How many of the entry's first bytes stand at `at`.
    fn shared(&mut self, at: u64, entry: &Entry) -> Result<usize, S::Error> {
        let mut shared = 0;
        for wanted in entry.bytes().chunks(BLOCK as usize / 2) {
            let found = self.peek(at + shared as u64, wanted.len() as u64)?;
            if found != wanted {
                return Ok(shared + found.iter().zip(wanted).take_while(|(a, b)| a == b).count());
            }
            shared += wanted.len();
        }
        Ok(shared)
    }

    fn starts_line(&self, at: u64) -> Result<bool, S::Error> {
        let before = self.source.read(at.saturating_sub(4)..at)?;
        Ok(at == 0
            || before == self.encoding.bom()
            || before.ends_with(&self.encoding.encode("\n")))
    }

    /// The `len` bytes at `at`, or fewer at the end. `len` is at most [`BLOCK`].
    fn peek(&mut self, at: u64, len: u64) -> Result<&[u8], S::Error> {
        let ahead = self.ahead(at, len)?;
        Ok(&ahead[..ahead.len().min(len as usize)])
    }

    /// As [`Self::peek`], with whatever else is already in memory.
    fn ahead(&mut self, at: u64, len: u64) -> Result<&[u8], S::Error> {
        let (start, bytes) = &self.block;
        if at < *start || self.end.min(at + len) > start + bytes.len() as u64 {
            self.block = (at, self.source.read(at..self.end.min(at + BLOCK))?);
        }
        Ok(&self.block.1[(at - self.block.0) as usize..])
    }
}

impl<S: Source + ?Sized> Iterator for Settler<'_, S> {
    type Item = Result<Piece, S::Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.step().transpose()
    }
}

#[cfg(test)]
mod tests;
