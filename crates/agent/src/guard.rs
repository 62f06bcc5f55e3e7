//! Guarding by effect: recording the state of the files before an agent works, and putting back
//! what has changed afterwards.
//!
//! This needs no mount, and knows nothing of the tool or of what it was told to do.

mod calls;
mod copies;

pub(crate) use calls::{after_call, before_call};
use camino::Utf8Path;
use copies::Copies;
use serde::{Deserialize, Serialize};

use tsuiki_host::undo::{Snapshot, TakenOut, Undone};
use tsuiki_host::{Home, Host, Result};

/// The destinations, their rotated files and their copies in other work trees, at one moment.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Baseline {
    files: Snapshot,
    copies: Copies,
}

impl Baseline {
    /// Records the present state. git is not asked again about a copy that is as `earlier` saw it.
    pub(crate) fn take(host: &Host, earlier: &Self) -> Result<Self> {
        let files = host.snapshot()?;
        let copies = Copies::take(&files, &earlier.copies);
        Ok(Self { files, copies })
    }

    /// As [`Self::take`] after this one, but opens the store only if something has changed.
    fn renew(self, home: &Home) -> Result<Self> {
        if !self.files.still_holds(home) {
            return Self::take(&Host::open_existing(Some(home.path()))?, &self);
        }
        let copies = Copies::take(&self.files, &self.copies);
        Ok(Self { copies, ..self })
    }

    pub(crate) fn files(&self) -> &Snapshot {
        &self.files
    }

    /// Puts back what has changed since, in the files that were `exposed` to the agent, and files
    /// the new text as a report. Returns a sentence for each such file.
    pub(crate) fn repair(
        mut self,
        host: &Host,
        exposed: impl Fn(&Utf8Path) -> bool,
    ) -> Vec<String> {
        self.files.retain_touched();
        self.files.retain(&exposed);
        let mut undone = match host.undo(self.files) {
            Ok(undone) => undone,
            Err(error) => return vec![format!("the report files were not checked: {error}")],
        };
        for copy in self.copies.touched().iter().filter(|copy| exposed(&copy.path)) {
            if let Some(result) = copy.put_back(host).transpose() {
                undone.push(Undone { path: copy.path.clone(), result });
            }
        }
        undone.iter().map(describe).collect()
    }

    /// Whether there may be something to repair. This needs no store.
    fn is_touched(&mut self) -> bool {
        self.files.retain_touched();
        !self.files.is_empty() || !self.copies.touched().is_empty()
    }
}

fn describe(Undone { path, result }: &Undone) -> String {
    let put_back = format!("{path} was changed, and has been put back");
    match result {
        Ok(TakenOut::Nothing) => put_back,
        Ok(TakenOut::Filed) => {
            format!("{put_back}; the text that was written to it is kept as a report")
        }
        Ok(TakenOut::OnlyInHistory(command)) => {
            format!("{put_back}; {command} shows what was written to it")
        }
        Err(error) => format!("{path} was changed, and could not be put back: {error}"),
    }
}
