//! Taking a task's outcome and its report.

use std::slice;

use camino::Utf8PathBuf;

use crate::hand_in::HandIn;
use crate::handle::Host;
use crate::home::Config;
use crate::message::outcome::{Complete, Completed};
use crate::spool::SpooledReport;
use crate::{Code, Error, Result};

/// The longest report that joins a batch. Copying a longer one to another thread costs more than
/// its own syncs.
const LONGEST_SHARED: usize = 1 << 20;

impl Host {
    /// Records how a task ended, and appends its report.
    ///
    /// `Ok` means that the outcome is durable, whatever became of the report: see its
    /// [`state`](crate::reply::Report::state). After an `Err`, or a crash, it is safe to repeat
    /// the call. While a remote is out of reach, the request also waits in the spool, and a later
    /// call from this home sends it.
    ///
    /// Threads that call this on one handle share transactions and syncs.
    pub fn complete(&self, request: &Complete) -> Result<Completed> {
        let shared = self.destination_to_share(request).and_then(|destination| {
            self.threads.share(destination, request.clone(), |batch| self.complete_many(batch))
        });
        shared.unwrap_or_else(|| self.complete_many(slice::from_ref(request)).remove(0))
    }

    /// [`Host::complete`] for each of `requests`, in order, with the syncs of a single call for
    /// each destination. One that fails does not affect the others.
    pub fn complete_many(&self, requests: &[Complete]) -> Vec<Result<Completed>> {
        let mut replies = Vec::with_capacity(requests.len());
        for run in requests.chunk_by(|a, b| !needs_spool(a) && !needs_spool(b)) {
            match run {
                [request] if needs_spool(request) => replies.push(self.through_spool(request)),
                run => {
                    self.take_in();
                    for (request, reply) in run.iter().zip(self.complete_all_now(run)) {
                        replies.push(reply.map_err(|error| self.spool_in_outage(request, error)));
                    }
                }
            }
        }
        for (request, reply) in requests.iter().zip(&mut replies) {
            if let (Some(_), Ok(done)) = (&request.target, reply) {
                done.warnings.push(PATH_IGNORED.into());
            }
        }
        replies
    }

    /// [`Host::complete_many`], where a request that could not be read has its error for a reply.
    #[doc(hidden)]
    pub fn complete_readable(&self, read: Vec<Result<Complete>>) -> Vec<Result<Completed>> {
        let mut requests = Vec::new();
        let read: Vec<_> = read.into_iter().map(|it| it.map(|it| requests.push(it))).collect();
        let mut replies = self.complete_many(&requests).into_iter();
        let reply = |read: Result<()>| read.and_then(|()| replies.next().expect("one for each"));
        read.into_iter().map(reply).collect()
    }

    /// The destination of `request`, if it would gain from sharing a batch with other threads. This
    /// only chooses the batch, so an error gives `None`, and the call itself then meets it.
    fn destination_to_share(&self, request: &Complete) -> Option<Utf8PathBuf> {
        let size = request.summary.as_ref()?.len();
        if size > LONGEST_SHARED
            || request.only_copy
            || self.lacks_store()
            || self.home().has_remote()
        {
            return None;
        }
        if let Some(only) = self.open.last_config().as_deref().and_then(Config::only_target) {
            return Some(only.path.to_path_buf());
        }
        let task = self.open.store().ok()?.task(&request.task).ok()??;
        Some(task.target.unwrap_or_default())
    }

    fn through_spool(&self, request: &Complete) -> Result<Completed> {
        request.check_labels()?;
        let done = HandIn::begin(self.home(), to_spool(request)).finish(self)?;
        Ok(done.expect("only a report with `unless_last` is passed over"))
    }

    /// Leaves `request` in the spool if `error` says that the server is out of reach, since its
    /// caller may not live to repeat it. It stays an error, as the server does not have the outcome.
    fn spool_in_outage(&self, request: &Complete, error: Error) -> Error {
        if error.code != Code::RemoteUnreachable || request.unreadable.is_some() {
            return error;
        }
        HandIn::begin_or_reuse(self.home(), to_spool(request)).give_up(error)
    }
}

fn to_spool(request: &Complete) -> SpooledReport {
    let Complete { task, ok, summary, key, meta, worker, .. } = request.clone();
    SpooledReport { task, ok, summary, key, meta, worker, ..SpooledReport::default() }
}

fn needs_spool(request: &Complete) -> bool {
    request.only_copy && request.unreadable.is_none()
}

const PATH_IGNORED: &str =
    "the path in the request was ignored: a task's destination is fixed when it is registered";
