//! Claude Code.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::{
    Answer, Call, CallKind, Hooks, Instructions, JsonValues, Profile, TurnEnd, Usage, id_text,
    total,
};
use crate::variable;

pub(super) const PROFILE: Profile = Profile {
    title: "Claude Code",
    folder: ".claude",
    moved_user_folder: || variable("CLAUDE_CONFIG_DIR").map(Utf8PathBuf::from),
    hooks: Hooks {
        settings_file: "settings.json",
        activation_hint: "restart Claude Code; `--bare` skips all hooks",
        uses_powershell: false,
        before_call_event: "PreToolUse",
        turn_end_events: &["Stop", "SubagentStop"],
        calls: &[
            Call { name: "Write", kind: CallKind::Write },
            Call { name: "Edit", kind: CallKind::Write },
            Call { name: "MultiEdit", kind: CallKind::Write },
            Call { name: "NotebookEdit", kind: CallKind::Write },
            Call { name: "Bash", kind: CallKind::Shell },
            Call { name: "PowerShell", kind: CallKind::Shell },
        ],
        path_fields: &["file_path", "notebook_path"],
        folder_fields: &[],
        empty_message: None,
        turn_fields: &["prompt_id"],
        read_turn_end,
    },
    instructions: Instructions {
        project_files: &["CLAUDE.md", "CLAUDE.local.md"],
        project_config: &[
            ".claude/CLAUDE.md",
            ".claude/rules",
            ".claude/skills",
            ".claude/commands",
            ".claude/agents",
        ],
        user_files: &["CLAUDE.md"],
        user_folders: &["rules", "skills", "commands", "agents"],
        memory_folders,
    },
    final_answer,
    usage,
};

fn read_turn_end(payload: &Value) -> TurnEnd {
    // The other tools copied this one's payloads, so any that they do not recognize is its own.
    TurnEnd { recognized: true, id: id_text(&payload["prompt_id"]), ..TurnEnd::default() }
}

/// Each project has one.
fn memory_folders(user_folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    match user_folder.join("projects").read_dir_utf8() {
        Ok(projects) => projects.flatten().map(|project| project.path().join("memory")).collect(),
        Err(_) => Vec::new(),
    }
}

/// The last value of type `result` has the message, or what went wrong.
fn final_answer(values: JsonValues<'_>) -> Option<Answer> {
    let result = values.filter(|value| value["type"] == "result").last()?;
    let error_kind = result["subtype"].as_str().filter(|kind| kind.starts_with("error"));

    let mut lines = Vec::new();
    lines.extend(result["result"].as_str());
    lines.extend(error_kind);
    if let Some(errors) = result["errors"].as_array() {
        lines.extend(errors.iter().filter_map(Value::as_str));
    }
    Some(Answer { text: lines.join("\n"), ok: error_kind.is_none() && result["is_error"] != true })
}

fn usage(value: &Value) -> Option<Usage> {
    let kinds =
        ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
    (value["type"] == "result").then(|| Usage {
        dollars: value["total_cost_usd"].as_f64(),
        tokens: total(kinds.map(|kind| &value["usage"][kind])),
        milliseconds: value["duration_ms"].as_f64(),
    })
}
