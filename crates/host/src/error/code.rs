//! The codes by which programs tell failures apart.

use std::fmt;

use serde::Serialize;
use tsuiki_core::Reason;

/// What kind of failure an [`Error`](super::Error) is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Code {
    /// One of the reasons for which a report can be held or refused.
    Reason(Reason),
    /// `config.toml` cannot be used.
    ConfigInvalid,
    /// A request or an argument is malformed.
    RequestInvalid,
    /// No task has this id.
    TaskNotFound,
    /// Another task has this id.
    TaskConflict,
    /// The task is completed, which is final.
    TaskCompleted,
    /// No destination serves this session.
    UnknownSession,
    /// There is no target, no session and no default.
    NoDestination,
    /// There is no `accept` to undo.
    NoPreviousLedger,
    /// A later release wrote the store.
    StoreTooNew,
    /// The store is no database of tsuiki's, or is corrupt.
    StoreBroken,
    /// The agent cannot be kept away from the files.
    GuardUnavailable,
    /// The store was open in a process that has since forked.
    Forked,
    /// A bug in tsuiki.
    Internal,
    /// The worker no longer holds the task.
    LeaseLost,
    /// The home that was named is not there.
    HomeNotFound,
    /// The home belongs to another user, or would be on a file system that corrupts stores.
    HomeUnsafe,
    /// The remote does not answer. The call may or may not have taken effect.
    RemoteUnreachable,
    /// The remote refuses these credentials or this call, or its certificate is refused.
    RemoteDenied,
    /// The remote lacks the database, or this release's schema.
    RemoteNotSetUp,
    /// A remote is set, and the call works only on the machine that has the files.
    NeedsFiles,
    /// Another relay has this home, one of its files or one of its sessions.
    RelayConflict,
}

impl Code {
    /// The spelling used in JSON.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Reason(reason) => reason.as_str(),
            Self::ConfigInvalid => "CONFIG_INVALID",
            Self::RequestInvalid => "REQUEST_INVALID",
            Self::TaskNotFound => "TASK_NOT_FOUND",
            Self::TaskConflict => "TASK_CONFLICT",
            Self::TaskCompleted => "TASK_COMPLETED",
            Self::UnknownSession => "UNKNOWN_SESSION",
            Self::NoDestination => "NO_DESTINATION",
            Self::NoPreviousLedger => "NO_PREVIOUS_LEDGER",
            Self::StoreTooNew => "STORE_TOO_NEW",
            Self::StoreBroken => "STORE_BROKEN",
            Self::GuardUnavailable => "GUARD_UNAVAILABLE",
            Self::Forked => "FORKED",
            Self::Internal => "INTERNAL",
            Self::LeaseLost => "LEASE_LOST",
            Self::HomeNotFound => "HOME_NOT_FOUND",
            Self::HomeUnsafe => "HOME_UNSAFE",
            Self::RemoteUnreachable => "REMOTE_UNREACHABLE",
            Self::RemoteDenied => "REMOTE_DENIED",
            Self::RemoteNotSetUp => "REMOTE_NOT_SET_UP",
            Self::NeedsFiles => "NEEDS_FILES",
            Self::RelayConflict => "RELAY_CONFLICT",
        }
    }
}

impl From<Reason> for Code {
    fn from(reason: Reason) -> Self {
        Self::Reason(reason)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Code {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.as_str())
    }
}
