//! From the spool to the store.
//!
//! A file is removed only once the store has its report durably. Should that be cut short, the
//! report's key makes the next attempt a duplicate.

use std::error::Error as _;

use tsuiki_append::Lock;
use tsuiki_core::Reason;
use tsuiki_fault as fault;
use tsuiki_store::LogFilter;

use super::Host;
use crate::file::lock::TargetLock;
use crate::message::outcome::{Complete, Completed};
use crate::message::report::State;
use crate::message::spool::Waiting;
use crate::message::task::AddTask;
use crate::spool::{Contents, Listing, Output, RunLock, SpoolFile, SpooledReport};
use crate::terminal_codes::without_terminal_codes;
use crate::{Code, Error, Result};

const KILLED: &str = "[tsuiki: the run was killed before its command had ended]";

/// What a pass over the spool did.
#[derive(Default)]
pub(crate) struct Intake {
    /// How many reports went on to their files.
    pub(crate) saved: u64,
    pub(crate) waiting: Vec<Waiting>,
    /// Why the store takes nothing at all.
    pub(crate) store_trouble: Option<Error>,
}

impl Host {
    /// Files what others have left in the spool. What cannot be filed stays there.
    pub(crate) fn take_in(&self) -> Intake {
        let mut intake = Intake::default();
        for listing in Listing::all(self.home()) {
            let mut task = None;
            if let Err(error) = self.take_one(&listing, &mut task, &mut intake) {
                // Each further attempt could wait as long again for a locked store or a server.
                let is_locked = error.source().is_some_and(|it| it.is::<tsuiki_store::Error>())
                    && error.reason() == Reason::LockTimeout;
                if is_locked || error.code == Code::RemoteUnreachable {
                    intake.store_trouble = Some(error.clone());
                }
                intake.waiting.push(Waiting::new(listing.path(), task, error));
            }
        }
        intake
    }

    /// Sets `task` as soon as it is known, so that the caller can name it after an error.
    fn take_one(
        &self,
        listing: &Listing,
        task: &mut Option<String>,
        intake: &mut Intake,
    ) -> Result<()> {
        let Some(file) = listing.lock()? else { return Ok(()) };
        let Some(Contents { mut report, output }) = file.read()? else { return file.remove() };
        *task = Some(report.task.clone());
        self.home().require_same_remote(report.remote.as_deref())?;
        if let Some(folder) = &report.waits_for {
            let message = format!("{folder} was moved or copied, and is not set up yet");
            let init = self.home().command(&["init"]);
            let hint = format!("run {init} there, or delete {} to drop the report", listing.path());
            return Err(Error::new(Code::NoDestination, message, hint));
        }
        if let Some(error) = &intake.store_trouble {
            return Err(error.clone());
        }
        if let Some(how) = &report.output {
            // The run may have written its report just before it died.
            if !listing.is_current(self.home()) {
                return Ok(());
            }
            if !RunLock::clear_after_kill(self.home(), file.id()) {
                let message =
                    "its run was killed, and a process that the run started is still alive";
                let lock = self.home().runs().join(file.id());
                let hint = format!("end the process that has {lock} open, or wait for it to end");
                return Err(Error::new(Code::TaskConflict, message, hint));
            }
            report.summary = Some(killed_runs_report(how, &output));
        }
        if let Some(done) = self.file_unattended(report, &file)? {
            if let Some(error) = no_room(&done) {
                return Err(error);
            }
            let is_saved = done.report.is_some_and(|it| it.state == State::Saved && !it.duplicate);
            intake.saved += u64::from(is_saved);
        }
        file.remove()
    }

    /// Files a report whose sender has gone. If its key is in use for another text, nobody could be
    /// told of the refusal, so it is filed under a new key.
    fn file_unattended(
        &self,
        mut report: SpooledReport,
        file: &SpoolFile,
    ) -> Result<Option<Completed>> {
        let done = self.file_spooled(&report, file.id())?;
        // A run's key is its own. If that is taken, the run did file its report.
        if done.as_ref().and_then(refusal) != Some(Reason::KeyConflict) || report.output.is_some() {
            return Ok(done);
        }
        report.key = Some(file.id().to_owned());
        self.file_spooled(&report, file.id())
    }

