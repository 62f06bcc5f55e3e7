//! A disk that can lose power.
//!
//! The product runs on real files, which stand for the page cache. This records what each sync has
//! made durable, and at a power loss works out what the files might then hold.

use std::collections::HashSet;
use std::fs;
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
use fastrand::Rng;
use tsuiki_core::fault::Op;

pub(super) struct Disk {
    file: Utf8PathBuf,
    home: Utf8PathBuf,
    /// The report file as of its last sync.
    durable: Vec<u8>,
    /// Whether its name is durable.
    named: bool,
    /// What a failed sync left unwritten and marked clean, so that no later sync writes it.
    never_written: Vec<Range<usize>>,
    /// The store's log as of its last sync.
    log: Vec<u8>,
    synced_copies: HashSet<Utf8PathBuf>,
    named_copies: HashSet<Utf8PathBuf>,
}

/// Files and their content after a power loss; `None` for one that is gone.
pub(super) struct Image(Vec<(Utf8PathBuf, Option<Vec<u8>>)>);

impl Disk {
    /// All that is there now counts as durable.
    pub(super) fn new(file: &Utf8Path, home: &Utf8Path) -> Self {
        let copies: HashSet<_> = copies(home).collect();
        Self {
            file: file.to_owned(),
            home: home.to_owned(),
            durable: read(file),
            named: file.exists(),
            never_written: Vec::new(),
            log: read(&home.join("tsuiki.db-wal")),
            synced_copies: copies.clone(),
            named_copies: copies,
        }
    }

    /// Someone else has replaced or deleted the report file, durably.
    pub(super) fn replaced(&mut self) {
        (self.durable, self.named) = (read(&self.file), self.file.exists());
        self.never_written.clear();
    }

    pub(super) fn done(&mut self, op: Op<'_>) {
        match op {
            Op::Sync(path) if path == self.file => self.durable = self.writable(),
            Op::SyncName(path) if path == self.file => self.named = true,
            Op::Sync(path) => drop(self.synced_copies.insert(path.to_owned())),
            Op::SyncName(path) => drop(self.named_copies.insert(path.to_owned())),
            Op::SyncStore(path) => self.log = read(path),
            Op::Truncate(path) => {
                let len = read(path).len();
                self.never_written
                    .iter_mut()
                    .for_each(|range| *range = range.start.min(len)..range.end.min(len));
            }
            _ => {}
        }
    }

    pub(super) fn sync_failed(&mut self, path: &Utf8Path) {
        if path == self.file {
            let now = self.writable();
            self.never_written.push(common(&self.durable, &now)..now.len());
        }
    }

    /// The most that can still reach the disk.
    fn writable(&self) -> Vec<u8> {
        let mut bytes = read(&self.file);
        self.never_written.iter().for_each(|range| bytes[range.clone()].fill(0));
        bytes
    }

    pub(super) fn lose_power(&self, random: &mut Rng) -> Image {
        let mut file = self.writable();
        let safe = common(&self.durable, &file);
        match random.u8(..6) {
            0 => file.clone_from(&self.durable),
            1 => {}
            2 => file.truncate(random.usize(safe..=file.len())),
            kind => {
                let start = if kind == 3 { safe } else { random.usize(safe..=file.len()) };
                let end = if random.bool() { file.len() } else { random.usize(start..=file.len()) };
                // Never ASCII, which by chance could turn one valid header into another.
                let zeroed = random.bool();
                file[start..end].fill_with(|| if zeroed { 0 } else { random.u8(0x80..) });
            }
        }
        let exists = self.file.exists() && (self.named || random.bool());

        // SQLite syncs its main file itself, and reads its log up to the first bad frame.
        let mut log = read(&self.home.join("tsuiki.db-wal"));
        let safe = common(&self.log, &log);
        log.truncate([safe, log.len(), random.usize(safe..=log.len())][random.usize(..3)]);

        let mut files = vec![
            (self.file.clone(), exists.then_some(file)),
            (self.home.join("tsuiki.db"), Some(read(&self.home.join("tsuiki.db")))),
            (self.home.join("tsuiki.db-wal"), Some(log)),
            (self.home.join("tsuiki.db-shm"), None),
        ];
        let lost = copies(&self.home)
            .filter(|it| !(self.synced_copies.contains(it) && self.named_copies.contains(it)));
        files.extend(lost.map(|copy| (copy, None)));
        Image(files)
    }
}

impl Image {
    /// Puts the files in place, once the dead process has let go of them.
    pub(super) fn boot(self) -> std::io::Result<()> {
        self.0.into_iter().try_for_each(|(path, content)| match content {
            // A file that is as it was keeps its timestamps.
            Some(content) if fs::read(&path).is_ok_and(|now| now == content) => Ok(()),
            Some(content) => fs::write(path, content),
            None if path.exists() => fs::remove_file(path),
            None => Ok(()),
        })
    }
}

pub(super) fn copies(home: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
    home.join("quarantine")
        .read_dir_utf8()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.into_path())
}

pub(super) fn read(path: &Utf8Path) -> Vec<u8> {
    fs::read(path).unwrap_or_default()
}

fn common(a: &[u8], b: &[u8]) -> usize {
    let blocks =
        a.chunks_exact(256).zip(b.chunks_exact(256)).take_while(|(a, b)| a == b).count() * 256;
    blocks + a[blocks..].iter().zip(&b[blocks..]).take_while(|(a, b)| a == b).count()
}
