//! Running other programs.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

/// A path in the checkout.
pub(crate) fn root(path: &str) -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("a workspace").join(path)
}

/// A path in the build folder.
pub(crate) fn target(path: &str) -> Utf8PathBuf {
    root(&std::env::var("CARGO_TARGET_DIR").unwrap_or("target".into())).join(path)
}

/// `line`, split as a shell would, to run in the checkout. Each `{}` in it takes the next of
/// `values`, which is not split.
pub(crate) fn command(line: &str, values: &[&dyn std::fmt::Display]) -> Command {
    let mut values = values.iter();
    let mut words = Vec::new();
    for template in shlex::split(line).expect("balanced quotes") {
        let mut word = String::new();
        let mut rest = template.as_str();
        while let Some((before, after)) = rest.split_once("{}") {
            word += before;
            word += &values.next().expect("a value for each {}").to_string();
            rest = after;
        }
        words.push(word + rest);
    }
    let (program, arguments) = words.split_first().expect("a program");
    let mut command = Command::new(program);
    command.args(arguments).current_dir(root(""));
    // The variables that `cargo run` set for xtask would make a nested cargo run build scripts again.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

macro_rules! cmd {
    ($line:expr $(, $value:expr)* $(,)?) => {
        $crate::shell::command($line, &[$(&$value),*])
    };
}
pub(crate) use cmd;

pub(crate) trait Run {
    /// Runs it, and fails if it does.
    fn run(&mut self) -> Result<()>;
    /// Runs it and returns its standard output, and fails if it does.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        self.stdout(Stdio::inherit()).read().map(drop)
    }

    fn read(&mut self) -> Result<String> {
        let mut line = self.get_program().to_string_lossy().into_owned();
        for argument in self.get_args() {
            line.push(' ');
            line += &argument.to_string_lossy();
        }
        let output = self
            .stderr(Stdio::inherit())
            .output()
            .with_context(|| format!("cannot start {line}"))?;
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        ensure!(output.status.success(), "{line}: {}\n{text}", output.status);
        Ok(text)
    }
}

/// Fails with what to install, unless `program` is on the path.
pub(crate) fn need(program: &str, package: &str) -> Result<()> {
    which::which(program)
        .map(drop)
        .with_context(|| format!("{program} is missing: install {package}"))
}

/// Makes `folder` an empty folder.
pub(crate) fn fresh(folder: Utf8PathBuf) -> Result<Utf8PathBuf> {
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Copies `file` into `folder`, which it creates.
pub(crate) fn copy_into(folder: &Utf8Path, file: &Utf8Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let copy = folder.join(file.file_name().context("no file name")?);
    std::fs::copy(file, copy).map(drop).with_context(|| format!("cannot copy {file}"))
}

/// Writes a file, creating its folders.
pub(crate) fn write(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    std::fs::create_dir_all(path.parent().context("no folder")?)?;
    Ok(std::fs::write(path, content)?)
}

/// Builds the command, its twin with faults, and the library, into `debug`.
///
/// With the examples, cargo picks the same features as for `cargo test --workspace`, and so
/// compiles no crate a second time.
pub(crate) fn build_programs() -> Result<()> {
    cmd!("cargo build --quiet --workspace --lib --examples --bin tsuiki --bin tsuiki-under-test")
        .run()
}

/// Installs `packages` into a Python environment in the build folder, and returns its `bin`.
pub(crate) fn python(name: &str, packages: &str) -> Result<Utf8PathBuf> {
    need("python3", "Python 3.11 or later, with venv")?;
    let folder = target("python").join(name);
    cmd!("python3 -m venv {}", folder).run()?;
    cmd!("{}/bin/pip install --quiet --disable-pip-version-check", folder)
        .args(packages.split(' '))
        .run()?;
    Ok(folder.join("bin"))
}

/// Installs npm packages into `folder`, with none of their scripts.
pub(crate) fn npm_install(folder: &Utf8Path, packages: &[&str]) -> Result<()> {
    need("npm", "Node.js 20 or later")?;
    std::fs::create_dir_all(folder)?;
    cmd!("npm install --silent --no-audit --no-fund --ignore-scripts --prefix {}", folder)
        .args(packages)
        .run()
}
