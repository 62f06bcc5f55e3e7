//! The spool: files that hold a report until the store does. It needs no config and no SQLite.
//!
//! A report is a file `ID.VERSION.json`, whose first line is a [`Parcel`]. A file is replaced by
//! writing the next version, in any of the spool's folders, and the highest version counts.
//! Whoever works on a report holds an OS lock on its files, so a free file has been left behind.

mod file;
mod parcel;
mod run_lock;

use std::collections::BTreeMap;
use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use camino::{Utf8Path, Utf8PathBuf};
use file::{Name, SpoolFile};
pub use parcel::{NewTask, Output, Parcel};
pub(crate) use run_lock::RunLock;
use tsuiki_core::Digest;
use tsuiki_fault::{self as fault, Op};

use crate::home::Home;
use crate::home::files::create_home;
use crate::{Error, Result};

/// One report's files in the spool, locked. Dropping it leaves them to the next call.
#[derive(Debug)]
pub(crate) struct Slot {
    id: String,
    /// Lowest version first.
    files: Vec<SpoolFile>,
}

/// What a slot holds.
pub(crate) struct Contents {
    pub(crate) parcel: Parcel,
    /// What followed the first line: a command's output.
    pub(crate) output: Vec<u8>,
}

/// A report's files as a look at the folders found them.
pub(crate) struct Listing {
    id: String,
    paths: Vec<Utf8PathBuf>,
}

impl Slot {
    /// A slot for a report, with no file yet.
    pub(crate) fn new(task: &str) -> Self {
        // Ids sort by age. They end in a tag of the task, so that none is read to find that out.
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let random = fault::random() as u32;
        Self { id: format!("{now:020}-{random:08x}-{}", tag(task)), files: Vec::new() }
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    /// The file that counts.
    pub(crate) fn path(&self) -> Option<&Utf8Path> {
        self.files.last().map(SpoolFile::path)
    }

    /// Durably replaces the contents, in the first folder that takes them.
    pub(crate) fn write(&mut self, home: &Home, parcel: &Parcel, output: &[u8]) -> Result<()> {
        let version = self.files.last().map_or(0, |file| file.version() + 1);
        let name = Name { id: &self.id, version };
        let line = match home.remote_database() {
            None => parcel.to_line(),
            remote => Parcel { remote, ..parcel.clone() }.to_line(),
        };
        // A home that cannot be made, or is not this user's to write, is passed over.
        let mut first_error = create_home(home).err();
        for folder in home.spool_folders().into_iter().skip(usize::from(first_error.is_some())) {
            match SpoolFile::create(home, &folder, name, [&line, output]) {
                Ok(file) => {
                    // One that stays is removed with the rest.
                    self.files.retain(|older| older.remove().is_err());
                    self.files.push(file);
                    return Ok(());
                }
                Err(error) => {
                    first_error.get_or_insert(Error::io(format_args!("write in {folder}"), &error));
                }
            }
        }
        Err(first_error.or(home.check_owner().err()).expect("one's own home has a spool folder"))
    }

    /// Adds to the output. That survives a kill at once, and power loss once it is flushed.
    pub(crate) fn append(&self, output: &[u8]) -> io::Result<()> {
        self.files.last().ok_or(io::ErrorKind::NotFound)?.append(output)
    }

    pub(crate) fn flush(&self) -> io::Result<()> {
        self.files.last().map_or(Ok(()), SpoolFile::sync)
    }

    /// The highest version that was written whole, if any was.
    pub(crate) fn read(&self) -> Result<Option<Contents>> {
        for file in self.files.iter().rev() {
            let path = file.path();
            let bytes = file.read().map_err(|it| Error::io(format_args!("read {path}"), &it))?;
            let line_len = memchr::memchr(b'\n', &bytes).map_or(bytes.len(), |at| at + 1);
            let (line, output) = bytes.split_at(line_len);
            match Parcel::from_line(line) {
                // Its output may be cut short, and the version before has all of it.
                Ok(parcel) if file.is_part() && parcel.output.is_some() => {}
                Ok(parcel) => return Ok(Some(Contents { parcel, output: output.to_vec() })),
                Err(_) if file.is_part() => {}
                Err(error) => {
                    return Err(error.at(path).with_hint("correct the file, or delete it"));
                }
            }
        }
        Ok(None)
    }

    /// Durably removes the report from the spool.
    pub(crate) fn clear(self) -> Result<()> {
        self.remove_last_with(SpoolFile::remove)
    }

    /// Removes the report, and saves a sync. A power loss may bring back its latest version.
    pub(crate) fn clear_unsynced(self) -> Result<()> {
        self.remove_last_with(SpoolFile::remove_unsynced)
    }

    /// The older versions go first and durably, so that none of them can come to count.
    fn remove_last_with(self, remove_last: fn(&SpoolFile) -> io::Result<()>) -> Result<()> {
        let Some((last, older)) = self.files.split_last() else { return Ok(()) };
        let failed = |path, error| Error::io(format_args!("remove {path}"), &error);
        for file in older {
            file.remove().map_err(|error| failed(file.path(), error))?;
        }
        remove_last(last).map_err(|error| failed(last.path(), error))
    }
}

impl Listing {
    /// All that is in the spool, oldest first.
    pub(crate) fn all(home: &Home) -> Vec<Self> {
        let mut found = BTreeMap::<String, Vec<Utf8PathBuf>>::new();
        for folder in home.spool_folders() {
            let Ok(entries) = folder.read_dir_utf8() else { continue };
            for entry in entries.flatten() {
                if let Some(name) = Name::of(entry.path())
                    && home.check_spool_folder(&folder).is_ok()
                {
                    found.entry(name.id.to_owned()).or_default().push(entry.path().to_owned());
                }
            }
        }
        found.into_iter().map(|(id, paths)| Self { id, paths }).collect()
    }

