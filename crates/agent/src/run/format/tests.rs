use serde_json::{Value, json};

use super::*;
use Tool::{Claude, Codex, Copilot, Cursor, Gemini, OpenCode, Qwen};

#[test]
fn each_tools_output_gives_its_final_message_and_outcome() {
    let said = |text| {
        format!(r#"{{"type":"item.completed","item":{{"type":"agent_message","text":"{text}"}}}}"#)
    };
    let result = r#"{"type":"result","subtype":"success","is_error":false,"result":"完了\ud83d"}"#;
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
        (
            Copilot,
            r#"{"type":"result","usage":{"sessionDurationMs":1961}}"#,
            r#"{"duration":1.961}"#,
        ),
        (
            OpenCode,
            r#"{"type":"step_finish","part":{"cost":0.25,"tokens":{"total":15}}}
                   {"type":"step_finish","part":{"cost":0.5,"tokens":{"total":20}}}"#,
            r#"{"cost":0.75,"tokens":35}"#,
        ),
        (
            Qwen,
            r#"{"type":"result","usage":{"input_tokens":30,"cache_read_input_tokens":9,"total_tokens":45}}"#,
            r#"{"tokens":45}"#,
        ),
    ] {
        assert_eq!(serde_json::to_string(&usage(Some(tool), output)).unwrap(), expected);
    }
}

#[test]
fn other_output_is_kept_as_text() {
    for &tool in Tool::ALL {
        let (output, mut warnings) = ("{\"a\":1}\n[broken\n".to_owned(), Vec::new());
        assert_eq!(answer(Some(tool), output.clone(), &mut warnings).text, output);
        assert_eq!(warnings.len(), 1);
    }
}

fn read(tool: Tool, events: &[Value]) -> (String, bool) {
    read_text(tool, &events.iter().map(|event| format!("{event}\n")).collect::<String>())
}

fn read_text(tool: Tool, output: &str) -> (String, bool) {
    let Answer { text, ok } = answer(Some(tool), output.into(), &mut Vec::new());
    (text, ok)
}

fn said(id: &str, text: &str) -> Value {
    json!({"type": "assistant", "message": {"id": id, "content": [{"type": "text", "text": text}]}})
}

fn result(text: &str) -> Value {
    json!({"type": "result", "subtype": "success", "result": text})
}

fn tool_output() -> Value {
    json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": "SECRET"}]}})
}

