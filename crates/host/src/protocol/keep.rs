//! Filing as a report what a restore took out of a file.

mod lines;
mod new_text;

use tsuiki_core::{
    Body, Digest, Encoding, Label, Newline, Outcome, ReportId, Style, Task, TaskStatus,
};
use tsuiki_store::{Quarantined, Submission, Taken};

use self::lines::Lines;
use self::new_text::{Finding, Texts, new_text};
use super::LockedTarget;
use super::quarantine::read_copy;
use crate::Result;

/// What came of filing quarantined text.
#[derive(Debug, Default)]
pub(crate) struct Kept {
    /// Whether filing was asked for at all.
    pub(crate) tried: bool,
    /// The reports that were made of it. They are queued, and a delivery must follow.
    pub(crate) reports: Vec<ReportId>,
    /// Why some of it stays in quarantine only.
    pub(crate) warnings: Vec<String>,
}

impl LockedTarget<'_> {
    /// Queues a report of the new text in each copy that the last restore made. No copy is ever
    /// filed twice.
    pub(super) fn keep_last_copies(&self, kept: &mut Kept) -> Result<()> {
        kept.tried = true;
        for copy in self.store.last_copies(&self.ledger)? {
            let path = self.path_of(&copy);
            let finding = match path.exists() {
                true => new_text(&CopyAndHistory { locked: self, path: &path })?,
                false => Finding::Unusable("it is gone"),
            };
            match finding {
                Finding::Text(text) => {
                    if let Ok(body) = Body::new(&self.target.masked(&text)) {
                        kept.reports.extend(self.queue_recovered(&copy, body)?);
                    }
                }
                Finding::Unusable(why) => {
                    let warning = format!("the text of {path} was not filed as a report: {why}");
                    if !kept.warnings.contains(&warning) {
                        kept.warnings.push(warning);
                    }
                }
            }
        }
        Ok(())
    }

    /// The task is named after the file and the copy, which makes a second try a retry.
    fn queue_recovered(&self, copy: &Quarantined, body: Body<'_>) -> Result<Option<ReportId>> {
        let name = Digest::of(format!("{} {}", copy.digest, self.target.path).as_bytes());
        let id = format!("recovered-{}", &name.to_string()[..12]);
        let mut task = Task::new(id, "Recovered text".into());
        task.target = Some(self.protocol.destination_of(self.target)?);
        // Never pending, or a worker could claim it.
        task.status = TaskStatus::Completed;
        self.store.add_task(&task)?;
        let report = Submission::new(body, Label::new("recovered").ok());
        let done = self.store.complete(&task.id, Outcome::Completed, Some(report), None)?;
        Ok(match done.and_then(|done| done.report) {
            Some(Taken::New(report)) => Some(report),
            _ => None,
        })
    }
}

struct CopyAndHistory<'a> {
    locked: &'a LockedTarget<'a>,
    path: &'a camino::Utf8Path,
}

impl Texts for CopyAndHistory<'_> {
    fn copy(&self) -> Result<Lines<'_>> {
        // Whoever overwrote the file need not have kept to its encoding.
        let head = read_copy(self.path)?.next().transpose()?.unwrap_or_default();
        let usual = self.locked.target.encoding;
        Ok(Lines::new(read_copy(self.path)?, Encoding::suggest(&head).unwrap_or(usual)))
    }

    fn history(&self) -> Result<Lines<'_>> {
        Ok(Lines::new(self.locked.history().bytes_from(0)?, self.locked.target.encoding))
    }

    fn held(&self) -> Result<Lines<'_>> {
        let LockedTarget { store, target, .. } = *self.locked;
        let style = Style::new(target.encoding, Newline::Lf, false).with_layout(target.layout());
        let held =
            store.held()?.into_iter().filter(move |report| report.target == Some(target.file()));
        // One that cannot be rendered has rotted, and the copy may have the only true text of it.
        let entries = held.filter_map(move |report| store.entry(report.id, style).ok());
        Ok(Lines::new(entries.map(|entry| Ok(entry.bytes().to_vec())), target.encoding))
    }
}
