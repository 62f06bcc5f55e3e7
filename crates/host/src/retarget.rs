//! Giving a task another destination.

use std::collections::{BTreeMap, HashSet};

use tsuiki_core::ReportId;
use tsuiki_store::{LogFilter, ReportState};

use crate::reply::{Record, Retargeted};
use crate::tasks::warning;
use crate::{Host, Result, Target};

impl Host {
    /// Sends a task's held and later reports to the allowed file at `path`. A report that is in
    /// the old file, or may be, stays with that file.
    pub fn retarget(&self, id: &str, path: &str) -> Result<Retargeted> {
        let (to, store) = (self.target(path)?, self.store()?);
        store.task(id)?.ok_or_else(|| self.no_task(id))?;
        let mut warnings = Vec::from_iter(self.take_on(&store, &to)?);
        // First, so that a report that comes in meanwhile is either listed below or goes to `to`.
        store.retarget_task(id, &to.path)?;

        let mut filter = LogFilter::default();
        filter.task = Some(id);
        let mut held = BTreeMap::<_, Vec<ReportId>>::new();
        for report in store.log(filter)? {
            let report = report?;
            if matches!(report.state, ReportState::Held(_)) && report.target != Some(to.file()) {
                held.entry(report.target).or_default().push(report.id);
            }
        }
        for (from, reports) in &held {
            let move_all_but = |staying: HashSet<ReportId>| {
                let moving: Vec<_> =
                    reports.iter().copied().filter(|it| !staying.contains(it)).collect();
                Ok(store.move_reports(&moving, from.as_deref(), &to.path)?)
            };
            let moved = match from.as_ref().and_then(|from| Target::unlisted(from.as_str()).ok()) {
                Some(old) => {
                    let allowed = self.target(old.path.as_str()).is_ok();
                    self.visit(&store, &old, |visit| move_all_but(visit.maybe_written(allowed)?))
                }
                None => move_all_but(HashSet::new()),
            };
            warnings.extend(moved.err().as_ref().map(warning));
        }

        let mut delivery = self.flush_one(&store, Some(&to.path))?;
        for &report in held.values().flatten() {
            let report = store.report(report)?;
            if let (ReportState::Held(reason), Some(old)) = (&report.state, &report.target)
                && *old != *to.path
            {
                let hint = self.home().hint(*reason, Some(old));
                warnings.push(format!(
                    "report {} may already be in {old}, so it stays there; {hint}",
                    report.id
                ));
                delivery.held.push(Record::new(report, self.home()));
            }
        }
        delivery.warnings.append(&mut warnings);
        Ok(Retargeted { task: store.task(id)?.ok_or_else(|| self.no_task(id))?, delivery })
    }
}
