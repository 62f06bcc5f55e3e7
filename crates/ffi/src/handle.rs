//! Handles, and what becomes of them in a forked child.
//!
//! SQLite keeps one record of its locks for each file and process. A child that inherits an open
//! connection believes that it holds those locks, even through a connection of its own, and can
//! corrupt the store. So connections are closed before a fork. If a call is running just then,
//! that cannot be done, and the child may open nothing.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use ::tsuiki_host::{Code, Error, Host, Result};

use crate::boundary::invalid;

/// Held shared by each call, and alone by a fork.
static CALLS: RwLock<()> = RwLock::new(());
/// Locked only under [`CALLS`].
static OPEN: Mutex<Vec<Arc<Host>>> = Mutex::new(Vec::new());
static INHERITED_CONNECTION: AtomicBool = AtomicBool::new(false);

/// An open home.
#[derive(Debug)]
pub struct tsuiki_host {
    host: Arc<Host>,
    process: u32,
}

impl tsuiki_host {
    pub(crate) fn open(home: Option<&CStr>) -> Result<Self> {
        if INHERITED_CONNECTION.load(Ordering::Relaxed) {
            let message = "this process was forked during a tsuiki call";
            return Err(Error::new(
                Code::Forked,
                message,
                "start workers with spawn or exec instead",
            ));
        }
        let home = home.map(CStr::to_str).transpose();
        let home = home.map_err(|_| invalid("home is not UTF-8", "pass the path as UTF-8"))?;
        #[cfg(unix)]
        fork::prepare_for();
        let _call = CALLS.read();
        let host = Arc::new(Host::open(home.map(camino::Utf8Path::new))?);
        open_hosts().push(Arc::clone(&host));
        Ok(Self { host, process: std::process::id() })
    }

    pub(crate) fn with<T>(&self, call: impl FnOnce(&Host) -> Result<T>) -> Result<T> {
        if self.process != std::process::id() {
            let message = "this handle belongs to the parent process";
            return Err(Error::new(Code::Forked, message, "open a handle in the child"));
        }
        let _call = CALLS.read();
        call(&self.host)
    }

    /// A parent's handle stays in [`OPEN`], and so is never dropped in the child.
    pub(crate) fn close(self) {
        if self.process == std::process::id() {
            let (_call, mut open) = (CALLS.read(), open_hosts());
            open.retain(|host| !Arc::ptr_eq(host, &self.host));
            open.shrink_to_fit();
            drop((open, self));
        }
    }
}

fn open_hosts() -> MutexGuard<'static, Vec<Arc<Host>>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
mod fork {
    use std::cell::Cell;
    use std::mem::ManuallyDrop;
    use std::sync::{Once, RwLockWriteGuard};

    use super::{CALLS, INHERITED_CONNECTION, Ordering, open_hosts};

    type Quiet = ManuallyDrop<RwLockWriteGuard<'static, ()>>;

    thread_local! {
        /// With no destructor, it can be reached at any point in a thread's life.
        static QUIET: Cell<Option<Quiet>> = const { Cell::new(None) };
    }

    pub(super) fn prepare_for() {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| {
            // SAFETY: they are plain functions, which the C library forgets if this one is unloaded.
            unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        });
    }

    /// Does not wait: Node forks on its event loop to start a program.
    extern "C" fn before() {
        if let Ok(quiet) = CALLS.try_write() {
            open_hosts().iter().for_each(|host| host.disconnect());
            QUIET.set(Some(ManuallyDrop::new(quiet)));
        }
    }

    extern "C" fn in_parent() {
        drop(QUIET.take().map(ManuallyDrop::into_inner));
    }

    extern "C" fn in_child() {
        if QUIET.take().map(ManuallyDrop::into_inner).is_none() {
            INHERITED_CONNECTION.store(true, Ordering::Relaxed);
        }
    }
}
