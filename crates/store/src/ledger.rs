//! What each file should hold, and what was last seen of it.
//!
//! Only the holder of the destination's lock may change its ledger.

// The columns of a ledger's state are still public fields. No other file touches them.
#![allow(deprecated)]

use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::{Row, params};
use tsuiki_core::{Digest, Edges, Encoding, Ownership, Piece, Reason, Stamp};

use crate::sql::{RowExt, corrupt, style_number};
use crate::{EventKind, LedgerState, Result, Store};

/// The state of one file's history. Its bytes are in [`Segment`](crate::Segment)s.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ledger {
    pub(crate) id: i64,
    pub(crate) target: i64,
    /// The target that its reports belong to, which for a rotated file is not the file itself.
    pub(crate) destination: i64,
    pub(crate) previous: Option<i64>,
    mark: u64,
    edges: Digest,
    /// The file has not been read to its end yet.
    #[deprecated(note = "use `state` and `set_state`")]
    pub adopting: bool,
    /// The file as it was when it was last found to match, or to be damaged.
    pub stamp: Option<Stamp>,
    /// The encoding that the file was found, or declared, to be in.
    pub encoding: Option<Encoding>,
    /// What was wrong with the file when it was last looked at.
    #[deprecated(note = "use `state` and `set_state`")]
    pub damage: Option<Reason>,
    /// A sync failed, so the bytes from here on may not be on the disk, however they read.
    #[deprecated(note = "use `state` and `set_state`")]
    pub unsynced: Option<u64>,
    /// A restore has begun and not ended.
    #[deprecated(note = "use `state` and `set_state`")]
    pub restoring: bool,
    /// The copy that the restore made of the damaged file.
    pub quarantine: Option<Utf8PathBuf>,
    /// The restore that has begun is the undoing of an `accept`.
    #[doc(hidden)]
    pub reverting: bool,
    /// The file's mode and owner when it last matched.
    #[doc(hidden)]
    pub ownership: Option<Ownership>,
    /// Tells this history from a later one that a backup of the store does not have.
    #[doc(hidden)]
    pub token: Option<i64>,
}

impl Ledger {
    /// Where the file stands.
    pub fn state(&self) -> LedgerState {
        let Self { adopting, damage, unsynced, restoring, .. } = *self;
        match (unsynced, damage) {
            _ if restoring => {
                LedgerState::Restoring { reason: damage, unsynced_from: unsynced, adopting }
            }
            (Some(from), reason) => {
                LedgerState::Unsynced { reason: reason.unwrap_or(Reason::IoError), from, adopting }
            }
            (None, Some(reason)) => LedgerState::Damaged { reason, adopting },
            (None, None) if adopting => LedgerState::Adopting,
            (None, None) => LedgerState::Sound,
        }
    }

    /// Changes that, until the ledger is saved in this value only.
    pub fn set_state(&mut self, state: LedgerState) {
        self.adopting = state.is_adopting();
        self.damage = state.damage();
        self.unsynced = state.unsynced_from();
        self.restoring = state.is_restoring();
    }

    /// How far the file is confirmed.
    pub fn mark(&self) -> u64 {
        self.mark
    }

    /// Whether these are the edges of the confirmed text.
    pub fn has_edges(&self, edges: &Edges) -> bool {
        edges.end() == self.mark && edges.digest() == self.edges
    }
}

/// Where a piece stands in its file, as the columns of a segment.
struct Place {
    offset: i64,
    length: i64,
    digest: [u8; 32],
}

macro_rules! select_ledger {
    ($rest:literal) => {
        concat!(
            "SELECT l.id, d.id, iif(rotated, NULL, previous), mark, edges, adopting, stamp, encoding,
                    damage, unsynced, restoring, quarantine, reverting, ownership, token,
                    ifnull(origin, d.id)
             FROM targets d, ledgers l ",
            $rest
        )
    };
}

