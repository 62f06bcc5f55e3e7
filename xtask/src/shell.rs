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
    let words = shlex::split(line).expect("balanced quotes").into_iter();
    let mut words = words.map(|word| {
        let parts = word.split("{}").map(str::to_owned);
        parts
            .reduce(|a, b| format!("{a}{}{b}", values.next().expect("a value")))
            .unwrap_or_default()
    });
    let mut command = Command::new(words.next().expect("a program"));
    command.args(words).current_dir(root(""));
    // What `cargo run` set for this package would make build scripts run again.
    let inherited = std::env::vars_os().map(|(name, _)| name);
    for name in inherited.filter(|it| {
        ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|p| it.to_string_lossy().starts_with(p))
    }) {
        command.env_remove(name);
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
    /// The same, for its standard output.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        self.stdout(Stdio::inherit()).read().map(drop)
    }

    fn read(&mut self) -> Result<String> {
        let line: Vec<_> = [self.get_program()]
            .into_iter()
            .chain(self.get_args())
            .map(|it| it.to_string_lossy())
            .collect();
        let line = line.join(" ");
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

/// A Python environment in the build folder with `packages`, as the folder of its programs.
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
