//! The copies in the home's quarantine folder.

use rusqlite::params;
use tsuiki_core::Digest;

use crate::{Ledger, Result, Store};

/// A copy of a damaged file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Quarantined {
    /// Its name in the folder.
    pub name: String,
    /// The digest of its bytes.
    pub digest: Digest,
}

#[doc(hidden)]
impl Store {
    /// The name under which these bytes of a ledger's file were copied before.
    pub fn copy_named(&self, ledger: &Ledger, digest: Digest) -> Result<Option<String>> {
        let query = "SELECT name FROM copies WHERE target = ? AND digest = ?";
        self.first(query, params![ledger.target, digest.0], |row| row.get(0))
    }

    /// Records a copy that no restore made.
    pub fn note_copy(&self, ledger: &Ledger, copy: &Quarantined) -> Result<()> {
        let query = "INSERT INTO copies (target, digest, name) VALUES (?1, ?2, ?3)
                     ON CONFLICT DO UPDATE SET name = ?3";
        self.write(|| {
            self.execute(query, params![ledger.target, copy.digest.0, copy.name]).map(drop)
        })
    }

    /// The copies that the last restore to `ledger` made, in order.
    pub fn last_copies(&self, ledger: &Ledger) -> Result<Vec<Quarantined>> {
        self.all(
            "SELECT name, digest FROM copies WHERE target = ? AND ledger = ? ORDER BY rowid",
            [ledger.target, ledger.id],
            |row| Ok(Quarantined { name: row.get(0)?, digest: Digest(row.get(1)?) }),
        )
    }

    /// Records the copies of a restore to `ledger`.
    pub fn set_last_copies(&self, ledger: &Ledger, copies: &[Quarantined]) -> Result<()> {
        self.write(|| {
            let query = "UPDATE copies SET ledger = NULL WHERE target = ? AND ledger = ?";
            self.execute(query, [ledger.target, ledger.id])?;
            for Quarantined { name, digest } in copies {
                self.execute(
                    "REPLACE INTO copies (target, digest, name, ledger) VALUES (?, ?, ?, ?)",
                    params![ledger.target, digest.0, name, ledger.id],
                )?;
            }
            Ok(())
        })
    }
}
