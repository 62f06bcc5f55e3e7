//! Handing tasks to workers, and taking them back from dead ones.
#![expect(
    clippy::manual_non_exhaustive,
    reason = "unlike that attribute, `_durable` binds this crate too"
)]

use serde::{Deserialize, Serialize};
use tsuiki_core::{Period, Task, setters};
use tsuiki_store::Lease;
use tsuiki_store::internal::{LeaseTerms, LeasedTask, Renewal};

use crate::context::Durable;
use crate::handle::Host;
use crate::message::fields::{id, label};
use crate::message::task::lease_lost;
use crate::spool::RunLock;
use crate::{Error, Result};

/// Takes the oldest pending task, or one whose lease has run out.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Claim {
    /// Only one of this session's.
    pub session: Option<String>,
    /// How long the claim lasts unless it is renewed. Without a lease it lasts for good.
    pub lease: Option<Period>,
    /// A name for the lease's holder, by which a renewal tells it from a later one.
    pub worker: Option<String>,
}

setters!(Claim: session, lease as Period, worker);

impl Claim {
    fn terms(&self) -> Result<Option<LeaseTerms<'_>>> {
        let worker = self.worker.as_deref();
        label("worker", worker)?;
        match self.lease {
            Some(length) => Ok(Some(LeaseTerms { length, worker })),
            None if worker.is_none() => Ok(None),
            None => Err(Error::invalid("a worker is named, but no lease", "give a lease too")),
        }
    }
}

/// Starts a task's lease anew.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Renew {
    /// The task's id.
    #[serde(deserialize_with = "id")]
    pub task: String,
    /// Its length from now on, if that is to change.
    pub lease: Option<Period>,
    /// The name that the claim gave.
    pub worker: Option<String>,
}

setters!(Renew: task, lease as Period, worker);

impl Renew {
    /// Renews the lease of this task, for as long as before.
    pub fn new(task: impl Into<String>) -> Self {
        Self { task: task.into(), lease: None, worker: None }
    }
}

/// The answer to a claim.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Claimed {
    /// The task, now running; `None` if none was pending.
    pub task: Option<Task>,
    /// Its lease, if the claim asked for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<Lease>,
    /// This private field leaves only the constructors below, which need proof that the store is
    /// synced.
    #[serde(skip)]
    _durable: (),
}

impl Claimed {
    /// `claimed` must be durable, as it is once a remote has answered.
    fn of(claimed: Option<LeasedTask>) -> Self {
        let (task, lease) = claimed.map(|it| (it.task, it.lease)).unzip();
        Self { task, lease: lease.flatten(), _durable: () }
    }

    fn synced(claimed: Option<Durable<LeasedTask>>) -> Self {
        Self::of(claimed.map(Durable::into_inner))
    }
}

/// A lease that was started anew.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Renewed {
    /// The task.
    pub task: Task,
    /// Its lease as it now is.
    pub lease: Lease,
    /// What a person should know.
    pub warnings: Vec<String>,
}

impl Host {
    /// Makes the oldest pending task running, or takes over one whose lease has run out.
    /// No two callers get the same one, and nobody gets one that a live run has.
    pub fn claim(&self, request: &Claim) -> Result<Claimed> {
        self.take_in();
        if let Some(remote) = &self.remote {
            let claimed = remote.claim(request.session.as_deref(), request.terms()?)?;
            return Ok(Claimed::of(claimed));
        }
        let config = self.open.config()?;
        let session = request.session.as_deref();
        let cx = self.context()?;
        let claimed =
            cx.store().claim_on(session, request.terms()?, &RunLock::all_held(self.home()))?;
        let claimed = claimed.map(|task| cx.sync(task)).transpose()?;
        if claimed.is_none() && session.is_some() {
            // A mistyped name would otherwise look like an empty queue for ever.
            config.resolve(None, session).map_err(|error| self.home().unresolved(&error))?;
        }
        Ok(Claimed::synced(claimed))
    }

    /// Starts a task's lease anew. [`Code::LeaseLost`](crate::Code::LeaseLost) if
    /// the worker no longer holds the task.
    ///
    /// A lease that has run out can be renewed until someone else claims the task.
    pub fn renew(&self, request: &Renew) -> Result<Renewed> {
        let (id, worker) = (&request.task, request.worker.as_deref());
        label("worker", worker)?;
        match self.record_renewal(request)? {
            Renewal::Renewed(LeasedTask { task, lease: Some(lease) }) => {
                let mut warnings = Vec::new();
                if worker.is_none() && lease.takeovers > 0 {
                    warnings.push(format!(
                        "task {id} was claimed again after a lease ran out, so this lease may be \
                         another worker's; name the worker in each claim and renewal to be sure"
                    ));
                }
                Ok(Renewed { task, lease, warnings })
            }
            Renewal::Renewed(now) | Renewal::Lost(now) => Err(lease_lost(&now)),
            Renewal::NoTask => Err(self.home().no_task(id)),
        }
    }

    fn record_renewal(&self, request: &Renew) -> Result<Renewal> {
        let Renew { task, lease, worker } = request;
        if let Some(remote) = &self.remote {
            return remote.renew(task, worker.as_deref(), *lease);
        }
        let cx = self.context()?;
        Ok(cx.sync(cx.store().renew(task, worker.as_deref(), *lease)?)?.into_inner())
    }
}
