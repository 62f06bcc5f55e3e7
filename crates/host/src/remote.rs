//! The server that takes a worker's calls in place of the store.

#[cfg(feature = "remote")]
mod postgres;

use camino::Utf8Path;
use tsuiki_core::{Period, ReportId, Task, TaskStatus, Timestamp};
use tsuiki_store::Event;
use tsuiki_store::internal::{LeaseTerms, LeasedTask, Renewal, Start};

use crate::Result;
use crate::file::redact::Secret;
use crate::home::Home;
use crate::message::draft::Draft;
use crate::message::import::{BadRows, Imported, Row};
use crate::message::outcome::Completed;
use crate::message::report::{Flushed, Record};
use crate::message::spool::Waiting;
use crate::message::status::Status;
use crate::message::task::AddTask;
use crate::spool::SpooledReport;

/// The calls on tasks and reports, as a server answers them. A call that changes something returns
/// only once the change is on the server's disk.
pub(crate) trait Remote: Send + Sync {
    /// Registers a task, or returns the one that the same request registered earlier.
    fn add_task(&self, request: &AddTask) -> Result<Task>;

    /// The task with this id. It is an error if there is none.
    fn task(&self, id: &str) -> Result<LeasedTask>;

    /// Every task, oldest first.
    fn tasks(&self) -> Rows<'_, Task>;

    /// Makes a task running or pending, unless it is completed, and returns it as it then is.
    /// It is an error to make one pending while a run holds it.
    fn set_status(&self, id: &str, status: TaskStatus) -> Result<Task>;

    /// Takes the oldest task that is pending or whose lease has run out.
    fn claim(
        &self,
        session: Option<&str>,
        terms: Option<LeaseTerms<'_>>,
    ) -> Result<Option<LeasedTask>>;

    /// Starts a task's lease anew, if `worker` still holds it.
    fn renew(&self, id: &str, worker: Option<&str>, length: Option<Period>) -> Result<Renewal>;

    /// Has `run` hold a task, as `Store::start_run` does.
    fn start_run(&self, id: &str, run: &str, worker: Option<&str>) -> Result<Start>;

    /// Starts the hold of `run` anew, as `Store::renew_run` does.
    fn renew_run(&self, id: &str, run: &str) -> Result<bool>;

    /// Registers the tasks of `rows`, and has those that are there follow the old queue, as
    /// `Store::follow_old_queue` does. Rows that the server refuses join `bad`, and if there is any
    /// bad row, nothing is changed.
    fn import(&self, rows: &[Row], bad: BadRows) -> Result<Imported>;

    /// Up to `limit` events with a higher id than `after`, oldest first. No later event has a lower id.
    fn events(&self, task: Option<&str>, after: i64, limit: usize) -> Result<Vec<Event>>;

    /// Answers each draft, in order. A draft that is an error is answered with that error.
    fn complete_all(&self, drafts: Vec<Result<Draft<'_>>>) -> Vec<Result<Completed>>;

    /// Completes the task of a spooled report, and registers it first if need be. Returns `None`
    /// if the report only repeats the task's last one.
    fn complete_spooled(
        &self,
        report: &SpooledReport,
        draft: Draft<'_>,
    ) -> Result<Option<Completed>>;

    /// Waits a while for relays to deliver the reports that are held now.
    fn flush(&self) -> Result<Flushed>;

    /// The server's status, with the reports that are still in this machine's spool.
    fn status(&self, spooled: Vec<Waiting>) -> Result<Status>;

    /// The reports that match `query`, oldest first.
    fn log<'a>(&'a self, query: LogQuery<'a>) -> Rows<'a, Record>;

    /// The highest id so far. Every later report gets a higher one, whichever relay delivers it.
    fn last_id(&self) -> Result<ReportId>;

    /// Overwrites `secret` on the server. Returns how many reports had it that no relay had taken.
    fn redact(&self, secret: &Secret) -> Result<u64>;

    /// `path` as a relay's allowlist would spell it.
    fn spelling(&self, path: &str) -> Result<String>;

    /// Closes the connections that no call is using.
    fn disconnect(&self);
}

/// Rows that are fetched from the server as they are read.
pub(crate) type Rows<'a, T> = Box<dyn Iterator<Item = Result<T>> + 'a>;

/// Which reports to list. Each field that is set narrows the list.
#[derive(Clone, Copy, Default)]
pub(crate) struct LogQuery<'a> {
    pub(crate) session: Option<&'a str>,
    pub(crate) task: Option<&'a str>,
    pub(crate) target: Option<&'a Utf8Path>,
    pub(crate) containing: Option<&'a str>,
    pub(crate) failed: bool,
    pub(crate) since: Option<Timestamp>,
    pub(crate) until: Option<Timestamp>,
    pub(crate) after: Option<ReportId>,
    pub(crate) up_to: Option<ReportId>,
    pub(crate) last: Option<u32>,
}

/// The remote of `home`, if one is set.
pub(crate) fn of(home: &Home) -> Result<Option<Box<dyn Remote>>> {
    if !home.has_remote() {
        return Ok(None);
    }
    cfg_select! {
        feature = "remote" => Ok(Some(Box::new(postgres::Connection::new(home)?))),
        _ => Err(crate::Error::invalid(
            "a remote is set, and this build has no remotes",
            "build with the `remote` feature, or leave out --remote and TSUIKI_REMOTE",
        )),
    }
}
