//! A conversation with Claude Code, as tsuiki's hooks see it.

use std::process::Command;

use serde_json::{Value, json};

use crate::project::SESSION;
use crate::{Project, Reply, Scene};

/// Fires the hooks of one conversation, and panics if one of them fails or denies a call.
#[derive(Debug)]
pub struct Conversation {
    project: Project,
    id: String,
    turn: String,
}

/// A tool call, as the fields that the hooks before and after it are given.
#[derive(Debug)]
pub struct ToolCall(pub Value);

impl Conversation {
    #[track_caller]
    pub(crate) fn start(project: Project) -> Self {
        let mut conversation = Self { id: project.new_id("chat"), turn: String::new(), project };
        conversation.start_turn();
        conversation
    }

    /// The person types a new request.
    #[track_caller]
    pub fn start_turn(&mut self) {
        self.turn = self.project.new_id("turn");
        self.fire("UserPromptSubmit", &json!({"prompt": "Fix the parser"}));
    }

    /// The hook, ready to start.
    pub fn hook(&self) -> Command {
        self.project.command(&format!("hook --tool claude --session {SESSION} --when work"))
    }

    /// What the hook reads at `event`: `fields`, and those that every event has.
    pub fn payload(&self, event: &str, fields: &Value) -> String {
        let mut payload = fields.clone();
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.id.as_str().into();
        payload["prompt_id"] = self.turn.as_str().into();
        payload["cwd"] = self.project.folder().as_str().into();
        payload.to_string()
    }

    #[track_caller]
    fn fire(&self, event: &str, fields: &Value) -> Reply {
        Scene::feed(self.hook(), self.payload(event, fields)).exited(0)
    }

    /// A call of `tool` for which no hook has fired yet.
    pub fn new_call(&self, tool: &str, input: Value) -> ToolCall {
        let id = self.project.new_id("call");
        ToolCall(json!({"tool_name": tool, "tool_input": input, "tool_use_id": id}))
    }

    /// A shell command that may write anything, though its text shows no write.
    pub fn new_script(&self) -> ToolCall {
        self.new_call("Bash", json!({"command": "sh script.sh"}))
    }

    /// Fires the hook before `call`.
    #[track_caller]
    pub fn before(&self, call: &ToolCall) -> Reply {
        self.fire("PreToolUse", &call.0)
    }

    /// Fires the hook after `call`. The model is told its standard output.
    #[track_caller]
    pub fn after(&self, call: &ToolCall) -> Reply {
        self.fire("PostToolUse", &call.0)
    }

    /// As [`Self::after`], but the hook is killed at the step `point`.
    #[track_caller]
    pub fn after_killed_at(&self, call: &ToolCall, point: &str) {
        let mut hook = self.hook();
        hook.env("TSUIKI_FAULT", format!("{point}=kill"));
        Scene::feed(hook, self.payload("PostToolUse", &call.0)).exited(crate::faults::KILLED);
    }

    /// The agent runs a script, and `work` happens between its two hooks.
    #[track_caller]
    pub fn script<T>(&self, work: impl FnOnce() -> T) -> Reply {
        let call = self.new_script();
        self.before(&call);
        work();
        self.after(&call)
    }

    /// Ends the turn with a final message.
    #[track_caller]
    pub fn answer(&self, text: &str) -> Reply {
        self.fire("Stop", &json!({"last_assistant_message": text}))
    }

    /// Runs a script that changes nothing, so that the turn counts as work, and then answers.
    #[track_caller]
    pub fn work_and_answer(&self, text: &str) -> Reply {
        self.script(|| ());
        self.answer(text)
    }
}
