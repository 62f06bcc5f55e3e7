//! Noticing that the store is missing, emptied or older than it was.
//!
//! After each sync of the store, a small file in the home is told how far the store had counted.
//! That file is never synced, so it may lag behind the store, but it cannot be ahead of one that
//! has kept all that was synced.

use std::fs::{self, File};
use std::io::{self, Write};

use tsuiki_core::Digest;
use tsuiki_store::internal::HighWater;

use super::files::file_time;
use super::{Home, keep_private};

/// Notes numbers that are durable in the store. A failure is ignored, since the file may lag behind
/// anyway.
pub(crate) fn write(home: &Home, HighWater { task, report, event }: HighWater) {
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

/// Copies SQLite's log to quarantine.
pub(crate) fn keep_log(home: &Home) -> io::Result<()> {
    let log = format!("{}-wal", home.store());
    if fs::metadata(&log)?.len() > 0 {
        let copy = home.quarantine().join(format!("{}-tsuiki.db-wal", file_time()));
        fs::copy(log, &copy)?;
        keep_private(&copy)?;
    }
    Ok(())
}
