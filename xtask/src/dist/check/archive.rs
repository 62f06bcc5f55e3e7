//! This machine's archive: the command, and the C test against both libraries.

use anyhow::{Result, ensure};
use camino::Utf8Path;
use tsuiki_tests::Scene;

use super::unpack;
use crate::crates::try_command;
use crate::dist::platform::GLIBC;
use crate::shell::{Run, cmd, fresh, need};

pub(super) fn check(archive: &Utf8Path) -> Result<()> {
    need("pkg-config", "pkg-config")?;
    let scene = Scene::new("");
    unpack(archive, &scene.root)?;
    try_command(&scene.path("bin/tsuiki"))?;

    let flags =
        cmd!("pkg-config --static --cflags --libs {}", scene.path("lib/pkgconfig/tsuiki.pc"))
            .read()?;
    for (name, library) in [("shared", "-ltsuiki"), ("static", "-l:libtsuiki.a")] {
        let folder = fresh(scene.path(name))?;
        cmd!("cc crates/ffi/c/test.c -o {}/test", folder)
            .args(flags.replace("-ltsuiki", library).split_whitespace())
            .run()?;
        cmd!("{}/test", folder)
            .current_dir(&folder)
            .env("LD_LIBRARY_PATH", scene.path("lib"))
            .run()?;
    }
    println!("the archive: the command and both C libraries work");
    Ok(())
}

/// Fails unless a Linux archive's command is static, and its library asks for nothing newer than
/// [`GLIBC`].
pub(super) fn runs_on_old_systems(archive: &Utf8Path) -> Result<()> {
    let scene = Scene::new("");
    let top = &scene.root;
    unpack(archive, top)?;
    let needs = cmd!("readelf --dynamic {}/bin/tsuiki", top).read()?;
    ensure!(!needs.contains("(NEEDED)"), "the command is not static:\n{needs}");

    let numbers = |version: &str| -> Vec<u32> { version.split('.').flat_map(str::parse).collect() };
    let versions = cmd!("readelf --version-info {}/lib/libtsuiki.so", top).read()?;
    let versions = versions.split_whitespace().filter_map(|word| word.strip_prefix("GLIBC_"));
    let newest = versions.map(numbers).max().unwrap_or_default();
    ensure!(!newest.is_empty() && newest <= numbers(GLIBC), "the library needs glibc {newest:?}");
    Ok(())
}
