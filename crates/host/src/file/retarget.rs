//! Giving a task another destination, without any of its reports landing in both.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_core::ReportId;
use tsuiki_store::{LogFilter, ReportState};

use super::disk::Disk;
use super::lock::Locked;
use super::open::without_finishing;
use super::reconcile::{Depth, reconcile};
use super::{append, found, rotate, rotated, trouble};
use crate::context::Context;
use crate::home::Target;
use crate::{Error, Result};

/// What [`retarget`] set out to move.
pub(crate) struct Moves {
    /// The task's reports that were held for other files. Some may have had to stay there.
    pub(crate) reports: Vec<ReportId>,
    pub(crate) troubles: Vec<Error>,
}

/// Sends a task's held and later reports to `to`. A flush must follow.
pub(crate) fn retarget(cx: &Context<'_>, id: &str, to: &Target) -> Result<Moves> {
    // The task is changed first, so that a report that comes in meanwhile is either listed below or
    // goes to `to`.
    cx.store().pending().retarget_task(id, &to.path)?;

    let mut filter = LogFilter::default();
    filter.task = Some(id);
    let mut held = BTreeMap::<Option<Utf8PathBuf>, Vec<ReportId>>::new();
    for report in cx.store().log(filter)? {
        let report = report?;
        if matches!(report.state, ReportState::Held(_)) && report.target != Some(to.file()) {
            held.entry(report.target).or_default().push(report.id);
        }
    }
    let mut troubles = Vec::new();
    for (from, reports) in &held {
        troubles.extend(move_unwritten(cx, reports, from.as_deref(), &to.path).err());
        if let Some(from) = from {
            trouble::tell_at(cx, from, None);
        }
    }
    Ok(Moves { reports: held.into_values().flatten().collect(), troubles })
}

fn move_unwritten(
    cx: &Context<'_>,
    reports: &[ReportId],
    from: Option<&Utf8Path>,
    to: &Utf8Path,
) -> Result<()> {
    let Some((old, allowed)) = from.and_then(|from| rotated::settings_at(cx, from).ok()) else {
        return Ok(cx.store().pending().move_reports(reports, from, to)?);
    };
    without_finishing(cx, &old, |file| {
        if allowed {
            // If this fails the file stays as it is, and the search below reads it as it is.
            let _ = rotate::finish_rewrite(file);
        }
        let staying = maybe_written(file, reports, allowed)?;
        let mut moving = reports.to_vec();
        moving.retain(|report| !staying.contains(report));
        Ok(cx.store().pending().move_reports(&moving, from, to)?)
    })
}

/// Those of the held `reports` that may be in the file. Only a file that is still `allowed` is
/// written, and then only to finish an entry.
fn maybe_written(
    file: &mut Locked<'_>,
    reports: &[ReportId],
    allowed: bool,
) -> Result<Vec<ReportId>> {
    if file.state.is_new() && file.target.fingerprint().is_none() {
        return Ok(Vec::new());
    }
    // A whole entry is confirmed by this, and its report is then held no more.
    let _ = if allowed {
        append::settle(file, Depth::Quick)
    } else {
        reconcile(file, Depth::Quick).map(drop)
    };
    let Ok(disk) = Disk::open(&file.target.path, file.target.encoding) else {
        // The file cannot be read, so any change of its size may be these reports.
        let found = file.target.path.symlink_metadata();
        let has_changed =
            found.is_ok_and(|it| it.is_file() && it.len() != file.state.head.spans.size());
        return Ok(if has_changed { reports.to_vec() } else { Vec::new() });
    };
    let found = found::store(file, Some(&disk))?;
    let present = file.tape().reports_in(&found.spans.without(&file.state.head.spans))?;
    Ok(reports.iter().copied().filter(|report| present.contains(report)).collect())
}
