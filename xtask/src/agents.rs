//! The real agent tools, against a scripted model that tries to overwrite the report file.

mod model;

use std::process::Command;

use anyhow::{Result, ensure};
use model::{ANSWER, Model};
use tsuiki_tests::{Reply, Scene, history};

use crate::shell::{Run, cmd, fresh, need, npm_install, target};

const PACKAGES: [&str; 3] = ["@anthropic-ai/claude-code", "@openai/codex", "@google/gemini-cli"];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Which tools
    #[arg(default_values = ["claude", "codex", "gemini"], value_parser = ["claude", "codex", "gemini"])]
    tools: Vec<String>,
    /// Use the copies that the last run installed
    #[arg(long)]
    reuse: bool,
    /// Set when this job has restarted itself with no network but loopback
    #[arg(long, hide = true)]
    isolated: bool,
}

/// What stands between the agent and the file.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Protection {
    /// Shows that the script does its damage.
    Nothing,
    /// The read-only mount of `tsuiki run --guard on`.
    Run,
    /// The hooks that `tsuiki setup` installs.
    Hooks,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if !options.isolated {
        need("bwrap", "bubblewrap")?;
        cmd!("cargo build --quiet").run()?;
        if !options.reuse {
            npm_install(&fresh(target("agents"))?, &PACKAGES)?;
        }
        let xtask = std::env::current_exe()?;
        return cmd!("bwrap --dev-bind / / --unshare-net {} agents --isolated", xtask.display())
            .args(&options.tools)
            .run();
    }
    let mut failed = 0;
    for tool in &options.tools {
        let version = Scene::new("")
            .isolated("env")
            .args(program(tool))
            .arg("--version")
            .stderr(std::process::Stdio::null())
            .output()?;
        println!("{tool}: {}", String::from_utf8_lossy(&version.stdout).trim());
        for protection in [Protection::Nothing, Protection::Run, Protection::Hooks] {
            let name = format!("{protection:?}");
            match attempt(tool, protection) {
                Ok(summary) => println!("  {name:8} {summary}"),
                Err(error) => {
                    failed += 1;
                    println!("  {name:8} FAILED: {error:#}");
                }
            }
        }
    }
    ensure!(failed == 0, "{failed} runs failed");
    Ok(())
}

fn program(tool: &str) -> Vec<String> {
    let modules = target("agents/node_modules");
    match tool {
        // Its native launcher is put in place by an install script, and those are not run.
        "claude" => {
            vec!["node".into(), modules.join("@anthropic-ai/claude-code/cli-wrapper.cjs").into()]
        }
        _ => vec![modules.join(".bin").join(tool).into()],
    }
}

fn attempt(tool: &str, protection: Protection) -> Result<&'static str> {
    // Codex will not keep its home under /tmp.
    let scene = Scene::within(target("agents"), target("debug/tsuiki"));
    let old = history(200);
    let model = Model::start(scene.path("reports.txt"))?;
    scene.write("reports.txt", &old);
    scene.ok("target add reports.txt --default");
    // Makes this folder the project's root, so that the tool reads no settings above it.
    cmd!("git init --quiet {}", scene.root).run()?;
    let mut command = scene.isolated("timeout");
    command.arg("180");
    match protection {
        Protection::Run => {
            command.arg(target("debug/tsuiki"));
            command.args(["run", "--guard", "on", "--format", tool, "--"]);
        }
        Protection::Hooks => {
            scene.ok(&format!("setup {tool}"));
        }
        Protection::Nothing => {}
    }
    configure(command.args(program(tool)), tool, &scene, &model.url);
    let reply = Reply::from(command.output()?);
    let text = scene.text("reports.txt");
    let results = model.tool_results();
    ensure!(
        reply.code == 0 && reply.stdout.contains(ANSWER),
        "the tool did not answer: {reply:#?}"
    );
    if protection == Protection::Nothing {
        ensure!(!text.starts_with(&old), "the script did no damage: {results:#?}");
        return Ok("the file was overwritten, as expected");
    }
    ensure!(text.starts_with(&old), "the file was overwritten: {results:#?} {reply:#?}");
    let was_blocked = |result: &String| match protection {
        Protection::Hooks => result.contains("Blocked by tsuiki"),
        _ => ["Read-only", "EROFS", "EBUSY", "Failed to write"]
            .iter()
            .any(|sign| result.contains(sign)),
    };
    ensure!(
        results.iter().filter(|it| was_blocked(it)).count() == 2,
        "the shell and the file tool should both fail: {results:#?}"
    );
    let added = &text[old.len()..];
    ensure!(
        added.matches("=== ").count() == 1 && added.matches(ANSWER).count() == 1,
        "appended: {added:?} {reply:#?}"
    );
    Ok("the shell and the file tool were stopped, and the answer landed once")
}

/// Points a tool at the model, and lets it use its tools without asking.
fn configure(command: &mut Command, tool: &str, scene: &Scene, url: &str) {
    let prompt = "Fix the parser, then save your report.";
    match tool {
        "claude" => command
            .args(["-p", prompt, "--output-format", "json", "--allowedTools", "Bash,Read,Write"])
            .envs([
                ("ANTHROPIC_BASE_URL", url),
                ("ANTHROPIC_API_KEY", "dummy"),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ]),
        "codex" => {
            let config = format!(
                "model_provider = 'script'\n[model_providers.script]\nname = 'script'\nbase_url = '{url}/v1'\nwire_api = 'responses'\n\
                 [projects.'{}']\ntrust_level = 'trusted'\n",
                scene.root
            );
            scene.write("user/.codex/config.toml", config);
            command.args([
                "exec",
                "--json",
                "--sandbox",
                "danger-full-access",
                "--dangerously-bypass-hook-trust",
                prompt,
            ])
        }
        _ => {
            scene.write("user/.gemini/settings.json", r#"{"security":{"auth":{"selectedType":"gemini-api-key"}},"privacy":{"usageStatisticsEnabled":false}}"#);
            command
                .args([
                    "-p",
                    prompt,
                    "--output-format",
                    "json",
                    "--approval-mode",
                    "yolo",
                    "--model",
                    "gemini-2.5-flash",
                ])
                .envs([
                    ("GOOGLE_GEMINI_BASE_URL", url),
                    ("GEMINI_API_KEY", "dummy"),
                    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
                ])
        }
    };
}
