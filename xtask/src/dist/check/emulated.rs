//! The archives of other platforms, under QEMU and Wine.

use std::process::Command;

use anyhow::{Result, ensure};
use tsuiki_tests::Scene;

use super::unpack;
use crate::dist::platform::GLIBC;
use crate::dist::tools::Tools;
use crate::dist::{Packages, VERSION};
use crate::shell::{Run, cmd, fresh, need, root};
use crate::wine::Wine;

pub(super) fn under_qemu(tools: &Tools, packages: &Packages) -> Result<()> {
    let arch = packages.platform.arch();
    let qemu = format!("qemu-{arch}");
    need(&qemu, "qemu-user, and the target's C library (Debian: libc6-arm64-cross)")?;
    let scene = Scene::new("");
    unpack(&packages.archive, &scene.root)?;
    save_and_restore(&scene, || {
        let mut command = scene.isolated(&qemu);
        command.arg(scene.path("bin/tsuiki"));
        command
    })?;

    let folder = fresh(scene.path("c"))?;
    tools
        .module()
        .args(["ziglang", "cc", "-target", &format!("{arch}-linux-gnu.{GLIBC}")])
        .arg(root("crates/ffi/c/test.c"))
        .args(["-Iinclude", "-Llib", "-ltsuiki", "-o", "c/test"])
        .current_dir(&scene.root)
        .run()?;
    // QEMU's `-L` would also redirect `/`, from which tsuiki walks to each file.
    let system = format!("/usr/{arch}-linux-gnu/lib");
    cmd!("{} {}/ld-linux-{}.so.1", qemu, system, arch)
        .args(["--library-path", &format!("{system}:{}", scene.path("lib")), "./test"])
        .current_dir(folder)
        .run()?;
    println!("{}: the command and the C test work under QEMU", packages.platform);
    Ok(())
}

pub(super) fn under_wine(tools: &Tools, packages: &Packages) -> Result<()> {
    let (wine, scene) = (Wine::start()?, Scene::new(""));
    tools.module().args(["zipfile", "--extract"]).args([&packages.archive, &scene.root]).run()?;
    let top = scene.path(&format!("tsuiki-{VERSION}-{}", packages.platform));
    wine.supply_random_numbers()?;
    let under_wine = |program: &str| {
        let mut command = scene.isolated("wine");
        // Each program finds its home from a relative path, which means the same to Wine.
        wine.configure(command.arg(top.join(program)).env("TSUIKI_HOME", "home"));
        command
    };
    save_and_restore(&scene, || under_wine("bin/tsuiki.exe"))?;

    let imports = cmd!("x86_64-w64-mingw32-nm {}/lib/libtsuiki.dll.a", top).read()?;
    ensure!(!imports.contains("sqlite3"), "the import library offers SQLite");
    // Beside the DLL, where Windows looks for it.
    cmd!("x86_64-w64-mingw32-gcc {} -Iinclude -Llib -ltsuiki", root("crates/ffi/c/example.c"))
        .args(["-o", "lib/example.exe"])
        .current_dir(&top)
        .run()?;
    under_wine("lib/example.exe").read()?;
    ensure!(scene.text("a.txt").contains("It accepts trailing commas."), "the DLL saved nothing");
    println!("{}: the command and the DLL work under Wine", packages.platform);
    Ok(())
}

/// Saves a report to `a.txt`, overwrites the file, and restores it.
fn save_and_restore(scene: &Scene, tsuiki: impl Fn() -> Command) -> Result<()> {
    let run = |line: &str| tsuiki().args(line.split(' ')).read();
    run("target add a.txt --default")?;
    run("task add --id first --title First")?;
    run("complete first --summary 完了しました。")?;
    let saved = scene.text("a.txt");
    ensure!(saved.contains("完了しました。"), "the report is missing from {saved:?}");
    scene.write("a.txt", "overwritten");
    run("restore a.txt")?;
    ensure!(scene.text("a.txt") == saved, "the file was not restored");
    run("verify").map(drop)
}
