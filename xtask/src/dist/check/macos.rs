//! A macOS archive, which nothing here can run.

use anyhow::{Context, Result, ensure};
use tsuiki_tests::Scene;

use super::unpack;
use crate::dist::Packages;
use crate::dist::platform::MACOS;

/// Fails unless the command and the library ask for the macOS that the wheel's tag names.
pub(super) fn check(packages: &Packages) -> Result<()> {
    let scene = Scene::new("");
    unpack(&packages.archive, &scene.root)?;
    for file in ["bin/tsuiki", "lib/libtsuiki.dylib"] {
        let oldest = oldest_system(&scene.bytes(file)).context("no LC_BUILD_VERSION")?;
        ensure!(oldest == MACOS, "{file} needs macOS {oldest}");
    }
    println!("{}: linked for macOS {MACOS}, and not run", packages.platform);
    Ok(())
}

/// The major version in a 64-bit Mach-O file's `LC_BUILD_VERSION` load command.
fn oldest_system(file: &[u8]) -> Option<u32> {
    const HEADER_SIZE: usize = 32;
    const LC_BUILD_VERSION: u32 = 0x32;
    let word = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?));
    let (count, mut command) = (word(16)?, HEADER_SIZE);
    for _ in 0..count {
        // Each starts with its kind and its size. This one goes on with a platform and a version.
        if word(command)? == LC_BUILD_VERSION {
            return Some(word(command + 12)? >> 16);
        }
        command += word(command + 4)? as usize;
    }
    None
}
