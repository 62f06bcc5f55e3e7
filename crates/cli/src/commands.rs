//! From each command to its call.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::atomic::AtomicBool;

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_agent::Hooked;
use tsuiki_host::reply::{Completed, State};
use tsuiki_host::{Error, Home, Host, input, request};

use crate::args::{self, Cli, Command};
use crate::exit::{Exit, Failure};
use crate::output::{Output, note, with_progress_bar};
use crate::plain::Plain;

type Result<T = Exit> = std::result::Result<T, Failure>;

pub(crate) fn run(cli: Cli, output: &Output) -> Result {
    let home = cli.home.as_deref();
    let host = || Host::open(home).map(with_progress_bar);
    match cli.command {
        Command::Run(args) => return run_command(&host()?, args, output),
        Command::Target(args::Target::List) => {
            Home::locate(home)?.targets()?.iter().try_for_each(|target| output.item(target))?;
        }
        Command::Target(args::Target::Add {
            path,
            sessions,
            default,
            encoding,
            newline,
            on_change,
        }) => {
            let mut add = request::AddTarget::new(path);
            (add.sessions, add.default, add.encoding) = (sessions, default, encoding);
            (add.newline, add.on_change) = (newline, on_change);
            output.reply(&host()?.add_target(&add)?);
        }
        Command::Target(args::Target::Remove { path }) => {
            output.reply(&host()?.remove_target(&path)?)
        }
        Command::Task(command) => task(&host()?, command, output)?,
        Command::Complete(args) => {
            let request = completion(args)?;
            let done = host()?.complete(&request)?;
            output.reply(&done);
            return Ok(Exit::attention_if(is_refused(&done)));
        }
        Command::Flush => return found(output, &host()?.flush()?, |it| !it.held.is_empty()),
        Command::Status => return found(output, &host()?.status()?, |it| !it.ok),
        Command::Log { session, task, grep, n } => {
            let mut log = request::Log::default();
            (log.session, log.task, log.grep, log.n) = (session, task, grep, n);
            host()?.log(&log, |record| output.item(&record))?;
        }
        Command::Events { task } => host()?.events(task.as_deref(), |event| output.item(&event))?,
        Command::Verify { path, diff } => {
            let mut verify = request::Verify::default();
            (verify.target, verify.diff) = (path, diff);
            return found(output, &host()?.verify(&verify)?, |it| {
                it.targets.iter().any(|it| !it.ok)
            });
        }
        Command::Restore { path, previous } => {
            let mut restore = request::Restore::new(path);
            restore.previous = previous;
            output.reply(&host()?.restore(&restore)?);
        }
        Command::Accept { path } => output.reply(&host()?.accept(&path)?),
        // Being killed is a safe way for it to end.
        Command::Watch => host()?.watch(&AtomicBool::new(false), |notice| output.item(&notice))?,
        Command::Hook(args) => return hook(home, args.session.as_deref()),
        Command::Mcp(args) => tsuiki_agent::serve_mcp(Host::open(home)?, args.session.as_deref())?,
        Command::Setup(args) => {
            output.reply(&tsuiki_agent::setup(&Home::locate(home)?, &setup(args)?)?)
        }
        Command::Audit { dir } => {
            return found(output, &tsuiki_agent::audit(&Home::locate(home)?, &dir)?, |it| {
                !it.findings.is_empty()
            });
        }
        Command::Completions { shell } => {
            // clap would panic on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut crate::command(), "tsuiki", &mut script);
            io::stdout().write_all(&script).map_err(Failure::Stdout)?;
        }
    }
    Ok(Exit::Done)
}

fn found<T: serde::Serialize + Plain>(
    output: &Output,
    reply: &T,
    trouble: fn(&T) -> bool,
) -> Result {
    output.reply(reply);
    Ok(Exit::attention_if(trouble(reply)))
}

