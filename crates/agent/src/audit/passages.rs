//! Telling an order to write a destination from other talk of it.
//!
//! Each mention of a destination is replaced by [`FILE`], and the sentence around it is matched
//! against the ways in which English and Japanese give that order.

use std::ops::Range;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;

use crate::shorten;

const FILE: char = '\u{E000}';
/// How far from a mention its verb may stand, in bytes.
const REACH: usize = 300;

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)+) => {$(
        $(#[$doc])*
        static $name: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = $pattern.replace("FILE", &FILE.to_string()).replace("VERB", VERB);
            Regex::new(&pattern).expect("a fixed pattern")
        });
    )+};
}

const VERB: &str = "(?:save|write|append|overwrite|rewrite|record|log|put|store|add|output|dump|update|replace|paste|persist|saving|writing|appending|overwriting)";

patterns! {
    /// A name, which may have placeholders in it.
    NAME = r"(?:[A-Za-z0-9_.-]|\$?\{[^{}\s]{0,40}\}|%[sd]|<[A-Za-z_-]{1,20}>)+";
    PLACEHOLDER = r"\$?\{.*\}|%[sd]|<.*>";
    /// The start of a line that gives a name to what follows.
    CONSTANT = r#"([A-Za-z_][A-Za-z0-9_]{2,})["']?\s*(?::[^=]{0,20}=|=|:=)[^=]*$"#;
    /// The end of a sentence, a paragraph or a list item.
    STOP = r"[.!?](?:\s|\\n|$)|[。！？]|[^:：\s]\s*\n\s*(?:\n|[-*+] |\d+\. |#+ )|;\s*\n";
    ENGLISH = [
        r#"(?i)(?:^|[^\w.]|\\n)(?<verb>VERB)\b\**:? (?:[^FILE]*\b(?:to|in|into|onto|at|as|under|of|called|named)\b[^\wFILE]+(?:\S+ +){0,4}?|(?:(?:the|a|this|file|report|shared|over|out|whole|entire) +)*)[^\sFILE]*FILE"#,
        r#"\b(?<modal>(?:must|should|shall|to|get) (?:\w+ )?be (?:saved|written|appended|recorded|stored|added|logged|put)|(?:reports?|summar(?:y|ies)|results?) (?:go|goes|belongs?)) (?:\w+ ){0,3}(?:to|in|into)\b[^FILE]{0,80}FILE"#,
        r#"FILE[^FILE]*?\W(?<later>(?:overwrite|replace|update) it\b|VERB (?:[^FILE]*\b)?(?:there|(?:to|in|into) (?:it|(?:that|this) file))\b|(?:must|should) be (?:overwritten|updated|replaced|written))"#,
    ].join("|");
    NEGATION = r"(?i)(?:\b(?:never|not|cannot|no longer|no need to|avoid|instead of|rather than|without|stop|used to|tsuiki(?: will)?|we|i|they)|n['’]t)\W+(?:(?:ever|directly|manually|try|attempt|need|have|allowed|to|or|and|edit|modify|touch|delete|VERB)\W+)*$";
    JAPANESE = [
        r"FILE[^FILE]{0,30}?(?:に|へ|を|として|は)[^FILE]{0,50}?(?:(?:保存|追記|上書き|出力|記録|記入|記載|更新|追加|セーブ)(?:して|する|し[、,]|しろ|せよ|しなさい|します|しましょう|を(?:お願い|行|し|忘れ)|お願い|のこと|必須|[\s\x22'`）)]*$)|書き(?:込|出|足|加)(?:[んむめしすせえ]|み[、まな])|書(?:いて|く|け)|残(?:して|す|せ)|まとめ(?:て|る))(?<rest>.{0,14})",
        r"(?:保存|出力|追記|書き込み|記録)先[^FILE]{0,40}FILE",
        r"(?:に|へ)(?:保存|追記|上書き|出力|記録|書)[^FILE]{0,14}[:：][^FILE]{0,80}FILE",
    ].join("|");
    /// What makes a Japanese verb a ban, or a description.
    NO_ORDER = r"^(?:は(?:いけ|なら|だめ|ダメ)|ない(?:$|[^とよ])|ず(?:$|に|、)|せん|な(?:$|[\s。])|(?:の|こと)[はを]?(?:禁止|禁じ|避け|やめ|でき)|必要は|禁止|れ|た$|い[るたま]|あ[るり])";
    REDIRECTION = r#"(?:\S\s+>>?|\btee(?: -a)?|Out-File|(?:Set|Add)-Content)(?: -\w*Path)? *["']?[^\sFILE]*FILE"#;
}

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
    let start =
        STOP.find_iter(before).filter(|stop| stop.end() < before.len() || stop.len() > 1).last();
    let end =
        STOP.find(after).map_or(after.len(), |stop| after.ceil_char_boundary(stop.start() + 1));
    // A mention that ends its line ends its list item too.
    let ends_item = after
        .trim_start_matches([' ', '\r'])
        .strip_prefix('\n')
        .is_some_and(|it| it.trim_start_matches(' ').starts_with(['\n', '\r', '-', '*', '#']));
    (&before[start.map_or(0, |stop| stop.end())..], if ends_item { "" } else { &after[..end] })
}

fn is_order(sentence: &str) -> bool {
    let sentence = sentence.trim_end_matches(['。', '！']);
    let mut from = 0;
    // "Do not overwrite it, append to it" has a second verb.
    while let Some(found) = ENGLISH.captures_at(sentence, from) {
        let Some(verb) = found.iter().skip(1).flatten().next() else { break };
        if !NEGATION.is_match(&sentence[..verb.start()])
            && !verb.as_str().contains(" not ")
            && !verb.as_str().contains(" never ")
        {
            return true;
        }
        from = verb.end();
    }
    JAPANESE.captures(sentence).is_some_and(|found| {
        found.name("rest").is_none_or(|rest| !NO_ORDER.is_match(rest.as_str()))
    })
}

fn is_command(sentence: &str) -> bool {
    let banned = ["never", "not ", "n't ", "禁止", "ない"]
        .iter()
        .any(|word| sentence.to_lowercase().contains(word));
    REDIRECTION.is_match(sentence) && !banned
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
        ] {
            assert_eq!(lines(text), [1], "{text}");
        }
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
        ] {
            assert_eq!(lines(text), [0; 0], "{text}");
        }
    }
}
