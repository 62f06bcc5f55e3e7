use std::fs::{File, TryLockError};
use std::io;
use std::ops::Range;
use std::time::Duration;

use tsuiki_fault::{self as fault, Op};
use tsuiki_path::{AllowedPath, Ends, Fingerprint, Ownership};

use crate::os::{self, Access};
use crate::{Error, ErrorKind, Lock};

/// An allowed file that can be read and grown, and nothing else.
///
/// Opening refuses a link in any component, anything but a regular file, and a second hard link.
/// Write access is asked for only during [`ReportFile::append`].
#[derive(Debug)]
pub struct ReportFile {
    path: AllowedPath,
    reader: File,
}

impl ReportFile {
    /// Opens an existing file.
    pub fn open(path: &AllowedPath) -> Result<Self, Error> {
        Self::open_with(path, Access::Read)
    }

    /// Opens a file, first creating it and its folders if they are missing.
    /// A new name is durable only after [`ReportFile::sync_name`].
    pub fn create(path: &AllowedPath) -> Result<Self, Error> {
        Self::open_with(path, Access::Create)
    }

    fn open_with(path: &AllowedPath, access: Access) -> Result<Self, Error> {
        let opened = os::open(path, access).map_err(|kind| Error::new(path, kind))?;
        Ok(Self { path: path.clone(), reader: opened.file })
    }

    /// The file's identity, size and timestamps at this moment.
    pub fn fingerprint(&self) -> Result<Fingerprint, Error> {
        os::fingerprint(&self.reader).map_err(|kind| self.error(kind))
    }

    /// As [`ReportFile::fingerprint`], but it waits for a write that another program has begun.
    ///
    /// Linux makes a file longer page by page, so a plain look can see the first half of one write.
    #[doc(hidden)]
    pub fn fingerprint_between_writes(&self) -> Result<Fingerprint, Error> {
        let seen = self.fingerprint()?;
        Ok(seen.with_size(os::size_between_writes(&self.reader, seen.size())))
    }

    /// The file's mode and owner. On Windows a file takes its access rules from its folder.
    #[doc(hidden)]
    pub fn ownership(&self) -> Option<Ownership> {
        os::ownership(&self.reader)
    }

    /// Exactly the bytes in `range`; [`ErrorKind::Shrunk`] if the file ends before it does.
    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
        self.read_into(range.start, &mut bytes)?;
        Ok(bytes)
    }

    /// As [`ReportFile::read`], into a buffer.
    fn read_into(&self, offset: u64, bytes: &mut [u8]) -> Result<(), Error> {
        os::read_exact_at(&self.reader, bytes, offset).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.error(ErrorKind::Shrunk),
            _ => self.error(error),
        })
    }

    /// The ends of the file's first `len` bytes.
    pub fn ends(&self, len: u64) -> Result<Ends, Error> {
        Ends::read(len, |range| self.read(range))
    }

    /// Fails unless the file still starts with a text that has these ends.
    pub fn check(&self, prefix: &Ends) -> Result<(), Error> {
        if self.ends(prefix.end())? == *prefix {
            Ok(())
        } else {
            Err(self.error(ErrorKind::Changed))
        }
    }

    /// Appends `bytes` and syncs them, if the path still names this file and it still starts with
    /// `prefix`. Returns the file's fingerprint just after the write. Every byte up to its size is synced.
    pub fn append(&self, _lock: &Lock, prefix: &Ends, bytes: &[u8]) -> Result<Fingerprint, Error> {
        let writer = self.reopen(Access::Append)?;
        self.check(prefix)?;
        self.write(&writer, bytes)?;
        // Taken before the slow sync, so that a change during the sync moves the fingerprint.
        let written = self.fingerprint()?;
        fault::step("append.written");
        self.sync_through(&writer)?;
        drop(writer);
        if os::TIMES_SETTLE_AT_CLOSE {
            // Prefer the final times, unless someone has appended bytes that the sync may have missed.
            let closed = self.fingerprint()?;
            if closed.size() == written.size() {
                return Ok(closed);
            }
        }
        Ok(written)
    }

    /// Waits up to `patience` for other holders of this advisory lock, and returns whether it has it.
    ///
    /// It keeps apart writers that share the file and no [`Lock`].
    /// Windows has no such lock, since one there would block readers.
    #[doc(hidden)]
    pub fn exclude_others(&self, patience: Duration) -> bool {
        let start = fault::instant();
        while cfg!(unix) && fault::instant() - start < patience {
            match self.reader.try_lock() {
                Err(TryLockError::WouldBlock) => fault::sleep(Duration::from_millis(1)),
                result => return result.is_ok(),
            }
        }
        false
    }

    /// Ends what [`ReportFile::exclude_others`] began. Closing is not enough, since a child forked
    /// meanwhile has a copy of the descriptor.
    #[doc(hidden)]
    pub fn admit_others(&self) {
        let _ = self.reader.unlock();
    }

    /// Makes the file's content durable, whoever wrote it.
    pub fn sync(&self) -> Result<(), Error> {
        if os::SYNC_NEEDS_WRITER {
            self.sync_through(&self.reopen(Access::Append)?)
        } else {
            self.sync_through(&self.reader)
        }
    }

    /// Makes the file's name durable, by syncing its folder.
    pub fn sync_name(&self) -> Result<(), Error> {
        fault::perform(Op::SyncName(&self.path), || os::sync_name(&self.path))
            .map_err(|error| self.error(error))
    }

    pub(crate) fn path(&self) -> &AllowedPath {
        &self.path
    }

    /// Opens the path again with other rights, and fails if it now names another file.
    pub(crate) fn reopen(&self, access: Access) -> Result<File, Error> {
        let opened = os::open(&self.path, access).map_err(|kind| self.error(kind))?;
        if !opened.fingerprint.same_file(self.fingerprint()?) {
            return Err(self.error(ErrorKind::Replaced));
        }
        Ok(opened.file)
    }

    /// Writes all of `bytes`. The OS may take them in several parts, and a writer that ignores the
    /// lock may get in between two. The caller finds that out by reading back.
    pub(crate) fn write(&self, writer: &File, mut bytes: &[u8]) -> Result<(), Error> {
        while !bytes.is_empty() {
            let write = || os::write(writer, fault::writable(bytes));
            match fault::perform(Op::Write(&self.path), write) {
                Ok(0) => return Err(self.error(io::Error::from(io::ErrorKind::WriteZero))),
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(self.error(error)),
            }
        }
        Ok(())
    }

    pub(crate) fn sync_through(&self, file: &File) -> Result<(), Error> {
        fault::perform(Op::Sync(&self.path), || os::sync_data(file))
            .map_err(|error| self.error(ErrorKind::Sync(error)))
    }

    pub(crate) fn error(&self, kind: impl Into<ErrorKind>) -> Error {
        Error::new(&self.path, kind)
    }
}
