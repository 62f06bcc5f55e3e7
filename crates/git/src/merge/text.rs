//! Merging one stretch of text, to which both sides may have appended.
//!
//! Comparisons pass over carriage returns, since git and editors convert line ends.

use std::io;
use std::process::{Command, Stdio};

use super::Sides;

/// Merges the stretches of one file, and remembers whether any had a conflict.
pub(super) struct TextMerge {
    marker_size: u16,
    newline: &'static [u8],
    conflict: bool,
}

impl TextMerge {
    pub(super) fn new(marker_size: u16, newline: &'static [u8]) -> Self {
        Self { marker_size, newline, conflict: false }
    }

    pub(super) fn has_conflict(&self) -> bool {
        self.conflict
    }

    pub(super) fn merge(&mut self, texts: Sides<&[u8]>) -> io::Result<Vec<u8>> {
        let Sides { base, ours, theirs } = texts;
        if ours == base || ours == theirs {
            return Ok(theirs.to_vec());
        }
        if theirs == base {
            return Ok(ours.to_vec());
        }
        // From here on the order of the sides must not matter.
        let (first, second) = (ours.min(theirs), ours.max(theirs));
        let (kept, added) = match (appended(base, first), appended(base, second)) {
            _ if same_text(first, second) => return Ok(second.to_vec()),
            (Some(_), Some(_)) if appended(first, second).is_some() => return Ok(second.to_vec()),
            (Some(_), Some(_)) if appended(second, first).is_some() => return Ok(first.to_vec()),
            (Some(added), _) if added.trim_ascii().is_empty() => return Ok(second.to_vec()),
            (_, Some(added)) => (first, added),
            (Some(added), None) => (second, added),
            (None, None) => return self.ask_git(texts),
        };
        let mut merged = kept.to_vec();
        // The side that edited older text may have the same addition.
        if !added.trim_ascii().is_empty() && !ends_with_lines(kept, added) {
            self.append(&mut merged, added);
        }
        Ok(merged)
    }

    /// Adds `text` on a line of its own.
    pub(super) fn append(&self, bytes: &mut Vec<u8>, text: &[u8]) {
        if !text.is_empty() && bytes.last().is_some_and(|last| *last != b'\n') {
            bytes.extend_from_slice(self.newline);
        }
        bytes.extend_from_slice(text);
    }

    /// Both sides edited it, which is for git's own merge.
    fn ask_git(&mut self, texts: Sides<&[u8]>) -> io::Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new("git");
        command.args(["merge-file", "--stdout", &format!("--marker-size={}", self.marker_size)]);
        for (name, text) in [("ours", texts.ours), ("base", texts.base), ("theirs", texts.theirs)] {
            let path = folder.path().join(name);
            std::fs::write(&path, text)?;
            command.args(["-L", name]).arg(path);
        }
        let output = command.stdin(Stdio::null()).output()?;
        // Its status is the number of conflicts.
        match output.status.code() {
            Some(0) => {}
            Some(1..=127) => self.conflict = true,
            _ => return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim())),
        }
        Ok(output.stdout)
    }
}

/// The lines that `new` has after `old`, if it leaves the lines of `old` as they are.
fn appended<'a>(old: &[u8], new: &'a [u8]) -> Option<&'a [u8]> {
    let rest = after(old, new)?;
    if old.is_empty() || old.ends_with(b"\n") || rest.is_empty() {
        return Some(rest);
    }
    after(b"\n", rest)
}

fn ends_with_lines(text: &[u8], end: &[u8]) -> bool {
    let before = text.trim_ascii_end().strip_suffix(end.trim_ascii_end());
    before.is_some_and(|before| before.is_empty() || before.ends_with(b"\n"))
}

/// The rest of `text`, if it starts with `start`.
pub(super) fn after<'a>(start: &[u8], mut text: &'a [u8]) -> Option<&'a [u8]> {
    for wanted in start.iter().filter(|byte| **byte != b'\r') {
        let at = text.iter().position(|byte| *byte != b'\r')?;
        text = text[at..].strip_prefix(&[*wanted])?;
    }
    Some(text)
}

/// Whether the two differ only in line ends, and in white space at the end.
pub(super) fn same_text(a: &[u8], b: &[u8]) -> bool {
    after(a.trim_ascii_end(), b).is_some_and(|rest| rest.trim_ascii().is_empty())
}

/// The lines at the start of `a` with which `b` starts too.
pub(super) fn shared_lines<'a>(a: &'a [u8], mut b: &[u8]) -> &'a [u8] {
    let mut len = 0;
    for line in a.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
        let Some(rest) = after(line, b) else { break };
        (len, b) = (len + line.len(), rest);
    }
    &a[..len]
}
