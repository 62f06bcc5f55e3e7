//! Searching the text that tsuiki did not write, as the store has it.

use camino::Utf8Path;
use tsuiki_store::{Ledger, Segment, Store};

use super::listing::Sink;
use super::search::{LineHit, LineSearch, Needle};
use crate::api::reply::{AdoptedLine, Logged};
use crate::{Error, Result};

/// Searches the file `only` and those that were rotated from it, or all files.
pub(super) fn search<E: From<Error>>(
    store: &Store,
    only: Option<&Utf8Path>,
    needle: &Needle,
    each: Sink<'_, E>,
) -> Result<(), E> {
    for path in store.files_with_history().map_err(Error::from)? {
        let origin = store.origin_of(&path).map_err(Error::from)?;
        if only.is_none_or(|only| only == path || Some(only) == origin.as_deref())
            && let Some(ledger) = store.ledger(&path).map_err(Error::from)?
        {
            search_file(store, &path, &ledger, needle, each)?;
        }
    }
    Ok(())
}

fn search_file<E: From<Error>>(
    store: &Store,
    path: &Utf8Path,
    ledger: &Ledger,
    needle: &Needle,
    each: Sink<'_, E>,
) -> Result<(), E> {
    let mut show = |hits: Vec<LineHit>| {
        for LineHit { line, offset, text } in hits {
            // Such an entry is listed as the report that it has become.
            if !store.is_recovered(ledger, offset).map_err(Error::from)? {
                each(Logged::Adopted(AdoptedLine { path: path.to_owned(), line, text }))?;
            }
        }
        Ok::<_, E>(())
    };
    let mut lines = LineSearch::new(needle, ledger.encoding.unwrap_or_default());
    for segment in store.segments(ledger, 0).map_err(Error::from)? {
        let segment = segment.map_err(Error::from)?;
        if segment.entry.is_none() {
            show(search_chunk(store, ledger, &segment, &mut lines)?)?;
        }
    }
    show(Vec::from_iter(lines.finish()))
}

/// Entries are read only to count their lines, so those after the last chunk are never read.
fn search_chunk(
    store: &Store,
    ledger: &Ledger,
    chunk: &Segment,
    lines: &mut LineSearch<'_>,
) -> Result<Vec<LineHit>> {
    let mut hits = Vec::new();
    if lines.offset() < chunk.range.start {
        for entry in store.segments(ledger, lines.offset())? {
            let entry = entry?;
            if entry.range.start >= chunk.range.start {
                break;
            }
            hits.extend(lines.skip(&store.segment_bytes(&entry)?));
        }
    }
    hits.extend(lines.feed(&store.segment_bytes(chunk)?));
    Ok(hits)
}
