//! Changes to tasks. Each is synced, since a caller starts work on the strength of the answer.

use tsuiki_core::{Period, Task, TaskStatus};
use tsuiki_store::{LeaseTerms, LeasedTask, Renewal};

use super::{Durable, Protocol};
use crate::Result;

impl Protocol<'_> {
    /// Adds `task` unless its id is taken, and returns the stored task with that id.
    ///
    /// It syncs even then, since whoever added that task may not have lived to do so.
    pub(crate) fn register(&self, task: &Task) -> Result<Durable<Task>> {
        let stored = match self.store.task(&task.id)? {
            Some(stored) => stored,
            None => {
                if let Some(path) = &task.target {
                    self.catch_up(path);
                }
                self.store.add_task(task)?
            }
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

    /// Makes the next task running.
    pub(crate) fn claim(
        &self,
        session: Option<&str>,
        terms: Option<LeaseTerms<'_>>,
    ) -> Result<Option<Durable<LeasedTask>>> {
        self.store.claim_on(session, terms)?.map(|task| self.sync(task)).transpose()
    }

    /// Starts a task's lease anew, if `worker` holds it.
    pub(crate) fn renew(
        &self,
        id: &str,
        worker: Option<&str>,
        length: Option<Period>,
    ) -> Result<Durable<Renewal>> {
        self.sync(self.store.renew(id, worker, length)?)
    }

    /// Gives a task a new status, unless it is completed, and returns it as it then is.
    pub(crate) fn set_status(&self, id: &str, status: TaskStatus) -> Result<Durable<Task>> {
        let task = self.store.set_status(id, status)?;
        self.sync(task.ok_or_else(|| self.home().no_task(id))?)
    }
}
