//! The files that hold a destination's old text.
//!
//! Each has a row in `targets` and a ledger, as a destination has, so it is checked and restored
//! in the same way. Its reports and their tasks still belong to the destination.

use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::params;
use tsuiki_core::Timestamp;

use crate::sql::{RowExt, now};
use crate::{EventKind, Ledger, Report, ReportState, Result, Store};

/// A file with old text of a destination.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RotatedFile {
    /// The file. [`Store::ledger`] has its history, unless it is pruned.
    pub path: Utf8PathBuf,
    /// The file that the text came from.
    pub destination: Utf8PathBuf,
    /// When it did.
    pub at: Timestamp,
    /// The store has forgotten its text.
    pub pruned: bool,
}

/// A rotation that has begun and not ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rotation {
    /// The name of the file that is to hold the old text, in the destination's folder.
    pub name: String,
    /// That file is whole, and the destination may have been emptied.
    pub cutting: bool,
}

#[doc(hidden)]
impl Store {
    /// Every rotated file, oldest first.
    pub fn rotated_files(&self) -> Result<Vec<RotatedFile>> {
        let query = "SELECT r.path, d.path, r.rotated_at, r.pruned
                     FROM targets r JOIN targets d ON d.id = r.origin ORDER BY r.rotated_at, r.id";
        self.all(query, [], |row| {
            Ok(RotatedFile {
                path: row.get::<_, String>(0)?.into(),
                destination: row.get::<_, String>(1)?.into(),
                at: Timestamp::from_unix(row.get(2)?),
                pruned: row.get(3)?,
            })
        })
    }

    /// The destination whose old text `path` holds, if it is a rotated file.
    pub fn origin_of(&self, path: &Utf8Path) -> Result<Option<Utf8PathBuf>> {
        let query =
            "SELECT d.path FROM targets r JOIN targets d ON d.id = r.origin WHERE r.path = ?";
        self.first(query, [path.as_str()], |row| Ok(row.get::<_, String>(0)?.into()))
    }

    /// Whether `path` is or was a destination or a rotated file.
    pub fn knows_path(&self, path: &Utf8Path) -> Result<bool> {
        Ok(self.target_id(Some(path))? != 0)
    }

    /// Takes `path`, which the store does not know, for old text of `destination`.
    pub fn add_rotated(
        &self,
        destination: &Utf8Path,
        path: &Utf8Path,
        at: Timestamp,
    ) -> Result<()> {
        self.write(|| {
            let query = "INSERT OR IGNORE INTO targets (path, origin, rotated_at) VALUES (?, ?, ?)";
            self.execute(query, params![path.as_str(), self.intern(destination)?, at.unix()])
                .map(drop)
        })
    }

    /// When the last report in a ledger was taken.
    pub fn last_report_time(&self, ledger: &Ledger) -> Result<Option<Timestamp>> {
        let query = "SELECT at FROM reports WHERE id = (SELECT report FROM segments
                     WHERE ledger = ? AND report IS NOT NULL ORDER BY offset DESC LIMIT 1)";
        self.first(query, [ledger.id], |row| row.get(0).map(Timestamp::from_unix))
    }

    /// The unfinished rotation of a ledger's file.
    pub fn rotation(&self, ledger: &Ledger) -> Result<Option<Rotation>> {
        self.first("SELECT name, cutting FROM rotations WHERE target = ?", [ledger.target], |row| {
            Ok(Rotation { name: row.get(0)?, cutting: row.get(1)? })
        })
    }

    /// Records how far a rotation has come, or with `None` that it was given up.
    pub fn set_rotation(&self, ledger: &Ledger, rotation: Option<&Rotation>) -> Result<()> {
        self.write(|| {
            match rotation {
                Some(Rotation { name, cutting }) => self.execute(
                    "REPLACE INTO rotations VALUES (?, ?, ?)",
                    params![ledger.target, name, cutting],
                )?,
                None => self.execute("DELETE FROM rotations WHERE target = ?", [ledger.target])?,
            };
            Ok(())
        })
    }

    /// Ends a rotation: `ledger` becomes that of `rotated`, and `destination` gets an empty one
    /// with no previous.
    pub fn end_rotation(
        &self,
        ledger: &Ledger,
        destination: &Utf8Path,
        rotated: &Utf8Path,
    ) -> Result<Ledger> {
        self.write(|| {
            let target = ledger.target;
            self.execute(
                "UPDATE targets SET ledger = ?, origin = ?, rotated_at = ? WHERE id = ?",
                [ledger.id, target, now(), self.intern(rotated)?],
            )?;
            let query = "UPDATE ledgers SET rotated = 1, stamp = NULL, token = NULL WHERE id = ?";
            self.execute(query, [ledger.id])?;
            self.execute("UPDATE targets SET ledger = NULL WHERE id = ?", [target])?;
            // A cut copy of a waiting report has left with the old text.
            self.execute("UPDATE queue SET cut = 0 WHERE target = ?", [target])?;
            self.execute("DELETE FROM rotations WHERE target = ?", [target])?;
            let size = Some(ledger.mark());
            self.insert_event(EventKind::TargetRotated, None, None, Some(destination), size)?;
            self.insert_ledger(destination, ledger.encoding)
        })
    }

    /// Gives a saved report that its destination lacks its place in a rotated file, if it has one.
    pub(crate) fn locate_rotated(&self, mut report: Report) -> Result<Report> {
        if report.state == ReportState::Saved(None) {
            let query = "SELECT path, offset, length, 0 FROM segments s INDEXED BY segments_by_report
                         CROSS JOIN targets d ON d.ledger = s.ledger WHERE report = ?1 AND origin IS NOT NULL
                         UNION ALL
                         SELECT path, offset, length, 1 FROM found_entries f INDEXED BY found_by_report
                         CROSS JOIN targets d ON d.ledger = f.ledger WHERE report = ?1 AND origin IS NOT NULL";
            self.first(query, [report.id.0], |row| {
                report.target = row.path(0)?;
                report.state = ReportState::Saved(Some(row.size(1)?..row.size(1)? + row.size(2)?));
                report.found = row.get(3)?;
                Ok(())
            })?;
        }
        Ok(report)
    }
}
