//! Running a command as a task, with its output as the report.

mod format;
mod guard;
#[cfg_attr(unix, path = "run/unix.rs")]
#[cfg_attr(windows, path = "run/windows.rs")]
mod os;
mod outcome;
mod pipe;
mod recorder;
mod renewal;
mod stderr;
mod stdout;

use std::ffi::OsString;
use std::io::{self, Write};

pub use guard::Guard;
use guard::Mounts;
use outcome::{Ending, RunOutcome};
use recorder::Recorder;
use serde::Serialize;
use stderr::StderrTail;
use tsuiki_host::hand_in::{Hold, NewTask, Output, RunLog, SpooledReport};
use tsuiki_host::reply::Report;
use tsuiki_host::request::AddTask;
use tsuiki_host::{Code, Encoding, Error, Host, Meta, Period, Result, Task};

use crate::environment::{GEMINI_TASK_VARIABLE, TASK_VARIABLE};
use crate::project::{Route, Whereabouts};
use crate::text::shorten;
use crate::title::Title;
use crate::tools::Tool;
use crate::{echo, work};

/// A command to run, and the task that it stands for.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Run {
    /// The program and its arguments. No shell reads them.
    pub command: Vec<OsString>,
    /// A registered task. Without one, a task is registered from the next three fields.
    pub task: Option<String>,
    /// Its title. Without one it is the command line, or in a file that git could commit, the tool
    /// and the branch.
    pub title: Option<String>,
    /// Its session. With no target either, it is that of the project in the working folder.
    pub session: Option<String>,
    /// Its destination.
    pub target: Option<String>,
    /// The name under which `task` was claimed. If that worker has lost the task, nothing is run.
    pub worker: Option<String>,
    /// The tool whose JSON the command prints. With `None`, all the output is the report.
    pub format: Option<Tool>,
    /// The encoding of the output.
    pub encoding: Encoding,
    /// Whether to keep the command away from the files.
    pub guard: Guard,
    /// How long the command may take. Then it is ended, with all that it started.
    pub timeout: Option<Period>,
}

