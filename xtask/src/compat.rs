//! Checks that programs written against the first release still work.

mod reexports;

use std::fs;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use crate::clients;
use crate::shell::{Run, build_programs, cmd, fresh, need, python, root, target};

/// The commit of the first release.
const RELEASE: &str = "09a4765fa7db4ab2ed7581777a157c23fd11f2ce";

/// The crates whose Rust API is promised.
const LIBRARIES: [&str; 5] =
    ["tsuiki_core", "tsuiki_append", "tsuiki_store", "tsuiki_host", "tsuiki_agent"];

/// Makes rustdoc write the JSON that cargo-semver-checks reads. That output is unstable, hence
/// `RUSTC_BOOTSTRAP`. If cargo itself saw the variable, it would build the dependencies again.
const JSON_RUSTDOC: &str = r#"#!/bin/sh
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Zunstable-options --output-format=json \
    --document-private-items --document-hidden-items --cap-lints=allow
"#;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only this part
    part: Option<Part>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// Compare the Rust API with the release's
    Api,
    /// Run the release's C, Node and Python tests against today's library
    Abi,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let release = unpack_release()?;
    match options.part {
        Some(Part::Api) => check_rust_api(&release),
        Some(Part::Abi) => check_c_abi(&release),
        None => {
            check_rust_api(&release)?;
            check_c_abi(&release)
        }
    }
}

/// Returns a folder with the release's source.
fn unpack_release() -> Result<Utf8PathBuf> {
    let folder = fresh(target("compat"))?;
    cmd!("git archive --prefix=release/ --output={}/release.tar {}", folder, RELEASE)
        .run()
        .context("cannot read the release; in a shallow clone, run `git fetch --unshallow`")?;
    cmd!("tar -xf release.tar").current_dir(&folder).run()?;
    Ok(folder.join("release"))
}

fn check_rust_api(release: &Utf8Path) -> Result<()> {
    need("cargo-semver-checks", "it with `cargo install --locked cargo-semver-checks`")?;
    // Both workspaces use one build folder, so that their dependencies are built once. Cargo
    // would take two crates of one name and version for the same, and reuse the wrong build.
    let manifest = release.join("Cargo.toml");
    let text = fs::read_to_string(&manifest)?;
    fs::write(&manifest, text.replace(r#"version = "0.1.0""#, r#"version = "0.1.0-release""#))?;

    let old = describe_api(release, "old")?;
    let new = describe_api(&root(""), "new")?;
    let mut broken = Vec::new();
    for library in LIBRARIES {
        println!("{library}");
        let old = old.join(library).with_extension("json");
        let new = new.join(library).with_extension("json");
        // A minor release may add and deprecate, whatever the version numbers say.
        let status = cmd!("cargo semver-checks --release-type minor")
            .args(["--baseline-rustdoc", old.as_str()])
            .args(["--current-rustdoc", new.as_str()])
            .status()?;
        let lost = reexports::lost(&old, &new)?;
        for path in &lost {
            println!("{path} is no longer exported");
        }
        if !status.success() || !lost.is_empty() {
            broken.push(library);
        }
    }
    ensure!(broken.is_empty(), "the API check failed for {}: see above", broken.join(", "));
    Ok(())
}

/// Returns a new folder called `name`, with a JSON file for each library of `workspace`.
fn describe_api(workspace: &Utf8Path, name: &str) -> Result<Utf8PathBuf> {
    let rustdoc = target("compat/rustdoc");
    fs::write(&rustdoc, JSON_RUSTDOC)?;
    cmd!("chmod +x {}", rustdoc).run()?;
    // Cargo skips a crate whose HTML is up to date.
    let output = fresh(target("doc"))?;
    cmd!("cargo doc --quiet --no-deps --lib")
        .current_dir(workspace)
        .env("CARGO_TARGET_DIR", target(""))
        .env("RUSTDOC", rustdoc)
        .run()?;
    let folder = target("compat").join(name);
    fs::rename(output, &folder)?;
    Ok(folder)
}

/// The header, the wrappers and the tests are all the release's. Only the library is today's.
fn check_c_abi(release: &Utf8Path) -> Result<()> {
    build_programs()?;
    let ffi = release.join("crates/ffi");

    let folder = fresh(target("compat/c"))?;
    clients::build_c_test(&ffi, &folder)?;
    cmd!("{}/test", folder).current_dir(&folder).run()?;
    println!("the release's C test passes");

    clients::test_node_package(&ffi, &fresh(target("compat/node"))?)?;

    let tools = python("compat", &format!("--force-reinstall {}", ffi.join("python")))?;
    clients::test_python_package(&ffi, &tools)
}
