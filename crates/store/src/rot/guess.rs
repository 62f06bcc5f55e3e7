//! What a report's body may have been, going by its entry. Its digest tells which guess is right.

use tsuiki_core::{EntryReader, Format, FoundEntry, Style};

/// Each guess costs a digest of the whole body.
const MOST_LINES_TRIED: usize = 256;

/// The entry that `bytes` are, and its body as the file has it.
pub(super) fn read_entry(bytes: &[u8], style: Style) -> Option<(FoundEntry, String)> {
    let encode = |text| style.encoding.encode(text);
    let mut bytes = bytes.to_vec();
    // An entry counts as whole without its blank line.
    let has_blank_line = bytes.ends_with(&encode("\n\n")) || bytes.ends_with(&encode("\n\r\n"));
    if style.layout.format() != Format::JsonLines && !has_blank_line {
        bytes.extend_from_slice(&encode("\n"));
    }
    let all = 0..bytes.len() as u64;
    let Ok(mut entry) = EntryReader::new(&bytes[..], all.clone(), style.encoding).next()?;
    // A body of store format 1 can hold what now passes for a mark.
    entry.range = all;
    let Ok(body) = entry.body(&bytes[..]);
    Some((entry, body))
}

/// `filed` with either kind of line end, and with or without its last.
pub(super) fn whole_bodies(filed: &str) -> impl Iterator<Item = String> {
    let with_lf = filed.replace("\r\n", "\n");
    let with_crlf = with_lf.replace('\n', "\r\n");
    [filed.to_owned(), with_lf, with_crlf].into_iter().flat_map(|body| {
        let unfinished = without_line_end(&body).to_owned();
        [body, unfinished]
    })
}

/// `rotten` with one line at a time taken from `filed`. That gives back a body of which the file
/// has an altered copy, unless the rot is in an altered line.
pub(super) fn mended_lines<'a>(
    rotten: &'a str,
    filed: &'a str,
) -> impl Iterator<Item = String> + 'a {
    let mut next = 0;
    let differing =
        rotten.split_inclusive('\n').zip(filed.lines()).filter_map(move |(line, good)| {
            let (start, bad) = (next, without_line_end(line));
            next += line.len();
            (bad != good).then(|| [&rotten[..start], good, &rotten[start + bad.len()..]].concat())
        });
    differing.take(MOST_LINES_TRIED)
}

fn without_line_end(text: &str) -> &str {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
}
