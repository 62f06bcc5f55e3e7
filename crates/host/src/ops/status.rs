//! What is held, damaged or running.

use tsuiki_store::TaskCounts;

use crate::Result;
use crate::context::Context;
use crate::file::{history, rotated, verdict};
use crate::handle::Host;
use crate::home::Target;
use crate::message::report::Record;
use crate::message::spool::Waiting;
use crate::message::status::{Running, Status};
use crate::spool::mention_spool;

impl Host {
    /// Held reports, damaged files, running tasks and each session's last report.
    ///
    /// Files get the quick check that a delivery makes. Its time does not grow with the store, and
    /// it waits for no lock unless there is something to take in from the spool.
    pub fn status(&self) -> Result<Status> {
        let intake = self.take_in();
        if let Some(remote) = &self.remote {
            return remote.status(intake.waiting);
        }
        let config = self.open.config().map_err(|error| mention_spool(self.home(), error))?;
        if self.lacks_store() {
            return Ok(self.status_without_store(intake.waiting));
        }
        let cx = self.context()?;
        let mut damaged = verdict::lost_with_config(&cx, &config)?;
        let mut mishaps = Vec::new();
        for target in &rotated::with_rotated(&cx, &config.targets)? {
            let verdict = verdict::glance(&cx, target)?;
            mishaps.extend(history::mishaps(&cx, target)?.into_iter().map(|it| it.sentence));
            if !verdict.ok {
                damaged.push(verdict);
            }
        }
        let store = cx.store();
        let held = Record::all(store.held()?, self.home());
        let mut running = Vec::new();
        for (task, since) in store.running()? {
            running.push(Running { lease: store.lease(&task.id)?, task, since });
        }
        let loss = self.loss_warning(&cx)?;
        let has_loss = loss.is_some();
        let mut warnings = match loss {
            Some(loss) => vec![loss],
            None => self.unknown_entry_warnings(&cx)?,
        };
        let redactions = self.redaction_warnings(&cx)?;
        let needs_repair = has_loss || !redactions.is_empty();
        warnings.extend(redactions.into_iter().chain(mishaps));
        warnings.extend(self.home().file_system_warning());
        warnings.extend(config.targets.iter().filter_map(Target::file_system_warning));
        warnings.extend(config.targets.iter().filter_map(|it| self.home().on_trouble_warning(it)));
        Ok(Status {
            ok: !needs_repair && held.is_empty() && intake.waiting.is_empty() && damaged.is_empty(),
            held,
            spooled: intake.waiting,
            damaged,
            tasks: store.task_counts()?,
            running,
            sessions: Record::all(store.latest_by_session()?, self.home()),
            warnings,
        })
    }

    /// A warning for each file that has entries which the store did not write.
    fn unknown_entry_warnings(&self, cx: &Context<'_>) -> Result<Vec<String>> {
        let paths = cx.store().files_with_surprises()?;
        let warning = |path| {
            format!(
                "{path} has entries that the store does not know, so the home is new or an older copy, or another one writes there too; run {} to read them in",
                self.home().command(&["rebuild"]),
            )
        };
        let config = self.open.config()?;
        Ok(paths
            .into_iter()
            // In git, other homes' entries come with every pull.
            .filter(|path| config.target(path.as_str()).is_ok_and(|target| !target.git))
            .map(warning)
            .collect())
    }

    /// A warning for each redaction that has begun and not ended.
    fn redaction_warnings(&self, cx: &Context<'_>) -> Result<Vec<String>> {
        let warning = |tag: String| {
            let repeat = match tag.strip_prefix("report ") {
                Some(report) => self.home().command(&["redact", "--report", report]),
                None => self.home().command(&["redact", "--file", "-"]) + " with the same text",
            };
            format!("a redaction is unfinished, so its text may remain; run {repeat}")
        };
        Ok(cx.store().redaction().unfinished()?.into_iter().map(warning).collect())
    }

    fn status_without_store(&self, spooled: Vec<Waiting>) -> Status {
        let lost = self.lost_store();
        let mut warnings = vec![match &lost {
            Some(error) => error.as_warning(),
            None => format!("there is no store in {} yet", self.home().path()),
        }];
        warnings.extend(self.home().file_system_warning());
        Status {
            ok: lost.is_none() && spooled.is_empty(),
            held: Vec::new(),
            spooled,
            damaged: Vec::new(),
            tasks: TaskCounts::default(),
            running: Vec::new(),
            sessions: Vec::new(),
            warnings,
        }
    }
}
