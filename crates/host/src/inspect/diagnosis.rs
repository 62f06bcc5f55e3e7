//! Saying what happened to a damaged file.

use std::collections::{BTreeSet, HashSet};
use std::fmt::{self, Write};
use std::ops::Range;
use std::time::Duration;

use serde::Serialize;
use tsuiki_append::ReportFile;
use tsuiki_core::{Encoding, Piece, ReportId, Settler, Source};

use super::Detail;
use crate::Result;
use crate::home::Pass;
use crate::protocol::{CachedHistory, FileSource, History, blocks};

/// The most of each side that a diff, or the guess between edit and replacement, looks at.
const WINDOW: u64 = 1 << 20;
const MAX_LISTED: usize = 100;

/// How a file differs from its history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What seems to have happened.
    pub change: Change,
    /// The first line that differs, counted from 1.
    pub line: u64,
    /// How many reports are no longer in the file as they were written.
    pub reports_touched: u64,
    /// The first hundred of them.
    pub reports: Vec<ReportId>,
    /// A unified diff from the history to the file, if asked for. It covers 1 MiB of each.
    pub diff: Option<String>,
}

tsuiki_core::named_enum! {
    /// What seems to have happened to a file.
    pub enum Change {
        /// It is gone.
        Deleted = "deleted",
        /// It is the beginning of its history and nothing else.
        CutShort = "cut_short",
        /// Most of its history is gone, and other text is in its place.
        Replaced = "replaced",
        /// Most of its history is still there.
        Edited = "edited",
        /// Only its line ends differ.
        LineEnds = "line_ends",
    }
}

/// A phrase that follows the file's name.
impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.change {
            Change::Deleted => write!(f, "was deleted"),
            Change::CutShort => write!(f, "was cut short at line {}", self.line),
            Change::Replaced => write!(f, "was replaced by other text"),
            Change::Edited => write!(f, "was edited at line {}", self.line),
            Change::LineEnds => write!(f, "differs in line ends only"),
        }?;
        let shown: Vec<_> = self.reports.iter().take(10).map(ToString::to_string).collect();
        match (self.reports_touched, shown.join(", ")) {
            (0, _) => Ok(()),
            (1, report) => write!(f, ", which touches report {report}"),
            (..=10, reports) => write!(f, ", which touches reports {reports}"),
            (count, reports) => {
                write!(f, ", which touches reports {reports} and {} more", count - 10)
            }
        }
    }
}

/// A history and the file that should hold it, which is `None` if it is gone.
pub(crate) struct Comparison<'a> {
    pub(crate) history: History<'a>,
    pub(crate) file: Option<&'a ReportFile>,
    pub(crate) encoding: Encoding,
}

