//! Finding the text in a damaged file that its history lacks.
//!
//! Lines are compared without their line ends. The lines that both begin and end with are passed
//! over as they stream by, and only digests of those in between are kept in memory.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use tsuiki_core::{Body, Format};

use super::lines::Lines;
use crate::Result;

/// The most lines from the first change to the last.
const MAX_CHANGED: usize = 500_000;
/// So many known lines in a row were copied from the history. Fewer may be a report's own, since
/// reports share headings and stock phrases.
const COPIED_RUN: usize = 8;

/// The texts to compare. Each can be read more than once.
pub(super) trait Texts {
    fn copy(&self) -> Result<Lines<'_>>;
    fn history(&self) -> Result<Lines<'_>>;
    /// The entries that are about to join the history.
    fn held(&self) -> Result<Lines<'_>>;
}

#[derive(Debug, PartialEq)]
pub(crate) enum Finding {
    /// What is new, which may be nothing.
    Text(String),
    /// Why no report can be made of it.
    Unusable(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    New,
    /// Blank, or known and without a word, such as a rule or a fence.
    Filler,
    Known,
    /// The header of a known entry.
    Header,
    /// Known, and left out.
    Copied,
}

pub(super) fn new_text(texts: &impl Texts) -> Result<Finding> {
    let changed = changed_lines(texts)?;
    if changed.len() > MAX_CHANGED {
        return Ok(Finding::Unusable("its changes span more than 500,000 lines"));
    }
    let mut kinds = classify(texts, changed.clone())?;
    leave_out_copies(&mut kinds);

    let mut text = String::new();
    let mut lines = texts.copy()?.skip(changed.start);
    for passage in kinds.chunk_by(|a, b| (*a == Kind::Copied) == (*b == Kind::Copied)) {
        let count = |kind| passage.iter().filter(|it| **it == kind).count();
        let new = count(Kind::New);
        // Otherwise it is old text with many small edits, and only the edited lines are news.
        let whole = new > 0 && count(Kind::Known) <= (2 * COPIED_RUN).max(new / 4);
        for (kind, line) in passage.iter().zip(lines.by_ref()) {
            let line = line?;
            if *kind == Kind::New || (whole && !(text.is_empty() && line.trim().is_empty())) {
                text.push_str(&line);
            }
            if text.len() > Body::MAX_LEN {
                return Ok(Finding::Unusable("what is new in it is longer than 16 MiB"));
            }
        }
    }
    let malformed = text.matches('\u{FFFD}').count();
    if text.contains('\0') || malformed > 1.max(text.chars().count() / 20) {
        return Ok(Finding::Unusable("it is not UTF-8, Shift_JIS or UTF-16LE text"));
    }
    Ok(Finding::Text(text))
}

/// The lines of the copy from the first that differs to the last.
fn changed_lines(texts: &impl Texts) -> Result<Range<usize>> {
    let count =
        |mut lines: Lines<'_>| lines.try_fold(0, |count: usize, line| line.map(|_| count + 1));
    let (copy, history) = (count(texts.copy()?)?, count(texts.history()?)?);
    let mut head = 0;
    for (found, wanted) in texts.copy()?.zip(texts.history()?) {
        let (found, wanted) = (found?, wanted?);
        let cut_short =
            !found.ends_with('\n') && wanted.starts_with(found.trim_end_matches('\u{FFFD}'));
        if found.trim_end() != wanted.trim_end() && !cut_short {
            break;
        }
        head += 1;
    }
    if head == copy {
        return Ok(0..0);
    }
    let most = copy.min(history) - head;
    let mut tail = 0;
    for (found, wanted) in
        texts.copy()?.skip(copy - most).zip(texts.history()?.skip(history - most))
    {
        tail = if found?.trim_end() == wanted?.trim_end() { tail + 1 } else { 0 };
    }
    // Another report may begin or end as the history does by chance.
    let is_edit = 2 * (head + tail) >= history;
    let copied = |lines| if is_edit || lines >= COPIED_RUN { lines } else { 0 };
    Ok(copied(head)..copy - copied(tail))
}

fn classify(texts: &impl Texts, changed: Range<usize>) -> Result<Vec<Kind>> {
    let lines = || Ok::<_, crate::Error>(texts.copy()?.skip(changed.start).take(changed.len()));
    let mut unseen = lines()?.map(|line| Ok(digest(&line?))).collect::<Result<HashSet<_>>>()?;
    for line in texts.history()?.chain(texts.held()?) {
        if unseen.is_empty() {
            break;
        }
        unseen.remove(&digest(&line?));
    }
    let kind = |line: String| match line.trim_end() {
        "" => Kind::Filler,
        line if unseen.contains(&digest(line)) => Kind::New,
        line if Format::of_mark(line).is_some() => Kind::Header,
        line if line.contains(char::is_alphanumeric) => Kind::Known,
        _ => Kind::Filler,
    };
    lines()?.map(|line| line.map(kind)).collect()
}

fn leave_out_copies(kinds: &mut [Kind]) {
    for run in kinds.split_mut(|kind| *kind == Kind::New) {
        let known = run.iter().filter(|kind| **kind == Kind::Known).count();
        if known >= COPIED_RUN || run.contains(&Kind::Header) {
            run.fill(Kind::Copied);
        }
    }
}

fn digest(line: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    line.trim_end().hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use tsuiki_core::Encoding;

    use super::*;

    struct Pair<'a> {
        history: &'a str,
        copy: &'a str,
    }

