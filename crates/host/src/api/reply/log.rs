//! What a search of the log finds.

use camino::Utf8PathBuf;
use serde::Serialize;

use super::Record;

/// One item of the log. In JSON it is the object inside.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Logged {
    /// A report.
    Report(Box<Record>),
    /// A line that tsuiki did not write. Only a search finds these.
    Adopted(AdoptedLine),
}

/// A line of adopted text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AdoptedLine {
    /// Its file.
    pub path: Utf8PathBuf,
    /// Its number there, from 1.
    pub line: u64,
    /// Its text, or of a long line the part around the hit.
    pub text: String,
}
