//! Handing a report to whoever holds its destination's lock.
//!
//! Store transactions run one at a time, and each process pays for reading the pages that the last
//! one changed. So a handle whose last destination is locked leaves its request in a file beside
//! that lock, and the next holder records all that it finds there in one transaction.
//!
//! No promise rests on that file. The only answer that comes through it is "saved", which the
//! holder has read from the store. A writer that gets none does the work itself, and the retry key
//! keeps its report from being stored twice.

use std::borrow::Cow;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tsuiki_append::Lock;
use tsuiki_core::{Body, Label, Outcome, ReportId, Task, TaskStatus, fault};
use tsuiki_store::{ReportState, Store, Submission};

use crate::Home;
use crate::reply::Report;

/// How long a writer waits for an answer. Its letter is void after that, in case it was killed.
const PATIENCE: Duration = Duration::from_millis(100);
/// A longer body costs more to copy than a transaction of its own.
const LONGEST_BODY: usize = 32 << 10;
/// The most that a holder takes on.
const LONGEST_INBOX: u64 = 4 << 20;
/// An inbox is lines of JSON, until the holder writes over them: this byte, a line `TICKET JSON`
/// for each saved report, and an empty line.
const ANSWERED: u8 = b'=';

/// Where a handle last delivered, which is its guess for the next time, and how long it waited.
#[derive(Clone)]
pub(crate) struct Recent {
    pub(crate) path: Utf8PathBuf,
    pub(crate) wait: Duration,
}

/// One call's request.
#[derive(Serialize, Deserialize)]
pub(crate) struct Letter<'a> {
    ticket: i64,
    sent: SystemTime,
    task: Cow<'a, str>,
    outcome: Outcome,
    key: Option<Cow<'a, str>>,
    body: Cow<'a, str>,
}

/// A saved report's number and place, and its task's title, session and status.
type Answer = (i64, Range<u64>, String, Option<String>, TaskStatus);

/// How a writer's wait ended.
#[expect(clippy::large_enum_variant, reason = "it is matched as soon as it is returned")]
pub(crate) enum Turn {
    /// Its report was saved, after so long a wait.
    Served(Task, Report, Duration),
    /// It must record its report itself. It may have the lock.
    Own(Option<Lock>),
}

impl<'a> Letter<'a> {
    pub(crate) fn new(
        task: &'a str,
        outcome: Outcome,
        body: Body<'a>,
        key: Option<Label<'a>>,
    ) -> Self {
        let sent = fault::system_time();
        let ticket = RandomState::new().hash_one((std::process::id(), sent)).cast_signed();
        let key = key.map(|key| key.as_str().into());
        Self { ticket, sent, task: task.into(), outcome, key, body: body.as_str().into() }
    }

    pub(crate) fn submission(&self) -> Option<Submission<'_>> {
        let key = self.key.as_deref().map(Label::new).transpose().ok()?;
        Some(Submission::new(Body::new(&self.body).ok()?, key).ticket(self.ticket))
    }

    /// Takes the lock of the `recent` destination if it is free, and otherwise asks its holder.
    pub(crate) fn send(&self, home: &Home, recent: &Recent) -> Turn {
        if self.body.len() > LONGEST_BODY {
            return Turn::Own(None);
        }
        let (lock, start) = (home.lock(&recent.path), fault::instant());
        if let Ok(free) = Lock::acquire(&lock, Duration::ZERO) {
            return Turn::Own(Some(free));
        }
        let Ok(inbox) = self.post(&lock) else { return Turn::Own(None) };
        // Each look costs a context switch, and a crowd changes slowly.
        fault::sleep((recent.wait * 7 / 10).min(PATIENCE / 10));
        if !is_answered(&inbox)
            && let Ok(Some(freed)) = Lock::acquire_unless(&lock, PATIENCE, || is_answered(&inbox))
            && !is_answered(&inbox)
        {
            return Turn::Own(Some(freed));
        }
        let Some((id, place, title, session, status)) = self.answer(&inbox) else {
            return Turn::Own(None);
        };
        fault::step("inbox.served");
        let mut task = Task::new(self.task.to_string(), title);
        (task.session, task.target, task.status) = (session, Some(recent.path.clone()), status);
        Turn::Served(
            task,
            Report::saved(ReportId(id), place, recent.path.clone()),
            fault::instant() - start,
        )
    }

    fn post(&self, lock: &Utf8Path) -> io::Result<File> {
        let mut line = Vec::with_capacity(self.body.len() + 256);
        serde_json::to_writer(&mut line, self)?;
        line.push(b'\n');
        let mut inbox = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(lock.with_extension("inbox"))?;
        inbox.write_all(&line)?;
        Ok(inbox)
    }

    fn answer(&self, inbox: &File) -> Option<Answer> {
        let lines =
            is_answered(inbox).then(|| BufReader::new(inbox).lines().map_while(Result::ok))?;
        let ticket = format!("{} ", self.ticket);
        lines
            .take_while(|line| !line.is_empty())
            .find_map(|line| serde_json::from_str(line.strip_prefix(&ticket)?).ok())
    }
}

