//! One version of a report file, as entries and the text before them.

use std::collections::{HashMap, HashSet};

use tsuiki_core::{Encoding, EntryReader, FoundHeader, ReportId, Timestamp};

/// What tells an entry from all others, also from those of another home with the same number.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct EntryKey {
    /// Its number.
    pub report: ReportId,
    /// Its time, in Unix seconds.
    pub at: i64,
    /// Its task's id, as a header spells it.
    pub task: String,
}

impl EntryKey {
    /// The key of the entry that a store writes for this report.
    pub fn new(report: ReportId, at: Timestamp, task: &str) -> Self {
        Self { report, at: at.unix(), task: FoundHeader::spelling_of(task) }
    }
}

/// An entry, with any other text up to the next one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// Whose it is.
    pub key: EntryKey,
    range: std::ops::Range<usize>,
}

/// A file's text with its encoding and line ends taken out, since git may convert both.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Version {
    text: String,
    parts: Vec<Part>,
}

impl Version {
    /// Reads a file, or a blob of it.
    pub fn new(bytes: &[u8]) -> Self {
        let encoding = Encoding::suggest(bytes).unwrap_or_default();
        let (Ok(text) | Err(text)) = encoding.decode(bytes);
        let text = text.replace('\r', "");
        let entries = EntryReader::new(text.as_bytes(), 0..text.len() as u64, Encoding::Utf8);
        let parts = entries.flatten().map(|entry| Part {
            key: EntryKey::new(entry.header.report, entry.header.at, &entry.header.task),
            range: entry.range.start as usize..entry.range.end as usize,
        });
        Self { parts: parts.collect(), text }
    }

    /// Its entries, in order.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The text of one of its parts.
    pub fn text_of(&self, part: &Part) -> &str {
        &self.text[part.range.clone()]
    }

    /// The keys of its entries.
    pub fn keys(&self) -> HashSet<&EntryKey> {
        self.parts.iter().map(|part| &part.key).collect()
    }

    /// Whether it has nothing but white space.
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// Whether it is `other`, maybe with more after it.
    pub fn starts_with(&self, other: &Self) -> bool {
        self.text.starts_with(&other.text)
    }

    /// The text before the first entry.
    pub fn preamble(&self) -> &str {
        &self.text[..self.parts.first().map_or(self.text.len(), |part| part.range.start)]
    }

    /// Whether it is `old` with additions only where they belong: at the end, or as whole entries
    /// between those of `old`, as a merge puts them.
    pub fn extends(&self, old: &Self) -> bool {
        if self.starts_with(old) {
            return true;
        }
        let mut own = HashMap::<_, Vec<_>>::new();
        for part in &self.parts {
            own.entry(&part.key).or_default().push(self.text_of(part));
        }
        let has = |part: &Part| {
            let wanted = old.text_of(part).trim_end();
            own.get(&part.key).is_some_and(|texts| texts.iter().any(|it| it.starts_with(wanted)))
        };
        self.preamble().starts_with(old.preamble().trim_end()) && old.parts.iter().all(has)
    }

    /// How many lines of this version are in none of `later`, wherever they might have moved.
    /// Blank lines do not count, and neither does a second copy of an entry.
    pub fn lines_missing_from(&self, later: &[&Self]) -> usize {
        if later.iter().any(|it| it.starts_with(self) && self.text.ends_with('\n')) {
            return 0;
        }
        let mut available = HashMap::<&str, usize>::new();
        for line in later.iter().flat_map(|it| it.text.lines()) {
            *available.entry(line).or_default() += 1;
        }
        let mut seen = HashSet::new();
        let entries = self.parts.iter().map(|part| self.text_of(part));
        let texts =
            [self.preamble()].into_iter().chain(entries.filter(|it| seen.insert(it.trim_end())));
        let mut missing = 0;
        for line in texts.flat_map(str::lines).filter(|line| !line.trim().is_empty()) {
            match available.get_mut(line) {
                Some(count @ 1..) => *count -= 1,
                _ => missing += 1,
            }
        }
        missing
    }

    /// The entries of this version that `base` lacks, as a version of their own.
    pub(crate) fn entries_added_to(&self, base: &Self) -> Self {
        let old = base.keys();
        let added = self.parts.iter().filter(|part| !old.contains(&part.key));
        Self::new(added.map(|part| self.text_of(part)).collect::<String>().as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(number: u32, body: &str) -> String {
        format!(
            "=== 2026-01-01T00:00:00Z | report {number} | task t | - | completed | T\n{body}\n\n"
        )
    }

    #[test]
    fn only_additions_extend_a_version_and_only_losses_are_missing() {
        let (one, two, three) = (entry(1, "完了\nok"), entry(2, "ok"), entry(3, "ok"));
        let old = Version::new(format!("古い\n{one}{three}").as_bytes());
        for (new, extends, missing) in [
            (format!("古い\n{one}{three}note"), true, 0),
            (format!("古い\n{one}{two}{three}"), true, 0),
            (format!("古い\n{three}{one}").replace('\n', "\r\n"), true, 0),
            (format!("new\n古い\n{one}{three}"), false, 0),
            (format!("古い\n{one}"), false, 2),
            (format!("古い\n{}{three}", entry(1, "完了")), false, 1),
            (String::new(), false, 6),
        ] {
            for encoding in [Encoding::Utf8, Encoding::ShiftJis, Encoding::Utf16Le] {
                let version = Version::new(&encoding.encode(&new));
                assert_eq!(
                    (version.extends(&old), old.lines_missing_from(&[&version])),
                    (extends, missing),
                    "{new}"
                );
            }
        }
    }
}
