//! Registering a task and finding it again.

use tsuiki_core::Task;
use tsuiki_store::internal::LeasedTask;
use tsuiki_store::{EventKind, Store};

use super::Host;
use crate::context::Context;
use crate::file::numbers;
use crate::message::task::{AddTask, TaskReply};
use crate::{Code, Error, Result};

impl Host {
    /// [`Host::add_task`], with no regard to the spool.
    pub(crate) fn add_task_now(&self, request: &AddTask) -> Result<TaskReply> {
        if let Some(remote) = &self.remote {
            let title = self.home().masking_for_any().text(&request.title).into_owned();
            return remote
                .add_task(&AddTask { title, ..request.clone() })
                .map(TaskReply::on_server);
        }
        let cx = self.context()?;
        let (task, warnings) = self.add_task_unsynced(&cx, request)?;
        // It syncs even for a task that was there, since whoever added that one may have died first.
        Ok(TaskReply::new(cx.sync(task)?, warnings))
    }

    /// Commits the task of `request` unless it is there, and returns it with any warnings. Nobody
    /// may be told of it before the store is synced.
    pub(super) fn add_task_unsynced(
        &self,
        cx: &Context<'_>,
        request: &AddTask,
    ) -> Result<(Task, Vec<String>)> {
        let config = self.open.config()?;
        let mut warnings = Vec::from_iter(self.loss_warning(cx)?);
        let task = match self.registered(cx.store(), request)? {
            Some(task) => task,
            None => {
                let target = config.resolve(request.target.as_deref(), request.session.as_deref());
                let target = target.map_err(|error| self.home().unresolved(&error))?;
                warnings.extend(self.adopt_if_new(cx, target)?);
                request.to_task(Some(target))
            }
        };
        let task = register(cx, &task)?;
        // Someone else may have taken the id meanwhile.
        self.registered(cx.store(), request)?;
        tracing::info!(task = task.id, "registered");
        Ok((task, warnings))
    }

    /// Checks a request, and returns the task that it registered earlier, if any.
    pub(crate) fn registered(&self, store: &Store, request: &AddTask) -> Result<Option<Task>> {
        request.check_labels()?;
        let Some(id) = request.id.as_deref() else { return Ok(None) };
        let Some(task) = store.task(id)? else { return Ok(None) };
        let target = request.target.as_deref().map(|path| self.home().unlisted(path.as_ref()));
        let target = target.transpose()?;
        let retargeted = || {
            store.events(Some(id)).flatten().any(|event| event.kind == EventKind::TaskRetargeted)
        };
        let same_title = task.title == request.title
            || task.title == self.masked_for(&task, &request.title)
            || store.was_redacted(id, None, &self.masked_for(&task, &request.title))?;
        let field = if !same_title {
            "title"
        } else if task.session != request.session {
            "session"
        } else if target.is_some_and(|target| task.target != Some(target.file())) && !retargeted() {
            "target"
        } else {
            return Ok(Some(task));
        };
        let show = self.home().command(&["task", "show", id]);
        Err(Error::new(
            Code::TaskConflict,
            format!("task {id} is already registered with another {field}"),
            format!("use another id; {show} shows the first"),
        ))
    }

    pub(crate) fn task(&self, cx: &Context<'_>, id: &str) -> Result<Task> {
        cx.store().task(id)?.ok_or_else(|| self.home().no_task(id))
    }

    /// Fails unless the store has `task`. A mistyped id would otherwise look like an empty list.
    pub(crate) fn reader_with(&self, task: Option<&str>) -> Result<Option<Context<'_>>> {
        let cx = self.reader()?;
        if let Some(id) = task {
            self.task(cx.as_ref().ok_or_else(|| self.home().no_task(id))?, id)?;
        }
        Ok(cx)
    }

    pub(crate) fn leased_task(&self, id: &str) -> Result<LeasedTask> {
        if let Some(remote) = &self.remote {
            return remote.task(id);
        }
        let cx = self.reader()?.ok_or_else(|| self.home().no_task(id))?;
        Ok(LeasedTask { task: self.task(&cx, id)?, lease: cx.store().lease(id)? })
    }
}

/// Adds `task` unless its id is taken, and returns the stored task with that id.
fn register(cx: &Context<'_>, task: &Task) -> Result<Task> {
    let stored = match cx.store().task(&task.id)? {
        Some(stored) => stored,
        None => {
            if let Some(path) = &task.target {
                numbers::catch_up(cx, path);
            }
            cx.store().add_task(task)?
        }
    };
    cx.home().keep_reserve();
    Ok(stored)
}
