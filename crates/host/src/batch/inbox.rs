//! The file beside a lock through which requests reach its holder, and receipts come back.
//!
//! It has a line of JSON for each request, until the leader writes over them: the byte
//! [`ANSWERED`], a line `TICKET RECEIPT` for each saved report, and an empty line.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::time::{Duration, Instant, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tsuiki_core::{Body, Label, Meta, Outcome};
use tsuiki_fault as fault;
use tsuiki_store::internal::Sender;

use super::bell::{self, Bell};
use super::complete::{Answer, Receipt};
use super::record::{Attempt, Content, Recorded, record_many};
use crate::Result;
use crate::context::Context;
use crate::file::lock::TargetLock;
use crate::home::Home;

/// How long a caller waits for an answer. Its request is void after that, in case it was killed.
pub(super) const PATIENCE: Duration = Duration::from_millis(100);
/// Between two looks at an inbox. A shorter one costs more in context switches than it gains.
const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
/// A longer body costs more to copy than a transaction of its own.
const LONGEST_BODY: usize = 32 << 10;
/// The most that a leader takes on.
const LONGEST_INBOX: u64 = 4 << 20;
const ANSWERED: u8 = b'=';

fn inbox_path(home: &Home, target: &Utf8Path) -> Utf8PathBuf {
    home.lock(target).with_extension("inbox")
}

/// Removes an inbox that no leader may come for, since it holds the text of reports. A caller who
/// still waits on it is told at once that it has no receipt.
pub(crate) fn remove_if_abandoned(home: &Home, target: &Utf8Path) {
    let path = inbox_path(home, target);
    let Ok(written) = path.metadata().and_then(|inbox| inbox.modified()) else { return };
    let void = fault::system_time().duration_since(written).is_ok_and(|age| age >= PATIENCE);
    if (void || TargetLock::acquire(home, target, Duration::ZERO).is_ok())
        && let Ok(inbox) = take(&path)
    {
        let _ = write_answers(inbox, Vec::new());
    }
}

/// Opens an inbox and unlinks it, so that later callers create a new one.
fn take(path: &Utf8Path) -> io::Result<File> {
    let inbox = File::options().read(true).write(true).open(path)?;
    fs::remove_file(path)?;
    Ok(inbox)
}

fn write_answers(mut inbox: File, mut lines: Vec<u8>) -> io::Result<()> {
    lines.push(b'\n');
    // The first byte last, since a read can overlap a write.
    inbox.seek(SeekFrom::Start(1))?;
    inbox.write_all(&lines)?;
    inbox.rewind()?;
    inbox.write_all(&[ANSWERED])
}

/// How many requests wait in the inbox of `target`.
pub(super) fn count(home: &Home, target: &Utf8Path) -> usize {
    let mut lines = Vec::new();
    let inbox = File::open(inbox_path(home, target));
    let _ = inbox.and_then(|inbox| inbox.take(LONGEST_INBOX).read_to_end(&mut lines));
    memchr::memchr_iter(b'\n', &lines).count()
}

/// The callers that a leader expects back.
#[derive(Clone, Copy)]
pub(super) struct Quorum {
    pub(super) callers: usize,
    pub(super) deadline: Instant,
}

impl Quorum {
    /// Waits until they are in the inbox of `target`, or until the deadline.
    pub(super) fn gather(self, home: &Home, target: &Utf8Path) {
        while fault::instant() < self.deadline && count(home, target) < self.callers {
            fault::sleep(SHORTEST_PAUSE);
        }
    }
}

/// An [`Attempt`] as it stands in an inbox.
#[derive(Serialize, Deserialize)]
pub(super) struct PendingRequest<'a> {
    ticket: i64,
    sent: SystemTime,
    task: Cow<'a, str>,
    outcome: Outcome,
    worker: Option<Cow<'a, str>>,
    run: Option<Cow<'a, str>>,
    key: Option<Cow<'a, str>>,
    body: Cow<'a, str>,
    #[serde(default)]
    meta: Cow<'a, Meta>,
}

impl<'a> PendingRequest<'a> {
    /// `None` if the attempt has nothing to gain from a leader.
    pub(super) fn of(attempt: &Attempt<'a>) -> Option<Self> {
        let Content::Body(body) = attempt.content else { return None };
        (body.as_str().len() <= LONGEST_BODY).then(|| Self {
            ticket: attempt.ticket,
            sent: fault::system_time(),
            task: attempt.task.into(),
            outcome: attempt.outcome,
            worker: attempt.sender.worker.map(Into::into),
            run: attempt.sender.run.map(Into::into),
            key: attempt.key.map(|key| key.as_str().into()),
            body: body.as_str().into(),
            meta: Cow::Borrowed(attempt.meta),
        })
    }

