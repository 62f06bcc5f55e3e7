//! A request to complete a task, made ready for the store or the server.

use std::borrow::Cow;

use tsuiki_core::{Body, Label, Outcome, Reason, TaskStatus};
use tsuiki_store::internal::Sender;

use super::outcome::{Complete, Completed};
use crate::Code;
use crate::batch::{Attempt, Completion, Content};
use crate::context::Durable;
use crate::home::Home;

/// A request with a valid key, and its report as it is to be stored.
pub(crate) struct Draft<'a> {
    request: Cow<'a, Complete>,
    warnings: Vec<String>,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(request: Cow<'a, Complete>) -> Self {
        let mut draft = Draft { request, warnings: Vec::new() };
        if let Some(text) = &draft.request.summary
            && let Cow::Owned(salvaged) =
                salvage(text, draft.request.only_copy, &mut draft.warnings)
        {
            draft.request.to_mut().summary = Some(salvaged);
        }
        draft
    }

    pub(crate) fn attempt(&self) -> Attempt<'_> {
        let request = &*self.request;
        Attempt {
            task: &request.task,
            outcome: self.outcome(),
            sender: Sender { worker: request.worker.as_deref(), run: request.run.as_deref() },
            content: self.content(),
            key: request.key.as_deref().and_then(|key| Label::new(key).ok()),
            meta: &request.meta,
            ticket: Attempt::new_ticket(),
            only_copy: request.only_copy,
        }
    }

    fn outcome(&self) -> Outcome {
        if self.request.ok { Outcome::Completed } else { Outcome::Failed }
    }

    pub(crate) fn content(&self) -> Content<'_> {
        content(self.request.summary.as_deref(), self.request.unreadable)
    }

    pub(crate) fn reply(self, completion: Durable<Completion>, home: &Home) -> Completed {
        self.finish(Completed::new(completion, home))
    }

    /// Adds the warnings that come from the request.
    pub(crate) fn finish(self, mut done: Completed) -> Completed {
        let outcome = self.outcome();
        done.warnings.splice(..0, self.warnings);
        let task = &done.task;
        if !self.request.ok && task.status == TaskStatus::Completed {
            done.warnings.push(format!("task {} was already completed, and stays so", task.id));
        }
        let is_named = self.request.worker.is_some() || self.request.run.is_some();
        if is_named && task.status != task.status.after(outcome) {
            done.warnings.push(format!(
                "task {} stays {}, since it was claimed again or retried ({}); any report is kept",
                task.id,
                task.status,
                Code::LeaseLost
            ));
        }
        if done.report.is_none() && !self.request.meta.is_empty() {
            done.warnings.push("the meta was not kept, since it goes with a report".into());
        }
        let state = done.report.as_ref().map(|report| report.state.as_str());
        let reason = done.report.as_ref().and_then(|report| report.reason).map(Reason::as_str);
        tracing::info!(task = task.id, status = %task.status, state, reason, "completed");
        done
    }
}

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

/// Repairs text that would be refused: it replaces NULs, and shortens a text that is too long if
/// that is the `only_copy`. Any other can be sent again in parts. Conclusions tend to stand last,
/// so the cut is in the middle.
fn salvage<'a>(text: &'a str, only_copy: bool, warnings: &mut Vec<String>) -> Cow<'a, str> {
    let mut text = Cow::from(text);
    if text.contains('\0') {
        warnings.push(format!("{}: NUL characters were replaced by U+FFFD", Reason::BodyNotText));
        text = text.replace('\0', "\u{FFFD}").into();
    }
    if only_copy && text.len() > Body::MAX_LEN {
        let half = Body::MAX_LEN / 2 - 64;
        let cut = text.floor_char_boundary(half)..text.ceil_char_boundary(text.len() - half);
        let note = format!("\n[tsuiki: {} bytes left out]\n", cut.len());
        warnings.push(format!("{}: the middle of the report was left out", Reason::BodyTooLarge));
        text.to_mut().replace_range(cut, &note);
    }
    text
}
