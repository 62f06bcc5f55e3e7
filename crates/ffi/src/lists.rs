//! The calls that hand on items one at a time, gathered into one reply each.

use serde::Serialize;
use tsuiki_host::reply::Logged;
use tsuiki_host::request::{ListTasks, Log};
use tsuiki_host::{Error, Host, Result, Task};

#[derive(Serialize)]
pub(crate) struct LogReply {
    reports: Vec<Logged>,
    #[serde(skip_serializing_if = "Option::is_none")]
    adopted: Option<Vec<Logged>>,
}

pub(crate) fn log(host: &Host, request: &Log) -> Result<LogReply> {
    let (mut reports, mut adopted) = (Vec::new(), Vec::new());
    host.search(request, |logged| {
        match logged {
            Logged::Report(_) => reports.push(logged),
            _ => adopted.push(logged),
        }
        Ok::<_, Error>(())
    })?;
    Ok(LogReply { reports, adopted: request.search.is_some().then_some(adopted) })
}

#[derive(Serialize)]
pub(crate) struct TasksReply {
    tasks: Vec<Task>,
}

pub(crate) fn tasks(host: &Host, request: &ListTasks) -> Result<TasksReply> {
    let mut tasks = Vec::new();
    host.list_tasks(request, |task| {
        tasks.push(task);
        Ok::<_, Error>(())
    })?;
    Ok(TasksReply { tasks })
}
