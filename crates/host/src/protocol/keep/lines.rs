//! Reading bytes as lines of text, in bounded memory.

use tsuiki_core::{Body, Encoding};

use crate::Result;

/// A longer line is split. It could not be part of a report anyway.
const LONGEST: usize = 2 * Body::MAX_LEN;

/// Lines, each with its line end. What cannot be decoded becomes U+FFFD.
pub(super) struct Lines<'a> {
    parts: Box<dyn Iterator<Item = Result<Vec<u8>>> + 'a>,
    encoding: Encoding,
    buffer: Vec<u8>,
    /// Where the next line starts in `buffer`.
    start: usize,
}

impl<'a> Lines<'a> {
    pub(super) fn new(
        parts: impl Iterator<Item = Result<Vec<u8>>> + 'a,
        encoding: Encoding,
    ) -> Self {
        Self { parts: Box::new(parts.fuse()), encoding, buffer: Vec::new(), start: 0 }
    }

    /// The length of the next line, if its end is in the buffer. None ends in the first `searched`.
    fn line_len(&self, searched: usize) -> Option<usize> {
        let rest = &self.buffer[self.start..];
        let mut feeds = memchr::memchr_iter(b'\n', &rest[searched..]).map(|at| searched + at);
        let end = match self.encoding {
            Encoding::Utf16Le => {
                feeds.find(|at| at % 2 == 0 && rest.get(at + 1) == Some(&0)).map(|at| at + 2)
            }
            _ => feeds.next().map(|at| at + 1),
        };
        end.or((rest.len() >= LONGEST).then_some(LONGEST))
    }

    fn take_line(&mut self, len: usize) -> String {
        let bytes = &self.buffer[self.start..self.start + len];
        self.start += len;
        // Someone may have added lines in UTF-8 to a Shift_JIS file, or the other way round.
        let encoding = match self.encoding {
            Encoding::Utf16Le => Encoding::Utf16Le,
            _ if str::from_utf8(bytes).is_ok() => Encoding::Utf8,
            _ if Encoding::suggest(bytes) == Some(Encoding::ShiftJis) => Encoding::ShiftJis,
            usual => usual,
        };
        let (Ok(text) | Err(text)) = encoding.decode(bytes);
        text.into_owned()
    }
}

impl Iterator for Lines<'_> {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut searched = 0;
        loop {
            if let Some(len) = self.line_len(searched) {
                return Some(Ok(self.take_line(len)));
            }
            self.buffer.drain(..std::mem::take(&mut self.start));
            // The last byte may be half a line end.
            searched = self.buffer.len().saturating_sub(1);
            match self.parts.next() {
                Some(Ok(part)) => self.buffer.extend(part),
                Some(Err(error)) => return Some(Err(error)),
                None if self.buffer.is_empty() => return None,
                None => return Some(Ok(self.take_line(self.buffer.len()))),
            }
        }
    }
}
