//! Building for a target whose standard library may not be installed.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;

use crate::shell::{Run, cmd, need, target};

/// Where a target's standard library comes from.
pub(crate) enum StandardLibrary {
    /// rustup has installed it.
    Installed,
    /// Cargo builds it from the source in this folder.
    Source(Utf8PathBuf),
}

impl StandardLibrary {
    pub(crate) fn for_target(name: &str) -> Result<Self> {
        if sysroot()?.join("lib/rustlib").join(name).join("lib").exists() {
            return Ok(Self::Installed);
        }
        let source = source().with_context(|| format!("cannot build for {name}"))?;
        Ok(Self::Source(source))
    }

    /// Makes `cargo`, which already has its subcommand, use it. Returns the build folder.
    pub(crate) fn configure(&self, cargo: &mut Command) -> Utf8PathBuf {
        // Building it is unstable, hence RUSTC_BOOTSTRAP. A change to that variable makes macros
        // and build scripts start over, so it is always set, and in a build folder of its own.
        let folder = target("cross");
        cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_TARGET_DIR", &folder);
        if let Self::Source(source) = self {
            cargo.arg("-Zbuild-std").env("__CARGO_TESTS_ONLY_SRC_ROOT", source);
        }
        folder
    }
}

pub(crate) fn sysroot() -> Result<Utf8PathBuf> {
    Ok(cmd!("rustc --print sysroot").read()?.trim().into())
}

/// The source of this compiler's standard library, from rustup or else from conda-forge.
fn source() -> Result<Utf8PathBuf> {
    const LIBRARY: &str = "lib/rustlib/src/rust/library";
    let version =
        cmd!("rustc --version").read()?.split(' ').nth(1).context("no version")?.to_owned();
    let fetched = target(&format!("rust-src-{version}"));
    for prefix in [&sysroot()?, &fetched] {
        if prefix.join(LIBRARY).exists() {
            return Ok(prefix.join(LIBRARY));
        }
    }
    need("micromamba", "it to fetch Rust's source, or run `rustup component add rust-src`")?;
    cmd!(
        "micromamba create --quiet -y -p {} -c conda-forge --no-deps rust-src={}",
        fetched,
        version
    )
    .read()?;
    let library = fetched.join(LIBRARY);
    ensure!(library.exists(), "conda-forge's rust-src has no library folder");
    Ok(library)
}
