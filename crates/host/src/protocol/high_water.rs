//! Noticing that the store is missing, emptied or older than it was.
//!
//! After each sync of the store, a small file in the home is told how far the store had counted.
//! That file is never synced, so it may lag behind the store, but it cannot be ahead of one that
//! has kept all that was synced.

use std::fs::{self, File};
use std::io::{self, Write};
use std::time::SystemTime;

use tsuiki_core::{Digest, Timestamp};
use tsuiki_store::HighWater;

use super::Protocol;
use crate::Result;
use crate::home::{Home, keep_private};

impl Protocol<'_> {
    /// Records a loss if the store has counted less far than the home remembers.
    pub(super) fn notice_loss(&self) -> Result<()> {
        // The file first: read second, it could be ahead because of another writer.
        let Some(reached) = read(self.home()) else { return Ok(()) };
        if !reached.exceeds(self.store.high_water()?) {
            return Ok(());
        }
        tracing::warn!("the store is older than it was");
        // SQLite passes over all that follows a bad byte in its log, and the next commit would
        // write over it. A copy is only a courtesy, and its failure must not block the store.
        let _ = keep_log(self.home());
        self.store.record_loss(reached)?;
        self.sync(()).map(drop)
    }
}

/// Notes numbers that are durable in the store. A failure only leaves the file behind.
pub(super) fn write(home: &Home, HighWater { task, report, event }: HighWater) {
    // Always the same length, so that one write replaces it whole.
    let numbers = format!("{task:020} {report:020} {event:020}");
    let line = format!("{numbers} {}\n", checksum(&numbers));
    let file = File::options().write(true).create(true).truncate(false).open(home.high_water());
    let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
}

/// `None` if there is no such file, or it was read in the middle of a write.
pub(crate) fn read(home: &Home) -> Option<HighWater> {
    let line = fs::read_to_string(home.high_water()).ok()?;
    let (numbers, _) = line.trim_end().rsplit_once(' ').filter(|(it, sum)| checksum(it) == *sum)?;
    let mut numbers = numbers.split(' ').map(|number| number.parse().ok());
    Some(HighWater { task: numbers.next()??, report: numbers.next()??, event: numbers.next()?? })
}

fn checksum(numbers: &str) -> String {
    Digest::of(numbers.as_bytes()).to_string()[..16].to_owned()
}

fn keep_log(home: &Home) -> io::Result<()> {
    let log = format!("{}-wal", home.store());
    if fs::metadata(&log)?.len() > 0 {
        let copy = home.quarantine().join(format!("{}-tsuiki.db-wal", file_time()));
        fs::copy(log, &copy)?;
        keep_private(&copy)?;
    }
    Ok(())
}

/// The present moment, as a part of a file's name.
pub(super) fn file_time() -> String {
    Timestamp::from(SystemTime::now()).to_string().replace([':', '-'], "")
}
