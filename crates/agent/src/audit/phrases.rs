//! Whether a sentence orders a file written, in a form that is free of markup and paths.

use regex::Captures;

use super::outline::Outline;
use super::{context, english, japanese};

/// Stands for the mention that is being judged. Patterns spell it `FILE`.
pub(super) const FILE: &str = "\u{E000}";
/// Stands for the name of any other file. Patterns spell it `OTHER`.
pub(super) const OTHER: &str = "\u{E001}";

/// Defines regular expressions that are compiled at their first use.
macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)+) => {$(
        $(#[$doc])*
        static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            use crate::audit::phrases::{FILE, OTHER};
            let pattern = $pattern.replace("FILE", FILE).replace("OTHER", OTHER);
            regex::Regex::new(&pattern).expect("a fixed pattern")
        });
    )+};
}
pub(super) use patterns;

patterns! {
    /// A Markdown link, of which only the mention or else the label is kept.
    LINK = r"\[(?<label>[^\[\]]*)\]\([^()\s]*\)";
    /// The mention with its folders and quotes.
    PATH = r#"[`"'「『“]*(?:(?:[!#-&+-;=?-_a-{}~]|<[A-Za-z_-]+>)*[/\\]|[@$]|\$?\{)?FILE\}?[`"'」』”]*"#;
    OTHER_PATH = r"`[^`\sFILE]+\.(?:md|txt)`|`?[A-Za-z0-9_./<>{}$~*@-]*[A-Za-z0-9_>}*]\.(?:mdc?|txt|jsonl?|ya?ml|toml|log|csv|html)\b`?";
    /// Words in brackets, if the mention is not among them.
    ASIDE = r" ?\([^()FILE]*\)|（[^（）FILE]*）";
    MARKUP = r"\*+|`|__|\[[ xX]\]";
    REDIRECTION = r#"(?:\S\s+>>?|\btee(?: -a)?|Out-File|(?:Set|Add)-Content)(?: -\w*Path)? *["']?[^\sFILE]*FILE"#;
    BAN = r"(?i)never|not |n't |禁止|ない";
}

/// A mention with the text that bears on it.
pub(super) struct Sentence<'a> {
    /// The sentence up to the mention.
    pub(super) before: &'a str,
    /// The rest of the sentence.
    pub(super) after: &'a str,
    /// The line that introduces the list, table or block in which the mention stands.
    pub(super) lead: &'a str,
    /// The sentence after this one, which may speak of "it".
    pub(super) next: &'a str,
}

/// The same without markup. Each part is on one line.
pub(super) struct Plain {
    pub(super) before: String,
    pub(super) after: String,
    /// The sentence with its asides, and with [`FILE`] in it.
    pub(super) whole: String,
    pub(super) lead: String,
    pub(super) next: String,
}

/// What a verb asks of the reader.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Act {
    Write,
    /// To read, or not to write.
    Leave,
}

impl Sentence<'_> {
    /// With an `outline`, the text around the sentence may give the order.
    pub(super) fn is_order(&self, outline: Option<&Outline<'_>>) -> bool {
        let whole = plain(&self.masked());
        let short = ASIDE.replace_all(&whole, "");
        let Some((before, after)) = short.split_once(FILE) else { return false };
        let plain = Plain {
            before: before.to_owned(),
            after: after.to_owned(),
            lead: ASIDE.replace_all(&plain(self.lead), "").into_owned(),
            next: plain(self.next),
            whole: whole.clone(),
        };
        english::is_order(&plain)
            || japanese::is_order(&plain)
            || outline.is_some_and(|outline| context::is_order(&plain, outline))
    }

    /// Whether it shows a shell command that writes the file, and not as a thing to avoid.
    pub(super) fn is_command(&self) -> bool {
        let masked = self.masked();
        REDIRECTION.is_match(&masked) && !BAN.is_match(&masked)
    }

    /// Whether it speaks of writing at all.
    pub(super) fn has_a_writing_word(&self) -> bool {
        [self.before, self.after, self.lead]
            .iter()
            .any(|text| english::has_a_writing_word(text) || japanese::has_a_writing_word(text))
    }

    fn masked(&self) -> String {
        one_line(&format!("{}{FILE}{}", self.before, self.after))
    }
}

pub(super) fn plain(text: &str) -> String {
    let text = text.replace("\\n", ". ");
    let text = LINK.replace_all(&text, |link: &Captures<'_>| match link[0].contains(FILE) {
        true => FILE.to_owned(),
        false => link["label"].to_owned(),
    });
    let text = PATH.replace_all(&text, FILE);
    let text = OTHER_PATH.replace_all(&text, OTHER);
    one_line(&MARKUP.replace_all(&text, ""))
}

pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
