//! One report's file in the spool, with the versions that it has on the disk.

use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use camino::Utf8Path;
use tsuiki_fault as fault;

use super::version::{Name, Version};
use super::{SpooledReport, task_hash};
use crate::home::Home;
use crate::home::files::create_home;
use crate::{Error, Result};

/// One report's file, locked. Dropping it leaves the report to a later call.
#[derive(Debug)]
pub(crate) struct SpoolFile {
    id: String,
    /// Lowest first. There are several only if an older one could not be removed, or its writer died.
    versions: Vec<Version>,
}

/// What a spool file holds.
pub(crate) struct Contents {
    /// The first line.
    pub(crate) report: SpooledReport,
    /// The rest, which is a command's output.
    pub(crate) output: Vec<u8>,
}

impl SpoolFile {
    /// A file for a report of `task`. Nothing is on the disk until it is written.
    pub(crate) fn new(task: &str) -> Self {
        // Ids sort by age. They end in a hash of the task, so a task's files are found by name.
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let random = fault::random() as u32;
        Self { id: format!("{now:020}-{random:08x}-{}", task_hash(task)), versions: Vec::new() }
    }

    pub(super) fn of_versions(id: String, mut versions: Vec<Version>) -> Self {
        versions.sort_by_key(Version::number);
        Self { id, versions }
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    /// Where the latest version is, if one was written.
    pub(crate) fn path(&self) -> Option<&Utf8Path> {
        self.versions.last().map(Version::path)
    }

    /// Durably replaces the contents, in the first folder that takes them.
    pub(crate) fn write(
        &mut self,
        home: &Home,
        report: &SpooledReport,
        output: &[u8],
    ) -> Result<()> {
        let version = self.versions.last().map_or(0, |latest| latest.number() + 1);
        let name = Name { id: &self.id, version };
        let line = match home.remote_database() {
            None => report.to_line(),
            remote => SpooledReport { remote, ..report.clone() }.to_line(),
        };
        // If the home cannot be made, its folder is skipped. For root in another user's home the list
        // starts with the state folder instead, which under `sudo -E` is that user's too.
        let mut first_error = create_home(home).err();
        for folder in home.spool_folders().into_iter().skip(usize::from(first_error.is_some())) {
            match Version::create(home, &folder, name, [&line, output]) {
                Ok(new) => {
                    // An older version that cannot be removed now is tried again with the last.
                    self.versions.retain(|older| older.remove().is_err());
                    self.versions.push(new);
                    return Ok(());
                }
                Err(error) => {
                    first_error.get_or_insert(Error::io(format_args!("write in {folder}"), &error));
                }
            }
        }
        Err(first_error.expect("a home that could be made has a spool folder"))
    }

    /// Adds to the output. That survives a kill at once, and power loss once it is synced.
    pub(crate) fn append(&self, output: &[u8]) -> io::Result<()> {
        self.versions.last().ok_or(io::ErrorKind::NotFound)?.append(output)
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        self.versions.last().map_or(Ok(()), Version::sync)
    }

    /// Reads the highest version that was written whole, if any was.
    pub(crate) fn read(&self) -> Result<Option<Contents>> {
        for version in self.versions.iter().rev() {
            let path = version.path();
            let bytes = version.read().map_err(|it| Error::io(format_args!("read {path}"), &it))?;
            let line_len = memchr::memchr(b'\n', &bytes).map_or(bytes.len(), |at| at + 1);
            let (line, output) = bytes.split_at(line_len);
            match SpooledReport::from_line(line) {
                // Its output may be cut short, and the version before has all of it.
                Ok(report) if version.is_part() && report.output.is_some() => {}
                Ok(report) => return Ok(Some(Contents { report, output: output.to_vec() })),
                Err(_) if version.is_part() => {}
                Err(error) => {
                    return Err(error.at(path).with_hint("correct the file, or delete it"));
                }
            }
        }
        Ok(None)
    }

    /// Durably removes the report from the spool.
    pub(crate) fn remove(self) -> Result<()> {
        self.remove_latest_with(Version::remove)
    }

    /// Removes the report, and saves a sync. A power loss may bring back its latest version.
    pub(crate) fn remove_unsynced(self) -> Result<()> {
        self.remove_latest_with(Version::remove_unsynced)
    }

    /// The older versions go first and durably, so that none of them can come to count.
    fn remove_latest_with(self, remove: fn(&Version) -> io::Result<()>) -> Result<()> {
        let Some((latest, older)) = self.versions.split_last() else { return Ok(()) };
        let failed = |path, error| Error::io(format_args!("remove {path}"), &error);
        for version in older {
            version.remove().map_err(|error| failed(version.path(), error))?;
        }
        remove(latest).map_err(|error| failed(latest.path(), error))
    }
}
