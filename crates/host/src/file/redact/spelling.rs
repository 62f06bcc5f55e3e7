//! The ways in which a text may stand in a file: escaped, indented, or with other line ends.

use std::fmt::Write;

use tsuiki_core::Encoding;

/// A regular expression for the bytes of `text` in `encoding`, however each character is spelled.
pub(super) fn pattern(text: &str, encoding: Encoding) -> String {
    let any_of = |spellings: &[String]| {
        let mut choices = Vec::new();
        for spelling in spellings {
            let mut choice = String::new();
            for byte in encoding.encode(spelling).iter() {
                let _ = write!(choice, "\\x{byte:02X}");
            }
            choices.push(choice);
        }
        format!("(?:{})", choices.join("|"))
    };
    let of = |spellings: &[&str]| any_of(&Vec::from_iter(spellings.iter().map(|it| (*it).into())));
    // A line end is a space in a title, and an entry may indent, quote or escape the line that
    // follows it.
    let line_end = format!(
        "{}{{0,2}}{}{}{{0,8}}",
        of(&["\r", "\\r"]),
        of(&["\n", "\\n", "\r", "\\r", " "]),
        of(&[" ", ">", "#", "\\"]),
    );
    let mut pattern = String::new();
    let mut after_line_end = false;
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            // A title has one space for several line ends.
            '\n' if after_line_end => pattern += &format!("(?:{line_end})?"),
            '\n' => pattern += &line_end,
            _ => pattern += &any_of(&spellings(c)),
        }
        after_line_end = c == '\n';
    }
    pattern
}

/// How JSON, Markdown and HTML may write `c`. The longer of two that start alike comes first.
fn spellings(c: char) -> Vec<String> {
    let mut all = Vec::new();
    if !c.is_ascii_alphanumeric() {
        let units = c.encode_utf16(&mut [0; 2]).to_vec();
        all.push(units.iter().map(|unit| format!("\\u{unit:04x}")).collect());
        all.push(units.iter().map(|unit| format!("\\u{unit:04X}")).collect());
        all.push(format!("&#{};", u32::from(c)));
    }
    if c.is_ascii_punctuation() {
        all.push(format!("\\{c}"));
    }
    let named: &[&str] = match c {
        '\t' => &["\\t", " "],
        '\r' => &["\\r", " "],
        '&' => &["&amp;"],
        '<' => &["&lt;"],
        '>' => &["&gt;"],
        _ => &[],
    };
    all.extend(named.iter().map(|name| (*name).into()));
    all.push(c.into());
    all
}
