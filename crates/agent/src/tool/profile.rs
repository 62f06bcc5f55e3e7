//! What the rest of the crate needs to know about a tool.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

/// All that is particular to one tool.
pub(crate) struct Profile {
    /// Its name as people write it.
    pub(crate) title: &'static str,
    /// The name of its folder, in a project and in the user's home folder.
    pub(crate) folder: &'static str,
    /// Its folder for the user, if an environment variable has moved that.
    pub(crate) moved_user_folder: fn() -> Option<Utf8PathBuf>,
    pub(crate) hooks: Hooks,
    pub(crate) instructions: Instructions,
    /// Finds the final message in what the tool printed under `run`.
    pub(crate) final_answer: fn(JsonValues<'_>) -> Option<Answer>,
    /// What one value of that output says the run has used so far, if it says so.
    pub(crate) usage: fn(&Value) -> Option<Usage>,
}

/// How a tool's hooks are installed, and what it sends to them.
pub(crate) struct Hooks {
    /// The file in the tool's folder that lists them.
    pub(crate) settings_file: &'static str,
    /// What the user must do before new hooks run.
    pub(crate) activation_hint: &'static str,
    /// Whether PowerShell runs a hook's command line on Windows.
    pub(crate) uses_powershell: bool,
    /// The event before a tool call.
    pub(crate) before_call_event: &'static str,
    /// The events at the end of a turn.
    pub(crate) turn_end_events: &'static [&'static str],
    /// The tool calls that can change a file.
    pub(crate) calls: &'static [Call],
    /// The fields of a call's input that name the file to write.
    pub(crate) path_fields: &'static [&'static str],
    /// The fields of a call's input that name the folder to work in.
    pub(crate) folder_fields: &'static [&'static str],
    /// What the tool sends in place of an empty final message.
    pub(crate) empty_message: Option<&'static str>,
    /// The fields of a payload that only this tool has.
    pub(crate) turn_fields: &'static [&'static str],
    /// Reads those.
    pub(crate) read_turn_end: fn(&Value) -> TurnEnd,
}

/// A tool call, by its `tool_name` in a payload.
pub(crate) struct Call {
    pub(crate) name: &'static str,
    pub(crate) kind: CallKind,
}

#[derive(Clone, Copy)]
pub(crate) enum CallKind {
    /// Writes or edits one file.
    Write,
    /// Applies the patch in the first of these fields that its input has.
    Patch { fields: &'static [&'static str] },
    /// Runs the `command` of its input in a shell.
    Shell,
}

/// What a tool's own fields in a payload say about the turn that ended.
#[derive(Default)]
pub(crate) struct TurnEnd {
    /// Whether the payload looks like one of this tool's.
    pub(crate) recognized: bool,
    /// The final message, if the tool does not put it in `last_assistant_message`.
    pub(crate) message: Option<String>,
    /// The tool's id for the turn.
    pub(crate) id: Option<String>,
    /// Other text that tells this turn from the conversation's others, for want of an id.
    pub(crate) stamp: Option<String>,
}

/// An id in a payload, which may be a string or a number.
pub(crate) fn id_text(field: &Value) -> Option<String> {
    match field {
        Value::String(id) => Some(id.clone()),
        Value::Number(id) => Some(id.to_string()),
        _ => None,
    }
}

/// Where a tool finds the instructions that it reads unasked.
pub(crate) struct Instructions {
    /// Files directly in a project, or in a folder above or below it.
    pub(crate) project_files: &'static [&'static str],
    /// Files and folders inside the hidden folders there.
    pub(crate) project_config: &'static [&'static str],
    /// Files in the tool's folder for the user.
    pub(crate) user_files: &'static [&'static str],
    /// Folders in the tool's folder for the user.
    pub(crate) user_folders: &'static [&'static str],
    /// The folders with an agent's own notes, given the tool's folder for the user.
    pub(crate) memory_folders: fn(&Utf8Path) -> Vec<Utf8PathBuf>,
}

/// The JSON values in a tool's output, in order.
pub(crate) type JsonValues<'a> = &'a mut dyn Iterator<Item = Value>;

/// What a run used, as far as its tool reports it.
#[derive(Default)]
pub(crate) struct Usage {
    pub(crate) dollars: Option<f64>,
    /// Input, cached or not, and output.
    pub(crate) tokens: Option<i64>,
    pub(crate) milliseconds: Option<f64>,
}

/// The total of those `counts` that are there, if any is.
pub(crate) fn total<'a>(counts: impl IntoIterator<Item = &'a Value>) -> Option<i64> {
    counts.into_iter().filter_map(Value::as_i64).reduce(i64::saturating_add)
}

/// A tool's final message.
#[derive(Debug, PartialEq)]
pub(crate) struct Answer {
    pub(crate) text: String,
    /// False if the tool says that it failed.
    pub(crate) ok: bool,
}

impl Answer {
    /// A message, followed by the error that ended the turn unless that is null.
    pub(super) fn new(mut text: String, error: &Value) -> Self {
        if error.is_null() {
            return Self { text, ok: true };
        }
        if !text.is_empty() {
            text += "\n\n";
        }
        match error["message"].as_str().or(error.as_str()) {
            Some(message) => text += message,
            None => text += &error.to_string(),
        }
        Self { text, ok: false }
    }
}