#[test]
fn claudes_answer_is_found_wherever_it_is() {
    let mut of_subagent = said("s", "Mine.");
    of_subagent["parent_tool_use_id"] = "u".into();
    let limit = json!({"type": "result", "subtype": "error_max_turns", "is_error": true});
    let structured =
        |text| json!({"type": "result", "result": text, "structured_output": {"a": "済"}});
    for (events, text, ok) in [
        (
            vec![result("Report."), said("2", "Late."), result("Late."), result("")],
            "Report.\n\nLate.",
            true,
        ),
        (vec![result("Report."), result("Report.")], "Report.", true),
        (
            vec![
                said("1", "Looking."),
                tool_output(),
                said("2", "Report."),
                tool_output(),
                said("3", "\n"),
                result(""),
            ],
            "Report.",
            true,
        ),
        (
            vec![said("1", "One."), said("1", "Two."), of_subagent, result(" ")],
            "One.\n\nTwo.",
            true,
        ),
        (vec![said("1", "Half."), tool_output(), limit], "Half.\n\nerror_max_turns", false),
        (vec![tool_output(), said("1", "Report.")], "Report.\n\nThe turn did not end.", false),
        (vec![structured("")], "{\n  \"a\": \"済\"\n}", true),
        (vec![structured(r#"{"a":"済"}"#)], r#"{"a":"済"}"#, true),
        (vec![result("\x1b[1mBold\x1b[0m")], "Bold", true),
    ] {
        assert_eq!(read(Claude, &events), (text.into(), ok));
    }
}

#[test]
fn a_message_in_several_parts_is_filed_whole_whichever_part_the_result_has() {
    let mut cut = said("1", "The par");
    cut["message"]["stop_reason"] = "max_tokens".into();
    let go_on =
        json!({"type": "user", "message": {"content": [{"type": "text", "text": "Resume."}]}});
    for (parts, stated, text) in [
        (vec![said("1", "One."), said("1", "Two.")], "Two.", "One.\n\nTwo."),
        (vec![said("1", "One."), said("1", "Two.")], "One.", "One.\n\nTwo."),
        (vec![said("1", "One."), said("1", "Two.")], "One.\nTwo.", "One.\nTwo."),
        (
            vec![said("1", "As "), said("1", "cited"), said("1", " here.")],
            " here.",
            "As cited here.",
        ),
        (vec![said("1", "前半。"), said("2", "後半。")], "後半。", "前半。\n\n後半。"),
        (vec![cut, go_on, said("2", "ser works.")], "ser works.", "The parser works."),
    ] {
        let events =
            [vec![said("0", "Looking."), tool_output()], parts, vec![result(stated)]].concat();
        for tool in [Claude, Qwen] {
            assert_eq!(read(tool, &events), (text.into(), true));
        }
    }
}

#[test]
fn an_error_between_notices_that_touch_it_is_a_failure_in_its_own_words() {
    let error = json!({"message": "Quota"});
    for (tool, event) in [
        (Gemini, json!({"error": error})),
        (Claude, json!({"type": "result", "is_error": true, "result": "Quota"})),
        (Codex, json!({"type": "turn.failed", "error": error})),
        (OpenCode, json!({"type": "error", "error": error})),
    ] {
        for output in [
            format!("Loaded credentials.{event}An update is out.\n"),
            format!("[warn] Slow.{event}[warn] Bye."),
            format!("Failed: {event:#} See the log.\n"),
            format!("Failed: {event}  \r\nBye."),
        ] {
            assert_eq!(read_text(tool, &output), ("Quota".into(), false), "{output}");
            assert_eq!(failure_in_stderr(tool, "A notice.", &output).unwrap().text, "Quota");
        }
    }
    let done = json!({"response": "Done."});
    let quoted = format!("{done}\nA server said {}, and was skipped.", json!({"error": error}));
    assert_eq!(read_text(Gemini, &quoted), ("Done.".into(), true));
    assert_eq!(
        failure_in_stderr(Gemini, &done.to_string(), &json!({"error": error}).to_string()),
        None
    );
}

#[test]
fn the_answer_so_far_has_no_event_wherever_the_stream_stops() {
    let stream = format!("Notice.\n{0}\n{1}\n{0}\n", tool_output(), said("1", "Half."));
    for &tool in Tool::ALL {
        for end in 0..stream.len() {
            let text = answer_so_far(tool, stream[..end].into());
            assert!(!text.contains(['{', '"']) && !text.contains("SEC"), "{tool}: {text}");
        }
    }
    assert!(answer_so_far(Claude, stream).starts_with("Half."));
}

#[test]
fn geminis_errors_and_warnings_are_kept() {
    let piece = |text| json!({"type": "message", "role": "assistant", "content": text});
    let error = |text| json!({"type": "error", "message": text});
    let end = |status| json!({"type": "result", "status": status});
    let call = json!({"type": "tool_use"});
    let looped = "Loop detected, stopping execution";
    for (events, text, ok) in [
        (
            vec![piece("No."), call.clone(), piece("Do"), piece("ne."), call, end("success")],
            "Done.",
            true,
        ),
        (vec![error("Blocked."), end("error")], "Blocked.", false),
        (vec![error(looped), end("success")], looped, false),
        (vec![json!({"response": "", "warnings": [looped]})], looped, false),
        (vec![json!({"response": "Done.", "warnings": ["Slow."]})], "Done.\n\nSlow.", true),
        (vec![piece("Half")], "Half\n\nThe turn did not end.", false),
    ] {
        assert_eq!(read(Gemini, &events), (text.into(), ok));
    }
}

#[test]
fn the_other_tools_answers_are_found() {
    let codex =
        |text| json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}});
    let copilot =
        |id, text| json!({"type": "assistant.message", "data": {"messageId": id, "content": text}});
    let copilot_error = json!({"type": "session.error", "data": {"message": "Quota"}});
    let exit = |code| json!({"type": "result", "exitCode": code});
    let part = |id, text| json!({"type": "text", "part": {"messageID": id, "text": text}});
    let step = |reason| json!({"type": "step_finish", "part": {"reason": reason}});
    let open_error =
        json!({"type": "error", "error": {"name": "APIError", "data": {"message": "Quota"}}});
    let qwen_error = json!({"type": "result", "is_error": true, "error": {"message": "Quota"}});
    let call = json!({"type": "tool_call"});
    for (tool, events, text, ok) in [
        (Codex, vec![codex("Done."), codex(""), json!({"type": "turn.completed"})], "Done.", true),
        (
            Copilot,
            vec![copilot(1, "No."), copilot(2, "Done."), copilot(3, ""), exit(0)],
            "Done.",
            true,
        ),
        (Copilot, vec![copilot_error, exit(1)], "Quota", false),
        (
            OpenCode,
            vec![part(1, "No."), part(2, "A."), part(2, "B."), step("stop")],
            "A.\n\nB.",
            true,
        ),
        (OpenCode, vec![part(1, "A."), step("tool-calls")], "A.\n\nThe turn did not end.", false),
        (OpenCode, vec![open_error], "Quota", false),
        (Cursor, vec![said("", "No."), call, said("", "Done."), result("No.Done.")], "Done.", true),
        (Cursor, vec![result("Done.")], "Done.", true),
        (Qwen, vec![said("1", "Quota"), qwen_error], "Quota", false),
    ] {
        assert_eq!(read(tool, &events), (text.into(), ok), "{tool}");
    }
}

#[test]
fn no_stream_is_filed_raw() {
    let event = tool_output();
    let cut = &event.to_string()[..70];
    for output in [format!("Notice.\n{event}\n"), format!("{:#}", json!([event])), cut.to_owned()] {
        for &tool in Tool::ALL {
            let (text, ok) = read_text(tool, &output);
            assert!(text.starts_with("[tsuiki: the output has no final") && !ok, "{tool}: {text}");
        }
    }
}

#[test]
fn a_notice_may_run_into_the_json_and_the_json_may_be_cut() {
    let json = format!("{:#}", json!({"response": "Done.", "stats": {}}));
    for notice in ["A server did not start.", "[warn] {a} failed.", "\x1b[33mHm.\x1b[0m\r\n"] {
        assert_eq!(read_text(Gemini, &format!("{notice}{json}")), ("Done.".into(), true));
    }
    let cut = read_text(Claude, r#"{"type":"result","result":"Half\u30"#);
    assert_eq!(cut, ("Half\n\n[tsuiki: the output was cut off]".into(), false));
}

#[test]
fn terminal_codes_are_dropped() {
    for (output, text) in [
        ("a\n10%\r\x1b[K100%\n\x1b[1;32m成功\x1b[0m\r\n", "a\n100%\n成功\r\n"),
        ("1\x1b[2K\x1b[1G2\x1b[2K\r3", "3"),
        ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x07 \x1b(Bend\x1b", "link end"),
        ("grep: \x1b[01;31m\x1b[Khit\x1b[m\x1b[K\rnext", "grep: hit\rnext"),
    ] {
        assert_eq!(without_terminal_codes(output.into()), text);
    }
}
