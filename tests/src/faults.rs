//! Faults for one process, named in `TSUIKI_FAULT` as `POINT[#NTH]=ACTION,...`.
//!
//! A point is a step such as `deliver.planned`, or one of `write`, `truncate`, `sync`,
//! `sync-name`, `commit` and `sync-store`. The actions:
//!
//! | action | effect |
//! |---|---|
//! | `kill` | the process ends at once |
//! | `pause` | it says `paused` on stderr, and waits for a byte on stdin or its end |
//! | `fail`, `full` | the operation fails, with an I/O error or for lack of space |
//! | a number | that write takes only so many bytes |
//!
//! Without `#NTH`, a fault strikes each time.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU32, Ordering};

use tsuiki_core::fault::{self, Hook, Op};

/// The steps of a delivery, in order. One that serves other writers has `inbox.recorded` too.
pub const DELIVER: [&str; 8] = [
    "complete.recorded",
    "deliver.locked",
    "deliver.settled",
    "deliver.planned",
    "append.written",
    "deliver.appended",
    "settle.synced",
    "settle.marked",
];
/// The steps of a restore, in order.
pub const RESTORE: [&str; 5] =
    ["restore.copied", "restore.flagged", "restore.cut", "restore.written", "restore.cleared"];
/// The steps of an accept, in order.
pub const ACCEPT: [&str; 4] =
    ["accept.started", "settle.synced", "settle.marked", "accept.adopted"];

/// The status of a killed process, as a shell gives it.
pub const KILLED: i32 = 137;

struct Fault {
    point: String,
    nth: Option<u32>,
    action: String,
    seen: AtomicU32,
}

struct Faults(Vec<Fault>);

/// Makes this process suffer the faults in `TSUIKI_FAULT`.
pub fn install() {
    let Ok(list) = std::env::var("TSUIKI_FAULT") else { return };
    let faults = list.split(',').filter_map(|fault| {
        let (point, action) = fault.split_once('=')?;
        let (point, nth) =
            point.split_once('#').map_or((point, None), |(point, nth)| (point, nth.parse().ok()));
        Some(Fault { point: point.into(), nth, action: action.into(), seen: AtomicU32::new(0) })
    });
    let active = fault::install(Box::leak(Box::new(Faults(faults.collect()))));
    assert!(active, "faults are compiled out of release builds");
}

/// The name of the point at which `op` happens.
pub fn point(op: Op<'_>) -> &'static str {
    match op {
        Op::Step(name) => name,
        Op::Write(_) => "write",
        Op::Truncate(_) => "truncate",
        Op::Sync(_) => "sync",
        Op::SyncName(_) => "sync-name",
        Op::Commit => "commit",
        Op::SyncStore(_) => "sync-store",
    }
}

impl Fault {
    fn is_due(&self) -> bool {
        self.nth.is_none_or(|nth| nth == self.seen.load(Ordering::Relaxed))
    }
}

impl Hook for Faults {
    fn before(&self, op: Op<'_>) -> io::Result<()> {
        let mut result = Ok(());
        for fault in self.0.iter().filter(|fault| fault.point == point(op)) {
            fault.seen.fetch_add(1, Ordering::Relaxed);
            match fault.action.as_str() {
                _ if !fault.is_due() => {}
                "kill" => die(),
                "pause" => {
                    eprintln!("paused");
                    let _ = io::stdin().read(&mut [0]);
                }
                "fail" => result = Err(io::Error::other("an injected fault")),
                "full" => result = Err(io::ErrorKind::StorageFull.into()),
                _ => {}
            }
        }
        result
    }

    fn write_limit(&self, len: usize) -> usize {
        let due = self.0.iter().filter(|fault| fault.is_due());
        due.filter_map(|fault| fault.action.parse().ok()).fold(len, usize::min)
    }
}

fn die() -> ! {
    #[cfg(unix)]
    let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    std::process::exit(KILLED)
}
