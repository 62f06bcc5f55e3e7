use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, Command, Output, Stdio};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use crate::faults;

/// Where a process notes that its `TSUIKI_FAULT` is misspelt.
const MISSPELT_FAULT: &str = "misspelt-fault";

/// A scratch folder with a home and a user of its own, and a `tsuiki` to run there.
///
/// Command lines are split as a shell would. A word `@name` stands for the absolute path of `name`
/// in the folder, which is also the working directory.
#[derive(Debug)]
pub struct Scene {
    /// The folder.
    pub root: Utf8PathBuf,
    program: OsString,
    variables: Vec<(String, String)>,
    _temp: tempfile::TempDir,
}

/// How a command ended.
#[derive(Debug)]
pub struct Reply {
    /// Its status, as a shell gives it.
    pub code: i32,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    /// Its standard output as JSON, or null.
    pub json: Value,
}

impl From<Output> for Reply {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        let json = serde_json::from_str(&stdout).unwrap_or_default();
        Self { code: output.status.code().unwrap_or(faults::KILLED), stdout, stderr, json }
    }
}

impl Reply {
    /// Panics unless the status was `code`.
    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    /// Its standard output as JSON Lines.
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// A process that stands still at a step.
#[derive(Debug)]
pub struct Paused(Child, BufReader<ChildStderr>);

impl Paused {
    /// Lets it run to its end.
    pub fn resume(mut self) -> Reply {
        drop(self.0.stdin.take());
        let mut stderr = Vec::new();
        self.1.read_to_end(&mut stderr).unwrap();
        Output { stderr, ..self.0.wait_with_output().unwrap() }.into()
    }

    /// Kills it.
    pub fn kill(mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

impl Scene {
    /// A new folder in the system's place for them.
    pub fn new(program: impl Into<OsString>) -> Self {
        Self::within(std::env::temp_dir(), program)
    }

    /// A new folder in `parent`.
    pub fn within(parent: impl AsRef<std::path::Path>, program: impl Into<OsString>) -> Self {
        let temp = tempfile::Builder::new().prefix("tsuiki-").tempdir_in(parent).unwrap();
        let root = dunce::canonicalize(temp.path()).unwrap().try_into().unwrap();
        Self { root, program: program.into(), variables: Vec::new(), _temp: temp }
    }

    /// Sets an environment variable for all that is run from now on.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    /// The absolute path of `name`.
    pub fn path(&self, name: &str) -> Utf8PathBuf {
        self.root.join(name.replace('/', std::path::MAIN_SEPARATOR_STR))
    }

    /// Replaces a file's content, and makes its folders.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap_or(Utf8Path::new("."))).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Appends as `>>` does.
    pub fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        let mut file = fs::File::options().append(true).open(self.path(name)).unwrap();
        file.write_all(content.as_ref()).unwrap();
    }

    /// A file's content.
    #[track_caller]
    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// A file's content, which is UTF-8.
    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// Any program, with nothing of the real user's in its environment.
    pub fn isolated(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let needed = |name: &str| {
            let name = name.to_uppercase();
            ["PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC"].contains(&name.as_str())
                || name.starts_with("WINE")
        };
        command
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| needed(&name.to_string_lossy())));
        command.envs(["HOME", "USERPROFILE"].map(|name| (name, self.path("user"))));
        command.env("TSUIKI_HOME", self.path("home")).current_dir(&self.root);
        command.env(faults::MISSPELT_NOTE, self.path(MISSPELT_FAULT));
        command.envs(self.variables.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// tsuiki, ready to start.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.isolated(&self.program);
        for word in shlex::split(line).unwrap() {
            command.arg(word.strip_prefix('@').map_or(word.clone(), |name| self.path(name).into()));
        }
        command
    }

    /// Runs tsuiki.
    pub fn run(&self, line: &str) -> Reply {
        self.command(line).output().unwrap().into()
    }

    /// Runs tsuiki with `--json`, and panics unless it exits with `code`.
    #[track_caller]
    pub fn json(&self, code: i32, line: &str) -> Value {
        self.run(&format!("--json {line}")).exited(code).json
    }

    /// Runs tsuiki with `--json`, and panics unless it succeeds.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Value {
        self.json(0, line)
    }

    /// Runs `command` with `input` on its stdin.
    pub fn feed(mut command: Command, input: impl AsRef<[u8]>) -> Reply {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap().into()
        })
    }

    /// Runs tsuiki with `--json` and with the [`faults`] in `spec`.
    #[track_caller]
    pub fn faulty(&self, spec: &str, line: &str) -> Reply {
        self.faulty_command(spec, line).output().unwrap().into()
    }

    #[track_caller]
    fn faulty_command(&self, spec: &str, line: &str) -> Command {
        if let Err(message) = faults::check(spec) {
            panic!("{message}");
        }
        let mut command = self.command(&format!("--json {line}"));
        command.env("TSUIKI_FAULT", spec);
        command
    }

    /// Starts tsuiki with `--json`, and returns once it has first come to `point`.
    #[track_caller]
    pub fn pause(&self, point: &str, line: &str) -> Paused {
        let mut command = self.faulty_command(&format!("{point}=pause"), line);
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let (mut stderr, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        stderr.read_line(&mut said).unwrap();
        assert_eq!(said.trim(), "paused", "`{line}` never came to {point}");
        Paused(child, stderr)
    }

    /// Runs all of `lines` at once.
    pub fn together(&self, lines: impl IntoIterator<Item = String>) -> Vec<Reply> {
        let children: Vec<_> =
            lines.into_iter().map(|line| self.command(&line).spawn().unwrap()).collect();
        children.into_iter().map(|child| child.wait_with_output().unwrap().into()).collect()
    }
}

impl Drop for Scene {
    /// Fails a test that set a misspelt `TSUIKI_FAULT` by hand.
    fn drop(&mut self) {
        if let Ok(message) = fs::read_to_string(self.path(MISSPELT_FAULT))
            && !std::thread::panicking()
        {
            panic!("{message}");
        }
    }
}
