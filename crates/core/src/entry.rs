//! The format of an entry.
//!
//! A ledger keeps a report once and renders it again when it needs the entry's bytes, so the
//! output for a given [`Style`] must never change. A new format is a new style.

use std::fmt;

use crate::{Body, Encoding, Newline, Outcome, Task, Timestamp};

pub(crate) const OPENING: &str = "=== ";
const REPORT_FIELD: &str = " | report ";

/// The number of a report, unique within a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct ReportId(pub i64);

impl fmt::Display for ReportId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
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
}

impl Style {
    /// A style from its parts.
    pub const fn new(encoding: Encoding, newline: Newline, convert: bool) -> Self {
        Self { encoding, newline, convert }
    }
}

/// The first line of an entry. It displays without a line end.
#[derive(Debug, Clone, Copy)]
pub struct Header<'a> {
    at: Timestamp,
    report: ReportId,
    task: &'a Task,
    outcome: Outcome,
}

impl<'a> Header<'a> {
    /// The header of a report taken at `at`, for an attempt at `task` that ended in `outcome`.
    pub fn new(at: Timestamp, report: ReportId, task: &'a Task, outcome: Outcome) -> Self {
        Self { at, report, task, outcome }
    }

    /// The report named by the header that `text` starts with.
    pub(crate) fn report_in(text: &str) -> Option<ReportId> {
        let (_, rest) = text.lines().next()?.split_once(REPORT_FIELD)?;
        let (number, _) = rest.split_once(' ')?;
        Some(ReportId(number.parse().ok()?))
    }
}

impl fmt::Display for Header<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { at, report, task, outcome } = self;
        let id = on_one_line(&task.id);
        let title = on_one_line(&task.title);
        let session = on_one_line(task.session.as_deref().unwrap_or("-"));
        write!(
            f,
            "{OPENING}{at}{REPORT_FIELD}{report} | task {id} | {session} | {outcome} | {title}"
        )
    }
}

/// Replaces each run of control characters and line separators with a space, or drops it at an end.
fn on_one_line(field: &str) -> String {
    let is_break = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    let parts: Vec<_> = field.split(is_break).filter(|part| !part.is_empty()).collect();
    parts.join(" ")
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
        let (body, newline) = (body.as_str(), style.newline.text());
        let mut text = format!("{header}{newline}");
        text.reserve(body.len() + 2 * newline.len());
        let mut start = 0;
        // A lone CR starts a line too, in editors and on terminals.
        for end in memchr::memchr2_iter(b'\n', b'\r', body.as_bytes()).chain([body.len()]) {
            let line = &body[start..end];
            if line.starts_with(OPENING) && line.contains(REPORT_FIELD) {
                // Indented, so that a line of the body cannot pass for a header.
                text.push(' ');
            }
            text.push_str(line);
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

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entry(report {}, {} bytes)", self.report, self.bytes.len())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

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
    fn shift_jis_spells_out_what_it_lacks() {
        let entry = entry(17, "表ソ①😀", Style::new(Encoding::ShiftJis, Newline::Lf, false));
        assert_eq!(&entry.bytes()[HEADER.len()..], b"\n\x95\x5C\x83\x5C\x87\x40&#128512;\n\n");
    }
}
