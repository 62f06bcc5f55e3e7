//! Reading a destination and its rotated files as the one text that they should make up.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

/// The files, oldest first, and their bytes end to end.
pub(super) struct Joined {
    pub(super) bytes: Vec<u8>,
    /// Each file, with where it starts in `bytes`.
    starts: Vec<(Utf8PathBuf, u64)>,
}

impl Joined {
    pub(super) fn read(file: &Utf8Path) -> Self {
        let mut joined = Self { bytes: Vec::new(), starts: Vec::new() };
        for path in dated_files(file).into_iter().chain([file.to_owned()]) {
            let start = joined.bytes.len() as u64;
            joined.bytes.extend(fs::read(&path).unwrap_or_default());
            joined.starts.push((path, start));
        }
        joined
    }

    /// A reply with this report, its offset counted from the start of the oldest file.
    pub(super) fn reply_with(&self, mut report: Value) -> Value {
        if let Some(offset) = report["offset"].as_u64()
            && let Some((_, start)) =
                self.starts.iter().find(|it| report["target"] == it.0.as_str())
        {
            report["offset"] = json!(start + offset);
        }
        json!({ "report": report })
    }
}

/// The files named `STEM.DATE.txt` or `STEM.DATE.NUMBER.txt` beside `STEM.txt`, oldest first.
pub(super) fn dated_files(file: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut dated = Vec::new();
    let entries = file.parent().and_then(|folder| folder.read_dir_utf8().ok());
    for entry in entries.into_iter().flatten().flatten() {
        let (stem, date, number) = match entry.file_name().split('.').collect::<Vec<_>>()[..] {
            [stem, date, "txt"] => (stem, date, Ok(1_u32)),
            [stem, date, number, "txt"] => (stem, date, number.parse()),
            _ => continue,
        };
        if let Ok(number) = number
            && file.file_stem() == Some(stem)
        {
            dated.push((date.to_owned(), number, entry.path().to_owned()));
        }
    }
    dated.sort();
    dated.into_iter().map(|(_, _, path)| path).collect()
}
