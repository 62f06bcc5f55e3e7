//! Whether the end of a turn is filed, and under which task.

use camino::Utf8Path;
use tsuiki_core::Label;
use tsuiki_host::hand_in::{HandIn, NewTask, SpooledReport};
use tsuiki_host::reply::Completed;
use tsuiki_host::{Home, Host, Result, Target};

use super::options::{HookOptions, When};
use super::payload::Payload;
use super::turn::{Request, Turn};
use crate::project::Whereabouts;
use crate::text::{short_hash, shorten};
use crate::title::{self, Title};
use crate::tools::Answer;
use crate::{echo, work};

/// Files the final message, if it is one that `options` ask for.
pub(super) fn turn_ended(
    options: &HookOptions,
    home: &Home,
    payload: &Payload,
) -> Result<Option<Completed>> {
    if payload.final_message().is_some() {
        Turn::update(options, home, payload, |turn| turn.model_error = None);
    }
    if payload.agent_id.is_none() && payload.is_pause() {
        return Ok(None);
    }
    let Some(text) = payload.final_message() else { return Ok(None) };
    file(options, home, payload, Answer::new(text.to_owned(), None))
}

/// Files the error that ended the turn, whether or not any work was done.
pub(super) fn turn_failed(
    options: &HookOptions,
    home: &Home,
    payload: &Payload,
) -> Result<Option<Completed>> {
    let Some(error) = payload.error() else { return Ok(None) };
    let text = payload.final_message().unwrap_or_default().to_owned();
    file(options, home, payload, Answer::new(text, Some(error)))
}

/// Notes an error, in case the turn does not get over it.
pub(super) fn note_model_error(options: &HookOptions, home: &Home, payload: &Payload) {
    if let Some(error) = payload.error() {
        let session = options.named_session();
        let error = shorten(&home.masking(None, session.as_deref()).text(error), 4096);
        Turn::update(options, home, payload, |turn| turn.model_error = Some(error));
    }
}

/// Files the error that the last turn did not get over, now that the conversation has moved on.
pub(super) fn turn_given_up(
    options: &HookOptions,
    home: &Home,
    payload: &Payload,
) -> Result<Option<Completed>> {
    let mut error = None;
    Turn::update(options, home, payload, |turn| error = turn.model_error.take());
    match error {
        Some(text) => file(options, home, payload, Answer { text, ok: false }),
        None => Ok(None),
    }
}

/// Files what the last turn left unsaid: its error, or else that it wrote files and gave no answer.
pub(super) fn conversation_ended(
    options: &HookOptions,
    home: &Home,
    payload: &Payload,
) -> Result<Option<Completed>> {
    let mut text = None;
    Turn::update(options, home, payload, |turn| {
        let has_unreported_files = turn.open.take().is_some() && !turn.files.is_empty();
        let no_answer = || {
            format!(
                "[tsuiki: the conversation ended with no answer, after writing {}]",
                work::joined(&turn.files)
            )
        };
        text = turn.model_error.take().or_else(|| has_unreported_files.then(no_answer));
    });
    text.map_or(Ok(None), |text| file(options, home, payload, Answer { text, ok: false }))
}

