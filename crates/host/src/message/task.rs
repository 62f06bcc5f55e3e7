//! The request to register a task, the reply that shows one, and the errors for one that cannot be had.
#![expect(
    clippy::manual_non_exhaustive,
    reason = "unlike that attribute, `_durable` binds this crate too"
)]

use serde::{Deserialize, Serialize};
use tsuiki_core::{Task, TaskStatus, setters};
use tsuiki_store::internal::{HOLD, LeasedTask};

use super::fields::{label, optional_id};
use crate::context::Durable;
use crate::home::{Masking, Target};
use crate::spool::NewTask;
use crate::{Code, Error, Result};

/// Registers a task.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AddTask {
    /// Shown in the header of each of its entries.
    pub title: String,
    /// The caller's own id, which makes the call safe to repeat.
    #[serde(default, deserialize_with = "optional_id")]
    pub id: Option<String>,
    /// The session, whose destination the task takes.
    pub session: Option<String>,
    /// The destination: an absolute path on the allowlist.
    pub target: Option<String>,
    /// The caller is about to run it, so it is registered as running, and no claim can get it.
    #[doc(hidden)]
    #[serde(skip)]
    pub is_started: bool,
}

setters!(AddTask: title, id, session, target);

impl AddTask {
    /// A task for the default destination.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Registers the task `id` for a report from the spool.
    pub(crate) fn of_spooled(id: &str, new: &NewTask) -> Self {
        let NewTask { title, session, target } = new.clone();
        Self { title, id: Some(id.to_owned()), session, target, is_started: false }
    }

    pub(crate) fn check_labels(&self) -> Result<()> {
        label("title", Some(&self.title))?;
        label("session", self.session.as_deref())?;
        label("id", self.id.as_deref())?;
        Ok(())
    }

    /// The task to store. Without an id of the caller's, the store gives it one.
    pub(crate) fn to_task(&self, target: Option<&Target>) -> Task {
        let title = Masking::of(target).text(&self.title).into_owned();
        let mut task = Task::new(self.id.clone().unwrap_or_default(), title);
        task.session.clone_from(&self.session);
        task.target = target.map(Target::file);
        if self.is_started {
            task.status = TaskStatus::Running;
        }
        task
    }
}

/// A task that was added or changed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TaskReply {
    /// The task as it now is.
    pub task: Task,
    /// What a person should know.
    pub warnings: Vec<String>,
    /// This private field leaves only the constructors below, which need proof that the store is
    /// synced.
    #[serde(skip)]
    _durable: (),
}

impl TaskReply {
    /// A remote answers only once the commit is on its disk.
    pub(crate) fn on_server(task: Task) -> Self {
        Self { task, warnings: Vec::new(), _durable: () }
    }

    pub(crate) fn new(task: Durable<Task>, warnings: Vec<String>) -> Self {
        Self { task: task.into_inner(), warnings, _durable: () }
    }
}

/// The error for a worker that has lost a task, which is now as given.
pub(crate) fn lease_lost(LeasedTask { task, lease }: &LeasedTask) -> Error {
    let state = match lease {
        Some(lease) => match &lease.worker {
            Some(worker) => format!("is leased to the worker {worker:?}"),
            None => "is leased to a worker with no name".to_owned(),
        },
        None if task.status == TaskStatus::Running => "is running without a lease".to_owned(),
        None => format!("is {}, and has no lease", task.status),
    };
    let hint = "stop work on it and claim another task; name the same worker in the claim and in each later call";
    Error::new(Code::LeaseLost, format!("task {} {state}", task.id), hint)
}

pub(crate) fn in_use_by_run(id: &str) -> Error {
    let message = format!("task {id} is in use by another run");
    let hint = format!(
        "wait for that run to end, or end it; one whose machine is gone loses the task after {} s",
        HOLD.as_secs()
    );
    Error::new(Code::TaskConflict, message, hint)
}

pub(crate) fn already_completed(id: &str) -> Error {
    let message = format!("task {id} is completed, which is final");
    Error::new(Code::TaskCompleted, message, "register further work as a new task")
}
