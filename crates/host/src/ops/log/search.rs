//! Finding text whatever its case and width.

use encoding_rs::Decoder;
use tsuiki_core::Encoding;
use unicode_normalization::UnicodeNormalization;

/// A long line is searched each time that it has grown to this many bytes.
const WINDOW: usize = 64 << 10;
/// How much of such a line is kept for the next search: more than any spelling of the longest
/// needle.
const OVERLAP: usize = 16 * Needle::MAX_LEN;
/// How many characters of a long line are shown on each side of a hit.
const CONTEXT: usize = 120;

/// Text to look for. `ｶﾞ` finds `ガ`, and `ＡＢＣ` finds `abc`.
#[derive(Debug, Clone)]
pub(super) struct Needle(String);

impl Needle {
    /// The longest, in bytes.
    pub(super) const MAX_LEN: usize = 1024;

    /// `None` if `text` is empty, too long or more than one line.
    pub(super) fn new(text: &str) -> Option<Self> {
        let fits = (1..=Self::MAX_LEN).contains(&text.len()) && !text.contains(['\r', '\n']);
        fits.then(|| Self(fold(text)))
    }

    /// Whether `text` has it.
    pub(super) fn is_in(&self, text: &str) -> bool {
        fold(text).contains(&self.0)
    }

    /// The part of `line` around its first hit.
    fn excerpt(&self, line: &str) -> String {
        let starts: Vec<_> = line.char_indices().map(|(at, _)| at).collect();
        if starts.len() <= 3 * CONTEXT {
            return line.to_owned();
        }
        // Folding changes lengths, so the hit's end is that of the shortest prefix with a hit.
        let end = starts.partition_point(|&at| !self.is_in(&line[..at]));
        let from = starts[end.saturating_sub(self.0.chars().count() + CONTEXT)];
        let to = starts.get(end + CONTEXT).copied().unwrap_or(line.len());
        let dots = |is_cut| if is_cut { "…" } else { "" };
        format!("{}{}{}", dots(from > 0), &line[from..to], dots(to < line.len()))
    }
}

/// One spelling for all cases and widths.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // Going through upper case also joins ß with ss, and ς with σ.
    let letters = text.nfkc().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    // Shift_JIS has one code for each of these pairs.
    let folded = letters.map(|c| match c {
        '〜' => '~',
        '−' => '-',
        '—' => '―',
        '‖' => '∥',
        c => c,
    });
    folded.collect()
}

/// A line that has a [`Needle`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct LineHit {
    /// Its number, from 1.
    pub(super) line: u64,
    /// Its text, or of a long line the part around the hit.
    pub(super) text: String,
}

/// Searches a file that is fed in parts. Its memory does not grow with the file or with a line.
pub(super) struct LineSearch<'a> {
    needle: &'a Needle,
    encoding: Encoding,
    decoder: Decoder,
    /// How many bytes were fed, and the last of them.
    offset: u64,
    last_byte: u8,
    /// The number of the current line.
    line: u64,
    /// The latest text of that line.
    window: String,
    /// What to show of it, once it has a hit.
    excerpt: Option<String>,
}

impl<'a> LineSearch<'a> {
    /// Starts at the beginning of a file.
    pub(super) fn new(needle: &'a Needle, encoding: Encoding) -> Self {
        Self {
            needle,
            encoding,
            decoder: codec(encoding).new_decoder_with_bom_removal(),
            offset: 0,
            last_byte: 0,
            line: 1,
            window: String::new(),
            excerpt: None,
        }
    }

