//! Reports from a moved or copied project, which wait in the spool until it is set up.

use camino::Utf8Path;

use crate::Result;
use crate::handle::Host;
use crate::home::Home;
use crate::spool::{Listing, SpoolFile, SpooledReport};

impl Home {
    /// How many reports [wait for](SpooledReport::waits_for) the project at `folder`.
    #[doc(hidden)]
    pub fn reports_waiting_for(&self, folder: &Utf8Path) -> usize {
        waiting_for(self, folder).count()
    }
}

impl Host {
    /// Files the reports that wait for the project at `folder`, for `session`. Says why any stay.
    /// Each is readdressed in the spool first, so any later call finishes what a crash leaves.
    #[doc(hidden)]
    pub fn release_waiting(&self, folder: &Utf8Path, session: &str) -> Result<Vec<String>> {
        for (mut file, mut report) in waiting_for(self.home(), folder) {
            report.waits_for = None;
            if let Some(task) = &mut report.register {
                task.session = Some(session.to_owned());
            }
            file.write(self.home(), &report, &[])?;
        }
        Ok(self.take_in().waiting.into_iter().map(|it| it.message).collect())
    }
}

/// A file that is in use or cannot be read is passed over. `status` goes on showing it.
fn waiting_for(home: &Home, folder: &Utf8Path) -> impl Iterator<Item = (SpoolFile, SpooledReport)> {
    Listing::all(home).into_iter().filter_map(move |listing| {
        let file = listing.lock().ok()??;
        let report = file.read().ok()??.report;
        (report.waits_for.as_deref() == Some(folder)).then_some((file, report))
    })
}
