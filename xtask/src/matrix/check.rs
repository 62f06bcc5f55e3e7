//! The one checker of every cell. It knows the documented format and replies, and shares no logic
//! with the product.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use memchr::memmem;
use serde_json::{Value, json};
use tsuiki_host::Error;
use tsuiki_host::request::Complete;

/// A report that some writer was given.
#[derive(Clone)]
pub(super) struct Sent {
    pub(super) task: String,
    pub(super) ok: bool,
    /// One line or more, with no final line end.
    pub(super) body: String,
    /// Each place at which a reply said that it was saved.
    pub(super) receipts: Vec<Range<usize>>,
    /// How many replies took it for new.
    times_new: u32,
    /// Some reply had the task, which promises that its outcome is durable.
    pub(super) outcome_acknowledged: bool,
    /// Some reply said saved or held, which promises that the report is durable.
    pub(super) report_acknowledged: bool,
}

impl Sent {
    pub(super) fn new(task: String, len: usize, random: &mut fastrand::Rng) -> Self {
        let line = format!("{task} の報告 {}\n", random.u32(..));
        let mut body = line.repeat(len / line.len() + 1);
        body.truncate(body.floor_char_boundary(len - 1));
        body.push('.');
        Self {
            task,
            ok: random.u8(..4) > 0,
            body,
            receipts: Vec::new(),
            times_new: 0,
            outcome_acknowledged: false,
            report_acknowledged: false,
        }
    }

    pub(super) fn request(&self) -> Complete {
        let mut request = Complete::new(&self.task).summary(&self.body);
        request.ok = self.ok;
        request
    }

    pub(super) fn outcome(&self) -> &'static str {
        if self.ok { "completed" } else { "failed" }
    }

    /// Its entry, as a writer without tsuiki would lay it out.
    pub(super) fn as_entry(&self) -> String {
        format!(
            "=== 2026-01-01T00:00:00Z | report 0 | task {} | - | {} | T\n{}\n\n",
            self.task,
            self.outcome(),
            self.body
        )
    }

    /// Notes a reply to `complete`, and returns whether the report was taken.
    pub(super) fn note_reply(&mut self, reply: &Value) -> bool {
        let report = &reply["report"];
        if let (Some(offset), Some(length)) = (report["offset"].as_u64(), report["length"].as_u64())
        {
            self.receipts.push(offset as usize..(offset + length) as usize);
        }
        let taken = report["state"] == "saved" || report["state"] == "held";
        self.times_new +=
            u32::from(taken && reply["task"].is_object() && report["duplicate"] == false);
        self.outcome_acknowledged |= reply["task"].is_object();
        self.report_acknowledged |= taken;
        taken
    }
}

/// Checks that `file` is `history` and then each of `sent`, whole, once, and where its receipts
/// say. With `tidy`, it may hold nothing else.
pub(super) fn file<'a>(
    file: &[u8],
    history: &[u8],
    sent: impl IntoIterator<Item = &'a Sent>,
    tidy: bool,
) -> Result<()> {
    ensure!(file.starts_with(history), "history is no longer the file's prefix");
    let mut headers = HashMap::<_, Vec<_>>::new();
    for start in memmem::find_iter(file, b"=== ") {
        if let Some(Header { task, outcome, len }) = header(&file[start..]) {
            headers.entry((task, outcome)).or_default().push(start..start + len);
        }
    }
    let mut entries = Vec::new();
    for sent in sent {
        let (task, body) = (&sent.task, format!("{}\n", sent.body));
        let found = headers.get(&(task.as_str(), sent.outcome())).into_iter().flatten();
        let whole: Vec<_> =
            found.filter(|header| file[header.end..].starts_with(body.as_bytes())).collect();
        ensure!(!whole.is_empty(), "LOST: the report of {task} is not in the file");
        ensure!(
            whole.len() == 1,
            "DOUBLED: the report of {task} is in the file {} times",
            whole.len()
        );
        let (start, end) = (whole[0].start, whole[0].end + body.len());
        for receipt in &sent.receipts {
            let right = receipt.start == start
                && (receipt.end == end || file.get(end..receipt.end) == Some(b"\n"));
            ensure!(right, "the receipt of {task} says {receipt:?}, and it is at {start}..{end}");
        }
        entries.push(start..end + 1);
    }
    if tidy { nothing_but(file, history.len(), entries) } else { Ok(()) }
}

