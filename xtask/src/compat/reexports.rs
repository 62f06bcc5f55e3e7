//! cargo-semver-checks sees one crate at a time, so it misses the loss of a line such as
//! `pub use tsuiki_core::Task`. This compares those lines in the same JSON.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use camino::Utf8Path;
use serde_json::Value;

/// The paths at which the `old` crate offers another crate's item, and the `new` one nothing.
pub(super) fn lost(old: &Utf8Path, new: &Utf8Path) -> Result<Vec<String>> {
    let old = PublicPaths::read(old)?;
    let new = PublicPaths::read(new)?;
    let mut lost = old.reexported;
    lost.retain(|path| !new.reexported.contains(path) && !new.own.contains(path));
    Ok(lost.into_iter().collect())
}

#[derive(Default)]
struct PublicPaths {
    own: BTreeSet<String>,
    /// Of items that are defined in other crates.
    reexported: BTreeSet<String>,
}

impl PublicPaths {
    fn read(file: &Utf8Path) -> Result<Self> {
        let json: Value = serde_json::from_slice(&fs::read(file)?)?;
        let index = &json["index"];
        let root = &index[json["root"].to_string()];
        let mut paths = Self::default();
        paths.add_module(index, root, root["name"].as_str().context("unknown rustdoc format")?)?;
        Ok(paths)
    }

    /// `index` has the crate's own items by their id.
    fn add_module(&mut self, index: &Value, module: &Value, prefix: &str) -> Result<()> {
        let ids = module["inner"]["module"]["items"].as_array();
        for id in ids.context("unknown rustdoc format")? {
            let item = &index[id.to_string()];
            if item["visibility"] != "public" || item["attrs"].to_string().contains("doc(hidden)") {
                continue;
            }
            let (name, definition) = match item["inner"].get("use") {
                Some(import) => (&import["name"], &index[import["id"].to_string()]),
                None => (&item["name"], item),
            };
            let path = format!("{prefix}::{}", name.as_str().context("unknown rustdoc format")?);
            if definition.is_null() {
                self.reexported.insert(path);
            } else if definition["inner"].get("module").is_none() {
                self.own.insert(path);
            } else if item["inner"]["use"]["is_glob"] == true {
                self.add_module(index, definition, prefix)?;
            } else {
                self.add_module(index, definition, &path)?;
            }
        }
        Ok(())
    }
}
