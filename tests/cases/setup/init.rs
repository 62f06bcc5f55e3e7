//! `init`, from a project as it is found to an entry in its file.

use serde_json::json;
use tsuiki_tests::{Reply, Repository};

use crate::*;

pub(crate) const CLAUDE: &str = ".claude/settings.local.json";
const CODEX: &str = ".codex/hooks.json";

/// A repository with one commit, of `files`.
fn repository(files: &[(&str, &str)]) -> Repository {
    let r = Repository::new(scene()).expect("git is installed");
    for (name, text) in files {
        r.write(&format!("repo/{name}"), text);
    }
    r.commit();
    // So that the agent tools of this machine are not found.
    let git = Reply::from(r.isolated("sh").args(["-c", "command -v git"]).output().unwrap());
    std::fs::create_dir(r.path("bin")).unwrap();
    std::os::unix::fs::symlink(git.stdout.trim(), r.path("bin/git")).unwrap();
    r
}

fn command(r: &Repository, folder: &str, line: &str) -> std::process::Command {
    let mut command = r.command(line);
    command.current_dir(r.path(folder)).env("PATH", r.path("bin"));
    command.env("GIT_CONFIG_NOSYSTEM", "1");
    command
}

fn try_init(r: &Repository, folder: &str, flags: &str) -> Reply {
    command(r, folder, &format!("init {flags}")).output().unwrap().into()
}

#[track_caller]
fn init(r: &Repository, folder: &str, flags: &str) -> Value {
    try_init(r, folder, &format!("--yes --json {flags}")).exited(0).json
}

/// Feeds a turn that calls `tool` to the lines that `settings` has in the project `folder`.
pub(crate) fn turn(r: &Repository, folder: &str, settings: &str, tool: &str, answer: &str) {
    let settings: Value = serde_json::from_str(&r.text(&format!("{folder}/{settings}"))).unwrap();
    let input = json!({"command": "make"});
    for (event, mut payload) in [
        ("SessionStart", json!({"source": "startup"})),
        ("UserPromptSubmit", json!({"prompt": "パーサーを直して\nIt fails on commas."})),
        ("PreToolUse", json!({"tool_name": tool, "tool_input": input, "tool_use_id": "u"})),
        ("PostToolUse", json!({"tool_name": tool, "tool_input": input, "tool_use_id": "u"})),
        ("Stop", json!({"last_assistant_message": answer, "stop_hook_active": false})),
    ] {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = format!("{folder} {}", answer.replace(' ', "_")).into();
        payload["prompt_id"] = "p".into();
        payload["cwd"] = r.path(folder).as_str().into();
        let line = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
        let mut shell = r.isolated("sh");
        shell.args(["-c", line]).current_dir(r.path(folder)).env_remove("TSUIKI_HOME");
        shell.env("TZ", "JST-9");
        Scene::feed(shell, payload.to_string()).exited(0);
    }
}

#[test]
fn one_command_and_one_turn_give_a_readable_entry() {
    let rules = "Append your report to docs/WORKLOG.md when you finish.\n";
    let r = repository(&[("CLAUDE.md", rules), ("docs/WORKLOG.md", "# Log\n"), ("report.md", "")]);
    let said = try_init(&r, "repo/docs", "--yes").exited(0).stdout;
    assert!(said.contains("CLAUDE.md:1: Append your report"), "{said}");
    turn(&r, "repo", CLAUDE, "Read", "はい。");
    turn(&r, "repo", CLAUDE, "Bash", "It accepts commas.");

    let text = r.text("repo/docs/WORKLOG.md");
    let entry = r"^# Log\n+<!-- tsuiki \S+\+09:00 .*-->\n\n## [\d :-]+ Claude Code on \w+\n\nIt accepts commas\.\n\nOn `main` <!-- work -->\n\n<!-- /tsuiki \w+ -->\n$";
    assert!(regex::Regex::new(entry).unwrap().is_match(&text), "{text}");
    assert_eq!(r.git("status --porcelain"), " M docs/WORKLOG.md\n?? .gitattributes\n");
    r.commit();
    r.ok("verify");
}

