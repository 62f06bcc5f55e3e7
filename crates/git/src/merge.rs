//! The merge driver: a three-way merge that takes a file entry by entry.
//!
//! Each entry is merged with its own earlier self, and so is the text before the first one. The
//! entries are then sorted, so a clean result does not depend on which side is ours.

mod text;

use std::collections::BTreeMap;
use std::io::{self, Write};

use camino::Utf8Path;
use text::{TextMerge, after, same_text, shared_lines};
use tsuiki_core::{Encoding, EntryReader, ReportId};

const BOM: &[u8] = "\u{FEFF}".as_bytes();

/// The three inputs of a merge.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sides<T> {
    /// The common ancestor.
    pub base: T,
    /// The side that is checked out.
    pub ours: T,
    /// The side that is merged in.
    pub theirs: T,
}

impl<T> Sides<T> {
    fn map<'a, U>(&'a self, mut each: impl FnMut(&'a T) -> U) -> Sides<U> {
        Sides { base: each(&self.base), ours: each(&self.ours), theirs: each(&self.theirs) }
    }

    fn all(&self) -> [&T; 3] {
        [&self.base, &self.ours, &self.theirs]
    }
}

/// The result of a merge.
#[derive(Debug, PartialEq, Eq)]
struct Merged {
    /// The whole file.
    bytes: Vec<u8>,
    /// Whether it has conflict markers.
    conflict: bool,
}

/// Merges three files into ours, and returns whether there is a conflict. After an error, ours is
/// as it was.
pub fn merge_files(paths: Sides<&Utf8Path>, marker_size: u16) -> io::Result<bool> {
    let Sides { base, ours, theirs } = paths.map(std::fs::read);
    let merged = merge(Sides { base: &base?, ours: &ours?, theirs: &theirs? }, marker_size)?;
    let mut file = tempfile::NamedTempFile::new_in(paths.ours.parent().unwrap_or(paths.ours))?;
    file.write_all(&merged.bytes)?;
    file.as_file().set_permissions(paths.ours.metadata()?.permissions())?;
    file.persist(paths.ours)?;
    Ok(merged.conflict)
}

/// Merges three versions of a report file, in their own bytes.
///
/// This fails if they are in different encodings, since the result would mix them.
fn merge(files: Sides<&[u8]>, marker_size: u16) -> io::Result<Merged> {
    let encoding = shared_encoding(files)?;
    if encoding != Encoding::Utf16Le {
        return merge_entries(files, encoding, marker_size);
    }
    // git takes UTF-16 for binary, so it is merged as UTF-8. Both ways are lossless.
    let texts =
        Sides { base: utf16(files.base)?, ours: utf16(files.ours)?, theirs: utf16(files.theirs)? };
    let merged = merge_entries(texts.map(|text| text.as_bytes()), Encoding::Utf8, marker_size)?;
    let text = String::from_utf8(merged.bytes).map_err(io::Error::other)?;
    Ok(Merged { bytes: encoding.encode(&text).into_owned(), ..merged })
}

fn shared_encoding(files: Sides<&[u8]>) -> io::Result<Encoding> {
    let is_plain = |bytes: &[u8]| bytes.is_ascii() && !bytes.contains(&0);
    let telling = files.all().into_iter().filter(|bytes| !is_plain(bytes));
    let mut encodings: Vec<_> = telling.filter_map(|bytes| Encoding::suggest(bytes)).collect();
    encodings.dedup();
    let has_plain = files.all().iter().any(|bytes| !bytes.is_empty() && is_plain(bytes));
    match encodings[..] {
        [] => Ok(Encoding::Utf8),
        [only] if only != Encoding::Utf16Le || !has_plain => Ok(only),
        _ => Err(io::Error::other("the versions are in different encodings")),
    }
}

/// Keeps a byte order mark, as a character.
fn utf16(bytes: &[u8]) -> io::Result<String> {
    let (units, rest) = bytes.as_chunks();
    let units: Vec<_> = units.iter().map(|unit| u16::from_le_bytes(*unit)).collect();
    let text = String::from_utf16(&units).ok().filter(|_| rest.is_empty());
    text.ok_or_else(|| io::Error::other("a version is not valid UTF-16"))
}

/// An entry's place in time. Two homes may each have an entry with the same place.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    at: i64,
    report: ReportId,
    task: String,
}

/// Entries by their place, each with any other text up to the next entry.
type Entries<'a> = BTreeMap<Place, Sides<Vec<&'a [u8]>>>;

