//! What hooks and the digest show the person about a project's file. Only our own crates use it.

use tsuiki_core::Timestamp;
use tsuiki_store::{Cause, VersionId};

use crate::Result;
use crate::file::{flush, history, rotated, verdict};
use crate::handle::Host;
use crate::home::Target;

/// Sentences, each with the next command.
#[derive(Debug, Default)]
pub struct News {
    /// One for each version that lost lines, oldest first.
    pub losses: Vec<(VersionId, String)>,
    /// Why the file takes no reports, if that was asked.
    pub trouble: Option<String>,
}

impl Host {
    /// When `target` had a change undone or lost lines, from `since` on, each with a sentence.
    #[doc(hidden)]
    pub fn mishaps(&self, target: &Target, since: Timestamp) -> Result<Vec<(Timestamp, String)>> {
        let Some(cx) = self.reader()? else { return Ok(Vec::new()) };
        let mut all = Vec::new();
        for file in rotated::with_rotated(&cx, std::slice::from_ref(target))? {
            let mishaps = history::mishaps_since(&cx, &file, since)?;
            all.extend(mishaps.into_iter().map(|it| (it.version.at, it.sentence)));
        }
        Ok(all)
    }

    /// The losses of the last day in the file of `session`. With `with_trouble` it first looks at the
    /// file, and delivers what is held.
    #[doc(hidden)]
    pub fn news(&self, session: Option<&str>, with_trouble: bool) -> Result<News> {
        let (config, mut news) = (self.open.config()?, News::default());
        let (Ok(target), Some(cx)) = (config.resolve(None, session), self.reader()?) else {
            return Ok(news);
        };
        if with_trouble {
            let verdict = verdict::glance(&cx, target)?;
            news.trouble = verdict
                .message
                .zip(verdict.hint)
                .map(|(message, hint)| format!("{message}; {hint}"));
            if !cx.store().pending().held_for(Some(&target.path))?.is_empty() {
                let delivery = flush::flush(&cx, &target.path)?;
                let (count, cause) = (delivery.held.len(), delivery.troubles.first());
                let reports =
                    if count == 1 { "a report is".into() } else { format!("{count} reports are") };
                let cause = cause.map_or_else(
                    || format!("see {}", self.home().command(&["status"])),
                    |it| it.as_warning(),
                );
                news.trouble =
                    (count > 0).then(|| format!("{reports} held for {}: {cause}", target.path));
            }
        }
        let losses =
            history::mishaps(&cx, target)?.into_iter().filter(|it| it.version.cause != Cause::Undo);
        news.losses.extend(losses.map(|it| (it.version.id, it.sentence)));
        Ok(news)
    }
}
