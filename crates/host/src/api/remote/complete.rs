//! Handing outcomes and reports to the server.

use tsuiki_core::{Outcome, Reason};
use tsuiki_remote::{Attempt, Taken};

use super::Remote;
use crate::api::complete::Draft;
use crate::api::reply::{Completed, Report, State};
use crate::api::request::AddTask;
use crate::protocol::{Content, Parcel};
use crate::{Code, Result};

impl Remote {
    pub(in crate::api) fn complete(&self, draft: Draft<'_>) -> Result<Completed> {
        let done = self.send(&draft, false)?.expect("only `unless_last` passes a report over");
        Ok(draft.finish(done))
    }

    /// Completes the task of `parcel`, and registers it first if need be.
    pub(in crate::api) fn complete_parcel(
        &self,
        parcel: &Parcel,
        draft: Draft<'_>,
    ) -> Result<Option<Completed>> {
        let done = match (self.send(&draft, parcel.unless_last), &parcel.register) {
            (Err(error), Some(new)) if error.code == Code::TaskNotFound => {
                match self.add_task(&AddTask::of_parcel(&parcel.task, new)) {
                    Err(error) if error.code != Code::TaskConflict => return Err(error),
                    // After a conflict, the task that someone else has registered will do.
                    _ => self.send(&draft, parcel.unless_last)?,
                }
            }
            (done, _) => done?,
        };
        Ok(done.map(|done| draft.finish(done)))
    }

    /// `None` if `unless_last` is set and the task's last report has this text.
    fn send(&self, draft: &Draft<'_>, unless_last: bool) -> Result<Option<Completed>> {
        let crate::protocol::Attempt { task: id, outcome, content, key, meta, .. } =
            draft.attempt();
        let (body, mut refusal) = match content {
            Content::Nothing => (None, None),
            Content::Body(body) => (Some(body), None),
            Content::Unusable { reason, .. } => (None, Some(reason)),
        };
        let ok = outcome == Outcome::Completed;
        let attempt = Attempt { task: id, ok, body, key, meta, unless_last };
        let answer = self.about_task(id, || self.client.complete(attempt, self.wait))?;

        let mut warnings = Vec::new();
        let mut report = None;
        match answer.taken {
            None => {}
            Some(Taken::Repeat) => return Ok(None),
            Some(Taken::KeyConflict) => refusal = Some(Reason::KeyConflict),
            Some(taken @ (Taken::New | Taken::Duplicate)) => {
                let kept = Report::on_server(&answer.task, answer.receipt);
                warnings.extend(warning(&kept, answer.relay_runs));
                report = Some(Report { duplicate: taken == Taken::Duplicate, ..kept });
            }
        }
        let mut done = Completed::on_server(answer.task, refusal);
        done.report = done.report.or(report);
        done.warnings.extend(warnings);
        Ok(Some(done))
    }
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
    Some(format!("the report is {}: {reason}: {cause}; {hint}", report.state))
}
