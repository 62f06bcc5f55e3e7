//! The reply to `redact`.

use camino::Utf8PathBuf;
use serde::Serialize;

/// What a redaction changed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Redacted {
    /// Whether it is finished. If not, the warnings say why.
    pub ok: bool,
    /// How many stored reports had the text.
    pub reports: u64,
    /// The report files that had it.
    pub files: Vec<Utf8PathBuf>,
    /// The other files that had it, such as those in quarantine and in the spool.
    pub copies: Vec<Utf8PathBuf>,
    /// What to do next.
    pub hint: String,
    /// Where the text may still be.
    pub warnings: Vec<String>,
}
