//! The committed files that are made from the source.

use std::fmt::Write;
use std::fs;

use anyhow::{Result, anyhow, ensure};

use crate::shell::root;

pub(crate) fn run(check: bool) -> Result<()> {
    for (name, text) in
        [("crates/ffi/include/tsuiki.h", header()?), ("docs/commands.md", commands()?)]
    {
        if check {
            let committed = fs::read_to_string(root(name))?.replace("\r\n", "\n");
            ensure!(committed == text, "{name} is out of date: run `cargo xtask generate`");
        } else {
            fs::write(root(name), text)?;
        }
    }
    Ok(())
}

fn header() -> Result<String> {
    let config =
        cbindgen::Config::from_file(root("crates/ffi/cbindgen.toml")).map_err(|it| anyhow!(it))?;
    let mut text = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root("crates/ffi/src/lib.rs"))
        .generate()?
        .write(&mut text);
    Ok(String::from_utf8(text)?)
}

fn commands() -> Result<String> {
    fn section(text: &mut String, command: &mut clap::Command, name: &str) -> Result<()> {
        if name == "tsuiki" || !command.has_subcommands() {
            let help = command.render_help().to_string();
            let own = if name == "tsuiki" {
                &help
            } else {
                help.split("\nGlobal options:").next().unwrap_or(&help)
            };
            let lines: Vec<_> = own.trim_end().lines().map(str::trim_end).collect();
            writeln!(text, "\n## {name}\n\n```text\n{}\n```", lines.join("\n"))?;
        }
        let mut commands =
            command.get_subcommands_mut().filter(|command| command.get_name() != "help");
        commands.try_for_each(|command| {
            section(text, command, &format!("{name} {}", command.get_name()))
        })
    }
    let mut text = "# Commands\n\nThe output of `--help`, collected by `cargo xtask generate`. \
        [The command line](cli.md) has exit codes and JSON.\n"
        .to_owned();
    let mut command = tsuiki_cli::command();
    command.build();
    section(&mut text, &mut command, "tsuiki")?;
    Ok(text)
}

#[test]
fn generated_files_are_up_to_date() {
    run(true).unwrap();
}
