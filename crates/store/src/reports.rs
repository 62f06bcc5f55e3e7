//! Reading reports.

use std::ops::Range;

use camino::Utf8PathBuf;
use rusqlite::{Row, params};
use tsuiki_core::{Body, Entry, Header, Outcome, Reason, ReportId, Style, Task, Timestamp};

use crate::sql::{RowExt, corrupt, paged};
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

/// Which reports [`Store::log`] lists. The default is all of them.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct LogFilter<'a> {
    /// Only this session's.
    pub session: Option<&'a str>,
    /// Only this task's.
    pub task: Option<&'a str>,
    /// Only those with this exact text in their body or title.
    pub containing: Option<&'a str>,
    /// Only the latest so many.
    pub last: Option<u32>,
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
        self.first(SELECT, [id.0], read_report)?.ok_or_else(|| missing(id))
    }

    /// Several of them, as of one moment.
    pub fn reports(&self, ids: impl IntoIterator<Item = ReportId>) -> Result<Vec<Report>> {
        self.transaction("BEGIN", || ids.into_iter().map(|id| self.report(id)).collect())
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
            Ok(body.ok().map(|body| Entry::new(header, body, style)))
        })?;
        entry.flatten().ok_or_else(|| missing(id))
    }

    /// The reports that pass `filter`, oldest first.
    pub fn log(&self, filter: LogFilter<'_>) -> Result<impl Iterator<Item = Result<Report>>> {
        let LogFilter { session, task, containing, last } = filter;
        // Separate texts, not `?1 IS NULL OR`, so that SQLite can use an index.
        let clauses = [
            session.map_or("?1 IS NULL", |_| "session = ?1"),
            task.map_or("?2 IS NULL", |_| {
                "id IN (SELECT report FROM retry_keys WHERE task = (SELECT seq FROM tasks WHERE id = ?2))"
            }),
            containing.map_or("?3 IS NULL", |_| {
                "(instr(body, ?3) OR instr((SELECT title FROM tasks WHERE seq = task), ?3))"
            }),
        ];
        let select = format!("SELECT id FROM reports WHERE {}", clauses.join(" AND "));
        let ids = move |query: &str, number: i64| {
            self.all(query, params![session, task, containing, number], |row| row.get::<_, i64>(0))
        };
        let after = match last {
            None => 0,
            Some(count) => {
                let latest = ids(&format!("{select} ORDER BY id DESC LIMIT ?4"), count.into())?;
                latest.last().map_or(i64::MAX, |oldest| oldest - 1)
            }
        };
        let page = format!("{select} AND id > ?4 ORDER BY id LIMIT 512");
        let ids = paged(after, move |after| {
            Ok(ids(&page, after)?.into_iter().map(|id| (id, id)).collect())
        });
        let ids = ids.take(last.map_or(usize::MAX, |count| count as usize));
        Ok(ids.map(|id| self.report(ReportId(id?))))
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
