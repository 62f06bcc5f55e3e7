//! The text that a redaction looks for, and the mark that takes its place.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use memchr::memmem;
use regex::bytes::{Regex, RegexBuilder};
use tsuiki_core::change::{REDACTION_FILLER as FILLER, REDACTION_MARK as MARK, has_redaction};
use tsuiki_core::{Digest, Encoding, Format, FoundEntry, Meta, MetaValue, ReportId, Task, Text};
use tsuiki_store::internal::Erase;
use tsuiki_store::{LogFilter, Store};

use super::labels;
use super::spelling::pattern;
use crate::{Error, Result};

const ENCODINGS: [Encoding; 3] = [Encoding::Utf8, Encoding::ShiftJis, Encoding::Utf16Le];

/// The fewest bytes of UTF-8 in a text. A shorter one is too likely to stand elsewhere by chance.
const MIN_LEN: usize = 8;
/// The most bytes in a text, which is room for a private key.
const MAX_LEN: usize = 16 << 10;
/// A body of this length is taken to be that report's wherever it stands.
pub(super) const DISTINCT_LEN: usize = 32;
/// The most bytes that any spelling takes for one byte of the text.
const MAX_GROWTH: usize = 40;

/// What to overwrite. It has no `Debug`, so that no trace can pick it up.
pub(crate) struct Secret {
    /// The text, or the body.
    text: String,
    whole: Option<WholeReport>,
    tag: String,
    rules: Vec<Rule>,
    reach: usize,
}

/// A report that goes with its title and its meta.
struct WholeReport {
    id: ReportId,
    task: Task,
    meta: Meta,
    /// All reports of the task. The others share its title and its request, and keep their bodies.
    of_task: Vec<ReportId>,
}

enum Rule {
    /// Each match.
    Spellings(Regex, Encoding),
    /// These parts of each copy of an entry.
    Entry { bytes: Vec<u8>, parts: Vec<Range<usize>>, encoding: Encoding },
    /// Each of these, which all have the length `len`.
    Pieces { pieces: HashSet<Vec<u8>>, len: usize },
}

impl Secret {
    /// `text`, without the white space around it.
    pub(crate) fn text(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{FEFF}').trim();
        let too_long = || {
            let hint = "give it in parts, or remove a whole body by its report's number";
            Error::invalid("the text to redact is longer than 16 KiB", hint)
        };
        if text.len() > MAX_LEN {
            return Err(too_long());
        }
        if text.len() < MIN_LEN {
            let message = format!("the text to redact is shorter than {MIN_LEN} bytes");
            return Err(Error::invalid(message, "give it with some of the text around it"));
        }
        if text.contains('\0') {
            return Err(Error::invalid("the text to redact has a NUL", "give it as UTF-8"));
        }
        if text.split([FILLER, '\r', '\n']).all(|part| MARK.contains(part)) {
            let message = "the text to redact is the mark that a redaction leaves";
            return Err(Error::invalid(message, "give the secret itself"));
        }
        let mut rules = Vec::new();
        for encoding in ENCODINGS {
            let mut any_spelling = pattern(text, encoding);
            if let Some(respelled) = encoding.respell(text) {
                any_spelling += &format!("|{}", pattern(&respelled, encoding));
            }
            let regex =
                RegexBuilder::new(&any_spelling).unicode(false).size_limit(256 << 20).build();
            // Its error would quote the text.
            rules.push(Rule::Spellings(regex.map_err(|_| too_long())?, encoding));
        }
        // Enough to tell two unfinished redactions apart, and too little to test a guess with.
        let tag = Digest::of(text.as_bytes()).to_string()[..3].to_owned();
        Ok(Self { text: text.into(), whole: None, tag, rules, reach: text.len() * MAX_GROWTH })
    }

