//! Entries in adopted text that this store has no record of writing.
//!
//! They come from another home, or from this one before its store was lost or rolled back. They
//! are only indexed: anyone who can append to a file can forge one, and must not complete a task
//! by that. One becomes a report when a caller sends the same again, or at a rebuild.

use std::ops::Range;

use camino::Utf8PathBuf;
use rusqlite::{Row, params};
use tsuiki_core::{Body, Digest, FoundEntry, FoundHeader, ReportId, Task};

use crate::numbers::NEXT_REPORT;
use crate::sql::{RowExt, corrupt, paged};
use crate::tasks::read_task;
use crate::{EventKind, HighWater, Ledger, Result, Store, Submission};

/// An indexed entry.
#[derive(Debug, Clone)]
pub struct Indexed {
    /// Where it stands in its ledger.
    pub range: Range<u64>,
    /// The report that it has become.
    pub report: Option<ReportId>,
}

fn read_indexed(row: &Row<'_>) -> rusqlite::Result<Indexed> {
    let range = row.size(0)?..row.size(0)? + row.size(1)?;
    Ok(Indexed { range, report: row.get::<_, Option<i64>>(2)?.map(ReportId) })
}

#[doc(hidden)]
impl Store {
    /// Indexes those of `entries` that are news. They stand past the mark, in order.
    pub fn index_entries(&self, ledger: &Ledger, entries: &[FoundEntry]) -> Result<()> {
        // An accepted file may have headers that a person edited, which are nothing to read in.
        let is_accepted = ledger.state().is_adopting() && ledger.previous.is_some();
        let mut used = HighWater::default();
        let mut news = Vec::new();
        for entry in entries {
            used.include(&entry.header);
            let known = self.knows(entry)?;
            if !known || self.is_unaccounted_for(ledger, &entry.header)? {
                news.push((entry, !known && !is_accepted));
            }
        }
        self.skip_numbers(used)?;
        if news.is_empty() {
            return Ok(());
        }
        self.write(|| {
            for (FoundEntry { header, range, .. }, surprise) in news {
                // This replaces a cut copy of the same entry, and keeps what an earlier ledger knew.
                self.execute(
                    "INSERT OR REPLACE INTO found_entries
                     SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, max(report), coalesce(max(sent), 0)
                     FROM found_entries WHERE task = ?4 AND number = ?5 AND at = ?6",
                    params![
                        ledger.id,
                        range.start as i64,
                        (range.end - range.start) as i64,
                        header.task,
                        header.report.0,
                        header.at.unix(),
                        surprise,
                    ],
                )?;
            }
            Ok(())
        })
    }

    /// Whether `entry` is one of the report that has its number here.
    pub fn knows(&self, entry: &FoundEntry) -> Result<bool> {
        let query = "SELECT t.id, t.title, t.session, NULL, t.status,
                            EXISTS (SELECT 1 FROM queue WHERE target = r.target AND report = r.id AND style IS NOT NULL)
                     FROM reports r JOIN tasks t ON t.seq = r.task WHERE r.id = ? AND at = ?";
        let known = self.first(query, [entry.header.report.0, entry.header.at.unix()], |row| {
            // The header of a planned entry may have been cut short.
            Ok(row.get(5)? || entry.is_of(&read_task(row)?))
        })?;
        Ok(known == Some(true))
    }

    /// Whether an entry of a known report is one that settling will not find: the store takes the
    /// report for unwritten, as an older store may, or it came from a found entry in the first place.
    fn is_unaccounted_for(&self, ledger: &Ledger, header: &FoundHeader) -> Result<bool> {
        let query = "SELECT 1 FROM queue WHERE target = ?1 AND report = ?2 AND style IS NULL
                     AND report NOT IN (SELECT report FROM away)
                     UNION ALL SELECT 1 FROM found_entries WHERE report = ?2";
        Ok(self.first(query, [ledger.destination, header.report.0], |_| Ok(()))?.is_some())
    }

    /// The confirmed entries of a task that no caller has sent again, oldest first.
    pub fn unsent_entries(&self, ledger: &Ledger, task: &str) -> Result<Vec<Indexed>> {
        self.all(
            "SELECT offset, length, report FROM found_entries INDEXED BY found_by_task
             WHERE task = ? AND ledger = ? AND NOT sent AND offset + length <= ? ORDER BY offset",
            params![FoundHeader::spelling_of(task), ledger.id, ledger.mark() as i64],
            read_indexed,
        )
    }

