//! Waiting until a file may have changed: by the system's events, or else by polling.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tsuiki_append::{Mount, MountKind};

use super::notice::{Notice, NoticeKind};

/// How often to look at files whose changes may bring no event.
const WITHOUT_EVENTS: Duration = Duration::from_millis(300);

pub(super) struct Waker {
    watcher: notify::Result<RecommendedWatcher>,
    events: Receiver<()>,
    /// The folders that need polling.
    polled: BTreeSet<Utf8PathBuf>,
}

impl Waker {
    pub(super) fn new() -> Self {
        let (wake, events) = mpsc::sync_channel(1);
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Looking at a file is an event too.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = wake.try_send(());
            }
        });
        Self { watcher, events, polled: BTreeSet::new() }
    }

    /// Asks for the events of `folders`, and tells of each that must be polled from now on.
    pub(super) fn cover(&mut self, folders: BTreeSet<&Utf8Path>, notices: &mut Vec<Notice>) {
        let already_told = std::mem::take(&mut self.polled);
        for folder in folders {
            let Err(cause) = self.subscribe(folder) else { continue };
            // That a folder is gone shows in the verdict on its file.
            if !already_told.contains(folder) && folder.exists() {
                let message = format!("polling {folder}, since its events cannot be had: {cause}");
                notices.push(Notice::new(NoticeKind::Polling, folder, message));
            }
            self.polled.insert(folder.to_owned());
        }
    }

    /// Fails with the cause unless every change in `folder` will bring an event.
    fn subscribe(&mut self, folder: &Utf8Path) -> Result<(), String> {
        let watcher = self.watcher.as_mut().map_err(|error| error.to_string())?;
        let watched = watcher.watch(folder.as_std_path(), RecursiveMode::NonRecursive);
        watched.map_err(|error| error.to_string())?;
        match Mount::of(folder) {
            Mount { name, kind: MountKind::Shared } => {
                Err(format!("its file system ({name}) does not tell of other machines' writes"))
            }
            _ => Ok(()),
        }
    }

    /// Returns once a file may have changed, or after `longest`.
    pub(super) fn wait(&self, longest: Duration) {
        if self.polled.is_empty() {
            let _ = self.events.recv_timeout(longest);
        } else {
            thread::sleep(WITHOUT_EVENTS);
        }
    }
}
