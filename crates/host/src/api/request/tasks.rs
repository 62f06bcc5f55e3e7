//! Requests about tasks.

use serde::Deserialize;
use tsuiki_core::Task;

use super::{id, label, optional_id, setters};
use crate::Result;
use crate::home::Target;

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
}

setters!(AddTask: title, id, session, target);

impl AddTask {
    /// A task for the default destination.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub(crate) fn check_labels(&self) -> Result<()> {
        label("title", Some(&self.title))?;
        label("session", self.session.as_deref())?;
        label("id", self.id.as_deref())?;
        Ok(())
    }

    /// The task to store. Without an id of the caller's, the store gives it one.
    pub(crate) fn to_task(&self, target: Option<&Target>) -> Task {
        let mut task = Task::new(self.id.clone().unwrap_or_default(), self.title.clone());
        task.session.clone_from(&self.session);
        task.target = target.map(Target::file);
        task
    }
}

/// Takes the oldest pending task.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Claim {
    /// Only one of this session's.
    pub session: Option<String>,
}

setters!(Claim: session);

/// Names a task.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TaskId {
    /// The task's id.
    #[serde(deserialize_with = "id")]
    pub task: String,
}

setters!(TaskId: task);

impl TaskId {
    /// The task with this id.
    pub fn new(task: impl Into<String>) -> Self {
        Self { task: task.into() }
    }
}
