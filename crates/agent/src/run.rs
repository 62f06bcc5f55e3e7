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

impl Run {
    /// `command`, as a new task for the default destination.
    pub fn new(command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self::default().command(command)
    }

    /// Sets the program and its arguments.
    #[must_use]
    pub fn command(self, command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { command: command.into_iter().map(Into::into).collect(), ..self }
    }

    /// Runs the command for a registered task.
    #[must_use]
    pub fn task(self, task: impl Into<String>) -> Self {
        Self { task: Some(task.into()), ..self }
    }

    /// Sets the new task's title.
    #[must_use]
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Sets the new task's session.
    #[must_use]
    pub fn session(self, session: impl Into<String>) -> Self {
        Self { session: Some(session.into()), ..self }
    }

    /// Sets the new task's destination.
    #[must_use]
    pub fn target(self, target: impl Into<String>) -> Self {
        Self { target: Some(target.into()), ..self }
    }

    /// Sets the tool whose JSON the command prints.
    #[must_use]
    pub fn format(self, format: Tool) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Sets the encoding of the output.
    #[must_use]
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// Sets whether to keep the command away from the files.
    #[must_use]
    pub fn guard(self, guard: Guard) -> Self {
        Self { guard, ..self }
    }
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
    let mut signals =
        os::Signals::install().map_err(|error| Error::io("handle signals", &error))?;
    let id = match &request.task {
        Some(id) => id.clone(),
        None => add_task(host, request, &mut notice)?,
    };
    let started_task = match host.start(&id) {
        Ok(started) => started.task,
        Err(error) if error.code == Code::TaskCompleted => return not_run_again(host, &id),
        Err(error) => return Err(error),
    };

    let mut warnings = Vec::new();
    let outcome = match execute(host, request, &id, mounts.as_ref(), &mut signals, output) {
        Ok(exited) => Outcome::of_exit(request, exited, &mut warnings),
        Err(error) => Outcome::of_failure_to_run(request, &error, &mut warnings),
    };
    let exit_code = Some(outcome.exit_code);
    match host.complete(&outcome.into_request(&id)) {
        Ok(completed) => {
            warnings.extend(completed.warnings);
            Ok(Ran { task: completed.task, report: completed.report, exit_code, warnings })
        }
        Err(Error { code, message, hint, .. }) => {
            warnings.push(format!("{code}: the outcome was not recorded: {message}; {hint}"));
            Ok(Ran { task: started_task, report: None, exit_code, warnings })
        }
    }
}

/// Registers the task that `request` describes, and returns its id.
fn add_task(host: &Host, request: &Run, notice: &mut impl FnMut(&str)) -> Result<String> {
    let title = match &request.title {
        Some(title) => title.clone(),
        None => shorten(&request.command.join(" ".as_ref()).to_string_lossy(), 80),
    };
    let mut task = AddTask::new(title);
    task.session = request.session.clone();
    task.target = request.target.clone();
    let added = host.add_task(&task)?;
    for warning in &added.warnings {
        notice(warning);
    }
    Ok(added.task.id)
}

fn not_run_again(host: &Host, id: &str) -> Result<Ran> {
    let warnings = vec![format!("task {id} is already completed, so it was not run again")];
    Ok(Ran { task: host.show_task(id)?.task, report: None, exit_code: None, warnings })
}

/// A command that ran to its end.
struct Exited {
    code: i32,
    /// Whether tsuiki got a signal to stop meanwhile.
    interrupted: bool,
    capture: Capture,
}

fn execute(
    host: &Host,
    request: &Run,
    task: &str,
    mounts: Option<&Mounts>,
    signals: &mut os::Signals,
    output: &mut dyn Write,
) -> io::Result<Exited> {
    let mut process = os::spawn(&request.command, mounts, |command| {
        command.env(TASK_VARIABLE, task).env("TSUIKI_HOME", host.home().path());
        command.stdout(Stdio::piped());
    })?;
    let stdout = process.child.stdout.take().expect("it was piped");
    let mut capture = Capture::default();
    let code = capture.relay(stdout, output, || signals.forward_until_exit(&mut process))?;
    Ok(Exited { code, interrupted: signals.interrupted(), capture })
}

/// What a run means for its task.
struct Outcome {
    exit_code: i32,
    ok: bool,
    report: Option<String>,
}

impl Outcome {
    fn of_exit(request: &Run, exited: Exited, warnings: &mut Vec<String>) -> Self {
        let text = exited.capture.text(request.encoding, warnings);
        let answer = format::answer(request.format, text, warnings);
        let ok = answer.ok && exited.code == 0 && !exited.interrupted;
        let report = if answer.text.trim().is_empty() {
            warnings.push("the command gave no text, so there is no report".into());
            None
        } else {
            Some(answer.text)
        };
        Self { exit_code: exited.code, ok, report }
    }

    fn of_failure_to_run(request: &Run, error: &io::Error, warnings: &mut Vec<String>) -> Self {
        let program = request.command[0].display();
        warnings.push(format!("cannot run {program}: {error}; check its name and PATH"));
        // A shell's statuses for "not found" and "cannot be executed".
        let exit_code = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        Self { exit_code, ok: false, report: None }
    }

    fn into_request(self, task: &str) -> Complete {
        let mut request = Complete::new(task);
        request.ok = self.ok;
        request.summary = self.report;
        // Each run is an attempt of its own, even if it prints what the last one did.
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        request.key = Some(format!("run {} {}", std::process::id(), now.as_nanos()));
        request.only_copy = true;
        request
    }
}
