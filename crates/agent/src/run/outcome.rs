//! What the end of a command means for its task.

use std::ffi::OsStr;
use std::io;

use tsuiki_host::Period;

use crate::tools::Answer;

/// How a command ended.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Exit(i32),
    #[cfg_attr(windows, expect(dead_code))]
    Signal(i32),
    Timeout(Period),
    /// The run ended it, since the task was another worker's or was about to be.
    TaskLost,
}

impl Ending {
    /// The status as a shell gives it, or as `timeout` does.
    pub(super) fn exit_code(self) -> i32 {
        match self {
            Self::Exit(code) => code,
            Self::Signal(signal) => 128 + signal,
            Self::Timeout(_) => 124,
            Self::TaskLost => 128 + 9,
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Exit(code) => format!("the command exited with status {code}"),
            Self::Signal(signal) => format!("the command was ended by signal {signal}"),
            Self::Timeout(limit) => format!("the command was ended at its time limit of {limit}"),
            Self::TaskLost => "the command was ended when its run lost hold of the task".into(),
        }
    }
}

/// What a run exits with, and what it files.
pub(super) struct RunOutcome {
    pub(super) exit_code: i32,
    pub(super) ok: bool,
    pub(super) report: Option<String>,
}

impl RunOutcome {
    /// `interrupted` says whether tsuiki got a signal to stop meanwhile. `stderr` is the end of the
    /// command's standard error.
    pub(super) fn of_ending(
        ending: Ending,
        interrupted: bool,
        answer: Answer,
        stderr: &str,
        warnings: &mut Vec<String>,
    ) -> Self {
        let exit_code = ending.exit_code();
        let ok = answer.ok && exit_code == 0 && !interrupted;
        let was_ended = matches!(ending, Ending::Timeout(_) | Ending::TaskLost);
        let how = ending.describe();
        let is_blank = answer.text.trim_start_matches('\u{FEFF}').trim().is_empty();
        let report = if is_blank && ok {
            warnings.push("the command gave no text, so there is no report".into());
            None
        } else if is_blank {
            let when = if interrupted { " after an interrupt" } else { "" };
            Some(match stderr.trim() {
                "" => format!("[tsuiki: {how}{when}, and gave no text]"),
                _ => format!(
                    "[tsuiki: {how}{when}, and gave no text. Its standard error ends:]\n\n    {}",
                    stderr.replace('\n', "\n    ")
                ),
            })
        } else if was_ended {
            Some(format!("{}\n[tsuiki: {how}]", answer.text.trim_end()))
        } else {
            Some(answer.text)
        };
        if was_ended {
            warnings.push(how);
        }
        Self { exit_code, ok, report }
    }

    pub(super) fn of_failure_to_run(
        program: &OsStr,
        error: &io::Error,
        warnings: &mut Vec<String>,
    ) -> Self {
        warnings
            .push(format!("cannot run {}: {error}; check its name and PATH", program.display()));
        // A shell's statuses for "not found" and "cannot be executed".
        let exit_code = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        // The program's name is a word of the command line, which may not reach the file.
        let report =
            format!("[tsuiki: the command could not be started, with status {exit_code}: {error}]");
        Self { exit_code, ok: false, report: Some(report) }
    }
}
