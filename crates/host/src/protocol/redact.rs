//! Taking text out of the files and the home for good. `docs/protocol.md` numbers the steps.
//!
//! The text is overwritten where it stands, by a mark of the same length. So nothing moves: not an
//! offset in a ledger or a receipt, and not what others append meanwhile.

mod history;
mod loose;
mod secret;
mod spelling;
mod window;

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_core::{ReportId, fault};
use tsuiki_store::Erasure;

pub(crate) use self::secret::Secret;
use super::{Durable, Protocol};
use crate::home::Target;
use crate::{Error, Result};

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

impl Protocol<'_> {
    /// Overwrites `secret` everywhere. Each step finds its own work, so a repeat finishes it.
    pub(crate) fn redact(&self, secret: &Secret) -> Result<Durable<Redaction>> {
        // Step 1: refuse what would make an entry unrecognisable, and say that it has begun.
        self.require_marks_survive(secret)?;
        self.store.begin_redaction(secret.tag())?;
        let mut done = self.sync(Redaction::default())?.into_inner();
        fault::step("redact.begun");

        // Steps 2 and 3: each file with its ledgers, then the loose files in the home and the spool.
        // A store that was lost knows no rotated files, so those are looked for first.
        done.troubles.extend(self.find_rotated(&self.open.config()?.targets));
        self.erase_in_histories(secret, &mut done)?;
        loose::erase(self.home(), secret, &mut done);
        fault::step("redact.copies");

        // Step 4: the reports. A whole body is known only from its report, which must therefore
        // stay until the steps above have succeeded.
        let may_go = secret.report().is_none() || done.troubles.is_empty();
        if may_go && self.erase_in_reports(secret, &mut done)? {
            // One of them was delivered since step 2.
            self.erase_in_histories(secret, &mut done)?;
        }
        fault::step("redact.reports");

        // Step 5: free pages and the log.
        // A pruned file may have shared a chunk with one that has just changed.
        self.store.drop_pruned_text()?;
        self.store.drop_unused_chunks()?;
        self.store.wipe_free_space()?;
        fault::step("redact.wiped");
        if done.troubles.is_empty() {
            self.store.end_redaction(secret.tag(), secret.report())?;
        }
        self.sync(done)
    }

    /// Every file that has had reports, and still may.
    pub(crate) fn report_files(&self) -> Result<BTreeSet<Utf8PathBuf>> {
        let mut paths = BTreeSet::from_iter(self.store.files_with_history()?);
        paths.extend(self.store.rotated_files()?.into_iter().map(|file| file.path));
        paths.extend(self.open.config()?.targets.iter().map(Target::file).filter(|it| it.exists()));
        Ok(paths)
    }

    fn erase_in_histories(&self, secret: &Secret, done: &mut Redaction) -> Result<()> {
        let mut visited = BTreeSet::new();
        // A rotation may meanwhile move text to a file that was not there at the start.
        loop {
            let paths = &self.report_files()? - &visited;
            if paths.is_empty() {
                return Ok(());
            }
            let rotated = self.store.rotated_files()?.into_iter();
            let pruned: BTreeSet<_> = rotated.filter(|it| it.pruned).map(|it| it.path).collect();
            for path in paths {
                let (target, is_allowed) = self.target_at(&path)?;
                let erased = match pruned.contains(&path) {
                    true => self.redact_pruned(&target, secret, is_allowed, done),
                    false => self.with_lock(&target, |it| it.redact(secret, is_allowed, done)),
                };
                done.troubles.extend(erased.err());
                visited.insert(path);
            }
        }
    }

    /// Returns whether a ledger still has the old text of a report.
    fn erase_in_reports(&self, secret: &Secret, done: &mut Redaction) -> Result<bool> {
        let mut is_in_a_ledger = false;
        for task in self.store.tasks_with(secret)? {
            let erased = match self.store.erase_in_task(task, secret)? {
                Erasure::Done(erased) => erased,
                Erasure::Unsettled(path) => {
                    self.with_lock(&self.target_at(&path)?.0, |locked| {
                        locked.settle_if_sound()?;
                        Ok(self.store.erase_in_settled_task(task, secret)?)
                    })?
                }
            };
            done.reports += erased.reports;
            for report in erased.spelled_otherwise {
                let command = self.home().command(&["redact", "--report", &report.to_string()]);
                done.warnings.push(format!(
                    "the file of report {report} spells the text otherwise, and may still have it; run {command}"
                ));
            }
            is_in_a_ledger |= erased.is_in_a_ledger;
        }
        Ok(is_in_a_ledger)
    }

    /// The settings of a file, and whether tsuiki may write to it.
    fn target_at(&self, path: &Utf8Path) -> Result<(Target, bool)> {
        let config = self.open.config()?;
        if let Ok(target) = config.target(path.as_str()) {
            return Ok((target.clone(), true));
        }
        let mut target = self.home().unlisted(path)?;
        target.encoding = self.store.ledger(path)?.and_then(|it| it.encoding).unwrap_or_default();
        let origin = self.store.origin_of(path)?;
        Ok((target, origin.is_some_and(|origin| config.target(origin.as_str()).is_ok())))
    }

    /// The body of `report` as a secret, with a warning if other reports have the same text.
    pub(crate) fn body_as_secret(&self, report: ReportId) -> Result<(Secret, Option<String>)> {
        if !self.store.has_report(report)? {
            let hint = format!("{} lists them", self.home().command(&["log"]));
            return Err(Error::invalid(format!("there is no report {report}"), hint));
        }
        if let Some(path) = self.store.pruned_file_of(report)? {
            let message = format!("report {report} was pruned, so only {path} knows its text");
            let command = self.home().command(&["redact", "--file", "-"]);
            return Err(Error::invalid(message, format!("give that text to {command}")));
        }
        let mut secret = Secret::body_of(&self.store, report)?;
        let body = self.store.body(report)?;
        let Ok(text) = Secret::text(&body) else { return Ok((secret, None)) };
        let others = self.store.reports_with(&text)?.into_iter().find(|other| *other != report);
        if let Some(other) = others {
            let command = self.home().command(&["redact", "--file", "-"]);
            let warning =
                format!("report {other} has the same text; {command} removes it from all");
            return Ok((secret, Some(warning)));
        }
        // A copy whose header was edited is known by its text alone, unless anyone could write that.
        if body.len() >= secret::DISTINCT_LEN {
            secret.include(text);
        }
        Ok((secret, None))
    }
}
