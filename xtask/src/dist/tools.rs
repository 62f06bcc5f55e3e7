//! The programs that build and pack a release. They come from PyPI, into the build folder.

use std::process::Command;

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::shell::{Run, cmd, python};

/// Zig is pinned, since it decides what C library the command holds and what systems it runs on.
const PACKAGES: &str = "cargo-zigbuild==0.24.1 ziglang==0.17.1 setuptools>=77 wheel>=0.45";

pub(super) struct Tools {
    bin: Utf8PathBuf,
}

impl Tools {
    pub(super) fn install() -> Result<Self> {
        Ok(Self { bin: python("dist", PACKAGES)? })
    }

    /// `python -m`, ready for the name of a module.
    pub(super) fn module(&self) -> Command {
        cmd!("{}/python -m", self.bin)
    }

    /// `cargo build`, with Zig as the C compiler and the linker.
    pub(super) fn zigbuild(&self) -> Command {
        let mut command = cmd!("{}/cargo-zigbuild zigbuild", self.bin);
        command.env("CARGO_ZIGBUILD_PYTHON_PATH", self.bin.join("python"));
        command
    }

    /// The folder that Zig is installed in.
    pub(super) fn zig_folder(&self) -> Result<Utf8PathBuf> {
        let script = "import ziglang; print(ziglang.__path__[0])";
        Ok(cmd!("{}/python -c {}", self.bin, script).read()?.trim().into())
    }
}