impl Comparison<'_> {
    pub(crate) fn diagnose(&self, detail: Detail, pass: Pass<'_>) -> Result<Diagnosis> {
        let mark = self.history.ledger.mark();
        let unit = self.encoding.unit() as u64;
        let (mut size, mut prefix) = (0, 0);
        if let Some(file) = self.file {
            size = file.stamp()?.size();
            prefix = self.history.common_prefix(file, size, pass)? / unit * unit;
        }
        let suffix = self.common_suffix(mark, size, mark.min(size) - prefix)? / unit * unit;

        // Both windows start a few lines before the change, and end a little after it.
        let lf = self.encoding.encode("\n");
        let lead = self.read(prefix.saturating_sub(WINDOW / 16)..prefix)?;
        let context = memchr::memmem::rfind_iter(&lead, &lf).nth(3).map_or(0, |at| at + lf.len());
        let start = prefix - (lead.len() - context) as u64;
        let window = |len: u64| start..len.min(len - suffix + 4096).min(start + WINDOW);
        let text = |bytes: Vec<u8>| {
            self.encoding.decode(&bytes).unwrap_or_else(|lossy| lossy).into_owned()
        };
        let (old, new) = (text(self.history.read(window(mark))?), text(self.read(window(size))?));

        let change = if self.file.is_none() {
            Change::Deleted
        } else if prefix + unit > size {
            Change::CutShort
        } else if self.same_but_for_line_ends(prefix, size)? {
            Change::LineEnds
        } else if (prefix + suffix) * 2 >= mark
            || (size * 2 >= mark && shares_most_lines(&old, &new))
        {
            Change::Edited
        } else {
            Change::Replaced
        };
        let mut line = 1;
        for block in blocks(0..prefix) {
            line += memchr::memmem::find_iter(&self.read(block)?, &lf).count() as u64;
        }
        let diff = (detail == Detail::Diff).then(|| {
            let skipped =
                line - 1 - memchr::memmem::find_iter(&lead[context..], &lf).count() as u64;
            let partial = window(mark).end < mark - suffix || window(size).end < size - suffix;
            unified(&old, &new, skipped as usize)
                + if partial { "[the diff stops after 1 MiB]\n" } else { "" }
        });
        let touched = self.touched(prefix..mark - suffix, size)?;
        let reports_touched = touched.len() as u64;
        let reports = touched.into_iter().take(MAX_LISTED).collect();
        Ok(Diagnosis { change, line, reports_touched, reports, diff })
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        Ok(self.file.map(|file| file.read(range)).transpose()?.unwrap_or_default())
    }

    fn common_suffix(&self, mark: u64, size: u64, most: u64) -> Result<u64> {
        let history = CachedHistory::new(self.history);
        for back in blocks(0..most) {
            let old = history.read(mark - back.end..mark - back.start)?;
            let new = self.read(size - back.end..size - back.start)?;
            if old != new {
                let same = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b);
                return Ok(back.start + same.count() as u64);
            }
        }
        Ok(most)
    }

    /// Whether the file from `start` on begins with the history, once CRs are left out of both.
    fn same_but_for_line_ends(&self, start: u64, size: u64) -> Result<bool> {
        let cr = self.encoding.encode("\r");
        let without_cr = |bytes: Vec<u8>| -> Vec<u8> {
            bytes.chunks(cr.len()).filter(|unit| **unit != *cr).flatten().copied().collect()
        };
        let (mut ahead, mut found) = (blocks(start..size), Vec::new());
        let history = CachedHistory::new(self.history);
        for block in blocks(start..self.history.ledger.mark()) {
            let wanted = without_cr(history.read(block)?);
            while found.len() < wanted.len() {
                let Some(block) = ahead.next() else { return Ok(false) };
                found.extend(without_cr(self.read(block)?));
            }
            if !found.starts_with(&wanted) {
                return Ok(false);
            }
            found.drain(..wanted.len());
        }
        Ok(true)
    }

    /// The reports in the `changed` part of the history that are nowhere in that part of the file.
    fn touched(&self, changed: Range<u64>, size: u64) -> Result<BTreeSet<ReportId>> {
        let History { store, ledger } = self.history;
        let mut suspects = BTreeSet::new();
        // `changed`, widened to whole segments.
        let mut span = changed.clone();
        for segment in store.segments(ledger, changed.start)? {
            let segment = segment?;
            if segment.range.start >= changed.end.max(changed.start + 1) {
                break;
            }
            span = span.start.min(segment.range.start)..span.end.max(segment.range.end);
            suspects.extend(segment.entry.map(|(report, _)| report));
        }
        if let Some(file) = self.file.filter(|_| !suspects.is_empty()) {
            let source = FileSource { file, planned: &[], earlier: Some(self.history) };
            let end = (size + span.end).saturating_sub(ledger.mark()).max(span.start);
            for piece in Settler::new(&source, span.start..end, self.encoding, &[]) {
                if let Piece::Entry { report, .. } = piece? {
                    suspects.remove(&report);
                }
            }
        }
        Ok(suspects)
    }
}

fn shares_most_lines(old: &str, new: &str) -> bool {
    let new: HashSet<_> = new.lines().collect();
    let old: Vec<_> = old.lines().filter(|line| !line.is_empty()).collect();
    old.iter().filter(|line| new.contains(*line)).count() * 2 >= old.len()
}

/// A unified diff of two texts that begin after `skipped` lines of their files.
fn unified(old: &str, new: &str, skipped: usize) -> String {
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new);
    let mut out = String::from("--- history\n+++ file\n");
    for hunk in diff.grouped_ops(3) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let span = |start: usize, end: usize| {
            format!("{},{}", skipped + start + usize::from(end > start), end - start)
        };
        let old = span(first.old_range().start, last.old_range().end);
        let new = span(first.new_range().start, last.new_range().end);
        let _ = writeln!(out, "@@ -{old} +{new} @@");
        for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let _ = write!(out, "{}{change}", change.tag());
        }
    }
    out
}
