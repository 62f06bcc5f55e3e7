//! Replies as people read them: the trait, and the wording that all topics share.

use std::fmt::Display;
use std::time::SystemTime;

use tsuiki_host::Timestamp;

/// How a reply is printed without `--json`.
pub(crate) trait Plain {
    /// Whole lines, for stdout.
    fn plain(&self) -> String;

    /// What to print on stderr, also under `--json`.
    fn warnings(&self) -> &[String] {
        &[]
    }
}

/// `value` between `before` and `after`, or nothing if there is no value.
pub(crate) fn optional(before: &str, value: Option<impl Display>, after: &str) -> String {
    match value {
        Some(value) => format!("{before}{value}{after}"),
        None => String::new(),
    }
}

/// The line that names the next step, or nothing.
pub(crate) fn hint_line(hint: Option<&str>) -> String {
    optional("hint: ", hint, "\n")
}

/// `text` with spaces for its line breaks and tabs.
pub(crate) fn one_line(text: &str) -> String {
    text.replace(['\r', '\n', '\t'], " ")
}

/// "1 task" or "2 tasks".
pub(crate) fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// The time since a moment, such as "5 min".
pub(crate) fn age(since: Timestamp) -> String {
    match (Timestamp::from(SystemTime::now()).unix() - since.unix()).max(0) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
