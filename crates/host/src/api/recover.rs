//! Seeing damage, and ending it one way or the other.

use std::io::Read;

use camino::Utf8Path;
use tsuiki_core::Encoding;

use super::Host;
use super::reply::{Accepted, Flushed, Restored, Verdict, Verified};
use super::request::{Restore, Verify};
use crate::Result;
use crate::inspect::{self, Detail};
use crate::protocol::{BLOCK, Depth};

impl Host {
    /// Compares every byte of one file or of all with its history, and adopts what others have
    /// appended. It never writes to a file; what it finds is recorded for later deliveries.
    pub fn verify(&self, request: &Verify) -> Result<Verified> {
        let targets = match &request.target {
            Some(path) => vec![self.open.operator_target(path)?],
            None => self.open.config()?.targets.clone(),
        };
        let detail = if request.diff { Detail::Diff } else { Detail::Summary };
        let Some(protocol) = self.reader()? else {
            // No file has a history to differ from.
            return Ok(Verified { targets: targets.iter().map(Verdict::sound).collect() });
        };
        let mut verdicts = Vec::new();
        if request.target.is_none() {
            verdicts = inspect::lost_with_config(&protocol, &*self.open.config()?)?;
        }
        for target in &targets {
            verdicts.push(inspect::examine(&protocol, target, Depth::Full, detail)?);
        }
        Ok(Verified { targets: protocol.keep_findings(verdicts)?.into_inner() })
    }

    /// Copies a damaged file to quarantine, mends it in place, and delivers what is held.
    /// If this is interrupted, reports stay held until it is called again.
    pub fn restore(&self, request: &Restore) -> Result<Restored> {
        let target = self.open.operator_target(&request.target)?;
        let protocol = self.protocol()?;
        let mended = protocol.with_lock(&target, |locked| {
            if request.previous { locked.restore_previous().map(Some) } else { locked.restore() }
        })?;
        let mut copies = mended.iter().flat_map(|mended| mended.copies.clone());
        let quarantine = copies.next();
        Ok(Restored {
            path: target.file(),
            hint: quarantine.as_ref().map(|copy| self.how_to_file(copy, &target.path)),
            quarantine,
            more_quarantine: copies.collect(),
            mended: mended.is_some(),
            delivery: Flushed::new(protocol.flush(&target.path)?, self.home()),
        })
    }

    /// Takes a file as it now is, or a missing one as empty, and delivers what is held.
    /// The earlier history stays in the store, for [`Restore::previous`](field@Restore::previous).
    pub fn accept(&self, path: &str) -> Result<Accepted> {
        let target = self.open.operator_target(path)?;
        let protocol = self.protocol()?;
        let mut warnings = Vec::new();
        let changed = protocol.with_lock(&target, |locked| locked.accept(&mut warnings))?;
        let mut delivery = Flushed::new(protocol.flush(&target.path)?, self.home());
        delivery.warnings.append(&mut warnings);
        let undo = self.home().command(&["restore", target.path.as_str(), "--previous"]);
        let hint = changed.then(|| format!("{undo} undoes this"));
        Ok(Accepted { path: target.file(), changed, hint, delivery })
    }

    fn how_to_file(&self, copy: &Utf8Path, target: &Utf8Path) -> String {
        let (id, path) = (copy.file_name().unwrap_or_default(), target.as_str());
        let add = ["task", "add", "--id", id, "--title", "Recovered text", "--target", path];
        let mut complete = vec!["complete", id, "--file", copy.as_str()];
        if let Some(encoding) = other_encoding(copy) {
            complete.extend(["--encoding", encoding.as_str()]);
        }
        let (add, complete) = (self.home().command(&add), self.home().command(&complete));
        format!(
            "that text is often another session's report; to file it, run {add}, then {complete}"
        )
    }
}

/// What a quarantined copy reads as, unless that is UTF-8. Whoever overwrote the file need not have
/// kept to its encoding.
fn other_encoding(copy: &Utf8Path) -> Option<Encoding> {
    let mut head = Vec::new();
    let _ = std::fs::File::open(copy).and_then(|copy| copy.take(BLOCK).read_to_end(&mut head));
    Encoding::suggest(&head).filter(|it| *it != Encoding::Utf8)
}
