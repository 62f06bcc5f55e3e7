use std::{fmt, io};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_core::Reason;

/// A failure, and the file that it concerns.
///
/// Its `source()` is the OS's error, if there was one.
#[derive(Debug)]
#[non_exhaustive]
pub struct Error {
    /// The file.
    pub path: Utf8PathBuf,
    /// What went wrong.
    pub kind: ErrorKind,
}

/// What went wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// It does not exist.
    #[error("is gone")]
    Missing,
    /// It, or a folder on the way to it, is a symbolic link or a junction.
    #[error("is reached through a link")]
    Link,
    /// It is a folder, a FIFO, a device or the like.
    #[error("is not a plain file")]
    NotPlain,
    /// It has another name too.
    #[error("has a second hard link")]
    HardLinked,
    /// It is shorter than it was.
    #[error("is shorter than it was")]
    Shrunk,
    /// Bytes that it had before are different now.
    #[error("no longer starts with what it held")]
    Changed,
    /// Its path now names another file.
    #[error("was replaced by another file")]
    Replaced,
    /// Another writer's bytes landed in the middle of the new ones.
    #[error("was written by someone else in the middle of the append")]
    Interleaved,
    /// Someone else holds the lock.
    #[error("is still locked by another writer")]
    LockTimeout,
    /// A sync failed. What was written may read back correctly and yet not be on the disk, even
    /// after a later sync succeeds.
    #[error("could not be synced: {0}")]
    Sync(#[source] io::Error),
    /// Any other failure of the OS.
    #[error("could not be used: {0}")]
    Io(#[from] io::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.path, self.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.kind.source()
    }
}

impl Error {
    pub(crate) fn new(path: &Utf8Path, kind: impl Into<ErrorKind>) -> Self {
        Self { path: path.to_owned(), kind: kind.into() }
    }

    /// The reason code for this failure.
    pub fn reason(&self) -> Reason {
        match &self.kind {
            ErrorKind::Missing => Reason::TargetMissing,
            ErrorKind::Link | ErrorKind::NotPlain | ErrorKind::HardLinked => Reason::TargetUnsafe,
            ErrorKind::Shrunk => Reason::UnexpectedShrink,
            ErrorKind::Changed | ErrorKind::Replaced => Reason::PrefixMismatch,
            ErrorKind::LockTimeout => Reason::LockTimeout,
            ErrorKind::Interleaved => Reason::IoError,
            ErrorKind::Sync(error) | ErrorKind::Io(error) => error.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn the_source_is_the_error_of_the_os() {
        let full = || io::Error::from(io::ErrorKind::StorageFull);
        for kind in [ErrorKind::Sync(full()), ErrorKind::Io(full())] {
            let error = Error::new("a.txt".into(), kind);
            let cause: &io::Error = error.source().unwrap().downcast_ref().unwrap();
            assert_eq!(cause.kind(), io::ErrorKind::StorageFull);
        }
        assert!(Error::new("a.txt".into(), ErrorKind::Missing).source().is_none());
    }
}
