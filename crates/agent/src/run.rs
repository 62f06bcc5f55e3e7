//! Running a command as a task, with its output as the report.

mod capture;
mod format;
mod guard;
#[cfg_attr(unix, path = "run/unix.rs")]
#[cfg_attr(windows, path = "run/windows.rs")]
mod os;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::Stdio;
use std::time::{SystemTime, UNIX_EPOCH};

use capture::Capture;
pub use guard::Guard;
use guard::Mounts;
use serde::Serialize;
use tsuiki_host::reply::Report;
use tsuiki_host::request::{AddTask, Complete};
use tsuiki_host::{Code, Encoding, Error, Host, Result, Task};

use crate::{TASK_VARIABLE, Tool, shorten};

/// A command to run, and the task that it stands for.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Run {
    /// The program and its arguments. No shell reads them.
    pub command: Vec<OsString>,
    /// A registered task. Without one, a task is registered from the next three fields.
    pub task: Option<String>,
    /// Its title, in place of the command line.
    pub title: Option<String>,
    /// Its session.
    pub session: Option<String>,
    /// Its destination.
    pub target: Option<String>,
    /// The tool whose JSON the command prints. With `None`, all the output is the report.
    pub format: Option<Tool>,
    /// The encoding of the output.
    pub encoding: Encoding,
    /// Whether to keep the command away from the files.
    pub guard: Guard,
}

/// How a run ended.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Ran {
    /// The task as it now is.
    pub task: Task,
    /// Its report, unless the command gave none.
    pub report: Option<Report>,
    /// The command's status as a shell gives it; `None` if the task was completed before.
    pub exit_code: Option<i32>,
    /// What a person should know.
    pub warnings: Vec<String>,
}

/// Runs a command, copies its standard output to `output`, and completes its task. `notice` hears
/// what a person should know before the command starts.
///
/// An `Err` means that the command was not run. This takes over the signals that end a process,
/// and does not give them back: they reach the command, and its task fails.
pub fn run(
    host: &Host,
    request: &Run,
    output: &mut dyn Write,
    mut notice: impl FnMut(&str),
) -> Result<Ran> {
    if request.command.is_empty() {
        return Err(Error::new(Code::RequestInvalid, "there is no command", "name one after `--`"));
    }
    let mounts = request.guard.prepare(host, &mut notice)?;
    let mut signals = os::Signals::take().map_err(|error| Error::io("handle signals", &error))?;
    let id = match &request.task {
        Some(id) => id.clone(),
        None => {
            let added = host.add_task(&request.new_task())?;
            added.warnings.iter().for_each(|warning| notice(warning));
            added.task.id
        }
    };
    let task = match host.start(&id) {
        Err(error) if error.code == Code::TaskCompleted => {
            let warnings = vec![format!("task {id} is already completed, so it was not run again")];
            return Ok(Ran {
                task: host.show_task(&id)?.task,
                report: None,
                exit_code: None,
                warnings,
            });
        }
        started => started?.task,
    };

    let mut warnings = Vec::new();
    let mut done = Complete::new(&id);
    let exit_code = match execute(host, request, &id, mounts.as_ref(), &mut signals, output) {
        Ok((exit_code, capture)) => {
            let text = capture.text(request.encoding, &mut warnings);
            let answer = format::answer(request.format, text, &mut warnings);
            done.ok = answer.ok && exit_code == 0 && !signals.came();
            done.summary = Some(answer.text).filter(|text| !text.trim().is_empty());
            if done.summary.is_none() {
                warnings.push("the command gave no text, so there is no report".into());
            }
            exit_code
        }
        Err(error) => {
            let program = request.command[0].display();
            warnings.push(format!("cannot run {program}: {error}; check its name and PATH"));
            done.ok = false;
            if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
        }
    };
    // Each run is an attempt of its own, even if it prints what the last one did.
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    done.key = Some(format!("run {} {}", std::process::id(), now.as_nanos()));
    done.only_copy = true;
    let (task, report) = match host.complete(&done) {
        Ok(completed) => {
            warnings.extend(completed.warnings);
            (completed.task, completed.report)
        }
        Err(Error { code, message, hint, .. }) => {
            warnings.push(format!("{code}: the outcome was not recorded: {message}; {hint}"));
            (task, None)
        }
    };
    Ok(Ran { task, report, exit_code: Some(exit_code), warnings })
}

impl Run {
    /// `command`, as a new task for the default destination.
    pub fn new(command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { command: command.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    fn new_task(&self) -> AddTask {
        let line = || shorten(&self.command.join(" ".as_ref()).to_string_lossy(), 80);
        let mut task = AddTask::new(self.title.clone().unwrap_or_else(line));
        (task.session, task.target) = (self.session.clone(), self.target.clone());
        task
    }
}

fn execute(
    host: &Host,
    request: &Run,
    task: &str,
    mounts: Option<&Mounts>,
    signals: &mut os::Signals,
    output: &mut dyn Write,
) -> io::Result<(i32, Capture)> {
    let (mut child, process) = os::spawn(&request.command, mounts, |command| {
        command.env(TASK_VARIABLE, task).env("TSUIKI_HOME", host.home().path());
        command.stdout(Stdio::piped());
    })?;
    let stdout = child.stdout.take().expect("it was piped");
    let (exit_code, capture) =
        Capture::relay(stdout, output, || signals.forward_until_exit(&mut child, process));
    Ok((exit_code?, capture))
}
