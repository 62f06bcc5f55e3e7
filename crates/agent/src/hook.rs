//! The one command behind the hooks of all tools.

mod effects;
mod payload;
mod protected;
mod shell;
mod text;

use camino::Utf8Path;
use effects::Effect;
use payload::{Event, Payload};
use protected::Protected;
use tsuiki_host::reply::{Completed, Record};
use tsuiki_host::request::{AddTask, Complete, Log};
use tsuiki_host::{Code, Error, Home, Host, Result};

use crate::{fingerprint, reports_for_itself, session_or_inherited, shorten};

/// What a hook did.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Hooked {
    /// Nothing: the tool call may go ahead, or there is no new report.
    Passed,
    /// The tool call must not run. The text tells the agent why.
    Denied(String),
    /// The turn's final message was handed in.
    Filed(Box<Completed>),
}

/// Acts on the JSON `payload` of a hook, for the home that [`Home::locate`] finds for `home`.
///
/// Before a tool call it denies writes to a destination or the home, as far as the call's text
/// shows them. At the end of a turn it files the final message for `session`, else for
/// `TSUIKI_SESSION`, unless `TSUIKI_TASK` is set.
pub fn hook(home: Option<&Utf8Path>, session: Option<&str>, payload: &[u8]) -> Result<Hooked> {
    let payload = Payload::parse(payload)?;
    match payload.event() {
        Event::BeforeCall => check_call(&Home::locate(home)?, &payload),
        Event::TurnEnd if reports_for_itself() => match payload.final_message() {
            Some(text) => file_report(&Host::open(home)?, &payload, session, &text),
            None => Ok(Hooked::Passed),
        },
        Event::TurnEnd | Event::Other => Ok(Hooked::Passed),
    }
}

/// Denies a tool call that would change a destination or the home.
fn check_call(home: &Home, payload: &Payload) -> Result<Hooked> {
    // A broken config still leaves the home to protect, so its error waits until the end.
    let targets = home.targets();
    let protected = Protected::new(home, targets.as_deref().unwrap_or_default());
    for effect in payload.effects() {
        if let Some(objection) = protected.objection(&effect) {
            return Ok(Hooked::Denied(format!(
                "Blocked by tsuiki: {objection} Do not try another way. Just give your report as \
                 your final answer: it is appended to the report file for you."
            )));
        }
    }
    targets?;
    Ok(Hooked::Passed)
}

/// Files `text` under the conversation's task, which its first report registers.
fn file_report(
    host: &Host,
    payload: &Payload,
    session: Option<&str>,
    text: &str,
) -> Result<Hooked> {
    let id = task_id(payload)?;
    let last = match last_report(host, &id) {
        Ok(last) => last,
        // Usually the task is new. If the cause is another, `add_task` meets it too.
        Err(_) => {
            let mut task = AddTask::new(task_title(payload));
            task.id = Some(id.clone());
            task.session = session_or_inherited(session);
            host.add_task(&task)?;
            None
        }
    };
    let turn = match payload.turn() {
        Some(turn) => turn.to_owned(),
        // With nothing to tell turns by, only the words just filed count as a repeat.
        None if last.as_ref().is_some_and(|last| last.body.as_deref() == Some(text)) => {
            return Ok(Hooked::Passed);
        }
        None => format!("after {:?}", last.and_then(|last| last.report.id).map(|id| id.0)),
    };
    let mut request = Complete::new(id).summary(text);
    request.key = Some(fingerprint([turn.as_str(), text]));
    request.only_copy = true;
    Ok(Hooked::Filed(host.complete(&request)?.into()))
}

/// Each conversation is one task, and so is each of its subagents.
fn task_id(payload: &Payload) -> Result<String> {
    let Some(conversation) = &payload.session_id else {
        let hint = "call this from a hook that `tsuiki setup` wrote";
        return Err(Error::new(Code::RequestInvalid, "the payload has no session_id", hint));
    };
    let tool = payload.sender();
    Ok(match &payload.agent_id {
        Some(agent) => format!("{tool}-{conversation}-{agent}"),
        None => format!("{tool}-{conversation}"),
    })
}

/// Such as "Codex conversation in shop".
fn task_title(payload: &Payload) -> String {
    let kind = if payload.agent_id.is_some() { "subagent" } else { "conversation" };
    let mut title = format!("{} {kind}", payload.sender().profile().title);
    if let Some(project) = payload.cwd.as_deref().and_then(Utf8Path::file_name) {
        title += &format!(" in {project}");
    }
    shorten(&title, 200)
}

/// A task's latest report. It is an error if the task is not registered.
fn last_report(host: &Host, task: &str) -> Result<Option<Record>> {
    let mut request = Log::default();
    request.task = Some(task.to_owned());
    request.n = Some(1);
    let mut last = None;
    host.log(&request, |record| {
        last = Some(record);
        Ok::<_, Error>(())
    })?;
    Ok(last)
}
