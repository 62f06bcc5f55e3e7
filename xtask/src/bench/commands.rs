//! Whole commands, on a fresh home and on large ones.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use tsuiki_core::Timestamp;
use tsuiki_host::Host;
use tsuiki_tests::Scene;

use super::worker::complete_tasks;
use super::{Bench, Samples, optimised, register};
use crate::shell::{Run, cmd, need};

const RUNS: usize = 300;
const MILLION: usize = 1_000_000;
/// The reports in the store that the large one is compared with.
const FEW: usize = 1000;
const EVENTS: [(&str, &str); 2] = [("before", "PreToolUse"), ("after", "PostToolUse")];

/// Runs two commands in turn, and returns each one's milliseconds.
fn alternate(runs: usize, commands: impl Fn(usize) -> [Command; 2]) -> Result<[Samples; 2]> {
    let mut samples = [Samples::default(), Samples::default()];
    for run in 0..runs {
        let mut pairs: Vec<_> = commands(run).into_iter().zip(&mut samples).collect();
        // Whichever goes second may find the caches warm, or the disk busy.
        pairs.rotate_left(run % 2);
        for (mut command, samples) in pairs {
            let start = Instant::now();
            let output = command.output()?;
            samples.0.push(start.elapsed().as_secs_f64() * 1e3);
            ensure!(output.status.success(), "{command:?}: {output:?}");
        }
    }
    Ok(samples)
}

fn row(work: &str, [own, other]: &[Samples; 2]) -> String {
    let shown = |it: &Samples| format!("{:.2} ms (p99 {:.1})", it.median(), it.quantile(0.99));
    format!(
        "| {work} | {} | {} | {:.2} |\n",
        shown(own),
        shown(other),
        own.median() / other.median()
    )
}

fn complete(scene: &Scene, task: usize) -> Command {
    scene.command(&format!("complete {task} --file body.txt"))
}

pub(super) fn whole_process(bench: &Bench) -> Result<String> {
    let scene = bench.with_tasks(RUNS);
    let times = alternate(RUNS, |run| {
        let mut dd = scene.isolated("flock");
        dd.args(
            "b.lock dd if=body.txt of=b.txt bs=1k oflag=append conv=notrunc,fdatasync status=none"
                .split(' '),
        );
        [complete(&scene, run), dd]
    })?;
    Ok(row("one `complete`, against `flock` with `dd conv=fdatasync`", &times))
}

/// The hooks around a tool call that changes nothing. Each run of the first leaves the baseline for
/// one of the second.
pub(super) fn check_by_effect(bench: &Bench) -> Result<Vec<String>> {
    let (many, one) = (bench.with_tasks(1), bench.with_tasks(1));
    for number in 1..100 {
        many.write(&format!("{number}.txt"), tsuiki_tests::history(5000));
        many.ok(&format!("target add {number}.txt"));
    }
    let mut rows = Vec::new();
    for (when, event) in EVENTS {
        let times =
            alternate(RUNS, |run| [&many, &one].map(|it| hook_around_call(it, event, run)))?;
        rows.push(row(
            &format!("`hook` {when} a tool call with 100 destinations, against 1"),
            &times,
        ));
    }
    Ok(rows)
}

/// The hooks around a harmless tool call, in a project as `init` leaves it.
pub(super) fn harmless_call(bench: &Bench) -> Result<Vec<String>> {
    let scene = bench.scene();
    scene.write("empty.rs", "fn main() {}");
    cmd!("rustc -O {} -o {}", scene.path("empty.rs"), scene.path("empty")).run()?;
    scene.write("WORKLOG.md", tsuiki_tests::history(5000));
    scene.isolated("git").args(["init", "--quiet"]).run()?;
    scene.ok("init --yes");
    let mut rows = Vec::new();
    for (when, event) in EVENTS {
        let times = alternate(RUNS, |run| {
            [hook_around_call(&scene, event, run), scene.isolated(scene.path("empty"))]
        })?;
        let work = format!("`hook` {when} a harmless tool call, against an empty Rust program");
        rows.push(row(&work, &times));
    }
    Ok(rows)
}

fn hook_around_call(scene: &Scene, event: &str, call: usize) -> Command {
    let payload = serde_json::json!({"hook_event_name": event, "session_id": "c",
        "tool_use_id": call, "tool_name": "Bash", "tool_input": {"command": "make"}});
    scene.write("hook.json", payload.to_string());
    let mut command = scene.command("hook");
    command.stdin(File::open(scene.path("hook.json")).expect("just written"));
    command
}

