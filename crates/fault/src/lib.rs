//! The seam through which the project's tests watch and fail I/O. Not part of the API.
//!
//! The other crates route each effect that durability depends on through here. Unless the
//! `faults` feature is on *and* the build has debug assertions, every function only does its work.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use camino::Utf8Path;

/// An effect that is about to happen.
#[derive(Debug, Clone, Copy)]
pub enum Op<'a> {
    /// A named point between two effects.
    Step(&'static str),
    /// Some bytes are appended to a report file.
    Write(&'a Utf8Path),
    /// A report file is cut back.
    Truncate(&'a Utf8Path),
    /// A report file or a quarantined copy is synced.
    Sync(&'a Utf8Path),
    /// The folder that holds this file is synced.
    SyncName(&'a Utf8Path),
    /// The store commits a transaction.
    Commit,
    /// The store's write-ahead log is synced.
    SyncStore(&'a Utf8Path),
}

/// Stands between the product and its effects.
pub trait Hook: Send + Sync {
    /// Runs before `op`; an error takes the place of its result.
    fn before(&self, op: Op<'_>) -> io::Result<()>;

    /// Runs after `op` has succeeded.
    fn after(&self, _op: Op<'_>) {}

    /// How many of `len` bytes the next write takes.
    fn write_limit(&self, len: usize) -> usize {
        len
    }

    /// Waits for another writer.
    fn sleep(&self, time: Duration) {
        std::thread::sleep(time);
    }

    /// Whether only one thread runs at a time, and the others only while it sleeps.
    fn takes_turns(&self) -> bool {
        false
    }

    /// The clock that measures such waits.
    fn instant(&self) -> Instant {
        Instant::now()
    }

    /// The clock that processes compare with each other.
    fn system_time(&self) -> SystemTime {
        SystemTime::now()
    }
}

const ENABLED: bool = cfg!(all(feature = "faults", debug_assertions));
static HOOK: std::sync::OnceLock<&'static dyn Hook> = std::sync::OnceLock::new();

/// Sets the hook of this process, and returns false if this build would never call it.
#[cfg(feature = "faults")]
pub fn install(hook: &'static dyn Hook) -> bool {
    HOOK.get_or_init(|| hook);
    ENABLED
}

#[inline]
fn hook() -> Option<&'static dyn Hook> {
    if ENABLED { HOOK.get().copied() } else { None }
}

/// Performs `effect`, which is `op`.
#[inline]
pub fn perform<T>(op: Op<'_>, effect: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let Some(hook) = hook() else { return effect() };
    hook.before(op)?;
    effect().inspect(|_| hook.after(op))
}

/// Marks a point at which a test may stop the process or change the world.
#[inline]
pub fn step(name: &'static str) {
    let _ = perform(Op::Step(name), || Ok(()));
}

/// The part of `bytes` to hand to the next write.
#[inline]
pub fn writable(bytes: &[u8]) -> &[u8] {
    hook().map_or(bytes, |hook| &bytes[..hook.write_limit(bytes.len())])
}

/// Waits for another writer. A simulation runs that writer meanwhile.
#[inline]
pub fn sleep(time: Duration) {
    match hook() {
        Some(hook) => hook.sleep(time),
        None => std::thread::sleep(time),
    }
}

/// Waits up to `time` for another thread to signal, with `mutex` unlocked. It may return early.
#[inline]
pub fn wait<'a, T>(
    signal: &Condvar,
    mutex: &'a Mutex<T>,
    guard: MutexGuard<'a, T>,
    time: Duration,
) -> MutexGuard<'a, T> {
    if let Some(hook) = hook().filter(|hook| hook.takes_turns()) {
        drop(guard);
        hook.sleep(time.min(Duration::from_micros(500)));
        return mutex.lock().unwrap_or_else(PoisonError::into_inner);
    }
    signal.wait_timeout(guard, time).unwrap_or_else(PoisonError::into_inner).0
}

/// Whether a simulation runs one thread at a time. Then [`sleep`] and [`wait`] are the only ways to wait.
#[inline]
pub fn takes_turns() -> bool {
    hook().is_some_and(Hook::takes_turns)
}

/// [`Instant::now`], on a clock that a simulation can drive.
#[inline]
pub fn instant() -> Instant {
    hook().map_or_else(Instant::now, Hook::instant)
}

/// [`SystemTime::now`], on a clock that a simulation can drive.
#[inline]
pub fn system_time() -> SystemTime {
    hook().map_or_else(SystemTime::now, Hook::system_time)
}

/// A number that no other call, in any process, is likely to give. It is not for secrets.
pub fn random() -> u64 {
    // A forked child inherits the keys of its parent's next `RandomState`, hence the id and the time.
    RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}
