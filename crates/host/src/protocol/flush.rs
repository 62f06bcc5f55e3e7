//! Trying again to deliver what is held.

use camino::Utf8Path;
use tsuiki_core::ReportId;
use tsuiki_store::{Report, ReportState};

use super::{Durable, Protocol};
use crate::{Error, Result};

/// What became of the reports that were held.
#[derive(Default)]
pub(crate) struct Delivery {
    pub(crate) saved: u64,
    pub(crate) held: Vec<Report>,
    /// Why they are, for each destination that has some.
    pub(crate) troubles: Vec<Error>,
}

impl Protocol<'_> {
    /// Delivers what is held for any destination.
    pub(crate) fn flush_all(&self) -> Result<Durable<Delivery>> {
        if let Some(default) = self.open.config()?.default_target()
            && self.store.waiting_targets()?.contains(&None)
        {
            self.store.assign_default(&default.path)?;
        }
        self.look_at_git()?;
        let mut delivery = Delivery::default();
        for path in self.store.waiting_targets()? {
            self.deliver_held(path.as_deref(), &[], &mut delivery)?;
        }
        self.sync(delivery)
    }

    /// Delivers what is held for `path`. The sync also covers what the call did before this.
    pub(crate) fn flush(&self, path: &Utf8Path) -> Result<Durable<Delivery>> {
        self.flush_with(path, &[])
    }

    /// The same, where the call has queued `new` reports itself. Those were never held, so they do
    /// not count among the saved.
    pub(crate) fn flush_with(
        &self,
        path: &Utf8Path,
        new: &[ReportId],
    ) -> Result<Durable<Delivery>> {
        let mut delivery = Delivery::default();
        self.deliver_held(Some(path), new, &mut delivery)?;
        self.sync(delivery)
    }

    fn deliver_held(
        &self,
        path: Option<&Utf8Path>,
        new: &[ReportId],
        delivery: &mut Delivery,
    ) -> Result<()> {
        let held = self.store.held_for(path)?;
        if !held.is_empty() {
            delivery.troubles.extend(self.deliver(path, &[], None).err());
        }
        for report in self.store.reports(held)? {
            match report.state {
                ReportState::Saved(_) if new.contains(&report.id) => {}
                ReportState::Saved(_) => delivery.saved += 1,
                ReportState::Held(_) => delivery.held.push(report),
            }
        }
        Ok(())
    }
}
