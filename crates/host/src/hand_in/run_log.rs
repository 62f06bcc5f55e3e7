//! A running command's output in the spool.

use std::borrow::Cow;
use std::fs::File;
use std::time::Duration;

use tsuiki_core::{Encoding, Meta};

use super::HandIn;
use crate::Result;
use crate::file::lock::TargetLock;
use crate::handle::Host;
use crate::handle::mask::mask_spooled;
use crate::home::{Home, Masking};
use crate::message::task::in_use_by_run;
use crate::spool::{Listing, RunLock, SpoolFile, SpooledReport, has_live_run};

/// How much earlier output is masked again with each new piece, which is room for a private key.
const TAIL_LEN: usize = 8 << 10;

/// A command's report so far, masked. If this process dies, a later call files it as failed.
pub struct RunLog {
    home: Home,
    report: SpooledReport,
    file: SpoolFile,
    lock: RunLock,
    masking: Masking,
    /// The end of the output as it came, since a secret may arrive in several pieces.
    tail: Vec<u8>,
}

impl RunLog {
    /// Claims the task of `report`, which has an [`output`](SpooledReport::output), for one run.
    /// The run's reports get a key of their own, so that only one of them is ever filed.
    pub fn begin(host: &Host, mut report: SpooledReport) -> Result<Self> {
        let home = host.home();
        let task = &report.task;
        host.take_in();
        // Under this lock, two runs of one task cannot both find that there is no other.
        let _lock = TargetLock::acquire(home, &home.path().join("run"), Duration::from_secs(30))?;
        if has_live_run(home, task) {
            return Err(in_use_by_run(task));
        }
        // A run whose command has ended may still be filing its outcome.
        for listing in Listing::for_task(&Listing::all(home), task) {
            if listing.lock()?.is_none() {
                return Err(in_use_by_run(task));
            }
        }
        let mut file = SpoolFile::new(task);
        report.key = Some(format!("run {}", file.id()));
        report.run = Some(file.id().to_owned());
        let masking = mask_spooled(home, &mut report);
        file.write(home, &report, &[])?;
        match RunLock::take(home, file.id()) {
            Ok(lock) => {
                Ok(Self { home: home.clone(), report, file, lock, masking, tail: Vec::new() })
            }
            Err(error) => file.remove().and(Err(error)),
        }
    }

    /// The run's id, by which the store or the server knows it.
    pub fn id(&self) -> &str {
        self.file.id()
    }

    /// A locked file. Should this process die, the task is not handed out on this machine while a
    /// process that has inherited the file lives.
    pub fn lock(&self) -> &File {
        self.lock.file()
    }

    /// Adds to the output. After an error, the caller must write all of it with [`RunLog::replace`].
    ///
    /// It also fails if `output` completes a secret whose start is already written, so that the
    /// replacement masks the whole secret.
    pub fn append(&mut self, output: &[u8]) -> std::io::Result<()> {
        let (masking, encoding, old_len) = (self.masking, self.encoding(), self.tail.len());
        self.tail.extend_from_slice(output);
        let appended = match masking.bytes(&self.tail, encoding) {
            Cow::Borrowed(_) => self.file.append(output),
            Cow::Owned(masked) => {
                match masked.strip_prefix(&*masking.bytes(&self.tail[..old_len], encoding)) {
                    Some(new) => self.file.append(new),
                    None => {
                        Err(std::io::Error::other("output that was written is part of a secret"))
                    }
                }
            }
        };
        self.tail.drain(..tail_start(&self.tail));
        appended
    }

    /// Makes what was appended survive power loss.
    pub fn sync(&self) -> std::io::Result<()> {
        self.file.sync()
    }

    /// Starts over with `output`, in the first folder that has room for it.
    pub fn replace(&mut self, output: &[u8]) -> Result<()> {
        self.tail = output[tail_start(output)..].to_vec();
        self.file.write(&self.home, &self.report, &self.masking.bytes(output, self.encoding()))
    }

    /// Adds values to keep with the report. One that is over the limit of keys is left out.
    pub fn add_meta(&mut self, meta: &Meta) {
        for (key, value) in meta.iter() {
            let _ = self.report.meta.insert(key, value.clone());
        }
    }

    /// Replaces the output in the spool with the outcome and the report.
    pub fn end(self, ok: bool, summary: Option<String>) -> HandIn {
        drop(self.lock);
        let report = SpooledReport { ok, summary, output: None, ..self.report };
        HandIn::in_file(&self.home, self.file, report)
    }

    /// Removes the log of a command that will not be run after all.
    pub fn cancel(self) -> Result<()> {
        drop(self.lock);
        self.file.remove()
    }

    fn encoding(&self) -> Encoding {
        self.report.output.as_ref().map_or(Encoding::Utf8, |output| output.encoding)
    }
}

/// Where the last [`TAIL_LEN`] bytes start. The offset is even, so as not to split a UTF-16 unit.
fn tail_start(output: &[u8]) -> usize {
    output.len().saturating_sub(TAIL_LEN) & !1
}

/// Leaves out the output, so that no log can pick it up.
impl std::fmt::Debug for RunLog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RunLog").field("file", &self.file).finish_non_exhaustive()
    }
}
