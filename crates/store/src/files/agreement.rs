//! Checking in one pass that a file and the store's copy of it are both sound.

use std::sync::mpsc;
use std::thread;

use tsuiki_core::{BLOCK, Text};

use super::spans::Spans;
use super::tape::{Content, Tape};
use crate::Result;

/// How many blocks may wait to be hashed.
const BLOCKS_AHEAD: usize = 4;

impl Tape<'_> {
    /// Whether `file` has exactly the text `spans`, and each piece of that matches its digest.
    /// After `false` the caller must find out what is wrong, if anything is.
    pub fn agrees_with(
        self,
        spans: &Spans,
        file: Text<'_>,
        progress: impl FnMut(u64),
    ) -> Result<bool> {
        thread::scope(|scope| {
            let (to_hash, blocks) = mpsc::sync_channel::<Vec<Content>>(BLOCKS_AHEAD);
            let hash = move || blocks.into_iter().flatten().all(|piece| piece.is_sound());
            let Ok(hashing) = thread::Builder::new().spawn_scoped(scope, hash) else {
                return Ok(false);
            };
            let is_same = self.compare(spans, file, to_hash, progress)?;
            Ok(is_same && hashing.join().unwrap_or(false))
        })
    }

    /// Whether `file` has exactly the text `spans`. It passes on each piece that it has compared.
    fn compare(
        self,
        spans: &Spans,
        file: Text<'_>,
        compared: mpsc::SyncSender<Vec<Content>>,
        mut progress: impl FnMut(u64),
    ) -> Result<bool> {
        if file.size() != spans.size() {
            return Ok(false);
        }
        let mut done = 0;
        for mut span in spans.iter() {
            while !span.is_empty() {
                let pieces = self.contents(span.start..span.end.min(span.start + BLOCK))?;
                let Some(last) = pieces.last() else { return Ok(false) };
                let len = last.range.end.min(span.end) - span.start;
                let bytes = file.read(done..done + len)?;
                let mut rest = &bytes[..];
                for piece in &pieces {
                    // The first piece may start before the span. A later start means that one is missing.
                    let Some(skipped) = span.start.checked_sub(piece.range.start) else {
                        return Ok(false);
                    };
                    let own = piece.bytes.get(skipped as usize..).unwrap_or_default();
                    let own = &own[..own.len().min(rest.len())];
                    let Some(after) = rest.strip_prefix(own) else { return Ok(false) };
                    rest = after;
                    span.start += own.len() as u64;
                }
                if !rest.is_empty() || compared.send(pieces).is_err() {
                    return Ok(false);
                }
                done += len;
                progress(done);
            }
        }
        Ok(true)
    }
}
