//! The error of every call, and what the errors of the crates below become.

mod code;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::{fmt, io};

use serde::Serialize;
use tsuiki_core::Reason;

pub use self::code::Code;

/// A failure, with what to do about it. In JSON it stands under the key `error`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Error {
    /// What kind of failure it is, for programs.
    pub code: Code,
    /// The cause.
    pub message: String,
    /// The next step.
    pub hint: String,
    #[serde(skip)]
    source: Underlying,
}

/// The error behind an [`Error`]. It is never changed, and takes no part in comparisons.
#[derive(Debug, Default)]
struct Underlying(AssertUnwindSafe<Option<Arc<dyn std::error::Error + Send + Sync>>>);

impl Clone for Underlying {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(self.0.0.clone()))
    }
}

impl PartialEq for Underlying {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Underlying {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.0.as_deref()?)
    }
}

impl Error {
    /// An error from its parts.
    pub fn new(code: impl Into<Code>, message: impl fmt::Display, hint: impl fmt::Display) -> Self {
        Self {
            code: code.into(),
            message: message.to_string(),
            hint: hint.to_string(),
            source: Underlying::default(),
        }
    }

    /// A failure of the OS while doing `what`, as in "read a.txt".
    pub fn io(what: impl fmt::Display, error: &io::Error) -> Self {
        let hint = "check the path, its permissions and the free space, then try again";
        // An `io::Error` cannot be cloned.
        let copy = match error.raw_os_error() {
            Some(code) => io::Error::from_raw_os_error(code),
            None => io::Error::new(error.kind(), error.to_string()),
        };
        Self::new(Reason::from(error), format!("cannot {what}: {error}"), hint).caused_by(copy)
    }

    /// Sets the error that [`source`](std::error::Error::source) returns.
    pub(crate) fn caused_by(
        self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        Self { source: Underlying(AssertUnwindSafe(Some(source.into().into()))), ..self }
    }

    /// The reply that stands for this error: `{"error":{"code","message","hint"}}`.
    pub fn to_json(&self) -> String {
        serde_json::json!({ "error": self }).to_string()
    }

    pub(crate) fn invalid(message: impl fmt::Display, hint: impl fmt::Display) -> Self {
        Self::new(Code::RequestInvalid, message, hint)
    }

    /// An error with a destination, to which a caller that knows more adds the hint.
    pub(crate) fn without_hint(reason: Reason, message: impl fmt::Display) -> Self {
        Self::new(reason, message, "")
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    /// Adds the next step, unless there is one.
    pub(crate) fn or_hint(self, hint: impl FnOnce() -> String) -> Self {
        if self.hint.is_empty() { self.with_hint(hint()) } else { self }
    }

    /// One line, for an error that does not end the call.
    pub(crate) fn as_warning(&self) -> String {
        format!("{} ({}); {}", self.message, self.code, self.hint)
    }

    /// Whether this says that a file no longer has the text of its history.
    pub(crate) fn is_changed_text(&self) -> bool {
        use Reason::{PrefixMismatch, TargetMissing, UnexpectedShrink};
        matches!(self.code, Code::Reason(UnexpectedShrink | PrefixMismatch | TargetMissing))
    }

    /// Says where in a larger input the error lies.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// The reason to record for a report that this error holds up.
    pub(crate) fn reason(&self) -> Reason {
        match self.code {
            Code::Reason(reason) => reason,
            Code::ConfigInvalid | Code::NoDestination => Reason::TargetNotAllowed,
            _ => Reason::IoError,
        }
    }
}

impl From<tsuiki_append::Error> for Error {
    fn from(error: tsuiki_append::Error) -> Self {
        use tsuiki_append::ErrorKind;
        let reason = match &error.kind {
            ErrorKind::Missing => Reason::TargetMissing,
            ErrorKind::Link | ErrorKind::NotPlain | ErrorKind::HardLinked => Reason::TargetUnsafe,
            ErrorKind::Shrunk => Reason::UnexpectedShrink,
            ErrorKind::Changed | ErrorKind::Replaced => Reason::PrefixMismatch,
            ErrorKind::LockTimeout => Reason::LockTimeout,
            ErrorKind::Sync(error) | ErrorKind::Io(error) => error.into(),
            _ => Reason::IoError,
        };
        Self::without_hint(reason, &error).caused_by(error)
    }
}

/// A text is read through [`io::Error`], whether it lies in a file, in the store or in git.
#[doc(hidden)]
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let cause = error.downcast::<tsuiki_append::Error>().map(Self::from);
        let cause = cause.or_else(|error| error.downcast::<tsuiki_store::Error>().map(Self::from));
        cause.unwrap_or_else(|error| Self::io("read a version of the file", &error))
    }
}

#[doc(hidden)]
impl From<tsuiki_git::Error> for Error {
    fn from(error: tsuiki_git::Error) -> Self {
        let hint = "check that git works in that folder, or take `git = true` out of the config";
        Self::new(Reason::IoError, &error, hint).caused_by(error)
    }
}

impl From<tsuiki_store::Error> for Error {
    fn from(error: tsuiki_store::Error) -> Self {
        use tsuiki_store::ErrorKind;
        let error = match error.into_source_error() {
            Ok(unread) => return unread.into(),
            Err(error) => error,
        };
        let (code, hint) = match error.kind() {
            ErrorKind::TooNew => (Code::StoreTooNew, "upgrade tsuiki; the store was left as it is"),
            ErrorKind::Broken => (
                Code::StoreBroken,
                "run `tsuiki backup --put-back FILE` if you have a backup, or `tsuiki rebuild` to make a new store from the report files",
            ),
            ErrorKind::Moved => (
                Reason::IoError.into(),
                "try again, and leave the home's files alone while it is in use",
            ),
            ErrorKind::Full => {
                (Reason::NoSpace.into(), "free some space on the home's disk, then try again")
            }
            ErrorKind::Busy => (
                Reason::LockTimeout.into(),
                "resume or end the tsuiki process that is stuck, then try again",
            ),
            _ => (
                Reason::IoError.into(),
                "check that the home is writable and on a local disk, then try again",
            ),
        };
        Self::new(code, format!("the store cannot be used: {error}"), hint).caused_by(error)
    }
}
