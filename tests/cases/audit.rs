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
