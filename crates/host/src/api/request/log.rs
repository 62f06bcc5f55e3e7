//! The request to list reports.

use serde::Deserialize;

use super::{optional_id, setters};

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
}

setters!(Log: session, task, grep, n as u32);
