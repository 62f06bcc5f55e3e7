//! Overwriting text in the store. A text keeps its length, so no offset in a ledger moves.

mod ledgers;
mod originals;

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use rusqlite::params;
use tsuiki_core::{Encoding, ReportId};

pub use self::ledgers::{Overwritten, differences};
use self::originals::Field;
use crate::sql::{RowExt, corrupt, paged};
use crate::{EventKind, Result, Store};

/// Says which text is to go.
pub trait Erase {
    /// Overwrites it wherever it stands in `bytes`. Text stays text.
    fn erase(&self, bytes: &mut [u8]);

    /// The same for the body of `report`.
    fn erase_body(&self, _report: ReportId, body: &mut [u8]) {
        self.erase(body);
    }

    /// Whether it stands in `bytes`.
    fn is_in(&self, bytes: &[u8]) -> bool {
        changed(bytes, |bytes| self.erase(bytes)).is_some()
    }
}

/// What `erase` makes of `bytes`, if that is something else.
fn changed(bytes: &[u8], erase: impl FnOnce(&mut [u8])) -> Option<Vec<u8>> {
    let mut new = bytes.to_vec();
    erase(&mut new);
    (new != bytes).then_some(new)
}

/// How a call of [`Store::erase_in_task`] ended.
#[derive(Debug)]
pub enum Erasure {
    /// The text is gone from the task.
    Done(ErasedTask),
    /// Nothing was done, since this file may have an unconfirmed entry of the task.
    Unsettled(Utf8PathBuf),
}

/// What changed in a task.
#[derive(Debug, Default)]
pub struct ErasedTask {
    /// How many of its reports changed.
    pub reports: u64,
    /// Whether a ledger still has the old text of one of them.
    pub is_in_a_ledger: bool,
    /// Those that had the text, and in whose entries it cannot be found.
    pub spelled_otherwise: Vec<ReportId>,
}

#[doc(hidden)]
impl Store {
    /// Notes that a redaction has begun. `tag` tells it from others, and must not betray the text.
    pub fn begin_redaction(&self, tag: &str) -> Result<()> {
        let query = "INSERT OR IGNORE INTO facts VALUES ('redacting ' || ?, 1)";
        self.write(|| self.execute(query, [tag]).map(drop))
    }

    /// Notes that it has ended.
    pub fn end_redaction(&self, tag: &str, report: Option<ReportId>) -> Result<()> {
        self.write(|| {
            self.execute("DELETE FROM facts WHERE name = 'redacting ' || ?", [tag])?;
            match report {
                Some(report) => self.report_event(EventKind::TextRedacted, None, report),
                None => self.insert_event(EventKind::TextRedacted, None, None, None, None),
            }
        })
    }

    /// The tags of the redactions that have begun and not ended.
    pub fn unfinished_redactions(&self) -> Result<Vec<String>> {
        let query = "SELECT substr(name, 11) FROM facts WHERE name GLOB 'redacting *'";
        self.all(query, [], |row| row.get(0))
    }

    /// Whether there is a report with this number.
    pub fn has_report(&self, report: ReportId) -> Result<bool> {
        Ok(self.first("SELECT 1 FROM reports WHERE id = ?", [report.0], |_| Ok(()))?.is_some())
    }

