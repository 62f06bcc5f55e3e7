//! Reading reports.

mod log;

use std::ops::Range;

use camino::Utf8PathBuf;
pub use log::LogFilter;
use rusqlite::Row;
use tsuiki_core::{Body, Entry, Header, Outcome, Reason, ReportId, Style, Task, Timestamp};

use crate::sql::{RowExt, corrupt};
use crate::tasks::read_task;
use crate::{Result, Store};

/// A stored report, without its text.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// Its number.
    pub id: ReportId,
    /// Its task.
    pub task: Task,
    /// How the attempt that it reports on ended.
    pub outcome: Outcome,
    /// When it was taken.
    pub at: Timestamp,
    /// The length of its body, in bytes of UTF-8.
    pub size: u64,
    /// Its destination. `None` if its task had none and there was no default.
    pub target: Option<Utf8PathBuf>,
    /// Whether it has reached its file.
    pub state: ReportState,
    /// Its entry was found in adopted text, so no delivery of this store wrote it.
    #[doc(hidden)]
    pub found: bool,
}

/// Whether a report has reached its file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReportState {
    /// Yes, at these bytes; `None` if the file has since been accepted without it.
    Saved(Option<Range<u64>>),
    /// Not yet, for this reason; `None` if no delivery has failed.
    Held(Option<Reason>),
}

const SELECT: &str = "
    SELECT t.id, t.title, t.session, (SELECT path FROM targets WHERE id = t.target), t.status,
           r.id, r.outcome, r.at, octet_length(r.body), d.path,
           q.report IS NOT NULL, q.reason, ifnull(s.offset, f.offset),
           ifnull(s.length, f.length), f.offset IS NOT NULL
    FROM reports r
    CROSS JOIN tasks t ON t.seq = r.task
    LEFT JOIN targets d ON d.id = r.target
    LEFT JOIN queue q ON q.target = r.target AND q.report = r.id
    LEFT JOIN segments s INDEXED BY segments_by_report ON s.report = r.id AND s.ledger = d.ledger
    LEFT JOIN found_entries f INDEXED BY found_by_report ON f.report = r.id AND f.ledger = d.ledger
    WHERE r.id = ?";

fn read_report(row: &Row<'_>) -> rusqlite::Result<Report> {
    let state = match (row.get(10)?, row.get::<_, Option<i64>>(12)?) {
        (true, _) => ReportState::Held(row.maybe_name(11)?),
        (false, None) => ReportState::Saved(None),
        (false, Some(_)) => ReportState::Saved(Some(row.size(12)?..row.size(12)? + row.size(13)?)),
    };
    Ok(Report {
        id: ReportId(row.get(5)?),
        task: read_task(row)?,
        outcome: row.name(6)?,
        at: Timestamp::from_unix(row.get(7)?),
        size: row.size(8)?,
        target: row.path(9)?,
        state,
        found: row.get(14)?,
    })
}

impl Store {
    /// The report with this number, which must come from this store.
    pub fn report(&self, id: ReportId) -> Result<Report> {
        self.locate_rotated(self.first(SELECT, [id.0], read_report)?.ok_or_else(|| missing(id))?)
    }

    /// Several of them, as of one moment.
    pub fn reports(&self, ids: impl IntoIterator<Item = ReportId>) -> Result<Vec<Report>> {
        let _snapshot = self.snapshot();
        ids.into_iter().map(|id| self.report(id)).collect()
    }

    /// A report's text, as it was submitted. Should it have rotted, U+FFFD stands for what is no
    /// longer text.
    pub fn body(&self, id: ReportId) -> Result<String> {
        let body = self.first("SELECT body FROM reports WHERE id = ?", [id.0], |row| {
            Ok(String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?).into_owned())
        })?;
        body.ok_or_else(|| missing(id))
    }

    /// A report rendered in `style`.
    pub fn entry(&self, id: ReportId, style: Style) -> Result<Entry> {
        let query = "SELECT t.id, t.title, t.session, NULL, t.status, r.at, r.outcome, r.body
                     FROM reports r JOIN tasks t ON t.seq = r.task WHERE r.id = ?";
        let entry = self.first(query, [id.0], |row| {
            let task = read_task(row)?;
            let header = Header::new(Timestamp::from_unix(row.get(5)?), id, &task, row.name(6)?);
            let body = Body::new(row.get_ref(7)?.as_str()?);
            Ok(body.ok().map(|body| self.render(header, body, style)))
        })?;
        entry.flatten().ok_or_else(|| missing(id))?
    }

    /// The held reports, oldest first.
    pub fn held(&self) -> Result<Vec<Report>> {
        self.selected("SELECT report FROM queue ORDER BY report")
    }

    /// The latest report of each session, by the session's name.
    pub fn latest_by_session(&self) -> Result<Vec<Report>> {
        // Hops from name to name in the index; GROUP BY would visit every report.
        self.selected(
            "WITH RECURSIVE names (name) AS (
                 SELECT min(session) FROM reports WHERE session IS NOT NULL
                 UNION ALL
                 SELECT (SELECT min(session) FROM reports WHERE session > name) FROM names WHERE name IS NOT NULL
             )
             SELECT (SELECT max(id) FROM reports WHERE session = name) FROM names WHERE name IS NOT NULL",
        )
    }

    fn selected(&self, ids: &str) -> Result<Vec<Report>> {
        self.reports(self.all(ids, [], |row| row.get(0).map(ReportId))?)
    }
}

fn missing(id: ReportId) -> crate::Error {
    corrupt(format_args!("report {id}"))
}
