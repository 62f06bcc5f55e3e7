//! Other people's crates that end up in a platform's binaries.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::platform::Platform;
use crate::shell::{Run, cmd};

/// A package in `cargo metadata`.
#[derive(Deserialize)]
pub(super) struct Dependency {
    pub(super) name: String,
    version: String,
    /// An SPDX expression, unless the crate only has a file.
    pub(super) license: Option<String>,
    manifest_path: Utf8PathBuf,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Dependency>,
}

pub(super) fn linked(platform: Platform) -> Result<Vec<Dependency>> {
    let tree = cmd!("cargo tree --locked -p tsuiki-cli -p tsuiki-ffi --edges normal,no-proc-macro")
        .args(["--quiet", "--prefix=none", "--target", &platform.command_target()])
        .args(["--target", &platform.library_target()])
        .read()?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata = cmd!("cargo metadata --quiet --locked --format-version 1").read()?;
    let Metadata { mut packages } = serde_json::from_str(&metadata)?;
    // The tree gives our own crates with their paths, so they match none.
    packages.retain(|package| linked.contains(package.to_string().as_str()));
    ensure!(!packages.is_empty(), "cargo tree's output has changed");
    Ok(packages)
}

impl Dependency {
    /// Where its source is.
    pub(super) fn folder(&self) -> &Utf8Path {
        self.manifest_path.parent().expect("a manifest is in a folder")
    }
}

/// As `cargo tree` prints it.
impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} v{}", self.name, self.version)
    }
}
