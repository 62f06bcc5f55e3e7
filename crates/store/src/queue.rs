//! The reports that wait for each destination.
//!
//! Planning and moving are for the holder of the destination's lock. All of this serves the
//! delivery in `tsuiki-host` and changes with it, so it is not part of the API.

use std::ops::RangeInclusive;

use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::params;
use tsuiki_core::{Body, Entry, Header, Meta, Reason, ReportId, Style, Wording};

use crate::sql::{RowExt, style_number};
use crate::{EventKind, Ledger, Result, Store};

/// A batch is in memory whole, so it ends with the report that passes this.
const BATCH_BYTES: usize = 4 << 20;

/// The reason of a report that deliveries pass over.
const ROTTEN: &str = Reason::ReportDamaged.as_str();

/// A report that [`Store::plan`] chose.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Queued {
    /// The report, as it is to be written.
    pub entry: Entry,
    /// Whether the file holds an incomplete copy of it.
    pub cut: bool,
}

#[doc(hidden)]
impl Store {
    /// The destinations that have held reports. `None` stands for reports that have none yet.
    pub fn waiting_targets(&self) -> Result<Vec<Option<Utf8PathBuf>>> {
        let query =
            "SELECT (SELECT path FROM targets WHERE id = target) FROM queue GROUP BY target";
        self.all(query, [], |row| row.path(0))
    }

    /// Each reason for which reports wait for the file at `path`. `None` is for those not yet tried.
    pub fn waiting_reasons(&self, path: &Utf8Path) -> Result<Vec<Option<Reason>>> {
        let query = "SELECT DISTINCT reason FROM queue WHERE target = (SELECT id FROM targets WHERE path = ?)";
        self.all(query, [path.as_str()], |row| row.maybe_name(0))
    }

    /// The reports that are held for the file at `path`, or for want of one, oldest first.
    pub fn held_for(&self, path: Option<&Utf8Path>) -> Result<Vec<ReportId>> {
        let query = "SELECT report FROM queue
                     WHERE target = iif(?1 IS NULL, 0, (SELECT id FROM targets WHERE path = ?1))
                     ORDER BY report";
        self.all(query, [path.map(Utf8Path::as_str)], |row| row.get(0).map(ReportId))
    }

    /// Whether `report` still waits for the file at `path`.
    pub fn is_waiting(&self, path: &Utf8Path, report: ReportId) -> Result<bool> {
        let query = "SELECT 1 FROM queue WHERE target = (SELECT id FROM targets WHERE path = ?) AND report = ?";
        Ok(self.first(query, params![path.as_str(), report.0], |_| Ok(()))?.is_some())
    }

    /// From the oldest to the newest report that waits for a ledger's file. Those that have
    /// rotted do not count.
    pub fn waiting(&self, ledger: &Ledger) -> Result<Option<RangeInclusive<ReportId>>> {
        let query = "SELECT report, (SELECT max(report) FROM queue WHERE target = ?1)
                     FROM queue WHERE target = ?1 AND reason IS NOT ?2 ORDER BY report LIMIT 1";
        self.first(query, params![ledger.target, ROTTEN], |row| {
            Ok(ReportId(row.get(0)?)..=ReportId(row.get(1)?))
        })
    }

    /// Notes that the oldest waiting reports are about to be appended in `style`.
    /// [`Store::sync`] must come between this and the append. Any that have rotted are set aside,
    /// which may leave none.
    pub fn plan(&self, ledger: &Ledger, style: Style) -> Result<Vec<Queued>> {
        self.plan_worded(ledger, style, |header, body, meta| {
            Wording::new(style.layout, header, body, meta, None, None)
        })
    }

    /// As [`Store::plan`]. `word` is asked about each report that is new to the layout.
    pub fn plan_worded(
        &self,
        ledger: &Ledger,
        style: Style,
        word: impl Fn(Header<'_>, Body<'_>, &Meta) -> Wording,
    ) -> Result<Vec<Queued>> {
        self.write(|| {
            let mut batch = Vec::new();
            let mut bytes = 0;
            for (report, cut) in self.all(
                "SELECT report, cut FROM queue WHERE target = ? AND reason IS NOT ?
                 ORDER BY report LIMIT 512",
                params![ledger.target, ROTTEN],
                |row| Ok((ReportId(row.get(0)?), row.get(1)?)),
            )? {
                if bytes >= BATCH_BYTES {
                    break;
                }
                let entry = self.unless_rotten(report, |header, body| {
                    self.render_for_good(header, body, style, &word)
                })?;
                match entry {
                    Some(entry) => {
                        bytes += entry.bytes().len();
                        batch.push(Queued { entry, cut });
                    }
                    None => self.set_aside(ledger, report)?,
                }
            }
            self.execute(
                "UPDATE queue SET style = ? WHERE target = ? AND report <= ? AND reason IS NOT ?",
                params![
                    style_number(style)?,
                    ledger.target,
                    batch.last().map(|last| last.entry.report().0),
                    ROTTEN
                ],
            )?;
            Ok(batch)
        })
    }

