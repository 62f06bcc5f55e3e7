//! Which entries a destination has, going by its files and not by the store.

use std::collections::HashSet;

use tsuiki_core::{Reason, ReportId, Text};

use super::disk::Disk;
use super::git::repository::Repository;
use super::open::with_lock;
use super::rotated::dated_siblings;
use crate::Result;
use crate::context::Context;
use crate::home::Target;

/// The number and the task of each entry in a file, in its rotated files and on git's other branches.
#[derive(Default)]
pub(crate) struct FiledEntries(HashSet<(ReportId, String)>);

impl FiledEntries {
    /// Reads all of those files. One that is missing has no entries.
    pub(crate) fn read(cx: &Context<'_>, target: &Target) -> Result<Self> {
        let mut filed = Self::default();
        // The lock keeps a rotation from moving entries to a dated file that this would miss.
        with_lock(cx, target, |file| {
            filed.add_file(target)?;
            for sibling in dated_siblings(&[target.file()]) {
                filed.add_file(&target.rotated(&sibling.path)?)?;
            }
            if let Some(repo) = Repository::of(file)? {
                for blob in repo.branch_versions()? {
                    filed.add(file.text(&blob?))?;
                }
            }
            Ok(())
        })?;
        Ok(filed)
    }

    /// `task` is an id as a header spells it.
    pub(crate) fn has(&self, number: ReportId, task: &str) -> bool {
        self.0.contains(&(number, task.to_owned()))
    }

    fn add_file(&mut self, target: &Target) -> Result<()> {
        match Disk::open(&target.path, target.encoding) {
            Err(error) if error.reason() == Reason::TargetMissing => Ok(()),
            disk => self.add(disk?.text()),
        }
    }

    fn add(&mut self, text: Text<'_>) -> Result<()> {
        for entry in text.entries() {
            let header = entry?.header;
            self.0.insert((header.report, header.task));
        }
        Ok(())
    }
}