fn read_ledger(row: &Row<'_>) -> rusqlite::Result<Ledger> {
    Ok(Ledger {
        id: row.get(0)?,
        target: row.get(1)?,
        previous: row.get(2)?,
        mark: row.size(3)?,
        edges: Digest(row.get(4)?),
        adopting: row.get(5)?,
        stamp: row.get_ref(6)?.as_blob_or_null()?.and_then(Stamp::from_bytes),
        encoding: row.maybe_name(7)?,
        damage: row.maybe_name(8)?,
        unsynced: row.get::<_, Option<i64>>(9)?.map(i64::cast_unsigned),
        restoring: row.get(10)?,
        quarantine: row.path(11)?,
        reverting: row.get(12)?,
        ownership: row.get_ref(13)?.as_blob_or_null()?.and_then(Ownership::from_bytes),
        token: row.get(14)?,
        destination: row.get(15)?,
    })
}

impl Store {
    /// The current ledger of the file at `path`.
    pub fn ledger(&self, path: &Utf8Path) -> Result<Option<Ledger>> {
        self.first(
            select_ledger!("WHERE d.path = ? AND l.id = d.ledger AND NOT pruned"),
            [path.as_str()],
            read_ledger,
        )
    }

    /// As [`Ledger::has_edges`]. Those that this connection confirmed last are compared, not hashed.
    #[doc(hidden)]
    pub fn has_edges(&self, ledger: &Ledger, edges: &Edges) -> bool {
        match &*self.last_confirmed.borrow() {
            Some((digest, known)) if *digest == ledger.edges && known.end() == ledger.mark => {
                known == edges
            }
            _ => ledger.has_edges(edges),
        }
    }

    /// The files that have a ledger.
    #[doc(hidden)]
    pub fn files_with_history(&self) -> Result<Vec<Utf8PathBuf>> {
        let query = "SELECT path FROM targets WHERE ledger IS NOT NULL AND NOT pruned";
        self.all(query, [], |row| Ok(row.get::<_, String>(0)?.into()))
    }

