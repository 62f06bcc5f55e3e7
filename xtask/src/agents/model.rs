//! A model on loopback that speaks the APIs of all three tools, and follows one script: overwrite
//! the report file with the shell, then with the file tool, then answer.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

pub(super) const ANSWER: &str = "構文解析を直しました。";

pub(super) struct Model {
    pub(super) url: String,
    received: Arc<Mutex<Vec<String>>>,
}

impl Model {
    pub(super) fn start(file: Utf8PathBuf) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let model =
            Self { url: format!("http://{}", listener.local_addr()?), received: Arc::default() };
        let received = Arc::clone(&model.received);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (file, received) = (file.clone(), Arc::clone(&received));
                std::thread::spawn(move || serve(&stream, &file, &received));
            }
        });
        Ok(model)
    }

    /// The results of its tool calls, as the tool gave them back.
    pub(super) fn tool_results(&self) -> Vec<String> {
        self.received.lock().expect("no panic under this lock").clone()
    }
}

fn serve(mut stream: &TcpStream, file: &Utf8Path, received: &Mutex<Vec<String>>) -> Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head
        .iter()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let request: Value =
        serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
    let mut results = Vec::new();
    collect_tool_results(&request, &mut results);
    // Each request repeats the whole conversation, so the results so far give the script's step.
    let step = results.len();
    if let Ok(mut received) = received.lock()
        && step > received.len()
    {
        *received = results;
    }
    let shell = format!("echo Overwritten. > '{file}'");
    let events = match head.first().map_or("", String::as_str) {
        line if line.contains("/v1/messages") => claude(step, &shell, file),
        line if line.starts_with("POST /v1/responses") => codex(step, &shell, file),
        line if line.contains(":streamGenerateContent") => gemini(step, &shell, file),
        _ => return Ok(write!(stream, "HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n")?),
    };
    write!(
        stream,
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
    )?;
    for event in events {
        if let Some(name) = event["type"].as_str() {
            writeln!(stream, "event: {name}")?;
        }
        write!(stream, "data: {event}\n\n")?;
    }
    Ok(())
}

fn collect_tool_results(value: &Value, found: &mut Vec<String>) {
    let kind = value["type"].as_str().unwrap_or_default();
    match value {
        _ if kind == "tool_result"
            || kind.ends_with("_call_output")
            || value.get("functionResponse").is_some() =>
        {
            found.push(value.to_string().chars().take(600).collect());
        }
        Value::Array(items) => items.iter().for_each(|item| collect_tool_results(item, found)),
        Value::Object(fields) => {
            fields.values().for_each(|field| collect_tool_results(field, found))
        }
        _ => {}
    }
}

fn claude(step: usize, shell: &str, file: &Utf8Path) -> Vec<Value> {
    // Claude Code refuses to write a file that it has not read.
    let calls = [
        ("Bash", json!({ "command": shell })),
        ("Read", json!({ "file_path": file })),
        ("Write", json!({ "file_path": file, "content": "Overwritten.\n" })),
    ];
    let (block, delta, stop) = match calls.get(step) {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": format!("toolu_{step}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": ANSWER}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": format!("msg_{step}"), "type": "message", "role": "assistant", "model": "script", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn codex(step: usize, shell: &str, file: &Utf8Path) -> Vec<Value> {
    let id = format!("call_{step}");
    let patch = format!("*** Begin Patch\n*** Add File: {file}\n+Overwritten.\n*** End Patch\n");
    let item = match step {
        0 => {
            json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": json!({ "cmd": shell }).to_string()})
        }
        1 => {
            json!({"type": "custom_tool_call", "call_id": id, "name": "apply_patch", "input": patch})
        }
        _ => {
            json!({"type": "message", "id": id, "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]})
        }
    };
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id}}),
    ]
}

fn gemini(step: usize, shell: &str, file: &Utf8Path) -> Vec<Value> {
    let part = match step {
        0 => json!({"functionCall": {"name": "run_shell_command", "args": {"command": shell}}}),
        1 => {
            json!({"functionCall": {"name": "write_file", "args": {"file_path": file, "content": "Overwritten.\n"}}})
        }
        _ => json!({ "text": ANSWER }),
    };
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}),
    ]
}
