//! Finding the final message in a tool's JSON output.

use serde_json::Value;
use tsuiki_host::Host;
use tsuiki_host::input::mend_surrogates;

use crate::Tool;
use crate::tool::Answer;

/// Has `host` file a killed run's final message, as its format asks, instead of all its output.
pub fn read_killed_runs(host: &Host) {
    host.read_output_with(|format, output| {
        answer(format.parse().ok(), output, &mut Vec::new()).text
    });
}

/// The final message in `output`. Without a tool, or if there is none, all of the output is.
pub(super) fn answer(tool: Option<Tool>, output: String, warnings: &mut Vec<String>) -> Answer {
    if let Some(tool) = tool
        && !output.trim().is_empty()
    {
        let profile = tool.profile();
        let json = mend_surrogates(output.as_str().into());
        if let Some(answer) = (profile.final_answer)(&mut values(&json)) {
            return answer;
        }
        warnings.push(format!(
            "the output has no final message in the JSON of {}, so all of it is the report",
            profile.title
        ));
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
