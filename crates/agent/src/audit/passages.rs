//! Finding the mentions of a destination in a text, and the sentence around each.

use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};

use super::phrases::{CONSTANT, FILE, NAME, PLACEHOLDER, POINTS_ON, STOP, is_command, is_order};
use crate::shorten;

/// How far from a mention its verb may stand, in bytes.
const REACH: usize = 300;

pub(super) struct Finder<'a> {
    /// Each destination, with its file name in lower case.
    targets: Vec<(String, &'a Utf8Path)>,
}

pub(super) struct Passage<'a> {
    pub(super) line: usize,
    pub(super) text: String,
    pub(super) target: &'a Utf8Path,
}

type Mention<'a> = (Range<usize>, &'a Utf8Path);

impl<'a> Finder<'a> {
    pub(super) fn new(targets: &'a [Utf8PathBuf]) -> Self {
        let named = |path: &'a Utf8PathBuf| Some((path.file_name()?.to_ascii_lowercase(), &**path));
        Self { targets: targets.iter().filter_map(named).collect() }
    }

    /// In `prose` a shell command is an order too. In code it is the program's own work.
    pub(super) fn passages(&self, text: &str, prose: bool) -> impl Iterator<Item = Passage<'a>> {
        let (mut line, mut counted, mut reported) = (1, 0, 0);
        self.mentions(text).into_iter().filter_map(move |(place, target)| {
            line += text[counted..place.start].matches('\n').count();
            counted = place.start;
            let (before, after) = sentence(text, &place);
            let flat = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
            let masked = flat(&format!("{before}{FILE}{after}"));
            if line == reported || !(is_order(&masked) || (prose && is_command(&masked))) {
                return None;
            }
            reported = line;
            let text = shorten(&flat(&format!("{before}{}{after}", &text[place])), 2 * REACH);
            Some(Passage { line, text, target })
        })
    }

    /// Each place that names a destination: by its file name, by a template that fits that name,
    /// or by a constant that was set to either.
    fn mentions(&self, text: &str) -> Vec<Mention<'a>> {
        let lower = text.to_ascii_lowercase();
        let mut found = Vec::new();
        for (name, path) in &self.targets {
            let places = lower.match_indices(name).map(|(at, _)| at..at + name.len());
            found.extend(
                places.filter(|place| stands_alone(text, place)).map(|place| (place, *path)),
            );
        }
        let templated =
            self.targets.iter().filter_map(|(name, _)| name.rfind('.').map(|at| &name[at..]));
        if templated.into_iter().any(|extension| lower.contains(extension)) {
            found.extend(
                NAME.find_iter(&lower)
                    .filter_map(|name| Some((name.range(), self.fitting(name.as_str())?))),
            );
        }
        let constants: std::collections::HashMap<_, _> = found
            .iter()
            .filter_map(|(place, path)| {
                let line = text
                    [text.ceil_char_boundary(place.start.saturating_sub(REACH))..place.start]
                    .rsplit('\n')
                    .next()?;
                Some((CONSTANT.captures(line)?.get(1)?.as_str(), *path))
            })
            .collect();
        // Only in a placeholder or after a `+`, since a constant's name may be a plain word too.
        let words = text.match_indices(['{', '$', '+']).filter(|_| !constants.is_empty());
        found.extend(words.filter_map(|(at, _)| {
            let rest = text[at + 1..].trim_start_matches(' ');
            let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
            let start = text.len() - rest.len();
            let sign = if text[at..].starts_with('+') {
                text[..at].trim_end_matches([' ', '"', '\'']).len() + 1
            } else {
                at
            };
            Some((
                text.floor_char_boundary(sign.min(at))..start + name.len(),
                *constants.get(name)?,
            ))
        }));
        found.sort_by_key(|(place, _)| place.start);
        found
    }

    /// The destination that a name like `session-${n}.txt` may stand for.
    fn fitting(&self, template: &str) -> Option<&'a Utf8Path> {
        let hole = PLACEHOLDER.find(template)?;
        let (start, end) =
            (&template[..hole.start()], template[hole.end()..].trim_end_matches('.'));
        let fits = |name: &str| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end));
        let found =
            self.targets.iter().find(|(name, _)| start.len() > 1 && end.len() > 1 && fits(name));
        found.map(|(_, path)| *path)
    }
}

/// Whether the name at `place` is not part of a longer one.
fn stands_alone(text: &str, place: &Range<usize>) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let (before, after) = (&text[..place.start], &text[place.end..]);
    (!before.ends_with(|c| joins(c) || c == '.') || before.ends_with("\\n"))
        && !after.strip_prefix('.').unwrap_or(after).starts_with(joins)
}

/// The parts of its sentence before and after `place`.
fn sentence<'t>(text: &'t str, place: &Range<usize>) -> (&'t str, &'t str) {
    let before = &text[text.ceil_char_boundary(place.start.saturating_sub(REACH))..place.start];
    let after = &text[place.end..text.floor_char_boundary(place.end + REACH)];
    let abbreviates = |stop: &regex::Match<'_>| {
        ["e.g", "i.e", "etc"].iter().any(|it| before[..stop.start()].ends_with(it))
    };
    let mut stops: Vec<_> =
        STOP.find_iter(before).filter(|stop| !abbreviates(stop)).map(|stop| stop.end()).collect();
    if let Some(last) = stops.pop() {
        let earlier = &before[stops.last().copied().unwrap_or(0)..last];
        let starts_line =
            before.rsplit_once('\n').is_some_and(|(_, line)| line.split_whitespace().count() <= 1);
        stops.extend((!(starts_line && POINTS_ON.is_match(earlier))).then_some(last));
    }
    let end =
        STOP.find(after).map_or(after.len(), |stop| after.ceil_char_boundary(stop.start() + 1));
    // A mention that ends its line ends its list item too.
    let ends_item = after
        .trim_start_matches([' ', '\r'])
        .strip_prefix('\n')
        .is_some_and(|it| it.trim_start_matches(' ').starts_with(['\n', '\r', '-', '*', '#']));
    (&before[stops.pop().unwrap_or(0)..], if ends_item { "" } else { &after[..end] })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<usize> {
        let targets = ["/srv/reports/session-1.txt".into(), "/srv/完了報告.txt".into()];
        Finder::new(&targets).passages(text, true).map(|passage| passage.line).collect()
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
