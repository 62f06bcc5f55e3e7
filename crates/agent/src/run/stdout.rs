//! Passing a command's standard output on, while it is recorded.

use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use super::pipe::{LINGER_TIME, for_each_chunk};
use super::recorder::{Recorder, SYNC_EVERY};

/// The most output that is taken after the command has ended.
const LINGER_BYTES: usize = 4 << 20;

enum Event {
    Output(Vec<u8>),
    Exit,
}

/// Gives `source` to `recorder` and copies it to `output`, while `wait` waits for the process that writes
/// it. Returns what `wait` does.
pub(super) fn tee<T: Send>(
    recorder: &mut Recorder,
    source: impl Read + Send + 'static,
    output: &mut dyn Write,
    wait: impl FnOnce() -> T + Send,
) -> T {
    let (sender, events) = mpsc::sync_channel(8);
    let exit_sender = sender.clone();
    // Not scoped, since nothing can interrupt its read.
    std::thread::spawn(move || {
        for_each_chunk(source, |bytes| match sender.send(Event::Output(bytes.to_vec())) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        });
    });
    let waited = std::thread::scope(|scope| {
        let waiter = scope.spawn(move || {
            let waited = wait();
            // The receiver outlives this thread, so the send cannot fail.
            let _ = exit_sender.send(Event::Exit);
            waited
        });
        loop {
            match events.recv_timeout(SYNC_EVERY) {
                Ok(Event::Output(bytes)) => record_and_show(recorder, &bytes, output),
                Ok(Event::Exit) | Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {}
            }
            recorder.catch_up();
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
        record_and_show(recorder, &bytes, output);
    }
    waited
}

/// Records `bytes` before it shows them, so that nothing is seen and then lost.
fn record_and_show(recorder: &mut Recorder, bytes: &[u8], output: &mut dyn Write) {
    recorder.push(bytes);
    // A reader that went away is no reason to lose the report.
    let _ = output.write_all(bytes).and_then(|()| output.flush());
}

/// A command's standard output, and the end to read it from.
///
/// It holds as much as the system allows. Node drops what does not fit when a program exits at
/// once, and the final message is the last thing that a tool prints.
pub(super) fn roomy_pipe() -> io::Result<(Stdio, impl Read + Send + 'static)> {
    cfg_select! {
        target_os = "linux" => {
            let (reader, writer) = io::pipe()?;
            // Without privileges the limit is usually 1 MiB. If both fail, the pipe is a usual one.
            if rustix::pipe::fcntl_setpipe_size(&writer, tsuiki_core::Body::MAX_LEN).is_err() {
                let _ = rustix::pipe::fcntl_setpipe_size(&writer, 1 << 20);
            }
            Ok((writer.into(), reader))
        }
        unix => {
            // A pipe cannot grow here, but a socket can.
            let (reader, writer) = std::os::unix::net::UnixStream::pair()?;
            let _ = rustix::net::sockopt::set_socket_send_buffer_size(&writer, 1 << 20);
            let _ = rustix::net::sockopt::set_socket_recv_buffer_size(&reader, 1 << 20);
            Ok((std::os::fd::OwnedFd::from(writer).into(), reader))
        }
        // Here Node waits until a pipe has taken all.
        _ => io::pipe().map(|(reader, writer)| (writer.into(), reader)),
    }
}
