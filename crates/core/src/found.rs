//! Reading entries back from a file, with no store to say what they should be.

use std::ops::Range;

use memchr::memmem;

use crate::entry::json;
use crate::entry::mark::{Openings, unindent_marks};
use crate::settle::{BLOCK, BlockReader};
use crate::{
    Body, Encoding, Entry, Format, FoundHeader, Header, Layout, Newline, Source, Style, Task,
};

/// No header is longer, in bytes: three labels, each spelled out at its longest in UTF-16.
const LONGEST_HEADER: u64 = 32 << 10;
/// No entry is longer. JSON in UTF-16 spells out a character of one byte in twelve.
const LONGEST_ENTRY: u64 = 13 * Body::MAX_LEN as u64;
/// No entry in another format is longer. Shift_JIS spells out a character of two bytes in seven.
const LONGEST_TEXT: u64 = 5 * Body::MAX_LEN as u64;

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
    /// The format that it is in.
    pub format: Format,
    /// The lines above its body.
    head_lines: usize,
    encoding: Encoding,
}

impl FoundEntry {
    /// Its body, up to the last blank line. It has the line ends and spelling of the file.
    /// That of a line of JSON that was cut short is empty.
    pub fn body<S: Source + ?Sized>(&self, source: &S) -> Result<String, S::Error> {
        let mut text = self.text(source)?;
        if self.format == Format::JsonLines {
            return Ok(text);
        }
        let blank_line = [text.rfind("\n\n"), text.rfind("\n\r\n")].into_iter().max().flatten();
        if let Some(at) = blank_line {
            text.truncate(at + 1);
        }
        Ok(unindent_marks(&text))
    }

    /// Whether its header has the id, title and session of `task`, as far as a header can.
    #[doc(hidden)]
    pub fn is_of(&self, task: &Task) -> bool {
        let FoundHeader { task: id, title, session, .. } = &self.header;
        Layout::ALL.into_iter().filter(|it| it.format() == self.format).any(|layout| {
            let style = Style::new(self.encoding, Newline::Lf, false).with_layout(layout);
            let spell = |label: &str| style.read_back(&FoundHeader::spelling_of(label));
            *id == spell(&task.id)
                && *title == spell(&task.title)
                && session.as_deref().unwrap_or("-")
                    == spell(task.session.as_deref().unwrap_or("-"))
        })
    }

    /// Whether this is an entry of the report with this `header` and `body`, whatever number and
    /// time it was given then.
    #[doc(hidden)]
    pub fn is_copy_of<S: Source + ?Sized>(
        &self,
        source: &S,
        header: Header<'_>,
        body: Body<'_>,
    ) -> Result<bool, S::Error> {
        let mut text = None;
        for layout in Layout::ALL.into_iter().filter(|it| it.format() == self.format) {
            let entry = Entry::new(
                header,
                body,
                Style::new(self.encoding, Newline::Lf, false).with_layout(layout),
            );
            let Some(mut own) = entry.read_back() else { continue };
            // A body in the original layout can hold the mark of another format.
            own.range.end = entry.bytes().len() as u64;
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
            let is_copy = match self.format {
                Format::JsonLines => *found == wanted,
                // An editor may have taken the blank line off the end of the file.
                _ => {
                    found.starts_with(&wanted) || Some(found.as_str()) == wanted.strip_suffix('\n')
                }
            };
            if is_copy {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// All that follows its header and heading, or in JSON Lines its body.
    fn text<S: Source + ?Sized>(&self, source: &S) -> Result<String, S::Error> {
        let Range { start, end } = self.range;
        let longest = if self.format == Format::JsonLines { LONGEST_ENTRY } else { LONGEST_TEXT };
        let bytes = source.read(start..end.min(start + longest))?;
        let text = self.encoding.decode_part(&bytes);
        Ok(match self.format {
            Format::JsonLines => json::body(&text).unwrap_or_default(),
            _ => text.splitn(self.head_lines + 1, '\n').nth(self.head_lines).unwrap_or("").into(),
        })
    }
}

impl Style {
    /// A label as it reads once it has been written in this style.
    fn read_back(self, label: &str) -> String {
        if self.layout != Layout::JsonLines {
            return self.encoding.decode_part(&self.encode(label.into())).into_owned();
        }
        // JSON escapes what the encoding lacks, so that comes back as it was.
        match self.encoding {
            Encoding::ShiftJis => crate::encoding::shift_jis::respell(label),
            _ => label.into(),
        }
    }
}

impl Entry {
    /// This entry as an [`EntryReader`] finds it.
    pub(crate) fn read_back(&self) -> Option<FoundEntry> {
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
    openings: Openings,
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
            openings: Openings::new(encoding),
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
        while !self.rest.is_empty() {
            let start = self.rest.start;
            let ahead = self.reader.peek_at_least(start, 1)?;
            let Some(offset) = self.openings.find(ahead) else {
                self.rest.start += ahead.len() as u64;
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
        let len = line_ends.find(|len| len % self.encoding.unit() == 0);
        let line = self.encoding.decode_part(&head[..len.unwrap_or(head.len())]);
        let line = line.trim_end_matches('\r');
        let Some(format) = Format::of_mark(line) else { return Ok(None) };
        let head_lines = match format {
            Format::JsonLines => 0,
            _ if len.is_none() => return Ok(None),
            Format::Text => 1 + usize::from(FoundHeader::announces_heading(line)),
            // The header, the heading and a blank line.
            Format::Markdown => 3,
        };
        Ok(FoundHeader::parse(line, format).map(|header| FoundEntry {
            header,
            range: at..self.rest.end,
            format,
            head_lines,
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
