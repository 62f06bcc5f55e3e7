//! Codex.

use camino::Utf8PathBuf;
use serde_json::Value;

use super::{
    Answer, Call, CallKind, Hooks, Instructions, JsonValues, Profile, TurnEnd, Usage, id_text,
    total,
};
use crate::variable;

pub(super) const PROFILE: Profile = Profile {
    title: "Codex",
    folder: ".codex",
    moved_user_folder: || variable("CODEX_HOME").map(Utf8PathBuf::from),
    hooks: Hooks {
        settings_file: "hooks.json",
        activation_hint: "start Codex and trust the new hooks under /hooks; \
                          until then they do not run",
        uses_powershell: true,
        before_call_event: "PreToolUse",
        turn_end_events: &["Stop", "SubagentStop"],
        calls: &[
            Call { name: "apply_patch", kind: CallKind::Patch { fields: &["command", "input"] } },
            Call { name: "Bash", kind: CallKind::Shell },
        ],
        path_fields: &[],
        folder_fields: &["workdir"],
        empty_message: None,
        turn_fields: &["turn_id"],
        read_turn_end,
    },
    instructions: Instructions {
        project_files: &["AGENTS.md", "AGENTS.override.md"],
        project_config: &[".agents/skills", ".codex/prompts", ".codex/skills"],
        user_files: &["AGENTS.md", "AGENTS.override.md"],
        user_folders: &["prompts", "skills"],
        memory_folders: |user_folder| vec![user_folder.join("memories")],
    },
    final_answer,
    usage,
};

fn read_turn_end(payload: &Value) -> TurnEnd {
    let id = id_text(&payload["turn_id"]);
    TurnEnd { recognized: id.is_some(), id, ..TurnEnd::default() }
}

/// The output is a stream of events, of which the last `agent_message` is the final message.
fn final_answer(events: JsonValues<'_>) -> Option<Answer> {
    let mut message = None;
    let mut turn_ended = false;
    let mut error = Value::from("The turn did not end.");
    for event in events {
        match event["type"].as_str() {
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                message = event["item"]["text"].as_str().map(str::to_owned);
            }
            Some("turn.completed") => {
                turn_ended = true;
                error = Value::Null;
            }
            Some("turn.failed") => {
                turn_ended = true;
                error = event.get("error").cloned().unwrap_or_else(|| "The turn failed.".into());
            }
            Some("error") if !turn_ended => error = event,
            _ => {}
        }
    }
    if message.is_none() && !turn_ended {
        return None;
    }
    Some(Answer::new(message.unwrap_or_default(), &error))
}

/// Its `input_tokens` include the cached ones.
fn usage(event: &Value) -> Option<Usage> {
    let tokens = total(["input_tokens", "output_tokens"].map(|kind| &event["usage"][kind]));
    (event["type"] == "turn.completed").then(|| Usage { tokens, ..Usage::default() })
}
