//! Giving a task another destination, without any of its reports landing in both.

use std::collections::{BTreeMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_append::ReportFile;
use tsuiki_core::{Entry, Piece, Reason, ReportId, Settler};
use tsuiki_store::{LogFilter, ReportState};

use super::deliver::Addition;
use super::{Depth, FileSource, LockedTarget, Protocol};
use crate::home::Target;
use crate::{Error, Result};

/// What [`Protocol::retarget`] set out to move.
pub(crate) struct Moves {
    /// The task's reports that were held for other files. Some may have had to stay there.
    pub(crate) reports: Vec<ReportId>,
    pub(crate) troubles: Vec<Error>,
}

impl Protocol<'_> {
    /// Sends a task's held and later reports to `to`. A [flush](Self::flush) must follow.
    pub(crate) fn retarget(&self, id: &str, to: &Target) -> Result<Moves> {
        // First, so that a report that comes in meanwhile is either listed below or goes to `to`.
        self.store.retarget_task(id, &to.path)?;

        let mut filter = LogFilter::default();
        filter.task = Some(id);
        let mut held = BTreeMap::<Option<Utf8PathBuf>, Vec<ReportId>>::new();
        for report in self.store.log(filter)? {
            let report = report?;
            if matches!(report.state, ReportState::Held(_)) && report.target != Some(to.file()) {
                held.entry(report.target).or_default().push(report.id);
            }
        }
        let mut troubles = Vec::new();
        for (from, reports) in &held {
            troubles.extend(self.move_unwritten(reports, from.as_deref(), &to.path).err());
            if let Some(from) = from {
                self.tell_of_trouble_at(from, None);
            }
        }
        Ok(Moves { reports: held.into_values().flatten().collect(), troubles })
    }

    fn move_unwritten(
        &self,
        reports: &[ReportId],
        from: Option<&Utf8Path>,
        to: &Utf8Path,
    ) -> Result<()> {
        let Some(old) = from.and_then(|from| Target::unlisted(from.as_str()).ok()) else {
            return Ok(self.store.move_reports(reports, from, to)?);
        };
        let allowed = self.open.target(old.path.as_str()).is_ok();
        self.with_lock(&old, |locked| {
            let staying = locked.maybe_written(allowed)?;
            let mut moving = reports.to_vec();
            moving.retain(|report| !staying.contains(report));
            Ok(self.store.move_reports(&moving, from, to)?)
        })
    }
}

impl LockedTarget<'_> {
    /// The held reports that may be in the file, after settling it as far as that can be done.
    /// Only a file that is still `allowed` is written, and then only to finish an entry.
    fn maybe_written(&mut self, allowed: bool) -> Result<HashSet<ReportId>> {
        let planned = self.store.planned(&self.ledger)?;
        if planned.is_empty() {
            return Ok(HashSet::new());
        }
        let file = match self.open() {
            Ok(file) => file,
            Err(error) if error.reason() == Reason::TargetMissing => return Ok(HashSet::new()),
            Err(_) => return Ok(planned.iter().map(Entry::report).collect()),
        };
        if allowed {
            // Whatever stops this is met again by the next step.
            let _ = self.finish_last_entry(&file);
        }
        // This confirms an entry that was just finished, or gives up one that could not be.
        let checked = self.check(&file, Depth::Quick);
        match checked.and_then(|mut prefix| self.settle_for_good(&file, &mut prefix)) {
            Ok(()) => Ok(HashSet::new()),
            Err(_) => self.search_whole_file(&file, &planned),
        }
    }

    fn finish_last_entry(&mut self, file: &ReportFile) -> Result<()> {
        let mut prefix = self.check(file, Depth::Quick)?;
        match self.settle(file, &mut prefix)? {
            Some(rest) => self.append(file, &prefix, Addition::Rest(rest)),
            None => Ok(()),
        }
    }

    /// In a damaged file the mark means nothing, so a planned entry may be anywhere.
    fn search_whole_file(&self, file: &ReportFile, planned: &[Entry]) -> Result<HashSet<ReportId>> {
        let source = FileSource { file, planned, earlier: Some(self.history()) };
        let encoding = planned[0].style().encoding;
        let mut found = HashSet::new();
        for piece in Settler::new(&source, 0..file.stamp()?.size(), encoding, planned).closed() {
            if let Piece::Entry { report, .. } = piece?
                && planned.iter().any(|entry| entry.report() == report)
            {
                found.insert(report);
            }
        }
        Ok(found)
    }
}
