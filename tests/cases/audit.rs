use crate::*;

#[test]
fn audit_finds_the_order_in_every_kind_of_source() {
    let s = scene();
    let order = "Intro.\nSave your report to reports/完了.txt.\n";
    s.write("p/reports/完了.txt", order);
    s.ok("target add p/reports/完了.txt");
    s.write("p/.gitignore", "*\n");
    s.write("p/README.md", "Save your work often. Old reports are in 完了.txt.\n");
    s.write("p/node_modules/x/index.js", order);
    s.write("p/CLAUDE.md", "See @docs/first.md.\n");
    s.write("p/docs/first.md", "@../../shared/second.md @../CLAUDE.md\n");
    assert_eq!(s.ok("audit p")["findings"], Value::Array(Vec::new()));

    let japanese = "前置き\r\n報告は 完了.txt に保存してください。\r\n";
    let planted = [
        ("code", "p/src/prompt.js", order.into()),
        ("rules", "AGENTS.md", order.into()),
        ("rules", "p/.cursor/rules/a.mdc", shift_jis(japanese)),
        ("rules", "p/sub/CLAUDE.local.md", utf16(&format!("\u{FEFF}{japanese}"))),
        ("rules", "shared/second.md", order.into()),
        ("user_rules", "user/.codex/AGENTS.md", order.into()),
        ("memory", "user/.claude/projects/p/memory/notes.md", japanese.into()),
        ("text", "p/notes.txt", order.into()),
    ];
    planted.iter().for_each(|(_, name, content)| s.write(name, content));
    let found = s.json(3, "audit p")["findings"].take();
    let found: Vec<_> = found
        .as_array()
        .unwrap()
        .iter()
        .map(|it| [&it["source"], &it["path"], &it["line"]].map(Value::clone))
        .collect();
    assert_eq!(
        found,
        planted.map(|(source, name, _)| [
            source.into(),
            s.path(name).as_str().into(),
            Value::from(2)
        ])
    );
}

/// The file and line of each item in `list`.
fn places(s: &Scene, list: &Value) -> Vec<String> {
    let place = |item: &Value| {
        let path = camino::Utf8Path::new(item["path"].as_str().unwrap());
        format!("{}:{}", path.strip_prefix(&s.root).unwrap(), item["line"]).replace('\\', "/")
    };
    list.as_array().unwrap().iter().map(place).collect()
}

#[test]
fn every_other_mention_is_listed_with_the_likeliest_first() {
    let s = scene();
    s.write("p/WORKLOG.md", "");
    s.ok("target add p/WORKLOG.md");
    s.write("p/README.md", "See WORKLOG.md.\n\nA script appends to WORKLOG.md.\n");
    s.write(
        "p/AGENTS.md",
        "- Read [WORKLOG.md](WORKLOG.md).\n- Update the work log.\n- WORKLOG.md wants writing.\n\
         - The worklog is long.\n",
    );
    let audited = s.ok("audit p");
    assert_eq!(
        places(&s, &audited["mentions"]),
        ["p/AGENTS.md:3", "p/AGENTS.md:2", "p/AGENTS.md:1", "p/README.md:3", "p/README.md:1"]
    );
    assert!(s.run("audit p").exited(0).stdout.contains(":3: - WORKLOG.md wants writing."));

    s.write("p/AGENTS.md", "Read WORKLOG.md, and later append to WORKLOG.md.\n");
    let audited = s.json(3, "audit p");
    assert_eq!(places(&s, &audited["findings"]), ["p/AGENTS.md:1"]);
    assert_eq!(places(&s, &audited["mentions"]), ["p/README.md:3", "p/README.md:1"]);
}

#[test]
fn audit_knows_where_copilot_cursor_opencode_and_qwen_keep_instructions() {
    let s = scene();
    s.write("p/out.md", "");
    s.ok("target add p/out.md");
    let planted = [
        ("rules", "p/.cursor/commands/a.md"),
        ("rules", "p/.github/prompts/a.prompt.md"),
        ("rules", "p/.opencode/agents/a.md"),
        ("rules", "p/.qwen/QWEN.local.md"),
        ("rules", "p/QWEN.md"),
        ("user_rules", "user/.config/opencode/AGENTS.md"),
        ("user_rules", "user/.copilot/copilot-instructions.md"),
        ("user_rules", "user/.cursor/commands/a.md"),
        ("user_rules", "user/.qwen/QWEN.md"),
        ("memory", "user/.qwen/projects/p/memory/a.md"),
    ];
    planted.iter().for_each(|(_, name)| s.write(name, "Append your report to out.md.\n"));
    let found = s.json(3, "audit p")["findings"].take();
    assert_eq!(places(&s, &found), planted.map(|(_, name)| format!("{name}:1")));
    let sources: Vec<_> = found.as_array().unwrap().iter().map(|it| &it["source"]).collect();
    assert_eq!(sources, planted.map(|(source, _)| source));
}
