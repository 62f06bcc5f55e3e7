//! Text that an agent wrote to a file itself. It waits in the spool for the agent's final answer,
//! so that the two make one entry.

use std::collections::HashSet;
use std::time::SystemTime;

use camino::Utf8Path;
use tsuiki_core::{Body, Digest, Timestamp};

use super::Parcel;
use crate::api::Host;
use crate::api::mask::mask_parcel;
use crate::protocol::{Listing, Protocol, Slot};
use crate::{Error, Result};

/// How many seconds the text waits for an answer before it is filed alone.
const PATIENCE: i64 = 3600;
/// Stands between the text and the answer.
const MARK: &str = "[tsuiki: the text above was written straight to a report file, and moved here]";

/// A report, with the kept texts that it takes along.
pub(super) struct Joined {
    pub(super) summary: Option<String>,
    /// To be cleared once the store has the report.
    pub(super) slots: Vec<Slot>,
}

impl Host {
    /// Makes `text`, which was found in a file of `destination`, part of the next report of
    /// `author`. If that reports elsewhere, the text may be anyone's, and is a report of its own.
    #[doc(hidden)]
    pub fn keep_text(
        &self,
        destination: &Utf8Path,
        text: String,
        author: Option<&Parcel>,
    ) -> Result<()> {
        let protocol = self.protocol()?;
        self.set_kept_aside(&protocol, destination, text, author)?;
        protocol.flush(destination).map(drop)
    }

    /// Files the text that was kept for `task`, for which no answer will come.
    #[doc(hidden)]
    pub fn release_kept(&self, task: &str) -> Result<()> {
        let kept = Listing::kept(self.home());
        let Some((slot, parcel)) = kept_for(task, &kept).next() else { return Ok(()) };
        match self.file_parcel(&parcel, slot.id(), &kept)?.as_ref().and_then(super::intake::no_room)
        {
            Some(error) => Err(error),
            None => slot.clear(),
        }
    }

    /// As [`Host::keep_text`], but a delivery must follow.
    pub(crate) fn set_kept_aside(
        &self,
        protocol: &Protocol<'_>,
        destination: &Utf8Path,
        text: String,
        author: Option<&Parcel>,
    ) -> Result<()> {
        let text = self.open.target(destination.as_str())?.masked(&text).into_owned();
        let body = Body::new(&text).map_err(|error| {
            Error::invalid(format!("its new text {error}"), "save what you need from it")
        })?;
        let Some(author) = author.filter(|author| self.reports_to(author, destination)) else {
            let source = Digest::of(text.as_bytes());
            return protocol.queue_recovered(destination, source, body).map(drop);
        };
        let mut slot = Slot::for_kept_text(&author.task);
        let mut parcel = Parcel {
            task: author.task.clone(),
            register: author.register.clone(),
            ok: true,
            summary: Some(text),
            key: Some(slot.id().to_owned()),
            kept_until: Some(now() + PATIENCE),
            ..Parcel::default()
        };
        mask_parcel(self.home(), &mut parcel);
        slot.write(self.home(), &parcel, &[])
    }

    /// Whether `author` is a run or a conversation that files its answer in `destination`.
    fn reports_to(&self, author: &Parcel, destination: &Utf8Path) -> bool {
        let Some(new) = &author.register else {
            // Only a run would take the text along. Filed alone, it would end someone else's task.
            let task = self.find_task(&author.task);
            return self.is_in_use(&author.task, None)
                && task.is_ok_and(|task| task.target.is_some_and(|it| it == destination));
        };
        match (self.find_task(&author.task), self.open.config()) {
            (Ok(task), _) => task.target.is_some_and(|it| it == destination),
            (Err(_), Ok(config)) => config
                .resolve(new.target.as_deref(), new.session.as_deref())
                .is_ok_and(|target| *target.path == *destination),
            (Err(_), Err(_)) => false,
        }
    }

