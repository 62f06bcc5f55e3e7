//! Listing reports and events.

use tsuiki_store::{Event, LogFilter};

use super::Host;
use super::reply::Record;
use super::request::Log;
use crate::protocol::Protocol;
use crate::{Error, Result};

impl Host {
    /// Hands the reports that `request` asks for to `each`, oldest first, until it fails.
    pub fn log<E: From<Error>>(
        &self,
        request: &Log,
        mut each: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(protocol) = self.reader_with(request.task.as_deref())? else { return Ok(()) };
        let store = protocol.store();
        let mut filter = LogFilter::default();
        filter.session = request.session.as_deref();
        filter.task = request.task.as_deref();
        filter.containing = request.grep.as_deref();
        filter.last = request.n;
        for report in store.log(filter).map_err(Error::from)? {
            let mut record = Record::new(report.map_err(Error::from)?, self.home());
            record.body =
                record.report.id.map(|id| store.body(id)).transpose().map_err(Error::from)?;
            each(record)?;
        }
        Ok(())
    }

    /// Hands the events of one task, or all events, to `each`, oldest first, until it fails.
    pub fn events<E: From<Error>>(
        &self,
        task: Option<&str>,
        mut each: impl FnMut(Event) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(protocol) = self.reader_with(task)? else { return Ok(()) };
        protocol.store().events(task).try_for_each(|event| each(event.map_err(Error::from)?))
    }

    /// Fails unless the store has `task`. A mistyped id would otherwise look like an empty list.
    fn reader_with(&self, task: Option<&str>) -> Result<Option<Protocol<'_>>> {
        let protocol = self.reader()?;
        if let Some(id) = task {
            self.task(protocol.as_ref().ok_or_else(|| self.home().no_task(id))?, id)?;
        }
        Ok(protocol)
    }
}
