//! Forgetting what is old, and giving the space back.

use std::fs;

use camino::Utf8PathBuf;
use tsuiki_append::ReportFile;
use tsuiki_core::{Timestamp, fault};

use super::{Depth, Durable, Protocol, TargetLock};
use crate::home::Target;
use crate::{Error, Result};

/// What a prune forgot, or would.
#[derive(Default)]
pub(crate) struct Pruning {
    pub(crate) files: Vec<Utf8PathBuf>,
    pub(crate) events: u64,
    pub(crate) quarantine: Vec<Utf8PathBuf>,
    pub(crate) warnings: Vec<String>,
}

impl Protocol<'_> {
    /// Forgets what is from before a moment. A dry run only finds it.
    pub(crate) fn prune(&self, before: Timestamp, dry_run: bool) -> Result<Durable<Pruning>> {
        let events = match dry_run {
            true => self.store.count_old_events(before)?,
            false => self.store.drop_events(before)?,
        };
        let mut pruning = Pruning { events, ..Pruning::default() };
        for file in self.store.rotated_files()? {
            if !file.pruned && file.at < before {
                let target = self.home().unlisted(&file.path)?;
                self.prune_file(&target, dry_run, &mut pruning)?;
            }
        }
        pruning.quarantine = self.prune_quarantine(before, dry_run)?;
        if !dry_run {
            fault::step("prune.marked");
            self.store.drop_pruned_text()?;
            if let Err(error) = self.store.wipe_free_space() {
                let error = Error::from(error).as_warning();
                pruning.warnings.push(format!("the space was not given back yet: {error}"));
            }
        }
        self.sync(pruning)
    }

    /// A damaged file is passed over, since the store has the only sound copy of it.
    fn prune_file(&self, target: &Target, dry_run: bool, pruning: &mut Pruning) -> Result<()> {
        let path = &target.path;
        self.with_lock(target, |locked| {
            if path.symlink_metadata().is_err() {
                pruning.warnings.push(format!("{path} is missing, so pruning drops its last copy"));
            } else {
                let opened = ReportFile::open(path).map_err(Error::from);
                if let Err(error) = opened.and_then(|file| {
                    locked.refuse_until_restored()?;
                    locked.compare(&file, file.stamp()?, Depth::Full)
                }) {
                    let hint = format!("first run {}", locked.restore_command());
                    pruning.warnings.push(format!("{path} is not pruned: {error}; {hint}"));
                    return Ok(());
                }
            }
            if !dry_run {
                self.store.mark_pruned(path)?;
            }
            pruning.files.push(target.file());
            Ok(())
        })
    }

    /// Stores and logs that were set aside stay, since they may have held reports.
    fn prune_quarantine(&self, before: Timestamp, dry_run: bool) -> Result<Vec<Utf8PathBuf>> {
        let mut old = Vec::new();
        for entry in self.home().quarantine().read_dir_utf8().into_iter().flatten().flatten() {
            if let Ok(metadata) = entry.metadata()
                && metadata.is_file()
                && metadata.modified().is_ok_and(|written| Timestamp::from(written) < before)
                && !entry.file_name().contains("tsuiki.db")
            {
                old.push(entry.into_path());
            }
        }
        old.sort();
        // A restore that is running may not have recorded its copy yet, so each is waited for.
        if !old.is_empty() {
            for path in self.store.files_with_history()? {
                TargetLock::acquire(self.home(), &path, tsuiki_append::Lock::PATIENCE)?;
            }
        }
        let in_use = self.store.copies_in_use()?;
        old.retain(|path| in_use.iter().all(|copy| copy.file_name() != path.file_name()));
        for path in old.iter().filter(|_| !dry_run) {
            fs::remove_file(path).map_err(|it| Error::io(format_args!("remove {path}"), &it))?;
        }
        Ok(old)
    }
}
