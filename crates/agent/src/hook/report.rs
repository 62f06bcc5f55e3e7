//! Whether the end of a turn is filed, and under which task.

use camino::Utf8Path;
use tsuiki_core::Label;
use tsuiki_host::spool::{NewTask, Parcel, Spooled};
use tsuiki_host::{Home, Host, Result};

use super::turn::{Request, Turn};
use super::{Hook, Hooked, Payload, When};
use crate::tool::Answer;
use crate::{echo, effect, fingerprint, read_killed_runs, session_or_inherited, shorten};

/// Files the final message, if it is one that `hook` asks for.
pub(super) fn turn_ended(hook: &Hook, home: &Home, payload: &Payload) -> Result<Hooked> {
    if payload.final_message().is_some() {
        hook.note(home, payload, |turn| turn.setback = None);
    }
    if payload.agent_id.is_none() && payload.is_pause() {
        return Ok(Hooked::Passed);
    }
    let hooked = match payload.final_message() {
        Some(text) => file(hook, home, payload, Answer::new(text.to_owned(), None))?,
        None => Hooked::Passed,
    };
    if payload.agent_id.is_none() || is_wanted(hook, payload, None, true) {
        effect::turn_ended(home, || author(hook, home, payload));
    }
    Ok(hooked)
}

/// The task whose report takes along what a tool call wrote to a file.
pub(super) fn author(hook: &Hook, home: &Home, payload: &Payload) -> Parcel {
    if let Some(task) = crate::task_of_run() {
        return Parcel { task, ..Parcel::default() };
    }
    let turn = hook.note(home, payload, |_| {});
    // A subagent that is not filed works for the turn that started it.
    let agent = payload.agent_id.as_ref().filter(|_| is_wanted(hook, payload, turn.as_ref(), true));
    let request = turn.and_then(|turn| turn.request);
    let title = task_title(payload, agent, request.as_ref());
    let session = session_or_inherited(hook.session.as_deref());
    Parcel {
        task: task_id(payload, agent, request.as_ref()),
        register: Some(NewTask { title, session, target: None }),
        ..Parcel::default()
    }
}

/// Files the error that ended the turn, whether or not any work was done.
pub(super) fn turn_failed(hook: &Hook, home: &Home, payload: &Payload) -> Result<Hooked> {
    let Some(error) = payload.error() else { return Ok(Hooked::Passed) };
    let text = payload.final_message().unwrap_or_default().to_owned();
    file(hook, home, payload, Answer::new(text, Some(error)))
}

/// Notes an error, in case the turn does not get over it.
pub(super) fn setback(hook: &Hook, home: &Home, payload: &Payload) {
    if let Some(error) = payload.error() {
        hook.note(home, payload, |turn| turn.setback = Some(shorten(error, 4096)));
    }
}

/// Files the error that the last turn did not get over, now that the conversation has moved on.
pub(super) fn turn_given_up(hook: &Hook, home: &Home, payload: &Payload) -> Result<Hooked> {
    let mut error = None;
    hook.note(home, payload, |turn| error = turn.setback.take());
    match error {
        Some(text) => file(hook, home, payload, Answer { text, ok: false }),
        None => Ok(Hooked::Passed),
    }
}

fn file(hook: &Hook, home: &Home, payload: &Payload, answer: Answer) -> Result<Hooked> {
    let turn = hook.note(home, payload, |_| {});
    if !is_wanted(hook, payload, turn.as_ref(), answer.ok) {
        return Ok(Hooked::Passed);
    }
    let session = session_or_inherited(hook.session.as_deref());
    // Cleaned as the store would clean it, so that it can be compared with a stored report.
    let text = answer.text.replace('\0', "\u{FFFD}");
    let summary = echo::new_text(home, text, |target| match &session {
        Some(name) => target.sessions.contains(name),
        None => target.default,
    });
    if summary.trim().is_empty() {
        return Ok(Hooked::Passed);
    }
    let request = turn.and_then(|turn| turn.request.or_else(|| Request::of(payload)));
    let agent = payload.agent_id.as_ref();
    let title = task_title(payload, agent, request.as_ref());
    let parcel = Parcel {
        task: task_id(payload, agent, request.as_ref()),
        register: Some(NewTask { title, session, target: None }),
        ok: answer.ok,
        key: payload.turn().map(|turn| fingerprint([turn, &summary])),
        unless_last: payload.turn().is_none(),
        summary: Some(summary),
        ..Parcel::default()
    };
    let spooled = Spooled::new(home, parcel);
    // After an error the work is still to be reported, by the turn that takes it up again.
    if answer.ok && payload.agent_id.is_none() {
        hook.note(home, payload, |turn| turn.end(payload));
    }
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

/// With no `turn`, notes cannot be kept, and a report too many is better than one too few.
fn is_wanted(hook: &Hook, payload: &Payload, turn: Option<&Turn>, succeeded: bool) -> bool {
    if payload.agent_id.is_some() {
        let own_agent = turn.and_then(|turn| turn.own_agent.as_deref());
        let is_internal =
            payload.agent_type().is_some_and(|kind| kind.is_empty() || Some(kind) == own_agent);
        return !is_internal && (hook.when == When::Turn || hook.subagents);
    }
    hook.when == When::Turn || !succeeded || turn.is_none_or(|turn| turn.did_work(payload))
}

/// A name for the conversation that `payload` belongs to.
pub(super) fn conversation(payload: &Payload) -> String {
    let id = match &payload.session_id {
        Some(id) => id.clone(),
        // The project is then all that tells conversations apart.
        None => fingerprint(payload.cwd.as_deref().map(Utf8Path::as_str)),
    };
    format!("{}-{id}", payload.sender)
}

/// Each request is one task, and so is each subagent. Where requests are not known, each
/// conversation is.
fn task_id(payload: &Payload, agent: Option<&String>, request: Option<&Request>) -> String {
    let mut id = conversation(payload);
    if let Some(part) = agent.or(request.map(|request| &request.id)) {
        id = format!("{id}-{part}");
    }
    match Label::new(&id) {
        Ok(_) => id,
        Err(_) => format!("{}-{}", payload.sender, fingerprint([id.as_str()])),
    }
}

/// The first line of the request, else such as "Codex conversation in shop".
fn task_title(payload: &Payload, agent: Option<&String>, request: Option<&Request>) -> String {
    let is_subagent = agent.is_some();
    let title = match request {
        Some(request) if is_subagent => {
            format!("{}: {}", payload.agent_type().unwrap_or("Subagent"), request.title)
        }
        Some(request) => request.title.clone(),
        None => {
            let kind = if is_subagent { "subagent" } else { "conversation" };
            let tool = payload.sender.profile().title;
            match payload.cwd.as_deref().and_then(Utf8Path::file_name) {
                Some(project) => format!("{tool} {kind} in {project}"),
                None => format!("{tool} {kind}"),
            }
        }
    };
    shorten(&title.replace('\0', ""), 200)
}
