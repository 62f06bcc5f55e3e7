//! Finding what someone wrote into a file, or into an answer, among the old text that came with it.

use std::collections::{HashMap, HashSet};
use std::io;

use super::{
    EntryChanges, Likeness, Shared, count_lacking, has_redaction, is_redaction_of, match_lines,
    starts_with,
};
use crate::{Body, Encoding, Format, Line, Text};

/// The most lines from the first change to the last.
const MAX_CHANGED: usize = 500_000;
/// A run of this many known lines counts as copied from the old text. A shorter one may be a
/// report's own, since reports share headings and stock phrases.
const COPIED_RUN: usize = 8;
/// An echo that stops short of the file's end and of any entry counts from this many bytes on.
const LEAST_ECHO: u64 = 256;
/// An echo has the new text before it, after it, or at one place inside. Lines that match in more
/// stretches are those of a template.
const MOST_STRETCHES: usize = 2;

/// What a version has that an earlier one lacks.
#[derive(Debug, PartialEq, Eq)]
pub enum NewText {
    /// The text, which may be empty.
    Text(String),
    /// Why no report can be made of it, as a phrase about the file.
    Unusable(&'static str),
}

/// What one changed line is.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// No known text has it.
    New,
    /// It has no letter or digit, as a blank line, a rule or a fence.
    Filler,
    /// A known text has it too.
    Known,
    /// The header of a known entry, or a line of a new one.
    Header,
    /// It was copied from the old text, and is left out.
    Copied,
}

/// The text of `found` that is neither in `base` nor in any of `also_known`, nor a whole entry.
pub fn new_text(base: Text<'_>, found: Text<'_>, also_known: &[Text<'_>]) -> io::Result<NewText> {
    // PowerShell's `>` writes UTF-16 whatever the file had, and says so with a byte order mark.
    let found = found.obeying_bom()?;
    let changed = changed_lines(base, found)?;

    let known: Vec<_> = [base].into_iter().chain(also_known.iter().copied()).collect();
    let mut kinds = Vec::new();

    match_lines(changed.text, &known, Likeness::Letters, |line, is_known| {
        if kinds.len() <= MAX_CHANGED {
            let is_in_entry = changed.entries.was_added(line.range.start);
            // Known lines beside a new entry are old text that the entry has only set apart.
            let in_entry = if changed.is_appended { Kind::Copied } else { Kind::Header };
            kinds.push(if is_in_entry { in_entry } else { kind_of(line, is_known) });
        }
    })?;
    if kinds.len() > MAX_CHANGED {
        return Ok(NewText::Unusable("its changes span more than 500,000 lines"));
    }
    leave_out_redacted(&mut kinds, changed.text, base)?;
    leave_out_copies(&mut kinds);

    let (mut text, mut lines) = (String::new(), changed.text.lines());
    let (mut is_utf8, mut reads_otherwise) = (true, false);
    for passage in kinds.chunk_by(|a, b| (*a == Kind::Copied) == (*b == Kind::Copied)) {
        let count = |kind| passage.iter().filter(|it| **it == kind).count();
        let new = count(Kind::New);
        // Otherwise it is old text with many small edits, and only the edited lines are new.
        let is_one_text = new > 0
            && !changed.keeps_old_lines
            && count(Kind::Known) <= (2 * COPIED_RUN).max(new / 4);
        let is_whole = passage[0] != Kind::Copied && (changed.is_appended || is_one_text);
        for kind in passage {
            let Some(line) = lines.next()? else { break };
            if *kind == Kind::New || (is_whole && !(text.is_empty() && line.is_blank())) {
                text.push_str(&line.text());
                is_utf8 &= str::from_utf8(line.bytes()).is_ok_and(|it| !it.contains('\0'));
                reads_otherwise |= line.text().as_bytes() != line.bytes();
            }
            if text.len() > Body::MAX_LEN {
                return Ok(NewText::Unusable("what is new in it is longer than 16 MiB"));
            }
        }
    }
    if is_utf8 && reads_otherwise {
        return Ok(NewText::Unusable("it also reads as UTF-8, which is not the file's encoding"));
    }
    let malformed = text.matches('\u{FFFD}').count();
    if text.contains('\0') || malformed > 1.max(text.chars().count() / 20) {
        return Ok(NewText::Unusable("it is not text in the file's encoding"));
    }
    Ok(NewText::Text(text))
}

/// The part of a version that may have new text.
struct Changed<'a> {
    text: Text<'a>,
    entries: EntryChanges,
    /// It follows all of the earlier version, so even a line that stands there too was written anew.
    is_appended: bool,
    /// It has the several lines whose place it took, but for one at most. So it is those lines with
    /// others put in, and no text of its own.
    keeps_old_lines: bool,
}

fn changed_lines<'a>(base: Text<'a>, found: Text<'a>) -> io::Result<Changed<'a>> {
    if base.encoding() != found.encoding() {
        let entries = EntryChanges::default();
        return Ok(Changed { text: found, entries, is_appended: false, keeps_old_lines: false });
    }
    let shared = Shared::bytes(base, found)?;
    let (old, new) = shared.differing_lines(base, found)?;
    let entries = EntryChanges::between(base, old.range(), found, new.range())?;
    let is_cut_short = shared.start == found.size();
    let (mut start, mut end) = (new.range().start, new.range().end);
    if is_cut_short {
        end = start;
    } else if ends_with_lines(new, old)? {
        // Lines were put in, and the first of them begins as the one that it pushed down.
        end -= old.size();
    } else if old.size() > base.size() / 2 {
        // Another text has taken its place, and may begin or end as the old one did by chance.
        let is_chance =
            |range| Ok::<_, io::Error>(found.slice(range).line_ends()? < COPIED_RUN as u64);
        // All the text before an entry is no chance, but the file as it once was.
        start = if is_chance(0..start)? && !starts_with_entry(old)? { 0 } else { start };
        end = if is_chance(end..found.size())? { found.size() } else { end };
    }
    let is_appended = old.range().start == base.size();
    let keeps_old_lines = old.size() <= new.size()
        && old.lines_with_text()? > 1
        && count_lacking(old, &[new], Likeness::Exact)? <= 1;
    Ok(Changed { text: found.slice(start..end), entries, is_appended, keeps_old_lines })
}

