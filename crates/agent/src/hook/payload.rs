//! Reading a hook's payload, from whichever tool it comes.
//!
//! The command line of a hook does not name the tool, and some tools run hooks that were installed
//! for another. So every tool's names for events, calls and fields are understood in any payload.

use camino::Utf8PathBuf;
use serde_json::Value;
use tsuiki_host::{Code, Error, Result};

use super::effects::{self, Effect};
use super::{fields, shell};
use crate::Tool;
use crate::tool::{CallKind, Hooks, TurnEnd, id_text, profiles};

/// What a payload says. A field of an unexpected type counts as absent.
pub(super) struct Payload {
    hook_event_name: String,
    pub(super) cwd: Option<Utf8PathBuf>,
    /// The tool's id for the conversation.
    pub(super) session_id: Option<String>,
    /// Set for a subagent.
    pub(super) agent_id: Option<String>,
    last_assistant_message: Option<String>,
    tool_name: Option<String>,
    tool_input: Value,
    /// What each tool read from its own fields, the last in [`Tool::ALL`] first.
    readings: Vec<Reading>,
}

struct Reading {
    tool: Tool,
    turn_end: TurnEnd,
}

pub(super) enum Event {
    BeforeCall,
    TurnEnd,
    Other,
}

impl Payload {
    pub(super) fn parse(json: &[u8]) -> Result<Self> {
        let mut fields = fields::read(json)?;
        let text = |name: &str| fields[name].as_str().map(str::to_owned);
        let Some(hook_event_name) = text("hook_event_name") else {
            let hint = "call this from a hook that `tsuiki setup` wrote";
            return Err(Error::new(Code::RequestInvalid, "the payload names no event", hint));
        };
        let read = |&tool: &Tool| Reading {
            tool,
            turn_end: (tool.profile().hooks.read_turn_end)(&fields),
        };
        Ok(Self {
            hook_event_name,
            cwd: text("cwd").map(Utf8PathBuf::from),
            session_id: id_text(&fields["session_id"]),
            agent_id: id_text(&fields["agent_id"]),
            last_assistant_message: text("last_assistant_message"),
            tool_name: text("tool_name"),
            readings: Tool::ALL.iter().rev().map(read).collect(),
            tool_input: fields["tool_input"].take(),
        })
    }

    pub(super) fn event(&self) -> Event {
        let name = self.hook_event_name.as_str();
        if all_hooks().any(|hooks| hooks.before_call_event == name) {
            Event::BeforeCall
        } else if all_hooks().any(|hooks| hooks.turn_end_events.contains(&name)) {
            Event::TurnEnd
        } else {
            Event::Other
        }
    }

    /// What the tool call would do, as far as its text shows.
    pub(super) fn effects(&self) -> Vec<Effect> {
        let name = self.tool_name.as_deref().unwrap_or_default();
        let Some(call) = all_hooks().flat_map(|hooks| hooks.calls).find(|call| call.name == name)
        else {
            return Vec::new();
        };
        let folder = self.input_text(all_hooks().flat_map(|hooks| hooks.folder_fields));
        let cwd = self.cwd.clone().unwrap_or_default().join(folder.unwrap_or_default());
        match call.kind {
            CallKind::Write => {
                match self.input_text(all_hooks().flat_map(|hooks| hooks.path_fields)) {
                    Some(path) => vec![Effect::Write(cwd.join(shell::expand_tilde(path)))],
                    None => Vec::new(),
                }
            }
            CallKind::Patch { fields } => {
                effects::of_patch(self.input_text(fields).unwrap_or_default(), &cwd).collect()
            }
            CallKind::Shell => {
                shell::effects(self.input_text(&["command"]).unwrap_or_default(), cwd)
            }
        }
    }

    /// The first of `fields` that is a string in the tool call's input.
    fn input_text(&self, fields: impl IntoIterator<Item = &'static &'static str>) -> Option<&str> {
        fields.into_iter().find_map(|field| self.tool_input[field].as_str())
    }

    /// The turn's final message, unless it is empty. It is cleaned as the store would clean it, so
    /// that it can be compared with a stored report.
    pub(super) fn final_message(&self) -> Option<String> {
        let text = match &self.last_assistant_message {
            Some(text) => text,
            None => self.turn_ends().find_map(|end| end.message.as_ref())?,
        };
        let text = text.trim_start_matches('\u{FEFF}').replace('\0', "\u{FFFD}");
        let is_placeholder = all_hooks().any(|hooks| hooks.empty_message == Some(text.trim()));
        if text.trim().is_empty() || is_placeholder { None } else { Some(text) }
    }

    /// The tool whose turn ended.
    pub(super) fn sender(&self) -> Tool {
        let reading = self.readings.iter().find(|reading| reading.turn_end.recognized);
        reading.expect("the first tool recognizes every payload").tool
    }

    /// What tells this turn from the conversation's others, if the tool says.
    pub(super) fn turn(&self) -> Option<&str> {
        let id = self.turn_ends().find_map(|end| end.id.as_deref());
        let stamp = self.turn_ends().find_map(|end| end.stamp.as_deref());
        id.or(stamp)
    }

    fn turn_ends(&self) -> impl Iterator<Item = &TurnEnd> {
        self.readings.iter().map(|reading| &reading.turn_end)
    }
}

/// Every tool's hooks, the last in [`Tool::ALL`] first.
fn all_hooks() -> impl Iterator<Item = &'static Hooks> {
    profiles().rev().map(|profile| &profile.hooks)
}
