//! Passing a command's output on, and keeping as much as a report can hold.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use tsuiki_core::{Body, Encoding, Reason};

/// How many bytes are kept of the start, and how many of the end.
const HALF: usize = Body::MAX_LEN / 2;
/// A process that the command left behind may keep the pipe open for ever. So after the command
/// has ended, more output is awaited only this long.
const LINGER_TIME: Duration = Duration::from_millis(500);
/// The most output that is taken after the command has ended.
const LINGER_BYTES: usize = 4 << 20;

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
    /// Captures `source` and copies it to `output`, while `wait` waits for the process that writes
    /// it. Returns what `wait` does.
    pub(super) fn relay<T: Send>(
        &mut self,
        source: impl Read + Send + 'static,
        output: &mut dyn Write,
        wait: impl FnOnce() -> T + Send,
    ) -> T {
        let (sender, events) = mpsc::sync_channel(8);
        let exit_sender = sender.clone();
        // Not scoped, since nothing can interrupt its read.
        std::thread::spawn(move || send_output(source, &sender));
        let mut take = |bytes: &[u8]| {
            self.push(bytes);
            // A reader that went away is no reason to lose the report.
            let _ = output.write_all(bytes).and_then(|()| output.flush());
        };
        let waited = std::thread::scope(|scope| {
            let waiter = scope.spawn(move || {
                let waited = wait();
                // The receiver outlives this thread, so the send cannot fail.
                let _ = exit_sender.send(Event::Exit);
                waited
            });
            while let Ok(Event::Output(bytes)) = events.recv() {
                take(&bytes);
            }
            waiter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        // Only waiting counts against the time, so a slow `output` cannot cut the report short.
        let mut time_left = LINGER_TIME;
        let mut bytes_left = LINGER_BYTES;
        while bytes_left > 0 && !time_left.is_zero() {
            let start = Instant::now();
            let Ok(Event::Output(bytes)) = events.recv_timeout(time_left) else { break };
            time_left = time_left.saturating_sub(start.elapsed());
            bytes_left = bytes_left.saturating_sub(bytes.len());
            take(&bytes);
        }
        waited
    }

    fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HALF - self.head.len()));
        self.head.extend_from_slice(head);
        // Dropping an odd number of bytes would split a UTF-16 code unit.
        let excess = (self.tail.len() + tail.len()).saturating_sub(HALF).next_multiple_of(2);
        self.tail.drain(..excess);
        self.tail.extend(tail);
        self.dropped += excess as u64;
    }

    pub(super) fn text(mut self, encoding: Encoding, warnings: &mut Vec<String>) -> String {
        if self.dropped > 0 {
            const NOTE_ROOM: usize = 128;
            self.head.truncate(HALF - NOTE_ROOM);
            let note = format!("\n[tsuiki: {} bytes left out]\n", self.dropped + NOTE_ROOM as u64);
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

/// Sends all that `source` gives, until it ends or nobody listens.
fn send_output(mut source: impl Read, sender: &mpsc::SyncSender<Event>) {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let len = match source.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(len) => len,
        };
        if sender.send(Event::Output(buffer[..len].to_vec())).is_err() {
            return;
        }
    }
}