/// Whether the last lines of `text` are exactly `lines`.
fn ends_with_lines(text: Text<'_>, lines: Text<'_>) -> io::Result<bool> {
    let Some(rest) = text.size().checked_sub(lines.size()) else { return Ok(false) };
    let start = text.range().start + rest;
    Ok(text.line_start(start)? == start && starts_with(text.slice(start..text.range().end), lines)?)
}

fn starts_with_entry(text: Text<'_>) -> io::Result<bool> {
    let mut lines = text.lines();
    while let Some(line) = lines.next()? {
        if !line.is_blank() {
            return Ok(Format::of_header_like(&line.text()).is_some());
        }
    }
    Ok(false)
}

fn kind_of(line: &Line<'_>, is_known: bool) -> Kind {
    let text = line.text();
    match is_known {
        false => Kind::New,
        true if Format::of_header_like(&text).is_some() => Kind::Header,
        true if text.contains(char::is_alphanumeric) => Kind::Known,
        true => Kind::Filler,
    }
}

/// Marks as copied each line that is the unredacted form of a line in `base`. Filed as new text, it
/// would bring the secret back.
fn leave_out_redacted(kinds: &mut [Kind], changed: Text<'_>, base: Text<'_>) -> io::Result<()> {
    let (mut redacted, mut lines) = (HashMap::<_, HashSet<_>>::new(), base.lines());
    let has_new_lines = kinds.contains(&Kind::New);
    while has_new_lines && let Some(line) = lines.next()? {
        if has_redaction(line.bytes(), base.encoding()) {
            let bytes = changed.encoding().encode(line.text().trim()).into_owned();
            redacted.entry(bytes.len()).or_default().insert(bytes);
        }
    }
    let (mut lines, mut follows_old_text) = (changed.lines(), changed.range().start > 0);
    for kind in kinds.iter_mut().filter(|_| !redacted.is_empty()) {
        let Some(line) = lines.next()? else { break };
        let bytes = changed.encoding().encode(line.text().trim()).into_owned();
        // A line that was redacted whole matches any other of its length, so its place must tell.
        let keeps_text = |new: &[u8]| {
            new.iter().zip(&bytes).filter(|(new, old)| new == old && **new != 0).count() > 2
        };
        let is_old =
            |new: &Vec<u8>| is_redaction_of(new, &bytes) && (follows_old_text || keeps_text(new));
        if *kind == Kind::New
            && redacted.get(&bytes.len()).is_some_and(|lines| lines.iter().any(is_old))
        {
            *kind = Kind::Copied;
        }
        if *kind != Kind::Filler {
            follows_old_text = *kind != Kind::New;
        }
    }
    Ok(())
}

/// Marks as copied each run of known lines that is long, or has the header of an entry.
fn leave_out_copies(kinds: &mut [Kind]) {
    for run in kinds.split_mut(|kind| matches!(kind, Kind::New | Kind::Copied)) {
        let known = run.iter().filter(|kind| **kind == Kind::Known).count();
        if known >= COPIED_RUN || run.contains(&Kind::Header) {
            run.fill(Kind::Copied);
        }
    }
}

/// The lines of `answer` that do not repeat the file that starts with `old`, if it does repeat it.
///
/// An agent that was told to append, and cannot write, often answers with the whole file as it
/// should be. Filed as it is, that would double the file each time.
pub fn without_echo(answer: &str, old: &str) -> io::Result<Option<String>> {
    let (answer, old) = (answer.as_bytes(), old.as_bytes());
    let (answer, old) = (Text::new(&answer, Encoding::Utf8), Text::new(&old, Encoding::Utf8));
    let (mut echoed_len, mut has_stopped, mut is_whole) = (0, false, true);
    match_lines(old, &[answer], Likeness::Exact, |line, is_echoed| match is_echoed {
        _ if has_stopped => {}
        true => echoed_len = line.range.end,
        false => {
            has_stopped = true;
            // Entries may have been appended since the agent read the file.
            is_whole = Format::of_header_like(&line.text()).is_some();
        }
    })?;
    if !is_whole && echoed_len < LEAST_ECHO {
        return Ok(None);
    }

    let (mut new, mut lines, mut stretches) = (String::new(), 0, 0);
    let (mut in_echo, mut starts_with_echo) = (false, false);
    match_lines(answer, &[old.slice(0..echoed_len)], Likeness::Exact, |line, is_known| {
        if is_known && !line.is_blank() {
            starts_with_echo |= new.trim().is_empty();
            stretches += usize::from(!in_echo);
            lines += 1;
            in_echo = true;
        } else if !in_echo || !line.is_blank() {
            new += &line.text();
            in_echo = false;
        }
    })?;
    // A file's only line may just as well be quoted, or be the whole of a new answer.
    let is_telling = lines > 1 || (lines == 1 && starts_with_echo && !new.trim().is_empty());
    Ok((is_telling && stretches <= MOST_STRETCHES).then_some(new))
}
