//! The npm package: the Node wrapper with the library beside it, and the command as its `bin`.

use std::fs;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::{Contents, VERSION};
use crate::shell::{Run, cmd, copy_into, need, root};

/// Puts the package in `dist`, and returns its path.
pub(super) fn pack(contents: &Contents, dist: &Utf8Path) -> Result<Utf8PathBuf> {
    need("npm", "Node.js 20 or later")?;
    let (source, stage) = (root("crates/ffi/node"), contents.stage.join("npm"));
    let platform = contents.platform;
    let wrapper = ["tsuiki.js", "index.d.ts"].map(|name| source.join(name));
    for file in wrapper.iter().chain(&contents.legal).chain([&contents.shared_library]) {
        copy_into(&stage, file)?;
    }
    copy_into(&stage.join("bin"), &contents.command)?;

    let mut manifest: Value = serde_json::from_slice(&fs::read(source.join("package.json"))?)?;
    ensure!(manifest["version"] == VERSION, "package.json must have the version {VERSION}");
    // npm links the native program itself, so no hook waits for Node to start.
    manifest["bin"] = json!({"tsuiki": format!("bin/{}", platform.command_name())});
    manifest["os"] = json!([platform.npm_os()]);
    manifest["cpu"] = json!([platform.npm_cpu()]);
    let fields = manifest.as_object_mut().context("package.json is no object")?;
    fields.retain(|name, _| !["files", "scripts", "devDependencies"].contains(&name.as_str()));
    fs::write(stage.join("package.json"), format!("{manifest:#}\n"))?;

    let packed = cmd!("npm pack --silent").current_dir(&stage).read()?;
    let package = dist.join(format!("tsuiki-{VERSION}-npm-{platform}.tgz"));
    fs::rename(stage.join(packed.trim()), &package)?;
    Ok(package)
}
