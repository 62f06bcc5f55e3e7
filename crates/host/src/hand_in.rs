//! The way in for reports that nobody can send again. Only our own crates use it.

mod hold;
mod run_log;
mod waiting;

pub use hold::Hold;
pub use run_log::RunLog;
use tsuiki_core::TaskStatus;
use tsuiki_fault as fault;

use crate::handle::Host;
use crate::handle::intake::{no_room, refusal};
use crate::handle::mask::mask_spooled;
use crate::home::Home;
use crate::message::outcome::Completed;
use crate::message::report::State;
use crate::spool::{Listing, SpoolFile};
pub use crate::spool::{NewTask, Output, SpooledReport};
pub use crate::terminal_codes::without_terminal_codes;
use crate::{Error, Result};

/// A report on its way through the spool to the store. If this process does not get it there, a
/// later call does.
#[derive(Debug)]
pub struct HandIn {
    home: Home,
    report: SpooledReport,
    file: SpoolFile,
    /// Why no folder of the spool took it.
    write_error: Option<Error>,
}

impl HandIn {
    /// Writes `report` to the spool. If that fails, the store may still take it.
    pub fn begin(home: &Home, report: SpooledReport) -> Self {
        Self::in_file(home, SpoolFile::new(&report.task), report)
    }

    /// As [`HandIn::begin`], but reuses a file that has this very report. A caller who tries again
    /// and again during an outage then leaves one file.
    pub(crate) fn begin_or_reuse(home: &Home, mut report: SpooledReport) -> Self {
        mask_spooled(home, &mut report);
        report.remote = home.remote_database();
        let has_it = |file: &SpoolFile| matches!(file.read(), Ok(Some(it)) if it.report == report);
        let listings = Listing::all(home);
        let mut files =
            Listing::for_task(&listings, &report.task).filter_map(|it| it.lock().ok()?);
        let file = files.find(has_it).unwrap_or_else(|| SpoolFile::new(&report.task));
        // It is written anew, since whoever wrote that file may have died before its sync.
        Self::in_file(home, file, report)
    }

    fn in_file(home: &Home, mut file: SpoolFile, mut report: SpooledReport) -> Self {
        mask_spooled(home, &mut report);
        let write_error = file.write(home, &report, &[]).err();
        fault::step("spool.written");
        Self { home: home.clone(), report, file, write_error }
    }

    /// Files the report, after those that waited before it. `None` if it was dropped as a repeat: see
    /// [`SpooledReport::unless_last`].
    pub fn finish(self, host: &Host) -> Result<Option<Completed>> {
        if let Some(error) = host.take_in().store_trouble {
            return Err(self.give_up(error));
        }
        let mut done = match host.file_spooled(&self.report, self.file.id()) {
            Ok(Some(done)) => done,
            Ok(None) => {
                // There is no reply to carry a warning. A file that stays is tried again.
                let _ = self.file.remove();
                return Ok(None);
            }
            Err(error) => return Err(self.give_up(error)),
        };
        if let Some(error) = no_room(&done) {
            if let (None, Some(refused)) = (&self.write_error, &mut done.report) {
                let error = self.give_up(error);
                done.warnings.retain(|warning| !warning.starts_with("the report is refused"));
                done.warnings.push(format!("the report is held: {}", error.as_warning()));
                refused.state = State::Held;
                refused.hint = Some(error.hint);
            }
            return Ok(Some(done));
        }
        let removed = match self.is_harmless_to_repeat(&done) {
            true => self.file.remove_unsynced(),
            false => self.file.remove(),
        };
        done.warnings.extend(removed.err().map(|error| error.as_warning()));
        Ok(Some(done))
    }

    /// Whether filing the report again would change nothing, whatever other calls do first. Then a
    /// power loss may bring its file back.
    ///
    /// The store keeps a report's key for ever, and a completed task stays completed. But a failed
    /// task may be retried, a refused report has no key, and a redaction on a server cannot reach
    /// this spool.
    fn is_harmless_to_repeat(&self, done: &Completed) -> bool {
        done.task.status == TaskStatus::Completed
            && refusal(done).is_none()
            && !self.home.has_remote()
            // Otherwise the file may be a run's earlier output, and not this report.
            && self.write_error.is_none()
    }

    /// Leaves the report to a later call because of `error`, whose hint then says where the report is.
    pub fn give_up(self, mut error: Error) -> Error {
        let fate = match (&self.write_error, self.file.path()) {
            (Some(write_error), _) => {
                format!("the spool could not take the report either: {write_error}")
            }
            (None, path) => format!(
                "the report is safe in {}, and then {} files it",
                path.unwrap_or(self.home.path()),
                self.home.command(&["flush"])
            ),
        };
        error.hint = format!("{}; {fate}", error.hint);
        error
    }
}
