//! Forgetting old text and old events.
//!
//! A pruned report keeps its row, its digest, its retry key and its place, so that no number is
//! given out again and a retry is still a duplicate.

use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::params;
use tsuiki_core::Timestamp;

use crate::rot::seal;
use crate::tasks::read_task;
use crate::{EventKind, Result, Store};

pub(crate) const PRUNED: &str = "[pruned]\n";

/// The ledgers of pruned files, and those that an `accept` had replaced by them.
const FORGOTTEN: &str = "WITH RECURSIVE forgotten (id) AS (
    SELECT ledger FROM targets WHERE pruned AND ledger IS NOT NULL
    UNION SELECT previous FROM ledgers JOIN forgotten USING (id) WHERE previous IS NOT NULL)";

/// The highest event stays, since its number tells how far the store has counted.
const OLD_EVENTS: &str = "FROM events WHERE at < ? AND id < (SELECT max(id) FROM events)";

#[doc(hidden)]
impl Store {
    /// Gives up a rotated file's history. [`Store::drop_pruned_text`] then frees it.
    pub fn mark_pruned(&self, path: &Utf8Path) -> Result<()> {
        self.write(|| {
            let query = "UPDATE targets SET pruned = 1 WHERE path = ? AND origin IS NOT NULL";
            self.execute(query, [path.as_str()])?;
            self.insert_event(EventKind::TargetPruned, None, None, Some(path), None)
        })
    }

    /// Drops the text that only pruned files have. It goes in steps, and is safe to repeat.
    pub fn drop_pruned_text(&self) -> Result<()> {
        let query = format!(
            "{FORGOTTEN} SELECT report FROM segments WHERE ledger IN forgotten AND report IS NOT NULL
             UNION SELECT report FROM found_entries WHERE ledger IN forgotten AND report IS NOT NULL
             EXCEPT SELECT report FROM segments WHERE ledger NOT IN forgotten
             EXCEPT SELECT report FROM found_entries WHERE ledger NOT IN forgotten
             EXCEPT SELECT report FROM away"
        );
        for batch in self.all(&query, [], |row| row.get::<_, i64>(0))?.chunks(256) {
            self.write(|| batch.iter().try_for_each(|report| self.drop_body(*report)))?;
        }
        // Identical text is stored once, and may be a current file's too.
        let query = format!(
            "{FORGOTTEN} DELETE FROM chunks WHERE digest IN (
                 SELECT digest FROM segments WHERE ledger IN forgotten
                 EXCEPT SELECT digest FROM segments WHERE ledger NOT IN forgotten)"
        );
        self.write(|| self.execute(&query, []).map(drop))
    }

    fn drop_body(&self, report: i64) -> Result<()> {
        let query = "SELECT t.id, t.title, t.session, NULL, t.status, r.body
                     FROM reports r JOIN tasks t ON t.seq = r.task WHERE r.id = ? AND body != ?
                     AND NOT EXISTS (SELECT 1 FROM queue WHERE target = r.target AND report = r.id)";
        let digest = self.first(query, params![report, PRUNED], |row| {
            Ok(seal(&read_task(row)?, &String::from_utf8_lossy(row.get_ref(5)?.as_bytes()?)))
        })?;
        if let Some(digest) = digest {
            let query = "UPDATE reports SET body = ?, digest = ifnull(digest, ?) WHERE id = ?";
            self.execute(query, params![PRUNED, digest.0, report])?;
            self.execute("DELETE FROM wordings WHERE report = ?", [report])?;
        }
        Ok(())
    }

    /// How many events [`Store::drop_events`] would drop.
    pub fn count_old_events(&self, before: Timestamp) -> Result<u64> {
        let query = format!("SELECT count(*) {OLD_EVENTS}");
        let count = self.first(&query, [before.unix()], |row| row.get::<_, i64>(0))?;
        Ok(count.unwrap_or(0).cast_unsigned())
    }

    /// Drops the events from before a moment, and returns how many there were.
    pub fn drop_events(&self, before: Timestamp) -> Result<u64> {
        self.write(|| Ok(self.execute(&format!("DELETE {OLD_EVENTS}"), [before.unix()])? as u64))
    }

    /// The quarantined copies that unfinished restores have made. Some have only their name.
    pub fn copies_in_use(&self) -> Result<Vec<Utf8PathBuf>> {
        let query = "SELECT quarantine FROM ledgers WHERE restoring AND quarantine IS NOT NULL
                     UNION SELECT name FROM copies JOIN ledgers l ON l.id = ledger WHERE restoring";
        self.all(query, [], |row| Ok(row.get::<_, String>(0)?.into()))
    }
}
