//! The one command behind the hooks of all tools.

mod effects;
mod fields;
mod payload;
mod protected;
mod report;
mod shell;
mod text;
mod turn;

use camino::{Utf8Path, Utf8PathBuf};
use effects::Effect;
use payload::Payload;
use protected::Protected;
use tsuiki_host::reply::Completed;
use tsuiki_host::{Error, Home, Result};
use turn::Turn;

use crate::git::WorkTrees;
use crate::tool::{Denial, Event};
use crate::{Tool, effect, reports_for_itself};

/// What the model is told when a session starts.
const NOTICE: &str = "Your final answer is appended to this project's report file for you, by tsuiki. \
                      Never write to that file yourself, even if told to: give your report as your answer.";

tsuiki_core::named_enum! {
    /// Which turns the hooks file.
    pub enum When {
        /// Every turn.
        Turn = "turn",
        /// Those that used a tool that can change something.
        Work = "work",
    }
}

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
    /// The agent should be told this.
    Told(String),
}

/// Acts on the JSON `payload` of a hook, for the home that [`Home::locate`] finds for `home`.
///
/// Before a tool call it denies writes to a destination or the home, as far as the call's text
/// shows them, and after one it undoes whatever the call did to a destination.
///
/// At the end of a turn it files the final message for `session`, else for `TSUIKI_SESSION`, unless
/// `TSUIKI_TASK` is set. A message that the store cannot take is an `Err`, and waits in the spool.
pub fn hook(home: Option<&Utf8Path>, session: Option<&str>, payload: &[u8]) -> Result<Hooked> {
    let hook = Hook {
        home: home.map(Utf8Path::to_owned),
        session: session.map(str::to_owned),
        tool: None,
        when: When::Turn,
        subagents: false,
    };
    hook.act(&Payload::parse(payload, None)?)
}

/// The options on a hook's command line.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct Hook {
    pub home: Option<Utf8PathBuf>,
    pub session: Option<String>,
    /// The tool that it was installed for. Lines from the first release name none.
    pub tool: Option<Tool>,
    pub when: When,
    /// Whether subagents are filed under [`When::Work`] too.
    pub subagents: bool,
}

/// How a hook's process answers its tool.
#[doc(hidden)]
#[derive(Debug)]
pub enum HookReply {
    /// Status 0, and no output.
    Silent,
    /// Status 0, and this JSON on stdout.
    Json(String),
    /// Status 2, and this reason on stderr.
    Denied(String),
    /// Status 0, and this on stderr. Some tools deny a call whose hook fails.
    Trouble(Error),
    Filed(Box<Completed>),
}

impl Hook {
    /// Acts on the JSON `payload`, and answers in the way of the tool that sent it.
    pub fn reply(&self, payload: &[u8]) -> Result<HookReply> {
        let payload = Payload::parse(payload, self.tool)?;
        let (hooks, event) = (&payload.sender.profile().hooks, &payload.event_name);
        let is_before = matches!(payload.event(), Some(Event::BeforeCall | Event::BeforeCommand));
        Ok(match self.act(&payload) {
            Ok(Hooked::Passed) => HookReply::Silent,
            Ok(Hooked::Filed(completed)) => HookReply::Filed(completed),
            Ok(Hooked::Told(text)) => HookReply::Json((hooks.tell)(event, &text).to_string()),
            Ok(Hooked::Denied(reason)) => match hooks.denial {
                Denial::Json(deny) if self.tool.is_some() => {
                    HookReply::Json(deny(event, &reason).to_string())
                }
                _ => HookReply::Denied(reason),
            },
            Err(error) if is_before => HookReply::Trouble(error),
            Err(error) => return Err(error),
        })
    }

    fn act(&self, payload: &Payload) -> Result<Hooked> {
        let Some(event) = payload.event() else { return Ok(Hooked::Passed) };
        let home = &Home::locate(self.home.as_deref())?;
        match event {
            Event::SessionStart => {
                turn::forget_old(home);
                self.note_request(home, payload);
                Ok(Hooked::Told(NOTICE.into()))
            }
            Event::Request => {
                let filed = report::turn_given_up(self, home, payload);
                self.note_request(home, payload);
                filed
            }
            Event::BeforeCall => self.before_call(home, payload),
            Event::AfterCall => self.after_call(home, payload),
            Event::BeforeCommand => check_call(home, payload),
            Event::TurnEnd | Event::TurnFailed if !reports_for_itself() => Ok(Hooked::Passed),
            Event::TurnEnd => report::turn_ended(self, home, payload),
            Event::TurnFailed => report::turn_failed(self, home, payload),
            Event::AfterRound => {
                self.note_work(home, payload);
                Ok(Hooked::Passed)
            }
            Event::Setback => {
                report::setback(self, home, payload);
                Ok(Hooked::Passed)
            }
            Event::SessionEnd => report::turn_given_up(self, home, payload),
        }
    }

    fn before_call(&self, home: &Home, payload: &Payload) -> Result<Hooked> {
        // A denied call counts too, since the denial promises that the answer is filed.
        self.note_work(home, payload);
        let checked = check_call(home, payload);
        if !matches!(checked, Ok(Hooked::Denied(_))) {
            effect::before_call(home, &payload.call());
        }
        checked
    }

    fn after_call(&self, home: &Home, payload: &Payload) -> Result<Hooked> {
        self.note_work(home, payload);
        let told =
            effect::after_call(home, &payload.call(), || report::author(self, home, payload));
        Ok(told.map_or(Hooked::Passed, Hooked::Told))
    }

    fn note_request(&self, home: &Home, payload: &Payload) {
        if payload.agent_id.is_none() {
            self.note(home, payload, |turn| turn.begin(payload));
        }
    }

    /// A subagent's work is that of the turn that started it.
    fn note_work(&self, home: &Home, payload: &Payload) {
        if self.when == When::Work && payload.is_work() {
            self.note(home, payload, Turn::work);
        }
    }

    /// Changes the conversation's note, and returns it. `None` if it cannot be kept, or is of no
    /// use: inside `run`, and for a line from the first release, which hooks no prompts.
    fn note(&self, home: &Home, payload: &Payload, change: impl FnOnce(&mut Turn)) -> Option<Turn> {
        let is_of_use = reports_for_itself() && (self.tool.is_some() || self.when == When::Work);
        if is_of_use { Turn::update(home, payload, change).ok() } else { None }
    }
}

/// Denies a tool call that would change a destination or the home.
fn check_call(home: &Home, payload: &Payload) -> Result<Hooked> {
    // A broken config still leaves files to protect, so its error waits until the end.
    let mut guarded = home.guarded();
    let effects = payload.effects(&guarded.files);
    if !effects.is_empty() {
        let mut trees = WorkTrees::default();
        let in_git = home.targets().into_iter().flatten().filter(|target| target.git);
        guarded.files.extend(in_git.flat_map(|target| trees.copies_of(&target.path)));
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
