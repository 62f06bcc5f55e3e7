//! Many reports at once: in one call, as JSON Lines, and from the threads of one handle.

use serde_json::json;
use tsuiki_host::request::{AddTask, Complete};
use tsuiki_host::{Code, Host};

use crate::*;

fn open(s: &Scene) -> Host {
    Host::open(Some(&s.path("home"))).unwrap()
}

fn lines(requests: &[Value]) -> String {
    requests.iter().map(|request| format!("{request}\r\n")).collect()
}

#[test]
fn each_request_of_a_call_has_its_own_fate() {
    let s = scene_with("old\n");
    s.write("b.txt", "old\n");
    s.ok("target add b.txt --session two");
    for line in ["--id a", "--id b --session two", "--id c"] {
        s.ok(&format!("task add --title Work {line}"));
    }
    s.write("b.txt", "");
    let replies = open(&s).complete_many(&[
        Complete::new("a").summary("<first>"),
        Complete::new("nobody").summary("<lost>"),
        Complete::new("b").summary("<held>"),
        Complete::new("a").summary("<first>"),
        Complete::new("c").summary(" "),
        Complete::new("c").summary("<bad key>").key(String::new()),
        Complete::new("c").summary("<spooled>").only_copy(true),
        Complete::new("c").summary("<last>"),
    ]);
    let fate = |reply: &tsuiki_host::Result<_>| match reply {
        Ok(done) => json!([json!(done)["report"]["state"], json!(done)["report"]["duplicate"]]),
        Err(error) => json!(error.code),
    };
    let expected = json!([
        ["saved", false],
        Code::TaskNotFound,
        ["held", false],
        ["saved", true],
        ["refused", false],
        Code::RequestInvalid,
        ["saved", false],
        ["saved", false],
    ]);
    assert_eq!(replies.iter().map(fate).collect::<Value>(), expected);
    let text = s.text("a.txt");
    let bodies: Vec<_> = text.lines().filter(|line| line.starts_with('<')).collect();
    assert_eq!(bodies, ["<first>", "<spooled>", "<last>"]);
}

#[test]
fn json_lines_get_a_reply_each_and_share_two_syncs() {
    let s = scene_with("old\n");
    s.add("t");
    let requests: Vec<_> =
        (0..50).map(|n| json!({"task": "t", "summary": format!("<{n}>")})).collect();
    s.write("in.jsonl", format!("\u{FEFF}{}\n{{\"task\":\n[]\n", lines(&requests)));
    let reply = s.faulty("sync#2=kill,sync-store#2=kill", "complete --input in.jsonl");
    let replies = reply.exited(1).lines();
    assert_eq!(replies.len(), 52);
    assert!(replies[..50].iter().all(|reply| reply["report"]["state"] == "saved"));
    assert!(replies[50]["error"]["message"].as_str().unwrap().starts_with("line 52: "));
    assert_eq!(replies[51]["error"]["code"], "REQUEST_INVALID");

    // Sent again without the bad lines, and with one that is refused.
    s.write("in.jsonl", lines(&requests) + &lines(&[json!({"task": "t", "summary": ""})]));
    let replies = s.run("--json complete --input in.jsonl").exited(3).lines();
    assert!(replies[..50].iter().all(|reply| reply["report"]["duplicate"] == true));
    assert_eq!(s.count("a.txt", "=== "), 50);
}

#[test]
fn one_request_over_several_lines_is_still_one() {
    let s = scene_with("");
    s.add("t");
    s.write("in.json", "{\n  \"task\": \"t\",\n  \"meta\":\n  {\"n\": 1}\n,\n}\n");
    assert_eq!(s.run("--json complete --input in.json").exited(1).lines().len(), 1);
    s.write("in.json", "{\n  \"task\": \"t\",\n  \"summary\": \"<one>\"\n}\n");
    assert_eq!(s.ok("complete --input in.json")["report"]["state"], "saved");
}

#[test]
fn a_call_with_more_than_one_transaction_keeps_its_order() {
    let s = scene_with("");
    s.add("t");
    let requests: Vec<_> =
        (0..1100).map(|n| Complete::new("t").summary(format!("<{n}>"))).collect();
    let replies = open(&s).complete_many(&requests);
    assert!(replies.into_iter().all(|it| json!(it.unwrap())["report"]["state"] == "saved"));
    let text = s.text("a.txt");
    let bodies = text.lines().filter(|line| line.starts_with('<'));
    assert!(bodies.eq(requests.iter().map(|it| it.summary.as_deref().unwrap())));
}

#[test]
fn threads_on_one_handle_each_get_the_place_of_their_own_report() {
    let s = scene_with("old\n");
    let host = &open(&s);
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let s = &s;
            scope.spawn(move || {
                let task = host.add_task(&AddTask::new("Work")).unwrap().task.id;
                for n in 0..20 {
                    let body = format!("<{thread}.{n}>");
                    let done = json!(host.complete(&Complete::new(&task).summary(&body)).unwrap());
                    assert_eq!(done["report"]["duplicate"], false);
                    let offset = done["report"]["offset"].as_u64().unwrap() as usize;
                    assert_eq!(s.text("a.txt")[offset..].lines().nth(1), Some(&*body));
                }
            });
        }
    });
    assert_eq!(s.count("a.txt", "=== "), 160);
}
