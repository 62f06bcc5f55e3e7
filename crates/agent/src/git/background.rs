//! The flush that follows a git command.
//!
//! A hook runs while git is still at work, so it only leaves a request, and starts a waiter unless
//! there is one. The waiter flushes once git has been quiet for a moment, and then ends.

use std::fs::{self, File};
use std::io;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_git::Repo;
use tsuiki_host::{Error, Host, Result};

use super::{BACKGROUND_VARIABLE, HOME_KEY, common_dir, configured, is_at_work, repo_at};

/// How long git must have been quiet.
const QUIET: Duration = Duration::from_secs(1);
/// How long a waiter stays after the last request, while reports wait for git.
const PATIENCE: Duration = Duration::from_secs(600);

/// Asks for a flush after the git command whose hook calls this. `waiter` is a program that calls
/// [`flush_when_quiet`] in the same folder.
pub fn flush_soon(mut waiter: Command) -> Result<()> {
    if crate::variable(BACKGROUND_VARIABLE).as_deref() == Some("0") {
        return Ok(());
    }
    let requests = Requests::of(&repo_at(".".into())?)?;
    let mut ask = || {
        File::create(&requests.request)?;
        let has_no_waiter = requests.take_turn()?.is_some();
        if has_no_waiter {
            detach(waiter.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
            waiter.spawn()?;
        }
        Ok(())
    };
    ask().map_err(|error| Error::io("start a flush", &error))
}

/// Serves the requests of this repository's hooks, unless another process does.
pub fn flush_when_quiet() -> Result<()> {
    let repo = repo_at(".".into())?;
    let requests = Requests::of(&repo)?;
    let Some(home) = configured(&repo, HOME_KEY) else { return Ok(()) };
    // Windows could not remove a worktree while this process stands in it.
    let _ = std::env::set_current_dir(&home);
    // A request that comes just as the turn is given up has started no other waiter.
    while requests.request.exists() {
        let turn = requests.take_turn().map_err(|error| Error::io("wait for git", &error))?;
        let Some(_turn) = turn else { break };
        serve(&requests, home.as_ref())?;
    }
    Ok(())
}

/// Makes the flush that git's hooks could not start. Any trouble is left for the next delivery.
pub(crate) fn catch_up(host: &Host) {
    if host.home().targets().is_ok_and(|targets| targets.iter().any(|target| target.git)) {
        let _ = host.flush();
    }
}

fn serve(requests: &Requests, home: &Utf8Path) -> Result<()> {
    let host = Host::open_existing(Some(home))?;
    let targets = host.home().targets()?;
    let in_git = targets.iter().filter(|target| target.git);
    let mut repos: Vec<_> = in_git.filter_map(|it| Repo::containing(&it.path).ok()).collect();
    repos.retain(|repo| repo.git_dir().starts_with(&requests.folder));

    let mut asked = Instant::now();
    // Set while a stash holds reports back. No hook tells of the drop of one stash among several.
    let mut stashes_when_held = None;
    while asked.elapsed() < PATIENCE && requests.folder.exists() {
        match fs::remove_file(&requests.request) {
            Ok(()) => (asked, stashes_when_held) = (Instant::now(), None),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(Error::io("take a request for a flush", &error)),
        }
        std::thread::sleep(QUIET);
        let stashes = Some(requests.stash_log_len());
        if requests.request.exists() || repos.iter().any(is_at_work) || stashes == stashes_when_held
        {
            continue;
        }
        let waits_for_git = |reason: tsuiki_host::Reason| reason.waits_for_git();
        let is_held =
            host.flush()?.held.iter().any(|held| held.report.reason.is_some_and(waits_for_git));
        if !is_held || stashes == Some(0) {
            break;
        }
        host.disconnect();
        stashes_when_held = stashes;
    }
    Ok(())
}

/// Where hooks and the waiter meet: two empty files in git's own folder.
struct Requests {
    folder: Utf8PathBuf,
    request: Utf8PathBuf,
}

impl Requests {
    fn of(repo: &Repo) -> Result<Self> {
        let folder = common_dir(repo)?;
        Ok(Self { request: folder.join("tsuiki-request"), folder })
    }

    /// The lock that makes a process the one waiter, unless another has it.
    fn take_turn(&self) -> io::Result<Option<File>> {
        let file = File::create(self.folder.join("tsuiki-waiter"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(error),
        }
    }

    fn stash_log_len(&self) -> u64 {
        self.folder.join("logs/refs/stash").metadata().map_or(0, |log| log.len())
    }
}

/// Keeps Ctrl-C at the terminal from ending `command`.
#[cfg(unix)]
fn detach(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

#[cfg(windows)]
fn detach(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    let flags = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;
    std::os::windows::process::CommandExt::creation_flags(command, flags);
}
