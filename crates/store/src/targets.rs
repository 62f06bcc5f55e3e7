//! The destinations that the store knows. The allowlist itself is not kept here.

use camino::{Utf8Path, Utf8PathBuf};

use crate::{Result, Store};

#[doc(hidden)]
impl Store {
    /// The destinations that were adopted, and that the operator has not removed since.
    pub fn kept_targets(&self) -> Result<Vec<Utf8PathBuf>> {
        let query = "SELECT path FROM targets d JOIN ledgers l ON l.id = d.ledger
                     WHERE NOT removed AND origin IS NULL AND (mark > 0 OR NOT adopting) ORDER BY d.id";
        self.all(query, [], |row| Ok(row.get::<_, String>(0)?.into()))
    }

    /// Records whether the operator has removed a file. It writes only if that is news.
    pub fn set_removed(&self, path: &Utf8Path, removed: bool) -> Result<()> {
        let query = "SELECT id FROM targets WHERE path = ? AND removed != ?";
        let found = self.first(query, (path.as_str(), removed), |row| row.get::<_, i64>(0))?;
        let Some(id) = found else { return Ok(()) };
        let update = "UPDATE targets SET removed = ? WHERE id = ?";
        self.write(|| self.execute(update, (removed, id)).map(drop))
    }

    /// Whether the store comes from format 1, and has yet to be told which files were removed.
    pub fn lacks_removals(&self) -> Result<bool> {
        let query = "SELECT 1 FROM facts WHERE name = 'removals unknown'";
        Ok(self.first(query, [], |_| Ok(()))?.is_some())
    }

    /// Records that it has been told.
    pub fn record_removals_known(&self) -> Result<()> {
        let query = "DELETE FROM facts WHERE name = 'removals unknown'";
        self.write(|| self.execute(query, []).map(drop))
    }

    /// Gives a file's history, tasks and reports to the path `to`, unless that has any.
    pub fn rename_target(&self, from: &Utf8Path, to: &Utf8Path) -> Result<()> {
        let query = "UPDATE OR IGNORE targets SET path = ? WHERE path = ?";
        self.write(|| self.execute(query, [to.as_str(), from.as_str()]).map(drop))
    }
}