    /// The body, the title and the meta of `report`, in the store and in each copy of its entry.
    pub(super) fn whole_report(store: &Store, report: ReportId, task: Task) -> Result<Self> {
        let mut filter = LogFilter::default();
        filter.task = Some(&task.id);
        let (mut of_task, mut entries) = (Vec::new(), Vec::new());
        for stored in store.log(filter)? {
            let id = stored?.id;
            of_task.push(id);
            entries.extend(store.redaction().entries_of(id)?.into_iter().map(|it| (id, it)));
        }
        let (mut rules, mut reach) = (Vec::new(), 0);
        for (id, bytes) in entries {
            for encoding in ENCODINGS {
                let Some(Ok(entry)) = Text::new(&bytes, encoding).entries().next() else {
                    continue;
                };
                let mut copies = BTreeSet::from([bytes.clone()]);
                // git or an editor may have given a copy other line ends.
                if let Ok(text) = encoding.decode(&bytes) {
                    let lf = text.replace("\r\n", "\n");
                    copies.extend(
                        [&lf, &lf.replace('\n', "\r\n")].map(|it| encoding.encode(it).into_owned()),
                    );
                }
                reach = copies.iter().map(Vec::len).fold(reach, usize::max);
                let rule = |copy| Rule::of_entry(copy, encoding, &entry, id == report);
                rules.extend(copies.into_iter().map(rule));
            }
        }
        let (text, tag) = (store.body(report)?, format!("report {report}"));
        let whole = WholeReport { id: report, task, meta: store.meta(report)?, of_task };
        Ok(Self { text, whole: Some(whole), tag, rules, reach })
    }

    /// The request of a whole report, which a hook's note has too.
    pub(super) fn request(&self) -> Option<Self> {
        let whole = self.whole.as_ref()?;
        Self::text(whole.meta.request().unwrap_or(&whole.task.title)).ok()
    }

    /// Overwrites `other` too.
    pub(super) fn include(&mut self, other: Self) {
        self.rules.extend(other.rules);
        self.reach = self.reach.max(other.reach);
    }

    /// A secret that also matches pieces of this one. It is for a copy of a store, whose pages may
    /// split the text anywhere. Less than one piece of it then stays on each side of the split.
    pub(super) fn in_pieces(&self) -> Self {
        let mut rules = Vec::new();
        let mut reach = 0;
        if let Ok(whole) = Self::text(&self.text) {
            (rules, reach) = (whole.rules, whole.reach);
        }
        for encoding in ENCODINGS {
            let bytes = encoding.encode(&self.text);
            let len = (bytes.len() / 4).clamp(MIN_LEN, 32);
            let pieces = bytes.chunks_exact(len).chain(bytes.rchunks_exact(len));
            rules.push(Rule::Pieces { pieces: pieces.map(<[u8]>::to_vec).collect(), len });
            reach = reach.max(len);
        }
        Self { text: String::new(), whole: None, tag: String::new(), rules, reach }
    }

    /// The name under which the store notes this redaction until it is finished.
    pub(super) fn tag(&self) -> &str {
        &self.tag
    }

    /// No occurrence is longer, in bytes.
    pub(super) fn reach(&self) -> usize {
        self.reach
    }
}

impl Rule {
    /// Overwrites the title and the heading of an entry, and with `is_whole` its meta and body too.
    fn of_entry(
        mut bytes: Vec<u8>,
        encoding: Encoding,
        entry: &FoundEntry,
        is_whole: bool,
    ) -> Self {
        // An editor may have taken the blank line off the end of the file.
        bytes.truncate(without_line_ends(&bytes, encoding).len());
        let after = |text: &str, from: usize| {
            let text = encoding.encode(text);
            let mut found = memmem::find_iter(&bytes[from..], &text);
            let at = found.find(|at| at % encoding.unit() == 0);
            at.map_or(bytes.len(), |at| from + at + text.len())
        };
        let second_line = after("\n", 0);
        let body = match entry.format {
            Format::JsonLines => {
                let end = bytes.len() - encoding.encode("\"}").len();
                // The values before it may have this key too, and no string can hold it.
                let key = encoding.encode(",\"body\":\"");
                memmem::rfind(&bytes[..end], &key).map_or(end, |at| at + key.len())..end
            }
            // The comment that ends it stays.
            Format::Markdown if entry.header.id.is_some() => {
                let end = memmem::rfind(&bytes, &encoding.encode("\n")).unwrap_or(0);
                after("\n", after("\n", second_line)).min(end)..end
            }
            Format::Markdown => after("\n", second_line)..bytes.len(),
            _ if after(" | headed | task ", 0) < second_line => {
                after("\n", second_line)..bytes.len()
            }
            _ => second_line..bytes.len(),
        };
        let mut parts = labels::find(&bytes[..body.start], encoding, entry.format, is_whole);
        parts.extend(is_whole.then_some(body));
        Self::Entry { bytes, parts, encoding }
    }
}

