//! The files that a schedule runs on, and the checks that all schedules share.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use fastrand::Rng;
use serde_json::json;
use tsuiki_host::request::Verify;
use tsuiki_host::{Error, Host};
use tsuiki_tests::{Scene, history};

use super::disk::{self, Disk};
use crate::matrix::check::{self, Sent};

/// A home with one destination.
pub(super) struct Site {
    pub(super) file: Utf8PathBuf,
    pub(super) home: Utf8PathBuf,
    /// What the file held before the first report.
    pub(super) history: String,
    _scene: Scene,
}

impl Site {
    pub(super) fn new(random: &mut Rng) -> Self {
        let memory = std::path::Path::new("/dev/shm");
        let scene = if memory.is_dir() { Scene::within(memory, "") } else { Scene::new("") };
        let file = scene.path("a.txt");
        let history = history([0, 3, 200][random.usize(..3)]);
        if !history.is_empty() {
            scene.write("a.txt", &history);
        }
        let config = format!("default_target = '{file}'\n[[targets]]\npath = '{file}'\n");
        scene.write("home/config.toml", config);
        Self { file, home: scene.path("home"), history, _scene: scene }
    }

    pub(super) fn open(&self) -> Result<Host, Error> {
        Host::open(Some(&self.home))
    }

    /// A disk on which all that is there now is durable.
    pub(super) fn disk(&self) -> Disk {
        Disk::new(&self.file, &self.home)
    }

    /// After a power loss, and before anything recovers: the store has all that it acknowledged.
    pub(super) fn check_store_survived(&self, sent: &[Sent]) -> Result<()> {
        let mut host = None;
        for sent in sent.iter().filter(|sent| sent.outcome_acknowledged) {
            let host = match &host {
                Some(host) => host,
                None => host.insert(self.open()?),
            };
            check::survived(&json!(host.show_task(&sent.task)?), sent)?;
        }
        Ok(())
    }

    /// After a power loss, and before anything recovers: the file has all that was called saved.
    pub(super) fn check_file_survived(&self, sent: &[Sent]) -> Result<()> {
        let saved = sent.iter().filter(|sent| !sent.receipts.is_empty());
        check::file(&disk::read(&self.file), self.history.as_bytes(), saved, false)
    }

    /// Once the faults have stopped: a flush leaves each report in the file, once.
    pub(super) fn check_delivered(&self, sent: &mut [Sent]) -> Result<()> {
        let host = self.open()?;
        host.flush()?;
        let verified = json!(host.verify(&Verify::default())?);
        let status = json!(host.status()?);
        let mut tasks = Vec::new();
        for sent in &mut *sent {
            let shown = json!(host.show_task(&sent.task)?);
            sent.note_reply(&json!({ "report": shown["reports"][0] }));
            tasks.push(shown["task"].clone());
        }
        check::store(&tasks, &status, &verified, &*sent)
            .context("FALSE ALARM, or a lost outcome")?;
        check::file(&disk::read(&self.file), self.history.as_bytes(), &*sent, false)
    }
}
