//! The digests of texts as they were before a redaction, so that a retry cannot bring them back.

use rusqlite::params;
use tsuiki_core::{Digest, Meta, ReportId};

use crate::{Result, Store};

/// Which text of a task was redacted.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Title,
    Body(ReportId),
    /// A key or a value of any of its reports.
    Meta,
}

impl Field {
    fn number(self) -> i64 {
        match self {
            Self::Meta => -1,
            Self::Title => 0,
            Self::Body(report) => report.0,
        }
    }
}

/// What is stored of a new report whose task has had a redaction.
pub(crate) struct StillRedacted {
    /// What the redaction made of this very body.
    pub(crate) body: Option<String>,
    /// Its values, without those that were redacted.
    pub(crate) meta: Meta,
}

impl Store {
    pub(super) fn remember_original(&self, task: i64, field: Field, text: &[u8]) -> Result<()> {
        let query = "INSERT OR IGNORE INTO originals VALUES (?, ?, ?)";
        self.execute(query, params![task, field.number(), Digest::of(text).0]).map(drop)
    }

    /// Notes that the new `report` was sent as `body`, and stored redacted.
    pub(crate) fn remember_sent_body(&self, task: i64, report: ReportId, body: &str) -> Result<()> {
        self.remember_original(task, Field::Body(report), body.as_bytes())
    }

    /// Whether the body of `report`, or else the title of `task`, read `text` before a redaction.
    #[doc(hidden)]
    pub fn was_redacted(&self, task: &str, report: Option<ReportId>, text: &str) -> Result<bool> {
        let query = "SELECT digest FROM originals
                     WHERE task = (SELECT seq FROM tasks WHERE id = ?) AND field = ?";
        let field = report.map_or(Field::Title, Field::Body).number();
        let digests = self.all(query, params![task, field], |row| row.get(0).map(Digest))?;
        Ok(!digests.is_empty() && digests.contains(&Digest::of(text.as_bytes())))
    }

    /// `None` if task number `task` has had no redaction.
    pub(crate) fn still_redacted(
        &self,
        task: i64,
        body: &str,
        meta: &Meta,
    ) -> Result<Option<StillRedacted>> {
        let query = "SELECT field, digest FROM originals WHERE task = ?";
        let known: Vec<(i64, _)> =
            self.all(query, [task], |row| Ok((row.get(0)?, Digest(row.get(1)?))))?;
        if known.is_empty() {
            return Ok(None);
        }
        let is_gone =
            |text: &str| known.contains(&(Field::Meta.number(), Digest::of(text.as_bytes())));
        let mut kept = Meta::new();
        for (key, value) in meta.iter() {
            if !is_gone(key) && !is_gone(&value.to_string()) {
                // A part of what was within the limits is within them too.
                let _ = kept.insert(key, value.clone());
            }
        }
        let digest = Digest::of(body.as_bytes());
        let body = match known.iter().find(|(field, original)| *field > 0 && *original == digest) {
            Some((report, _)) => Some(self.body(ReportId(*report))?),
            None => None,
        };
        Ok(Some(StillRedacted { body, meta: kept }))
    }
}