#[test]
fn a_home_within_the_project_does_not_give_it_its_file() {
    let r = repository(&[("WORKLOG.md", "# Log\n"), (".gitignore", "/state\n")]);
    let mut init = command(&r, "repo", "init --yes --tool claude");
    init.env("TSUIKI_HOME", r.path("repo/state"));
    Reply::from(init.output().unwrap()).exited(0);
    turn(&r, "repo", CLAUDE, "Bash", "It accepts commas.");
    assert!(r.text("repo/WORKLOG.md").contains("It accepts commas."));
}

#[test]
fn with_no_terminal_it_shows_the_plan_and_changes_nothing() {
    let r = repository(&[("CLAUDE.md", "")]);
    let said = try_init(&r, "repo", "").exited(3).stdout;
    for part in ["REPORTS.md", "Claude Code", "have git ignore", "pass --yes"] {
        assert!(said.contains(part), "no {part} in {said}");
    }
    assert!(!said.contains("git's hooks") && !said.contains("default.txt"), "{said}");
    assert_eq!(try_init(&r, "repo", "--json").exited(3).json["applied"], false);
    assert_eq!(r.git("status --porcelain --ignored"), "");
    assert!(!r.path("home").exists());
}

#[test]
fn an_audit_passes_over_what_init_wrote() {
    let settings = "{\"permissions\": {\n\"deny\": [\n],\n\"allow\": [\"Write(REPORTS.md)\"]}}";
    let attributes = "/REPORTS.md linguist-generated\n";
    let r = repository(&[(".qwen/settings.json", settings), (".gitattributes", attributes)]);
    let tools = "claude codex gemini copilot opencode cursor qwen".replace(' ', " --tool ");
    init(&r, "repo", &format!("--tool {tools}"));

    let audited = r.ok("audit repo");
    let [rule, attribute] = &audited["mentions"].as_array().unwrap()[..] else {
        panic!("{audited:#}")
    };
    assert_has(&attribute["text"], "linguist-generated");
    let settings = r.text("repo/.qwen/settings.json");
    assert_eq!(rule["line"], settings.lines().position(|it| it.contains("Write(")).unwrap() + 1);
}

#[test]
fn a_repeat_changes_nothing_and_a_removal_leaves_only_the_reports() {
    let r = repository(&[]);
    let of_git = || ["config", "info/exclude"].map(|name| r.text(&format!("repo/.git/{name}")));
    r.write("repo/.git/info/exclude", "*.o\n");
    let before = of_git();
    init(&r, "repo", "--share --tool claude --tool codex --tool copilot");
    turn(&r, "repo", CODEX, "Bash", "Done.");
    r.run_in("repo", "setup claude --when turn").exited(0);
    assert_eq!(init(&r, "repo", "")["steps"], json!([]));

    init(&r, "repo", "--remove");
    assert_eq!(r.git("status --porcelain --ignored"), "AM REPORTS.md\n");
    assert_eq!(of_git(), before);
    assert!(!r.path("repo/.github").exists() && !r.path("repo/.git/hooks/pre-commit").exists());
    assert!(!r.run("target list").stdout.contains("REPORTS.md"));
    assert_eq!(init(&r, "repo", "--remove")["steps"], json!([]));
    assert_eq!(r.report("t", "The default still works.")["state"], "saved");

    init(&r, "repo", "--tool claude");
    turn(&r, "repo", CLAUDE, "Bash", "Again.");
    assert_eq!(["\nDone.", "\nAgain."].map(|text| r.count("repo/REPORTS.md", text)), [1, 1]);
}

#[test]
fn projects_of_one_name_and_without_git_keep_their_reports_apart() {
    let r = repository(&[]);
    for (folder, session) in [("a/my 店", "my-店"), ("b/my 店", "my-店-2")] {
        r.write(&format!("{folder}/CLAUDE.md"), "");
        assert_eq!(init(&r, folder, "")["session"], session);
    }
    for folder in ["a/my 店", "b/my 店"] {
        turn(&r, folder, ".claude/settings.json", "Bash", &format!("Done in {folder}."));
        let file = format!("{folder}/REPORTS.md");
        assert_eq!(
            (r.count(&file, "## "), r.count(&file, &format!("\nDone in {folder}."))),
            (1, 1)
        );
    }
}

