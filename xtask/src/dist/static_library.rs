//! The static library for Linux, with only `tsuiki_*` global. Otherwise its SQLite would clash with
//! that of a program that has its own.

use std::fs;

use anyhow::Result;
use camino::Utf8Path;

use super::platform::Platform;
use crate::clients::only_exports_its_own;
use crate::shell::{Run, cmd, need};

/// Writes it to `archive`, from the one that cargo left beside the `shared` library.
pub(super) fn make(platform: Platform, shared: &Utf8Path, archive: &Utf8Path) -> Result<()> {
    let binutils = format!("{}-linux-gnu", platform.arch());
    need(&format!("{binutils}-objcopy"), &format!("binutils-{}", binutils.replace('_', "-")))?;
    let symbols = |kind: &str, file: &Utf8Path| {
        cmd!("{}-nm {} --defined-only --format=just-symbols {}", binutils, kind, file).read()
    };

    let exports = symbols("--dynamic", shared)?;
    only_exports_its_own(&exports)?;
    let object = archive.with_extension("o");
    // GNU ld takes over a minute for a debug build's sections, and Rust's own linker two seconds.
    let libraries = cmd!("rustc --print target-libdir").read()?;
    cmd!("{}/../bin/rust-lld -flavor gnu -o {}", libraries.trim(), object)
        .args(["-r", "--gc-sections", "--force-group-allocation"])
        .args(exports.lines().map(|name| format!("--undefined={name}")))
        .arg(shared.with_extension("a"))
        .run()?;
    cmd!("{}-objcopy --strip-debug -R .llvmbc -R .llvmcmd {}", binutils, object)
        .args(["--wildcard", "--keep-global-symbol=tsuiki_*"])
        .run()?;
    only_exports_its_own(&symbols("--extern-only", &object)?)?;
    cmd!("{}-ar rcs {} {}", binutils, archive, object).run()?;
    Ok(fs::remove_file(object)?)
}
