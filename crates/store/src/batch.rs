//! The next entries to append to a file, rendered anew where its style has changed.

use camino::Utf8Path;
use rusqlite::params;
use tsuiki_core::{Body, Header, ReportId, Style, Timestamp};

use crate::db::sql::{RowExt, corrupt};
use crate::files::foreign;
use crate::reports::entry::{self, Render};
use crate::reports::pending::{Pending, Queued};
use crate::reports::seal;
use crate::tasks::read_task;
use crate::{Result, Store};

/// A batch is in memory whole, so it ends with the report that passes this.
const BATCH_BYTES: usize = 4 << 20;

impl Pending<'_> {
    /// The oldest reports that are held for `path`, as they are to be written in `style`.
    /// [`Store::sync`] must come between this and the append.
    ///
    /// Mostly this only reads. An entry is rendered anew if it has none yet or the style has changed
    /// since, and a corrupt report is set aside, which may leave none.
    pub fn next_batch(
        &self,
        path: &Utf8Path,
        style: Style,
        render: &dyn Render,
    ) -> Result<Vec<Queued>> {
        let (store, snapshot) = (self.0, self.0.snapshot());
        let (target, style_name) = (store.target_id(Some(path))?, style.to_string());
        let (mut batch, mut size, mut to_render) = (Vec::new(), 0, Vec::new());
        for (report, cut) in self.oldest(target)? {
            match entry::read(store, report)? {
                _ if size >= BATCH_BYTES => break,
                Some(entry) if entry.is_sound && entry.style == style_name => {
                    size += entry.bytes.len();
                    batch.push(Queued { report, bytes: entry.bytes, cut });
                }
                _ => to_render.push(report),
            }
        }
        drop(snapshot);
        for report in &to_render {
            self.0.write(|| {
                if !render_again(store, *report, path, style, render)? {
                    self.set_aside(target, *report)?;
                }
                Ok(())
            })?;
        }
        if to_render.is_empty() { Ok(batch) } else { self.next_batch(path, style, render) }
    }
}

/// Gives a held report an entry in `style`. Returns false if the report is corrupt.
fn render_again(
    store: &Store,
    report: ReportId,
    path: &Utf8Path,
    style: Style,
    render: &dyn Render,
) -> Result<bool> {
    if !seal::is_sound(store, report)? {
        return Ok(false);
    }
    if let Some(bytes) = foreign::entry_of(store, report, style.encoding)? {
        detach_pieces(store, report)?;
        return entry::write(store, report, &bytes, &style.to_string()).map(|()| true);
    }
    let meta = store.meta(report)?;
    let query = "SELECT t.id, t.title, t.session, NULL, t.status, r.at, r.outcome, r.body, r.entry_id, r.key_tag
                 FROM reports r JOIN tasks t ON t.seq = r.task WHERE r.id = ?";
    let entry = store.first(query, [report.0], |row| {
        let task = read_task(row)?;
        let header = Header::new(Timestamp::from_unix(row.get(5)?), report, &task, row.name(6)?)
            .with_tags(row.tag(8)?, row.tag(9)?);
        let body = Body::new(row.get_ref(7)?.as_str()?).ok();
        Ok(body.and_then(|body| render.entry(path, Some(style.newline), header, body, &meta)))
    })?;
    let entry = entry.flatten().filter(|entry| entry.style() == style);
    let entry = entry.ok_or_else(|| corrupt(format_args!("report {report}")))?;
    detach_pieces(store, report)?;
    entry::write(store, report, entry.bytes(), &style.to_string())?;
    Ok(true)
}

/// Gives the pieces that stand for a report's entry a copy of their own, since versions never change.
fn detach_pieces(store: &Store, report: ReportId) -> Result<()> {
    let Some(entry) = entry::read(store, report)? else { return Ok(()) };
    store.execute(
        "INSERT OR IGNORE INTO blobs (tape, digest, bytes)
         SELECT DISTINCT p.tape, r.entry_digest, ?2 FROM pieces p JOIN reports r ON r.id = p.report
         WHERE p.report = ?1 AND p.blob IS NULL",
        params![report.0, entry.bytes],
    )?;
    let query = "UPDATE pieces SET blob = (SELECT b.id FROM blobs b JOIN reports r
                     WHERE r.id = ?1 AND b.tape = pieces.tape AND b.digest = r.entry_digest)
                 WHERE report = ?1 AND blob IS NULL";
    store.execute(query, [report.0]).map(drop)
}
