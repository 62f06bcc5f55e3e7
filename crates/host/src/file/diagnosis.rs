//! Saying what happened to a damaged file.

use std::collections::BTreeSet;
use std::fmt::{self, Write};
use std::time::{Duration, Instant};

use serde::Serialize;
use similar::algorithms::{Capture, Compact, Replace, myers};
use tsuiki_core::change::{Shared, compare};
use tsuiki_core::{ReportId, Text};
use tsuiki_store::Cause;

use super::lock::Locked;
use crate::Result;

/// The most of each side that a diff shows.
const WINDOW: u64 = 1 << 20;
/// How far after a change the lines of a diff's context are looked for.
const CONTEXT: u64 = 4096;
const CONTEXT_LINES: usize = 3;
const MAX_LISTED: usize = 100;

/// The costly parts of a check, which are made only for a caller that shows them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras {
    pub(crate) diff: bool,
    pub(crate) sha256: bool,
}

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
        /// It has lost more than a third of its lines, or more than 100.
        Replaced = "replaced",
        /// It has lost fewer lines than that.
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

/// Compares the version that the file was last seen to have with its head.
pub(super) fn diagnose(file: &Locked<'_>, extras: Extras) -> Result<Diagnosis> {
    let (head, found) = (&file.state.head.spans, file.last_seen()?);
    let _pass = file.pass("comparing", head.size());
    let (old, new) = (file.stored(head), file.stored(&found.spans));
    let (old, new) = (file.text(&old), file.text(&new));
    let (shared, compared) = (Shared::bytes(old, new)?, compare(old, new)?);
    let change = match found.cause {
        Cause::Delete => Change::Deleted,
        _ if shared.start + file.target.encoding.unit() as u64 > new.size() => Change::CutShort,
        _ if compared.keeps_order => Change::LineEnds,
        _ if compared.is_overwrite => Change::Replaced,
        _ => Change::Edited,
    };
    let mut touched = BTreeSet::new();
    for key in compared.entries.missing.iter().chain(&compared.entries.altered) {
        if file.tape().has_report(head, key.report)? {
            touched.insert(key.report);
        }
    }
    Ok(Diagnosis {
        change,
        line: 1 + old.slice(0..shared.start).line_ends()?,
        reports_touched: touched.len() as u64,
        reports: touched.into_iter().take(MAX_LISTED).collect(),
        diff: extras.diff.then(|| unified_diff(old, new, ["history", "file"])).transpose()?,
    })
}

/// A unified diff of two whole texts, which have these `names`.
pub(super) fn unified_diff(old: Text<'_>, new: Text<'_>, names: [&str; 2]) -> Result<String> {
    let shared = Shared::bytes(old, new)?;
    let mut start = old.line_start(shared.start)?;
    for _ in 0..CONTEXT_LINES {
        start = old.line_start(start.saturating_sub(old.encoding().unit() as u64))?;
    }
    let mut is_partial = false;
    let after = shared.end.saturating_sub(CONTEXT) / old.encoding().unit() as u64
        * old.encoding().unit() as u64;
    let mut window = |text: Text<'_>| {
        let end = text.size() - after;
        is_partial |= end > start + WINDOW;
        let bytes = text.read(start..end.min(start + WINDOW))?;
        let (Ok(decoded) | Err(decoded)) = text.encoding().decode(&bytes);
        Ok::<_, std::io::Error>(decoded.into_owned())
    };
    let hunks = hunks_of(&window(old)?, &window(new)?, old.slice(0..start).line_ends()? as usize);
    let note = if is_partial { "[the diff stops after 1 MiB]\n" } else { "" };
    Ok(format!("--- {}\n+++ {}\n{hunks}{note}", names[0], names[1]))
}

/// The hunks for two texts that begin after `skipped` lines of their files.
fn hunks_of(old: &str, new: &str, skipped: usize) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut steps = Compact::new(Replace::new(Capture::new()), &old, &new);
    // After this the diff is still right, but may not be the shortest.
    let deadline = Some(Instant::now() + Duration::from_secs(1));
    let Ok(()) = myers::diff_deadline(&mut steps, &old, 0..old.len(), &new, 0..new.len(), deadline);
    let steps = steps.into_inner().into_inner().into_ops();

    let mut out = String::new();
    for hunk in similar::group_diff_ops(steps, CONTEXT_LINES) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let span = |start: usize, end: usize| {
            format!("{},{}", skipped + start + usize::from(end > start), end - start)
        };
        let before = span(first.old_range().start, last.old_range().end);
        let after = span(first.new_range().start, last.new_range().end);
        let _ = writeln!(out, "@@ -{before} +{after} @@");
        for change in hunk.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            let line: &str = change.value();
            let _ = writeln!(out, "{}{}", change.tag(), line.strip_suffix('\n').unwrap_or(line));
        }
    }
    out
}
