//! The log on the server.

use tsuiki_core::Timestamp;
use tsuiki_remote::LogFilter;

use super::FOLLOW_INTERVAL;
use super::listing::{Listing, Sink};
use crate::api::remote::Remote;
use crate::api::reply::{Logged, Record};
use crate::{Code, Error, Result};

/// A span in the order in which receipts reached the server.
#[derive(Clone, Copy, Default)]
pub(super) struct Turns {
    after: Option<i64>,
    up_to: Option<i64>,
}

impl Listing<'_> {
    pub(super) fn list_remote<E: From<Error>>(
        &self,
        remote: &Remote,
        each: Sink<'_, E>,
    ) -> Result<(), E> {
        if let Some(id) = &self.request.task {
            // A mistyped id would otherwise look like an empty list.
            remote.task(id)?;
        }
        let filter = LogFilter {
            session: self.request.session.as_deref(),
            task: self.request.task.as_deref(),
            path: self.target.as_ref().map(|path| path.as_str()),
            containing: self.request.grep.as_deref(),
            failed: self.request.failed,
            since: self.since.map(Timestamp::unix),
            until: self.until.map(Timestamp::unix),
            after_number: self.after.map(|number| number.0),
            after_turn: self.turns.after,
            up_to_turn: self.turns.up_to,
            last: self.last.filter(|_| self.needle.is_none()),
        };
        for report in remote.client.log(filter) {
            let record = Record::on_server(report.map_err(Error::from)?);
            let texts = [&record.title, record.body.as_deref().unwrap_or_default()];
            if self.needle.as_ref().is_none_or(|needle| texts.iter().any(|it| needle.is_in(it))) {
                each(Logged::Report(record.into()))?;
            }
        }
        Ok(())
    }

    /// Reports are committed out of order, so each is listed when its receipt comes.
    pub(super) fn follow_remote<E: From<Error>>(
        mut self,
        remote: &Remote,
        each: Sink<'_, E>,
        mut go_on: impl FnMut() -> bool,
    ) -> Result<(), E> {
        self.turns.up_to = Some(remote.client.last_turn().map_err(Error::from)?);
        self.run(each)?;
        self.last = None;
        while go_on() {
            std::thread::sleep(FOLLOW_INTERVAL);
            match remote.client.last_turn().map_err(Error::from) {
                Ok(latest) if Some(latest) > self.turns.up_to => {
                    self.turns = Turns { after: self.turns.up_to, up_to: Some(latest) };
                    self.run(each)?;
                }
                // It goes on where it was once the server is back.
                Err(error) if error.code != Code::RemoteUnreachable => return Err(error.into()),
                _ => {}
            }
        }
        Ok(())
    }
}
