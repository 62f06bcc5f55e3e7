//! The files that a schedule runs on, and the checks that all schedules share.

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;
use fastrand::Rng;
use serde_json::json;
use tsuiki_host::request::Verify;
use tsuiki_host::{Error, Host};
use tsuiki_tests::{Scene, history};

use super::disk::{self, Disk};
use crate::matrix::check::{self, Sent};
use crate::matrix::rotated::{Joined, dated_files};

/// A home with one destination.
pub(super) struct Site {
    pub(super) file: Utf8PathBuf,
    pub(super) home: Utf8PathBuf,
    /// What the file held before the first report.
    pub(super) history: String,
    pub(super) rotates: bool,
    scene: Scene,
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
        Self { file, home: scene.path("home"), history, rotates: false, scene }
    }

    /// The same, with a file that is rotated after about every second report.
    pub(super) fn rotating(self) -> Self {
        self.scene.append("home/config.toml", "rotate = '400B'\n");
        Self { rotates: true, ..self }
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
        if !self.rotates {
            return check::file(&disk::read(&self.file), self.history.as_bytes(), saved, false);
        }
        // Until its rotation is finished, text may be in two files.
        let mut files = dated_files(&self.file);
        files.push(self.file.clone());
        let texts: Vec<_> = files.iter().map(|file| disk::read(file)).collect();
        let history = self.history.as_bytes();
        ensure!(texts.iter().any(|it| it.starts_with(history)), "LOST: no file has the history");
        for mut sent in saved.cloned() {
            sent.receipts.clear();
            let is_kept = texts.iter().any(|text| check::file(text, b"", [&sent], false).is_ok());
            ensure!(is_kept, "LOST: no file has the saved report of {}", sent.task);
        }
        Ok(())
    }

    /// Once the faults have stopped: a flush leaves each report in the file, once.
    pub(super) fn check_delivered(&self, sent: &mut [Sent]) -> Result<()> {
        let host = self.open()?;
        host.flush()?;
        let verified = json!(host.verify(&Verify::default())?);
        let status = json!(host.status()?);
        let files = Joined::read(&self.file);
        let mut tasks = Vec::new();
        for sent in &mut *sent {
            let shown = json!(host.show_task(&sent.task)?);
            if self.rotates {
                // They tell of the file as it was at the time.
                sent.receipts.clear();
            }
            sent.note_reply(&files.reply_with(shown["reports"][0].clone()));
            tasks.push(shown["task"].clone());
        }
        check::store(&tasks, &status, &verified, &*sent)
            .context("FALSE ALARM, or a lost outcome")?;
        check::file(&files.bytes, self.history.as_bytes(), &*sent, false)
    }
}
