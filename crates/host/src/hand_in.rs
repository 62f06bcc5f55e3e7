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
use crate::handle::mask::mask_parcel;
use crate::home::Home;
use crate::message::outcome::Completed;
use crate::message::report::State;
use crate::spool::{Listing, Slot};
pub use crate::spool::{NewTask, Output, Parcel};
pub use crate::terminal_codes::without_terminal_codes;
use crate::{Error, Result};

/// A report on its way to the store. If it never gets there, a later call takes it in.
#[derive(Debug)]
pub struct Spooled {
    home: Home,
    parcel: Parcel,
    slot: Slot,
    /// Why no folder took it.
    unwritten: Option<Error>,
}

impl Spooled {
    /// Writes `parcel` to the spool. If that fails, the store may still take it.
    pub fn new(home: &Home, parcel: Parcel) -> Self {
        Self::in_slot(home, Slot::new(&parcel.task), parcel)
    }

    /// As [`Spooled::new`], but takes over a file that has this very parcel. A caller who tries again
    /// and again during an outage then leaves one file.
    pub(crate) fn unless_waiting(home: &Home, mut parcel: Parcel) -> Self {
        mask_parcel(home, &mut parcel);
        parcel.remote = home.remote_database();
        let has_it = |slot: &Slot| matches!(slot.read(), Ok(Some(it)) if it.parcel == parcel);
        let listings = Listing::all(home);
        let mut slots =
            Listing::for_task(&listings, &parcel.task).filter_map(|it| it.lock().ok()?);
        let slot = slots.find(has_it).unwrap_or_else(|| Slot::new(&parcel.task));
        // It is written anew, since whoever wrote that file may have died before its sync.
        Self::in_slot(home, slot, parcel)
    }

    fn in_slot(home: &Home, mut slot: Slot, mut parcel: Parcel) -> Self {
        mask_parcel(home, &mut parcel);
        let unwritten = slot.write(home, &parcel, &[]).err();
        fault::step("spool.written");
        Self { home: home.clone(), parcel, slot, unwritten }
    }

    /// Files the report, after those that waited before it. `None` if it only repeats the last.
    pub fn hand_in(self, host: &Host) -> Result<Option<Completed>> {
        if let Some(error) = host.take_in().store_trouble {
            return Err(self.leave(error));
        }
        let mut done = match host.file_parcel(&self.parcel, self.slot.id()) {
            Ok(Some(done)) => done,
            Ok(None) => {
                // There is no reply to carry a warning. A file that stays is tried again.
                let _ = self.slot.clear();
                return Ok(None);
            }
            Err(error) => return Err(self.leave(error)),
        };
        if let Some(error) = no_room(&done) {
            if let (None, Some(report)) = (&self.unwritten, &mut done.report) {
                let error = self.leave(error);
                done.warnings.retain(|warning| !warning.starts_with("the report is refused"));
                done.warnings.push(format!("the report is held: {}", error.as_warning()));
                report.state = State::Held;
                report.hint = Some(error.hint);
            }
            return Ok(Some(done));
        }
        let removed = match self.is_harmless_to_repeat(&done) {
            true => self.slot.clear_unsynced(),
            false => self.slot.clear(),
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
            && self.unwritten.is_none()
    }

    /// Gives up because of `error`, and adds to it what becomes of the report.
    pub fn leave(self, mut error: Error) -> Error {
        let fate = match (&self.unwritten, self.slot.path()) {
            (Some(unwritten), _) => {
                format!("the spool could not take the report either: {unwritten}")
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
