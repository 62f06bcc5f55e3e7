//! Gemini CLI.

use camino::Utf8PathBuf;
use serde_json::Value;

use super::{
    Answer, Call, CallKind, Hooks, Instructions, JsonValues, Profile, TurnEnd, Usage, total,
};
use crate::variable;

const FOLDER: &str = ".gemini";
const TURN_END_EVENT: &str = "AfterAgent";

pub(super) const PROFILE: Profile = Profile {
    title: "Gemini CLI",
    folder: FOLDER,
    moved_user_folder: || Some(Utf8PathBuf::from(variable("GEMINI_CLI_HOME")?).join(FOLDER)),
    hooks: Hooks {
        settings_file: "settings.json",
        activation_hint: "start Gemini CLI and trust this folder and its hooks; \
                          until then they do not run",
        uses_powershell: true,
        before_call_event: "BeforeTool",
        turn_end_events: &[TURN_END_EVENT],
        calls: &[
            Call { name: "write_file", kind: CallKind::Write },
            Call { name: "replace", kind: CallKind::Write },
            Call { name: "run_shell_command", kind: CallKind::Shell },
        ],
        path_fields: &["file_path"],
        folder_fields: &["dir_path"],
        empty_message: Some("[no response text]"),
        turn_fields: &["prompt", "prompt_response", "timestamp", "stop_hook_active"],
        read_turn_end,
    },
    instructions: Instructions {
        project_files: &["GEMINI.md"],
        project_config: &[
            ".gemini/GEMINI.md",
            ".gemini/skills",
            ".gemini/commands",
            ".gemini/system.md",
        ],
        user_files: &["GEMINI.md", "system.md"],
        user_folders: &["skills", "commands"],
        memory_folders: |_| Vec::new(),
    },
    final_answer,
    usage,
};

fn read_turn_end(payload: &Value) -> TurnEnd {
    // A turn has no id, so its time and prompt stand in. A turn that a hook made go on has a new
    // time, which would make it pass for another turn.
    let time = &payload["timestamp"];
    let has_own_time = !time.is_null() && payload["stop_hook_active"] != true;
    let prompt = payload["prompt"].as_str().unwrap_or_default();
    TurnEnd {
        recognized: payload["hook_event_name"] == TURN_END_EVENT,
        message: payload["prompt_response"].as_str().map(str::to_owned),
        id: None,
        stamp: has_own_time.then(|| format!("{time} {prompt}")),
    }
}

/// Reads both formats: `json` is one object with no type, and `stream-json` has typed events.
fn final_answer(values: JsonValues<'_>) -> Option<Answer> {
    let mut streamed = String::new();
    let mut answer = None;
    for value in values {
        let response = value["response"].as_str();
        let error = &value["error"];
        match value["type"].as_str() {
            None if response.is_some() || !error.is_null() => {
                answer = Some(Answer::new(response.unwrap_or_default().to_owned(), error));
            }
            Some("message") if value["role"] == "assistant" => {
                streamed += value["content"].as_str().unwrap_or_default();
            }
            // What was said before a tool call is not the final message.
            Some("tool_use") => streamed.clear(),
            Some("result") => {
                let mut result = Answer::new(std::mem::take(&mut streamed), error);
                if value["status"] == "error" {
                    result.ok = false;
                }
                answer = Some(result);
            }
            _ => {}
        }
    }
    answer
}

/// `stream-json` has totals, and `json` only the tokens of each model.
fn usage(value: &Value) -> Option<Usage> {
    let stats = value.get("stats")?;
    let by_model =
        || total(stats["models"].as_object()?.values().map(|model| &model["tokens"]["total"]));
    Some(Usage {
        dollars: None,
        tokens: stats["total_tokens"].as_i64().or_else(by_model),
        milliseconds: stats["duration_ms"].as_f64(),
    })
}