    /// `None` if it is void or malformed.
    fn attempt(&self) -> Option<Attempt<'_>> {
        if fault::system_time().duration_since(self.sent).ok()? >= PATIENCE {
            return None;
        }
        Some(Attempt {
            task: &self.task,
            outcome: self.outcome,
            sender: Sender { worker: self.worker.as_deref(), run: self.run.as_deref() },
            content: Content::Body(Body::new(&self.body).ok()?),
            key: self.key.as_deref().map(Label::new).transpose().ok()?,
            meta: &self.meta,
            ticket: self.ticket,
            only_copy: false,
        })
    }
}

/// An inbox that holds this caller's request.
pub(super) struct Posted {
    inbox: File,
    ticket: i64,
    bell: Option<Bell>,
}

impl Posted {
    pub(super) fn new(
        home: &Home,
        target: &Utf8Path,
        request: &PendingRequest<'_>,
    ) -> io::Result<Self> {
        let mut line = Vec::with_capacity(request.body.len() + 256);
        serde_json::to_writer(&mut line, request)?;
        line.push(b'\n');
        let path = inbox_path(home, target);
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut inbox = options.read(true).append(true).create(true).open(path)?;
        let bell = Bell::new(request.ticket);
        inbox.write_all(&line)?;
        Ok(Self { inbox, ticket: request.ticket, bell })
    }

    /// Waits for an answer that is likely to take as long as the `last` did, and gives up after
    /// twice that. So long the lock is left to the last leader, who has the store's pages in memory.
    pub(super) fn await_answer(&self, last: Duration) -> bool {
        let likely = last.min(PATIENCE / 5);
        let deadline = fault::instant() + likely * 2;
        // Each look costs a context switch, so without a bell the first comes late. Later still, and
        // the next batch would wait for this caller, which would lengthen the next wait in turn.
        let mut pause = likely / 2;
        loop {
            let left = deadline.saturating_duration_since(fault::instant());
            match &self.bell {
                _ if left.is_zero() => return self.is_answered(),
                Some(bell) => bell.wait(left),
                None => fault::sleep(pause),
            }
            if self.is_answered() {
                return true;
            }
            pause = (likely / 10).max(SHORTEST_PAUSE);
        }
    }

    pub(super) fn is_answered(&self) -> bool {
        let (mut inbox, mut first) = (&self.inbox, [0]);
        inbox.rewind().is_ok() && inbox.read_exact(&mut first).is_ok() && first == [ANSWERED]
    }

    pub(super) fn receipt(&self) -> Option<Receipt> {
        if !self.is_answered() {
            return None;
        }
        let own = format!("{} ", self.ticket);
        let (mut answers, mut line) = (BufReader::new(&self.inbox), Vec::new());
        while answers.read_until(b'\n', &mut line).ok()? > 1 {
            if let Some(receipt) = line.strip_prefix(own.as_bytes()) {
                return serde_json::from_slice(receipt).ok();
            }
            line.clear();
        }
        None
    }
}

/// An inbox that a leader has taken on.
pub(super) struct Taken(File);

impl Taken {
    /// Takes the inbox of `target`, if there is one, and records its requests together with `own`.
    /// Returns the new reports among them by their tickets.
    pub(super) fn record(
        cx: &Context<'_>,
        target: &Utf8Path,
        own: &Attempt<'_>,
    ) -> Option<(Self, BTreeMap<i64, Recorded>)> {
        let inbox = take(&inbox_path(cx.home(), target)).ok()?;
        let mut lines = Vec::with_capacity(64 << 10);
        (&inbox).take(LONGEST_INBOX).read_to_end(&mut lines).ok()?;

        let requests = serde_json::Deserializer::from_slice(&lines).into_iter();
        let requests: Vec<PendingRequest<'_>> = requests.map_while(Result::ok).collect();
        let others: Vec<_> = requests.iter().filter_map(PendingRequest::attempt).collect();
        let attempts: Vec<_> = others.iter().chain([own]).collect();
        // After an error each caller records its own, and hears of the error then.
        let recorded = record_many(cx, target, &attempts).unwrap_or_default();
        fault::step("inbox.recorded");
        Some((Self(inbox), recorded))
    }

    /// Passes on the receipts among `answers`, which are for these `tickets`, and wakes the callers.
    pub(super) fn answer(self, tickets: &[i64], answers: Vec<Result<Answer>>) -> io::Result<()> {
        let mut lines = Vec::new();
        for (ticket, answer) in tickets.iter().zip(answers) {
            if let Ok(Answer::Receipt(receipt)) = answer {
                writeln!(lines, "{ticket} {}", serde_json::to_string(&receipt)?)?;
            }
        }
        write_answers(self.0, lines)?;
        bell::ring(tickets);
        Ok(())
    }
}
