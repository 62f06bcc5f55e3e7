//! Forgetting what is old, and giving the space back.

use std::fs;

use camino::Utf8PathBuf;
use tsuiki_core::{Reason, Timestamp};
use tsuiki_fault as fault;

use super::git::rotation;
use super::lock::Locked;
use super::open::without_finishing;
use super::reconcile::{Depth, reconcile};
use super::rotated;
use crate::context::{Context, Durable};
use crate::{Error, Result};

/// What a prune forgot, or would.
#[derive(Default)]
pub(crate) struct Pruning {
    pub(crate) files: Vec<Utf8PathBuf>,
    pub(crate) events: u64,
    pub(crate) versions: u64,
    pub(crate) quarantine: Vec<Utf8PathBuf>,
    pub(crate) warnings: Vec<String>,
}

/// Forgets what is from before a moment. A dry run only finds it.
pub(crate) fn prune(
    cx: &Context<'_>,
    before: Timestamp,
    dry_run: bool,
) -> Result<Durable<Pruning>> {
    let events = cx.store().pruning().events(before, dry_run)?;
    let mut pruning = Pruning { events, ..Pruning::default() };
    for path in rotated::known_destinations(cx)? {
        let Ok((destination, _)) = rotated::settings_at(cx, &path) else { continue };
        without_finishing(cx, &destination, |file| {
            let mut old = cx.store().paths().rotated()?;
            old.retain(|it| it.destination == path && it.at < before);
            for target in rotated::of(cx, &destination)? {
                // A rotation that is under way has yet to write its dated file.
                if file.state.goal.is_some() || old.iter().all(|it| it.path != *target.path) {
                    continue;
                }
                if rotation::can_be_undone(&destination, &target)? {
                    let path = &target.path;
                    pruning.warnings.push(format!("{path} is not pruned until it is committed"));
                } else {
                    prune_file(&mut Locked::new(cx, &target, file.lock)?, dry_run, &mut pruning)?;
                }
            }
            if !dry_run {
                fault::step("prune.marked");
            }
            pruning.versions += cx.store().pruning().versions(file.tape(), before, dry_run)?;
            Ok(())
        })?;
    }
    pruning.quarantine = prune_quarantine(cx, before, dry_run)?;
    if !dry_run && let Err(error) = cx.store().wipe_free_space() {
        let error = Error::from(error).as_warning();
        pruning.warnings.push(format!("the space was not given back yet: {error}"));
    }
    cx.sync(pruning)
}

/// Marks the text of a rotated file as forgotten. A damaged file is passed over, since the store
/// has the only sound copy of it.
fn prune_file(file: &mut Locked<'_>, dry_run: bool, pruning: &mut Pruning) -> Result<()> {
    let path = &file.target.path;
    match reconcile(file, Depth::Full) {
        Ok(_) => {}
        Err(error) if error.reason() == Reason::TargetMissing => {
            pruning.warnings.push(format!("{path} is missing, so pruning drops its last copy"));
        }
        Err(error) => {
            let hint = match error.reason().waits_for_git() {
                true => "prune again when git has it checked out".into(),
                false => format!("first run {}", file.command("restore")),
            };
            pruning.warnings.push(format!("{path} is not pruned: {error}; {hint}"));
            return Ok(());
        }
    }
    if !dry_run {
        file.store().pruning().mark(path)?;
    }
    pruning.files.push(file.target.file());
    Ok(())
}

/// Deletes old copies from quarantine, and returns their paths. Stores and their logs stay, since
/// they may have reports that are in no file.
fn prune_quarantine(
    cx: &Context<'_>,
    before: Timestamp,
    dry_run: bool,
) -> Result<Vec<Utf8PathBuf>> {
    let mut old = Vec::new();
    for entry in cx.home().quarantine().read_dir_utf8().into_iter().flatten().flatten() {
        if let Ok(metadata) = entry.metadata()
            && metadata.is_file()
            && metadata.modified().is_ok_and(|written| Timestamp::from(written) < before)
            && !entry.file_name().contains("tsuiki.db")
        {
            old.push(entry.into_path());
        }
    }
    old.sort();
    for path in old.iter().filter(|_| !dry_run) {
        fs::remove_file(path).map_err(|it| Error::io(format_args!("remove {path}"), &it))?;
    }
    Ok(old)
}
