//! The manual names all that a program can meet in a reply.

use std::fs;

use regex::Regex;

#[test]
fn each_reason_code_event_and_notice_is_in_the_manual() {
    let mut manual = String::new();
    for page in fs::read_dir("../docs").unwrap().map(|entry| entry.unwrap().path()) {
        if page.extension().is_some_and(|it| it == "md") {
            manual += &fs::read_to_string(page).unwrap();
        }
    }
    let spelling = Regex::new(r#"=>? "([A-Z_]+)""#).unwrap();
    let mut missing = Vec::new();
    for source in ["core/src/reason", "host/src/error", "store/src/events", "host/src/watch/notice"]
    {
        let code = fs::read_to_string(format!("../crates/{source}.rs")).unwrap();
        assert!(spelling.is_match(&code), "{source} no longer has any");
        let names = spelling.captures_iter(&code).map(|name| format!("`{}`", &name[1]));
        missing.extend(names.filter(|name| !manual.contains(name)));
    }
    assert!(missing.is_empty(), "docs/ lacks {missing:?}");
}