pub(super) fn large_file(bench: &Bench) -> Result<Vec<String>> {
    need("time", "GNU time")?;
    need("openssl", "openssl")?;
    let (scene, fresh) = (bench.scene(), bench.with_tasks(RUNS));
    let mut file = BufWriter::new(File::create(scene.path("a.txt"))?);
    // No two lines alike, or the store would keep each chunk once.
    for line in 0..1 << 24 {
        writeln!(file, "{line:09} 行目: 作業が完了しました。確認済み。")?;
    }
    file.into_inner()?.sync_all()?;
    let peak = |line: &str| {
        let mut time = scene.isolated("time");
        time.args(["-q", "-f", "%M", "-o", "peak.txt"])
            .arg(optimised("tsuiki"))
            .args(line.split(' '))
            .output()?;
        anyhow::Ok(scene.text("peak.txt").trim().parse::<f64>()? / 1024.0)
    };
    let adopting = peak("target add a.txt")?;
    register(&scene, RUNS + 1);
    let mut rows = vec![size("the store, against the 1 GiB that it adopted", &scene)?];
    let times = alternate(RUNS, |run| [complete(&scene, run), complete(&fresh, run)])?;
    rows.push(row("`complete` on a 1 GiB file, against a fresh one", &times));
    let times = alternate(bench.rounds, |_| {
        let mut openssl = scene.isolated("openssl");
        openssl.args(["dgst", "-sha256", "a.txt"]);
        [scene.command("verify"), openssl]
    })?;
    let [own, other] = times.map(|it| 1024e3 / it.median());
    rows.push(format!("| `verify` of 1 GiB, against `openssl dgst -sha256` | {own:.0} MiB/s | {other:.0} MiB/s | {:.2} |\n", own / other));

    let completing = peak(&format!("complete {RUNS} --file body.txt"))?;
    let verifying = peak("verify")?;
    File::options().write(true).open(scene.path("a.txt"))?.write_all(b"overwritten")?;
    let diffing = peak("verify --diff")?;
    let restoring = peak("restore a.txt")?;
    scene.isolated(optimised("tsuiki")).arg("verify").read()?;
    let work = "peak memory at 1 GiB: adopt, `complete`, `verify`, `--diff`, `restore`";
    rows.push(format!("| {work} | {adopting:.0}, {completing:.0}, {verifying:.0}, {diffing:.0}, {restoring:.0} MiB | | |\n"));
    Ok(rows)
}

pub(super) fn large_store(bench: &Bench) -> Result<Vec<String>> {
    // Each is left with tasks to complete and to claim, and with reports to list.
    let large = bench.with_tasks(MILLION + 2 * RUNS);
    let fresh = bench.with_tasks(FEW + 2 * RUNS);
    fill(&large, MILLION)?;
    fill(&fresh, FEW)?;
    let mut rows = vec![size("the store, against the 1,000,000 reports in its file", &large)?];
    // The reports from here on are the day that both digests sum up.
    std::thread::sleep(Duration::from_secs(1));
    let digest = format!("digest --since {}", Timestamp::from(SystemTime::now()));
    let times =
        alternate(RUNS, |run| [complete(&large, MILLION + run), complete(&fresh, FEW + run)])?;
    rows.push(row("`complete` with 1,000,000 reports stored, against 1,000", &times));
    for line in ["status", "log -n 20", "task claim", "hook"] {
        let command = |scene: &Scene| {
            let mut command = scene.command(line);
            scene.write("hook.json", r#"{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"make > log"}}"#);
            command.stdin(File::open(scene.path("hook.json")).expect("just written"));
            command
        };
        rows.push(row(
            &format!("`{line}`, likewise"),
            &alternate(RUNS, |_| [command(&large), command(&fresh)])?,
        ));
    }
    let times = alternate(RUNS, |_| [large.command(&digest), fresh.command(&digest)])?;
    rows.push(row("`digest` of a day with 300 reports, likewise", &times));
    let start = |scene: &Scene| {
        let mut command = scene.command("hook");
        scene.write("start.json", r#"{"hook_event_name":"SessionStart"}"#);
        command.stdin(File::open(scene.path("start.json")).expect("just written"));
        command
    };
    rows.push(row(
        "a new conversation's brief, likewise",
        &alternate(RUNS, |_| [start(&large), start(&fresh)])?,
    ));
    Ok(rows)
}

/// Saves a report for each of the first tasks, thousands in a call.
fn fill(scene: &Scene, reports: usize) -> Result<()> {
    let host = Host::open(Some(&scene.path("home")))?;
    complete_tasks(&host, &scene.text("body.txt"), 0..reports, 4096).map(drop)
}

fn size(work: &str, scene: &Scene) -> Result<String> {
    let mib =
        |name| scene.path(name).metadata().map_or(0.0, |it| it.len() as f64 / f64::from(1 << 20));
    let (store, text) = (mib("home/tsuiki.db") + mib("home/tsuiki.db-wal"), mib("a.txt"));
    Ok(format!("| {work} | {store:.0} MiB | {text:.0} MiB | {:.2} |\n", store / text))
}
