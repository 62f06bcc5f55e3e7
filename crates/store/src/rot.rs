//! Finding and mending reports whose text has gone bad on the disk.

mod guess;

use rusqlite::types::ValueRef;
use rusqlite::{Row, params};
use tsuiki_core::{Body, Digest, Format, Hasher, Header, Reason, ReportId, Task, Timestamp};

use crate::prune::PRUNED;
use crate::sql::{RowExt, corrupt};
use crate::tasks::read_task;
use crate::{EventKind, Ledger, Result, Segment, Store};

const MARK: &str = "[tsuiki: this report was damaged in the store, and stands as it now reads]\n";

/// The digest that is kept with a report. It covers all the free text of its entry.
pub(crate) fn seal(task: &Task, body: &str) -> Digest {
    seal_parts(
        [&task.id, &task.title, task.session.as_deref().unwrap_or(""), body].map(str::as_bytes),
    )
}

fn seal_parts(parts: [&[u8]; 4]) -> Digest {
    let mut hasher = Hasher::default();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finish()
}

/// A report's columns as they now read, which need not be as text.
struct Stored {
    id: Vec<u8>,
    title: Vec<u8>,
    session: Vec<u8>,
    body: Vec<u8>,
    /// Reports of format 1 have none.
    digest: Option<Vec<u8>>,
}

/// The columns of a task, then those of one of its reports.
const SELECT: &str =
    "SELECT t.id, t.title, t.session, NULL, t.status, r.body, r.digest, r.at, r.outcome
                      FROM reports r JOIN tasks t ON t.seq = r.task WHERE r.id = ?";

impl Stored {
    fn read(row: &Row<'_>) -> Self {
        let bytes = |at: usize| match row.get_ref_unwrap(at) {
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(bytes.to_vec()),
            _ => None,
        };
        let [id, title, session, body] = [0, 1, 2, 5].map(|at| bytes(at).unwrap_or_default());
        Self { id, title, session, body, digest: bytes(6) }
    }

    /// The body, unless the report has rotted.
    fn sound_body(&self) -> Option<Body<'_>> {
        let body = Body::new(str::from_utf8(&self.body).ok()?).ok()?;
        self.was_sent(&self.body).unwrap_or(true).then_some(body)
    }

    fn seal(&self, body: &[u8]) -> Digest {
        seal_parts([&self.id, &self.title, &self.session, body])
    }

    fn task(&self) -> Task {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let mut task = Task::new(text(&self.id), text(&self.title));
        task.session = Some(text(&self.session)).filter(|session| !session.is_empty());
        task
    }

    /// Whether `body` is the one that was sent, if that can be told.
    fn was_sent(&self, body: &[u8]) -> Option<bool> {
        Some(*self.digest.as_ref()? == self.seal(body).0)
    }
}

impl Store {
    fn stored(&self, report: ReportId) -> Result<Stored> {
        let stored = self.first(SELECT, [report.0], |row| Ok(Stored::read(row)))?;
        stored.ok_or_else(|| corrupt(format_args!("report {report}")))
    }

    /// Whether a report no longer reads as it was sent.
    pub(crate) fn is_rotten(&self, report: ReportId) -> Result<bool> {
        Ok(self.stored(report)?.sound_body().is_none())
    }

