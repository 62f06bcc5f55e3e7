//! The wheel: the Python package with the library in it, and the command as its script.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::tools::Tools;
use super::{Contents, VERSION};
use crate::shell::{Run, copy_into, root, write};

/// Puts the wheel in `dist`, and returns its path.
///
/// setuptools takes no native program as a script. So it makes a wheel for any platform, which is
/// then opened, filled and tagged.
pub(super) fn pack(tools: &Tools, contents: &Contents, dist: &Utf8Path) -> Result<Utf8PathBuf> {
    let stage = contents.stage.join("wheel");
    let module = |line: &str| {
        let mut command = tools.module();
        command.args(line.split(' ')).current_dir(&stage);
        command
    };
    add_source(contents, &stage.join("source"))?;
    module("pip wheel --quiet --no-deps --no-build-isolation --no-index ./source").run()?;
    module(&format!("wheel unpack tsuiki-{VERSION}-py3-none-any.whl")).read()?;

    let top = stage.join(format!("tsuiki-{VERSION}"));
    let tag = format!("py3-none-{}", contents.platform.wheel_tag());
    copy_into(&top.join("tsuiki"), &contents.shared_library)?;
    copy_into(&top.join(format!("tsuiki-{VERSION}.data/scripts")), &contents.command)?;
    write(
        &top.join(format!("tsuiki-{VERSION}.dist-info/WHEEL")),
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n"),
    )?;
    module("wheel pack --dest-dir").args([dist, &top]).read()?;
    Ok(dist.join(format!("tsuiki-{VERSION}-{tag}.whl")))
}

fn add_source(contents: &Contents, folder: &Utf8Path) -> Result<()> {
    let source = root("crates/ffi/python");
    // setuptools finds the licences and the notices by their names.
    for file in contents.legal.iter().chain([&source.join("pyproject.toml")]) {
        copy_into(folder, file)?;
    }
    for entry in source.join("src/tsuiki").read_dir_utf8()? {
        let file = entry?.into_path();
        if matches!(file.extension(), Some("py" | "typed")) {
            copy_into(&folder.join("src/tsuiki"), &file)?;
        }
    }
    Ok(())
}
