//! Finding the final message in a tool's JSON output.

use serde_json::Value;
use tsuiki_host::input::mend_surrogates;

use crate::Tool;

#[derive(Debug, PartialEq)]
pub(super) struct Answer {
    pub(super) text: String,
    /// False if the tool says that it failed.
    pub(super) ok: bool,
}

pub(super) fn answer(tool: Option<Tool>, output: String, warnings: &mut Vec<String>) -> Answer {
    if let Some(tool) = tool.filter(|_| !output.trim().is_empty()) {
        let json = mend_surrogates(output.as_str().into());
        let found = match tool {
            Tool::Claude => claude(values(&json)),
            Tool::Codex => codex(values(&json)),
            Tool::Gemini => gemini(values(&json)),
        };
        match found {
            Some(answer) => return answer,
            None => warnings.push(format!(
                "the output has no final message in the JSON of {}, so all of it is the report",
                tool.title()
            )),
        }
    }
    Answer { text: output, ok: true }
}

/// The JSON values that start a line, with arrays opened. Tools print notices between them.
fn values(mut rest: &str) -> impl Iterator<Item = Value> {
    let values = std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start();
            if rest.starts_with(['{', '[']) {
                let mut stream = serde_json::Deserializer::from_str(rest).into_iter();
                if let Some(Ok(value)) = stream.next() {
                    rest = &rest[stream.byte_offset()..];
                    return Some(match value {
                        Value::Array(values) => values,
                        value => vec![value],
                    });
                }
            }
            rest = rest.split_once('\n')?.1;
        }
    });
    values.flatten()
}

fn claude(values: impl Iterator<Item = Value>) -> Option<Answer> {
    let last = values.filter(|value| value["type"] == "result").last()?;
    let kind = last["subtype"].as_str().filter(|kind| kind.starts_with("error"));
    let errors = last["errors"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let parts: Vec<_> = last["result"].as_str().into_iter().chain(kind).chain(errors).collect();
    Some(Answer { text: parts.join("\n"), ok: kind.is_none() && last["is_error"] != true })
}

fn codex(values: impl Iterator<Item = Value>) -> Option<Answer> {
    let (mut message, mut ended_turn) = (None, false);
    let mut error = Value::from("The turn did not end.");
    for mut value in values {
        match value["type"].as_str() {
            Some("item.completed") if value["item"]["type"] == "agent_message" => {
                message = value["item"]["text"].as_str().map(str::to_owned);
            }
            Some("turn.completed") => (error, ended_turn) = (Value::Null, true),
            Some("turn.failed") => {
                (error, ended_turn) =
                    (value.get_mut("error").map_or("The turn failed.".into(), Value::take), true)
            }
            Some("error") if !ended_turn => error = value,
            _ => {}
        }
    }
    (message.is_some() || ended_turn).then(|| ended(message.unwrap_or_default(), &error))
}

fn gemini(values: impl Iterator<Item = Value>) -> Option<Answer> {
    let (mut streamed, mut answer) = (String::new(), None);
    for value in values {
        let (response, error) = (value["response"].as_str(), &value["error"]);
        match value["type"].as_str() {
            None if response.is_some() || !error.is_null() => {
                answer = Some(ended(response.unwrap_or_default().to_owned(), error));
            }
            // The rest is `stream-json`.
            Some("message") if value["role"] == "assistant" => {
                streamed.extend(value["content"].as_str())
            }
            Some("tool_use") => streamed.clear(),
            Some("result") => {
                let Answer { text, ok } = ended(std::mem::take(&mut streamed), error);
                answer = Some(Answer { text, ok: ok && value["status"] != "error" });
            }
            _ => {}
        }
    }
    answer
}

/// A message, followed by the error that ended the turn unless that is null.
fn ended(mut text: String, error: &Value) -> Answer {
    if !error.is_null() {
        text.extend((!text.is_empty()).then_some("\n\n"));
        text += &error["message"]
            .as_str()
            .or(error.as_str())
            .map_or_else(|| error.to_string(), str::to_owned);
    }
    Answer { text, ok: error.is_null() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Tool::{Claude, Codex, Gemini};

    #[test]
    fn each_tools_output_gives_its_final_message_and_outcome() {
        let said = |text| {
            format!(
                r#"{{"type":"item.completed","item":{{"type":"agent_message","text":"{text}"}}}}"#
            )
        };
        let result =
            r#"{"type":"result","subtype":"success","is_error":false,"result":"完了\ud83d"}"#;
        for (tool, output, text, ok) in [
            (Claude, result.to_owned(), "完了\u{FFFD}", true),
            (
                Claude,
                format!("[notice]\r\n{{\"type\":\"system\"}}\r\n{{\"cut\":\n{result}\r\n"),
                "完了\u{FFFD}",
                true,
            ),
            (Claude, format!("[{{}},{result}]"), "完了\u{FFFD}", true),
            (Claude, result.replace("false", "true"), "完了\u{FFFD}", false),
            (
                Claude,
                r#"{"type":"result","subtype":"error_max_turns","errors":["Stopped"]}"#.into(),
                "error_max_turns\nStopped",
                false,
            ),
            (
                Codex,
                format!("{}\n{}\n{{\"type\":\"turn.completed\"}}", said("Looking"), said("Done")),
                "Done",
                true,
            ),
            (
                Codex,
                format!(
                    "{}\n{}",
                    said("Looking"),
                    r#"{"type":"turn.failed","error":{"message":"Quota"}}"#
                ),
                "Looking\n\nQuota",
                false,
            ),
            (
                Gemini,
                "Loaded credentials.\n{\n  \"response\": \"Done\",\n  \"stats\": {}\n}\n".into(),
                "Done",
                true,
            ),
            (Codex, said("Looking"), "Looking\n\nThe turn did not end.", false),
            (Gemini, r#"{"error":{"message":"Quota"}}"#.into(), "Quota", false),
        ] {
            let mut warnings = Vec::new();
            assert_eq!(answer(Some(tool), output, &mut warnings), Answer { text: text.into(), ok });
            assert_eq!(warnings, [""; 0]);
        }
    }

    #[test]
    fn other_output_is_kept_as_text() {
        for tool in [Claude, Codex, Gemini] {
            let (output, mut warnings) = ("{\"a\":1}\n[broken\n".to_owned(), Vec::new());
            assert_eq!(answer(Some(tool), output.clone(), &mut warnings).text, output);
            assert_eq!(warnings.len(), 1);
        }
    }
}
