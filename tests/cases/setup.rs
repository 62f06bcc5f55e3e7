use crate::*;

const THEIRS: &str = r#"{
    // Kept as it is.
    "model": "模型",
    "hooks": {
        "Stop": [
            { "hooks": [{ "type": "command", "command": "tsuiki hook && notify" }] }
        ]
    }
}
"#;

#[test]
fn setup_merges_repeats_and_removes() {
    for (tool, file, hooks) in [
        ("claude", ".claude/settings.json", 3),
        ("codex", ".codex/hooks.json", 3),
        ("gemini", ".gemini/settings.json", 2),
    ] {
        let s = scene();
        s.ok("target add a.txt --session one");
        s.write(file, THEIRS);
        let planned = s.ok(&format!("setup {tool} --dry-run"))["text"].take();
        assert_eq!(s.text(file), THEIRS);
        s.ok(&format!("setup {tool}"));
        assert_eq!(s.text(file), planned);
        assert_eq!(s.ok(&format!("setup {tool}"))["changed"], false);
        s.ok(&format!("setup {tool} --session one"));
        assert_eq!(s.ok(&format!("setup {tool}"))["changed"], false);
        assert_eq!(
            (s.count(file, " hook --home "), s.count(file, "--session=one")),
            (hooks, hooks)
        );
        s.ok(&format!("setup {tool} --remove"));
        assert_eq!(s.text(file), THEIRS);
    }
}

#[cfg(unix)]
#[test]
fn the_command_that_setup_writes_files_a_report() {
    let s = scene();
    s.ok("--home \"it's a home\" target add a.txt --session '一 $x'");
    s.ok("--home \"it's a home\" setup claude --user --session '一 $x'");
    let settings: Value = serde_json::from_str(&s.text("user/.claude/settings.json")).unwrap();
    let mut shell = s.isolated("sh");
    shell.args(["-c", settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap()]);
    Scene::feed(
        shell,
        r#"{"hook_event_name":"Stop","session_id":"c","last_assistant_message":"Done."}"#,
    )
    .exited(0);
    assert_eq!(s.count("a.txt", "| 一 $x | completed"), 1);
}

#[test]
fn settings_saved_on_windows_are_merged_and_broken_ones_left_alone() {
    let (s, file) = (scene(), ".claude/settings.json");
    for saved in as_windows_saves(THEIRS) {
        s.write(file, saved);
        s.ok("setup claude");
        assert_eq!((s.count(file, "模型"), s.count(file, " hook --home ")), (1, 3));
    }
    for broken in ["{\"hooks\": ", "[]", "{\"hooks\": {\"Stop\": 1}}"] {
        s.write(file, broken);
        assert_eq!(s.json(1, "setup claude")["error"]["code"], "CONFIG_INVALID");
        assert_eq!(s.text(file), broken);
    }
}