    /// The entries that may stand past a ledger's mark, in the order they were planned.
    pub fn planned(&self, ledger: &Ledger) -> Result<Vec<Entry>> {
        let planned = self.all(
            "SELECT report, style FROM queue WHERE target = ? AND style IS NOT NULL ORDER BY report",
            [ledger.target],
            |row| Ok((ReportId(row.get(0)?), row.style(1)?)),
        )?;
        let mut entries = Vec::new();
        for (report, style) in planned {
            // Half an entry must not be finished with text that has rotted since.
            if let Some(style) = style {
                let entry =
                    self.unless_rotten(report, |header, body| self.render(header, body, style))?;
                entries.extend(entry);
            }
        }
        Ok(entries)
    }

    /// Records why the reports for `target` are held. Each one whose reason this changes gets a
    /// `REPORT_APPEND_FAILED` event, and so do those that were `tried` in any case.
    pub fn hold(
        &self,
        target: Option<&Utf8Path>,
        reason: Reason,
        tried: &[ReportId],
    ) -> Result<()> {
        self.write(|| {
            let (target, name) = (self.target_id(target)?, reason.as_str());
            // One report more must not cost a pass over the backlog. If an older one has this
            // reason, those before it were given theirs with it.
            let query = "SELECT report FROM queue WHERE target = ? AND reason = ?
                         ORDER BY report DESC LIMIT 1";
            let after = match tried {
                [] => 0,
                _ => self.first(query, params![target, name], |row| row.get(0))?.unwrap_or(0_i64),
            };
            let mut held = self.all(
                "UPDATE queue SET reason = ?1 WHERE target = ?2 AND report > ?3
                 AND reason IS NOT ?1 AND reason IS NOT ?4 RETURNING report",
                params![name, target, after, ROTTEN],
                |row| row.get(0).map(ReportId),
            )?;
            for &report in tried {
                let query = "UPDATE queue SET reason = ?
                             WHERE target = ? AND report = ? AND reason IS NOT ?";
                if self.execute(query, params![name, target, report.0, ROTTEN])? > 0 {
                    held.push(report);
                }
            }
            held.sort();
            held.dedup();
            let failed = |id| self.report_event(EventKind::ReportAppendFailed, Some(reason), id);
            held.into_iter().try_for_each(failed)
        })
    }

    /// Gives `default` to the held reports that have no destination, and to their tasks.
    pub fn assign_default(&self, default: &Utf8Path) -> Result<()> {
        self.write(|| {
            let target = self.intern(default)?;
            self.execute(
                "UPDATE tasks SET target = ? WHERE target IS NULL AND seq IN
                 (SELECT task FROM queue JOIN reports ON id = report WHERE queue.target = 0)",
                [target],
            )?;
            let query = "SELECT report FROM queue WHERE target = 0";
            let reports = self.all(query, [], |row| row.get(0).map(ReportId))?;
            reports.into_iter().try_for_each(|report| self.requeue(report, target))
        })
    }

    /// Sends a task's later reports to `to`. Those it already has stay where they are queued.
    pub fn retarget_task(&self, id: &str, to: &Utf8Path) -> Result<()> {
        self.write(|| {
            let query = "UPDATE tasks SET target = ?1 WHERE id = ?2 AND target IS NOT ?1";
            if self.execute(query, params![self.intern(to)?, id])? > 0 {
                self.insert_event(EventKind::TaskRetargeted, None, Some(id), Some(to), None)?;
            }
            Ok(())
        })
    }

    /// Queues those of `reports` that still wait for `from` for `to` instead. The caller has made
    /// sure that they are not in the old file.
    pub fn move_reports(
        &self,
        reports: &[ReportId],
        from: Option<&Utf8Path>,
        to: &Utf8Path,
    ) -> Result<()> {
        self.write(|| {
            let (from, to) = (self.target_id(from)?, self.intern(to)?);
            for &report in reports {
                let query = "SELECT 1 FROM queue WHERE target = ? AND report = ?";
                if self.first(query, [from, report.0], |_| Ok(()))?.is_some() {
                    self.requeue(report, to)?;
                    self.report_event(EventKind::ReportMoved, None, report)?;
                }
            }
            Ok(())
        })
    }

    fn requeue(&self, report: ReportId, target: i64) -> Result<()> {
        self.execute(
            "DELETE FROM queue WHERE report = ?1 AND target = (SELECT target FROM reports WHERE id = ?1)",
            [report.0],
        )?;
        self.execute("UPDATE reports SET target = ? WHERE id = ?", [target, report.0])?;
        self.execute("INSERT INTO queue (target, report) VALUES (?, ?)", [target, report.0])
            .map(drop)
    }
}
