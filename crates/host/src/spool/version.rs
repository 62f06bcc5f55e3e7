//! One version of a spool file, which is one file on the disk.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_fault::{self as fault, Op};

use crate::home::Home;
use crate::home::files::sync_name;

/// The extension of a file that is still being written.
const PART: &str = "part";
const WHOLE: &str = "json";

/// The parts of a name such as `ID.VERSION.json`.
#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    pub(super) id: &'a str,
    pub(super) version: u32,
}

impl<'a> Name<'a> {
    /// `None` for a file that is not the spool's.
    pub(super) fn of(path: &'a Utf8Path) -> Option<Self> {
        let (id, version) = path.file_stem()?.split_once('.')?;
        let name = Self { id, version: version.parse().ok()? };
        matches!(path.extension()?, PART | WHOLE).then_some(name)
    }
}

/// A version whose lock this process holds.
#[derive(Debug)]
pub(super) struct Version {
    path: Utf8PathBuf,
    file: File,
}

impl Version {
    /// Writes `parts` as a new file, durably. After an error there is no such file.
    pub(super) fn create(
        home: &Home,
        folder: &Utf8Path,
        name: Name<'_>,
        parts: [&[u8]; 2],
    ) -> io::Result<Self> {
        create_folder(folder)?;
        home.check_spool_folder(folder)?;
        let mut new =
            Self::create_locked(folder.join(format!("{}.{}.{PART}", name.id, name.version)))?;
        if let Err(error) = new.fill(parts) {
            let _ = fs::remove_file(&new.path);
            return Err(error);
        }
        Ok(new)
    }

    fn create_locked(path: Utf8PathBuf) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        loop {
            let file = options.open(&path)?;
            file.lock()?;
            // Before we had the lock, another call may have removed the file as abandoned.
            if path.try_exists()? {
                return Ok(Self { path, file });
            }
        }
    }

    /// Writes and syncs the contents, and then gives the file the name of a whole one.
    fn fill(&mut self, parts: [&[u8]; 2]) -> io::Result<()> {
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            self.append(part)?;
        }
        self.sync()?;
        let whole = self.path.with_extension(WHOLE);
        fs::rename(&self.path, &whole)?;
        self.path = whole;
        self.sync_folder()
    }

    /// `None` if someone else has the lock, or the file is gone.
    pub(super) fn lock(path: &Utf8Path) -> io::Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        match file.try_lock() {
            Ok(()) => Ok(path.try_exists()?.then(|| Self { path: path.to_owned(), file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(super) fn path(&self) -> &Utf8Path {
        &self.path
    }

    pub(super) fn number(&self) -> u32 {
        Name::of(&self.path).map_or(0, |name| name.version)
    }

    /// Whether its writer died before it had synced all of it.
    pub(super) fn is_part(&self) -> bool {
        self.path.extension() == Some(PART)
    }

    pub(super) fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&self.file).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn append(&self, bytes: &[u8]) -> io::Result<()> {
        fault::perform(Op::Write(&self.path), || (&self.file).write_all(bytes))
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        fault::perform(Op::Sync(&self.path), || tsuiki_append::sync_data(&self.file))
    }

    /// Removes the file so that it stays away after a power loss.
    pub(super) fn remove(&self) -> io::Result<()> {
        self.remove_unsynced()?;
        match self.sync_folder() {
            // Someone has deleted the whole folder.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            synced => synced,
        }
    }

    pub(super) fn remove_unsynced(&self) -> io::Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    fn sync_folder(&self) -> io::Result<()> {
        fault::perform(Op::SyncName(&self.path), || sync_name(&self.path))
    }
}

impl Drop for Version {
    fn drop(&mut self) {
        // Closing is not enough: a child forked meanwhile has a copy of the descriptor.
        let _ = self.file.unlock();
    }
}

/// Makes `folder` and those above it, each private and durable, unless they are there.
fn create_folder(folder: &Utf8Path) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|it| !it.exists()).collect();
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    missing.into_iter().try_for_each(sync_name)
}
