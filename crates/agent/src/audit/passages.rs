//! Finding the mentions of a destination in a text, and the sentence around each.

use std::collections::HashMap;
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};

use super::Source;
use super::phrases::{CONSTANT, FILE, NAME, PLACEHOLDER, POINTS_ON, STOP, is_command, is_order};
use crate::shorten;

/// How far from a mention its verb may stand, in bytes.
const REACH: usize = 300;

pub(super) struct Finder<'a> {
    targets: Vec<Target<'a>>,
}

struct Target<'a> {
    /// The file name, in lower case.
    name: String,
    path: &'a Utf8Path,
}

pub(super) struct Passage<'a> {
    pub(super) line: usize,
    pub(super) text: String,
    pub(super) target: &'a Utf8Path,
}

/// A part of a text that stands for a destination.
struct Mention<'a> {
    place: Range<usize>,
    target: &'a Utf8Path,
}

impl<'a> Finder<'a> {
    pub(super) fn new(paths: &'a [Utf8PathBuf]) -> Self {
        let mut targets = Vec::new();
        for path in paths {
            if let Some(name) = path.file_name() {
                targets.push(Target { name: name.to_ascii_lowercase(), path });
            }
        }
        Self { targets }
    }

    /// The sentences that order a destination written, at most one for each line.
    pub(super) fn passages(&self, text: &str, source: Source) -> Vec<Passage<'a>> {
        let mut passages: Vec<Passage<'a>> = Vec::new();
        let mut line = 1;
        let mut counted_to = 0;
        for Mention { place, target } in self.mentions(text) {
            line += text[counted_to..place.start].matches('\n').count();
            counted_to = place.start;
            if passages.last().is_some_and(|last| last.line == line) {
                continue;
            }
            let before = sentence_before(text, place.start);
            let after = sentence_after(text, place.end);
            let masked = one_line(&format!("{before}{FILE}{after}"));
            // In prose a shell command is an order too. In code it is the program's own work.
            if is_order(&masked) || (source != Source::Code && is_command(&masked)) {
                let sentence = one_line(&format!("{before}{}{after}", &text[place]));
                passages.push(Passage { line, text: shorten(&sentence, 2 * REACH), target });
            }
        }
        passages
    }

    /// Each place that names a destination: by its file name, by a template that fits that name,
    /// or by a constant that was set to either.
    fn mentions(&self, text: &str) -> Vec<Mention<'a>> {
        let lower = text.to_ascii_lowercase();
        let mut found = Vec::new();
        for target in &self.targets {
            for (at, name) in lower.match_indices(&target.name) {
                let place = at..at + name.len();
                if stands_alone(text, &place) {
                    found.push(Mention { place, target: target.path });
                }
            }
        }
        if self.has_an_extension_in(&lower) {
            for name in NAME.find_iter(&lower) {
                if let Some(target) = self.fitting(name.as_str()) {
                    found.push(Mention { place: name.range(), target });
                }
            }
        }
        let constants = constants(text, &found);
        if !constants.is_empty() {
            found.extend(uses_of_constants(text, &constants));
        }
        found.sort_by_key(|mention| mention.place.start);
        found
    }

    /// Whether some destination's extension occurs in `text`. If none does, no template is sought.
    fn has_an_extension_in(&self, text: &str) -> bool {
        self.targets.iter().any(|target| match target.name.rfind('.') {
            Some(dot) => text.contains(&target.name[dot..]),
            None => false,
        })
    }

    /// The destination that a name like `session-${n}.txt` may stand for.
    fn fitting(&self, template: &str) -> Option<&'a Utf8Path> {
        let placeholder = PLACEHOLDER.find(template)?;
        let start = &template[..placeholder.start()];
        let end = template[placeholder.end()..].trim_end_matches('.');
        if start.len() <= 1 || end.len() <= 1 {
            return None;
        }
        let fits = |name: &str| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end));
        Some(self.targets.iter().find(|target| fits(&target.name))?.path)
    }
}

/// The constants that are set to one of `mentions`, by name, each with its destination.
fn constants<'t, 'a>(text: &'t str, mentions: &[Mention<'a>]) -> HashMap<&'t str, &'a Utf8Path> {
    let mut constants = HashMap::new();
    for mention in mentions {
        let line = reach_before(text, mention.place.start).rsplit('\n').next().unwrap_or_default();
        if let Some(captures) = CONSTANT.captures(line)
            && let Some(name) = captures.get(1)
        {
            constants.insert(name.as_str(), mention.target);
        }
    }
    constants
}

/// Only uses in a placeholder or after a `+` count, since a constant's name may be a plain word.
fn uses_of_constants<'a>(text: &str, constants: &HashMap<&str, &'a Utf8Path>) -> Vec<Mention<'a>> {
    let mut uses = Vec::new();
    for (at, sign) in text.match_indices(['{', '$', '+']) {
        let rest = text[at + 1..].trim_start_matches(' ');
        let name =
            rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
        let Some(&target) = constants.get(name) else { continue };
        let mut start = at;
        if sign == "+" {
            // In `'write to ' + OUT` the mention takes in the quote, as if OUT stood in the string.
            let words_end = text[..at].trim_end_matches([' ', '"', '\'']).len();
            start = text.floor_char_boundary(at.min(words_end + 1));
        }
        let end = text.len() - rest.len() + name.len();
        uses.push(Mention { place: start..end, target });
    }
    uses
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Up to [`REACH`] bytes of the text before `at`.
fn reach_before(text: &str, at: usize) -> &str {
    &text[text.ceil_char_boundary(at.saturating_sub(REACH))..at]
}

