//! Running a destination's `on_trouble` program when its trouble begins, and when it ends.
//!
//! An empty file beside the destination's lock says that the beginning was told. Only one process
//! can create it and only one can remove it, and that process starts the program. If it cannot, it
//! takes the file away again, so that the next look at the destination tries anew.

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use tsuiki_core::{Reason, Timestamp};
use tsuiki_store::internal::FileState;

use crate::Result;
use crate::context::Context;
use crate::home::{Home, Target};

/// How many bytes any pipe buffers, so that a write of no more never blocks.
const PIPE_CAPACITY: usize = 4096;

enum Condition {
    Troubled(Reason),
    /// Reports wait, in the ordinary way. Earlier trouble has ended only once they have landed.
    Pending,
    Sound,
}

/// What the program reads. It has no place for a report's text.
#[derive(Serialize)]
struct Message<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    at: Timestamp,
    target: &'a Utf8Path,
    reason: Option<Reason>,
}

/// Tells the program of `target`, if it has one, of a change in its health. `failure` is why a
/// delivery has just failed, which a full disk may have kept out of the store.
pub(crate) fn tell(cx: &Context<'_>, target: &Target, failure: Option<Reason>) {
    let Some((program, arguments)) = target.on_trouble.split_first() else { return };
    let home = cx.home();
    let (told, warning) = (home.told_file(&target.path), home.warning_file(target));
    let (kind, reason) = match condition(cx, target, failure) {
        Ok(Condition::Troubled(reason)) if File::create_new(&told).is_ok() => {
            ("TROUBLE_BEGAN", Some(reason))
        }
        Ok(Condition::Sound) => {
            let _ = fs::remove_file(&warning);
            if fs::remove_file(&told).is_err() {
                return;
            }
            ("TROUBLE_ENDED", None)
        }
        _ => return,
    };
    let path = &*target.path;
    let message = Message { kind, at: SystemTime::now().into(), target: path, reason };
    // No failure here may reach the delivery.
    let _ = match start(home, program, arguments, &message) {
        Ok(()) => fs::remove_file(warning),
        Err(error) => {
            tracing::error!(%path, %error, "on_trouble could not be started");
            let text =
                format!("{program:?}, the on_trouble of {path}, could not be started: {error}");
            fs::remove_file(told).and_then(|()| fs::write(warning, text))
        }
    };
}

/// The same for the file at `path`, if that is on the allowlist.
pub(crate) fn tell_at(cx: &Context<'_>, path: &Utf8Path, failure: Option<Reason>) {
    if let Ok(target) = cx.open_home().target(path.as_str()) {
        tell(cx, &target, failure);
    }
}

/// Lets trouble that began at `from` end at `to`, where its file now is.
pub(super) fn follow_move(cx: &Context<'_>, from: &Utf8Path, to: &Utf8Path) {
    // This fails if the file had no trouble, which is the usual case.
    let _ = fs::rename(cx.home().told_file(from), cx.home().told_file(to));
}

/// The one place that decides what counts as trouble.
fn condition(cx: &Context<'_>, target: &Target, failure: Option<Reason>) -> Result<Condition> {
    let damage = FileState::read(cx.store(), &target.path)?.and_then(|state| state.damage);
    let waiting = cx.store().pending().reasons(&target.path)?;
    let failure = failure.filter(|_| !waiting.is_empty());
    let mut reasons = [damage, failure].into_iter().chain(waiting.iter().copied()).flatten();
    Ok(match reasons.find(|reason| !reason.waits_for_git()) {
        Some(reason) => Condition::Troubled(reason),
        None if waiting.is_empty() => Condition::Sound,
        None => Condition::Pending,
    })
}

impl Home {
    /// Says so if the trouble of `target` is untold, because its program could not be started.
    pub(crate) fn on_trouble_warning(&self, target: &Target) -> Option<String> {
        if target.on_trouble.is_empty() {
            return None;
        }
        fs::read_to_string(self.warning_file(target)).ok()
    }

    fn told_file(&self, path: &Utf8Path) -> Utf8PathBuf {
        self.lock(path).with_extension("trouble")
    }

    fn warning_file(&self, target: &Target) -> Utf8PathBuf {
        self.lock(&target.path).with_extension("untold")
    }
}

/// Starts the program, and does not wait for it.
fn start(
    home: &Home,
    program: &str,
    arguments: &[String],
    message: &Message<'_>,
) -> io::Result<()> {
    // The pipe is filled first, so that the program can neither block nor break the write.
    let line = serde_json::to_string(message)? + "\n";
    if line.len() > PIPE_CAPACITY {
        return Err(io::Error::other("the destination's path is too long to pass on"));
    }
    let (stdin, mut pipe) = io::pipe()?;
    pipe.write_all(line.as_bytes())?;
    drop(pipe);

    // A relative path starts at the home, never in the folder that an agent works in.
    let is_path = program.contains(std::path::is_separator);
    let mut command =
        Command::new(if is_path { home.path().join(program) } else { program.into() });
    command.args(arguments).current_dir(home.path()).env("TSUIKI_HOME", home.path());
    // If the program inherited this process's output, whoever reads that would wait until the
    // program ends.
    command.stdin(stdin).stdout(Stdio::null()).stderr(Stdio::null());
    // A Ctrl-C that is meant for this process does not reach it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
    }
    let mut child = command.spawn()?;
    // A thread reaps the child. If this process ends first, the system does.
    let _ = std::thread::Builder::new().spawn(move || child.wait());
    Ok(())
}