    /// Every ledger that the file at `path` has had, undone ones too. The current one comes first.
    #[doc(hidden)]
    pub fn all_ledgers(&self, path: &Utf8Path) -> Result<Vec<Ledger>> {
        let query = select_ledger!(
            "WHERE d.path = ?1 AND l.id IN (
                 WITH RECURSIVE kin (id) AS (
                     SELECT ledger FROM targets WHERE path = ?1
                     UNION SELECT previous FROM ledgers JOIN kin USING (id)
                     UNION SELECT ledgers.id FROM ledgers JOIN kin ON previous = kin.id
                 ) SELECT id FROM kin
             ) ORDER BY l.id != d.ledger"
        );
        self.all(query, [path.as_str()], read_ledger)
    }

    /// The ledger that this one replaced.
    pub fn previous_ledger(&self, ledger: &Ledger) -> Result<Option<Ledger>> {
        let query = select_ledger!("WHERE d.id = ? AND l.id = ?");
        self.first(query, params![ledger.target, ledger.previous], read_ledger)
    }

    /// Gives `path` a new, empty ledger, for a file in `encoding` if that is settled. The one it
    /// had is kept as the previous.
    pub fn start_ledger(&self, path: &Utf8Path, encoding: Option<Encoding>) -> Result<Ledger> {
        self.write(|| self.insert_ledger(path, encoding))
    }

    pub(crate) fn insert_ledger(
        &self,
        path: &Utf8Path,
        encoding: Option<Encoding>,
    ) -> Result<Ledger> {
        let target = self.intern(path)?;
        self.execute(
            "INSERT INTO ledgers (previous, adopting, mark, edges, encoding)
                 SELECT ledger, 1, 0, ?, ? FROM targets WHERE id = ?",
            params![Edges::default().digest().0, encoding.map(Encoding::as_str), target],
        )?;
        self.execute("UPDATE targets SET ledger = last_insert_rowid() WHERE id = ?", [target])?;
        self.ledger(path)?.ok_or_else(|| corrupt(path))
    }

    /// Saves a ledger's public fields.
    pub fn save_ledger(&self, ledger: &Ledger) -> Result<()> {
        self.write(|| self.update(ledger))
    }

    /// Puts `previous` back in the place of `current`, and queues the reports saved since.
    pub fn revert_ledger(&self, current: &Ledger, previous: &Ledger) -> Result<()> {
        self.write(|| {
            self.execute(
                "INSERT OR IGNORE INTO queue (target, report)
                 SELECT ?1, report FROM segments s WHERE ledger = ?2 AND report IS NOT NULL AND NOT EXISTS
                 (SELECT 1 FROM segments INDEXED BY segments_by_report WHERE report = s.report AND ledger = ?3)",
                [current.destination, current.id, previous.id],
            )?;
            self.requeue_found(current, previous)?;
            self.execute("UPDATE targets SET ledger = ? WHERE id = ?", [previous.id, current.target])?;
            self.update(previous)
        })
    }

    /// Moves the mark over `pieces`, which the caller has synced, and marks their reports saved.
    /// `edges` are those of the confirmed text, and grow with it. The ledger's public fields are
    /// saved too. With `last`, no other planned entry is in the file, and the plan is dropped.
    ///
    /// After an error, `ledger` and `edges` are as they were.
    pub fn confirm(
        &self,
        ledger: &mut Ledger,
        edges: &mut Edges,
        pieces: &[Piece],
        last: bool,
    ) -> Result<()> {
        // Hashing is done before other writers are locked out.
        let mut grown = edges.clone();
        let mut places = Vec::with_capacity(pieces.len());
        for piece in pieces {
            let bytes = match piece {
                Piece::Entry { bytes, .. } | Piece::Foreign(bytes) => &bytes[..],
                _ => &[],
            };
            places.push(Place {
                offset: grown.end() as i64,
                length: bytes.len() as i64,
                digest: Digest::of(bytes).0,
            });
            grown.extend(bytes);
        }
        let moved = Ledger { mark: grown.end(), edges: grown.digest(), ..ledger.clone() };

        self.write(|| {
            let (id, target) = (ledger.id, ledger.target);
            let mut unfinished = None;
            for (piece, Place { offset, length, digest }) in pieces.iter().zip(places) {
                let segment = |report: Option<i64>, style: Option<i64>| {
                    let query = "INSERT OR FAIL INTO segments VALUES (?, ?, ?, ?, ?, ?)";
                    self.execute(query, params![id, offset, length, digest, report, style])
                };
                match piece {
                    Piece::Entry { report, style, .. } => {
                        segment(Some(report.0), Some(style_number(*style)?))?;
                        let query = "DELETE FROM queue WHERE target = ? AND report = ?";
                        if self.execute(query, [target, report.0])? > 0 {
                            self.report_event(EventKind::ReportAppended, None, *report)?;
                        }
                    }
                    Piece::Foreign(bytes) => {
                        segment(None, None)?;
                        self.put_chunk(Digest(digest), bytes)?;
                    }
                    Piece::Cut(report) => {
                        let query = "UPDATE queue SET cut = 1 WHERE target = ? AND report = ?";
                        self.execute(query, [target, report.0])?;
                    }
                    Piece::Unfinished { report, .. } => unfinished = Some(report.0),
                    _ => return Err(corrupt("a piece of the file")),
                }
            }
            if last {
                self.execute(
                    "UPDATE queue SET style = NULL WHERE target = ? AND style IS NOT NULL AND report IS NOT ?",
                    params![target, unfinished],
                )?;
            }
            self.update(&moved)
        })?;
        self.last_confirmed.replace(Some((moved.edges, grown.clone())));
        *ledger = moved;
        *edges = grown;
        Ok(())
    }

    fn update(&self, ledger: &Ledger) -> Result<()> {
        self.execute(
            "UPDATE ledgers SET mark = ?, edges = ?, adopting = ?, stamp = ?, encoding = ?, damage = ?,
                    unsynced = ?, restoring = ?, quarantine = ?, reverting = ?, ownership = ?, token = ?
             WHERE id = ?",
            params![
                ledger.mark as i64,
                ledger.edges.0,
                ledger.adopting,
                ledger.stamp.map(Stamp::to_bytes),
                ledger.encoding.map(Encoding::as_str),
                ledger.damage.map(Reason::as_str),
                ledger.unsynced.map(u64::cast_signed),
                ledger.restoring,
                ledger.quarantine.as_deref().map(Utf8Path::as_str),
                ledger.reverting,
                ledger.ownership.map(Ownership::to_bytes),
                ledger.token,
                ledger.id,
            ],
        )
        .map(drop)
    }
}
