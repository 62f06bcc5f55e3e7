//! The life of tasks, and what counts as a retry.

use crate::*;

#[test]
fn a_task_that_failed_and_then_succeeded_has_both_reports() {
    let s = scene_with("");
    s.add("t");
    assert_eq!(s.ok("complete t --failed --summary Broke.")["task"]["status"], "failed");
    assert_eq!(s.ok("task retry t")["task"]["status"], "pending");
    assert_eq!(s.ok("complete t --summary Worked.")["task"]["status"], "completed");
    let late = s.ok("complete t --failed --summary Late.");
    assert_eq!(late["task"]["status"], "completed");
    assert_has(&late["warnings"], "already completed");
    for entry in
        ["failed | Task t\nBroke.", "completed | Task t\nWorked.", "failed | Task t\nLate."]
    {
        assert_eq!(s.count("a.txt", entry), 1);
    }
}

#[test]
fn two_tasks_with_the_same_text_make_two_entries() {
    let s = scene_with("");
    assert_ne!(s.report("t1", "Done.")["offset"], s.report("t2", "Done.")["offset"]);
    assert_eq!(s.count("a.txt", "Done."), 2);
}

#[test]
fn a_blank_body_uses_up_no_key_and_a_key_takes_one_body() {
    let s = scene_with("");
    s.add("t");
    for blank in ["''", "' \n\u{3000}'"] {
        assert_eq!(
            s.json(3, &format!("complete t --key k --summary {blank}"))["report"]["reason"],
            "BODY_EMPTY"
        );
    }
    assert_eq!(s.ok("complete t --key k --summary '- Real.'")["report"]["state"], "saved");
    assert_eq!(
        s.json(3, "complete t --key k --summary Other.")["report"]["reason"],
        "KEY_CONFLICT"
    );
    assert_eq!(s.ok("complete t")["report"], Value::Null);
    assert_eq!(s.count("a.txt", "=== "), 1);
}

#[test]
fn registering_an_id_again_returns_the_same_task() {
    let s = scene_with("");
    let first = s.ok("task add --id t --title Work");
    s.ok("target add b.txt --default");
    assert_eq!(s.ok("task add --id t --title Work"), first);
    assert_eq!(s.json(1, "task add --id t --title Other")["error"]["code"], "TASK_CONFLICT");
}

#[test]
fn no_two_claims_get_the_same_task() {
    let s = scene_with("");
    (0..6).for_each(|n| s.add(&format!("t{n}")));
    let claims = s.together(vec!["task claim".to_owned(); 8]);
    let mut ids: Vec<_> = claims.into_iter().map(|claim| claim.exited(0).stdout).collect();
    ids.sort();
    assert_eq!(ids, ["", "", "t0\n", "t1\n", "t2\n", "t3\n", "t4\n", "t5\n"]);
    assert_eq!(s.ok("status")["running"].as_array().unwrap().len(), 6);
}

#[test]
fn an_import_is_all_or_nothing_and_can_be_repeated() {
    let s = scene_with("");
    let tasks = |path: &str| {
        let first =
            serde_json::json!({"id": 1, "title": "One", "status": "completed", "owner": "x"});
        s.write(
            "tasks.json",
            serde_json::json!([first, {"id": "b", "title": "Two", "report_target": s.path(path)}])
                .to_string(),
        );
    };
    tasks("unlisted.txt");
    assert_eq!(s.json(1, "task import tasks.json")["error"]["code"], "REPORT_TARGET_NOT_ALLOWED");
    assert_eq!(s.run("task list").stdout, "");
    tasks("a.txt");
    let (first, again) = (s.ok("task import tasks.json"), s.ok("task import tasks.json"));
    assert_eq!(
        (&first["imported"], &first["ignored_fields"], &again["existing"]),
        (&2.into(), &["owner"].into(), &2.into())
    );
    assert_eq!(s.ok("task claim")["task"]["id"], "b");
}

#[test]
fn a_path_in_a_request_changes_nothing() {
    let s = scene_with("");
    s.ok("target add b.txt");
    s.add("t");
    s.write(
        "request.json",
        serde_json::json!({"task": "t", "summary": "Done.", "target": s.path("b.txt")}).to_string(),
    );
    assert_has(&s.ok("complete --input request.json")["warnings"], "ignored");
    assert_eq!((s.count("a.txt", "Done."), s.count("b.txt", "Done.")), (1, 0));
}

#[test]
fn a_bad_request_records_nothing() {
    let s = scene_with("");
    s.add("t");
    for request in [
        "",
        "[\"t\"]",
        "{\"task\":\"t\"",
        "{\"task\":\"t\",\"summry\":\"x\"}",
        "{\"task\":\"t\",\"ok\":\"no\"}",
    ] {
        let error =
            Scene::feed(s.command("--json complete --input -"), request).exited(1).json["error"]
                .take();
        assert_eq!(error["code"], "REQUEST_INVALID", "{request}");
        assert_ne!(error["hint"], "");
    }
    s.json(1, "complete t --file missing.txt");
    s.json(1, &format!("task add --title {}", "x".repeat(1025)));
    assert_eq!(s.ok("task list")["status"], "pending");
}
