//! Keeping a command's output in memory, and its report so far in the spool.
//!
//! Plain output is the report, and is appended to the spool as it comes. A tool's events hold whatever
//! the agent's commands printed, so they stay in memory, and the spool gets only the agent's answer.

use std::time::{Duration, Instant};

use tsuiki_core::{Body, Encoding};
use tsuiki_host::hand_in::RunLog;

use super::format;
use crate::capture::Capture;
use crate::tools::Tool;

/// How often the spool is synced. Output survives power loss after one or two such intervals.
pub(super) const SYNC_EVERY: Duration = Duration::from_millis(500);
/// After this much more output, the spool's copy is cut down to what a report can hold.
const CUT_EVERY: usize = 4 * Body::MAX_LEN;
/// Spooling the answer takes a pass over all the events, and a sync. The next pass waits this many
/// times as long as the last took, which bounds what a long stream costs.
const REST_FACTOR: u32 = 20;

/// Takes a command's output as it comes.
pub(super) struct Recorder {
    pub(super) capture: Capture,
    pub(super) log: RunLog,
    pub(super) warnings: Vec<String>,
    encoding: Encoding,
    spooling: Spooling,
}

/// What the spool is given.
enum Spooling {
    Output {
        /// How much the log has grown since it was written whole.
        appended: usize,
        unsynced_since: Option<Instant>,
    },
    Answer {
        tool: Tool,
        /// The answer that the log has.
        spooled: String,
        /// Whether more output has come since `spooled` was read from it.
        is_stale: bool,
        next_pass: Instant,
    },
    /// Nothing more, since it has failed.
    Failed,
}

impl Recorder {
    /// For a command that prints text in `encoding`, which is the JSON of `format` if there is one.
    pub(super) fn new(log: RunLog, encoding: Encoding, format: Option<Tool>) -> Self {
        let spooling = match format {
            None => Spooling::Output { appended: 0, unsynced_since: None },
            Some(tool) => Spooling::Answer {
                tool,
                spooled: String::new(),
                is_stale: false,
                next_pass: Instant::now(),
            },
        };
        Self { capture: Capture::default(), log, warnings: Vec::new(), encoding, spooling }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.capture.push(bytes);
        match &mut self.spooling {
            Spooling::Output { appended, unsynced_since } => {
                if *appended < CUT_EVERY && self.log.append(bytes).is_ok() {
                    *appended += bytes.len();
                    unsynced_since.get_or_insert_with(Instant::now);
                } else {
                    self.rewrite_output();
                }
            }
            Spooling::Answer { is_stale, .. } => {
                *is_stale = true;
                self.catch_up();
            }
            Spooling::Failed => {}
        }
    }

    /// Does the work on the spool that was put off, if it is due.
    pub(super) fn catch_up(&mut self) {
        match &mut self.spooling {
            Spooling::Output { unsynced_since, .. } => {
                let due = unsynced_since.take_if(|since| since.elapsed() >= SYNC_EVERY);
                if due.is_some() && self.log.sync().is_err() {
                    self.rewrite_output();
                }
            }
            Spooling::Answer { tool, spooled, is_stale, next_pass } => {
                let start = Instant::now();
                if !*is_stale || start < *next_pass {
                    return;
                }
                let output = self.capture.clone().text(self.encoding, &mut Vec::new());
                let answer = format::answer_so_far(*tool, output);
                let (found, pass) = (Instant::now(), start.elapsed());
                let written =
                    (answer != *spooled).then(|| self.log.replace(&self.encoding.encode(&answer)));
                (*spooled, *is_stale) = (answer, false);
                // A slow disk must not leave the answer unspooled for long.
                let rest = pass * REST_FACTOR + SYNC_EVERY.min(found.elapsed() * REST_FACTOR);
                *next_pass = Instant::now() + rest;
                if let Some(Err(error)) = written {
                    self.give_up(&error);
                }
            }
            Spooling::Failed => {}
        }
    }

    /// Writes the log anew from memory, in another folder if its own is full.
    fn rewrite_output(&mut self) {
        match self.log.replace(&self.capture.clone().into_bytes(self.encoding)) {
            Ok(()) => self.spooling = Spooling::Output { appended: 0, unsynced_since: None },
            Err(error) => self.give_up(&error),
        }
    }

    fn give_up(&mut self, error: &tsuiki_host::Error) {
        self.spooling = Spooling::Failed;
        self.warnings.push(format!("the spool stopped taking the output: {error}"));
    }
}