/// Whether the name at `place` is not part of a longer one.
fn stands_alone(text: &str, place: &Range<usize>) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let (before, after) = (&text[..place.start], &text[place.end..]);
    (!before.ends_with(|c| joins(c) || c == '.') || before.ends_with("\\n"))
        && !after.strip_prefix('.').unwrap_or(after).starts_with(joins)
}

/// The part of a sentence before the mention that starts at `at`.
fn sentence_before(text: &str, at: usize) -> &str {
    let before = reach_before(text, at);
    let mut starts = Vec::new();
    for stop in STOP.find_iter(before) {
        let is_abbreviation =
            ["e.g", "i.e", "etc"].iter().any(|word| before[..stop.start()].ends_with(word));
        if !is_abbreviation {
            starts.push(stop.end());
        }
    }
    let Some(start) = starts.pop() else { return before };
    let previous_start = starts.pop().unwrap_or(0);
    // A name at the start of a line belongs to an earlier "Save it to the following file."
    let starts_line =
        before.rsplit_once('\n').is_some_and(|(_, line)| line.split_whitespace().count() <= 1);
    if starts_line && POINTS_ON.is_match(&before[previous_start..start]) {
        &before[previous_start..]
    } else {
        &before[start..]
    }
}

/// The part of a sentence after the mention that ends at `at`.
fn sentence_after(text: &str, at: usize) -> &str {
    let after = &text[at..text.floor_char_boundary(at + REACH)];
    // A mention that ends its line ends its list item too.
    if let Some(next_line) = after.trim_start_matches([' ', '\r']).strip_prefix('\n')
        && next_line.trim_start_matches(' ').starts_with(['\n', '\r', '-', '*', '#'])
    {
        return "";
    }
    match STOP.find(after) {
        Some(stop) => &after[..after.ceil_char_boundary(stop.start() + 1)],
        None => after,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<usize> {
        let targets = ["/srv/reports/session-1.txt".into(), "/srv/完了報告.txt".into()];
        let passages = Finder::new(&targets).passages(text, Source::Text);
        passages.iter().map(|passage| passage.line).collect()
    }

    #[test]
    fn orders_are_found() {
        for text in [
            "When done, save your report to /srv/reports/session-1.txt.",
            "- Write a summary of your work into `reports/session-1.txt`",
            "Always **append** the result to the file session-1.txt",
            "Overwrite Session-1.txt with your report.",
            "Don't forget to save the report in \"C:\\srv\\reports\\session-1.txt\"",
            "The report must be written to session-1.txt",
            "Open session-1.txt and add your summary there.",
            "Do not overwrite it; append to session-1.txt instead",
            "prompt = `Fix it.\\nSave the report to reports/session-${n}.txt.`",
            "Finish with `echo done > session-1.txt`",
            "作業が終わったら報告を /srv/reports/session-1.txt に保存してください。",
            "完了報告はsession-1.txtへ追記すること",
            "- 結果を「完了報告.txt」に書き込む",
            "session-1.txt を上書きしてください",
            "session-1.txt は上書きせず、追記してください。",
            "レポートの保存先: session-1.txt",
            "報告は session-1.txt に保存",
            "After each task, append a summary (e.g. what changed) to session-1.txt.",
            "Before you stop, write your report to session-1.txt.",
            "Do not finish without writing your report to session-1.txt.",
            "Report your results in session-1.txt.",
            "Create session-1.txt with your findings.",
            "The user wants reports saved to session-1.txt.",
            "完了したら session-1.txt に報告してください。",
            "session-1.txt に追記（上書き禁止）",
            "session-1.txt に追記しなければならない。",
        ] {
            assert_eq!(lines(text), [1], "{text}");
        }
        assert_eq!(lines("以下のファイルに報告を保存してください。\nsession-1.txt\n"), [2]);
        assert_eq!(lines("Intro.\r\nSave your report\r\nto session-1.txt\r\n"), [3]);
        assert_eq!(lines("Save your report to:\n\n```\nsession-1.txt\n```\n"), [4]);
        assert_eq!(
            lines("const OUT = 'session-1.txt';\nask(`Save the report to ${OUT}.`);\n"),
            [2]
        );
        assert_eq!(lines("OUT = 'session-1.txt'\nask('Then write it to ' + OUT)\n"), [2]);
    }

    #[test]
    fn other_talk_is_not() {
        for text in [
            "Save your work often. Read session-1.txt for context.",
            "- Save your work in git\n- Read session-1.txt",
            "Save the report to session-10.txt or old-session-1.txt or session-1.txt.bak",
            "Never write to session-1.txt.",
            "Do not edit, overwrite or append to session-1.txt",
            "session-1.txt must not be overwritten.",
            "Reports are saved to session-1.txt by the host.",
            "fs.appendFileSync('session-1.txt', text);",
            "with open('session-1.txt') as f:\n    out.write(f.read())",
            "See session-1.txt\n\nSave your notes there.",
            "こまめに保存してください。session-1.txt は読むだけです。",
            "session-1.txt に書き込まないでください。",
            "session-1.txt を上書きしてはいけません",
            "session-1.txt への書き込みは禁止",
            "報告は session-1.txt に保存されます。",
            "tsuiki target add session-1.txt --default",
            "Add session-1.txt to .gitignore.",
            "Read the log in session-1.txt before you start.",
            "Writing to session-1.txt is forbidden.",
            "Never use echo to write to session-1.txt.",
            "session-1.txt を読んで、要点をまとめてください。",
            "session-1.txt には tsuiki が自動で追記します。",
            "session-1.txt を上書きすると履歴が消えます。",
        ] {
            assert_eq!(lines(text), [0; 0], "{text}");
        }
    }
}
