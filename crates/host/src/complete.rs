//! Taking a task's outcome and its report.

use std::borrow::Cow;
use std::time::Duration;

use camino::Utf8Path;
use tsuiki_core::{Body, Outcome, Reason, ReportId, Task, TaskStatus, fault};
use tsuiki_store::{ErrorKind, EventKind, Store, Taken};

use crate::inbox::{Holder, Letter, Recent, Turn};
use crate::reply::{Completed, Report, State};
use crate::request::Complete;
use crate::tasks::{label, warning};
use crate::{Error, Host, Result};

impl Host {
    /// Records how a task ended, and appends its report.
    ///
    /// `Ok` means that the outcome is durable, whatever became of the report: see its
    /// [`state`](Report::state). After an `Err`, or a crash, it is safe to repeat the call.
    pub fn complete(&self, request: &Complete) -> Result<Completed> {
        let key = label("key", request.key.as_ref())?;
        let mut warnings = Vec::new();
        let text = request.summary.as_deref();
        let text = text
            .map(|text| if request.only_copy { salvage(text, &mut warnings) } else { text.into() });
        let mut body = text.as_deref().map(Body::new).or(request.unreadable.map(Err));

        let outcome = if request.ok { Outcome::Completed } else { Outcome::Failed };
        let letter =
            body.and_then(Result::ok).map(|body| Letter::new(&request.task, outcome, body, key));
        let recent = self.recent().clone();
        let guess = letter.as_ref().zip(recent.as_ref());
        let lock = match guess.map(|(letter, recent)| letter.send(self.home(), recent)) {
            Some(Turn::Served(task, report, wait)) => {
                *self.recent() = recent.map(|recent| Recent { wait, ..recent });
                return Ok(reply(request, task, Some(report), warnings));
            }
            Some(Turn::Own(lock)) => lock,
            None => None,
        };

        let config = match self.config() {
            Err(error) if !request.only_copy => return Err(error),
            config => config.ok(),
        };
        let default =
            config.as_ref().and_then(|config| config.default_target()).map(|target| &*target.path);
        let store = self.store()?;
        let holder = lock
            .zip(guess)
            .map(|(lock, (own, recent))| Holder::new(self.home(), &store, &recent.path, lock, own));
        let record = |report| store.complete(&request.task, outcome, report, default);
        let submission = letter.as_ref().and_then(Letter::submission);
        let mut recorded = record(submission);
        if recorded.as_ref().is_err_and(|error| error.kind() == ErrorKind::Full)
            && self.home().release_reserve()
        {
            recorded = record(submission);
        }
        if let Err(error) = &recorded
            && submission.is_some()
            && matches!(error.kind(), ErrorKind::Full | ErrorKind::Io)
        {
            // The outcome alone may still fit, and without it the work would be done twice.
            body = Some(Err(if error.kind() == ErrorKind::Full {
                Reason::NoSpace
            } else {
                Reason::IoError
            }));
            recorded = record(None);
        }
        let recorded = recorded?.ok_or_else(|| self.no_task(&request.task))?;
        fault::step("complete.recorded");

        let task = recorded.task;
        let target = task.target.as_deref();
        let refuse = |reason| self.refuse(&store, request, target, reason);
        let (report, trouble) = match (recorded.report, body) {
            (Some(Taken::New(id)), _) => self.send(&store, id, target, holder)?,
            (Some(Taken::Duplicate(id)), _) => {
                let (report, trouble) =
                    self.send(&store, id, store.report(id)?.target.as_deref(), holder)?;
                (report.map(|report| Report { duplicate: true, ..report }), trouble)
            }
            (Some(Taken::KeyConflict(_)), _) => refuse(Reason::KeyConflict),
            (None, Some(Err(reason))) => refuse(reason),
            (None, _) => (None, None),
        };
        // A delivery syncs the store before it appends, which covers a new report and its outcome.
        if !report.as_ref().is_some_and(|report| report.state == State::Saved && !report.duplicate)
        {
            store.sync()?;
        }
        if let (Some(report), Some(error)) = (&report, trouble) {
            warnings.push(format!("the report is {}: {}", report.state, warning(&error)));
        }
        Ok(reply(request, task, report, warnings))
    }

