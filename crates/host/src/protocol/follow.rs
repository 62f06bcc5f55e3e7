//! Following files that were moved.
//!
//! The store goes first, and remembers where each old path leads. Until the config follows,
//! reports are held, and nothing is created at an old path.

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_append::{Lock, ReportFile};
use tsuiki_core::{Reason, fault};
use tsuiki_store::Move;

use super::{Durable, History, Protocol, TargetLock};

use crate::{Error, Result};

impl Protocol<'_> {
    /// Checks the files at their new paths, and gives them all that the old paths had.
    /// `rotated` tells where a rotated file now is.
    pub(crate) fn follow(
        &self,
        destinations: &[Move],
        rotated: impl Fn(&Utf8Path, &Move) -> Option<Utf8PathBuf>,
    ) -> Result<Durable<()>> {
        let mut moves = destinations.to_vec();
        for file in self.store.rotated_files()? {
            if let Some(with) = destinations.iter().find(|it| it.from == file.destination)
                && let Some(to) = rotated(&file.path, with).filter(|to| *to != file.path)
            {
                moves.push(Move { from: file.path, to });
            }
        }
        let mut paths = Vec::from_iter(moves.iter().flat_map(|it| [&it.from, &it.to]));
        paths.sort();
        paths.dedup();
        let lock = |path: &&Utf8PathBuf| TargetLock::acquire(self.home(), path, Lock::PATIENCE);
        let locks = paths.iter().map(lock).collect::<Result<Vec<_>>>()?;

        let mut news = Vec::new();
        for step in moves {
            if self.store.moved_to(&step.from)?.as_ref() == Some(&step.to) {
                continue;
            }
            self.check_free(&step.to)?;
            if destinations.contains(&step) {
                self.check_same_file(&step)?;
            }
            news.push(step);
        }
        self.store.move_targets(&news)?;
        drop(locks);
        // A token goes by the path, and the history is the latest at its new one too.
        for Move { from, to } in destinations {
            self.move_trouble(from, to);
            self.with_lock(&self.home().unlisted(to)?, |locked| {
                locked.ledger.token = locked.latest_token();
                Ok(self.store.save_ledger(&locked.ledger)?)
            })?;
        }
        let moved = self.sync(())?;
        fault::step("move.stored");
        Ok(moved)
    }

    /// Fails if the file at `path` is known to be elsewhere now.
    pub(super) fn refuse_moved(&self, path: &Utf8Path) -> Result<()> {
        let Some(to) = self.store.moved_to(path)? else { return Ok(()) };
        let finish = self.home().command(&["target", "move", path.as_str(), to.as_str()]);
        let message = format!("{path} was moved to {to}");
        Err(Error::new(Reason::TargetNotAllowed, message, format!("run {finish} to finish that")))
    }

    fn check_free(&self, path: &Utf8Path) -> Result<()> {
        let has_history = self.store.ledger(path)?.is_some_and(|ledger| ledger.mark() > 0);
        if has_history || self.store.origin_of(path)?.is_some() {
            let message = format!("{path} has a history of its own");
            return Err(Error::invalid(
                message,
                "move the file to a path that tsuiki has not used",
            ));
        }
        Ok(())
    }

    fn check_same_file(&self, Move { from, to }: &Move) -> Result<()> {
        let Some(ledger) = self.store.ledger(from)? else { return Ok(()) };
        let hint = format!(
            "move {from} there yourself first; if it was also changed, put it back and run {}",
            self.home().command(&["accept", from.as_str()])
        );
        let file = ReportFile::open(&self.home().unlisted(to)?.path)
            .map_err(|error| Error::from(error).with_hint(&hint))?;
        let pass = self.open.pass("verifying", to, ledger.mark());
        let history = History { store: &self.store, ledger: &ledger };
        if history.first_difference(&file, file.stamp()?.size(), pass)?.is_some() {
            let message = format!("{to} is not the file that was at {from}: it has other text");
            return Err(Error::new(Reason::PrefixMismatch, message, hint));
        }
        Ok(())
    }
}
