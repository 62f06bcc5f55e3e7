//! Running git in one work tree.
//!
//! Only plumbing that reads objects is used. No filter, hook or monitor that the repository names
//! is ever run, since an agent may have written those settings.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use camino::{Utf8Path, Utf8PathBuf};

use crate::Result;

/// The largest version of a file that is read from git. Versions are compared in memory.
const MAX_BLOB_LEN: u64 = 256 << 20;

/// The name of a commit or a blob, in hexadecimal.
pub type ObjectId = String;

/// Why git gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The program did not start.
    #[error("git could not be run: {0}")]
    Start(#[source] io::Error),
    /// It ran, and said this.
    #[error("`git {command}` failed: {said}")]
    Failed {
        /// Its subcommand.
        command: String,
        /// Its standard error.
        said: String,
    },
    /// A version of the file is past the limit.
    #[error("git has a version of the file of more than 256 MiB")]
    TooLarge,
    /// What came before this commit was not fetched.
    #[error("this clone is shallow, and lacks what came before commit {0}")]
    Shallow(ObjectId),
}

/// A work tree.
#[derive(Debug, Clone)]
pub struct Repo {
    top: Utf8PathBuf,
    git_dir: Utf8PathBuf,
}

impl Repo {
    /// The work tree that holds `path`, which need not exist.
    pub fn containing(path: &Utf8Path) -> Result<Self> {
        let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path);
        let probe = Self { top: folder.to_owned(), git_dir: Utf8PathBuf::new() };
        let top = probe.path_from(&["rev-parse", "--show-toplevel"])?;
        Ok(Self { top, git_dir: probe.path_from(&["rev-parse", "--absolute-git-dir"])? })
    }

    /// Its top folder.
    pub fn top(&self) -> &Utf8Path {
        &self.top
    }

    /// The folder with git's state for this work tree.
    pub fn git_dir(&self) -> &Utf8Path {
        &self.git_dir
    }

    /// What git calls the file at the absolute `path`, if it is in this work tree.
    pub fn name_of(&self, path: &Utf8Path) -> Option<String> {
        Some(path.strip_prefix(&self.top).ok()?.iter().collect::<Vec<_>>().join("/"))
    }

    /// The object that each of `names` stands for, such as `HEAD` or `HEAD:REPORTS.md`.
    pub fn resolve_all(&self, names: &[String]) -> Result<Vec<Option<ObjectId>>> {
        let input: String = names.iter().map(|name| format!("{name}\n")).collect();
        let output = self.run(&["cat-file", "--batch-check=%(objectname)"], input.as_bytes())?;
        let output = String::from_utf8_lossy(&output);
        // A name that stands for nothing is echoed, with " missing".
        Ok(output.lines().map(|line| (!line.contains(' ')).then(|| line.to_owned())).collect())
    }

    /// The same for one name.
    pub fn resolve(&self, name: &str) -> Result<Option<ObjectId>> {
        Ok(self.resolve_all(&[name.to_owned()])?.pop().flatten())
    }

    /// The bytes of the blob that `name` stands for, if there is one.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let about = self.run(&["cat-file", "--batch-check"], format!("{name}\n").as_bytes())?;
        let about = String::from_utf8_lossy(&about);
        let [id, "blob", len] = about.split_whitespace().collect::<Vec<_>>()[..] else {
            return Ok(None);
        };
        match len.parse() {
            Ok(..=MAX_BLOB_LEN) => self.run(&["cat-file", "blob", id], b"").map(Some),
            Ok(_) => Err(Error::TooLarge),
            Err(_) => Ok(None),
        }
    }

    /// The lines that git prints for `args`.
    pub fn lines(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&self.run(args, b"")?).lines().map(str::to_owned).collect())
    }

    /// What git prints for `args`, given `input`.
    pub fn run(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.run_on(None, args, input)
    }

    /// The same, as if the index held `commit`. The real one stays as it is.
    pub(crate) fn run_at(&self, commit: &str, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir().map_err(Error::Start)?;
        let index = scratch.path().join("index");
        self.run_on(Some(&index), &["read-tree", commit], b"")?;
        self.run_on(Some(&index), args, input)
    }

    fn run_on(&self, index: Option<&Path>, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = Command::new("git");
        command.args(["--literal-pathspecs", "-c", "core.fsmonitor=false"]);
        // Inside a hook, these would point at the repository that runs the hook.
        for name in ["DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "PREFIX", "OBJECT_DIRECTORY"] {
            command.env_remove(format!("GIT_{name}"));
        }
        if let Some(index) = index {
            // Writing an index would run a hook, and could leave a part of it in the repository.
            command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false"]);
            command.env("GIT_INDEX_FILE", index);
        }
        command.args(args).env("GIT_NO_LAZY_FETCH", "1").current_dir(&self.top);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(Error::Start)?;
        let mut stdin = child.stdin.take().expect("it was piped");
        let input = input.to_vec();
        // On a thread, since git answers while it reads. If it stops reading, its status says why.
        let feeder = std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().map_err(Error::Start)?;
        let _ = feeder.join();
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            return Err(Error::Failed { command: args[0].to_owned(), said });
        }
        Ok(output.stdout)
    }

    fn path_from(&self, args: &[&str]) -> Result<Utf8PathBuf> {
        let path = self.lines(args)?.join("\n");
        Ok(Utf8Path::new(&path).components().collect())
    }
}

/// The operation that is under way in the work tree whose state is in `git_dir`, as a word to show.
///
/// This only looks whether a few files exist, so it is cheap enough for every delivery.
pub fn operation_in(git_dir: &Utf8Path) -> Option<&'static str> {
    const SIGNS: [(&str, &str); 7] = [
        ("rebase-merge", "rebase"),
        ("rebase-apply", "rebase"),
        ("MERGE_HEAD", "merge"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
        ("sequencer", "cherry-pick or revert"),
        ("BISECT_LOG", "bisect"),
    ];
    SIGNS.iter().find(|(sign, _)| git_dir.join(sign).exists()).map(|(_, operation)| *operation)
}
