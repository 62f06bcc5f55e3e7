//! The versions that a file has had, as a person reads them. Nothing here takes a lock.

use std::time::SystemTime;

use serde::Serialize;
use tsuiki_core::{Text, Timestamp};
use tsuiki_store::internal::{FileState, Version};
use tsuiki_store::{Cause, VersionId};

use super::diagnosis::unified_diff;
use crate::context::Context;
use crate::home::Target;
use crate::home::zone::local_time;
use crate::{Error, Result};

/// For how many seconds `status` mentions an undo or a loss of lines.
const MENTIONED_FOR: i64 = 24 * 3600;

/// One version of a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileVersion {
    /// Its number.
    pub version: VersionId,
    /// The version that it took the place of.
    pub parent: Option<VersionId>,
    /// When it was made or found.
    pub at: Timestamp,
    /// What made it.
    pub cause: Cause,
    /// The lines that its parent lacks, with those that were appended while it was the head.
    pub added: u64,
    /// The lines of its parent that it has nowhere, going by their letters and digits.
    pub lost: u64,
    /// Its length in bytes.
    pub size: u64,
    /// Whether it is the version that the file should have.
    pub head: bool,
    /// A unified diff from its parent, if that was asked for. It covers 1 MiB of each.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl FileVersion {
    fn new(version: &Version, state: &FileState) -> Self {
        let Version { id, parent, at, cause, lines, .. } = *version;
        let (size, head) = (version.spans.size(), id == state.head.id);
        Self {
            version: id,
            parent,
            at,
            cause,
            added: lines.added,
            lost: lines.lost,
            size,
            head,
            diff: None,
        }
    }
}

/// The versions of `target`, oldest first.
pub(crate) fn list(cx: &Context<'_>, target: &Target) -> Result<Vec<FileVersion>> {
    let Some(state) = FileState::read(cx.store(), &target.path)? else { return Ok(Vec::new()) };
    let versions = state.versions(cx.store()).all()?;
    Ok(versions.iter().map(|version| FileVersion::new(version, &state)).collect())
}

/// One version, with its diff.
pub(crate) fn show(cx: &Context<'_>, target: &Target, id: VersionId) -> Result<FileVersion> {
    let state =
        FileState::read(cx.store(), &target.path)?.ok_or_else(|| no_version(cx, target, id))?;
    let (tape, versions) = (state.tape(cx.store()), state.versions(cx.store()));
    let version = versions.get(id)?.ok_or_else(|| no_version(cx, target, id))?;
    // Against a parent that was pruned, or that left with a rotation, all of it is new.
    let parent = version.parent.map_or(Ok(None), |parent| versions.get(parent))?;
    let old_name =
        parent.as_ref().map_or("nothing".into(), |parent| format!("version {}", parent.id));
    let (old, new) = (
        tape.text(&parent.map(|parent| parent.spans).unwrap_or_default()),
        tape.text(&version.spans),
    );
    let [old, new] = [&old, &new].map(|text| Text::new(text, target.encoding));
    let diff = unified_diff(old, new, [&old_name, &format!("version {id}")])?;
    Ok(FileVersion { diff: Some(diff), ..FileVersion::new(&version, &state) })
}

pub(super) fn no_version(cx: &Context<'_>, target: &Target, id: VersionId) -> Error {
    let list = cx.home().command(&["history", target.path.as_str()]);
    let hint = format!("{list} lists them; those from before a rotation went to the dated file");
    Error::invalid(format!("{} has no version {id}", target.path), hint)
}

/// An undo or a loss of lines.
pub(crate) struct Mishap {
    pub(crate) version: Version,
    /// What happened, and the command that shows it.
    pub(crate) sentence: String,
}

/// The mishaps of the last day, oldest first.
pub(crate) fn mishaps(cx: &Context<'_>, target: &Target) -> Result<Vec<Mishap>> {
    let now = Timestamp::from(SystemTime::now());
    mishaps_since(cx, target, Timestamp::from_unix(now.unix() - MENTIONED_FOR))
}

pub(crate) fn mishaps_since(
    cx: &Context<'_>,
    target: &Target,
    since: Timestamp,
) -> Result<Vec<Mishap>> {
    let Some(state) = FileState::read(cx.store(), &target.path)? else { return Ok(Vec::new()) };

    let mut versions = state.versions(cx.store()).since(since)?;
    versions.retain(|version| state.goal.is_none_or(|goal| goal.version != version.id));
    Ok(versions
        .into_iter()
        .filter_map(|version| Some(Mishap { sentence: warning(cx, target, &version)?, version }))
        .collect())
}

fn warning(cx: &Context<'_>, target: &Target, version: &Version) -> Option<String> {
    let (path, at) = (&target.path, local_time(version.at));
    let show =
        |id: VersionId| cx.home().command(&["history", path.as_str(), "--diff", &id.to_string()]);
    match (version.cause, version.lines.gone) {
        (Cause::Undo, _) => Some(format!(
            "a change to {path} was undone at {at}; {} shows it",
            show(version.parent?)
        )),
        (_, 0) => None,
        (_, 1) => Some(format!("{path} lost a line at {at}; {} shows it", show(version.id))),
        (_, lines) => {
            Some(format!("{path} lost {lines} lines at {at}; {} shows them", show(version.id)))
        }
    }
}
