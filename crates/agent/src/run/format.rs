//! Finding the final message, and what the run used, in a tool's JSON output.

use serde_json::Value;
use tsuiki_host::input::mend_surrogates;
use tsuiki_host::{Host, Meta, MetaValue};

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

/// What `output` last says that the run used: `cost` in US dollars, `tokens`, and `duration` in
/// seconds.
pub(super) fn usage(tool: Option<Tool>, output: &str) -> Meta {
    let mut meta = Meta::new();
    let Some(tool) = tool else { return meta };
    let json = mend_surrogates(output.into());
    let usage = values(&json).filter_map(|value| (tool.profile().usage)(&value)).last();
    let usage = usage.unwrap_or_default();
    for (key, value) in [
        // Tools print sums such as 0.030000000000000002.
        ("cost", usage.dollars.map(|dollars| MetaValue::Real((dollars * 1e6).round() / 1e6))),
        ("tokens", usage.tokens.map(MetaValue::Integer)),
        ("duration", usage.milliseconds.map(|time| MetaValue::Real(time.round() / 1e3))),
    ] {
        if let Some(value) = value {
            // Only a number that overflowed is refused, and the report does without it.
            let _ = meta.insert(key, value);
        }
    }
    meta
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
    fn each_tools_output_gives_what_the_run_used() {
        for (tool, output, expected) in [
            (
                Claude,
                r#"{"type":"result","total_cost_usd":0.030000000000000002,"duration_ms":1500,
                    "usage":{"input_tokens":1,"cache_read_input_tokens":20,"output_tokens":300}}"#,
                r#"{"cost":0.03,"duration":1.5,"tokens":321}"#,
            ),
            (Claude, r#"{"type":"result","total_cost_usd":1e308,"usage":"none"}"#, "{}"),
            (
                Codex,
                r#"{"type":"turn.completed","usage":{"input_tokens":30,"cached_input_tokens":20,"output_tokens":4}}"#,
                r#"{"tokens":34}"#,
            ),
            (
                Gemini,
                r#"{"type":"result","stats":{"total_tokens":9,"duration_ms":250}}"#,
                r#"{"duration":0.25,"tokens":9}"#,
            ),
            (
                Gemini,
                r#"{"stats":{"models":{"a":{"tokens":{"total":5}},"b":{"tokens":{"total":6}}}}}"#,
                r#"{"tokens":11}"#,
            ),
        ] {
            assert_eq!(serde_json::to_string(&usage(Some(tool), output)).unwrap(), expected);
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
