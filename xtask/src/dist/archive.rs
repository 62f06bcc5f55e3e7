//! The archive, for those who use no package manager and for C programs.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use clap_complete::Shell;

use super::platform::Os;
use super::tools::Tools;
use super::{Contents, VERSION, static_library};
use crate::shell::{Run, cmd, copy_into, root, write};

const HEADER: &str = "crates/ffi/include/tsuiki.h";

/// Puts the archive in `dist`, and returns its path.
pub(super) fn pack(tools: &Tools, contents: &Contents, dist: &Utf8Path) -> Result<Utf8PathBuf> {
    let name = format!("tsuiki-{VERSION}-{}", contents.platform);
    let top = contents.stage.join(&name);
    add_command(contents, &top)?;
    add_libraries(tools, contents, &top)?;
    for file in contents.legal.iter().chain([&root("README.md")]) {
        copy_into(&top, file)?;
    }
    cmd!("cp -R docs {}", top).run()?;

    if contents.platform.os() == Os::Windows {
        let archive = dist.join(format!("{name}.zip"));
        tools.module().args(["zipfile", "--create"]).args([&archive, &top]).run()?;
        return Ok(archive);
    }
    let archive = dist.join(format!("{name}.tar.gz"));
    cmd!("tar --owner=0 --group=0 -czf {} -C {} {}", archive, contents.stage, name).run()?;
    Ok(archive)
}

/// The command, its shell completions and its manual pages.
fn add_command(contents: &Contents, top: &Utf8Path) -> Result<()> {
    copy_into(&top.join("bin"), &contents.command)?;
    for (shell, path) in [
        (Shell::Bash, "share/bash-completion/completions/tsuiki"),
        (Shell::Zsh, "share/zsh/site-functions/_tsuiki"),
        (Shell::Fish, "share/fish/vendor_completions.d/tsuiki.fish"),
        (Shell::PowerShell, "share/powershell/tsuiki.ps1"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut tsuiki_cli::command(), "tsuiki", &mut script);
        write(&top.join(path), script)?;
    }
    let manual = top.join("share/man/man1");
    fs::create_dir_all(&manual)?;
    Ok(clap_mangen::generate_to(tsuiki_cli::command(), manual)?)
}

/// The libraries, with the header and the pkg-config file.
fn add_libraries(tools: &Tools, contents: &Contents, top: &Utf8Path) -> Result<()> {
    let (lib, shared) = (top.join("lib"), &contents.shared_library);
    copy_into(&lib, shared)?;
    match contents.platform.os() {
        Os::Linux => static_library::make(contents.platform, shared, &lib.join("libtsuiki.a"))?,
        Os::Windows => add_import_library(tools, contents, &lib)?,
        Os::Macos => {}
    }
    copy_into(&top.join("include"), &root(HEADER))?;
    let pkg_config = format!(
        "prefix=${{pcfiledir}}/../..\n\nName: tsuiki\nDescription: Appends AI agents' reports exactly once\nVersion: {VERSION}\n\
         Cflags: -I${{prefix}}/include\nLibs: -L${{prefix}}/lib -ltsuiki\nLibs.private: -lpthread -ldl -lm\n"
    );
    write(&lib.join("pkgconfig/tsuiki.pc"), pkg_config)
}

/// Zig has the DLL export every symbol. This offers only the header's, so that a program's own
/// calls to SQLite are never bound to ours.
fn add_import_library(tools: &Tools, contents: &Contents, lib: &Utf8Path) -> Result<()> {
    let calls = cmd!("grep -oE 'tsuiki_[a-z_]+[(]' {}", HEADER).read()?;
    let calls = BTreeSet::from_iter(calls.lines().map(|call| call.replace('(', "\n")));
    let definition = contents.stage.join("tsuiki.def");
    write(&definition, format!("LIBRARY tsuiki.dll\nEXPORTS\n{}", String::from_iter(calls)))?;
    let mut dlltool = tools.module();
    dlltool.args(["ziglang", "dlltool", "-m", "i386:x86-64", "-d", definition.as_str()]);
    dlltool.args(["-l", "libtsuiki.dll.a"]).current_dir(lib).run()
}
