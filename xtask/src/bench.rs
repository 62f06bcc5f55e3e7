//! tsuiki against lock-and-append. `docs/design/benchmarks.md` has the method.

mod backlog;
mod chart;
mod commands;
mod load;
#[cfg(unix)]
mod remote;
mod worker;

use std::fs;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use serde_json::json;
use tsuiki_tests::Scene;

use self::load::Writer;
use crate::shell::{Run, cmd, fresh, root, target};

const PARTS: [&str; 7] = ["load", "peers", "command", "scale", "store", "backlog", "remote"];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Which parts
    #[arg(default_values = PARTS, value_parser = PARTS)]
    parts: Vec<String>,
    /// Interleaved rounds of each measurement
    #[arg(long, default_value_t = 7)]
    rounds: usize,
    /// Only the loads with this in their name
    #[arg(long, default_value = "", conflicts_with = "write")]
    only: String,
    /// Where to work, with 8 GiB free [default: in the build folder]
    #[arg(long)]
    dir: Option<Utf8PathBuf>,
    /// Put the tables and the chart into docs/
    #[arg(long, conflicts_with = "parts")]
    write: bool,
    /// Only see that it works: use the debug build as it is, and few reports in `backlog` and `remote`
    #[arg(long, conflicts_with = "write")]
    trial: bool,
    /// Be one writer: see `worker::work`
    #[arg(long, hide = true, num_args = 5)]
    worker: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if !options.worker.is_empty() {
        return worker::work(&options.worker);
    }
    if cfg!(debug_assertions) && !options.trial {
        let build = "cargo build --quiet --profile dist -p tsuiki-cli -p xtask --target-dir {}";
        cmd!(build, target("optimised")).run()?;
        return cmd!("{}", optimised("xtask")).args(std::env::args().skip(1)).run();
    }
    let folder = match &options.dir {
        Some(folder) => folder.clone(),
        None => fresh(target("bench"))?,
    };
    let bench = Bench { folder, rounds: options.rounds, is_trial: options.trial };
    let wanted = |part: &str| options.parts.iter().any(|it| it == part);
    let mut text = String::new();
    let mut show = |table: String| {
        println!("{table}");
        text += &format!("\n{table}");
    };
    let loads = if wanted("load") {
        let mut writers = vec![Writer::Baseline, Writer::Tsuiki];
        if wanted("peers") {
            writers.extend(load::install_peers()?);
        }
        let mut works = load::WORKS.to_vec();
        works.retain(|work| work.name.contains(&options.only));
        load::measure(&bench, &works, &writers)?
    } else {
        Vec::new()
    };
    show(load::table(&loads));
    let mut rows = Vec::new();
    if wanted("command") {
        rows.push(commands::whole_process(&bench)?);
        rows.extend(commands::harmless_call(&bench)?);
        rows.extend(commands::check_by_effect(&bench)?);
    }
    if wanted("scale") {
        rows.extend(commands::large_file(&bench)?);
    }
    if wanted("store") {
        rows.extend(commands::large_store(&bench)?);
    }
    if wanted("backlog") {
        rows.extend(backlog::measure(&bench)?);
    }
    #[cfg(unix)]
    if wanted("remote") {
        rows.extend(remote::measure(&bench)?);
    }
    show(format!("| work | tsuiki | against | ratio |\n|---|--:|--:|--:|\n{}", rows.concat()));

    if options.write {
        const MARK: &str = "<!-- cargo xtask bench --write -->\n";
        let page = fs::read_to_string(root("docs/design/benchmarks.md"))?;
        let (before, _) = page.split_once(MARK).context("the page has no marks")?;
        let (_, after) = page.rsplit_once(MARK).context("the page has no marks")?;
        fs::write(
            root("docs/design/benchmarks.md"),
            format!("{before}{MARK}{text}\n{MARK}{after}"),
        )?;
        fs::write(root("docs/design/benchmarks.svg"), chart::draw(&loads))?;
    }
    Ok(())
}

/// A program as the packages' profile builds it.
fn optimised(program: &str) -> Utf8PathBuf {
    target("optimised/dist").join(program)
}

struct Bench {
    folder: Utf8PathBuf,
    rounds: usize,
    is_trial: bool,
}

impl Bench {
    fn scene(&self) -> Scene {
        let program =
            if self.is_trial { target("debug/tsuiki-under-test") } else { optimised("tsuiki") };
        let scene = Scene::within(&self.folder, program);
        scene
            .write("body.txt", "構文解析を直しました。 It accepts trailing commas...\n".repeat(16));
        scene
    }

    /// A scene whose file has 5,000 lines, with tasks numbered from 0.
    fn with_tasks(&self, tasks: usize) -> Scene {
        let scene = self.scene();
        scene.write("a.txt", tsuiki_tests::history(5000));
        register(&scene, tasks);
        scene
    }
}

fn register(scene: &Scene, tasks: usize) {
    scene.ok("target add a.txt --default --session one");
    let lines = (0..tasks).map(|id| {
        json!({"id": id, "title": "Fix the parser", "session": "one"}).to_string() + "\n"
    });
    scene.write("tasks.jsonl", lines.collect::<String>());
    scene.ok("task import tasks.jsonl");
}

/// Measurements of one thing.
#[derive(Default)]
struct Samples(Vec<f64>);

impl Samples {
    fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[((sorted.len() - 1) as f64 * share).round() as usize]
    }

    fn median(&self) -> f64 {
        self.quantile(0.5)
    }
}
