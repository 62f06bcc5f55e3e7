//! All that the server has told the workers, and whether it can all be true.
//!
//! It is kept outside the server, so a crash that undoes a claim or an outcome cannot hide that.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::worker::{self, LEASE};
use crate::matrix::check::Sent;

pub(super) struct Ledger {
    /// By task.
    pub(super) sent: Vec<Sent>,
    /// By task.
    histories: Vec<History>,
    /// The highest number of a task that has been claimed.
    pub(super) newest_claim: Option<usize>,
    pub(super) takeovers: u64,
}

#[derive(Clone, Default)]
struct History {
    grants: Vec<Grant>,
    /// When a worker had first been told that the outcome is recorded.
    completed: Option<u64>,
}

/// A claim or a renewal that succeeded. The server made it between the two times, in microseconds.
#[derive(Clone, Debug)]
struct Grant {
    holder: String,
    asked: u64,
    answered: u64,
}

impl Grant {
    /// Whether there is a moment at which both leases were certainly live.
    fn overlaps(&self, other: &Self) -> bool {
        let earliest_end = self.asked.min(other.asked) + LEASE.as_micros() as u64;
        self.answered.max(other.answered) < earliest_end
    }
}

impl Ledger {
    pub(super) fn new(seed: u64, tasks: usize) -> Self {
        Self {
            sent: (0..tasks).map(|task| worker::report(seed, task)).collect(),
            histories: vec![History::default(); tasks],
            newest_claim: None,
            takeovers: 0,
        }
    }

    /// Takes a line that a worker has printed.
    pub(super) fn note(&mut self, line: &str) -> Result<()> {
        let event: Value = serde_json::from_str(line)?;
        let number = |name| event[name].as_u64().with_context(|| format!("no {name} in {line}"));
        let (task, asked, answered) =
            (number("task")? as usize, number("asked")?, number("answered")?);
        let history = &mut self.histories[task];
        if let Some(holder) = event["lease"].as_str() {
            history.grants.push(Grant { holder: holder.into(), asked, answered });
            self.newest_claim = self.newest_claim.max(Some(task));
            self.takeovers += u64::from(event["is_takeover"] == true);
        } else {
            ensure!(self.sent[task].note_reply(&event["completed"]), "REFUSED: {line}");
            history.completed = Some(history.completed.unwrap_or(answered).min(answered));
        }
        Ok(())
    }

    pub(super) fn check_leases(&self) -> Result<()> {
        for (task, History { grants, completed }) in self.histories.iter().enumerate() {
            for (n, grant) in grants.iter().enumerate() {
                // A second worker would send the lost report anew, so the file cannot show this.
                ensure!(
                    completed.is_none_or(|at| grant.asked <= at),
                    "LOST: task {task} was leased after its outcome was acknowledged: {grant:?}"
                );
                for other in &grants[..n] {
                    ensure!(
                        grant.holder == other.holder || !grant.overlaps(other),
                        "TWO LEASES: task {task} was held by {other:?} and {grant:?}"
                    );
                }
            }
        }
        ensure!(self.takeovers > 0, "no lease was taken over, so the cell shows too little");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each event is a lease's holder, or else a completion, and its time in seconds.
    fn verdict(events: &[(Option<&str>, u64)]) -> String {
        let mut ledger = Ledger::new(0, 1);
        for (holder, second) in events {
            let event = json!({
                "task": 0, "asked": second * 1_000_000, "answered": second * 1_000_000 + 1,
                "lease": holder, "is_takeover": true, "completed": {"report": {"state": "held"}},
            });
            ledger.note(&event.to_string()).unwrap();
        }
        ledger.check_leases().map_or_else(|error| error.to_string(), |()| "ok".into())
    }

    #[test]
    fn a_lease_may_only_follow_one_that_has_run_out() {
        let (a, b) = (Some("a"), Some("b"));
        assert_eq!(verdict(&[(a, 0), (a, 1), (b, 3), (None, 4)]), "ok");
        assert!(verdict(&[(a, 0), (a, 1), (b, 2)]).starts_with("TWO LEASES"));
        assert!(verdict(&[(a, 0), (None, 1), (b, 3)]).starts_with("LOST"));
    }
}