    /// In UTF-16 and in parts of three bytes, so that parts end within characters and line ends.
    fn lines(text: &str) -> Result<Lines<'static>> {
        let bytes = Encoding::Utf16Le.encode(text);
        let parts: Vec<_> = bytes.chunks(3).map(|part| Ok(part.to_vec())).collect();
        Ok(Lines::new(parts.into_iter(), Encoding::Utf16Le))
    }

    impl Texts for Pair<'_> {
        fn copy(&self) -> Result<Lines<'_>> {
            lines(self.copy)
        }
        fn history(&self) -> Result<Lines<'_>> {
            lines(self.history)
        }
        fn held(&self) -> Result<Lines<'_>> {
            lines("")
        }
    }

    #[test]
    fn only_what_the_history_lacks_is_new() {
        let old: String = (0..60).map(|n| format!("上の行 {n}.\n")).collect();
        let history = &format!("# Summary\n{old}All pass.\n");
        let report = "# Summary\nMine.\n\nAll pass.\n";
        for (copy, new) in [
            (report.to_owned(), report),
            (format!("{history}\n{report}"), report),
            (format!("{history}{report}").replace('\n', "\r\n"), &report.replace('\n', "\r\n")),
            (format!("Newest first.\n{history}"), "Newest first.\n"),
            (history.replace(" 30.", " thirty"), "上の行 thirty\n"),
            (history.replace(" 30.", " thirty") + "Mine.\n", "上の行 thirty\nMine.\n"),
            (history.replace("上の行 30.\n", ""), ""),
            (history[..history.find(" 30.").unwrap()].to_owned(), ""),
            (history.repeat(2), ""),
            (String::new(), ""),
        ] {
            let found = new_text(&Pair { history, copy: &copy }).unwrap();
            assert_eq!(found, Finding::Text(new.into()), "{copy}");
        }
    }

    #[test]
    fn many_small_edits_do_not_bring_the_lines_between_them() {
        let text = |word| (0..60).map(|n| format!("same {n}\n{word} {n}\n")).collect::<String>();
        let found = new_text(&Pair { history: &text("teh"), copy: &text("the") }).unwrap();
        assert_eq!(found, Finding::Text((0..60).map(|n| format!("the {n}\n")).collect()));
    }
}
