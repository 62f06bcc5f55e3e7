//! Each reply as people read it.

use std::fmt::Display;
use std::time::SystemTime;

use tsuiki_agent::{Audited, Ran, Settings, Source};
use tsuiki_host::reply::{
    Accepted, Claimed, Completed, Flushed, Imported, Record, Report, Restored, Retargeted, Shown,
    State, Status, TargetReply, TaskReply, Verdict, Verified,
};
use tsuiki_host::{Event, Notice, OnChange, Target, Task, Timestamp};

pub(crate) trait Plain {
    /// Whole lines, for stdout.
    fn plain(&self) -> String;

    /// Lines for stderr, also under `--json`.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Implements [`Plain`] from `Type [the field with its warnings]: |reply| text`.
macro_rules! plain {
    ($($type:ty $([$($field:ident).+])?: |$it:ident| $text:expr;)+) => {$(
        impl Plain for $type {
            fn plain(&self) -> String {
                let $it = self;
                $text
            }

            $(fn notes(&self) -> Vec<String> {
                self.$($field).+.iter().map(|warning| format!("warning: {warning}")).collect()
            })?
        }
    )+};
}

plain! {
    Target: |it| target(it);
    TargetReply [warnings]: |it| target(&it.target);
    Task: |it| task(it);
    TaskReply [warnings]: |it| format!("{}\n", flat(&it.task.id));
    Claimed: |it| it.task.as_ref().map(|task| format!("{}\n", flat(&task.id))).unwrap_or_default();
    Shown: |it| shown(it);
    Imported [warnings]: |it| imported(it);
    Retargeted [delivery.warnings]: |it| task(&it.task) + &delivery(&it.delivery);
    Completed [warnings]: |it| outcome(&it.task, it.report.as_ref());
    Ran [warnings]: |it| outcome(&it.task, it.report.as_ref());
    Record: |it| entry(it);
    Flushed [warnings]: |it| or(delivery(it), "nothing is held\n");
    Status: |it| status(it);
    Event: |it| event(it);
    Verified: |it| or(it.targets.iter().map(verdict).collect(), "no file is allowed\n");
    Restored [delivery.warnings]: |it| restored(it);
    Accepted [delivery.warnings]: |it| accepted(it);
    Notice: |it| format!("{} {}{}\n{}", it.at, some("", it.reason, ": "), it.message, hint(&it.hint));
    Settings: |it| settings(it);
    Audited [warnings]: |it| audited(it);
}

fn target(target: &Target) -> String {
    let mut settings = Vec::from_iter(target.default.then(|| "default".to_owned()));
    settings.extend(target.sessions.iter().map(|name| format!("session {}", flat(name))));
    settings.push(target.encoding.to_string());
    settings.extend(target.newline.map(|newline| newline.to_string()));
    settings.extend(
        (target.on_change != OnChange::Hold).then(|| format!("on change {}", target.on_change)),
    );
    format!("{}  ({})\n", target.path, settings.join(", "))
}

fn task(task: &Task) -> String {
    let session = flat(task.session.as_deref().unwrap_or("-"));
    let target = task.target.as_ref().map_or("the default", |path| path.as_str());
    format!(
        "{:6}  {:9}  {session:9}  {}  -> {target}\n",
        flat(&task.id),
        task.status,
        flat(&task.title)
    )
}

fn shown(shown: &Shown) -> String {
    let reports =
        shown.reports.iter().map(|it| format!("\n{}\n{}", fate(&it.report), entry(it).trim_end()));
    task(&shown.task) + &reports.map(|text| text + "\n").collect::<String>()
}

fn imported(imported: &Imported) -> String {
    let mut text = format!(
        "imported {}; {} already there\n",
        count(imported.imported, "task"),
        imported.existing
    );
    for destination in &imported.destinations {
        let path =
            destination.target.as_ref().map_or("the default, when they complete", |it| it.as_str());
        text += &format!("{:6}  {path}\n", destination.tasks);
    }
    let ignored: Vec<_> = imported.ignored_fields.iter().map(|name| flat(name)).collect();
    text + &some("ignored fields: ", (!ignored.is_empty()).then(|| ignored.join(", ")), "\n")
}

fn outcome(task: &Task, report: Option<&Report>) -> String {
    format!("task {} {}{}\n", flat(&task.id), task.status, some("; ", report.map(fate), ""))
}

fn fate(report: &Report) -> String {
    let (id, reason) = (some("", report.id, " "), some(" (", report.reason, ")"));
    match report.state {
        State::Saved if report.duplicate => {
            format!("report {id}was already saved{}", some(" to ", report.target.as_ref(), ""))
        }
        State::Saved => format!("report {id}saved{}", some(" to ", report.target.as_ref(), "")),
        State::Held => {
            format!("report {id}held{}{reason}", some(" for ", report.target.as_ref(), ""))
        }
        state => format!("report {id}{state}{reason}"),
    }
}

/// As in the file, where no line of a body reads as a header.
fn entry(record: &Record) -> String {
    let held = if record.report.state == State::Held { " [held]" } else { "" };
    let body =
        format!("\n{}", record.body.as_deref().unwrap_or_default()).replace("\n=== ", "\n === ");
    format!("{}{held}{}\n\n", record.header, body.trim_end_matches(['\r', '\n']))
}

fn delivery(flushed: &Flushed) -> String {
    let saved = (flushed.saved > 0).then(|| count(flushed.saved, "held report"));
    some("saved ", saved, "\n") + &flushed.held.iter().map(held).collect::<String>()
}

fn held(record: &Record) -> String {
    format!("{}, of task {}, {} old\n", fate(&record.report), flat(&record.task), age(record.at))
}

fn status(status: &Status) -> String {
    let section = |title: &str, lines: String| {
        let indented: String = lines.lines().map(|line| format!("  {line}\n")).collect();
        if lines.is_empty() { lines } else { format!("{title}:\n{indented}") }
    };
    // Each hint once, and not again where the damage has it.
    let mut hinted: Vec<_> = status.damaged.iter().map(|verdict| &verdict.hint).collect();
    let reports = status.held.iter().map(|record| {
        let next = &record.report.hint;
        let new = !hinted.contains(&next);
        hinted.extend(new.then_some(next));
        held(record) + &if new { hint(next) } else { String::new() }
    });
    let running = status.running.iter().map(|it| {
        format!("{}  for {}  {}\n", flat(&it.task.id), age(it.since), flat(&it.task.title))
    });
    let sessions = status.sessions.iter().map(|it| {
        let session = flat(it.session.as_deref().unwrap_or_default());
        format!("{session}  {} ago  {}  {}\n", age(it.at), it.outcome, flat(&it.title))
    });
    [
        some("", status.ok.then_some("nothing is held, and no file is damaged"), "\n"),
        section("Damaged", status.damaged.iter().map(verdict).collect()),
        section("Held", reports.collect()),
        section("Running", running.collect()),
        section("Last report of each session", sessions.collect()),
    ]
    .concat()
}

fn event(event: &Event) -> String {
    let details = [
        some(" ", event.reason, ""),
        some("  task ", event.task.as_deref().map(flat), ""),
        some("  report ", event.report, ""),
        some("  ", event.size, " bytes"),
        some("  ", event.target.as_ref(), ""),
    ];
    format!("{} {}{}\n", event.at, event.kind, details.concat())
}

fn verdict(verdict: &Verdict) -> String {
    let Some(reason) = verdict.reason else {
        let adopted = (verdict.adopted > 0).then_some(verdict.adopted);
        return format!(
            "ok: {}{}\n",
            verdict.path,
            some(" (adopted ", adopted, " bytes of other text)")
        );
    };
    let diff = verdict.diagnosis.as_ref().and_then(|it| it.diff.as_deref()).unwrap_or_default();
    format!(
        "{reason}: {}\n{diff}{}",
        verdict.message.as_deref().unwrap_or_default(),
        hint(&verdict.hint)
    )
}

fn restored(restored: &Restored) -> String {
    let done = if restored.mended { "was restored" } else { "is not damaged" };
    let copies = restored.quarantine.iter().chain(&restored.more_quarantine);
    let copies: String = copies.map(|copy| format!("what it held is in {copy}\n")).collect();
    format!(
        "{} {done}\n{}{copies}{}",
        restored.path,
        delivery(&restored.delivery),
        hint(&restored.hint)
    )
}

fn accepted(accepted: &Accepted) -> String {
    let done = if accepted.changed { "was accepted as it is" } else { "matches its history" };
    format!("{} {done}\n{}{}", accepted.path, delivery(&accepted.delivery), hint(&accepted.hint))
}

fn settings(settings: &Settings) -> String {
    match (&settings.text, settings.changed) {
        (_, false) => format!("{} needs no change\n", settings.path),
        (Some(text), true) => format!("{} would become:\n{}\n", settings.path, text.trim_end()),
        (None, true) => format!("{} was changed\n{}", settings.path, hint(&settings.hint)),
    }
}

fn audited(audited: &Audited) -> String {
    let mut text = String::new();
    for group in audited.findings.chunk_by(|a, b| a.source == b.source) {
        text += match group[0].source {
            Source::Code => "Prompts in code:\n",
            Source::Rules => "The project's rules:\n",
            Source::UserRules => "The user's rules:\n",
            Source::Memory => "Agents' memory:\n",
            _ => "Other text:\n",
        };
        text.extend(group.iter().map(|it| format!("  {}:{}: {}\n", it.path, it.line, it.text)));
    }
    let (found, files) =
        (count(audited.findings.len() as u64, "passage"), count(audited.scanned, "file"));
    let next = "change them all at once, to: \"Give your report as your final answer.\"";
    text + &format!("{found} in {files} read\n")
        + &hint(&(!audited.findings.is_empty()).then(|| next.into()))
}

/// `value` between `before` and `after`, or nothing.
fn some(before: &str, value: Option<impl Display>, after: &str) -> String {
    value.map(|value| format!("{before}{value}{after}")).unwrap_or_default()
}

fn or(text: String, otherwise: &str) -> String {
    if text.is_empty() { otherwise.to_owned() } else { text }
}

fn hint(hint: &Option<String>) -> String {
    some("hint: ", hint.as_ref(), "\n")
}

fn flat(text: &str) -> String {
    text.replace(['\r', '\n', '\t'], " ")
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn age(since: Timestamp) -> String {
    match (Timestamp::from(SystemTime::now()).unix() - since.unix()).max(0) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
