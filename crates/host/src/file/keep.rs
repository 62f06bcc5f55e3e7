//! Filing, as a report of its own, text that was taken out of a file.

use camino::Utf8Path;
use tsuiki_core::change::{Likeness, NewText, common_prefix, count_lacking, new_text, starts_with};
use tsuiki_core::{
    Body, Digest, Encoding, Label, Outcome, ReportId, Source, Task, TaskStatus, Text,
};
use tsuiki_store::internal::{Spans, Version};
use tsuiki_store::{Submission, Taken, VersionId};

use super::found;
use super::lock::Locked;
use crate::Result;
use crate::context::Context;

/// A person may have typed the text, so the title credits nobody.
const TITLE: &str = "Recovered text";

/// How the id of such a report's task starts.
pub(crate) const RECOVERED: &str = "recovered-";

/// What came of filing text.
#[derive(Debug, Default)]
pub(crate) struct Kept {
    /// The reports that were made of it. They are held, and a delivery must follow.
    pub(crate) reports: Vec<ReportId>,
    /// The versions whose new text cannot be a report, and why.
    pub(crate) unusable: Vec<(VersionId, &'static str)>,
}

/// Files what each of the `displaced` versions, oldest first, has that neither `goal` nor any of
/// `elsewhere` has. The same text is never filed twice for one goal.
pub(super) fn file_new_text(
    file: &Locked<'_>,
    displaced: &[Version],
    goal: &Version,
    elsewhere: &[&dyn Source],
) -> Result<Kept> {
    let (mut kept, mut texts) = (Kept::default(), String::new());
    let (goal_text, held) = (file.stored(&goal.spans), held_bodies(file)?);
    let changes = found::since_head(file)?.into_iter().filter(|it| it.spans.size() > 0);
    let mut origins = Vec::from_iter(changes.map(|version| version.spans));
    origins.push(file.state.head.spans.clone());
    for (place, version) in displaced.iter().enumerate() {
        let (found, earlier) = (file.stored(&version.spans), texts.clone().into_bytes());
        let found = file.text(&found);
        let mut known: Vec<_> = elsewhere.iter().map(|source| file.text(*source)).collect();
        if !known.is_empty() && count_lacking(found, &known, Likeness::Letters)? == 0 {
            continue;
        }
        known.extend([&held, &earlier].map(|bytes| Text::new(bytes, Encoding::Utf8)));
        known.push(file.text(&goal_text));
        // The goal may have grown meanwhile, so the text that both began with is the better base.
        let is_origin = |it: &&Spans| goal.spans.extends(it) && version.spans.extends(it);
        let origin = origins.iter().filter(is_origin).max_by_key(|it| it.size());
        let origin = file.stored(origin.unwrap_or(&goal.spans));
        let filed = Vec::from_iter(displaced[..place].iter().map(|it| file.stored(&it.spans)));
        let others = elsewhere.iter().copied().chain(filed.iter().map(|it| it as &dyn Source));
        let base = widen_base(file.text(&origin), found, others.map(|it| file.text(it)))?;
        match new_text(base, found, &known)? {
            NewText::Text(text) if text.trim().is_empty() => {}
            NewText::Text(text) if texts.is_empty() || texts.ends_with('\n') => texts += &text,
            NewText::Text(text) => texts.extend(["\n", &text]),
            NewText::Unusable(why) => kept.unusable.push((version.id, why)),
        }
    }
    let text = file.target.masked(&texts);
    if let Ok(body) = Body::new(&text) {
        // The task's id is shown in the file, so it is made from the versions' numbers. A digest of
        // the text would let a reader test guesses at a secret that is later redacted.
        let versions =
            Vec::from_iter(displaced.iter().map(|version| (version.id.0, version.at.unix())));
        let source = format!("{} {versions:?}", file.cx.home().path());
        kept.reports.extend(queue(file.cx, file.target.destination(), &source, body)?);
    }
    Ok(kept)
}

/// If `found` only adds to `base`, the most of its first lines with which `base` or one of `others`
/// starts. All that follows a base is filed, whether or not it is known.
fn widen_base<'a, 'b>(
    mut base: Text<'a>,
    found: Text<'a>,
    others: impl Iterator<Item = Text<'b>>,
) -> Result<Text<'a>> {
    if starts_with(found, base)? {
        for other in others {
            let common = common_prefix(found, other)?;
            let end = if common == found.size() { common } else { found.line_start(common)? };
            if end > base.size() {
                base = found.slice(0..end);
            }
        }
    }
    Ok(base)
}

/// The bodies of the held reports, joined. They are about to be appended, so their lines are not
/// new text.
fn held_bodies(file: &Locked<'_>) -> Result<Vec<u8>> {
    let (store, mut bodies) = (file.store(), Vec::new());
    for report in store.pending().held_for(Some(file.target.destination()))? {
        if bodies.len() < Body::MAX_LEN {
            bodies.extend([store.body(report)?.as_bytes(), b"\n"].concat());
        }
    }
    Ok(bodies)
}

/// Holds `body` as a report for `path`, which the caller must then deliver. Its task is named after
/// the `source` of the text, so a second call for that source is a retry and returns `None`.
pub(crate) fn queue(
    cx: &Context<'_>,
    path: &Utf8Path,
    source: &str,
    body: Body<'_>,
) -> Result<Option<ReportId>> {
    let name = Digest::of(format!("{source} {path}").as_bytes());
    let mut task = Task::new(format!("{RECOVERED}{}", &name.to_string()[..12]), TITLE.into());
    task.target = Some(path.to_owned());
    // The task starts out completed, so that no worker can claim it.
    task.status = TaskStatus::Completed;
    cx.store().add_task(&task)?;
    let report = Submission::new(body, Label::new("recovered").ok());
    let done = cx.store().complete(&task.id, Outcome::Completed, Some(report), None)?;
    Ok(match done.and_then(|done| done.report) {
        Some(Taken::New(report)) => Some(report),
        _ => None,
    })
}
