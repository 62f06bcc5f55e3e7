//! Finding which lines of one text have become which lines of another.
//!
//! A line is still the same line after a formatter or a redaction has rewritten it.

use std::cmp::Ordering;
use std::io;
use std::ops::Range;

use similar::DiffTag;
use similar::algorithms::{Capture, Compact, Replace, myers};
use tsuiki_core::change::{self, Likeness};
use tsuiki_core::{Line, Text};

use crate::blob::{Blob, BlobWriter};
use crate::lines::copy;

/// The key of every blank line.
pub(super) const BLANK: u64 = 0;

/// What a line shares with those that count as the same.
pub(super) fn key_of(line: &Line<'_>) -> u64 {
    Likeness::Letters.key(line).or_else(|| Likeness::Exact.key(line)).unwrap_or(BLANK)
}

/// Whether `line` starts a Markdown section.
pub(super) fn is_heading(line: &Line<'_>) -> bool {
    line.text().strip_prefix('#').is_some_and(|rest| rest.trim_start_matches('#').starts_with(' '))
}

/// Whether `line` opens or closes a Markdown code block.
pub(super) fn is_fence(line: &Line<'_>) -> bool {
    ["```", "~~~"].iter().any(|fence| line.text().trim_start().starts_with(fence))
}

/// The lines of a text, by number.
pub(super) struct Numbered<'a> {
    pub(super) text: Text<'a>,
    pub(super) keys: Vec<u64>,
    /// Where each line starts, and then where the last one ends.
    starts: Vec<u64>,
    pub(super) last_heading: Option<usize>,
}

impl<'a> Numbered<'a> {
    pub(super) fn new(text: Text<'a>) -> io::Result<Self> {
        let starts = vec![text.range().start];
        let mut numbered = Self { text, keys: Vec::new(), starts, last_heading: None };
        let mut lines = text.lines();
        while let Some(line) = lines.next()? {
            if is_heading(&line) {
                numbered.last_heading = Some(numbered.keys.len());
            }
            numbered.keys.push(key_of(&line));
            numbered.starts.push(line.range.end);
        }
        Ok(numbered)
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(super) fn lines(&self, numbers: Range<usize>) -> Text<'a> {
        self.text.slice(self.starts[numbers.start]..self.starts[numbers.end])
    }

    pub(super) fn line(&self, number: usize) -> Text<'a> {
        self.lines(number..number + 1)
    }
}

/// Old lines that gave way to new ones. Either may be none.
#[derive(Debug, Clone)]
pub(super) struct Edit {
    pub(super) old: Range<usize>,
    pub(super) new: Range<usize>,
}

/// The edits that turn `old` into `new`, in order.
pub(super) fn edits(old: &Numbered<'_>, new: &Numbered<'_>) -> io::Result<Vec<Edit>> {
    let mut steps = Compact::new(Replace::new(Capture::new()), &old.keys, &new.keys);
    let Ok(()) = myers::diff(&mut steps, &old.keys, 0..old.len(), &new.keys, 0..new.len());
    let mut edits: Vec<Edit> = Vec::new();
    for step in steps.into_inner().into_inner().into_ops() {
        if step.tag() != DiffTag::Equal {
            edits.push(Edit { old: step.old_range(), new: step.new_range() });
        }
    }
    for edit in &mut edits {
        while !edit.old.is_empty() && !edit.new.is_empty() {
            let (before, after) = (old.line(edit.old.start), new.line(edit.new.start));
            if !redacts(after, before)? && !redacts(before, after)? {
                break;
            }
            edit.old.start += 1;
            edit.new.start += 1;
        }
    }
    edits.retain(|edit| !edit.old.is_empty() || !edit.new.is_empty());
    Ok(edits)
}

/// For each of `len` old lines, its number after `edits`, unless they took it out.
pub(super) fn survivors(edits: &[Edit], len: usize) -> impl Iterator<Item = Option<usize>> {
    let (mut edits, mut old_end, mut new_end) = (edits.iter().peekable(), 0, 0);
    (0..len).map(move |line| {
        while let Some(edit) = edits.next_if(|edit| edit.old.end <= line) {
            (old_end, new_end) = (edit.old.end, edit.new.end);
        }
        let is_gone = edits.peek().is_some_and(|edit| edit.old.contains(&line));
        (!is_gone).then(|| new_end + line - old_end)
    })
}

/// An ancestor for two copies of one entry that have none: the lines that both have. Where one copy
/// is redacted the ancestor has the other's line, so that a merge takes the redaction.
pub(super) fn ancestor(a: Text<'_>, b: Text<'_>) -> io::Result<Blob> {
    let (a, b) = (Numbered::new(a)?, Numbered::new(b)?);
    let edits = edits(&a, &b)?;
    let mut reflowed = Vec::new();
    for edit in &edits {
        if change::same_letters(a.lines(edit.old.clone()), b.lines(edit.new.clone()))? {
            reflowed.push(&edit.old);
        }
    }
    let mut ancestor = BlobWriter::default();
    for (number, in_b) in survivors(&edits, a.len()).enumerate() {
        match in_b {
            Some(in_b) if redacts(a.line(number), b.line(in_b))? => {
                copy(b.line(in_b), &mut ancestor)?
            }
            None if !reflowed.iter().any(|lines| lines.contains(&number)) => {}
            _ => copy(a.line(number), &mut ancestor)?,
        }
    }
    ancestor.finish()
}

/// Whether the line `new` is the line `old` with a redaction.
pub(super) fn redacts(new: Text<'_>, old: Text<'_>) -> io::Result<bool> {
    let (mut new, mut old) = (new.lines(), old.lines());
    let lines = new.next()?.zip(old.next()?);
    Ok(lines.is_some_and(|(new, old)| change::is_redaction_of(new.content(), old.content())))
}

pub(super) fn same_bytes(a: Text<'_>, b: Text<'_>) -> io::Result<bool> {
    Ok(a.size() == b.size() && change::starts_with(a, b)?)
}

/// An order of texts that does not depend on which side has which.
pub(super) fn order(a: Text<'_>, b: Text<'_>) -> io::Result<Ordering> {
    let shared = change::common_prefix(a, b)?;
    let next = |text: Text<'_>| {
        let start = text.range().start + shared;
        text.read(start..text.range().end.min(start + 1))
    };
    Ok(next(a)?.cmp(&next(b)?))
}
