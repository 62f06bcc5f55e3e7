//! Filing as a report what a restore took out of a file.

mod lines;
mod new_text;

use camino::Utf8Path;
use tsuiki_core::{
    Body, Digest, Encoding, Label, Newline, Outcome, ReportId, Style, Task, TaskStatus,
};
use tsuiki_store::{Submission, Taken};

use self::lines::Lines;
pub(crate) use self::new_text::Finding;
use self::new_text::{Texts, new_text};
use super::quarantine::read_copy;
use super::{LockedTarget, Protocol};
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
            match self.new_text_in(&path, None)? {
                Finding::Text(text) => {
                    if let Ok(body) = Body::new(&self.target.masked(&text)) {
                        let path = &self.protocol.destination_of(self.target)?;
                        kept.reports.extend(self.protocol.queue_recovered(
                            path,
                            copy.digest,
                            body,
                        )?);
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

    /// What the copy at `path` has that the history lacks, or else that the `earlier` copy lacks.
    pub(super) fn new_text_in(
        &self,
        path: &Utf8Path,
        earlier: Option<&Utf8Path>,
    ) -> Result<Finding> {
        if !path.exists() {
            return Ok(Finding::Unusable("it is gone"));
        }
        new_text(&CopyAndHistory { locked: self, path, earlier })
    }
}

impl Protocol<'_> {
    /// The task is named after the file and the `source` of the text, which makes a second try a
    /// retry. A delivery must follow.
    pub(crate) fn queue_recovered(
        &self,
        path: &Utf8Path,
        source: Digest,
        body: Body<'_>,
    ) -> Result<Option<ReportId>> {
        let name = Digest::of(format!("{source} {path}").as_bytes());
        let id = format!("recovered-{}", &name.to_string()[..12]);
        let mut task = Task::new(id, "Recovered text".into());
        task.target = Some(path.to_owned());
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
    path: &'a Utf8Path,
    /// A copy that stands in for the history.
    earlier: Option<&'a Utf8Path>,
}

impl CopyAndHistory<'_> {
    fn lines_of<'a>(&self, path: &'a Utf8Path) -> Result<Lines<'a>> {
        // Whoever overwrote the file need not have kept to its encoding.
        let head = read_copy(path)?.next().transpose()?.unwrap_or_default();
        let usual = self.locked.target.encoding;
        Ok(Lines::new(read_copy(path)?, Encoding::suggest(&head).unwrap_or(usual)))
    }
}

impl Texts for CopyAndHistory<'_> {
    fn copy(&self) -> Result<Lines<'_>> {
        self.lines_of(self.path)
    }

    fn history(&self) -> Result<Lines<'_>> {
        match self.earlier {
            Some(earlier) => self.lines_of(earlier),
            None => {
                Ok(Lines::new(self.locked.history().bytes_from(0)?, self.locked.target.encoding))
            }
        }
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
