//! A report file as it is on the disk at one moment.

use std::io;
use std::ops::Range;

use tsuiki_append::ReportFile;
use tsuiki_core::{AllowedPath, Edges, Encoding, Fingerprint, Source, Text};

use crate::Result;
use crate::home::Target;

/// An open file, which reads as far as it reached when its fingerprint was taken.
pub(super) struct Disk {
    pub(super) file: ReportFile,
    pub(super) fingerprint: Fingerprint,
    encoding: Encoding,
}

impl Disk {
    pub(super) fn open(path: &AllowedPath, encoding: Encoding) -> Result<Self> {
        Self::of(ReportFile::open(path)?, encoding)
    }

    /// As [`Disk::open`], but a missing file is created.
    pub(super) fn create(path: &AllowedPath, encoding: Encoding) -> Result<Self> {
        Self::of(ReportFile::create(path)?, encoding)
    }

    fn of(file: ReportFile, encoding: Encoding) -> Result<Self> {
        Ok(Self { fingerprint: file.fingerprint()?, file, encoding })
    }

    /// The same file, with all of any write that another program was in the middle of. Half of a
    /// write would look like a last line that has no line end.
    pub(super) fn between_writes(self) -> Result<Self> {
        Ok(Self { fingerprint: self.file.fingerprint_between_writes()?, ..self })
    }

    pub(super) fn text(&self) -> Text<'_> {
        Text::new(self, self.encoding)
    }

    pub(super) fn edges(&self) -> Result<Edges> {
        self.edges_up_to(self.size())
    }

    /// The edges of its first `len` bytes.
    pub(super) fn edges_up_to(&self, len: u64) -> Result<Edges> {
        Ok(self.file.ends(len)?.into())
    }

    /// Whether nobody has touched it since.
    pub(super) fn is_unchanged(&self) -> Result<bool> {
        Ok(self.file.fingerprint()? == self.fingerprint)
    }

    /// Fails if what was read since it had these `edges` may be a mix of two texts. It may have grown.
    pub(super) fn require_same_text(&self, edges: &Edges) -> Result<()> {
        if self.is_unchanged()? { Ok(()) } else { Ok(self.file.check(edges)?) }
    }
}

impl Source for Disk {
    fn size(&self) -> u64 {
        self.fingerprint.size()
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        self.file.read(range).map_err(io::Error::other)
    }
}

impl Target {
    /// The fingerprint of the file to which the path leads now. `None` if it cannot be opened.
    pub(crate) fn fingerprint(&self) -> Option<Fingerprint> {
        ReportFile::open(&self.path).and_then(|file| file.fingerprint()).ok()
    }
}