fn task(host: &Host, command: args::Task, output: &Output) -> Result<()> {
    match command {
        args::Task::Add { title, id, session, target } => {
            let mut add = request::AddTask::new(title);
            (add.id, add.session, add.target) = (id, session, target);
            output.reply(&host.add_task(&add)?);
        }
        args::Task::Claim { session } => {
            let mut claim = request::Claim::default();
            claim.session = session;
            let claimed = host.claim(&claim)?;
            output.reply(&claimed);
            if claimed.task.is_none() && !output.json {
                note("no task is pending");
            }
        }
        args::Task::List => host.tasks(|task| output.item(&task))?,
        args::Task::Show { id } => output.reply(&host.show_task(&id)?),
        args::Task::Retry { id } => output.reply(&host.retry(&id)?),
        args::Task::Retarget { id, target } => output.reply(&host.retarget(&id, &target)?),
        args::Task::Import { file } => output.reply(&host.import(&input::read(open(&file)?)?)?),
    }
    Ok(())
}

fn completion(args: args::Complete) -> Result<request::Complete> {
    if let Some(path) = args.input {
        return Ok(input::parse(&input::read(open(&path)?)?)?);
    }
    let mut request = request::Complete::new(args.id.unwrap_or_default());
    (request.ok, request.key) = (!args.failed, args.key);
    let encoding = args.encoding.unwrap_or_default();
    let read = match (args.summary.map(|text| text.into_string()), args.file) {
        (Some(Ok(text)), _) => return Ok(request.summary(text)),
        (Some(Err(bytes)), _) => request.read_summary(bytes.as_encoded_bytes(), encoding),
        (None, Some(path)) => request.read_summary(open(&path)?, encoding),
        (None, None) => Ok(()),
    };
    read.map_err(|error| Error::io("read the report", &error))?;
    Ok(request)
}

fn run_command(host: &Host, args: args::Run, output: &Output) -> Result {
    let mut run = tsuiki_agent::Run::new(args.command);
    (run.task, run.title, run.session, run.target) =
        (args.task, args.title, args.session, args.target);
    (run.format, run.encoding, run.guard) = (args.format, args.encoding, args.guard);
    // Stdout has either the command's output or the reply, never both.
    let relay: &mut dyn Write = if output.json { &mut io::stderr() } else { &mut io::stdout() };
    let ran =
        tsuiki_agent::run(host, &run, relay, |notice| note(format_args!("warning: {notice}")))?;
    if output.json {
        output.reply(&ran);
    } else {
        ran.notes().iter().for_each(note);
        note(format_args!("tsuiki: {}", ran.plain().trim_end()));
    }
    Ok(Exit::Command(ran.exit_code.unwrap_or(0)))
}

fn hook(home: Option<&Utf8Path>, session: Option<&str>) -> Result {
    Ok(match tsuiki_agent::hook(home, session, &input::read(io::stdin())?)? {
        Hooked::Denied(reason) => {
            note(reason);
            Exit::Denied
        }
        Hooked::Filed(done) => {
            done.notes().iter().for_each(note);
            if is_refused(&done) { Exit::Failed } else { Exit::Done }
        }
        _ => Exit::Done,
    })
}

fn setup(args: args::Setup) -> Result<tsuiki_agent::Setup> {
    let program = std::env::current_exe()
        .and_then(|path| Utf8PathBuf::try_from(path).map_err(|error| error.into_io_error()))
        .map_err(|error| Error::io("find the tsuiki program", &error))?;
    let mut setup = tsuiki_agent::Setup::new(args.tool, program);
    setup.project = (!args.user).then(|| ".".into());
    (setup.session, setup.dry_run, setup.remove) = (args.session, args.dry_run, args.remove);
    Ok(setup)
}

fn is_refused(done: &Completed) -> bool {
    done.report.as_ref().is_some_and(|report| report.state == State::Refused)
}

fn open(path: &Utf8Path) -> Result<Box<dyn Read>> {
    if path == "-" {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(|error| Error::io(format_args!("read {path}"), &error))?))
}
