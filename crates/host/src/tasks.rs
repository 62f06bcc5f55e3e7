//! Registering tasks and handing them out.

use tsuiki_core::{Label, Reason, Task, TaskStatus};
use tsuiki_store::{EventKind, Store};

use crate::reply::{Claimed, Shown, TaskReply};
use crate::request::{AddTask, Claim, Log};
use crate::{Code, Error, Host, Result, Target};

impl Host {
    /// Registers a task and fixes its destination. Damage to that file does not stand in the way.
    ///
    /// With an id, the call can be repeated and returns the same task.
    pub fn add_task(&self, request: &AddTask) -> Result<TaskReply> {
        let (config, store) = (self.config()?, self.store()?);
        let mut warnings = Vec::new();
        let task = match self.registered(&store, request)? {
            Some(task) => task,
            None => {
                let path = config
                    .destinations
                    .resolve(request.target.as_deref(), request.session.as_deref());
                let target =
                    self.target(path.map_err(|error| self.home().unresolved(&error))?.as_str())?;
                warnings.extend(self.take_on(&store, &target)?);
                let task = store.add_task(&new_task(request, Some(&target)))?;
                // Someone else may have taken the id meanwhile.
                self.registered(&store, request)?;
                task
            }
        };
        store.sync()?;
        self.home().keep_reserve();
        tracing::info!(task = task.id, "registered");
        Ok(TaskReply { task, warnings })
    }

    /// Makes the oldest pending task running. No two callers get the same one.
    pub fn claim(&self, request: &Claim) -> Result<Claimed> {
        let (config, store) = (self.config()?, self.store()?);
        let session = request.session.as_deref();
        let task = store.claim(session)?;
        match task {
            Some(_) => store.sync()?,
            // A mistyped name would otherwise look like an empty queue for ever.
            None if session.is_some() => {
                config
                    .destinations
                    .resolve(None, session)
                    .map_err(|error| self.home().unresolved(&error))?;
            }
            None => {}
        }
        Ok(Claimed { task })
    }

    /// Makes one task running. [`Code::TaskCompleted`] if there is nothing left to run.
    pub fn start(&self, id: &str) -> Result<TaskReply> {
        self.set_status(id, TaskStatus::Running)
    }

    /// Puts a failed or running task back to pending.
    pub fn retry(&self, id: &str) -> Result<TaskReply> {
        self.set_status(id, TaskStatus::Pending)
    }

    /// A task and its reports.
    pub fn show_task(&self, id: &str) -> Result<Shown> {
        let task = self.store()?.task(id)?.ok_or_else(|| self.no_task(id))?;
        let mut reports = Vec::new();
        self.log(&Log { task: Some(id.to_owned()), ..Log::default() }, |record| {
            reports.push(record);
            Ok::<_, Error>(())
        })?;
        Ok(Shown { task, reports })
    }

    /// Hands every task to `each`, oldest first, until it fails.
    pub fn tasks<E: From<Error>>(
        &self,
        mut each: impl FnMut(Task) -> Result<(), E>,
    ) -> Result<(), E> {
        self.store()?.tasks().try_for_each(|task| each(task.map_err(Error::from)?))
    }

    fn set_status(&self, id: &str, status: TaskStatus) -> Result<TaskReply> {
        let store = self.store()?;
        let task = store.set_status(id, status)?.ok_or_else(|| self.no_task(id))?;
        if task.status != status {
            let message = format!("task {id} is completed, which is final");
            return Err(Error::new(
                Code::TaskCompleted,
                message,
                "register further work as a new task",
            ));
        }
        store.sync()?;
        Ok(TaskReply { task, warnings: Vec::new() })
    }

    /// Checks a request, and returns the task that it registered earlier, if any.
    pub(crate) fn registered(&self, store: &Store, request: &AddTask) -> Result<Option<Task>> {
        let AddTask { title, id, session, target } = request;
        label("title", Some(title))?;
        label("session", session.as_ref())?;
        let Some(id) = label("id", id.as_ref())?.map(Label::as_str) else { return Ok(None) };
        let Some(task) = store.task(id)? else { return Ok(None) };
        let target = target.as_deref().map(Target::unlisted).transpose();
        let target = target.map_err(|refusal| self.home().not_allowed(&refusal))?;
        let retargeted = || {
            store.events(Some(id)).flatten().any(|event| event.kind == EventKind::TaskRetargeted)
        };
        let field = if task.title != *title {
            "title"
        } else if task.session != *session {
            "session"
        } else if target.is_some_and(|target| task.target != Some(target.file())) && !retargeted() {
            "target"
        } else {
            return Ok(Some(task));
        };
        let hint = format!(
            "use another id; {} shows the first",
            self.home().command(&["task", "show", id])
        );
        Err(Error::new(
            Code::TaskConflict,
            format!("task {id} is already registered with another {field}"),
            hint,
        ))
    }

    /// Creates and adopts a destination that has no history yet, before any agent can touch it.
    /// Only an unsafe path is an error; other trouble holds reports, and is returned as a warning.
    pub(crate) fn take_on(&self, store: &Store, target: &Target) -> Result<Option<String>> {
        if store.ledger(&target.path)?.is_some_and(|ledger| !ledger.adopting) {
            return Ok(None);
        }
        match self.visit(store, target, |visit| visit.adopt()) {
            Err(error) if error.reason() == Reason::TargetUnsafe => Err(Error {
                hint: format!(
                    "allow the real file with {}",
                    self.home().command(&["target", "add", "PATH"])
                ),
                ..error
            }),
            result => Ok(result.err().map(|error| warning(&error))),
        }
    }

    pub(crate) fn no_task(&self, id: &str) -> Error {
        let hint = format!("{} shows the ids", self.home().command(&["task", "list"]));
        Error::new(Code::TaskNotFound, format!("there is no task {id:?}"), hint)
    }
}

pub(crate) fn new_task(request: &AddTask, target: Option<&Target>) -> Task {
    let mut task = Task::new(request.id.clone().unwrap_or_default(), request.title.clone());
    task.session.clone_from(&request.session);
    task.target = target.map(Target::file);
    task
}

pub(crate) fn label<'a>(field: &str, text: Option<&'a String>) -> Result<Option<Label<'a>>> {
    text.map(|text| Label::new(text)).transpose().map_err(|error| {
        Error::invalid(
            format!("the {field} {error}"),
            format!("give a {field} of 1 to {} bytes", Label::MAX_LEN),
        )
    })
}

/// An error that does not end the call, as one line.
pub(crate) fn warning(error: &Error) -> String {
    format!("{}: {}; {}", error.code, error.message, error.hint)
}