#[test]
fn a_colleague_s_clone_gets_the_same_file_and_nothing_to_commit() {
    let r = repository(&[]);
    init(&r, "repo", "--share --tool codex --file notes/done.md");
    r.commit();
    r.git_in(".", "clone -q repo theirs").exited(0);
    assert_eq!(init(&r, "theirs", "--home @their-home")["session"], "repo");
    assert_eq!(r.git_in("theirs", "status --porcelain").stdout, "");
    turn(&r, "theirs", CODEX, "Bash", "Theirs.");
    assert_eq!(r.count("theirs/notes/done.md", "\nTheirs."), 1);

    // In one home, the session is taken.
    r.git_in(".", "clone -q repo second").exited(0);
    assert_has(&init(&r, "second", "")["warnings"], "from session repo to second");
    turn(&r, "second", CODEX, "Bash", "Second.");
    assert_eq!(r.count("second/notes/done.md", "\nSecond."), 1);
    assert_eq!(r.text("repo/notes/done.md"), "");

    r.git("worktree add -q ../tree");
    assert_eq!(init(&r, "tree", "")["file"], r.path("repo/notes/done.md").as_str());
}

#[test]
fn a_clone_tells_the_report_file_from_its_rotated_files() {
    let r = repository(&[("done.2026-11.md", "a\n"), ("done.2026-12-25.2.md", "b\n")]);
    init(&r, "repo", "--share --tool codex --file done.md");
    r.commit();
    r.git_in(".", "clone -q repo theirs").exited(0);
    assert_eq!(init(&r, "theirs", "--home @their-home")["file"], r.path("theirs/done.md").as_str());
}

#[test]
fn a_file_keeps_its_encoding() {
    let r = repository(&[]);
    for (folder, old, new) in [
        ("sjis", shift_jis("以前の報告\r\n"), shift_jis("直しました。")),
        ("wide", utf16("\u{FEFF}以前の報告\r\n"), utf16("直しました。")),
    ] {
        r.write(&format!("{folder}/作業報告.txt"), &old);
        init(&r, folder, "--tool codex");
        turn(&r, folder, CODEX, "Bash", "直しました。");
        let bytes = r.bytes(&format!("{folder}/作業報告.txt"));
        assert!(
            bytes.starts_with(&old) && bytes.windows(new.len()).any(|it| it == new),
            "{folder}"
        );
    }
}

#[test]
fn a_file_that_was_allowed_keeps_its_settings_and_outlasts_a_removal() {
    let r = repository(&[("CLAUDE.md", ""), ("log.md", "")]);
    r.ok("target add repo/log.md --default --time-zone UTC");
    r.run_in("repo", "setup git").exited(0);
    init(&r, "repo", "");
    turn(&r, "repo", CLAUDE, "Bash", "Done.");
    assert!(r.text("repo/log.md").starts_with("=== "));
    assert_has(&init(&r, "repo", "--remove")["hints"], "stays allowed");
    let target = r.ok("target list");
    assert_eq!((&target["time_zone"], &target["git"]), (&json!("UTC"), &json!(true)));
}

#[test]
fn tools_are_looked_for_on_the_path_if_the_project_shows_none() {
    let r = repository(&[]);
    assert_has(&init(&r, "repo", "")["warnings"], "no agent tool was found");
    std::os::unix::fs::symlink(r.path("bin/git"), r.path("bin/gemini")).unwrap();
    let step = json!({"action": "set_up_hooks", "tool": "gemini", "when": "work"});
    assert_eq!(init(&r, "repo", "")["steps"], json!([step]));
}

#[test]
fn what_cannot_be_decided_or_done_is_refused_before_any_change() {
    let r = repository(&[("WORKLOG.md", ""), ("reports.txt", ""), (".gemini/settings.json", "{")]);
    r.write("latin.txt", b"caf\xE9 \xFF\n");
    for (folder, flags, cause) in [
        ("repo", "", "several files could take the reports"),
        ("repo", "--file reports.txt", "settings.json cannot be used"),
        ("repo", "--file .gemini", "not a plain file"),
        ("repo", "--file @latin.txt", "is not text in"),
        ("user", "", "holds all your projects"),
    ] {
        let refused = try_init(&r, folder, &format!("--yes --json {flags}")).exited(1);
        assert_has(&refused.json["error"]["message"], cause);
    }
    assert_eq!(r.git("status --porcelain --ignored"), "");
    assert!(!r.path("home").exists());
}
