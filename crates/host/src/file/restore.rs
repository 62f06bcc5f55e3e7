//! `restore`: a rewrite to the head or to an earlier version, with a copy in quarantine.

use camino::Utf8PathBuf;
use tsuiki_core::ReportId;
use tsuiki_store::internal::Version;
use tsuiki_store::{Cause, VersionId};

use super::disk::Disk;
use super::keep::{self, Kept};
use super::lock::Locked;
use super::reconcile::{Depth, reconcile};
use super::rewrite::{Plan, require_writable, rewrite};
use super::{found, generation, history, quarantine, repair};
use crate::home::OnChange;
use crate::{Code, Error, Result};

/// Which version a file is to have again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum To {
    Head,
    /// The one before the last `accept` that has not been undone.
    BeforeAccept,
    Version(VersionId),
}

/// What a restore did.
#[derive(Debug, Default)]
pub(crate) struct Restoration {
    /// Whether the file had to be written.
    pub(crate) mended: bool,
    /// What was set aside, starting with the file as it was first found.
    pub(crate) copies: Vec<Utf8PathBuf>,
    /// The reports that were made of its new text. `None` if that was not asked for.
    pub(crate) kept: Option<Vec<ReportId>>,
    pub(crate) warnings: Vec<String>,
}

/// Whether a restore would end `error`.
pub(crate) fn would_mend(file: &Locked<'_>, error: &Error) -> bool {
    file.state.unsynced.is_some() || error.is_changed_text()
}

/// Whether `on_change` may restore the file. It may not if git brought the change, or if the store
/// is an older backup, which may have missed an `accept`.
pub(super) fn may_be_unasked(file: &Locked<'_>) -> Result<bool> {
    Ok(generation::is_latest(file)
        && found::since_head(file)?.iter().all(|it| it.cause != Cause::Git))
}

/// Restores a damaged file as its `on_change` says. The caller must deliver afterwards.
pub(crate) fn unasked(file: &mut Locked<'_>) -> Result<Restoration> {
    match damage(file)? {
        None => Ok(Restoration::default()),
        Some(damage) if !may_be_unasked(file)? => Err(damage),
        Some(_) => {
            let head = file.state.head.clone();
            write(file, &head, Cause::Undo, file.target.on_change == OnChange::Repair)
        }
    }
}

/// Rewrites the file to a version, and queues the reports saved since. With `keeps_text`, the new
/// text that this or the last restore took out is queued too. The caller must deliver afterwards.
pub(crate) fn restore(file: &mut Locked<'_>, to: To, keeps_text: bool) -> Result<Restoration> {
    let is_damaged = damage(file)?.is_some();
    let resumed =
        file.resumed.take().filter(|goal| matches!(goal.cause, Cause::Restore | Cause::Previous));
    let (version, cause) = match to {
        To::Head if is_damaged => (file.state.head.clone(), Cause::Restore),
        To::Head => return restore_sound_file(file, resumed, keeps_text),
        // This very command was interrupted, and taking the lock has finished it.
        To::BeforeAccept
            if !is_damaged && resumed.as_ref().is_some_and(|it| it.cause == Cause::Previous) =>
        {
            return restore_sound_file(file, resumed, keeps_text);
        }
        To::BeforeAccept => (before_accept(file)?, Cause::Previous),
        To::Version(id) => (earlier_version(file, id)?, Cause::Restore),
    };
    let warning =
        if to == To::Head && generation::is_latest(file) { None } else { generation::renew(file)? };
    let mut done = write(file, &version, cause, keeps_text)?;
    done.warnings.extend(warning);
    Ok(done)
}

/// Why the file needs a restore, if it does. Its text is then stored.
fn damage(file: &mut Locked<'_>) -> Result<Option<Error>> {
    match reconcile(file, Depth::Full) {
        Ok(_) => Ok(None),
        Err(error) if error.is_changed_text() && file.state.unsynced.is_none() => Ok(Some(error)),
        Err(error) if would_mend(file, &error) && !file.state.redacting => {
            found::store(file, Disk::open(&file.target.path, file.target.encoding).ok().as_ref())?;
            Ok(Some(error))
        }
        Err(error) => Err(error),
    }
}