impl Run {
    /// `command`, as a new task for this folder's project, else for the default destination.
    pub fn new(command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { command: command.into_iter().map(Into::into).collect(), ..Self::default() }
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
/// While the command runs, no other run, claim or retry gets the task, and its lease is renewed. If
/// this process is killed, the command ends too, and a later call files its report so far.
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
    let guard = request.guard.prepare(host, &mut notice)?;
    let mut signals =
        os::Signals::install().map_err(|error| Error::io("handle signals", &error))?;
    let (task, meta) = match &request.task {
        Some(id) => (host.find_task(id)?, Meta::new()),
        None => add_task(host, request, &mut notice)?,
    };
    let log = RunLog::begin(host, report_if_killed(request, &task, meta))?;
    let hold = match Hold::take(host, &task.id, log.id(), request.worker.as_deref()) {
        Ok(hold) => Some(hold),
        // The task is new, and the remote has not heard of it. The run's report will register it.
        Err(Error { code: Code::RemoteUnreachable | Code::TaskNotFound, .. })
            if request.task.is_none() =>
        {
            None
        }
        Err(error) => {
            log.cancel()?;
            let is_done = error.code == Code::TaskCompleted;
            return if is_done { not_run_again(host, &task.id) } else { Err(error) };
        }
    };
    let task = hold.as_ref().map_or(task, |hold| hold.task().clone());

    let mounts = guard.mounts.as_ref();
    let mut recorder = Recorder::new(log, request.encoding, request.format);
    let launch = Launch { host, request, task: &task.id, mounts };
    let ending = launch.execute(hold.as_ref(), &mut signals, &mut recorder, output);
    let Recorder { capture, mut log, mut warnings, .. } = recorder;
    let was_mounted = mounts.is_some();
    warnings.extend(guard.repair(host));
    if was_mounted {
        flush_after_git(host);
    }
    let mut place = Meta::new();
    work::describe(&mut place, request.format, ".".as_ref(), &Default::default());
    log.add_meta(&place);
    let outcome = match ending {
        Ok((ending, stderr)) => {
            let masking = host.home().masking(task.target.as_ref().map(|it| it.as_str()), None);
            let stderr = stderr.finish(request.encoding, masking);
            let text = capture.text(request.encoding, &mut warnings);
            log.add_meta(&format::usage(request.format, &text));
            let failed_tool = request.format.filter(|_| ending.exit_code() != 0);
            let mut answer = failed_tool
                .and_then(|tool| format::failure_in_stderr(tool, &text, &stderr))
                .unwrap_or_else(|| format::answer(request.format, text, &mut warnings));
            answer.text = echo::new_text(host.home(), answer.text, |target| {
                task.target.as_ref().is_some_and(|path| path.as_str() == target.path.as_str())
            });
            let stderr = stderr::last_lines(&stderr);
            RunOutcome::of_ending(ending, signals.interrupted(), answer, stderr, &mut warnings)
        }
        Err(error) => RunOutcome::of_failure_to_run(&request.command[0], &error, &mut warnings),
    };
    Ok(file_outcome(host, log, task, outcome, warnings))
}

/// Hands in the outcome. The command has run, so trouble with the store is only a warning.
fn file_outcome(
    host: &Host,
    log: RunLog,
    task: Task,
    outcome: RunOutcome,
    warnings: Vec<String>,
) -> Ran {
    let mut ran = Ran { task, report: None, exit_code: Some(outcome.exit_code), warnings };
    match log.end(outcome.ok, outcome.report).finish(host) {
        Ok(Some(completed)) => {
            ran.task = completed.task;
            ran.report = completed.report;
            ran.warnings.extend(completed.warnings);
        }
        Ok(None) => {}
        Err(Error { code, message, hint, .. }) => {
            ran.warnings
                .push(format!("{code}: the outcome is not recorded yet: {message}; {hint}"));
        }
    }
    ran
}

/// Appends again the reports that the command's use of git took out of a file, and those that
/// waited for git. The command could not do so, since it saw the home read-only. If this fails, the
/// reports stay pending and the next delivery says why.
fn flush_after_git(host: &Host) {
    if host.home().targets().is_ok_and(|targets| targets.iter().any(|target| target.git)) {
        let _ = host.flush();
    }
}

/// What is filed, with the report so far, should this process die.
fn report_if_killed(request: &Run, task: &Task, meta: Meta) -> SpooledReport {
    SpooledReport {
        task: task.id.clone(),
        // In case the store is lost meanwhile.
        register: Some(NewTask {
            title: task.title.clone(),
            session: task.session.clone(),
            target: task.target.as_ref().map(ToString::to_string),
        }),
        ok: false,
        meta,
        output: Some(Output { encoding: request.encoding }),
        ..SpooledReport::default()
    }
}

/// Registers the task that `request` describes, and returns it with the meta for its report.
fn add_task(host: &Host, request: &Run, notice: &mut impl FnMut(&str)) -> Result<(Task, Meta)> {
    let (home, target) = (host.home(), request.target.as_deref());
    let Route { session, stray } = match target {
        Some(_) => Route { session: request.session.clone(), stray: None },
        None => Whereabouts::here(home).route(request.session.clone()),
    };
    if let Some(stray) = stray {
        return Err(stray.error(home));
    }
    let masking = home.masking(target, session.as_deref());
    let title = match &request.title {
        Some(title) => Title::plain(masking.text(title).into_owned()),
        None => {
            let line = request.command.join(" ".as_ref());
            // Masked before it is cut, since half a token no longer has a token's shape.
            let line = shorten(&masking.text(&line.to_string_lossy()), 80);
            let destination = home.destination(target, session.as_deref());
            let tool = request.format.map_or("Command", Tool::title);
            Title::of_request(line, destination.as_ref(), tool, ".".as_ref())
        }
    };
    let mut task = AddTask::new(title.text);
    task.is_started = true;
    task.session = session;
    task.target = request.target.clone();
    let added = match host.add_task(&task) {
        Err(error) if error.code == Code::RemoteUnreachable => {
            notice(&format!("{error}; the report will wait in the spool"));
            return Ok((unregistered(task), title.meta));
        }
        added => added?,
    };
    for warning in &added.warnings {
        notice(warning);
    }
    Ok((added.task, title.meta))
}

/// A task under an id that no other machine will choose.
fn unregistered(request: AddTask) -> Task {
    let random = tsuiki_fault::random();
    let mut task = Task::new(format!("run-{random:016x}"), request.title);
    task.session = request.session;
    task.target = request.target.map(Into::into);
    task
}

fn not_run_again(host: &Host, id: &str) -> Result<Ran> {
    let warnings = vec![format!("task {id} is already completed, so it was not run again")];
    Ok(Ran { task: host.find_task(id)?, report: None, exit_code: None, warnings })
}

/// What a command is started with.
struct Launch<'a> {
    host: &'a Host,
    request: &'a Run,
    task: &'a str,
    mounts: Option<&'a Mounts>,
}

impl Launch<'_> {
    /// Runs the command to its end, and renews `hold` meanwhile.
    fn execute(
        self,
        hold: Option<&Hold<'_>>,
        signals: &mut os::Signals,
        recorder: &mut Recorder,
        shown: &mut dyn Write,
    ) -> io::Result<(Ending, StderrTail)> {
        let Self { host, request, task, mounts } = self;
        let (stderr, stderr_pipe) = StderrTail::start()?;
        let (stdout_pipe, stdout) = stdout::roomy_pipe()?;
        let tether = os::Tether::new(recorder.log.lock())?;
        let mut process = os::spawn(&request.command, request.timeout, &tether, |command| {
            command.env(TASK_VARIABLE, task).env("TSUIKI_HOME", host.home().path());
            host.home().pass_remote_to(command);
            if let Some(mounts) = mounts {
                mounts.apply_to(command);
            }
            command.env(GEMINI_TASK_VARIABLE, task).stdout(stdout_pipe).stderr(stderr_pipe);
        })?;
        let id = process.child.id();
        let ending = stdout::tee(recorder, stdout, shown, || {
            let mut wait = || signals.forward_until_exit(&mut process);
            let Some(hold) = hold else { return wait() };
            let (ending, was_stopped) = renewal::while_renewing(hold, || tether.cut(id), wait);
            if was_stopped { Ok(Ending::TaskLost) } else { ending }
        })?;
        Ok((ending, stderr))
    }
}
