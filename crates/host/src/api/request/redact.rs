//! The request for a redaction.

use serde::Deserialize;
use tsuiki_core::ReportId;

/// What to take out for good: a text, or a report's body.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Redact {
    /// The text, of 8 bytes to 16 KiB. White space around it is no part of it.
    pub text: Option<String>,
    /// The number of the report.
    pub report: Option<ReportId>,
}

impl Redact {
    /// This text, wherever it stands.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), report: None }
    }

    /// The whole body of this report.
    pub fn report(report: ReportId) -> Self {
        Self { text: None, report: Some(report) }
    }
}

/// Leaves out the text, so that no log can pick it up.
impl std::fmt::Debug for Redact {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Redact").field("report", &self.report).finish_non_exhaustive()
    }
}
