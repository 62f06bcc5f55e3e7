//! Lets exactly one of several threads run at a time, on a simulated clock.
//!
//! A thread gives up its turn by waiting for some time. The one whose wait ends first runs next,
//! and the clock jumps there. So the order depends on the lengths of the waits and nothing else.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(super) struct Scheduler {
    state: Mutex<State>,
    /// One for each thread, signalled when its turn comes.
    turns: Vec<Condvar>,
}

struct State {
    now: Duration,
    running: usize,
    /// When each thread's wait ends; `None` once it has finished.
    wakes_at: Vec<Option<Duration>>,
}

/// A thread's place among the others. Dropping it passes the turn on, also in a panic.
pub(super) struct Joined<'a> {
    scheduler: &'a Scheduler,
    thread: usize,
}

impl Scheduler {
    pub(super) fn new(threads: usize, now: Duration) -> Self {
        let state = State { now, running: 0, wakes_at: vec![Some(now); threads] };
        Self { state: Mutex::new(state), turns: (0..threads).map(|_| Condvar::new()).collect() }
    }

    pub(super) fn now(&self) -> Duration {
        self.state().now
    }

    /// Each thread starts with this, which returns at its first turn.
    pub(super) fn join(&self, thread: usize) -> Joined<'_> {
        self.await_turn(self.state(), thread);
        Joined { scheduler: self, thread }
    }

    /// Lets the other threads run for `time`.
    pub(super) fn wait(&self, thread: usize, time: Duration) {
        let mut state = self.state();
        assert_eq!(state.running, thread, "a thread ran out of turn");
        state.wakes_at[thread] = Some(state.now + time);
        self.pass_turn(&mut state);
        self.await_turn(state, thread);
    }

    fn pass_turn(&self, state: &mut State) {
        let Some(&earliest) = state.wakes_at.iter().flatten().min() else { return };
        let next = state.wakes_at.iter().position(|at| *at == Some(earliest));
        state.running = next.expect("the earliest time is some thread's");
        state.now = earliest;
        self.turns[state.running].notify_one();
    }

    fn await_turn(&self, state: MutexGuard<'_, State>, thread: usize) {
        drop(self.turns[thread].wait_while(state, |state| state.running != thread));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Joined<'_> {
    fn drop(&mut self) {
        let mut state = self.scheduler.state();
        state.wakes_at[self.thread] = None;
        self.scheduler.pass_turn(&mut state);
    }
}
