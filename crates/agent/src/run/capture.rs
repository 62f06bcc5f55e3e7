//! Passing a command's output on, and keeping as much as a report can hold.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use tsuiki_core::{Body, Encoding, Reason};

const HALF: usize = Body::MAX_LEN / 2;
/// A process that the command left behind may keep the pipe open for ever. So after the command
/// has ended, output is awaited only this long, and only so much of it.
const LINGER: (Duration, usize) = (Duration::from_millis(500), 4 << 20);

/// The start and the end of some output. Conclusions tend to stand last.
#[derive(Default)]
pub(super) struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
}

enum Event {
    Output(Vec<u8>),
    Exit,
}

impl Capture {
    /// Copies `source` to `output` while `wait` waits for its writer.
    pub(super) fn relay<T: Send>(
        mut source: impl Read + Send + 'static,
        output: &mut dyn Write,
        wait: impl FnOnce() -> T + Send,
    ) -> (T, Self) {
        let (send, events) = mpsc::sync_channel(8);
        let exited = send.clone();
        // Not scoped, since nothing can interrupt its read.
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            loop {
                match source.read(&mut buffer) {
                    Ok(len @ 1..) if send.send(Event::Output(buffer[..len].to_vec())).is_ok() => {}
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    _ => break,
                }
            }
        });
        let mut capture = Self::default();
        let mut take = |bytes: &[u8]| {
            capture.push(bytes);
            // A reader that went away is no reason to lose the report.
            let _ = output.write_all(bytes).and_then(|()| output.flush());
        };
        let waited = std::thread::scope(|scope| {
            let waiter = scope.spawn(move || (wait(), exited.send(Event::Exit)).0);
            while let Ok(Event::Output(bytes)) = events.recv() {
                take(&bytes);
            }
            waiter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        // Time spent on a slow `output` does not count: the rest may be the command's own.
        let (mut time, mut room) = LINGER;
        while room > 0 && !time.is_zero() {
            let start = Instant::now();
            let Ok(Event::Output(bytes)) = events.recv_timeout(time) else { break };
            (time, room) = (time.saturating_sub(start.elapsed()), room.saturating_sub(bytes.len()));
            take(&bytes);
        }
        (waited, capture)
    }

    fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HALF - self.head.len()));
        self.head.extend_from_slice(head);
        // An even count keeps UTF-16 in step.
        let excess = (self.tail.len() + tail.len()).saturating_sub(HALF).next_multiple_of(2);
        self.tail.drain(..excess);
        self.tail.extend(tail);
        self.dropped += excess as u64;
    }

    pub(super) fn text(mut self, encoding: Encoding, warnings: &mut Vec<String>) -> String {
        if self.dropped > 0 {
            const ROOM: usize = 128;
            self.head.truncate(HALF - ROOM);
            let note = format!("\n[tsuiki: {} bytes left out]\n", self.dropped + ROOM as u64);
            self.head.extend_from_slice(&encoding.encode(&note));
            warnings
                .push(format!("{}: the middle of the output was left out", Reason::BodyTooLarge));
        }
        self.head.extend(self.tail);
        let text = encoding.decode(&self.head).unwrap_or_else(|lossy| {
            warnings.push(format!(
                "{}: bytes that are not {encoding} were replaced by U+FFFD; --encoding names another encoding",
                Reason::BodyNotText
            ));
            lossy
        });
        text.into_owned()
    }
}
