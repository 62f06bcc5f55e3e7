//! Passing a command's standard error on, while keeping its end.

use std::io::{self, PipeWriter, Write};
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};

use tsuiki_host::hand_in::without_terminal_codes;
use tsuiki_host::{Encoding, Masking};

use super::pipe::{LINGER_TIME, for_each_chunk};

/// How much of the end is kept at least. That is far more than a report gets, since the text must be
/// masked before it is cut: half a secret is not recognized.
const KEPT_BYTES: usize = 64 << 10;
const MOST_LINES_IN_REPORT: usize = 20;
const MOST_BYTES_IN_REPORT: usize = 2048;

/// The end of what a command has written to its standard error.
pub(super) struct StderrTail {
    bytes: Arc<Mutex<Vec<u8>>>,
    /// Nothing is sent on this channel. It is disconnected when the pipe has ended.
    pipe_ended: Receiver<()>,
}

impl StderrTail {
    /// Also returns the pipe to give the command. All that comes through it is copied to this
    /// process's standard error.
    pub(super) fn start() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let (reading, pipe_ended) = mpsc::channel();
        let tail = Self { bytes: Arc::default(), pipe_ended };
        let kept = Arc::clone(&tail.bytes);
        std::thread::Builder::new().spawn(move || {
            for_each_chunk(reader, |bytes| {
                // A reader that went away must not stop the command.
                let _ = io::stderr().write_all(bytes);
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                kept.extend_from_slice(bytes);
                if kept.len() > 2 * KEPT_BYTES {
                    kept.drain(..KEPT_BYTES);
                }
                ControlFlow::Continue(())
            });
            drop(reading);
        })?;
        Ok((tail, writer))
    }

    /// What was kept, as masked plain text, once the command has ended.
    pub(super) fn finish(self, encoding: Encoding, masking: Masking) -> String {
        let _ = self.pipe_ended.recv_timeout(LINGER_TIME);
        let bytes = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        let (Ok(text) | Err(text)) = encoding.decode(&bytes);
        masking.text(without_terminal_codes(text.replace('\0', "")).trim_end()).into_owned()
    }
}

/// As much of the end of `text` as a report gets.
pub(super) fn last_lines(text: &str) -> &str {
    let by_lines =
        text.rmatch_indices('\n').nth(MOST_LINES_IN_REPORT - 1).map_or(0, |(at, _)| at + 1);
    let by_bytes = text.ceil_char_boundary(text.len().saturating_sub(MOST_BYTES_IN_REPORT));
    &text[by_lines.max(by_bytes)..]
}
