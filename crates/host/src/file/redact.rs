//! Taking text out of the files and the home for good. `docs/design/protocol.md` numbers the steps.
//!
//! The text is overwritten where it stands, by a mark of the same length. So nothing moves: not an
//! offset in a version or a receipt, and not what others append meanwhile.

mod labels;
mod loose;
mod secret;
mod spelling;
mod versions;
mod window;

use std::collections::BTreeSet;
use std::time::Duration;

use camino::Utf8PathBuf;
use tsuiki_core::{Reason, ReportId};
use tsuiki_fault as fault;
use tsuiki_store::internal::{Erase, FileState};

pub(crate) use self::secret::Secret;
use super::open::without_finishing;
use super::rotated;
use super::unknown_rotated::find_rotated;
use crate::context::{Context, Durable};
use crate::home::Target;
use crate::{Error, Result};

/// This outlasts a brief stash.
const GIT_PATIENCE: Duration = Duration::from_secs(5);

/// What a redaction did.
#[derive(Default)]
pub(crate) struct Redaction {
    /// How many stored reports changed.
    pub(crate) reports: u64,
    /// The report files that changed.
    pub(crate) files: Vec<Utf8PathBuf>,
    /// The other files that changed, such as those in quarantine and in the spool.
    pub(crate) copies: Vec<Utf8PathBuf>,
    pub(crate) warnings: Vec<String>,
    /// Why it is not finished.
    pub(crate) troubles: Vec<Error>,
}

/// Overwrites `secret` everywhere. Each step finds its own work, so a repeat finishes it.
pub(crate) fn redact(cx: &Context<'_>, secret: &Secret) -> Result<Durable<Redaction>> {
    // Step 1: refuse what would make an entry unrecognisable, and say that it has begun.
    versions::require_headers_survive(cx, secret)?;
    cx.store().redaction().begin(secret.tag())?;
    let mut done = cx.sync(Redaction::default())?.into_inner();
    fault::step("redact.begun");

    // Steps 2 and 3: each file with its versions, then the loose files in the home and the spool.
    // A store that was lost knows no rotated files, so those are looked for first.
    done.troubles.extend(find_rotated(cx, &cx.open_home().config()?.targets));
    erase_in_files(cx, secret, &mut done)?;
    loose::erase(cx.home(), secret, &mut done);
    fault::step("redact.copies");

    warn_of_other_spellings(cx, secret, &mut done)?;

    // Step 4: the reports. A whole body is known only from its report, which must therefore
    // stay until the steps above have succeeded.
    let may_go = secret.report().is_none() || done.troubles.is_empty();
    if may_go && erase_in_reports(cx, secret, &mut done)? {
        // An entry may have been rendered from one of them since step 2.
        erase_in_files(cx, secret, &mut done)?;
    }
    fault::step("redact.reports");

    // Step 5: free pages and the log.
    cx.store().wipe_free_space()?;
    fault::step("redact.wiped");
    if done.troubles.is_empty() {
        cx.store().redaction().end(secret.tag(), secret.report())?;
    }
    cx.sync(done)
}

/// Every file that has had reports, and still may.
pub(crate) fn report_files(cx: &Context<'_>) -> Result<BTreeSet<Utf8PathBuf>> {
    let mut paths = BTreeSet::from_iter(cx.store().paths().with_history()?);
    paths.extend(cx.store().paths().rotated()?.into_iter().map(|file| file.path));
    paths.extend(existing_destinations(cx)?);
    Ok(paths)
}

fn existing_destinations(cx: &Context<'_>) -> Result<Vec<Utf8PathBuf>> {
    let config = cx.open_home().config()?;
    Ok(config.targets.iter().map(Target::file).filter(|path| path.exists()).collect())
}

fn erase_in_files(cx: &Context<'_>, secret: &Secret, done: &mut Redaction) -> Result<()> {
    let mut paths = rotated::known_destinations(cx)?;
    paths.extend(existing_destinations(cx)?);
    paths.extend(cx.store().pending().targets()?.into_iter().flatten());
    for path in paths {
        let erased = rotated::settings_at(cx, &path).and_then(|(target, may_write)| {
            once_git_is_done(|| {
                without_finishing(cx, &target, |file| {
                    versions::erase(file, secret, may_write, done)
                })
            })
        });
        done.troubles.extend(erased.err());
    }
    Ok(())
}

