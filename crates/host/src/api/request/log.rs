//! The requests to list reports and tasks.

use serde::Deserialize;
use tsuiki_core::{ReportId, TaskStatus};

use super::{Moment, optional_id, setters};

/// Lists reports. The default is all of them.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Log {
    /// Only this session's.
    pub session: Option<String>,
    /// Only this task's.
    #[serde(default, deserialize_with = "optional_id")]
    pub task: Option<String>,
    /// Only those with this exact text in their body or title.
    pub grep: Option<String>,
    /// Only the latest so many.
    pub n: Option<u32>,
    /// Only those from this time on. With it or `until`, the order is that of their times.
    pub since: Option<Moment>,
    /// Only those up to this time, or to the end of this day.
    pub until: Option<Moment>,
    /// Only those of attempts that failed.
    #[serde(default)]
    pub failed: bool,
    /// Only this file's.
    pub target: Option<String>,
    /// Only those with this text, in any case or width, in their body or title.
    /// [`Host::search`](crate::Host::search) also looks in adopted text, unless there is another
    /// filter than `target` and `n`.
    pub search: Option<String>,
    /// Only those with a higher number. Given the highest seen so far, it lists what is new.
    pub after: Option<ReportId>,
}

setters!(Log: session, task, grep, n as u32, since as Moment, until as Moment);
setters!(Log: failed as bool, target, search, after as ReportId);

/// Lists tasks. The default is all of them.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ListTasks {
    /// Only those with this status.
    pub status: Option<TaskStatus>,
}

setters!(ListTasks: status as TaskStatus);