    /// Registers and completes the task of `report`, whose spool file has this `id`.
    pub(crate) fn file_spooled(
        &self,
        report: &SpooledReport,
        id: &str,
    ) -> Result<Option<Completed>> {
        if let Some(remote) = &self.remote {
            // The server tells a repeat from a follow-up.
            let request = completion(report, id);
            let draft = self.draft(&request)?;
            let done = remote.complete_spooled(report, draft)?;
            fault::step("spool.filed");
            return Ok(done);
        }
        self.register_if_missing(report)?;

        // Two firings of one hook must not both find that they are new.
        let mut _lock = None;
        if report.unless_last {
            let home = self.home();
            _lock = Some(TargetLock::acquire(home, &home.path().join("hook"), Lock::PATIENCE)?);
            if self.is_last_report(report)? {
                return Ok(None);
            }
        }

        let done = self.complete_now(&completion(report, id))?;
        fault::step("spool.filed");
        Ok(Some(done))
    }

    /// Does not sync. The outcome's sync covers the task, and until then the spool has it.
    fn register_if_missing(&self, report: &SpooledReport) -> Result<()> {
        let Some(new) = &report.register else { return Ok(()) };
        let cx = self.context()?;
        if cx.store().task(&report.task)?.is_some() {
            return Ok(());
        }
        match self.add_task_unsynced(&cx, &AddTask::of_spooled(&report.task, new)) {
            // Someone else registered it meanwhile, under another title. That task will do.
            Err(error) if error.code == Code::TaskConflict => Ok(()),
            added => added.map(drop),
        }
    }

    /// Whether the task's latest report has this text. If so, this syncs the store: the caller will
    /// remove the spool file, and the process that stored the report may have died before its sync.
    fn is_last_report(&self, report: &SpooledReport) -> Result<bool> {
        let cx = self.context()?;
        let mut filter = LogFilter::default();
        filter.task = Some(&report.task);
        filter.last = Some(1);
        let Some(last) = cx.store().log(filter)?.next().transpose()? else {
            return Ok(false);
        };
        let Some(text) = &report.summary else { return Ok(false) };
        let (store, text) = (cx.store(), self.masked_for(&last.task, text));
        if store.body(last.id)? != *text
            && !store.was_redacted(&report.task, Some(last.id), &text)?
        {
            return Ok(false);
        }
        Ok(cx.sync(true)?.into_inner())
    }
}

fn killed_runs_report(how: &Output, output: &[u8]) -> String {
    let text = how.encoding.decode(output).unwrap_or_else(|lossy| lossy);
    // A power loss can leave zeros where the last output was to be.
    let text = without_terminal_codes(text.trim_end_matches('\0').to_owned());
    if text.trim().is_empty() { KILLED.into() } else { format!("{}\n{KILLED}", text.trim_end()) }
}

/// The request that files `report`, whose spool file has this `id`.
fn completion(report: &SpooledReport, id: &str) -> Complete {
    let mut request =
        Complete::new(&report.task).ok(report.ok).meta(report.meta.clone()).only_copy(true);
    request.summary.clone_from(&report.summary);
    request.worker.clone_from(&report.worker);
    request.run.clone_from(&report.run);
    request.key = if report.unless_last { Some(id.to_owned()) } else { report.key.clone() };
    request
}

pub(crate) fn refusal(done: &Completed) -> Option<Reason> {
    done.report.as_ref().filter(|report| report.state == State::Refused)?.reason
}

/// The error, if the store took the outcome and had no room for the report.
pub(crate) fn no_room(done: &Completed) -> Option<Error> {
    let reason = refusal(done).filter(|it| matches!(it, Reason::NoSpace | Reason::IoError))?;
    let hint = "free some space on the home's disk";
    Some(Error::new(reason, "the store could not take the report", hint))
}