/// Copies the file to quarantine, and rewrites it.
fn write(
    file: &mut Locked<'_>,
    to: &Version,
    cause: Cause,
    keeps_text: bool,
) -> Result<Restoration> {
    require_writable(file)?;
    let mut copies = copy_all(file, &[file.last_seen()?])?;
    // The head is about to be left, and may have text that the file has lost.
    if to.id != file.state.head.id && file.state.found.is_some() {
        copies.extend(copy_all(file, std::slice::from_ref(&file.state.head))?);
    }
    let done = rewrite(file, Plan { to, cause, keeps_text, becomes_head: true })?;
    for copy in copy_all(file, done.displaced.get(1..).unwrap_or_default())? {
        if !copies.contains(&copy) {
            copies.push(copy);
        }
    }
    let mut warnings = done.warnings;
    warnings.extend(repair::note(file));
    let kept = keeps_text.then(|| reports_of(file, done.kept, &mut warnings));
    Ok(Restoration { mended: true, copies, kept, warnings })
}

/// Restores a file that needs no writing, perhaps because taking the lock has just `resumed` and
/// finished a restore. With `keeps_text`, the text that the last restore took out is filed.
fn restore_sound_file(
    file: &mut Locked<'_>,
    resumed: Option<Version>,
    keeps_text: bool,
) -> Result<Restoration> {
    let mut done = Restoration { mended: resumed.is_some(), ..Restoration::default() };
    done.warnings.extend(repair::note(file));
    let is_restore =
        |version: &Version| matches!(version.cause, Cause::Restore | Cause::Previous | Cause::Undo);
    let last = file.versions().all()?.into_iter().rfind(is_restore);
    let displaced =
        Vec::from_iter(last.as_ref().map_or(Ok(None), |last| file.versions().parent_of(last))?);
    if done.mended {
        done.copies = copy_all(file, &displaced)?;
    }
    if keeps_text {
        let head = file.stored(&file.state.head.spans);
        let kept = last.map_or(Ok(Kept::default()), |last| {
            keep::file_new_text(file, &displaced, &last, &[&head])
        })?;
        done.kept = Some(reports_of(file, kept, &mut done.warnings));
    }
    Ok(done)
}

fn copy_all(file: &Locked<'_>, versions: &[Version]) -> Result<Vec<Utf8PathBuf>> {
    versions
        .iter()
        .filter(|it| it.cause != Cause::Delete)
        .map(|it| quarantine::copy(file, it))
        .collect()
}

/// The reports in `kept`. Text that could not be filed adds to `warnings`.
fn reports_of(file: &Locked<'_>, kept: Kept, warnings: &mut Vec<String>) -> Vec<ReportId> {
    for (version, why) in kept.unusable {
        warnings.push(format!(
            "the text of version {version} of {} was not filed as a report: {why}",
            file.target.path
        ));
    }
    kept.reports
}

/// The version from before the latest `accept` that `restore --previous` has not undone yet.
fn before_accept(file: &Locked<'_>) -> Result<Version> {
    let mut undone = 0;
    for version in file.versions().all()?.iter().rev() {
        match version.cause {
            Cause::Previous => undone += 1,
            Cause::Accept if undone > 0 => undone -= 1,
            Cause::Accept => match file.versions().parent_of(version)? {
                Some(parent) => return Ok(parent),
                None => break,
            },
            // Earlier versions went to the dated file, and cannot be restored here.
            Cause::Rotate => break,
            _ => {}
        }
    }
    let message = format!("{} has no accept to undo", file.target.path);
    Err(Error::new(
        Code::NoPreviousLedger,
        message,
        format!("{} lists its versions", file.command("history")),
    ))
}

fn earlier_version(file: &Locked<'_>, id: VersionId) -> Result<Version> {
    file.versions().get(id)?.ok_or_else(|| history::no_version(file.cx, file.target, id))
}
