//! Settling: telling planned entries from everything else in the unconfirmed part of a file.

mod reader;

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::ops::Range;

pub(crate) use self::reader::BlockReader;
use crate::entry::mark::Openings;
use crate::{Encoding, Entry, Header, ReportId, Style};

/// The most that is read at once, and the longest [`Piece::Foreign`].
pub(crate) const BLOCK: u64 = 256 << 10;
/// The report number ends within this many characters of the start of any header.
const HEADER_PEEK: usize = 72;
/// After this many headers that name a report and start no copy of it, the rest are foreign text.
/// Each costs a rendering of the report, and a text may be made of nothing else.
const MAX_FALSE_HEADERS: u8 = 8;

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
    openings: Openings,
    /// Planned entries not found yet, in the order they were to be written.
    missing: VecDeque<&'a Entry>,
    /// By report, how many headers started none of its [alternatives](Source::alternatives).
    false_headers: HashMap<ReportId, u8>,
    /// Whether the file can still be appended to, which [`Piece::Unfinished`] needs.
    may_finish: bool,
    /// Everything before this offset has been returned as pieces.
    returned: u64,
    /// `returned..scanned` is known to be foreign, and `scanned..end` is still to be looked at.
    scanned: u64,
    end: u64,
    /// The piece that starts at `scanned`. It waits until the foreign text before it is returned.
    found: Option<Found>,
    reader: BlockReader<'a, S>,
}

#[derive(Debug)]
struct Found {
    piece: Piece,
    /// The offset just after it.
    end: u64,
}

impl<'a, S: Source + ?Sized> Settler<'a, S> {
    /// Looks for `planned` in `range` of `source`, which is text in `encoding`.
    pub fn new(source: &'a S, range: Range<u64>, encoding: Encoding, planned: &'a [Entry]) -> Self {
        Self {
            source,
            encoding,
            openings: Openings::new(encoding),
            missing: planned.iter().collect(),
            false_headers: HashMap::new(),
            may_finish: true,
            returned: range.start,
            scanned: range.start,
            end: range.end,
            found: None,
            reader: BlockReader::new(source, range.end),
        }
    }

    /// For a file that will not be written again: nothing is [`Piece::Unfinished`].
    #[must_use]
    pub fn closed(self) -> Self {
        Self { may_finish: false, ..self }
    }

    fn next_piece(&mut self) -> Result<Option<Piece>, S::Error> {
        self.scan()?;
        if self.returned < self.scanned {
            let len = BLOCK.min(self.scanned - self.returned);
            let start = self.returned;
            self.returned += len;
            return Ok(Some(Piece::Foreign(self.reader.peek(start, len)?.to_vec())));
        }
        let Some(Found { piece, end }) = self.found.take() else { return Ok(None) };
        self.returned = end;
        self.scanned = match piece {
            // Its bytes come next, as foreign text. Step over its header so as not to find it again.
            Piece::Cut(_) => end + 1,
            _ => end,
        };
        Ok(Some(piece))
    }

    /// Scans until it finds a piece, has passed a block of foreign text, or reaches the end.
    fn scan(&mut self) -> Result<(), S::Error> {
        while self.found.is_none()
            && self.scanned < self.end
            && self.scanned - self.returned < BLOCK
        {
            if self.seek_opening()? {
                match self.piece_at(self.scanned)? {
                    Some(found) => self.found = Some(found),
                    None => self.scanned += 1,
                }
            }
        }
        Ok(())
    }

    /// Moves `scanned` forward, and returns true if a header may start there.
    fn seek_opening(&mut self) -> Result<bool, S::Error> {
        let ahead = self.reader.peek_at_least(self.scanned, 1)?;
        let offset = self.openings.find(ahead);
        self.scanned += offset.unwrap_or(ahead.len()) as u64;
        Ok(offset.is_some())
    }