fn merge_entries(files: Sides<&[u8]>, encoding: Encoding, marker_size: u16) -> io::Result<Merged> {
    let has_bom = files.map(|file| file.starts_with(BOM));
    let files = files.map(|file| file.strip_prefix(BOM).unwrap_or(file));
    let mut entries = Entries::new();
    let mut preambles = Sides {
        base: split(files.base, encoding, &mut entries, |sides| &mut sides.base),
        ours: split(files.ours, encoding, &mut entries, |sides| &mut sides.ours),
        theirs: split(files.theirs, encoding, &mut entries, |sides| &mut sides.theirs),
    };
    if files.base.is_empty() {
        // The file was added on both sides, maybe with the same old text.
        preambles.base = shared_lines(preambles.ours, preambles.theirs);
    }

    let uses_crlf = [files.ours, files.theirs].iter().any(|file| file.ends_with(b"\r\n"));
    let mut text = TextMerge::new(marker_size, if uses_crlf { b"\r\n" } else { b"\n" });
    let keeps_bom = if has_bom.ours == has_bom.base { has_bom.theirs } else { has_bom.ours };
    let mut bytes = text.merge(preambles)?;
    for candidates in entries.into_values() {
        let mut merged = Vec::new();
        for entry in pair_up(candidates) {
            merged.push(text.merge(entry)?);
        }
        merged.sort();
        merged.dedup_by(|a, b| same_text(a, b));
        for entry in merged {
            text.append(&mut bytes, &entry);
        }
    }
    if keeps_bom {
        bytes.splice(..0, BOM.iter().copied());
    }
    Ok(Merged { bytes, conflict: text.has_conflict() })
}

/// Puts the entries of `file` on one side of `entries`, and returns the text before them.
fn split<'a>(
    file: &'a [u8],
    encoding: Encoding,
    entries: &mut Entries<'a>,
    side: impl for<'s> Fn(&'s mut Sides<Vec<&'a [u8]>>) -> &'s mut Vec<&'a [u8]>,
) -> &'a [u8] {
    let mut first = file.len();
    for entry in EntryReader::new(file, 0..file.len() as u64, encoding).flatten() {
        let range = entry.range.start as usize..entry.range.end as usize;
        first = first.min(range.start);
        let header = entry.header;
        let place = Place { at: header.at.unix(), report: header.report, task: header.task };
        side(entries.entry(place).or_default()).push(&file[range]);
    }
    &file[..first]
}

/// Finds which of the texts with one place are the same entry. A side that lacks it is empty.
fn pair_up(candidates: Sides<Vec<&[u8]>>) -> Vec<Sides<&[u8]>> {
    let Sides { base, mut ours, mut theirs } = candidates;
    let (our_old, their_old) = (take_old(&base, &mut ours), take_old(&base, &mut theirs));
    let mut entries = Vec::new();
    for (at, base) in base.into_iter().enumerate() {
        entries.push(Sides { base, ours: our_old[at], theirs: their_old[at] });
    }
    for ours in ours {
        // After a cherry-pick both sides have added it.
        entries.push(match take(&mut theirs, |theirs| is_same_entry(ours, theirs)) {
            Some(theirs) => Sides { base: shared_lines(ours, theirs), ours, theirs },
            None => Sides { ours, ..Sides::default() },
        });
    }
    entries.extend(theirs.into_iter().map(|theirs| Sides { theirs, ..Sides::default() }));
    entries
}

/// Takes out of `side` what each text of `base` has become.
fn take_old<'a>(base: &[&[u8]], side: &mut Vec<&'a [u8]>) -> Vec<&'a [u8]> {
    let whole: Vec<_> = base
        .iter()
        .map(|old| take(side, |new| after(old.trim_ascii_end(), new).is_some()))
        .collect();
    // One that is not there whole was edited, or else removed.
    whole.into_iter().map(|new| new.or_else(|| take(side, |_| true)).unwrap_or_default()).collect()
}

fn take<'a>(texts: &mut Vec<&'a [u8]>, wanted: impl Fn(&[u8]) -> bool) -> Option<&'a [u8]> {
    Some(texts.remove(texts.iter().position(|text| wanted(text))?))
}

/// Whether two texts agree as far as an entry could reach, and so differ only in what follows it.
fn is_same_entry(a: &[u8], b: &[u8]) -> bool {
    let shared = shared_lines(a, b);
    let lines = shared.split_inclusive(|byte| *byte == b'\n');
    let blank_lines = lines.filter(|line| line.trim_ascii().is_empty()).count();
    same_text(a, b)
        || match shared.first() {
            None => false,
            // JSON has an entry on one line, and Markdown a blank line after its heading too.
            Some(b'{') => true,
            Some(b'<') => blank_lines >= 2,
            Some(_) => blank_lines >= 1,
        }
}

#[cfg(test)]
mod tests;
