//! Searching every byte under a folder.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

/// The files under `folder` that have `text`, in UTF-8, Shift_JIS or UTF-16.
pub fn files_with(folder: &Utf8Path, text: &str) -> Vec<Utf8PathBuf> {
    use tsuiki_core::Encoding::{ShiftJis, Utf8, Utf16Le};
    let mut found = Vec::new();
    for entry in folder.read_dir_utf8().unwrap() {
        let path = entry.unwrap().into_path();
        if path.is_dir() {
            found.extend(files_with(&path, text));
            continue;
        }
        let bytes = fs::read(&path).unwrap();
        let has = |needle: &[u8]| bytes.windows(needle.len()).any(|window| window == needle);
        if [Utf8, ShiftJis, Utf16Le].iter().any(|encoding| has(&encoding.encode(text))) {
            found.push(path);
        }
    }
    found
}
