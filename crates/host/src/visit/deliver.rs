//! Appending the reports that wait for a destination, in batches.

use camino::Utf8Path;
use tsuiki_append::{ErrorKind, Lock, ReportFile};
use tsuiki_core::{Entry, Reason, ReportId, fault};
use tsuiki_store::Store;

use super::{Depth, ROUNDS, Seen, Visit, Written, lock_error};
use crate::{Error, Host, OnChange, Result};

impl Host {
    /// Delivers what waits for `path`, or records why it is held. A caller who cares about its
    /// `own` report returns as soon as anyone has delivered that one. It may have the `lock` already.
    pub(crate) fn deliver(
        &self,
        store: &Store,
        path: Option<&Utf8Path>,
        own: Option<ReportId>,
        lock: Option<&Lock>,
    ) -> Result<()> {
        let result = match path {
            Some(path) => self
                .deliver_to(store, path, own, lock)
                .map_err(|error| self.home().hinted(error, path)),
            None => {
                let reason = Reason::TargetNotAllowed;
                let message = "the task has no destination, and there is no default";
                Err(Error::new(reason, message, self.home().hint(Some(reason), None)))
            }
        };
        if let Err(error) = &result {
            tracing::warn!(path = path.map(Utf8Path::as_str), reason = %error.reason(), "reports are held");
            // The reports are held whether or not there is room to note the reason.
            let _ = store.hold(path, error.reason(), own);
        }
        result
    }

    fn deliver_to(
        &self,
        store: &Store,
        path: &Utf8Path,
        own: Option<ReportId>,
        lock: Option<&Lock>,
    ) -> Result<()> {
        let delivered =
            || own.is_some_and(|own| store.is_waiting(path, own).is_ok_and(|waits| !waits));
        let taken = match lock {
            Some(_) => None,
            None => Lock::acquire_unless(&self.home().lock(path), Lock::PATIENCE, delivered)
                .map_err(|error| lock_error(error, path))?
                .filter(|_| !delivered()),
        };
        let Some(lock) = lock.or(taken.as_ref()) else { return Ok(()) };
        fault::step("deliver.locked");
        // Read now, since the allowlist may have changed during the wait.
        let config = self.config()?;
        let target = config
            .target(path.as_str())
            .map_err(|refusal| Error::found(Reason::TargetNotAllowed, refusal))?;
        Visit::begin(self, store, target, lock)?.deliver()
    }
}

impl Visit<'_> {
    fn deliver(&mut self) -> Result<()> {
        match self.append_waiting() {
            Err(error) if self.target.on_change == OnChange::Restore && self.is_damage(&error) => {
                self.restore()?;
                self.append_waiting()
            }
            result => result,
        }
    }

    /// Each round settles what the last one wrote. The file is opened anew each time, which also
    /// shows that the path still leads to the new entries.
    fn append_waiting(&mut self) -> Result<()> {
        let (mut goal, mut stuck) = (None, (None, 0));
        loop {
            let file = self.open_or_create()?;
            let mut seen = self.check(&file, Depth::Quick)?;
            let unfinished = self.settle(&file, &mut seen, true)?;
            // Reports that came later have their own writers, who are waiting for the lock.
            let oldest = match self.store.waiting(&self.ledger)? {
                Some((oldest, newest)) if oldest <= *goal.get_or_insert(newest) => Some(oldest),
                _ => return Ok(()),
            };
            stuck = (oldest, if stuck.0 == oldest { stuck.1 + 1 } else { 0 });
            if stuck.1 == ROUNDS {
                return Err(self.kept_changing());
            }
            fault::step("deliver.settled");
            match unfinished {
                Some(rest) => self.append(&file, &seen, &rest, 0, None)?,
                None => self.append_batch(&file, &seen)?,
            }
            fault::step("deliver.appended");
        }
    }

    fn append_batch(&mut self, file: &ReportFile, seen: &Seen) -> Result<()> {
        self.check_encoding(file)?;
        let style = seen.edges.style(self.target.encoding, self.target.newline);
        let batch = self.store.plan(&self.ledger, style)?;
        self.store.sync()?;
        fault::step("deliver.planned");

        let mut bytes =
            seen.edges.lead_in(style, batch.iter().filter(|it| it.cut).map(|it| it.entry.report()));
        let lead = bytes.len() as u64;
        let planned: Vec<_> = batch.into_iter().map(|queued| queued.entry).collect();
        planned.iter().for_each(|entry| bytes.extend_from_slice(entry.bytes()));
        tracing::debug!(path = %self.target.path, reports = planned.len(), bytes = bytes.len(), "appending");
        self.append(file, seen, &bytes, lead, Some(planned))
    }

    /// Appends and syncs `bytes`, or leaves the next check to find out why that was not possible.
    pub(super) fn append(
        &mut self,
        file: &ReportFile,
        seen: &Seen,
        bytes: &[u8],
        lead: u64,
        planned: Option<Vec<Entry>>,
    ) -> Result<()> {
        let undisturbed = file.stamp()? == seen.stamp;
        match file.append(self.lock, &seen.edges, bytes) {
            Ok(stamp) => self.written = Some(Written { stamp, undisturbed, planned, lead }),
            Err(error) if matches!(error.kind, ErrorKind::Io(_) | ErrorKind::Sync(_)) => {
                return Err(self.noting_failed_sync(self.ledger.mark(), error));
            }
            Err(error) => {
                tracing::debug!(reason = %error.reason(), "the file changed before the append")
            }
        }
        Ok(())
    }
}
