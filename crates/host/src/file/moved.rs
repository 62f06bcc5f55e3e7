//! Following files that were moved.
//!
//! The store goes first, and remembers where each old path leads. Until the config follows,
//! reports are held, and nothing is created at an old path.

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_append::Lock;
use tsuiki_core::change::starts_with;
use tsuiki_core::{Reason, Text};
use tsuiki_fault as fault;
use tsuiki_store::internal::{FileState, Move};

use super::disk::Disk;
use super::lock::TargetLock;
use super::open::without_finishing;
use super::{generation, trouble};
use crate::context::{Context, Durable};
use crate::{Error, Result};

/// Moves all that the store has of `destinations` to their new paths. With `must_match`, each file
/// must start with its history there. `rotated` tells where a rotated file now is.
pub(crate) fn follow(
    cx: &Context<'_>,
    destinations: &[Move],
    must_match: bool,
    rotated: impl Fn(&Utf8Path, &Move) -> Option<Utf8PathBuf>,
) -> Result<Durable<()>> {
    let mut moves = destinations.to_vec();
    for file in cx.store().paths().rotated()? {
        if let Some(with) = destinations.iter().find(|it| it.from == file.destination)
            && let Some(to) = rotated(&file.path, with).filter(|to| *to != file.path)
        {
            moves.push(Move { from: file.path, to });
        }
    }
    let mut paths = Vec::from_iter(moves.iter().flat_map(|it| [&it.from, &it.to]));
    paths.sort();
    paths.dedup();
    let lock = |path: &&Utf8PathBuf| TargetLock::acquire(cx.home(), path, Lock::PATIENCE);
    let locks = paths.iter().map(lock).collect::<Result<Vec<_>>>()?;

    let mut unrecorded = Vec::new();
    for step in moves {
        if cx.store().paths().moved_to(&step.from)?.as_ref() == Some(&step.to) {
            continue;
        }
        check_free(cx, &step.to)?;
        if must_match && destinations.contains(&step) {
            check_same_file(cx, &step)?;
        }
        unrecorded.push(step);
    }
    cx.store().paths().move_targets(&unrecorded)?;
    drop(locks);
    // Generations are kept by path, so the history takes the generation of its new path.
    for Move { from, to } in destinations {
        trouble::follow_move(cx, from, to);
        without_finishing(cx, &cx.home().unlisted(to)?, |file| {
            let latest = generation::latest(file);
            // The new path may be in another repository, or in none.
            file.set(|state| (state.generation, state.git) = (latest, None))
        })?;
    }
    let moved = cx.sync(())?;
    fault::step("move.stored");
    Ok(moved)
}

fn check_free(cx: &Context<'_>, path: &Utf8Path) -> Result<()> {
    let has_history =
        FileState::read(cx.store(), path)?.is_some_and(|state| state.head.spans.size() > 0);
    if has_history || cx.store().paths().origin_of(path)?.is_some() {
        let message = format!("{path} has a history of its own");
        return Err(Error::invalid(message, "move the file to a path that tsuiki has not used"));
    }
    Ok(())
}

fn check_same_file(cx: &Context<'_>, Move { from, to }: &Move) -> Result<()> {
    let Some(state) = FileState::read(cx.store(), from)? else { return Ok(()) };
    let hint = format!(
        "move {from} there yourself first; if it was also changed, put it back and run {}",
        cx.home().command(&["accept", from.as_str()])
    );
    let disk = Disk::open(&cx.home().unlisted(to)?.path, state.encoding)
        .map_err(|error| error.with_hint(&hint))?;
    let _pass = cx.open_home().pass("verifying", to, state.head.spans.size());
    if !starts_with(
        disk.text(),
        Text::new(&state.tape(cx.store()).text(&state.head.spans), state.encoding),
    )? {
        let message = format!("{to} is not the file that was at {from}: it has other text");
        return Err(Error::new(Reason::PrefixMismatch, message, hint));
    }
    Ok(())
}
