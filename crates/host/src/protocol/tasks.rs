//! Changes to tasks. Each is synced, since a caller starts work on the strength of the answer.

use tsuiki_core::{Task, TaskStatus};

use super::{Durable, Protocol};
use crate::Result;

impl Protocol<'_> {
    /// Adds `task` unless its id is taken, and returns the stored task with that id.
    ///
    /// It syncs even then, since whoever added that task may not have lived to do so.
    pub(crate) fn register(&self, task: &Task) -> Result<Durable<Task>> {
        let stored = match self.store.task(&task.id)? {
            Some(stored) => stored,
            None => self.store.add_task(task)?,
        };
        let stored = self.sync(stored)?;
        self.home().keep_reserve();
        Ok(stored)
    }

    /// Adds all of `tasks` whose ids are free, or none, and returns how many there were.
    pub(crate) fn register_all(&self, tasks: &[Task]) -> Result<Durable<u64>> {
        self.store.add_tasks(tasks)?;
        let count = self.sync(tasks.len() as u64)?;
        self.home().keep_reserve();
        Ok(count)
    }

    /// Makes the oldest pending task running.
    pub(crate) fn claim(&self, session: Option<&str>) -> Result<Option<Durable<Task>>> {
        self.store.claim(session)?.map(|task| self.sync(task)).transpose()
    }

    /// Gives a task a new status, unless it is completed, and returns it as it then is.
    pub(crate) fn set_status(&self, id: &str, status: TaskStatus) -> Result<Durable<Task>> {
        let task = self.store.set_status(id, status)?;
        self.sync(task.ok_or_else(|| self.home().no_task(id))?)
    }
}