    /// The pruned file that has the entry of `report`, if one has.
    pub fn pruned_file_of(&self, report: ReportId) -> Result<Option<Utf8PathBuf>> {
        let query = "SELECT path FROM targets WHERE pruned AND ledger IN (
                         SELECT ledger FROM segments WHERE report = ?1
                         UNION SELECT ledger FROM found_entries WHERE report = ?1)";
        Ok(self.first(query, [report.0], |row| row.path(0))?.flatten())
    }

    /// The entries of `report` that stand in adopted text, each with any text up to the next entry.
    pub fn adopted_copies(&self, report: ReportId) -> Result<Vec<(Encoding, Vec<u8>)>> {
        let query = "SELECT path, offset, length FROM found_entries JOIN targets USING (ledger)
                     WHERE report = ?";
        let places = self.all(query, [report.0], |row| {
            Ok((row.path(0)?.unwrap_or_default(), row.size(1)?..row.size(1)? + row.size(2)?))
        })?;
        let mut copies = Vec::new();
        for (path, range) in places {
            let ledger = self.ledger(&path)?.ok_or_else(|| corrupt(path))?;
            copies.push((ledger.encoding.unwrap_or_default(), self.history_bytes(&ledger, range)?));
        }
        Ok(copies)
    }

    /// Whether the text is in a task's id or session.
    pub fn is_in_a_name(&self, text: &dyn Erase) -> Result<bool> {
        let query = "SELECT seq, id || char(0) || ifnull(session, ''), seq FROM tasks
                     WHERE seq > ? ORDER BY seq LIMIT 512";
        Ok(!self.search(query, |_, bytes| text.is_in(bytes))?.is_empty())
    }

    /// The reports that have the text in their body.
    pub fn reports_with(&self, text: &dyn Erase) -> Result<Vec<ReportId>> {
        let query = "SELECT id, body, id FROM reports WHERE id > ? ORDER BY id LIMIT 512";
        Ok(self.search(query, |_, body| text.is_in(body))?.into_iter().map(ReportId).collect())
    }

    /// The numbers of the tasks that have the text in their title or in a report.
    pub fn tasks_with(&self, text: &dyn Erase) -> Result<BTreeSet<i64>> {
        let bodies = "SELECT id, body, task FROM reports WHERE id > ? ORDER BY id LIMIT 512";
        let mut tasks = self.search(bodies, |id, body| {
            changed(body, |body| text.erase_body(ReportId(id), body)).is_some()
        })?;
        for query in [
            "SELECT seq, title || char(0) || ifnull(worker, ''), seq FROM tasks
             WHERE seq > ? ORDER BY seq LIMIT 512",
            "SELECT report, group_concat(key || char(0) || value, char(0)),
                    (SELECT task FROM reports WHERE id = report)
             FROM meta WHERE report > ? GROUP BY report ORDER BY report LIMIT 512",
            "SELECT rowid, concat_ws(char(0), heading, body, meta),
                    (SELECT task FROM reports WHERE id = report)
             FROM wordings WHERE rowid > ? ORDER BY rowid LIMIT 512",
        ] {
            tasks.extend(self.search(query, |_, bytes| text.is_in(bytes))?);
        }
        Ok(tasks)
    }

    /// Pages through rows of a key, a text and a number, and returns the numbers of the hits.
    fn search(&self, query: &str, is_hit: impl Fn(i64, &[u8]) -> bool) -> Result<BTreeSet<i64>> {
        let rows = paged(0, |after| {
            self.all(query, [after], |row| {
                let key = row.get(0)?;
                let hit = is_hit(key, row.get_ref(1)?.as_bytes()?);
                Ok((key, if hit { row.get::<_, Option<i64>>(2)? } else { None }))
            })
        });
        rows.filter_map(Result::transpose).collect()
    }

    /// Overwrites the text in task number `task` and its reports, unless one of them is planned.
    /// Such an entry is recognised in its file by its text, so that file must be settled first.
    pub fn erase_in_task(&self, task: i64, text: &dyn Erase) -> Result<Erasure> {
        self.write(|| {
            let query = "SELECT path FROM queue q JOIN targets d ON d.id = q.target
                         JOIN reports r ON r.id = q.report WHERE r.task = ? AND style IS NOT NULL";
            match self.first(query, [task], |row| row.path(0))?.flatten() {
                Some(path) => Ok(Erasure::Unsettled(path)),
                None => self.erase_now(task, text).map(Erasure::Done),
            }
        })
    }

    /// The same, for a caller that has settled that file and still holds its lock.
    pub fn erase_in_settled_task(&self, task: i64, text: &dyn Erase) -> Result<ErasedTask> {
        self.write(|| self.erase_now(task, text))
    }

    fn erase_now(&self, task: i64, text: &dyn Erase) -> Result<ErasedTask> {
        let query = "SELECT title FROM tasks WHERE seq = ?";
        let title = self.first(query, [task], |row| Ok(row.get_ref(0)?.as_bytes()?.to_vec()))?;
        let old_title = title.ok_or_else(|| corrupt("a task"))?;
        let new_title = changed(&old_title, |title| text.erase(title));
        let set_title = |title: &[u8]| {
            let query = "UPDATE tasks SET title = CAST(? AS TEXT) WHERE seq = ?";
            self.execute(query, params![title, task])
        };

        let mut done = ErasedTask::default();
        let query = "SELECT DISTINCT report FROM retry_keys WHERE task = ?";
        for report in self.all(query, [task], |row| row.get(0).map(ReportId))? {
            // Each report is read under the old title, and sealed under the new.
            let was_sound = !self.is_rotten(report)?;
            let entries = self.entries_in_ledgers(report)?;
            let in_report = self.erase_in_report(task, report, text)?;
            if !in_report && new_title.is_none() {
                continue;
            }
            set_title(new_title.as_ref().unwrap_or(&old_title))?;
            if was_sound {
                self.seal_again(report)?;
            }
            self.reword(report, |heading| {
                let erased = changed(heading.as_bytes(), |bytes| text.erase(bytes));
                erased.map_or(heading.into(), |it| String::from_utf8_lossy(&it).into_owned())
            })?;
            for (segment, bytes) in entries {
                // The report no longer renders to these bytes, so they are kept as they are.
                if !self.has_segment(&segment)? {
                    self.put_chunk(segment.digest, &bytes)?;
                    if text.is_in(&bytes) {
                        done.is_in_a_ledger = true;
                    } else {
                        done.spelled_otherwise.push(report);
                    }
                }
            }
            set_title(&old_title)?;
            done.reports += 1;
        }
        if let Some(title) = new_title {
            set_title(&title)?;
            self.remember_original(task, Field::Title, &old_title)?;
        }
        self.erase_in_column("tasks", "worker", "seq", task, |bytes| text.erase(bytes))?;
        Ok(done)
    }

    fn erase_in_report(&self, task: i64, report: ReportId, text: &dyn Erase) -> Result<bool> {
        let erase_body = |body: &mut [u8]| text.erase_body(report, body);
        let bodies = self.erase_in_column("reports", "body", "id", report.0, erase_body)?;
        for body in &bodies {
            self.remember_original(task, Field::Body(report), body)?;
        }
        let query = "SELECT CAST(concat_ws(char(0), heading, body, meta) AS BLOB) FROM wordings
                     WHERE report = ?";
        let wordings = self.all(query, [report.0], |row| row.get::<_, Vec<u8>>(0))?;
        let mut any = !bodies.is_empty() || wordings.iter().any(|wording| text.is_in(wording));
        for column in ["value", "key"] {
            for old in
                self.erase_in_column("meta", column, "report", report.0, |it| text.erase(it))?
            {
                self.remember_original(task, Field::Meta, &old)?;
                any = true;
            }
        }
        Ok(any)
    }

    /// Changes `column` in the rows whose `key` is `id`, and returns the texts that it replaced.
    fn erase_in_column(
        &self,
        table: &str,
        column: &str,
        key: &str,
        id: i64,
        erase: impl Fn(&mut [u8]),
    ) -> Result<Vec<Vec<u8>>> {
        let text = format!("CAST(CAST({column} AS TEXT) AS BLOB)");
        let select = format!("SELECT {text} FROM {table} WHERE {key} = ? AND {column} NOT NULL");
        let update = format!(
            "UPDATE OR REPLACE {table} SET {column} = CAST(? AS TEXT) WHERE {key} = ? AND {text} = ?"
        );
        let mut replaced = Vec::new();
        for old in self.all(&select, [id], |row| row.get::<_, Vec<u8>>(0))? {
            if let Some(new) = changed(&old, &erase) {
                self.execute(&update, params![new, id, old])?;
                replaced.push(old);
            }
        }
        Ok(replaced)
    }
}
