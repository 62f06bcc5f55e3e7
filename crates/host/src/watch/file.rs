//! When to judge one watched file, and what to do about the verdict.

use std::time::{Duration, Instant};

use tsuiki_core::{Fingerprint, Reason};
use tsuiki_store::internal::FileState;

use super::notice::{LastTrouble, Notice, NoticeKind};
use crate::Result;
use crate::context::Context;
use crate::file::diagnosis::Extras;
use crate::file::reconcile::Depth;
use crate::file::restore;
use crate::file::verdict::Verdict;
use crate::file::{flush, open, verdict};
use crate::handle::Host;
use crate::home::{OnChange, Target};

/// A file is judged once it has stood still this long, so that a save in progress can finish.
const QUIET: Duration = Duration::from_millis(600);
/// A file that never stands still is judged after this long. While it is shorter than its history,
/// as in the middle of a slow save, it gets ten times as long.
const RESTLESS: Duration = Duration::from_secs(1);
/// How often to compare every byte, for edits that leave the timestamps alone.
const AUDIT: Duration = Duration::from_secs(600);

/// What is remembered of one file.
#[derive(Default)]
pub(super) struct WatchedFile {
    /// As last seen; `None` if it could not be opened.
    fingerprint: Option<Fingerprint>,
    due: Option<Due>,
    /// When every byte was last compared.
    audited: Option<Instant>,
    pub(super) trouble: LastTrouble,
}

/// A judgement that is owed.
#[derive(Clone, Copy)]
struct Due {
    since: Instant,
    last_change: Instant,
}

impl WatchedFile {
    /// Whether a judgement waits for the file to stand still.
    pub(super) fn is_changing(&self) -> bool {
        self.due.is_some()
    }

    /// Judges the file if that is due, and acts on the verdict. At a `tick`, trouble and held
    /// reports are tried again too.
    pub(super) fn look(
        &mut self,
        host: &Host,
        target: &Target,
        tick: bool,
        notices: &mut Vec<Notice>,
    ) -> Result<()> {
        let (cx, path) = (host.context()?, &*target.path);
        if !self.is_due(&cx, target, tick)? {
            return Ok(());
        }
        self.due = None;
        let first = self.audited.is_none();
        let depth = if self.needs_audit() { Depth::Full } else { Depth::Quick };
        if depth == Depth::Full {
            self.audited = Some(Instant::now());
        }

        let verdict = verdict::examine(&cx, target, depth, Extras::default())?;
        if first {
            notices.push(Notice::new(NoticeKind::Watching, path, format!("watching {path}")));
        }
        if verdict.adopted > 0 {
            let adopted = cx.sync(verdict.adopted)?.into_inner();
            let message = format!("{path} gained {adopted} bytes of other text");
            notices.push(Notice::new(NoticeKind::TextAdopted, path, message));
        }
        for warning in &verdict.warnings {
            notices.push(Notice::new(NoticeKind::StoreDamaged, path, warning.clone()));
        }
        let will_restore = verdict.is_restorable && target.on_change != OnChange::Hold;
        if let Some(mut notice) = self.untold_notice(&verdict) {
            // Nobody needs to act on what is about to be undone.
            notice.hint.take_if(|_| will_restore);
            notices.push(notice);
        }

        let mut saved = 0;
        if will_restore {
            let held = cx.store().pending().held_for(Some(path))?;
            let done = open::with_lock(&cx, target, restore::unasked)?;
            let restored = host.finish_restore(&cx, target, &held, done)?;
            let mut message = match restored.quarantine {
                Some(copy) => format!("{path} was restored; what it held is in {copy}"),
                None => format!("{path} was restored"),
            };
            for report in restored.kept {
                message += &format!("; its new text is filed as report {report}");
            }
            for warning in restored.delivery.warnings {
                message += &format!("; {warning}");
            }
            let notice = Notice::new(NoticeKind::TargetRestored, path, message);
            notices.push(Notice { reason: verdict.reason, hint: restored.hint, ..notice });
            self.trouble.end();
            saved = restored.delivery.saved;
        } else if verdict.ok && has_held_reports(&cx, target)? {
            saved = flush::flush(&cx, path)?.saved;
        }
        if saved > 0 {
            let message = format!("held reports saved to {path}: {saved}");
            notices.push(Notice::new(NoticeKind::ReportAppended, path, message));
        }
        Ok(())
    }

    fn needs_audit(&self) -> bool {
        self.audited.is_none_or(|at| at.elapsed() >= AUDIT)
    }

    fn is_due(&mut self, cx: &Context<'_>, target: &Target, tick: bool) -> Result<bool> {
        let now = Instant::now();
        let fingerprint = target.fingerprint();
        let state = FileState::read(cx.store(), &target.path)?;
        // Known damage stays as it is until the file moves, or `accept` clears it.
        let worth_retrying = target.on_change != OnChange::Hold
            || state.as_ref().is_none_or(|it| it.damage.is_none());
        let new = Due { since: now, last_change: now };
        if self.fingerprint != fingerprint {
            self.fingerprint = fingerprint;
            self.due.get_or_insert(new).last_change = now;
            self.trouble.forget_message();
        } else if self.needs_audit()
            || (tick
                && worth_retrying
                && (self.trouble.is_ongoing() || has_held_reports(cx, target)?))
        {
            self.due.get_or_insert(new);
        }
        let Some(due) = self.due else { return Ok(false) };

        let short = state.is_some_and(|it| {
            fingerprint.is_none_or(|fingerprint| fingerprint.size() < it.head.spans.size())
        });
        let longest_wait = if short { RESTLESS * 10 } else { RESTLESS };
        // At the start a file that is long enough is taken in at once, before it can be overwritten.
        let at_once = self.audited.is_none() && !short;
        Ok(at_once || now - due.last_change >= QUIET || now - due.since >= longest_wait)
    }

    /// A notice of `verdict`, unless the same was the last thing told.
    fn untold_notice(&mut self, verdict: &Verdict) -> Option<Notice> {
        let path = &verdict.path;
        let Some(message) = &verdict.message else {
            let sound =
                || Notice::new(NoticeKind::TargetSound, path, format!("{path} is sound again"));
            return self.trouble.end().then(sound);
        };
        let kind = match verdict.reason {
            Some(Reason::LockTimeout) => NoticeKind::Failed,
            _ => NoticeKind::TargetDamaged,
        };
        self.trouble.is_new(message).then(|| Notice {
            reason: verdict.reason,
            hint: verdict.hint.clone(),
            ..Notice::new(kind, path, message.clone())
        })
    }
}

fn has_held_reports(cx: &Context<'_>, target: &Target) -> Result<bool> {
    Ok(!cx.store().pending().reasons(&target.path)?.is_empty())
}
