use std::fs::File;
use std::io::{Seek, SeekFrom};

use tsuiki_fault::{self as fault, Op};
use tsuiki_path::{Fingerprint, Ownership};

use crate::os::{self, Access};
use crate::{Error, ErrorKind, Lock, ReportFile};

/// The right to cut a file back and write it again. Nothing else in tsuiki can shorten a file.
///
/// It works in place. A rename would lose the file's mode, and lift a read-only mount that keeps
/// a running agent out.
#[derive(Debug)]
pub struct Overwriter<'a> {
    file: &'a ReportFile,
    /// Apart from `writer`, since on Windows a handle that appends cannot truncate.
    cutter: File,
    writer: File,
}

impl<'a> Overwriter<'a> {
    /// Gets write access to `file`, changing nothing. This fails on an append-only file.
    pub fn open(file: &'a ReportFile, _lock: &'a Lock) -> Result<Self, Error> {
        Ok(Self {
            file,
            cutter: file.reopen(Access::Truncate)?,
            writer: file.reopen(Access::Append)?,
        })
    }

    /// Keeps only the first `len` bytes. Fails if the file's fingerprint is no longer `seen`: the caller
    /// backed up the file as it was then, so anything written since would be lost.
    pub fn cut(&self, seen: Fingerprint, len: u64) -> Result<(), Error> {
        // The cut would wait for a write that is under way, and then take its bytes.
        if self.file.fingerprint_between_writes()? != seen {
            return Err(self.file.error(ErrorKind::Changed));
        }
        if len >= seen.size() {
            return Ok(());
        }
        fault::perform(Op::Truncate(self.file.path()), || self.cutter.set_len(len))
            .map_err(|error| self.file.error(error))
    }

    /// Gives the file this mode and owner, or as much of them as this process may.
    #[doc(hidden)]
    pub fn set_ownership(&self, ownership: Ownership) -> std::io::Result<()> {
        os::set_ownership(&self.cutter, ownership)
    }

    /// Appends `bytes`, without syncing.
    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        self.file.write(&self.writer, bytes)
    }

    /// Replaces bytes that the file has, from `offset` on, without syncing.
    #[doc(hidden)]
    pub fn overwrite(&self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        (&self.cutter).seek(SeekFrom::Start(offset)).map_err(|error| self.file.error(error))?;
        self.file.write(&self.cutter, bytes)
    }

    /// Syncs the file.
    pub fn finish(self) -> Result<(), Error> {
        self.file.sync_through(&self.writer)
    }
}
