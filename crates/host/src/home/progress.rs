//! Telling how far a long job has come.

use camino::Utf8Path;

/// How far a pass over a file has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being done, as a word to show: "adopting", "verifying" and so on.
    pub stage: &'static str,
    /// The file.
    pub path: &'a Utf8Path,
    /// The bytes done. A pass ends with `done == total`.
    pub done: u64,
    /// The bytes in all.
    pub total: u64,
}

pub(crate) type ShowProgress = dyn Fn(Progress<'_>) + Send + Sync;

/// One pass over a file. It shows progress once a MiB, so not at all for small jobs, and shows the
/// end when it is dropped.
pub(crate) struct Pass<'a> {
    show: &'a ShowProgress,
    at: Progress<'a>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        show: &'a ShowProgress,
        stage: &'static str,
        path: &'a Utf8Path,
        total: u64,
    ) -> Self {
        Self { show, at: Progress { stage, path, done: 0, total } }
    }

    pub(crate) fn reach(&mut self, done: u64) {
        if done >= self.at.done + (1 << 20) {
            self.at.done = done;
            (self.show)(self.at);
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        if (1..self.at.total).contains(&self.at.done) {
            (self.show)(Progress { done: self.at.total, ..self.at });
        }
    }
}
