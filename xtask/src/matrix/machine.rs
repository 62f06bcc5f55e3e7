//! Striking the product in the middle of a call, by way of its seam for faults.

use std::cell::RefCell;
use std::fs;
use std::io::{self, Write};
use std::panic::resume_unwind;

use camino::Utf8PathBuf;
use fastrand::Rng;
use tsuiki_core::fault::{Hook, Op};

use super::disk::{Disk, Image};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Blow {
    PowerLoss,
    Kill,
    OutsideAppend,
    IoError,
}

/// The state of this thread's machine during a call.
pub(super) struct Running {
    pub(super) disk: Disk,
    pub(super) file: Utf8PathBuf,
    pub(super) random: Rng,
    /// What strikes, and after how many more operations.
    pub(super) blow: Option<(Blow, u32)>,
    pub(super) image: Option<Image>,
    pub(super) sync_failed: bool,
}

thread_local!(pub(super) static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) });

pub(super) fn machine<T>(work: impl FnOnce(&mut Running) -> T) -> T {
    RUNNING.with_borrow_mut(|running| work(running.as_mut().expect("a schedule is running")))
}

pub(super) struct Machine;
pub(super) struct Crash;

impl Hook for Machine {
    fn before(&self, op: Op<'_>) -> io::Result<()> {
        RUNNING.with_borrow_mut(|running| running.as_mut().map_or(Ok(()), |it| it.strike(op)))
    }

    fn after(&self, op: Op<'_>) {
        RUNNING.with_borrow_mut(|running| running.as_mut().map(|it| it.disk.done(op)));
    }

    fn write_limit(&self, len: usize) -> usize {
        let short = |it: &mut Running| it.random.bool().then(|| it.random.usize(1..=len));
        RUNNING.with_borrow_mut(|running| running.as_mut().and_then(short).unwrap_or(len))
    }
}

impl Running {
    fn strike(&mut self, op: Op<'_>) -> io::Result<()> {
        match self.blow.take() {
            Some((blow, wait @ 1..)) => self.blow = Some((blow, wait - 1)),
            Some((Blow::PowerLoss, _)) => {
                self.image = Some(self.disk.lose_power(&mut self.random));
                resume_unwind(Box::new(Crash));
            }
            Some((Blow::Kill, _)) => resume_unwind(Box::new(Crash)),
            Some((Blow::OutsideAppend, _)) => {
                let _ = fs::File::options()
                    .append(true)
                    .open(&self.file)
                    .and_then(|mut it| it.write(b"outside\n"));
            }
            blow @ Some((Blow::IoError, _)) if matches!(op, Op::Step(_)) => self.blow = blow,
            Some((Blow::IoError, _)) => {
                if let Op::Sync(path) = op {
                    self.disk.sync_failed(path);
                    self.sync_failed = true;
                }
                return Err(if self.random.bool() {
                    io::ErrorKind::StorageFull
                } else {
                    io::ErrorKind::Other
                }
                .into());
            }
            None => {}
        }
        Ok(())
    }
}