    /// The piece that starts at `at`, or `None` if the text there is foreign.
    fn piece_at(&mut self, at: u64) -> Result<Option<Found>, S::Error> {
        let named = self.report_named_at(at)?;
        let planned = match named {
            Some(report) => self.missing.iter().find(|entry| entry.report() == report).copied(),
            // The header may have been cut before its number. Entries are written in order and at
            // the start of a line, so it can only be the first one that is missing.
            None if !self.missing.is_empty() && self.starts_line(at)? => Some(self.missing[0]),
            None => None,
        };
        let mut cut = None;
        if let Some(entry) = planned {
            let report = entry.report();
            let matched = self.matching_len(at, entry)?;
            let text_ends_within = matched < entry.bytes().len() && at + matched as u64 == self.end;
            if self.may_finish && text_ends_within {
                let rest = entry.bytes()[matched..].to_vec();
                return Ok(Some(Found {
                    piece: Piece::Unfinished { report, rest },
                    end: self.end,
                }));
            }
            if matched >= entry.len_without_blank_line() {
                return Ok(Some(self.mark_found(at, entry, matched)));
            }
            // The opening alone could be anyone's.
            if matched > entry.style().layout.format().opening().len() * self.encoding.unit() {
                cut = Some(Found { piece: Piece::Cut(report), end: at });
            }
        }
        if let Some(report) = named
            && self.false_headers.get(&report) != Some(&MAX_FALSE_HEADERS)
        {
            let alternatives = self.source.alternatives(report)?;
            for entry in &alternatives {
                let matched = self.matching_len(at, entry)?;
                if matched >= entry.len_without_blank_line() {
                    return Ok(Some(self.mark_found(at, entry, matched)));
                }
            }
            if !alternatives.is_empty() {
                *self.false_headers.entry(report).or_default() += 1;
            }
        }
        Ok(cut)
    }

    /// The report number in the header at `at`, if there is one.
    fn report_named_at(&mut self, at: u64) -> Result<Option<ReportId>, S::Error> {
        let head = self.reader.peek(at, (HEADER_PEEK * self.encoding.unit()) as u64)?;
        // Malformed bytes do not matter here: `head` may well end within a character.
        let (Ok(text) | Err(text)) = self.encoding.decode(head);
        Ok(Header::report_in(&text))
    }

    /// Takes `entry` off the missing list, and returns its piece.
    fn mark_found(&mut self, at: u64, entry: &Entry, matched: usize) -> Found {
        let report = entry.report();
        if let Some(index) = self.missing.iter().position(|entry| entry.report() == report) {
            self.missing.remove(index);
        }
        let has_blank_line = matched == entry.bytes().len();
        let len = if has_blank_line { matched } else { entry.len_without_blank_line() };
        let bytes = entry.bytes()[..len].to_vec();
        Found { piece: Piece::Entry { report, style: entry.style(), bytes }, end: at + len as u64 }
    }

    /// How many of the entry's first bytes are in the text at `at`.
    fn matching_len(&mut self, at: u64, entry: &Entry) -> Result<usize, S::Error> {
        let mut matched = 0;
        for wanted in entry.bytes().chunks(BLOCK as usize / 2) {
            let found = self.reader.peek(at + matched as u64, wanted.len() as u64)?;
            if found != wanted {
                return Ok(matched + found.iter().zip(wanted).take_while(|(a, b)| a == b).count());
            }
            matched += wanted.len();
        }
        Ok(matched)
    }

    fn starts_line(&self, at: u64) -> Result<bool, S::Error> {
        let before = self.source.read(at.saturating_sub(4)..at)?;
        Ok(at == 0
            || before == self.encoding.bom()
            || before.ends_with(&self.encoding.encode("\n")))
    }
}

impl<S: Source + ?Sized> Iterator for Settler<'_, S> {
    type Item = Result<Piece, S::Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_piece().transpose()
    }
}

#[cfg(test)]
mod tests;