    pub(crate) fn path(&self) -> &Utf8Path {
        &self.paths[0]
    }

    /// Those of `listings` that are for `task`.
    pub(crate) fn for_task<'a>(
        listings: &'a [Self],
        task: &str,
    ) -> impl Iterator<Item = &'a Self> + use<'a> {
        let tag = tag(task);
        listings.iter().filter(move |listing| listing.id.ends_with(&tag))
    }

    /// Locks the files. `None` if someone is at work on them, or has been since the look.
    pub(crate) fn lock(&self) -> Result<Option<Slot>> {
        let mut files = Vec::new();
        for path in &self.paths {
            match SpoolFile::lock(path) {
                Ok(Some(file)) => files.push(file),
                Ok(None) => return Ok(None),
                Err(error) => return Err(Error::io(format_args!("open {path}"), &error)),
            }
        }
        files.sort_by_key(SpoolFile::version);
        Ok(Some(Slot { id: self.id.clone(), files }))
    }

    /// Whether these are still all of the report's files.
    pub(crate) fn is_current(&self, home: &Home) -> bool {
        Self::all(home).iter().any(|now| now.id == self.id && now.paths.len() == self.paths.len())
    }
}

/// Makes every removal so far durable, so that no power loss brings back a file with its text.
pub(crate) fn sync_removals(home: &Home) -> Result<()> {
    for folder in home.spool_folders() {
        if folder.is_dir() && home.check_spool_folder(&folder).is_ok() {
            fault::perform(Op::Sync(&folder), || tsuiki_append::sync_folder(&folder))
                .map_err(|error| Error::io(format_args!("sync {folder}"), &error))?;
        }
    }
    Ok(())
}

/// Whether a run of `task` on this machine, or its command, is alive.
pub(crate) fn has_live_run(home: &Home, task: &str) -> bool {
    let tag = tag(task);
    RunLock::all_held(home).iter().any(|run| run.ends_with(&tag))
}

fn tag(task: &str) -> String {
    Digest::of(task.as_bytes()).to_string()[..16].to_owned()
}

/// Adds what is in the spool to an error that keeps a caller from seeing that in a reply.
pub(crate) fn mention_spool(home: &Home, mut error: Error) -> Error {
    let left = Listing::all(home).iter().filter(|it| !matches!(it.lock(), Ok(None))).count();
    if left > 0 {
        error.hint += &format!("; reports that wait in the spool: {left}");
    }
    error
}