    /// How many bytes it has been given.
    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    /// Searches the next part, and returns the hits in the lines that end there.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Vec<LineHit> {
        self.take(bytes, Self::decode)
    }

    /// As [`LineSearch::feed`] for a part whose lines are only counted.
    pub(super) fn skip(&mut self, bytes: &[u8]) -> Vec<LineHit> {
        self.take(bytes, |_, _| ())
    }

    /// The hit in a last line that has no line end.
    pub(super) fn finish(mut self) -> Option<LineHit> {
        self.end_line()
    }

    fn take(&mut self, mut bytes: &[u8], read: fn(&mut Self, &[u8])) -> Vec<LineHit> {
        let mut hits = Vec::new();
        while !bytes.is_empty() {
            let line_end = self.line_end(&bytes[..bytes.len().min(WINDOW)]);
            let (piece, rest) = bytes.split_at(line_end.unwrap_or(bytes.len().min(WINDOW)));
            read(self, piece);
            self.offset += piece.len() as u64;
            self.last_byte = piece[piece.len() - 1];
            if line_end.is_some() {
                hits.extend(self.end_line());
            }
            bytes = rest;
        }
        hits
    }

    /// The length of `bytes` up to and with their first line end.
    fn line_end(&self, bytes: &[u8]) -> Option<usize> {
        let last = if self.encoding == Encoding::Utf16Le {
            let before = |at: usize| if at == 0 { self.last_byte } else { bytes[at - 1] };
            memchr::memchr_iter(0, bytes)
                .find(|&at| (self.offset + at as u64) % 2 == 1 && before(at) == b'\n')
        } else {
            memchr::memchr(b'\n', bytes)
        };
        last.map(|at| at + 1)
    }

    fn decode(&mut self, bytes: &[u8]) {
        if self.excerpt.is_some() {
            return;
        }
        let mut text = String::with_capacity(
            self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default(),
        );
        let _ = self.decoder.decode_to_string(bytes, &mut text, false);
        self.window += &text;
        if self.window.len() >= WINDOW {
            // The last letter may yet be changed by a mark that follows, as ｶ is by ﾞ.
            let mut settled = fold(&self.window);
            settled.pop();
            if settled.contains(&self.needle.0) {
                self.excerpt = Some(self.needle.excerpt(&self.window));
            }
            self.window.drain(..self.window.floor_char_boundary(self.window.len() - OVERLAP));
        }
    }

    fn end_line(&mut self) -> Option<LineHit> {
        let line = self.window.trim_end_matches(['\r', '\n']);
        let mut text = self.excerpt.take();
        if text.is_none() && self.needle.is_in(line) {
            text = Some(self.needle.excerpt(line));
        }
        let hit = text.map(|text| LineHit { line: self.line, text });
        self.line += 1;
        self.window.clear();
        self.decoder = codec(self.encoding).new_decoder_without_bom_handling();
        hit
    }
}

fn codec(encoding: Encoding) -> &'static encoding_rs::Encoding {
    encoding_rs::Encoding::for_label(encoding.as_str().as_bytes()).unwrap_or(encoding_rs::UTF_8)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hits(needle: &str, encoding: Encoding, bytes: &[u8], part: usize) -> Vec<(u64, String)> {
        let needle = Needle::new(needle).unwrap();
        let mut search = LineSearch::new(&needle, encoding);
        let mut hits = Vec::new();
        for part in bytes.chunks(part) {
            hits.extend(search.feed(part));
            assert!(search.window.len() < WINDOW);
        }
        hits.extend(search.finish());
        hits.into_iter().map(|hit| (hit.line, hit.text)).collect()
    }

    #[test]
    fn case_and_width_are_ignored_and_voicing_is_not() {
        let finds = |needle, text| Needle::new(needle).unwrap().is_in(text);
        let same = [("ｶﾅ", "カナ"), ("ｶﾞ", "ガ"), ("ガ", "カ\u{3099}"), ("ＡＰＩ", "api")];
        for (one, other) in same.into_iter().chain([("STRASSE", "Straße"), ("1〜2", "１～２")])
        {
            assert!(finds(one, other) && finds(other, one), "{one}");
        }
        assert!(!finds("カ", "ｶﾞ") && !finds("ｶﾞ", "カ"));
    }

    #[test]
    fn a_file_gives_the_same_hits_wherever_it_is_cut() {
        for (encoding, bom) in [
            (Encoding::Utf8, "\u{FEFF}"),
            (Encoding::ShiftJis, ""),
            (Encoding::Utf16Le, "\u{FEFF}"),
        ] {
            // In UTF-16, 上 has the byte of a line end, and 一 starts with a zero.
            let bytes = encoding.encode(&format!("{bom}ｶﾞｽ\r\n上一\n\n表のガス")).into_owned();
            for part in 1..=bytes.len() {
                let expected = [(1, "ｶﾞｽ".into()), (4, "表のガス".into())];
                assert_eq!(hits("ガス", encoding, &bytes, part), expected, "{encoding} {part}");
            }
        }
    }

    #[test]
    fn a_long_line_is_searched_across_windows() {
        for before in [WINDOW - 7, WINDOW - 3, WINDOW] {
            let line = format!("{}ｶﾞｽ{}", "x".repeat(before), "y".repeat(WINDOW));
            let found = hits("ガス", Encoding::Utf8, line.as_bytes(), 4096);
            assert!(matches!(&found[..], [(1, text)] if text.contains("xｶﾞｽy") && text.len() < 300));
            assert_eq!(hits("カ", Encoding::Utf8, line.as_bytes(), 4096), []);
        }
    }
}
