//! Reading entries back from a file, with no store to say what they should be.

use std::ops::Range;

use memchr::memmem;

use crate::entry::{OPENING, unindent_headers};
use crate::settle::{BLOCK, BlockReader};
use crate::{Body, Encoding, Entry, FoundHeader, Header, Layout, Newline, Source, Style, Task};

/// No header line is longer, in bytes: three labels, each spelled out at its longest in UTF-16.
const LONGEST_HEADER: u64 = 16 << 10;
/// No body is longer in a file. Shift_JIS spells out a character of two bytes in seven.
const LONGEST_BODY: u64 = 4 * Body::MAX_LEN as u64;

/// An entry in a file.
///
/// Nothing marks the end of an entry, so it takes in any other text that follows it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FoundEntry {
    /// What its header says.
    pub header: FoundHeader,
    /// From its header to the next, or to the end of what was read.
    pub range: Range<u64>,
    body_start: u64,
    encoding: Encoding,
}

impl FoundEntry {
    /// Its body, up to the last blank line. It has the line ends and spelling of the file.
    pub fn body<S: Source + ?Sized>(&self, source: &S) -> Result<String, S::Error> {
        let mut text = self.text(source)?;
        let blank_line = [text.rfind("\n\n"), text.rfind("\n\r\n")].into_iter().max().flatten();
        if let Some(at) = blank_line {
            text.truncate(at + 1);
        }
        Ok(unindent_headers(&text))
    }

    /// Whether its header has the id, title and session of `task`, as far as a header can.
    pub fn is_of(&self, task: &Task) -> bool {
        let spell = |label: &str| {
            let on_one_line = FoundHeader::spelling_of(label);
            self.encoding.decode_part(&self.encoding.encode(&on_one_line)).into_owned()
        };
        let FoundHeader { task: id, title, session, .. } = &self.header;
        *id == spell(&task.id)
            && *title == spell(&task.title)
            && session.as_deref().unwrap_or("-") == spell(task.session.as_deref().unwrap_or("-"))
    }

    /// Whether this is an entry of the report with this `header` and `body`, whatever number and
    /// time it was given then.
    pub fn is_copy_of<S: Source + ?Sized>(
        &self,
        source: &S,
        header: Header<'_>,
        body: Body<'_>,
    ) -> Result<bool, S::Error> {
        let mut text = None;
        for layout in Layout::ALL {
            let entry = Entry::new(
                header,
                body,
                Style::new(self.encoding, Newline::Lf, false).with_layout(layout),
            );
            let Some(own) = entry.read_back() else { continue };
            let FoundHeader { at, report, .. } = self.header;
            if (FoundHeader { at, report, ..own.header.clone() }) != self.header {
                continue;
            }
            let found = match &text {
                Some(text) => text,
                None => text.insert(self.text(source)?.replace('\r', "")),
            };
            let Ok(wanted) = own.text(entry.bytes());
            let wanted = wanted.replace('\r', "");
            // An editor may have taken the blank line off the end of the file.
            if found.starts_with(&wanted) || Some(found.as_str()) == wanted.strip_suffix('\n') {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// All that follows the header line.
    fn text<S: Source + ?Sized>(&self, source: &S) -> Result<String, S::Error> {
        let bytes =
            source.read(self.body_start..self.range.end.min(self.body_start + LONGEST_BODY))?;
        Ok(self.encoding.decode_part(&bytes).into_owned())
    }
}

impl Entry {
    /// This entry as an [`EntryReader`] finds it.
    pub fn read_back(&self) -> Option<FoundEntry> {
        let bytes = self.bytes();
        let Ok(found) =
            EntryReader::new(bytes, 0..bytes.len() as u64, self.style().encoding).next()?;
        Some(found)
    }
}

/// Finds the entries that start in a range of a file, in order and in bounded memory.
///
/// An entry starts with a header at the start of a line, and no body can hold such a line.
#[derive(Debug)]
pub struct EntryReader<'a, S: ?Sized> {
    source: &'a S,
    reader: BlockReader<'a, S>,
    encoding: Encoding,
    opening: memmem::Finder<'static>,
    line_end: Vec<u8>,
    /// What is still to be searched.
    rest: Range<u64>,
    /// The last entry found, which ends where the next begins.
    open: Option<FoundEntry>,
}

impl<'a, S: Source + ?Sized> EntryReader<'a, S> {
    /// Reads `range` of `source`, which is text in `encoding`.
    pub fn new(source: &'a S, range: Range<u64>, encoding: Encoding) -> Self {
        Self {
            source,
            reader: BlockReader::new(source, range.end),
            encoding,
            opening: memmem::Finder::new(&encoding.encode(OPENING)).into_owned(),
            line_end: encoding.encode("\n").into_owned(),
            rest: range,
            open: None,
        }
    }

    fn next_entry(&mut self) -> Result<Option<FoundEntry>, S::Error> {
        while let Some(at) = self.next_opening()? {
            if let Some(next) = self.entry_at(at)?
                && let Some(mut ended) = self.open.replace(next)
            {
                ended.range.end = at;
                return Ok(Some(ended));
            }
        }
        Ok(self.open.take())
    }

    /// The next place at which a line starts as a header does.
    fn next_opening(&mut self) -> Result<Option<u64>, S::Error> {
        let width = self.opening.needle().len();
        while self.rest.start + width as u64 <= self.rest.end {
            let start = self.rest.start;
            let ahead = self.reader.peek_at_least(start, width as u64)?;
            let Some(offset) = self.opening.find(ahead) else {
                // Stop short of the block's end, since an opening may span two blocks.
                self.rest.start += (ahead.len() + 1 - width) as u64;
                continue;
            };
            let at = start + offset as u64;
            self.rest.start = at + 1;
            let starts_line = match offset {
                4.. => ahead[..offset].ends_with(&self.line_end),
                _ => {
                    let before = self.source.read(at.saturating_sub(4)..at)?;
                    at == 0 || before == self.encoding.bom() || before.ends_with(&self.line_end)
                }
            };
            if starts_line && at.is_multiple_of(self.encoding.unit() as u64) {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    fn entry_at(&mut self, at: u64) -> Result<Option<FoundEntry>, S::Error> {
        const { assert!(LONGEST_HEADER <= BLOCK) };
        let head = self.reader.peek(at, LONGEST_HEADER)?;
        let mut line_ends = memmem::find_iter(head, &self.line_end);
        let Some(len) = line_ends.find(|len| len % self.encoding.unit() == 0) else {
            return Ok(None);
        };
        let line = self.encoding.decode_part(&head[..len]);
        Ok(FoundHeader::parse(line.trim_end_matches('\r')).map(|header| FoundEntry {
            header,
            range: at..self.rest.end,
            body_start: at + (len + self.line_end.len()) as u64,
            encoding: self.encoding,
        }))
    }
}

impl<S: Source + ?Sized> Iterator for EntryReader<'_, S> {
    type Item = Result<FoundEntry, S::Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_entry().transpose()
    }
}

#[cfg(test)]
mod tests;
