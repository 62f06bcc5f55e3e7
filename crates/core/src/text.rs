//! Bytes as text: encodings, and reading a file of any size in bounded memory.

mod blocks;
mod digest;
mod encoding;
mod lines;

use std::ops::Range;
use std::{fmt, io};

pub(crate) use blocks::BlockReader;
pub use blocks::{BLOCK, blocks};
pub use digest::{Digest, Hasher};
pub(crate) use encoding::shift_jis;
pub use encoding::{Encoding, EncodingCheck, Newline};
pub use lines::{Line, Lines};

/// Whether `c` may not stand in a text that must stay on one line: a control character, or
/// Unicode's line or paragraph separator.
pub fn breaks_line(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')
}

/// Bytes that can be read in any order, such as a file, a stored version or a git blob.
pub trait Source {
    /// How many there are.
    fn size(&self) -> u64;

    /// Exactly the bytes in `range`.
    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>>;
}

impl Source for &[u8] {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let bytes = self.get(range.start as usize..range.end as usize);
        Ok(bytes.ok_or(io::ErrorKind::UnexpectedEof)?.to_vec())
    }
}

impl Source for Vec<u8> {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        Source::read(&self.as_slice(), range)
    }
}

/// A stretch of a [`Source`], in a known encoding. Offsets always count from the source's start.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    source: &'a dyn Source,
    start: u64,
    end: u64,
    encoding: Encoding,
}

impl<'a> Text<'a> {
    /// All of `source`.
    pub fn new(source: &'a dyn Source, encoding: Encoding) -> Self {
        Self { source, start: 0, end: source.size(), encoding }
    }

    /// The same bytes, in the encoding that a byte order mark declares if they start with one.
    pub fn obeying_bom(self) -> io::Result<Self> {
        let start = self.read(0..self.source.size().min(3))?;
        let declared =
            [Encoding::Utf8, Encoding::Utf16Le].into_iter().find(|it| start.starts_with(it.bom()));
        Ok(Self { encoding: declared.unwrap_or(self.encoding), ..self })
    }

    /// Another stretch of the same source.
    #[must_use]
    pub fn slice(self, range: Range<u64>) -> Self {
        Self { start: range.start, end: range.end.max(range.start), ..self }
    }

    /// Where it lies in its source.
    pub fn range(self) -> Range<u64> {
        self.start..self.end
    }

    /// Its length in bytes.
    pub fn size(self) -> u64 {
        self.end - self.start
    }

    /// Its encoding.
    pub fn encoding(self) -> Encoding {
        self.encoding
    }

    /// The bytes in `range` of its source.
    pub fn read(self, range: Range<u64>) -> io::Result<Vec<u8>> {
        self.source.read(range)
    }

    /// Its lines.
    pub fn lines(self) -> Lines<'a> {
        Lines::new(self)
    }

    /// Whether it has nothing but white space.
    pub fn is_blank(self) -> io::Result<bool> {
        let mut lines = self.lines();
        while let Some(line) = lines.next()? {
            if !line.is_blank() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// How many line ends it has.
    pub fn line_ends(self) -> io::Result<u64> {
        let (mut lines, mut count) = (self.lines(), 0);
        while let Some(line) = lines.next()? {
            count += u64::from(line.is_ended());
        }
        Ok(count)
    }

    /// How many of its lines are not blank.
    pub fn lines_with_text(self) -> io::Result<u64> {
        let (mut lines, mut count) = (self.lines(), 0);
        while let Some(line) = lines.next()? {
            count += u64::from(!line.is_blank());
        }
        Ok(count)
    }

    /// The start of the line that holds byte `offset`. It looks back one [`BLOCK`] at most.
    pub fn line_start(self, offset: u64) -> io::Result<u64> {
        let unit = self.encoding.unit();
        let end = offset - offset % unit as u64;
        let start = end.saturating_sub(BLOCK).max(self.start).min(end);
        let before = self.read(start..end)?;
        let line_end = self.encoding.encode("\n");
        let last = memchr::memmem::rfind_iter(&before, &line_end).find(|at| at % unit == 0);
        Ok(last.map_or(start, |at| start + (at + unit) as u64))
    }
}

/// Shows no text, so that no log can pick it up.
impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Text({:?}, {})", self.range(), self.encoding)
    }
}
