//! Where an entry has its title, its heading and its meta.

use std::ops::Range;

use tsuiki_core::{Encoding, Format};

/// The places of the title, the heading and the meta in `head`, which is an entry up to its body. A
/// heading counts as a whole, since its template may show the title and the meta anywhere in it.
pub(super) fn find(
    head: &[u8],
    encoding: Encoding,
    format: Format,
    with_meta: bool,
) -> Vec<Range<usize>> {
    let Ok(head) = encoding.decode(head) else { return Vec::new() };
    let places = match format {
        Format::JsonLines => in_json(&head, with_meta),
        _ => in_lines(&head),
    };
    let offset = |at: usize| encoding.encode(&head[..at]).len();
    places.into_iter().map(|place| offset(place.start)..offset(place.end)).collect()
}

/// The title ends the first line, after the outcome. Any other text is the heading.
fn in_lines(head: &str) -> Vec<Range<usize>> {
    let (header, heading) = head.split_once('\n').unwrap_or((head, ""));
    let outcomes = [" | completed | ", " | failed | "].into_iter();
    let title = outcomes.filter_map(|it| Some(header.find(it)? + it.len())).min();
    let fields = header.trim_end_matches('\r');
    let fields = fields.strip_suffix(" -->").unwrap_or(fields);
    let heading = heading.trim_start();
    let heading = heading.strip_prefix("## ").unwrap_or(heading);
    let title = title.map(|start| start.min(fields.len())..fields.len());
    title.into_iter().chain(std::iter::once(head.len() - heading.len()..head.len())).collect()
}

/// The insides of the strings that are the title, the heading, or a value in the meta.
fn in_json(head: &str, with_meta: bool) -> Vec<Range<usize>> {
    let (mut places, mut open, mut is_escaped) = (Vec::new(), None, false);
    let (mut depth, mut key) = (0, "");
    for (at, byte) in head.bytes().enumerate() {
        match (byte, open) {
            _ if is_escaped => is_escaped = false,
            (b'\\', _) => is_escaped = true,
            (b'{', None) => depth += 1,
            (b'}', None) => depth -= 1,
            (b'"', None) => open = Some(at + 1),
            (b'"', Some(start)) => {
                let is_wanted =
                    if depth > 1 { with_meta } else { matches!(key, "title" | "heading") };
                if head[at + 1..].starts_with(':') {
                    key = &head[start..at];
                } else if is_wanted {
                    places.push(start..at);
                }
                open = None;
            }
            _ => {}
        }
    }
    places
}