impl Erase for Secret {
    fn erase(&self, bytes: &mut [u8]) {
        for rule in &self.rules {
            let (places, encoding): (Vec<_>, _) = match rule {
                Rule::Spellings(regex, encoding) => {
                    (regex.find_iter(bytes).map(|found| found.range()).collect(), *encoding)
                }
                Rule::Entry { bytes: entry, parts, encoding } => {
                    let found = memmem::find_iter(bytes, entry);
                    let parts_at = |at| parts.iter().map(move |it| at + it.start..at + it.end);
                    (found.flat_map(parts_at).collect(), *encoding)
                }
                Rule::Pieces { pieces, len } => {
                    let found =
                        bytes.windows(*len).enumerate().filter(|(_, it)| pieces.contains(*it));
                    (found.map(|(at, _)| at..at + len).collect(), Encoding::Utf8)
                }
            };
            for place in places {
                overwrite(&mut bytes[place], encoding);
            }
        }
    }

    fn erase_body(&self, report: ReportId, body: &mut [u8]) {
        if self.report() == Some(report) {
            overwrite(body, Encoding::Utf8)
        } else {
            self.erase(body)
        }
    }

    fn erase_title(&self, task: &str, title: &mut [u8]) {
        match &self.whole {
            Some(whole) if whole.task.id == task => overwrite(title, Encoding::Utf8),
            _ => self.erase(title),
        }
    }

    fn erase_value(&self, report: ReportId, value: &mut [u8]) {
        match &self.whole {
            Some(whole) if whole.has_value(report, value) => overwrite(value, Encoding::Utf8),
            _ => self.erase(value),
        }
    }

    fn report(&self) -> Option<ReportId> {
        self.whole.as_ref().map(|whole| whole.id)
    }
}

impl WholeReport {
    /// Whether `value`, in the meta of `report`, is to go. Numbers and flags stay, since a mark in
    /// their place would not be JSON.
    fn has_value(&self, report: ReportId, value: &[u8]) -> bool {
        if report != self.id {
            let request = self.meta.request().map(str::as_bytes);
            return self.of_task.contains(&report) && request == Some(value);
        }
        self.meta.iter().any(|(_, it)| matches!(it, MetaValue::Text(it) if it.as_bytes() == value))
    }
}

/// Whether a redaction has overwritten anything in `bytes`.
pub(super) fn has_mark(bytes: &[u8]) -> bool {
    ENCODINGS.into_iter().any(|encoding| has_redaction(bytes, encoding))
}

fn is_line_end(unit: &[u8]) -> bool {
    matches!(unit, [b'\r' | b'\n'] | [b'\r' | b'\n', 0])
}

fn without_line_ends(bytes: &[u8], encoding: Encoding) -> &[u8] {
    let ends = bytes.rchunks(encoding.unit()).take_while(|unit| is_line_end(unit)).count();
    &bytes[..bytes.len() - ends * encoding.unit()]
}

/// Fills `bytes` but for their line ends, and puts the mark on the first line that has room.
fn overwrite(bytes: &mut [u8], encoding: Encoding) {
    let filler = encoding.encode(&FILLER.to_string()).into_owned();
    for unit in bytes.chunks_exact_mut(filler.len()).filter(|unit| !is_line_end(unit)) {
        unit.copy_from_slice(&filler);
    }
    let mark = encoding.encode(MARK);
    if let Some(at) = memmem::find(bytes, &filler.repeat(MARK.len())) {
        bytes[at..at + mark.len()].copy_from_slice(&mark);
    }
}
