//! One pass over the log.

use std::collections::VecDeque;

use camino::Utf8PathBuf;
use tsuiki_core::{ReportId, Timestamp};
use tsuiki_store::{LogFilter, Report, Store};

use super::adopted;
use super::messages::{Log, Logged};
use super::search::Needle;
use crate::handle::Host;
use crate::home::real_path;
use crate::message::moment::Moment;
use crate::message::report::Record;
use crate::remote::{LogQuery, Remote};
use crate::{Error, Result};

/// Takes the items of a listing, until it fails.
type Sink<'a, E> = &'a mut dyn FnMut(Logged) -> Result<(), E>;

/// A request that was checked, and whose times and path were worked out.
pub(super) struct LogReader<'a> {
    pub(super) host: &'a Host,
    pub(super) request: &'a Log,
    pub(super) needle: Option<Needle>,
    pub(super) target: Option<Utf8PathBuf>,
    pub(super) since: Option<Timestamp>,
    pub(super) until: Option<Timestamp>,
    pub(super) after: Option<ReportId>,
    pub(super) up_to: Option<ReportId>,
    pub(super) last: Option<u32>,
    pub(super) with_adopted: bool,
}

impl<'a> LogReader<'a> {
    pub(super) fn new(host: &'a Host, request: &'a Log) -> Result<Self> {
        let Log { session, task, grep, n, since, until, failed, target, search, after } = request;
        let (since, until) = (since.map(Moment::start), until.map(Moment::end));
        if let (Some(since), Some(until)) = (since, until)
            && since > until
        {
            let message = format!("since is {since}, which is later than until, {until}");
            return Err(Error::invalid(message, "give the earlier time as since"));
        }
        // Adopted text has no session, task, time or outcome, so any of these filters leaves it
        // out.
        let only_reports = [session, task, grep].iter().any(|text| text.is_some())
            || since.or(until).is_some()
            || after.is_some()
            || *failed;
        Ok(Self {
            host,
            request,
            needle: search.as_deref().map(needle).transpose()?,
            target: target.as_deref().map(|path| known_file(host, path)).transpose()?,
            since,
            until,
            after: *after,
            up_to: None,
            last: *n,
            with_adopted: !only_reports,
        })
    }

    pub(super) fn run<E: From<Error>>(&self, each: Sink<'_, E>) -> Result<(), E> {
        let (Some(count), Some(_)) = (self.last, &self.needle) else { return self.list(each) };
        // The store cannot run the search, so all hits are read and the latest are kept.
        let mut latest = VecDeque::new();
        self.list::<Error>(&mut |logged| {
            latest.push_back(logged);
            if latest.len() > count as usize {
                latest.pop_front();
            }
            Ok(())
        })?;
        latest.into_iter().try_for_each(each)
    }

    fn list<E: From<Error>>(&self, each: Sink<'_, E>) -> Result<(), E> {
        if let Some(remote) = &self.host.remote {
            return self.list_remote(&**remote, each);
        }
        let Some(cx) = self.host.reader_with(self.request.task.as_deref())? else {
            return Ok(());
        };
        let store = cx.store();
        if let (Some(needle), true) = (&self.needle, self.with_adopted) {
            adopted::search(store, self.target.as_deref(), needle, each)?;
        }
        for report in store.log(self.filter()).map_err(Error::from)? {
            if let Some(record) = self.record(store, report.map_err(Error::from)?)? {
                each(Logged::Report(record.into()))?;
            }
        }
        Ok(())
    }

    fn list_remote<E: From<Error>>(&self, remote: &dyn Remote, each: Sink<'_, E>) -> Result<(), E> {
        if let Some(id) = &self.request.task {
            // A mistyped id would otherwise look like an empty list.
            remote.task(id)?;
        }
        let filter = LogQuery {
            session: self.request.session.as_deref(),
            task: self.request.task.as_deref(),
            target: self.target.as_deref(),
            containing: self.request.grep.as_deref(),
            failed: self.request.failed,
            since: self.since,
            until: self.until,
            after: self.after,
            up_to: self.up_to,
            last: self.last.filter(|_| self.needle.is_none()),
        };
        for record in remote.log(filter) {
            let record = record?;
            if self.matches(&record) {
                each(Logged::Report(record.into()))?;
            }
        }
        Ok(())
    }

    fn filter(&self) -> LogFilter<'_> {
        let mut filter = LogFilter::default();
        filter.session = self.request.session.as_deref();
        filter.task = self.request.task.as_deref();
        filter.containing = self.request.grep.as_deref();
        filter.failed = self.request.failed;
        filter.target = self.target.as_deref();
        filter.since = self.since;
        filter.until = self.until;
        filter.after = self.after;
        filter.up_to = self.up_to;
        filter.last = self.last.filter(|_| self.needle.is_none());
        filter
    }

    /// `None` if the search passes it over.
    fn record(&self, store: &Store, report: Report) -> Result<Option<Record>> {
        let (body, meta) = (Some(store.body(report.id)?), store.meta(report.id)?);
        let record = Record { body, meta, ..Record::new(report, self.host.home()) };
        Ok(Some(record).filter(|record| self.matches(record)))
    }

    fn matches(&self, record: &Record) -> bool {
        let texts = [Some(&*record.title), record.meta.request(), record.body.as_deref()];
        self.needle
            .as_ref()
            .is_none_or(|needle| texts.into_iter().flatten().any(|it| needle.is_in(it)))
    }
}

fn needle(text: &str) -> Result<Needle> {
    Needle::new(text).ok_or_else(|| {
        let hint = format!("give one line of 1 to {} bytes", Needle::MAX_LEN);
        Error::invalid("the text to search for is empty, too long or has a line break", hint)
    })
}

/// A file that is allowed, or once was. A mistyped path would otherwise look like an empty list.
fn known_file(host: &Host, path: &str) -> Result<Utf8PathBuf> {
    if let Some(remote) = &host.remote {
        return remote.spelling(path).map(Into::into);
    }
    let allowed = host.open.operator_target(path).map(|target| target.file());
    let Some(cx) = host.reader()? else { return allowed };
    let Ok(path) = allowed.clone().or_else(|_| real_path(path.as_ref())) else { return allowed };
    if let Some(origin) = cx.store().paths().origin_of(&path)? {
        let hint = format!("name {origin}, whose log includes its rotated files");
        return Err(Error::invalid(format!("{path} is a rotated file"), hint));
    }
    if cx.store().paths().knows(&path)? { Ok(path) } else { allowed }
}