    /// What `render` makes of a report, or `None` if that has rotted.
    pub(crate) fn unless_rotten<T>(
        &self,
        report: ReportId,
        render: impl FnOnce(Header<'_>, Body<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let found = self.first(SELECT, [report.0], |row| {
            let stored = Stored::read(row);
            let Some(body) = stored.sound_body() else { return Ok(Ok(None)) };
            let task = read_task(row)?;
            let header =
                Header::new(Timestamp::from_unix(row.get(7)?), report, &task, row.name(8)?);
            Ok(render(header, body).map(Some))
        })?;
        found.ok_or_else(|| corrupt(format_args!("report {report}")))?
    }

    /// Takes a rotten report out of deliveries. It stays held.
    pub(crate) fn set_aside(&self, ledger: &Ledger, report: ReportId) -> Result<()> {
        self.execute(
            "UPDATE queue SET reason = ?, style = NULL WHERE target = ? AND report = ?",
            params![Reason::ReportDamaged.as_str(), ledger.target, report.0],
        )?;
        self.report_event(EventKind::ReportAppendFailed, Some(Reason::ReportDamaged), report)
    }

    /// Whether `body` is the text of `report`. If the stored text has rotted, this mends it.
    pub(crate) fn recognize(&self, report: ReportId, body: &str) -> Result<bool> {
        let stored = self.stored(report)?;
        if stored.body == body.as_bytes() {
            return Ok(true);
        }
        if self.was_redacted(&String::from_utf8_lossy(&stored.id), Some(report), body)? {
            return Ok(true);
        }
        let was_sent = stored.was_sent(body.as_bytes()) == Some(true);
        // Pruned text stays forgotten: a redaction may since have taken it out of its file.
        if was_sent && stored.body != PRUNED.as_bytes() {
            self.replace_body(report, &stored, body)?;
        }
        Ok(was_sent)
    }

    /// Whether a segment's report has rotted though its bytes are sound. A body that Markdown
    /// altered is rendered from a second copy.
    #[doc(hidden)]
    pub fn hides_rot(&self, segment: &Segment) -> Result<bool> {
        match segment.entry {
            Some((report, style)) if style.layout.format() == Format::Markdown => {
                self.is_rotten(report)
            }
            _ => Ok(false),
        }
    }

    /// Mends the body of a segment's report from the segment's `bytes`, and returns whether it did.
    /// Where they do not tell what was sent, the body becomes what the file has.
    pub(crate) fn heal_body(&self, segment: &Segment, bytes: &[u8]) -> Result<bool> {
        let Some((report, style)) = segment.entry else { return Ok(false) };
        let Some((entry, filed)) = guess::read_entry(bytes, style) else { return Ok(false) };
        let stored = self.stored(report)?;
        let rotten = String::from_utf8_lossy(&stored.body);
        let body = match stored.was_sent(&stored.body) {
            Some(true) => None,
            Some(false) => guess::whole_bodies(&filed)
                .chain(guess::mended_lines(&rotten, &filed))
                .find(|body| stored.was_sent(body.as_bytes()) == Some(true))
                // If a label has rotted instead, the body is better as it is.
                .or_else(|| entry.is_of(&stored.task()).then(|| filed.clone())),
            None => guess::whole_bodies(&filed).find(|body| body.len() == stored.body.len()),
        };
        let Some(body) = body.filter(|body| Body::new(body).is_ok()) else { return Ok(false) };
        self.replace_body(report, &stored, &body)?;
        Ok(true)
    }

    /// Renews the digest of a report whose text was changed on purpose.
    pub(crate) fn seal_again(&self, report: ReportId) -> Result<()> {
        let stored = self.stored(report)?;
        let query = "UPDATE reports SET digest = ? WHERE id = ?";
        self.execute(query, params![stored.seal(&stored.body).0, report.0]).map(drop)
    }

    fn replace_body(&self, report: ReportId, stored: &Stored, body: &str) -> Result<()> {
        self.execute(
            "UPDATE reports SET body = ?, digest = ? WHERE id = ?",
            params![body, stored.seal(body.as_bytes()).0, report.0],
        )?;
        let query = "UPDATE queue SET reason = NULL
                     WHERE report = ?1 AND target = (SELECT target FROM reports WHERE id = ?1)";
        self.execute(query, [report.0]).map(drop)
    }

    /// Lets the rotten reports that are held for a ledger's file be delivered as they now read,
    /// under a line that says so. Returns which they are.
    #[doc(hidden)]
    pub fn accept_rotten(&self, ledger: &Ledger) -> Result<Vec<ReportId>> {
        let reports = self.all(
            "SELECT report FROM queue WHERE target = ? AND reason = ? ORDER BY report",
            params![ledger.target, Reason::ReportDamaged.as_str()],
            |row| row.get(0).map(ReportId),
        )?;
        for &report in &reports {
            self.write(|| {
                // It may have been sent again since.
                if !self.is_rotten(report)? {
                    return Ok(());
                }
                let stored = self.stored(report)?;
                let text = String::from_utf8_lossy(&stored.body).replace('\0', "\u{FFFD}");
                let text = &text[..text.floor_char_boundary(Body::MAX_LEN - MARK.len())];
                // Should the true text still come, it is a follow-up and no retry.
                let query = "UPDATE retry_keys SET key = randomblob(32)
                             WHERE report = ?1 AND task = (SELECT task FROM reports WHERE id = ?1)";
                self.execute(query, [report.0])?;
                self.replace_body(report, &stored, &format!("{MARK}{text}"))
            })?;
        }
        Ok(reports)
    }
}