    /// Whether `parcel`, which is in `listing`, still waits for an answer.
    pub(super) fn is_waiting(&self, parcel: &Parcel, listing: &Listing) -> bool {
        let Some(until) = parcel.kept_until else { return false };
        now() < until || self.is_in_use(&parcel.task, Some(listing.path()))
    }

    /// Whether someone, such as a run, is at work on a report for `task` other than that in `own`.
    fn is_in_use(&self, task: &str, own: Option<&Utf8Path>) -> bool {
        Listing::for_task(&Listing::all(self.home()), task)
            .any(|it| Some(it.path()) != own && matches!(it.lock(), Ok(None)))
    }
}

/// The report of `parcel`, after all of `kept` that is for its task and fits in.
pub(super) fn join_kept(parcel: &Parcel, kept: &[Listing]) -> Joined {
    let own = parcel.summary.as_deref().unwrap_or_default();
    let (mut texts, answer) = match parcel.kept_until {
        Some(_) => (vec![own.to_owned()], ""),
        None => (Vec::new(), own),
    };
    let (mut slots, mut len) = (Vec::new(), own.len() + MARK.len() + 8);
    for (slot, kept) in kept_for(&parcel.task, kept) {
        let text = kept.summary.unwrap_or_default();
        len += text.len() + 2;
        if len > Body::MAX_LEN {
            break;
        }
        texts.push(text);
        slots.push(slot);
    }
    let summary = join(&texts, answer).filter(|it| it.len() <= Body::MAX_LEN);
    Joined { summary: summary.or_else(|| parcel.summary.clone()), slots }
}

/// Oldest first. What is locked or cannot be read is left to a later call.
fn kept_for(task: &str, kept: &[Listing]) -> impl Iterator<Item = (Slot, Parcel)> {
    Listing::for_task(kept, task).filter_map(|listing| {
        let slot = listing.lock().ok()??;
        let parcel = slot.read().ok()??.parcel;
        Some((slot, parcel))
    })
}

fn now() -> i64 {
    Timestamp::from(SystemTime::now()).unix()
}

/// `texts` and `answer`, less each one that only repeats another. `None` if the answer says it all.
fn join(texts: &[String], answer: &str) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    for text in texts.iter().filter(|text| !has_lines(answer, text)) {
        if !parts.iter().any(|earlier| has_lines(earlier, text)) {
            parts.retain(|earlier| !has_lines(text, earlier));
            parts.push(text.trim_end());
        }
    }
    if parts.is_empty() {
        return None;
    }
    let kept = format!("{}\n\n{MARK}", parts.join("\n\n"));
    Some(if has_lines(&kept, answer) { kept } else { format!("{kept}\n\n{answer}") })
}

/// Whether `body` is what became of `answer`, alone or with kept text.
pub(super) fn is_made_of(body: &str, answer: &str) -> bool {
    body == answer || (body.contains(MARK) && has_lines(body, answer))
}

fn has_lines(whole: &str, part: &str) -> bool {
    let known: HashSet<_> = whole.lines().map(str::trim).chain([""]).collect();
    part.lines().all(|line| known.contains(line.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_said_twice_and_nothing_is_left_out() {
        for (texts, answer, joined) in [
            (&["A\nB\n"][..], "Saved.", Some("A\nB\n\n-\n\nSaved.")),
            (&["A\r\nB\r\n"], "A\n\nB\nSaved.", None),
            (&["# Report\nA\n"], "A", Some("# Report\nA\n\n-")),
            (&["A\n", "A\nB\n", "B\n", "C\n"], "", Some("A\nB\n\nC\n\n-")),
            (&[], "A", None),
        ] {
            let texts: Vec<_> = texts.iter().map(ToString::to_string).collect();
            let body = join(&texts, answer);
            assert_eq!(body.as_ref().map(|it| it.replace(MARK, "-")).as_deref(), joined);
            assert!(is_made_of(body.as_deref().unwrap_or(answer), answer));
        }
    }
}
