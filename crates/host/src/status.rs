//! What is held, what has happened, and trying again.

use std::time::Duration;

use camino::Utf8Path;
use tsuiki_store::{Event, LogFilter, ReportState, Store};

use crate::recover::is_unused;
use crate::reply::{Flushed, Record, Running, Status, Verdict};
use crate::request::Log;
use crate::tasks::warning;
use crate::visit::Depth;
use crate::{Error, Host, Result, Target};

impl Host {
    /// Tries again to deliver every held report.
    pub fn flush(&self) -> Result<Flushed> {
        let (config, store) = (self.config()?, self.store()?);
        if let Some(default) = config.default_target()
            && store.waiting_targets()?.contains(&None)
        {
            store.assign_default(&default.path)?;
        }
        let mut all = Flushed::default();
        for path in store.waiting_targets()? {
            let mut one = self.flush_one(&store, path.as_deref())?;
            all.saved += one.saved;
            all.held.append(&mut one.held);
            all.warnings.append(&mut one.warnings);
        }
        Ok(all)
    }

    /// Delivers what is held for one destination, and syncs the store.
    pub(crate) fn flush_one(&self, store: &Store, path: Option<&Utf8Path>) -> Result<Flushed> {
        let mut flushed = Flushed::default();
        let mut held = store.held()?;
        held.retain(|report| report.target.as_deref() == path);
        if !held.is_empty() {
            flushed
                .warnings
                .extend(self.deliver(store, path, None, None).err().as_ref().map(warning));
        }
        for report in held {
            let report = store.report(report.id)?;
            match report.state {
                ReportState::Saved(_) => flushed.saved += 1,
                ReportState::Held(_) => flushed.held.push(Record::new(report, self.home())),
            }
        }
        store.sync()?;
        Ok(flushed)
    }

    /// Held reports, damaged files, running tasks and each session's last report.
    ///
    /// Files get the quick check that a delivery makes. It waits for no lock, and its time does
    /// not grow with the store.
    pub fn status(&self) -> Result<Status> {
        let (config, store) = (self.config()?, self.store()?);
        let mut damaged = Vec::new();
        for target in &config.targets {
            if !is_unused(&store, target)? {
                damaged.push(Verdict::sound(target).after(self.glance(&store, target))?);
            }
        }
        damaged.retain(|verdict| !verdict.ok);
        let records =
            |reports: Vec<_>| reports.into_iter().map(|it| Record::new(it, self.home())).collect();
        let held: Vec<_> = records(store.held()?);
        Ok(Status {
            ok: held.is_empty() && damaged.is_empty(),
            held,
            damaged,
            running: store
                .running()?
                .into_iter()
                .map(|(task, since)| Running { task, since })
                .collect(),
            sessions: records(store.latest_by_session()?),
        })
    }

    /// Checks a file now if its lock is to be had, and otherwise goes by the last record of it.
    fn glance(&self, store: &Store, target: &Target) -> Result<()> {
        let mut looked = false;
        let result = self.visit_within(Duration::ZERO, store, target, |visit| {
            looked = true;
            let file = visit.open()?;
            visit.inspect(&file, Depth::Quick)
        });
        if looked {
            return result;
        }
        let Some(reason) = store.ledger(&target.path)?.and_then(|ledger| ledger.damage) else {
            return Ok(());
        };
        let error = Error::found(reason, format!("{} was damaged when last seen", target.path));
        Err(self.home().hinted(error, &target.path))
    }

    /// Hands the reports that `request` asks for to `each`, oldest first, until it fails.
    pub fn log<E: From<Error>>(
        &self,
        request: &Log,
        mut each: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let store = self.store_with(request.task.as_deref())?;
        let mut filter = LogFilter::default();
        (filter.session, filter.task) = (request.session.as_deref(), request.task.as_deref());
        (filter.containing, filter.last) = (request.grep.as_deref(), request.n);
        store.log(filter).map_err(Error::from)?.try_for_each(|report| {
            let report = report.map_err(Error::from)?;
            let body = Some(store.body(report.id).map_err(Error::from)?);
            each(Record { body, ..Record::new(report, self.home()) })
        })
    }

    /// Hands the events of one task, or all events, to `each`, oldest first, until it fails.
    pub fn events<E: From<Error>>(
        &self,
        task: Option<&str>,
        mut each: impl FnMut(Event) -> Result<(), E>,
    ) -> Result<(), E> {
        self.store_with(task)?.events(task).try_for_each(|event| each(event.map_err(Error::from)?))
    }

    /// The store, if it has `task`. A mistyped id would otherwise look like an empty list.
    fn store_with(&self, task: Option<&str>) -> Result<crate::host::Lease<'_>> {
        let store = self.store()?;
        match task {
            Some(id) if store.task(id)?.is_none() => Err(self.no_task(id)),
            _ => Ok(store),
        }
    }
}
