//! Renewing a run's hold on its task, and noticing when the task is no longer the run's.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use tsuiki_host::hand_in::Hold;

/// What the thread that watches the hold is told.
enum Event {
    /// A renewal that began at this time has succeeded.
    Renewed(Instant),
    Lost,
    /// The command has ended.
    Ended,
}

/// Runs `work`, and renews `hold` until that returns.
///
/// If another worker has taken the task, or could be about to, `stop` is called to end the command.
/// Returns what `work` does, and whether it was stopped.
pub(super) fn while_renewing<T>(
    hold: &Hold<'_>,
    stop: impl FnOnce() + Send,
    work: impl FnOnce() -> T,
) -> (T, bool) {
    let (sender, events) = mpsc::channel();
    let (working, ended) = mpsc::channel::<()>();
    let (renewals, since, safe_for) = (sender.clone(), hold.since(), hold.safe_for());
    std::thread::scope(|scope| {
        // Two threads, since a renewal can hang on a dead link for longer than the hold lasts.
        scope.spawn(move || renew(hold, &ended, &renewals));
        let watcher = scope.spawn(move || is_lost(&events, since, safe_for).then(stop).is_some());
        let result = work();
        let _ = sender.send(Event::Ended);
        drop((working, sender));
        (result, watcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Renews `hold` until it is lost or `ended` is closed. A renewal that fails is tried again.
fn renew(hold: &Hold<'_>, ended: &Receiver<()>, sender: &Sender<Event>) {
    while ended.recv_timeout(Hold::RENEW_EVERY) == Err(RecvTimeoutError::Timeout) {
        let start = Instant::now();
        let _ = match hold.renew() {
            Ok(true) => sender.send(Event::Renewed(start)),
            Ok(false) => return drop(sender.send(Event::Lost)),
            Err(_) => continue,
        };
    }
}

/// Waits for the command to end. Returns true if the task is lost first, or no renewal has succeeded
/// within `safe_for` of the last.
fn is_lost(events: &Receiver<Event>, mut renewed: Instant, safe_for: Option<Duration>) -> bool {
    loop {
        let left = safe_for.map_or(Duration::MAX, |time| time.saturating_sub(renewed.elapsed()));
        match events.recv_timeout(left) {
            Ok(Event::Renewed(at)) => renewed = at,
            Ok(Event::Lost) | Err(RecvTimeoutError::Timeout) => return true,
            Ok(Event::Ended) | Err(RecvTimeoutError::Disconnected) => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_task_that_others_could_claim_is_given_up_for_want_of_renewals() {
        let verdict = |safe_for, told: Vec<Event>| {
            let (sender, events) = mpsc::channel();
            told.into_iter().for_each(|it| sender.send(it).unwrap());
            is_lost(&events, Instant::now(), safe_for)
        };
        let (spent, ample) = (Some(Duration::ZERO), Some(Duration::from_secs(3600)));
        assert!(verdict(spent, vec![]));
        assert!(verdict(None, vec![Event::Renewed(Instant::now()), Event::Lost]));
        assert!(!verdict(ample, vec![Event::Renewed(Instant::now()), Event::Ended]));
        assert!(!verdict(None, vec![Event::Ended]));
    }
}
