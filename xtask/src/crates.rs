//! Installing from source: `cargo install`, a crate on its own, and the packages for crates.io.

use std::fs;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use tsuiki_tests::Scene;

use crate::shell::{Run, cmd, root, target};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Also build each crate from its package alone, which takes minutes
    #[arg(long)]
    verify: bool,
}

/// Installing from git sees only what is committed.
pub(crate) fn run(options: &Options) -> Result<()> {
    let scene = Scene::new("");
    let (url, build) = (format!("file://{}", root("")), target(""));
    let cargo = |line: &str| {
        cmd!(&format!("cargo {line}"))
            .current_dir(&scene.root)
            .env("CARGO_TARGET_DIR", &build)
            .read()
    };
    // No other job builds the command without its features. A debug build reuses the tests' crates.
    let lean = "--debug --no-default-features";
    cargo(&format!("install --quiet --locked {lean} --root . --git '{url}' tsuiki-cli"))?;
    try_command(&scene.path("bin/tsuiki"))?;
    names_what_was_left_out(&scene.path("bin/tsuiki"))?;
    println!("cargo install --git --no-default-features: the command works");

    let manifest = "[package]\nname = 'user'\nedition = '2024'\n[dependencies]\n";
    scene.write("Cargo.toml", format!("{manifest}tsuiki-append.git = '{url}'\n"));
    scene.write("src/main.rs", fs::read(root("crates/append/examples/append.rs"))?);
    cargo("check --quiet")?;
    ensure!(!cargo("tree --target all")?.contains("sqlite"), "tsuiki-append pulls in SQLite");
    println!("tsuiki-append alone: compiles without SQLite");

    package(options)
}

/// Has an installed `program` save a report.
pub(crate) fn try_command(program: &Utf8Path) -> Result<()> {
    let scene = Scene::new(program);
    scene.ok("run --title 'First task' -- echo 'Parser fixed.'");
    ensure!(scene.text("home/reports/default.txt").ends_with("First task\nParser fixed.\n\n"));
    // Fault injection is not in an installed program, whatever the environment says.
    scene.faulty("write=kill", "run -- echo Again.").exited(0);
    Ok(())
}

fn names_what_was_left_out(program: &Utf8Path) -> Result<()> {
    let scene = Scene::new(program);
    for (line, feature) in [
        ("completions bash", "completions"),
        ("--json mcp --session one", "mcp"),
        ("remote init --keep 7d", "remote"),
        ("relay --take-over", "remote"),
        ("--remote postgres:///reports status", "remote"),
    ] {
        let reply = scene.run(line).exited(1);
        let is_named = reply.stderr.contains(&format!("`{feature}` feature"));
        ensure!(is_named && reply.stdout.is_empty(), "`{line}` gave {reply:#?}");
    }
    Ok(())
}

fn package(options: &Options) -> Result<()> {
    cmd!("cargo package --quiet --locked --allow-dirty")
        .args((!options.verify).then_some("--no-verify"))
        .run()?;
    for entry in root("crates").read_dir_utf8()? {
        let name = format!("tsuiki-{}-{}", entry?.file_name(), env!("CARGO_PKG_VERSION"));
        // Each crate has links to the two licences, which cargo packs as files.
        let licences = ["MIT", "APACHE"].map(|licence| format!("{name}/LICENSE-{licence}"));
        let texts = cmd!("tar -xzOf {}/{}.crate", target("package"), name).args(licences).read()?;
        ensure!(texts.contains("MIT License") && texts.contains("Apache License"), "{name}");
    }
    println!("cargo package: each crate packs, with both licences");
    Ok(())
}
