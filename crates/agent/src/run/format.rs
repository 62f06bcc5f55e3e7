//! Finding the final message, and what the run used, in a tool's JSON output.

#[cfg(test)]
mod tests;
mod values;

use std::sync::LazyLock;

use regex::Regex;
use tsuiki_host::hand_in::without_terminal_codes;
use tsuiki_host::input::mend_surrogates;
use tsuiki_host::{Meta, MetaValue};
use values::Values;

use crate::tools::Answer;
use crate::tools::Tool;

/// The final message in `output`, with no terminal codes. Without a tool, or if the output is not
/// its JSON, all of the output is.
pub(super) fn answer(tool: Option<Tool>, output: String, warnings: &mut Vec<String>) -> Answer {
    let output = without_terminal_codes(output);
    let Some(profile) = tool.filter(|_| !output.trim().is_empty()).map(Tool::profile) else {
        return Answer { text: output, ok: true };
    };
    let json = mend_surrogates(output.as_str().into());
    let mut values = Values::new(&json);
    if let Some(answer) = (profile.final_answer)(&mut values) {
        let text = without_terminal_codes(answer.text);
        if answer.ok && values.was_cut() {
            return Answer::new(text, Some("[tsuiki: the output was cut off]"));
        }
        return Answer { text, ok: answer.ok };
    }
    let trouble = format!("the output has no final message in the JSON of {}", profile.title);
    if is_event_stream(&output) {
        // Events hold whatever the agent's commands printed, secrets included.
        warnings.push(format!("{trouble}; check that --format names the right tool"));
        return Answer { text: format!("[tsuiki: {trouble}]"), ok: false };
    }
    warnings.push(format!("{trouble}, so all of it is the report"));
    Answer { text: output, ok: true }
}

/// The failure that `tool` has printed as JSON on `stderr`, if its `output` has no answer.
/// Gemini CLI does that with a fatal error.
pub(super) fn failure_in_stderr(tool: Tool, output: &str, stderr: &str) -> Option<Answer> {
    let read = |text: &str| {
        let text = mend_surrogates(without_terminal_codes(text.to_owned()).into());
        (tool.profile().final_answer)(&mut Values::new(&text))
    };
    read(stderr)
        .filter(|failure| !failure.ok && !failure.text.trim().is_empty() && read(output).is_none())
}

/// What to file should the run die now, when `tool` has printed `output`. It is never an event, nor
/// a part of one.
pub(super) fn answer_so_far(tool: Tool, output: String) -> String {
    let mut output = without_terminal_codes(output);
    let json = mend_surrogates(output.as_str().into());
    if let Some(answer) = (tool.profile().final_answer)(&mut Values::new(&json)) {
        return answer.text;
    }
    // The output may turn out not to be this tool's JSON, and then it is the report itself.
    output.truncate(output.find('{').unwrap_or(output.len()));
    output
}

/// Whether `output` is mostly JSON events, even if they are cut off.
fn is_event_stream(output: &str) -> bool {
    static EVENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)(^\[?\s*|\S)\{\s*"type"\s*:|^\[?\{".*"type"\s*:"#).expect("it is valid")
    });
    let is_json = |line: &&str| line.trim_start().starts_with(['{', '[', '"']);
    let json_len: usize = output.lines().filter(is_json).map(str::len).sum();
    json_len * 2 > output.len() && EVENT.is_match(output)
}

/// What `output` says that the run used: `cost` in US dollars, `tokens`, and `duration` in
/// seconds.
pub(super) fn usage(tool: Option<Tool>, output: &str) -> Meta {
    let mut meta = Meta::new();
    let Some(tool) = tool else { return meta };
    let json = mend_surrogates(output.into());
    let usage = (tool.profile().usage)(&mut Values::new(&json)).unwrap_or_default();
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
