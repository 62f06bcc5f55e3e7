//! The one command behind the hooks of all three tools.

mod effects;
mod protected;
mod shell;
mod text;

use camino::{Utf8Path, Utf8PathBuf};
use effects::Effect;
use protected::Protected;
use serde::Deserialize;
use serde_json::Value;
use tsuiki_host::reply::Completed;
use tsuiki_host::request::{AddTask, Complete, Log};
use tsuiki_host::{Code, Error, Home, Host, Result, input};

use crate::{Tool, fingerprint, reports_for_itself, session_or_inherited, shorten};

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

/// The fields of all three tools' payloads that matter. They add others often.
#[derive(Deserialize)]
struct Payload {
    hook_event_name: String,
    cwd: Option<Utf8PathBuf>,
    session_id: Option<String>,
    agent_id: Option<String>,
    turn_id: Option<String>,
    prompt_id: Option<String>,
    prompt: Option<String>,
    timestamp: Option<Value>,
    stop_hook_active: Option<bool>,
    last_assistant_message: Option<String>,
    prompt_response: Option<String>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: Value,
}

/// Acts on the JSON `payload` of a hook, for the home that [`Home::locate`] finds for `home`.
///
/// Before a tool call it denies writes to a destination or the home, as far as the call's text
/// shows them. At the end of a turn it files the final message for `session`, else for
/// `TSUIKI_SESSION`, unless `TSUIKI_TASK` is set.
pub fn hook(home: Option<&Utf8Path>, session: Option<&str>, payload: &[u8]) -> Result<Hooked> {
    let payload: Payload = input::parse(payload)?;
    match payload.hook_event_name.as_str() {
        "PreToolUse" | "BeforeTool" => payload.judge(&Home::locate(home)?),
        "Stop" | "SubagentStop" | "AfterAgent" if reports_for_itself() => match payload.message() {
            Some(text) => payload.file(&Host::open(home)?, session_or_inherited(session), &text),
            None => Ok(Hooked::Passed),
        },
        _ => Ok(Hooked::Passed),
    }
}

impl Payload {
    fn judge(&self, home: &Home) -> Result<Hooked> {
        // A broken config still leaves the home to protect.
        let targets = home.targets();
        let protected = Protected::new(home, targets.as_deref().unwrap_or_default());
        match self.effects().iter().find_map(|effect| protected.objection(effect)) {
            Some(objection) => Ok(Hooked::Denied(format!(
                "Blocked by tsuiki: {objection} Do not try another way. Just give your report as \
                 your final answer: it is appended to the report file for you."
            ))),
            None => targets.map(|_| Hooked::Passed),
        }
    }

    fn effects(&self) -> Vec<Effect> {
        let input = &self.tool_input;
        let field = |names: &[&str]| names.iter().find_map(|name| input[name].as_str());
        let cwd = self
            .cwd
            .clone()
            .unwrap_or_default()
            .join(field(&["dir_path", "workdir"]).unwrap_or_default());
        match self.tool_name.as_deref().unwrap_or_default() {
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "write_file" | "replace" => {
                let path = field(&["file_path", "notebook_path"]);
                Vec::from_iter(path.map(|path| Effect::Write(cwd.join(shell::expand_tilde(path)))))
            }
            "apply_patch" => {
                effects::of_patch(field(&["command", "input"]).unwrap_or_default(), &cwd).collect()
            }
            "Bash" | "PowerShell" | "run_shell_command" => {
                shell::effects(field(&["command"]).unwrap_or_default(), cwd)
            }
            _ => Vec::new(),
        }
    }

    /// As the store will have it, so that the two can be compared.
    fn message(&self) -> Option<String> {
        let text = self.last_assistant_message.as_deref().or(self.prompt_response.as_deref())?;
        let text = text.trim_start_matches('\u{FEFF}').replace('\0', "\u{FFFD}");
        Some(text).filter(|text| !matches!(text.trim(), "" | "[no response text]"))
    }

    fn tool(&self) -> Tool {
        match (self.hook_event_name.as_str(), &self.turn_id) {
            ("AfterAgent", _) => Tool::Gemini,
            (_, Some(_)) => Tool::Codex,
            (_, None) => Tool::Claude,
        }
    }

    /// What tells this turn from the conversation's others, if the tool says.
    fn turn(&self) -> Option<String> {
        // Gemini has no id for a turn, and stamps it anew when a hook has made it go on.
        let stamp = self.timestamp.as_ref().filter(|_| self.stop_hook_active != Some(true));
        let stamped = || Some(format!("{} {}", stamp?, self.prompt.as_deref().unwrap_or_default()));
        self.turn_id.clone().or_else(|| self.prompt_id.clone()).or_else(stamped)
    }

    fn file(&self, host: &Host, session: Option<String>, text: &str) -> Result<Hooked> {
        let conversation = self.session_id.as_deref().ok_or_else(|| {
            let hint = "call this from a hook that `tsuiki setup` wrote";
            Error::new(Code::RequestInvalid, "the payload has no session_id", hint)
        })?;
        let (tool, agent) = (self.tool(), self.agent_id.as_deref());
        let id =
            [tool.as_str(), conversation].into_iter().chain(agent).collect::<Vec<_>>().join("-");

        let (mut latest, mut last) = (Log::default(), None);
        (latest.task, latest.n) = (Some(id.clone()), Some(1));
        let known = host.log(&latest, |record| {
            last = Some(record);
            Ok::<_, Error>(())
        });
        if known.is_err() {
            let kind = if agent.is_some() { "subagent" } else { "conversation" };
            let project = self.cwd.as_deref().and_then(Utf8Path::file_name);
            let place = project.map(|name| format!(" in {name}")).unwrap_or_default();
            let mut task = AddTask::new(shorten(&format!("{} {kind}{place}", tool.title()), 200));
            (task.id, task.session) = (Some(id.clone()), session);
            host.add_task(&task)?;
        }
        let turn = match (self.turn(), last) {
            (Some(turn), _) => turn,
            // With nothing to tell turns by, only the words just filed count as a repeat.
            (None, Some(last)) if last.body.as_deref() == Some(text) => return Ok(Hooked::Passed),
            (None, last) => {
                format!("after {:?}", last.and_then(|last| last.report.id).map(|id| id.0))
            }
        };
        let mut done = Complete::new(id).summary(text);
        (done.key, done.only_copy) = (Some(fingerprint([turn.as_str(), text])), true);
        Ok(Hooked::Filed(host.complete(&done)?.into()))
    }
}