/// Retries `work` for about as long as a short rebase takes, while git is in its way. The wait is
/// worth it, since only the person can finish an interrupted redaction.
fn once_git_is_done(mut work: impl FnMut() -> Result<()>) -> Result<()> {
    let start = fault::instant();
    loop {
        match work() {
            Err(error)
                if error.reason() == Reason::GitInProgress
                    && fault::instant() - start < GIT_PATIENCE =>
            {
                fault::sleep(Duration::from_millis(100));
            }
            result => return result,
        }
    }
}

/// Warns of each report that has the text, but in whose entry step 2 found nothing to overwrite.
fn warn_of_other_spellings(cx: &Context<'_>, secret: &Secret, done: &mut Redaction) -> Result<()> {
    let redaction = cx.store().redaction();
    for report in redaction.reports_with(secret)?.into_iter().filter(|_| done.troubles.is_empty()) {
        let entries = redaction.entries_of(report)?;
        if !entries.is_empty()
            && !entries.iter().any(|entry| secret::has_mark(entry) || secret.is_in(entry))
        {
            let command = cx.home().command(&["redact", "--report", &report.to_string()]);
            done.warnings.push(format!(
                "the file of report {report} spells the text otherwise, and may still have it; run {command}"
            ));
        }
    }
    Ok(())
}

/// Returns whether any report changed.
fn erase_in_reports(cx: &Context<'_>, secret: &Secret, done: &mut Redaction) -> Result<bool> {
    let redaction = cx.store().redaction();
    for task in redaction.tasks_with(secret)? {
        done.reports += redaction.erase_in_task(task, secret)?;
    }
    Ok(done.reports > 0)
}

/// The pruned file that has `report`, if the store has forgotten its text.
fn pruned_file_of(cx: &Context<'_>, report: ReportId) -> Result<Option<Utf8PathBuf>> {
    for file in cx.store().paths().rotated()?.into_iter().filter(|file| file.pruned) {
        if let Some(state) = FileState::read(cx.store(), &file.path)?
            && state.tape(cx.store()).has_report(&state.head.spans, report)?
            && cx.store().redaction().entries_of(report)?.is_empty()
        {
            return Ok(Some(file.path));
        }
    }
    Ok(None)
}

/// All the text of `report` as a secret, with a warning if other reports have the same text.
pub(crate) fn body_as_secret(
    cx: &Context<'_>,
    report: ReportId,
) -> Result<(Secret, Option<String>)> {
    let stored = match cx.store().has_report(report)? {
        true => cx.store().reports([report])?.pop(),
        false => None,
    };
    let Some(stored) = stored else {
        let hint = format!("{} lists them", cx.home().command(&["log"]));
        return Err(Error::invalid(format!("there is no report {report}"), hint));
    };
    if let Some(path) = pruned_file_of(cx, report)? {
        let message = format!("report {report} was pruned, so only {path} knows its text");
        let command = cx.home().command(&["redact", "--file", "-"]);
        return Err(Error::invalid(message, format!("give that text to {command}")));
    }
    let mut secret = Secret::whole_report(cx.store(), report, stored.task)?;
    let body = cx.store().body(report)?;
    let Ok(text) = Secret::text(&body) else { return Ok((secret, None)) };
    let others =
        cx.store().redaction().reports_with(&text)?.into_iter().find(|other| *other != report);
    if let Some(other) = others {
        let command = cx.home().command(&["redact", "--file", "-"]);
        let warning = format!("report {other} has the same text; {command} removes it from all");
        return Ok((secret, Some(warning)));
    }
    // A copy of the entry whose header was edited can be found only by its text. A short text is
    // not searched for, since it may stand elsewhere by chance.
    if body.len() >= secret::DISTINCT_LEN {
        secret.include(text);
    }
    Ok((secret, None))
}
