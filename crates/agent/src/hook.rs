//! The one command behind the hooks of all tools.

mod effects;
mod fields;
mod payload;
mod protected;
mod shell;
mod text;

use camino::Utf8Path;
use effects::Effect;
use payload::{Event, Payload};
use protected::Protected;
use tsuiki_core::Label;
use tsuiki_host::reply::Completed;
use tsuiki_host::spool::{NewTask, Parcel, Spooled};
use tsuiki_host::{Home, Host, Result};

use crate::git::copies_of;
use crate::{fingerprint, read_killed_runs, reports_for_itself, session_or_inherited, shorten};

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
/// `TSUIKI_SESSION`, unless `TSUIKI_TASK` is set. A message that the store cannot take is an
/// `Err`, and waits in the spool.
pub fn hook(home: Option<&Utf8Path>, session: Option<&str>, payload: &[u8]) -> Result<Hooked> {
    let payload = Payload::parse(payload)?;
    match payload.event() {
        Event::BeforeCall => check_call(&Home::locate(home)?, &payload),
        Event::TurnEnd if reports_for_itself() => match payload.final_message() {
            Some(text) => file_report(&Home::locate(home)?, &payload, session, text),
            None => Ok(Hooked::Passed),
        },
        Event::TurnEnd | Event::Other => Ok(Hooked::Passed),
    }
}

/// Denies a tool call that would change a destination or the home.
fn check_call(home: &Home, payload: &Payload) -> Result<Hooked> {
    // A broken config still leaves files to protect, so its error waits until the end.
    let mut guarded = home.guarded();
    let effects = payload.effects();
    if !effects.is_empty() {
        guarded.files.extend(home.targets().iter().flatten().flat_map(copies_of));
    }
    let protected = Protected::new(home, &guarded.files);
    for effect in effects {
        if let Some(objection) = protected.objection(&effect) {
            return Ok(Hooked::Denied(format!(
                "Blocked by tsuiki: {objection} Do not try another way. Just give your report as \
                 your final answer: it is appended to the report file for you."
            )));
        }
    }
    guarded.trouble.map_or(Ok(Hooked::Passed), Err)
}

/// Files `text` under the conversation's task, which its first report registers.
fn file_report(
    home: &Home,
    payload: &Payload,
    session: Option<&str>,
    text: String,
) -> Result<Hooked> {
    let session = session_or_inherited(session);
    let parcel = Parcel {
        task: task_id(payload),
        register: Some(NewTask { title: task_title(payload), session, target: None }),
        ok: true,
        key: payload.turn().map(|turn| fingerprint([turn, &text])),
        unless_last: payload.turn().is_none(),
        summary: Some(text),
        ..Parcel::default()
    };
    let spooled = Spooled::new(home, parcel);
    let host = match Host::open(Some(home.path())) {
        Ok(host) => host,
        Err(error) => return Err(spooled.leave(error)),
    };
    read_killed_runs(&host);
    Ok(match spooled.hand_in(&host)? {
        Some(completed) => Hooked::Filed(completed.into()),
        None => Hooked::Passed,
    })
}

/// Each conversation is one task, and so is each of its subagents.
fn task_id(payload: &Payload) -> String {
    let tool = payload.sender();
    let conversation = match &payload.session_id {
        Some(id) => id.clone(),
        // The project is then all that tells conversations apart.
        None => fingerprint(payload.cwd.as_deref().map(Utf8Path::as_str)),
    };
    let id = match &payload.agent_id {
        Some(agent) => format!("{tool}-{conversation}-{agent}"),
        None => format!("{tool}-{conversation}"),
    };
    if Label::new(&id).is_ok() { id } else { format!("{tool}-{}", fingerprint([id.as_str()])) }
}

/// Such as "Codex conversation in shop".
fn task_title(payload: &Payload) -> String {
    let kind = if payload.agent_id.is_some() { "subagent" } else { "conversation" };
    let mut title = format!("{} {kind}", payload.sender().profile().title);
    if let Some(project) = payload.cwd.as_deref().and_then(Utf8Path::file_name) {
        title += &format!(" in {project}");
    }
    shorten(&title.replace('\0', ""), 200)
}