    /// Whether any ledger has an entry of this task.
    pub fn has_found_entries(&self, task: &str) -> Result<bool> {
        let query = "SELECT 1 FROM found_entries WHERE task = ? AND NOT sent";
        Ok(self.first(query, [FoundHeader::spelling_of(task)], |_| Ok(()))?.is_some())
    }

    /// Whether the same holds for any task.
    pub fn has_unsent_entries(&self) -> Result<bool> {
        let query = "SELECT 1 FROM found_entries WHERE NOT sent";
        Ok(self.first(query, [], |_| Ok(()))?.is_some())
    }

    /// The reports that are next to be planned, if there is any entry that they could be.
    pub fn maybe_found(&self, ledger: &Ledger) -> Result<Vec<ReportId>> {
        let query = "SELECT 1 FROM found_entries WHERE ledger = ?";
        if self.first(query, [ledger.id], |_| Ok(()))?.is_none() {
            return Ok(Vec::new());
        }
        let query = "SELECT report FROM queue WHERE target = ? ORDER BY report LIMIT 512";
        self.all(query, [ledger.destination], |row| row.get(0).map(ReportId))
    }

    /// The confirmed entries that have not become reports.
    pub fn unrecovered_entries(&self, ledger: &Ledger) -> impl Iterator<Item = Result<Indexed>> {
        let (id, mark) = (ledger.id, ledger.mark() as i64);
        let query = "SELECT offset, length, report FROM found_entries
                     WHERE ledger = ? AND offset > ? AND report IS NULL AND offset + length <= ?
                     ORDER BY offset LIMIT 512";
        paged(-1, move |after| {
            self.all(query, [id, after, mark], |row| Ok((row.get(0)?, read_indexed(row)?)))
        })
    }