fn is_answered(mut inbox: &File) -> bool {
    let mut first = [0];
    inbox.rewind().and_then(|()| inbox.read_exact(&mut first)).is_ok() && first == [ANSWERED]
}

/// The lock of a destination, whose holder has recorded other writers' reports. They hear what
/// became of them when this is dropped.
pub(crate) struct Holder<'a> {
    pub(crate) lock: Lock,
    pub(crate) path: &'a Utf8Path,
    store: &'a Store,
    /// Without a name by now, so that later writers start a new one.
    inbox: Option<File>,
    recorded: Vec<(i64, ReportId)>,
}

impl<'a> Holder<'a> {
    /// If there are others' letters, its `own` joins their transaction.
    pub(crate) fn new(
        home: &Home,
        store: &'a Store,
        path: &'a Utf8Path,
        lock: Lock,
        own: &Letter<'_>,
    ) -> Self {
        let name = home.lock(path).with_extension("inbox");
        let inbox = File::options().read(true).write(true).open(&name).ok();
        let inbox = inbox.filter(|_| fs::remove_file(name).is_ok());
        let recorded = inbox.as_ref().and_then(|inbox| {
            let mut lines = Vec::with_capacity(64 << 10);
            inbox.take(LONGEST_INBOX).read_to_end(&mut lines).ok()?;
            let letters = serde_json::Deserializer::from_slice(&lines).into_iter::<Letter<'_>>();
            let fresh = |letter: &Letter<'_>| {
                fault::system_time().duration_since(letter.sent).is_ok_and(|age| age < PATIENCE)
            };
            let letters: Vec<_> = letters.map_while(Result::ok).filter(fresh).collect();
            let requests = letters
                .iter()
                .chain([own])
                .filter_map(|it| Some((&*it.task, it.outcome, it.submission()?)));
            let recorded = store.complete_new(path, requests).ok();
            fault::step("inbox.recorded");
            recorded
        });
        Self { lock, path, store, inbox, recorded: recorded.unwrap_or_default() }
    }

    fn answer(&self, mut inbox: &File) -> io::Result<()> {
        let mut lines = Vec::new();
        let reports =
            self.store.reports(self.recorded.iter().map(|(_, id)| *id)).unwrap_or_default();
        for ((ticket, _), report) in self.recorded.iter().zip(reports) {
            if let ReportState::Saved(Some(place)) = report.state
                && report.target.as_deref() == Some(self.path)
            {
                let answer: Answer = (
                    report.id.0,
                    place,
                    report.task.title,
                    report.task.session,
                    report.task.status,
                );
                writeln!(lines, "{ticket} {}", serde_json::to_string(&answer)?)?;
            }
        }
        lines.push(b'\n');
        // The first byte last, since a read can overlap a write.
        inbox.seek(SeekFrom::Start(1))?;
        inbox.write_all(&lines)?;
        inbox.rewind()?;
        inbox.write_all(&[ANSWERED])
    }
}

impl Drop for Holder<'_> {
    fn drop(&mut self) {
        self.inbox.as_ref().map(|inbox| self.answer(inbox));
    }
}