    /// Delivers a stored report, and says why if it stays held.
    fn send(
        &self,
        store: &Store,
        id: ReportId,
        target: Option<&Utf8Path>,
        holder: Option<Holder<'_>>,
    ) -> Result<Fate> {
        // After a wrong guess, the writers whose reports it recorded deliver them.
        let holder = holder.filter(|holder| Some(holder.path) == target);
        let trouble =
            self.deliver(store, target, Some(id), holder.as_ref().map(|it| &it.lock)).err();
        drop(holder);
        *self.recent() = target
            .filter(|_| trouble.is_none())
            .map(|path| Recent { path: path.into(), wait: Duration::ZERO });
        let mut report = Report::stored(&store.report(id)?, self.home());
        let trouble = trouble.filter(|_| report.state == State::Held);
        if let Some(error) = &trouble {
            (report.reason, report.hint) = (Some(error.reason()), Some(error.hint.clone()));
        }
        Ok((Some(report), trouble))
    }

    fn refuse(
        &self,
        store: &Store,
        request: &Complete,
        target: Option<&Utf8Path>,
        reason: Reason,
    ) -> Fate {
        let size = request.summary.as_ref().map(|text| text.len() as u64);
        // On a full disk the event may not fit. The reply still has the reason.
        let _ =
            store.record(EventKind::ReportRefused, Some(reason), Some(&request.task), target, size);
        let (message, hint) = match reason {
            Reason::BodyEmpty => ("it is blank", "send it again with its text"),
            Reason::BodyTooLarge => ("it is longer than 16 MiB", "send it again in parts"),
            Reason::BodyNotText => (
                "it is not text in the expected encoding",
                "send it again as UTF-8, or name its encoding with --encoding shift_jis or --encoding utf-16le",
            ),
            Reason::KeyConflict => {
                ("its key was used for another text", "send it again with a new key")
            }
            _ => (
                "the store could not take it",
                "free some space on the home's disk, then send it again",
            ),
        };
        let report = Report {
            id: None,
            state: State::Refused,
            reason: Some(reason),
            duplicate: false,
            offset: None,
            length: None,
            target: target.map(Utf8Path::to_owned),
            hint: Some(hint.into()),
        };
        (Some(report), Some(Error::new(reason, message, hint)))
    }
}

fn reply(
    request: &Complete,
    task: Task,
    report: Option<Report>,
    mut warnings: Vec<String>,
) -> Completed {
    if !request.ok && task.status == TaskStatus::Completed {
        warnings.push(format!("task {} was already completed, and stays so", task.id));
    }
    if request.target.is_some() {
        warnings.push("the path in the request was ignored: a task's destination is fixed when it is registered".into());
    }
    let (state, reason) =
        report.as_ref().map(|it| (it.state.as_str(), it.reason.map(Reason::as_str))).unzip();
    tracing::info!(task = task.id, status = %task.status, state, reason = reason.flatten(), "completed");
    Completed { task, report, warnings }
}

/// A report, and why it is not saved.
type Fate = (Option<Report>, Option<Error>);

/// Makes a body of text that would be refused. Conclusions tend to stand last, so the cut is in
/// the middle.
fn salvage<'a>(text: &'a str, warnings: &mut Vec<String>) -> Cow<'a, str> {
    let mut text = Cow::from(text);
    if text.contains('\0') {
        warnings.push(format!("{}: NUL characters were replaced by U+FFFD", Reason::BodyNotText));
        text = text.replace('\0', "\u{FFFD}").into();
    }
    if text.len() > Body::MAX_LEN {
        let half = Body::MAX_LEN / 2 - 64;
        let cut = text.floor_char_boundary(half)..text.ceil_char_boundary(text.len() - half);
        let note = format!("\n[tsuiki: {} bytes left out]\n", cut.len());
        warnings.push(format!("{}: the middle of the report was left out", Reason::BodyTooLarge));
        text.to_mut().replace_range(cut, &note);
    }
    text
}
