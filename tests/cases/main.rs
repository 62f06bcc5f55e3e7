//! The product's cases, each with real processes and files.

mod audit;
mod batches;
mod cli;
mod comparisons;
mod crashes;
mod damage;
#[cfg(unix)]
mod defaults;
mod defining;
mod edits;
mod effect;
mod entry_formats;
mod entry_ids;
mod events;
mod fault_specs;
mod forgetting;
mod formats;
mod git;
mod git_habits;
mod git_rule;
mod guard_and_git;
mod guard_and_people;
mod hearing;
mod history;
mod homes;
mod hook;
mod hook_turns;
mod import;
mod keep;
mod layout;
mod leases;
mod log;
mod manual;
mod mcp;
mod mixed;
mod mounts;
mod races;
mod redact;
#[cfg(unix)]
mod remote;
mod rot;
mod run;
#[cfg(unix)]
mod run_once;
#[cfg(unix)]
mod run_output;
mod setup;
mod spool;
mod store;
mod tasks;
mod text;
mod trouble;
mod upkeep;
mod upkeep_and_git;
mod watch;
#[cfg(windows)]
mod windows;

use serde_json::Value;
use tsuiki_tests::Scene;
#[cfg(unix)]
use tsuiki_tests::skip_for_lack_of;

const PROGRAM: &str = env!("CARGO_BIN_EXE_tsuiki-under-test");

fn scene() -> Scene {
    Scene::new(PROGRAM)
}

/// A scene whose default destination, `a.txt`, held `old` before tsuiki came.
fn scene_with(old: impl AsRef<[u8]>) -> Scene {
    let scene = scene();
    scene.write("a.txt", old);
    scene.ok("target add a.txt --default");
    scene
}

trait Steps {
    /// Registers task `id` for the default destination.
    fn add(&self, id: &str);
    /// Registers and completes task `id`, and returns what became of its report.
    fn report(&self, id: &str, text: &str) -> Value;
    /// How often `text` stands in a file.
    fn count(&self, name: &str, text: &str) -> usize;
    /// The bytes that a saved report's receipt points at.
    fn receipt(&self, report: &Value) -> Vec<u8>;
}

impl Steps for Scene {
    #[track_caller]
    fn add(&self, id: &str) {
        self.ok(&format!("task add --id {id} --title 'Task {id}'"));
    }

    #[track_caller]
    fn report(&self, id: &str, text: &str) -> Value {
        self.add(id);
        let command = self.command(&format!("--json complete {id} --file -"));
        Scene::feed(command, text).exited(0).json["report"].take()
    }

    fn count(&self, name: &str, text: &str) -> usize {
        String::from_utf8_lossy(&self.bytes(name)).matches(text).count()
    }

    #[track_caller]
    fn receipt(&self, report: &Value) -> Vec<u8> {
        assert_eq!(report["state"], "saved", "{report}");
        let [offset, length] =
            ["offset", "length"].map(|field| report[field].as_u64().unwrap() as usize);
        self.bytes(report["target"].as_str().unwrap())[offset..offset + length].to_vec()
    }
}

#[track_caller]
fn assert_held(report: &Value, reason: &str) {
    assert_eq!((&report["state"], &report["reason"]), (&"held".into(), &reason.into()), "{report}");
}

#[track_caller]
fn assert_has(value: &Value, part: &str) {
    assert!(
        value.as_str().map_or(value.to_string(), str::to_owned).contains(part),
        "no {part:?} in {value}"
    );
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn shift_jis(text: &str) -> Vec<u8> {
    encoding_rs::SHIFT_JIS.encode(text).0.into_owned()
}

/// `text` as Windows editors and PowerShell save it.
fn as_windows_saves(text: &str) -> [Vec<u8>; 3] {
    let crlf = text.replace('\n', "\r\n");
    [
        format!("\u{FEFF}{text}").into(),
        format!("\u{FEFF}{crlf}").into(),
        utf16(&format!("\u{FEFF}{crlf}")),
    ]
}
