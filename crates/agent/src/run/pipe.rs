//! Reading one of a command's pipes.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::time::Duration;

/// How long more output is awaited after the command has ended. A process that the command left
/// behind may keep the pipe open for ever.
pub(super) const LINGER_TIME: Duration = Duration::from_millis(500);

/// Hands all that comes through `pipe` to `each`, until the pipe ends or fails, or `each` breaks.
pub(super) fn for_each_chunk(mut pipe: impl Read, mut each: impl FnMut(&[u8]) -> ControlFlow<()>) {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let len = match pipe.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(len) => len,
        };
        if each(&buffer[..len]).is_break() {
            return;
        }
    }
}
