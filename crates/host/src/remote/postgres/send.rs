//! Handing tasks, outcomes and reports to the server.

use std::time::{Duration, Instant};

use tsuiki_core::{Outcome, Reason, Task};
use tsuiki_remote::{Attempt, Completion, Taken};

use super::connection::Connection;
use crate::batch::Content;
use crate::message::draft::Draft;
use crate::message::outcome::Completed;
use crate::message::report::{Report, State};
use crate::message::task::AddTask;
use crate::spool::SpooledReport;
use crate::{Code, Result};

impl Connection {
    /// Sends them all before it waits, so that the relay takes them together and they share one wait.
    pub(super) fn send_all<'a>(&self, drafts: Vec<Result<Draft<'a>>>) -> Vec<Result<Completed>> {
        let is_alone = drafts.len() == 1;
        let wait = if is_alone { self.wait } else { Duration::ZERO };
        let send = |draft: Result<Draft<'a>>| {
            let draft = draft?;
            Ok((self.send(&draft, false, wait)?, draft))
        };
        let sent: Vec<Result<_>> = drafts.into_iter().map(send).collect();

        let deadline = Instant::now() + (self.wait - wait);
        let finish = |sent: Result<(Completion, Draft<'_>)>| {
            let (mut answer, draft) = sent?;
            if !is_alone {
                self.client.await_completion(
                    &mut answer,
                    deadline.saturating_duration_since(Instant::now()),
                );
            }
            Ok(reply(draft, answer))
        };
        sent.into_iter().map(finish).collect()
    }

    /// Completes the task of `report`, and registers it first if need be.
    pub(super) fn send_spooled(
        &self,
        report: &SpooledReport,
        draft: Draft<'_>,
    ) -> Result<Option<Completed>> {
        let send = || self.send(&draft, report.unless_last, self.wait);
        let answer = match (send(), &report.register) {
            (Err(error), Some(new)) if error.code == Code::TaskNotFound => {
                match self.register(&AddTask::of_spooled(&report.task, new)) {
                    Err(error) if error.code != Code::TaskConflict => return Err(error),
                    // After a conflict, the task that someone else has registered will do.
                    _ => send()?,
                }
            }
            (answer, _) => answer?,
        };
        Ok((answer.taken != Some(Taken::Repeat)).then(|| reply(draft, answer)))
    }

    pub(super) fn register(&self, request: &AddTask) -> Result<Task> {
        request.check_labels()?;
        let AddTask { title, id, session, target, is_started } = request;
        let target = target.as_deref().map(|path| self.allowlist_spelling(path)).transpose()?;
        let task = self.client.add_task(
            id.as_deref(),
            title,
            session.as_deref(),
            target.as_deref(),
            *is_started,
        )?;
        tracing::info!(task = task.id, "registered");
        Ok(task.into())
    }

    /// With `unless_last`, nothing is done if the task's last report has this text.
    fn send(&self, draft: &Draft<'_>, unless_last: bool, wait: Duration) -> Result<Completion> {
        let crate::batch::Attempt { task, outcome, content, key, meta, sender, .. } =
            draft.attempt();
        let body = match content {
            Content::Body(body) => Some(body),
            Content::Nothing | Content::Unusable { .. } => None,
        };
        let ok = outcome == Outcome::Completed;
        let (worker, run) = (sender.worker, sender.run);
        let attempt = Attempt { task, ok, body, key, meta, unless_last, worker, run };
        self.about_task(task, || self.client.complete(attempt, wait))
    }
}

fn reply(draft: Draft<'_>, answer: Completion) -> Completed {
    let refusal = match (answer.taken, draft.content()) {
        (Some(Taken::KeyConflict), _) => Some(Reason::KeyConflict),
        (_, Content::Unusable { reason, .. }) => Some(reason),
        _ => None,
    };
    let kept = matches!(answer.taken, Some(Taken::New | Taken::Duplicate)).then(|| Report {
        duplicate: answer.taken == Some(Taken::Duplicate),
        ..Report::on_server(&answer.task, answer.receipt)
    });
    let mut done = Completed::on_server(answer.task.into(), refusal);
    done.warnings.extend(kept.as_ref().and_then(|kept| warning(kept, answer.relay_runs)));
    done.report = done.report.or(kept);
    draft.finish(done)
}

/// What a person should know of a report that is not saved.
fn warning(report: &Report, relay_runs: bool) -> Option<String> {
    let cause = match (report.state, report.reason) {
        (State::Saved, _) => return None,
        (_, Some(Reason::AwaitingRelay)) if relay_runs => "its relay has not answered yet",
        (_, Some(Reason::AwaitingRelay)) => "its relay is not running",
        _ => "its relay could not append it",
    };
    let reason = report.reason.unwrap_or(Reason::IoError);
    let hint = report.hint.as_deref().unwrap_or_default();
    Some(format!("the report is {}: {cause} ({reason}); {hint}", report.state))
}