/// Checks that `entries`, each with its blank line, fill `file` from `start` on.
fn nothing_but(file: &[u8], start: usize, mut entries: Vec<Range<usize>>) -> Result<()> {
    let text = |range: Range<usize>| {
        String::from_utf8_lossy(&file[range.start..range.end.min(file.len())]).into_owned()
    };
    entries.sort_by_key(|entry| entry.start);
    entries.push(file.len()..file.len());
    let mut at = start;
    for entry in entries {
        ensure!(entry.start >= at, "the entry before byte {} lacks its blank line", entry.start);
        ensure!(
            entry.start == at,
            "bytes {at}..{} belong to no entry: {:?}, before {:?}",
            entry.start,
            text(at..entry.start.min(at + 80)),
            text(entry.start..entry.start + 80)
        );
        at = entry.end;
    }
    Ok(())
}

struct Header<'a> {
    task: &'a str,
    outcome: &'a str,
    /// With its line end.
    len: usize,
}

/// The header line that `bytes` start with.
fn header(bytes: &[u8]) -> Option<Header<'_>> {
    let line = str::from_utf8(&bytes[..memchr::memchr(b'\n', bytes)?]).ok()?;
    let [time, report, task, session, outcome, "T"] = line.split(" | ").collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let shape: String = time.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    report.strip_prefix("report ")?.parse::<u64>().ok()?;
    let sound = shape == "=== 0000-00-00T00:00:00Z" && !session.contains('\0');
    sound.then_some(Header { task: task.strip_prefix("task ")?, outcome, len: line.len() + 1 })
}

/// Checks that a task, as `shown` after a power loss, has all that replies promised before it.
pub(super) fn survived(shown: &Value, sent: &Sent) -> Result<()> {
    let task = &sent.task;
    let status = &shown["task"]["status"];
    if sent.outcome_acknowledged {
        ensure!(
            status == sent.outcome(),
            "LOST: the acknowledged outcome of {task} is now {status}"
        );
    }
    if sent.report_acknowledged {
        match shown["reports"].as_array().map_or(0, Vec::len) {
            0 => bail!("LOST: the acknowledged report of {task} is not in the store"),
            1 => {}
            count => bail!("DOUBLED: the report of {task} is in the store {count} times"),
        }
    }
    Ok(())
}

/// Checks the result of a call that met no fault and no damage.
pub(super) fn no_alarm(result: &Result<Value, Error>) -> Result<()> {
    match result {
        Ok(reply) => ensure!(!reply.to_string().contains("\"reason\":\""), "FALSE ALARM: {reply}"),
        Err(error) => bail!("FALSE ALARM: {}", json!(error)),
    }
    Ok(())
}

/// Checks what the product says once the faults have stopped.
pub(super) fn store<'a>(
    tasks: &[Value],
    status: &Value,
    verified: &Value,
    sent: impl IntoIterator<Item = &'a Sent>,
) -> Result<()> {
    ensure!(status["ok"] == true, "not all is delivered: {status}");
    ensure!(!verified.to_string().contains("\"ok\":false"), "a file is damaged: {verified}");
    let statuses: HashMap<_, _> =
        tasks.iter().map(|task| (task["id"].as_str(), &task["status"])).collect();
    for sent in sent {
        ensure!(
            sent.times_new <= 1,
            "DOUBLED: {} replies took the report of {} for new",
            sent.times_new,
            sent.task
        );
        let status = statuses.get(&Some(&sent.task));
        ensure!(
            status.is_some_and(|it| **it == sent.outcome()),
            "the outcome of {} became {status:?}",
            sent.task
        );
    }
    Ok(())
}
