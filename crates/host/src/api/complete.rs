//! Taking a task's outcome and its report.

use std::borrow::Cow;

use tsuiki_core::{Body, Outcome, Reason, TaskStatus};

use super::Host;
use super::reply::Completed;
use super::request::{Complete, label};
use super::spool::{Parcel, Spooled};
use crate::Result;
use crate::protocol::{Attempt, Content};

impl Host {
    /// Records how a task ended, and appends its report.
    ///
    /// `Ok` means that the outcome is durable, whatever became of the report: see its
    /// [`state`](crate::reply::Report::state). After an `Err`, or a crash, it is safe to repeat
    /// the call.
    pub fn complete(&self, request: &Complete) -> Result<Completed> {
        let mut done = if request.only_copy && request.unreadable.is_none() {
            label("key", request.key.as_deref())?;
            let Complete { task, ok, summary, key, meta, .. } = request.clone();
            let parcel = Parcel { task, ok, summary, key, meta, ..Parcel::default() };
            let done = Spooled::new(self.home(), parcel).hand_in(self)?;
            done.expect("only a parcel with `unless_last` is passed over")
        } else {
            self.take_in();
            self.complete_now(request)?
        };
        if request.target.is_some() {
            done.warnings.push(PATH_IGNORED.into());
        }
        Ok(done)
    }

    /// [`Host::complete`], with no regard to the spool.
    pub(super) fn complete_now(&self, request: &Complete) -> Result<Completed> {
        let mut warnings = Vec::new();
        let masked = self.masked_report(request)?;
        let request = masked.as_ref().unwrap_or(request);
        let text = match &request.summary {
            Some(text) if request.only_copy => Some(salvage(text, &mut warnings)),
            Some(text) => Some(Cow::from(text)),
            None => None,
        };
        let attempt = Attempt {
            task: &request.task,
            outcome: if request.ok { Outcome::Completed } else { Outcome::Failed },
            content: content(text.as_deref(), request.unreadable),
            key: label("key", request.key.as_deref())?,
            meta: &request.meta,
            ticket: Attempt::new_ticket(),
            only_copy: request.only_copy,
        };
        self.require_store()?;
        let completion = self.group.complete(&self.open, &attempt)?;

        let mut done = Completed::new(completion, self.home(), warnings);
        let task = &done.task;
        if !request.ok && task.status == TaskStatus::Completed {
            done.warnings.push(format!("task {} was already completed, and stays so", task.id));
        }
        if done.report.is_none() && !request.meta.is_empty() {
            done.warnings.push("the meta was not kept, since it goes with a report".into());
        }
        let state = done.report.as_ref().map(|report| report.state.as_str());
        let reason = done.report.as_ref().and_then(|report| report.reason).map(Reason::as_str);
        tracing::info!(task = task.id, status = %task.status, state, reason, "completed");
        Ok(done)
    }
}

const PATH_IGNORED: &str =
    "the path in the request was ignored: a task's destination is fixed when it is registered";

fn content(text: Option<&str>, unreadable: Option<Reason>) -> Content<'_> {
    match (text, unreadable) {
        (Some(text), _) => match Body::new(text) {
            Ok(body) => Content::Body(body),
            Err(reason) => Content::Unusable { reason, size: Some(text.len() as u64) },
        },
        (None, Some(reason)) => Content::Unusable { reason, size: None },
        (None, None) => Content::Nothing,
    }
}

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