fn file(
    options: &HookOptions,
    home: &Home,
    payload: &Payload,
    answer: Answer,
) -> Result<Option<Completed>> {
    let turn = Turn::update(options, home, payload, |_| {});
    if !is_wanted(options, payload, turn.as_ref(), answer.ok) {
        return Ok(None);
    }
    let session = options.named_session();
    let stray = Whereabouts::of(home, payload.folder()).route(session.clone()).stray;
    // Cleaned as the store would clean it, so that it can be compared with a stored report.
    let text = match answer.text {
        text if text.contains('\0') => text.replace('\0', "\u{FFFD}"),
        text => text,
    };
    let summary = echo::new_text_for(home, text, session.as_deref());
    if summary.trim().is_empty() {
        return Ok(None);
    }
    // A subagent's files are listed with the turn that started it.
    let files = turn.as_ref().filter(|_| payload.agent_id.is_none()).map(|turn| turn.files.clone());
    let request =
        turn.and_then(|turn| turn.request.or_else(|| Request::of(options, home, payload)));
    let agent = payload.agent_id.as_ref();
    // A stray's own file is not known until `init` has run there.
    let destination = home.destination(None, session.as_deref()).filter(|_| stray.is_none());
    let mut title = task_title(payload, request.as_ref(), destination.as_ref());
    work::describe(
        &mut title.meta,
        Some(payload.sender),
        payload.folder(),
        &files.unwrap_or_default(),
    );
    let report = SpooledReport {
        task: task_id(payload, agent, request.as_ref()),
        register: Some(NewTask { title: title.text, session, target: None }),
        meta: title.meta,
        waits_for: stray.as_ref().map(|stray| stray.folder.clone()),
        ok: answer.ok,
        key: payload.turn_key().map(|turn| short_hash([turn, &summary])),
        unless_last: payload.turn_key().is_none(),
        summary: Some(summary),
        ..SpooledReport::default()
    };
    let hand_in = HandIn::begin(home, report);
    // After an error the work is still to be reported, by the turn that takes it up again.
    if payload.agent_id.is_none() {
        Turn::update(options, home, payload, |turn| {
            turn.open = None;
            if answer.ok {
                turn.end(payload);
            }
        });
    }
    if let Some(stray) = stray {
        return Err(hand_in.give_up(stray.error(home)));
    }
    let host = match Host::open(Some(home.path())) {
        Ok(host) => host,
        Err(error) => return Err(hand_in.give_up(error)),
    };
    hand_in.finish(&host)
}

/// Whether `options` ask for this report. Without `turn` it is unknown whether work was done, and
/// one report too many is better than one too few.
fn is_wanted(
    options: &HookOptions,
    payload: &Payload,
    turn: Option<&Turn>,
    succeeded: bool,
) -> bool {
    if payload.agent_id.is_some() {
        let own_agent = turn.and_then(|turn| turn.own_agent.as_deref());
        let is_internal =
            payload.agent_type().is_some_and(|kind| kind.is_empty() || Some(kind) == own_agent);
        return !is_internal && (options.when == When::Turn || options.subagents);
    }
    options.when == When::Turn || !succeeded || turn.is_none_or(|turn| turn.did_work(payload))
}

/// Each request is one task, and so is each subagent. Where requests are not known, each
/// conversation is.
fn task_id(payload: &Payload, agent: Option<&String>, request: Option<&Request>) -> String {
    let mut id = payload.conversation();
    if let Some(part) = agent.or(request.map(|request| &request.id)) {
        id = format!("{id}-{part}");
    }
    match Label::new(&id) {
        Ok(_) => id,
        Err(_) => format!("{}-{}", payload.sender, short_hash([id.as_str()])),
    }
}

/// The title for the request, else such as "Codex conversation in shop".
fn task_title(payload: &Payload, request: Option<&Request>, destination: Option<&Target>) -> Title {
    let is_subagent = payload.agent_id.is_some();
    let tool = payload.sender.profile().title;
    let fit = |text: &str| shorten(&text.replace('\0', ""), title::MAX_LEN);
    let Some(request) = request.and_then(|request| request.title.as_deref()) else {
        let kind = if is_subagent { "subagent" } else { "conversation" };
        return Title::plain(match payload.cwd.as_deref().and_then(Utf8Path::file_name) {
            Some(project) => fit(&format!("{tool} {kind} in {project}")),
            None => format!("{tool} {kind}"),
        });
    };
    let (request, tool) = match is_subagent {
        true => {
            let kind = payload.agent_type().unwrap_or("Subagent");
            (fit(&format!("{kind}: {request}")), format!("{tool} subagent"))
        }
        false => (request.to_owned(), tool.to_owned()),
    };
    Title::of_request(request, destination, &tool, payload.folder())
}
