//! Overwriting a secret in a text that comes in parts, in bounded memory.

use std::ops::Range;

use tsuiki_core::{BLOCK, blocks};
use tsuiki_store::internal::Erase;

use super::Secret;
use crate::Result;

/// A part in which something was overwritten.
pub(super) struct Changed<'a, T> {
    pub(super) part: &'a T,
    pub(super) old: &'a [u8],
    pub(super) new: &'a [u8],
}

/// Hands `save` the parts that change. Those that one occurrence spans come in one call.
pub(super) fn erase_in_parts<T>(
    secret: &Secret,
    parts: impl Iterator<Item = Result<(T, Vec<u8>)>>,
    mut save: impl FnMut(&[Changed<'_, T>]) -> Result<()>,
) -> Result<()> {
    let mut parts = parts.peekable();
    // The parts in `bytes`, each with its length.
    let mut window = Vec::new();
    let mut bytes = Vec::new();
    while parts.peek().is_some() {
        let enough = bytes.len() + secret.reach().max(BLOCK as usize);
        while bytes.len() < enough
            && let Some(next) = parts.next()
        {
            let (part, more) = next?;
            bytes.extend_from_slice(&more);
            window.push((part, more.len()));
        }
        let mut erased = bytes.clone();
        secret.erase(&mut erased);

        let mut changes = Vec::new();
        // The parts in which no occurrence can begin that has not ended yet, and their bytes.
        let (mut finished, mut finished_len) = (0, 0);
        let mut end = 0;
        for (part, len) in &window {
            let (old, new) = (&bytes[end..end + len], &erased[end..end + len]);
            if old != new {
                changes.push(Changed { part, old, new });
            }
            end += len;
            if end + secret.reach() <= bytes.len() {
                (finished, finished_len) = (finished + 1, end);
            }
        }
        if !changes.is_empty() {
            save(&changes)?;
        }
        window.drain(..finished);
        bytes = erased.split_off(finished_len);
    }
    Ok(())
}

/// The same for `range` of a file. `write` gets an offset and the bytes for it.
/// Returns whether there were any.
pub(super) fn erase_in_file(
    secret: &Secret,
    range: Range<u64>,
    read: impl Fn(Range<u64>) -> Result<Vec<u8>>,
    mut write: impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<bool> {
    let mut any = false;
    let parts = blocks(range).map(|block| Ok((block.start, read(block)?)));
    erase_in_parts(secret, parts, |changes| {
        any = true;
        // All changes go in one write. A kill between two writes could leave half of a secret,
        // which no repeat would find.
        let start = *changes[0].part;
        let last = &changes[changes.len() - 1];
        let old = read(start..last.part + last.new.len() as u64)?;
        let mut new = old.clone();
        for change in changes {
            new[(change.part - start) as usize..][..change.new.len()].copy_from_slice(change.new);
        }
        let differs = |at: &usize| old[*at] != new[*at];
        match ((0..new.len()).find(differs), (0..new.len()).rfind(differs)) {
            (Some(first), Some(last)) => write(start + first as u64, &new[first..=last]),
            _ => Ok(()),
        }
    })?;
    Ok(any)
}
