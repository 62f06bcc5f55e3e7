//! A report's entry: the bytes to write, rendered once and kept around the body.

use std::fmt;

use camino::Utf8Path;
use rusqlite::{Row, params};
use tsuiki_core::{Body, Digest, Entry, Header, Meta, Newline, ReportId};

use crate::db::sql::corrupt;
use crate::{Result, Store};

/// An entry that has more than this after its body is stored whole, beside the body.
const LONGEST_TAIL: usize = 1024;

/// Knows the settings of destinations, which the store does not.
pub trait Render: fmt::Debug {
    /// The entry of a report for the file at `path`, whose last line ended in `newline`.
    /// `None` if that file's settings are not known.
    fn entry(
        &self,
        path: &Utf8Path,
        newline: Option<Newline>,
        header: Header<'_>,
        body: Body<'_>,
        meta: &Meta,
    ) -> Option<Entry>;
}

/// An entry as its columns have it, so that the body is stored once.
#[derive(Clone, Copy)]
pub(crate) struct Framing<'a> {
    pub(crate) digest: Digest,
    /// What comes before the body, or with no `tail` the whole entry.
    pub(crate) head: &'a [u8],
    pub(crate) tail: Option<&'a [u8]>,
}

impl<'a> Framing<'a> {
    pub(crate) fn of(entry: &'a [u8], body: impl AsRef<[u8]>) -> Self {
        let (digest, body) = (Digest::of(entry), body.as_ref());
        // A search would take longer to set up than trying each place where the body can end.
        let mut starts =
            (0..=LONGEST_TAIL).map_while(|tail| entry.len().checked_sub(body.len() + tail));
        match starts.find(|at| entry[*at..].starts_with(body)) {
            Some(at) => Self { digest, head: &entry[..at], tail: Some(&entry[at + body.len()..]) },
            None => Self { digest, head: entry, tail: None },
        }
    }
}

/// A stored entry.
pub(crate) struct StoredEntry {
    pub(crate) bytes: Vec<u8>,
    pub(crate) style: String,
    /// Whether the bytes match their digest.
    pub(crate) is_sound: bool,
}

/// The columns of `reports r` that [`bytes_in`] reads.
pub(crate) const COLUMNS: &str =
    "r.entry_head, iif(r.entry_tail IS NULL, NULL, r.body), r.entry_tail";

/// The entry in the three [`COLUMNS`] that start at `first`, as it now reads.
pub(crate) fn bytes_in(row: &Row<'_>, first: usize) -> Vec<u8> {
    let part = |at| row.get_ref_unwrap(first + at).as_bytes().unwrap_or_default();
    [part(0), part(1), part(2)].concat()
}

/// `None` if the report has no entry yet, or was pruned.
pub(crate) fn read(store: &Store, report: ReportId) -> Result<Option<StoredEntry>> {
    let query = format!(
        "SELECT style, entry_digest, {COLUMNS} FROM reports r WHERE id = ? AND style IS NOT NULL"
    );
    store.first(&query, [report.0], |row| {
        let bytes = bytes_in(row, 2);
        let is_sound = row.get_ref(1)?.as_bytes().is_ok_and(|it| it == Digest::of(&bytes).0);
        let style = String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?).into_owned();
        Ok(StoredEntry { bytes, style, is_sound })
    })
}

/// Sets the bytes of a report's entry. Every piece that stands for it changes too.
pub(crate) fn write(store: &Store, report: ReportId, entry: &[u8], style: &str) -> Result<()> {
    let query = "SELECT body FROM reports WHERE id = ?";
    let framing = store
        .first(query, [report.0], |row| Ok(Framing::of(entry, row.get_ref(0)?.as_bytes()?)))?;
    let Framing { digest, head, tail } =
        framing.ok_or_else(|| corrupt(format_args!("report {report}")))?;
    let query = "UPDATE reports SET style = ?, entry_digest = ?, entry_head = ?, entry_tail = ? WHERE id = ?";
    store.execute(query, params![style, digest.0, head, tail, report.0]).map(drop)
}

/// Changes a report's body with `change`, and leaves its entry as it is.
pub(crate) fn keeping(
    store: &Store,
    report: ReportId,
    change: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let before = read(store, report)?.filter(|entry| entry.is_sound);
    change()?;
    before.map_or(Ok(()), |entry| write(store, report, &entry.bytes, &entry.style))
}
