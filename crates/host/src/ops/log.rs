//! LogReader reports.

mod adopted;
mod messages;
mod reader;
mod search;

use std::time::Duration;

pub use messages::{AdoptedLine, Log, Logged, Shown};
use reader::LogReader;
use tsuiki_core::ReportId;
use tsuiki_store::internal::LeasedTask;

use crate::handle::Host;
use crate::message::report::Record;
use crate::{Code, Error, Result};

/// How often [`Host::follow`] looks for new reports.
const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

impl Host {
    /// Hands the reports that `request` asks for to `each`, oldest first, until it fails.
    pub fn log<E: From<Error>>(
        &self,
        request: &Log,
        mut each: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let reader = LogReader { with_adopted: false, ..LogReader::new(self, request)? };
        reader.run(&mut |logged| match logged {
            Logged::Report(record) => each(*record),
            Logged::Adopted(_) => Ok(()),
        })
    }

    /// As [`Host::log`], but the lines of adopted text that a [`search`](field@Log::search) finds
    /// come first.
    pub fn search<E: From<Error>>(
        &self,
        request: &Log,
        mut each: impl FnMut(Logged) -> Result<(), E>,
    ) -> Result<(), E> {
        LogReader::new(self, request)?.run(&mut each)
    }

    /// As [`Host::search`], and then hands on each later report once. It returns when `go_on`,
    /// which is asked several times a second, says no.
    pub fn follow<E: From<Error>>(
        &self,
        request: &Log,
        mut each: impl FnMut(Logged) -> Result<(), E>,
        mut go_on: impl FnMut() -> bool,
    ) -> Result<(), E> {
        let mut reader = LogReader::new(self, request)?;
        let mut listed = self.last_report_number()?;
        reader.up_to = Some(ReportId(listed));
        reader.run(&mut each)?;

        reader.last = None;
        reader.with_adopted = false;
        listed = listed.max(request.after.map_or(0, |after| after.0));
        while go_on() {
            // The sleep comes after this read, so that a delivery can end before its report is
            // shown as held.
            let latest = match self.last_report_number() {
                // It goes on where it was once the server is back.
                Err(error) if error.code == Code::RemoteUnreachable => listed,
                latest => latest?,
            };
            std::thread::sleep(FOLLOW_INTERVAL);
            if latest > listed {
                reader.after = Some(ReportId(listed));
                reader.up_to = Some(ReportId(latest));
                reader.run(&mut each)?;
                listed = latest;
            }
        }
        Ok(())
    }

    /// A task and its reports.
    pub fn show_task(&self, id: &str) -> Result<Shown> {
        let LeasedTask { task, lease } = self.leased_task(id)?;
        let mut reports = Vec::new();
        self.log(&Log::default().task(id), |record| {
            reports.push(record);
            Ok::<_, Error>(())
        })?;
        Ok(Shown { task, lease, reports })
    }

    /// The highest report number so far. Every later report gets a higher one, whatever the clock
    /// does.
    fn last_report_number(&self) -> Result<i64> {
        if let Some(remote) = &self.remote {
            return Ok(remote.last_id()?.0);
        }
        let Some(cx) = self.reader()? else { return Ok(0) };
        Ok(cx.store().high_water()?.report)
    }
}
