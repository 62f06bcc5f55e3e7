use rusqlite::{Row, params};
use tsuiki_core::{Task, TaskStatus, Timestamp};

use crate::numbers::NEXT_TASK;
use crate::sql::{RowExt, corrupt, now, paged};
use crate::{Result, Store};

/// A query on tasks (`t`) whose rows [`read_task`] can read, with `since` and `seq` after.
macro_rules! select_tasks {
    ($rest:literal) => {
        concat!(
            "SELECT t.id, t.title, t.session, (SELECT path FROM targets WHERE id = t.target),
                    t.status, t.since, t.seq FROM tasks t ",
            $rest
        )
    };
}

pub(crate) fn read_task(row: &Row<'_>) -> rusqlite::Result<Task> {
    let mut task = Task::new(row.get(0)?, row.get(1)?);
    task.session = row.get(2)?;
    task.target = row.path(3)?;
    task.status = row.name(4)?;
    Ok(task)
}

impl Store {
    /// Adds `task` unless its id is taken, and returns the stored task with that id.
    /// An empty id is replaced by a new one, such as `t-42`.
    pub fn add_task(&self, task: &Task) -> Result<Task> {
        self.write(|| {
            let mut task = task.clone();
            if task.id.is_empty() {
                for number in self.high_water()?.task + 1.. {
                    task.id = format!("t-{number}");
                    if self.task(&task.id)?.is_none() {
                        break;
                    }
                }
            }
            self.insert_task(&task)?;
            self.task(&task.id)?.ok_or_else(|| corrupt("a new task"))
        })
    }

    /// Adds all of `tasks` whose ids are free, or none.
    pub fn add_tasks(&self, tasks: &[Task]) -> Result<()> {
        self.write(|| tasks.iter().try_for_each(|task| self.insert_task(task)))
    }

    pub(crate) fn insert_task(&self, task: &Task) -> Result<()> {
        let target = task.target.as_deref().map(|path| self.intern(path)).transpose()?;
        self.execute(
            &format!(
                "INSERT INTO tasks (seq, id, title, session, target, status, since)
                      VALUES ({NEXT_TASK}, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
            ),
            params![task.id, task.title, task.session, target, task.status.as_str(), now()],
        )?;
        Ok(())
    }

    /// The task with this id.
    pub fn task(&self, id: &str) -> Result<Option<Task>> {
        Ok(self.numbered_task(id)?.map(|(_, task)| task))
    }

    pub(crate) fn numbered_task(&self, id: &str) -> Result<Option<(i64, Task)>> {
        self.first(select_tasks!("WHERE t.id = ?"), [id], numbered)
    }

    /// All tasks, oldest first.
    pub fn tasks(&self) -> impl Iterator<Item = Result<Task>> {
        let query = select_tasks!("WHERE seq > ? ORDER BY seq LIMIT 512");
        paged(0, move |after| self.all(query, [after], numbered))
    }

    /// The running tasks, each with the time it was claimed.
    pub fn running(&self) -> Result<Vec<(Task, Timestamp)>> {
        self.all(select_tasks!("WHERE status = 'running' ORDER BY seq"), [], |row| {
            Ok((read_task(row)?, Timestamp::from_unix(row.get(5)?)))
        })
    }

    /// Gives a task a new status, unless it is completed, and returns it as it then is.
    pub fn set_status(&self, id: &str, status: TaskStatus) -> Result<Option<Task>> {
        self.write(|| {
            let Some((seq, mut task)) = self.numbered_task(id)? else { return Ok(None) };
            if task.status != TaskStatus::Completed {
                task.status = status;
                self.update_status(seq, status)?;
            }
            Ok(Some(task))
        })
    }

    pub(crate) fn update_status(&self, seq: i64, status: TaskStatus) -> Result<()> {
        // For any other status, a trigger ends the lease.
        if status == TaskStatus::Running {
            self.end_lapsed_lease(seq)?;
        }
        let query = "UPDATE OR FAIL tasks SET status = ?, since = ? WHERE seq = ?";
        self.execute(query, params![status.as_str(), now(), seq]).map(drop)
    }
}

fn numbered(row: &Row<'_>) -> rusqlite::Result<(i64, Task)> {
    Ok((row.get(6)?, read_task(row)?))
}
