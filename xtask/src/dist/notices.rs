//! The licences of all that is linked into a platform's command and library.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::dependencies::{self, Dependency};
use super::platform::{Os, Platform};
use super::tools::Tools;
use crate::shell::root;
use crate::toolchain::sysroot;

const INTRODUCTION: &str = "tsuiki is built with the software below. Each text follows the names of \
those that it came with.\nSQLite and the time zone database are in the public domain.\n";

/// For a crate that ships no text. Ours, in `LICENSE-APACHE`, is the same for everyone.
const APACHE_WITHOUT_TEXT: &str = "Used under the Apache License 2.0: see LICENSE-APACHE.";

/// Writes the notices into `folder`. Returns their paths, and those of our own licences.
pub(super) fn gather(
    tools: &Tools,
    platform: Platform,
    folder: &Utf8Path,
) -> Result<Vec<Utf8PathBuf>> {
    let mut notices = Notices::default();
    for package in dependencies::linked(platform)? {
        notices.add_crate(&package)?;
    }
    notices.add_runtimes(&tools.zig_folder()?, platform.os())?;
    let (ours, rusts) = (folder.join("NOTICES.txt"), folder.join("NOTICES-rust-std.html"));
    fs::write(&ours, notices.text())?;
    fs::copy(sysroot()?.join("share/doc/rust/COPYRIGHT-library.html"), &rusts)
        .context("cannot copy the notices of Rust's standard library")?;
    let licences = root("docs/licenses");
    Ok(vec![licences.join("LICENSE-MIT"), licences.join("LICENSE-APACHE"), ours, rusts])
}

/// Each text once, with all that came with it.
#[derive(Default)]
struct Notices(BTreeMap<String, BTreeSet<String>>);

impl Notices {
    fn add(&mut self, owner: &str, text: &str) {
        let text = text.replace('\r', "").trim().to_owned();
        self.0.entry(text).or_default().insert(owner.to_owned());
    }

    fn add_file(&mut self, owner: &str, file: &Utf8Path) -> Result<()> {
        let bytes = fs::read(file).with_context(|| format!("cannot read {file}"))?;
        self.add(owner, &String::from_utf8_lossy(&bytes));
        Ok(())
    }

    fn add_crate(&mut self, package: &Dependency) -> Result<()> {
        let licence = package.license.as_deref().unwrap_or("see below");
        let owner = format!("{package} ({licence})");
        let files = licence_files(package.folder())?;
        if files.is_empty() {
            self.add(&owner, &standard_text(package, licence)?);
        }
        files.iter().try_for_each(|file| self.add_file(&owner, file))
    }

    /// What Zig links in beside the crates.
    fn add_runtimes(&mut self, zig: &Utf8Path, os: Os) -> Result<()> {
        self.add_file("Zig's runtime libraries", &zig.join("LICENSE"))?;
        self.add_file("libunwind", &zig.join("lib/libunwind/LICENSE.TXT"))?;
        match os {
            Os::Linux => self.add_file("musl", &zig.join("lib/libc/musl/COPYRIGHT")),
            Os::Windows => self.add_file("MinGW-w64", &zig.join("lib/libc/mingw/COPYING")),
            Os::Macos => Ok(()),
        }
    }

    fn text(&self) -> String {
        let mut sections: Vec<_> = self.0.iter().map(|(text, owners)| (owners, text)).collect();
        sections.sort();
        let (mut all, rule) = (INTRODUCTION.to_owned(), "=".repeat(80));
        for (owners, text) in sections {
            let owners = Vec::from_iter(owners.iter().map(String::as_str)).join("\n");
            all += &format!("\n{rule}\n{owners}\n{rule}\n\n{text}\n");
        }
        all
    }
}

/// At any depth, since a crate may hold C code under a licence of its own.
fn licence_files(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir_utf8()? {
        let entry = entry?;
        let name = entry.file_name().to_uppercase();
        let is_legal = ["LICEN", "UNLICEN", "COPYING", "COPYRIGHT", "NOTICE"]
            .iter()
            .any(|start| name.starts_with(start));
        if entry.path().is_dir() {
            files.extend(licence_files(entry.path())?);
        } else if is_legal && !name.ends_with(".RS") {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// What stands in for the text of a crate that names its `licence` and ships no file.
fn standard_text(package: &Dependency, licence: &str) -> Result<String> {
    let choices: Vec<_> = licence.split(" OR ").flat_map(|it| it.split('/')).collect();
    if choices.contains(&"Apache-2.0") {
        return Ok(APACHE_WITHOUT_TEXT.into());
    }
    ensure!(choices.contains(&"MIT"), "{package} ships no text for {licence}");
    let ours = fs::read_to_string(root("docs/licenses/LICENSE-MIT"))?;
    let terms = &ours[ours.find("Permission").context("no terms")?..];
    Ok(format!("Copyright (c) the authors of {package}\n\n{terms}"))
}