    /// The files with such entries, but for those that came with an accept.
    pub fn targets_with_surprises(&self) -> Result<Vec<Utf8PathBuf>> {
        let query = "SELECT path FROM targets d WHERE origin IS NULL AND EXISTS (SELECT 1 FROM found_entries
                     INDEXED BY found_surprises WHERE ledger = d.ledger AND surprise AND report IS NULL)";
        self.all(query, [], |row| row.get::<_, String>(0).map(Into::into))
    }

    /// Takes a queued report off the queue, since `entry` is its entry.
    pub fn save_as_found(&self, ledger: &Ledger, report: ReportId, entry: &Indexed) -> Result<()> {
        self.write(|| {
            self.execute(
                "DELETE FROM queue WHERE target = ? AND report = ?",
                [ledger.destination, report.0],
            )?;
            self.execute(
                "UPDATE found_entries SET report = ?, sent = 1 WHERE ledger = ? AND offset = ?",
                [report.0, ledger.id, entry.range.start as i64],
            )?;
            self.report_event(EventKind::ReportRecovered, None, report)
        })
    }

    /// Queues the reports that were found in `current`, and that `previous` lacks.
    pub(crate) fn requeue_found(&self, current: &Ledger, previous: &Ledger) -> Result<()> {
        self.execute(
            "INSERT OR IGNORE INTO queue (target, report)
             SELECT ?1, report FROM found_entries f WHERE ledger = ?2 AND report IS NOT NULL
             AND NOT EXISTS (SELECT 1 FROM found_entries WHERE report = f.report AND ledger = ?3)
             AND NOT EXISTS (SELECT 1 FROM segments INDEXED BY segments_by_report WHERE report = f.report AND ledger = ?3)",
            [current.destination, current.id, previous.id],
        )
        .map(drop)
    }

    /// Makes a saved report of each entry that is none yet, and a task for it if there is none.
    /// Returns how many there were.
    pub fn recover_entries(
        &self,
        ledger: &Ledger,
        entries: &[(FoundEntry, String)],
    ) -> Result<u64> {
        self.write(|| {
            let mut recovered = 0;
            for (entry, body) in entries {
                if let Ok(body) = Body::new(body)
                    && !self.knows(entry)?
                {
                    let task = self.task_for(ledger, entry)?;
                    recovered += u64::from(self.recover(ledger, entry, task, body)?.is_some());
                } else {
                    // There is nothing to take from it, so it is no longer worth a warning.
                    let query =
                        "UPDATE found_entries SET surprise = 0 WHERE ledger = ? AND offset = ?";
                    self.execute(query, [ledger.id, entry.range.start as i64])?;
                }
            }
            Ok(recovered)
        })
    }

    /// Makes `submission` a retry of `entry`, unless its key or that entry is taken.
    pub fn record_as_sent(
        &self,
        ledger: &Ledger,
        entry: &FoundEntry,
        task: &str,
        submission: Submission<'_>,
    ) -> Result<()> {
        self.write(|| {
            let Some((seq, mut task)) = self.numbered_task(task)? else { return Ok(()) };
            let Some(key) = self.free_key(seq, entry.header.outcome, submission)? else {
                return Ok(());
            };
            if !self.knows(entry)? {
                // In one transaction with its report, since a rebuild passes over known entries.
                self.apply_outcome(seq, &mut task, entry.header.outcome)?;
                self.recover(ledger, entry, seq, submission.body)?;
            }
            let report = self.first(
                "UPDATE found_entries SET sent = 1 WHERE ledger = ? AND offset = ? AND NOT sent
                 AND (SELECT task FROM reports WHERE id = report) = ? RETURNING report",
                [ledger.id, entry.range.start as i64, seq],
                |row| row.get::<_, i64>(0),
            )?;
            if let Some(report) = report {
                // The text as it was sent is better than the text as it was read back.
                let body = submission.body.as_str();
                self.execute("UPDATE reports SET body = ? WHERE id = ?", params![body, report])?;
                let query = "UPDATE retry_keys SET key = ? WHERE task = ? AND report = ?";
                self.execute(query, params![key.0, seq, report])?;
            }
            Ok(())
        })
    }

    /// The number of the task that `entry` names, which is added if need be. If another task has
    /// that id, as when two homes both made up `t-1`, this one gets a suffix.
    fn task_for(&self, ledger: &Ledger, entry: &FoundEntry) -> Result<i64> {
        let header = &entry.header;
        let mut wanted = Task::new(header.task.clone(), header.title.clone());
        wanted.session.clone_from(&header.session);
        let mut suffix = 1;
        loop {
            let is_new = self.numbered_task(&wanted.id)?.is_none();
            if is_new {
                self.insert_task(&wanted)?;
                let query = "UPDATE tasks SET target = ? WHERE id = ?";
                self.execute(query, params![ledger.destination, wanted.id])?;
            }
            let (seq, mut task) =
                self.numbered_task(&wanted.id)?.ok_or_else(|| corrupt("a new task"))?;
            task.id.clone_from(&header.task);
            if is_new || entry.is_of(&task) {
                self.apply_outcome(seq, &mut task, header.outcome)?;
                return Ok(seq);
            }
            suffix += 1;
            wanted.id = format!("{}~{suffix}", header.task);
        }
    }

    /// Stores `entry` as a saved report of task number `task`, under its own number if that is
    /// free. `None` if it has become one meanwhile.
    fn recover(
        &self,
        ledger: &Ledger,
        entry: &FoundEntry,
        task: i64,
        body: Body<'_>,
    ) -> Result<Option<ReportId>> {
        let (header, offset) = (&entry.header, entry.range.start as i64);
        let query =
            "SELECT 1 FROM found_entries WHERE ledger = ? AND offset = ? AND report IS NULL";
        if self.first(query, [ledger.id, offset], |_| Ok(()))?.is_none() {
            return Ok(None);
        }
        self.execute(
            &format!(
                "INSERT INTO reports (id, task, session, target, outcome, at, body) VALUES
                 (iif(EXISTS (SELECT 1 FROM reports WHERE id = ?1), {NEXT_REPORT}, ?1), ?2,
                  (SELECT session FROM tasks WHERE seq = ?2), ?3, ?4, ?5, ?6)"
            ),
            params![
                header.report.0,
                task,
                ledger.destination,
                header.outcome.as_str(),
                header.at.unix(),
                body.as_str()
            ],
        )?;
        let report = self.db.last_insert_rowid();
        // A file does not say what the key was. This one only lists the report under its task.
        let key = Digest::of(format!("found:{report}").as_bytes());
        self.execute(
            "INSERT INTO retry_keys (task, key, report, ticket) VALUES (?, ?, ?, 0)",
            params![task, key.0, report],
        )?;
        let query = "UPDATE found_entries SET report = ? WHERE ledger = ? AND offset = ?";
        self.execute(query, [report, ledger.id, offset])?;
        self.report_event(EventKind::ReportRecovered, None, ReportId(report))?;
        Ok(Some(ReportId(report)))
    }
}
