//! Searching the text that tsuiki did not write, as the store has it.

use camino::Utf8Path;
use tsuiki_core::{Source, blocks};
use tsuiki_store::Store;
use tsuiki_store::internal::FileState;

use super::messages::{AdoptedLine, Logged};
use super::search::{LineHit, LineSearch, Needle};
use crate::Error;

/// Searches the file `only` and those that were rotated from it, or all files.
pub(super) fn search<E: From<Error>>(
    store: &Store,
    only: Option<&Utf8Path>,
    needle: &Needle,
    each: &mut dyn FnMut(Logged) -> Result<(), E>,
) -> Result<(), E> {
    for path in store.paths().with_history().map_err(Error::from)? {
        let origin = store.paths().origin_of(&path).map_err(Error::from)?;
        if only.is_none_or(|only| only == path || Some(only) == origin.as_deref())
            && let Some(state) = FileState::read(store, &path).map_err(Error::from)?
        {
            search_file(store, &state, needle, each)?;
        }
    }
    Ok(())
}

/// Entries are read only to count their lines, so those after the last other text are never read.
fn search_file<E: From<Error>>(
    store: &Store,
    state: &FileState,
    needle: &Needle,
    each: &mut dyn FnMut(Logged) -> Result<(), E>,
) -> Result<(), E> {
    let mut show = |hits: Vec<LineHit>| {
        let adopted = |LineHit { line, text }| AdoptedLine { path: state.path.clone(), line, text };
        hits.into_iter().try_for_each(|hit| each(Logged::Adopted(adopted(hit))))
    };
    let (tape, head) = (state.tape(store), &state.head.spans);
    let (text, mut lines) = (tape.text(head), LineSearch::new(needle, state.encoding));
    for other in tape.other_text(head).map_err(Error::from)? {
        for block in blocks(lines.offset()..other.start) {
            show(lines.skip(&text.read(block).map_err(Error::from)?))?;
        }
        for block in blocks(other) {
            show(lines.feed(&text.read(block).map_err(Error::from)?))?;
        }
    }
    show(Vec::from_iter(lines.finish()))
}
