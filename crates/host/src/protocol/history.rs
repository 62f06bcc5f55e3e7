//! A ledger's confirmed bytes, read and compared in bounded memory.

use std::cell::RefCell;
use std::ops::Range;

use tsuiki_append::ReportFile;
use tsuiki_core::{Entry, Hasher, ReportId, Source};
use tsuiki_store::{ErrorKind, Ledger, Segment, Store};

use crate::home::Pass;
use crate::{Error, Result};

/// The most that is read from a file at once.
pub(crate) const BLOCK: u64 = 256 << 10;

/// `range`, cut into reads of at most [`BLOCK`] bytes.
pub(crate) fn blocks(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    range.clone().step_by(BLOCK as usize).map(move |start| start..range.end.min(start + BLOCK))
}

/// The bytes that a file should start with.
#[derive(Clone, Copy)]
pub(crate) struct History<'a> {
    pub(crate) store: &'a Store,
    pub(crate) ledger: &'a Ledger,
}

impl<'a> History<'a> {
    /// The bytes from `start` on, a segment at a time.
    pub(crate) fn bytes_from(
        self,
        start: u64,
    ) -> Result<impl Iterator<Item = Result<Vec<u8>>> + 'a> {
        Ok(self.store.segments(self.ledger, start)?.map(move |segment| {
            let segment = segment?;
            let mut bytes = self.store.segment_bytes(&segment)?;
            bytes.drain(..start.saturating_sub(segment.range.start) as usize);
            Ok(bytes)
        }))
    }

    pub(crate) fn read(self, range: Range<u64>) -> Result<Vec<u8>> {
        let len = (range.end - range.start) as usize;
        let mut bytes = Vec::new();
        for part in self.bytes_from(range.start)? {
            let part = part?;
            bytes.extend_from_slice(&part[..part.len().min(len - bytes.len())]);
            if bytes.len() == len {
                break;
            }
        }
        Ok(bytes)
    }

    /// The first segment that a file of `size` bytes does not have in its place.
    pub(crate) fn first_difference(
        self,
        file: &ReportFile,
        size: u64,
        mut pass: Pass<'_>,
    ) -> Result<Option<Segment>> {
        let end = size.min(self.ledger.mark());
        let mut buffer = vec![0; end.min(BLOCK) as usize];
        // The part of the file that is in `buffer`.
        let mut buffered = 0..0;
        for segment in self.store.segments(self.ledger, 0)? {
            let segment = segment?;
            if segment.range.end > end {
                return Ok(Some(segment));
            }
            let (mut hasher, mut at) = (Hasher::default(), segment.range.start);
            while at < segment.range.end {
                if !buffered.contains(&at) {
                    buffered = at..end.min(at + BLOCK);
                    file.read_into(at, &mut buffer[..(buffered.end - at) as usize])?;
                    pass.reach(at);
                }
                let upto = buffered.end.min(segment.range.end);
                hasher.update(
                    &buffer[(at - buffered.start) as usize..(upto - buffered.start) as usize],
                );
                at = upto;
            }
            if hasher.finish() != segment.digest {
                return Ok(Some(segment));
            }
        }
        Ok(None)
    }

    /// How many of its first bytes a file of `size` bytes shares with this history.
    pub(crate) fn common_prefix(self, file: &ReportFile, size: u64, pass: Pass<'_>) -> Result<u64> {
        let Some(segment) = self.first_difference(file, size, pass)? else {
            return Ok(self.ledger.mark());
        };
        let Range { start, end } = segment.range;
        let (wanted, found) =
            (self.store.segment_bytes(&segment)?, file.read(start..end.min(size))?);
        Ok(start + wanted.iter().zip(&found).take_while(|(a, b)| a == b).count() as u64)
    }
}

/// A history to read in small steps. The store gives only whole segments, which may be many
/// times as long, so this keeps those of the last read.
pub(crate) struct CachedHistory<'a> {
    pub(super) history: History<'a>,
    kept: RefCell<Kept>,
}

#[derive(Default)]
struct Kept {
    range: Range<u64>,
    bytes: Vec<u8>,
}

impl<'a> CachedHistory<'a> {
    pub(crate) fn new(history: History<'a>) -> Self {
        Self { history, kept: RefCell::default() }
    }

    /// The whole segments that `range` touches.
    fn fetch(&self, range: &Range<u64>) -> Result<Kept> {
        let History { store, ledger } = self.history;
        let mut kept = Kept { range: range.start..range.start, bytes: Vec::new() };
        for segment in store.segments(ledger, range.start)? {
            let segment = segment?;
            if segment.range.start >= range.end {
                break;
            }
            kept.range = kept.range.start.min(segment.range.start)..segment.range.end;
            kept.bytes.append(&mut store.segment_bytes(&segment)?);
        }
        Ok(kept)
    }
}

impl Source for CachedHistory<'_> {
    type Error = Error;

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut kept = self.kept.borrow_mut();
        if range.start < kept.range.start || range.end > kept.range.end {
            // With a margin, for a reader that looks a few bytes back or goes on in short steps.
            *kept = self.fetch(&(range.start.saturating_sub(4)..range.end + BLOCK))?;
        }
        let at = |offset: u64| (offset.min(kept.range.end) - kept.range.start) as usize;
        Ok(kept.bytes[at(range.start)..at(range.end)].to_vec())
    }
}

/// A file to settle. With an `earlier` history it is one that people have edited: the entries of
/// that history count too, and so do entries whose line ends were converted.
pub(crate) struct FileSource<'a> {
    pub(crate) file: &'a ReportFile,
    pub(crate) planned: &'a [Entry],
    pub(crate) earlier: Option<History<'a>>,
}

impl<'a> FileSource<'a> {
    /// The file alone, with no entries to look for.
    pub(super) fn plain(file: &'a ReportFile) -> Self {
        Self { file, planned: &[], earlier: None }
    }
}

impl Source for FileSource<'_> {
    type Error = Error;

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        Ok(self.file.read(range)?)
    }

    fn alternatives(&self, report: ReportId) -> Result<Vec<Entry>> {
        let Some(History { store, ledger }) = self.earlier else { return Ok(Vec::new()) };
        let style = match self.planned.iter().find(|entry| entry.report() == report) {
            Some(entry) => entry.style(),
            None => match store.segment_of(ledger, report)?.and_then(|segment| segment.entry) {
                Some((_, style)) => style,
                None => return Ok(Vec::new()),
            },
        };

        let mut entries = Vec::new();
        for style in style.with_any_line_ends() {
            match store.entry(report, style) {
                Ok(entry) => entries.push(entry),
                // The report has rotted, and the file's text of it is adopted as any other.
                Err(error) if error.kind() == ErrorKind::Broken => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(entries)
    }
}
