//! Giving the store back what the report files remember.

use tsuiki_store::EventKind;

use super::git::repository::Repository;
use super::lock::Locked;
use super::open::with_lock;
use super::reconcile::{Depth, inspect};
use super::unknown_rotated::find_rotated;
use super::{found, rotated};
use crate::context::{Context, Durable};
use crate::home::Target;
use crate::{Error, Result};

/// What a rebuild took from the files.
pub(crate) struct Recovery {
    pub(crate) reports: u64,
    /// Why some files could not be read.
    pub(crate) troubles: Vec<Error>,
}

/// Adopts `targets` and their rotated files, and makes a report of every entry that the store lacks.
pub(crate) fn rebuild(cx: &Context<'_>, targets: &[Target]) -> Result<Durable<Recovery>> {
    let mut recovery = Recovery { reports: 0, troubles: find_rotated(cx, targets) };
    for target in &rotated::with_rotated(cx, targets)? {
        match with_lock(cx, target, recover) {
            Ok(reports) => recovery.reports += reports,
            Err(error) => recovery.troubles.push(error),
        }
    }
    if recovery.troubles.is_empty() {
        cx.store().together(|| {
            cx.store().record_rebuild()?;
            cx.store().record(EventKind::StoreRebuilt, None, None, None, None)
        })?;
    }
    cx.sync(recovery)
}

/// Makes a report of each entry in one file that the store lacks, and returns how many there were.
fn recover(file: &mut Locked<'_>) -> Result<u64> {
    inspect(file, Depth::Full)?;
    let mut count = file.tape().recover_reports(&file.state.head.spans)?.len();
    // A report that only another branch has would be appended a second time by a retry.
    if let Some(mut repo) = Repository::of(file)?.filter(|_| !file.target.is_rotated()) {
        for blob in repo.branch_versions()? {
            let spans = found::store_other(file, file.text(&blob?))?;
            file.store().together(|| {
                let reports = file.tape().recover_reports(&spans)?;
                if !reports.is_empty() {
                    found::add_from_git(file, spans)?;
                }
                count += reports.len();
                for report in reports {
                    file.store().pending().set_away(report, None)?;
                }
                Ok::<_, Error>(())
            })?;
        }
        repo.expect_away();
        repo.save(file)?;
    }
    Ok(count as u64)
}
