//! The format of an entry.
//!
//! A ledger keeps a report once and renders it again when it needs the entry's bytes, so the
//! output for a given [`Style`] must never change. A new format is a new [`Layout`].

mod header;
mod template;

use std::borrow::Cow;
use std::fmt;

pub(crate) use self::header::OPENING;
use self::header::REPORT_FIELD;
pub use self::header::{FoundHeader, Header};
pub use self::template::{Template, TemplateError};
use crate::{Body, Encoding, Newline};

/// The number of a report, unique within a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct ReportId(pub i64);

impl fmt::Display for ReportId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

crate::named_enum! {
    /// The kind of file that a destination is.
    pub enum Format {
        /// Plain text.
        Text = "text",
        /// CommonMark, with a section for each entry.
        Markdown = "markdown" | "md",
        /// A line of JSON for each entry.
        JsonLines = "jsonl",
    }
}

/// How a report is laid out as text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// That of store format 1, kept to restore its entries. A label can shift its header's fields.
    Original,
    /// A header line, the body and a blank line.
    Text,
}

impl Layout {
    pub(crate) const ALL: [Self; 2] = [Self::Text, Self::Original];

    /// The characters that end a line. Editors, terminals and languages disagree on those.
    fn line_breaks(self) -> &'static [char] {
        const ALL: [char; 10] =
            ['\n', '\r', '\x0B', '\x0C', '\x1C', '\x1D', '\x1E', '\u{85}', '\u{2028}', '\u{2029}'];
        match self {
            Self::Original => &ALL[..2],
            Self::Text => &ALL,
        }
    }
}

/// How an entry's text becomes bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Style {
    /// The file's encoding.
    pub encoding: Encoding,
    /// The line end of tsuiki's own lines.
    pub newline: Newline,
    /// Whether the body's line ends become `newline` too.
    pub convert: bool,
    /// The layout of the text.
    pub layout: Layout,
}

impl Style {
    /// A style from its parts, in [`Layout::Original`].
    pub const fn new(encoding: Encoding, newline: Newline, convert: bool) -> Self {
        Self { encoding, newline, convert, layout: Layout::Original }
    }

    /// This style in another layout.
    #[must_use]
    pub const fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }
}

/// A report as it stands in a file: a header line, the body and a blank line.
#[derive(Clone, PartialEq, Eq)]
pub struct Entry {
    report: ReportId,
    style: Style,
    bytes: Vec<u8>,
}

impl Entry {
    /// Renders a report.
    pub fn new(header: Header<'_>, body: Body<'_>, style: Style) -> Self {
        let body = indent_headers(body.as_str(), style.layout);
        let newline = style.newline.text();
        let mut text = header.line(style.layout) + newline;
        text.reserve(body.len() + 2 * newline.len());
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', body.as_bytes()).chain([body.len()]) {
            text.push_str(&body[start..end]);
            text.push_str(match &body.as_bytes()[end..] {
                // The LF is converted in the next round.
                [b'\r', b'\n', ..] if style.convert => "",
                [b'\n', ..] if style.convert => newline,
                [b'\n', ..] => "\n",
                [b'\r', ..] => "\r",
                // The end of the body: finish its last line, unless it is finished.
                _ if body.ends_with('\n') => "",
                _ if body.ends_with('\r') => "\n",
                _ => newline,
            });
            start = end + 1;
        }
        text.push_str(newline);
        let bytes = match style.encoding {
            Encoding::Utf8 => text.into_bytes(),
            other => other.encode(&text).into_owned(),
        };
        Self { report: header.report, style, bytes }
    }

    /// The report that this is the entry of.
    pub fn report(&self) -> ReportId {
        self.report
    }

    /// How it was rendered.
    pub fn style(&self) -> Style {
        self.style
    }

    /// Its bytes, the closing blank line included.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// An entry counts as whole once this many of its bytes are in the file.
    pub(crate) fn len_without_blank_line(&self) -> usize {
        self.bytes.len() - self.style.newline.text().len() * self.style.encoding.unit()
    }
}

/// Indents each line of a body that could pass for a header.
fn indent_headers(body: &str, layout: Layout) -> Cow<'_, str> {
    if !body.contains(REPORT_FIELD) {
        return body.into();
    }
    let mut text = String::with_capacity(body.len());
    for line in body.split_inclusive(layout.line_breaks()) {
        if looks_like_header(line) {
            text.push(' ');
        }
        text.push_str(line);
    }
    text.into()
}

/// Undoes [`indent_headers`]. A line that its writer had indented so loses that space too.
pub(crate) fn unindent_headers(body: &str) -> String {
    let lines = body.split_inclusive(Layout::Text.line_breaks());
    lines
        .map(|line| line.strip_prefix(' ').filter(|it| looks_like_header(it)).unwrap_or(line))
        .collect()
}

fn looks_like_header(line: &str) -> bool {
    line.starts_with(OPENING) && line.contains(REPORT_FIELD)
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entry(report {}, {} bytes)", self.report, self.bytes.len())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::{Outcome, Task, Timestamp};

    const HEADER: &str =
        "=== 2026-12-25T10:35:02Z | report 17 | task t-42 | - | completed | Fix it";

    pub(crate) fn entry(report: i64, body: &str, style: Style) -> Entry {
        let task = Task::new("t-42".into(), "Fix\r\n\u{1b}it".into());
        let at = Timestamp::from_unix(1_798_194_902);
        let header = Header::new(at, ReportId(report), &task, Outcome::Completed);
        Entry::new(header, Body::new(body).unwrap(), style)
    }

    #[test]
    fn the_format_is_frozen() {
        use Newline::{CrLf, Lf};
        for (body, newline, convert, after_header) in [
            ("\u{FEFF}a", Lf, false, "\na\n\n"),
            ("a\r\nb\n", Lf, false, "\na\r\nb\n\n"),
            ("a\nb", CrLf, false, "\r\na\nb\r\n\r\n"),
            ("a\r\nb\nc\rd", CrLf, true, "\r\na\r\nb\r\nc\rd\r\n\r\n"),
            ("a\r\nb\r", Lf, true, "\na\nb\r\n\n"),
            ("=== 3 passed ===", Lf, false, "\n=== 3 passed ===\n\n"),
            (
                "=== x | report 1\r=== y | report 2",
                Lf,
                false,
                "\n === x | report 1\r === y | report 2\n\n",
            ),
        ] {
            let entry = entry(17, body, Style::new(Encoding::Utf8, newline, convert));
            assert_eq!(str::from_utf8(entry.bytes()).unwrap(), format!("{HEADER}{after_header}"));
        }
    }

    #[test]
    fn only_the_text_layout_indents_a_header_after_any_line_break() {
        let original = Style::new(Encoding::Utf8, Newline::Lf, false);
        for line_break in ['\x0B', '\x0C', '\x1E', '\u{85}', '\u{2028}'] {
            let body = format!("a{line_break}=== x | report 1");
            for (style, indent) in [(original, ""), (original.with_layout(Layout::Text), " ")] {
                let wanted = format!("{HEADER}\na{line_break}{indent}=== x | report 1\n\n");
                assert_eq!(str::from_utf8(entry(17, &body, style).bytes()).unwrap(), wanted);
            }
        }
    }

    #[test]
    fn shift_jis_spells_out_what_it_lacks() {
        let entry = entry(17, "表ソ①😀", Style::new(Encoding::ShiftJis, Newline::Lf, false));
        assert_eq!(&entry.bytes()[HEADER.len()..], b"\n\x95\x5C\x83\x5C\x87\x40&#128512;\n\n");
    }
}
