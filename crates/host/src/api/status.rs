//! What is held or damaged, and trying again.

use super::Host;
use super::reply::{Flushed, Record, Running, Status};
use crate::{Result, inspect};

impl Host {
    /// Tries again to deliver every held report.
    pub fn flush(&self) -> Result<Flushed> {
        Ok(Flushed::new(self.protocol()?.flush_all()?, self.home()))
    }

    /// Held reports, damaged files, running tasks and each session's last report.
    ///
    /// Files get the quick check that a delivery makes. It waits for no lock, and its time does
    /// not grow with the store.
    pub fn status(&self) -> Result<Status> {
        let config = self.open.config()?;
        let protocol = self.protocol()?;
        let mut damaged = Vec::new();
        for target in &config.targets {
            let verdict = inspect::glance(&protocol, target)?;
            if !verdict.ok {
                damaged.push(verdict);
            }
        }
        let store = protocol.store();
        let held = Record::all(store.held()?, self.home());
        let mut running = Vec::new();
        for (task, since) in store.running()? {
            running.push(Running { lease: store.lease(&task.id)?, task, since });
        }
        Ok(Status {
            ok: held.is_empty() && damaged.is_empty(),
            held,
            damaged,
            running,
            sessions: Record::all(store.latest_by_session()?, self.home()),
            warnings: Vec::new(),
        })
    }
}
