//! The remote on a PostgreSQL server.

mod connection;
mod import;
mod redact;
mod replies;
mod send;
mod status;

use camino::Utf8Path;
pub(super) use connection::Connection;
use replies::{event, leased, start};
use tsuiki_core::{Period, ReportId, Task, TaskStatus, Timestamp};
use tsuiki_remote::LogFilter;
use tsuiki_store::Event;
use tsuiki_store::internal::{HOLD, LeaseTerms, LeasedTask, Renewal, Start};

use super::{LogQuery, Remote, Rows};
use crate::file::redact::Secret;
use crate::message::draft::Draft;
use crate::message::import::{BadRows, Imported, Row};
use crate::message::outcome::Completed;
use crate::message::report::{Flushed, Record};
use crate::message::spool::Waiting;
use crate::message::status::Status;
use crate::message::task::{AddTask, in_use_by_run};
use crate::spool::SpooledReport;
use crate::{Code, Result};

impl Remote for Connection {
    fn add_task(&self, request: &AddTask) -> Result<Task> {
        self.register(request)
    }

    fn task(&self, id: &str) -> Result<LeasedTask> {
        self.about_task(id, || self.client.find_task(id)).map(leased)
    }

    fn tasks(&self) -> Rows<'_, Task> {
        Box::new(self.client.tasks().map(|task| Ok(task?.into())))
    }

    fn set_status(&self, id: &str, status: TaskStatus) -> Result<Task> {
        let running = status == TaskStatus::Running;
        match self.about_task(id, || self.client.set_running(id, running)) {
            Err(error) if error.code == Code::TaskConflict => Err(in_use_by_run(id)),
            task => task.map(Into::into),
        }
    }

    fn claim(
        &self,
        session: Option<&str>,
        terms: Option<LeaseTerms<'_>>,
    ) -> Result<Option<LeasedTask>> {
        let (length, worker) = terms.map(|terms| (terms.length.duration(), terms.worker)).unzip();
        Ok(self.client.claim(session, length, worker.flatten())?.map(leased))
    }

    fn renew(&self, id: &str, worker: Option<&str>, length: Option<Period>) -> Result<Renewal> {
        let length = length.map(Period::duration);
        let answer = self.about_task(id, || self.client.renew(id, worker, length))?;
        let task = leased(answer.task);
        Ok(if answer.renewed { Renewal::Renewed(task) } else { Renewal::Lost(task) })
    }

    fn start_run(&self, id: &str, run: &str, worker: Option<&str>) -> Result<Start> {
        self.about_task(id, || self.client.start_run(id, run, worker, HOLD)).map(start)
    }

    fn renew_run(&self, id: &str, run: &str) -> Result<bool> {
        Ok(self.client.renew_run(id, run, HOLD)?)
    }

    fn import(&self, rows: &[Row], bad: BadRows) -> Result<Imported> {
        self.send_import(rows, bad)
    }

    fn events(&self, task: Option<&str>, after: i64, limit: usize) -> Result<Vec<Event>> {
        let ask = || self.client.events(task, after, limit);
        self.about_task(task.unwrap_or_default(), ask)?.into_iter().map(event).collect()
    }

    fn complete_all(&self, drafts: Vec<Result<Draft<'_>>>) -> Vec<Result<Completed>> {
        self.send_all(drafts)
    }

    fn complete_spooled(
        &self,
        report: &SpooledReport,
        draft: Draft<'_>,
    ) -> Result<Option<Completed>> {
        self.send_spooled(report, draft)
    }

    fn flush(&self) -> Result<Flushed> {
        self.await_held()
    }

    fn status(&self, spooled: Vec<Waiting>) -> Result<Status> {
        self.read_status(spooled)
    }

    fn log<'a>(&'a self, query: LogQuery<'a>) -> Rows<'a, Record> {
        let filter = LogFilter {
            session: query.session,
            task: query.task,
            path: query.target.map(Utf8Path::as_str),
            containing: query.containing,
            failed: query.failed,
            since: query.since.map(Timestamp::unix),
            until: query.until.map(Timestamp::unix),
            after_id: query.after.map(|id| id.0),
            up_to_id: query.up_to.map(|id| id.0),
            last: query.last,
        };
        Box::new(self.client.log(filter).map(|report| Ok(Record::on_server(report?))))
    }

    fn last_id(&self) -> Result<ReportId> {
        Ok(ReportId(self.client.last_log_id()?))
    }

    fn redact(&self, secret: &Secret) -> Result<u64> {
        self.erase(secret)
    }

    fn spelling(&self, path: &str) -> Result<String> {
        self.allowlist_spelling(path)
    }

    fn disconnect(&self) {
        self.client.disconnect();
    }
}
