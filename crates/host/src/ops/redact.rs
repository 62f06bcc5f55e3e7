//! Taking text out for good.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tsuiki_core::ReportId;

use crate::file::flush;
use crate::file::redact::{self, Secret};
use crate::handle::Host;
use crate::{Error, Result};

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

impl Host {
    /// Overwrites a text, or a report's body, in every report file and in all of the home.
    /// There is no way back. If this is interrupted, or its reply is not `ok`, call it again.
    pub fn redact(&self, request: &Redact) -> Result<Redacted> {
        let (secret, warning) = match (&request.text, request.report) {
            (Some(text), None) => (Secret::text(text)?, None),
            (None, Some(report)) => redact::body_as_secret(&self.context()?, report)?,
            _ => return Err(Error::invalid("redact takes a text or a report", "give one of them")),
        };
        // Once its text has changed, a report in the spool may no longer pass for a retry.
        self.take_in();
        let cx = self.context()?;
        let on_server = self.remote.as_ref().map_or(Ok(0), |remote| remote.redact(&secret));
        let mut done = redact::redact(&cx, &secret)?.into_inner();
        match on_server {
            Ok(reports) => done.reports += reports,
            Err(error) => done.troubles.push(error),
        }

        let mut warnings = Vec::from_iter(warning);
        warnings.extend(done.warnings);
        if !self.home().has_remote() && self.home().relay_id().exists() {
            warnings.push("a relay has run here, so the server may still have the text; repeat this with the relay's remote set".into());
        }
        warnings.extend(done.troubles.iter().map(Error::as_warning));
        // This warns even if no file changed, since another branch may have the text, or an earlier
        // try may have taken it out.
        let files = redact::report_files(&cx)?;
        for top in BTreeSet::from_iter(files.iter().filter_map(|path| repository_of(path))) {
            warnings.push(format!(
                "the git repository {top} may still have the text; if a checkout brings it back, redact it again"
            ));
        }
        let config = self.open.config()?;
        // Reports may have been held by an interrupted redaction, or while this one had the locks.
        let with_held = cx.store().pending().targets()?;
        for path in with_held.iter().flatten().filter(|it| config.target(it.as_str()).is_ok()) {
            warnings.extend(flush::flush(&cx, path)?.troubles.iter().map(Error::as_warning));
        }
        let ok = done.troubles.is_empty();
        let hint = match ok {
            true => {
                "a backup of the home or of a file may still have the text; if it is a credential, revoke it"
            }
            false => "the redaction is not finished; end the trouble above, and repeat it",
        };
        let (reports, files, copies) = (done.reports, done.files, done.copies);
        Ok(Redacted { ok, reports, files, copies, hint: hint.into(), warnings })
    }
}

fn repository_of(path: &Utf8Path) -> Option<&Utf8Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}
