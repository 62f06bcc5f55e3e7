//! Seeing damage, and ending it one way or the other.

use std::io::Read;
use std::sync::Arc;
use std::thread;

use camino::Utf8Path;
use tsuiki_append::ReportFile;
use tsuiki_core::{Digest, Encoding, Hasher, Reason};
use tsuiki_store::Store;

use crate::diagnose::Comparison;
use crate::history::{BLOCK, blocks};
use crate::reply::{Accepted, Restored, Verdict, Verified};
use crate::request::{Restore, Verify};
use crate::visit::{Depth, Visit};
use crate::{Error, Host, Result, Target};

impl Host {
    /// Compares every byte of one file or of all with its history, and adopts what others have
    /// appended. It never writes to a file; what it finds is recorded for later deliveries.
    pub fn verify(&self, request: &Verify) -> Result<Verified> {
        let targets = match &request.target {
            Some(path) => vec![self.operator_target(path)?],
            None => self.config()?.targets.clone(),
        };
        let store = self.store()?;
        let verdicts =
            targets.iter().map(|target| self.examine(&store, target, Depth::Full, request.diff));
        let targets = verdicts.collect::<Result<_>>()?;
        store.sync()?;
        Ok(Verified { targets })
    }

    /// Copies a damaged file to quarantine, mends it in place, and delivers what is held.
    /// If this is interrupted, reports stay held until it is called again.
    pub fn restore(&self, request: &Restore) -> Result<Restored> {
        let (target, store) = (self.operator_target(&request.target)?, self.store()?);
        let mended = self.visit(&store, &target, |visit| match request.previous {
            true => visit.restore_previous().map(Some),
            false => visit.restore(),
        })?;
        let mut copies = mended.iter().flat_map(|mended| mended.copies.clone());
        let quarantine = copies.next();
        let hint = quarantine.as_ref().map(|copy| {
            let (id, path) = (copy.file_name().unwrap_or_default(), target.path.as_str());
            let add = ["task", "add", "--id", id, "--title", "Recovered text", "--target", path];
            let mut complete = vec!["complete", id, "--file", copy.as_str()];
            if let Some(encoding) = other_encoding(copy) {
                complete.extend(["--encoding", encoding.as_str()]);
            }
            let (add, complete) = (self.home().command(&add), self.home().command(&complete));
            format!("that text is often another session's report; to file it, run {add}, then {complete}")
        });
        Ok(Restored {
            path: target.file(),
            more_quarantine: copies.collect(),
            quarantine,
            mended: mended.is_some(),
            hint,
            delivery: self.flush_one(&store, Some(&target.path))?,
        })
    }

    /// Takes a file as it now is, or a missing one as empty, and delivers what is held.
    /// The earlier history stays in the store, for [`Restore::previous`].
    pub fn accept(&self, path: &str) -> Result<Accepted> {
        let (target, store) = (self.operator_target(path)?, self.store()?);
        let mut warnings = Vec::new();
        let changed = self.visit(&store, &target, |visit| visit.accept(&mut warnings))?;
        let mut delivery = self.flush_one(&store, Some(&target.path))?;
        delivery.warnings.append(&mut warnings);
        let undo = || {
            format!(
                "{} undoes this",
                self.home().command(&["restore", target.path.as_str(), "--previous"])
            )
        };
        Ok(Accepted { path: target.file(), changed, hint: changed.then(undo), delivery })
    }

    /// Checks one file and explains what is wrong with it. `Full` also takes its digest.
    pub(crate) fn examine(
        &self,
        store: &Store,
        target: &Target,
        depth: Depth,
        diff: bool,
    ) -> Result<Verdict> {
        let mut verdict = Verdict::sound(target);
        if is_unused(store, target)? && target.path.symlink_metadata().is_err() {
            return Ok(verdict);
        }
        let result = self.visit(store, target, |visit| {
            let file = match visit.open() {
                Ok(file) => Arc::new(file),
                Err(error) => {
                    return Err(self.explain(visit, target, None, diff, &mut verdict, error));
                }
            };
            // The segments' digests and the whole file's each take a core.
            // (A scoped thread would leave an allocation behind in a C program's main thread.)
            let shared = Arc::clone(&file);
            let whole = (depth == Depth::Full).then(|| thread::spawn(move || digest(&shared)));
            let checked = visit.inspect(&file, depth);
            verdict.sha256 = whole.and_then(|thread| thread.join().ok()?.ok());
            verdict.adopted = visit.adopted;
            checked.map_err(|error| {
                self.explain(visit, target, Some(&file), diff, &mut verdict, error)
            })
        });
        verdict.after(result)
    }

    /// Puts a diagnosis in `verdict`, and its plain words in `error`, if the file's text changed.
    fn explain(
        &self,
        visit: &Visit<'_>,
        target: &Target,
        file: Option<&ReportFile>,
        diff: bool,
        verdict: &mut Verdict,
        mut error: Error,
    ) -> Error {
        let changed = [Reason::UnexpectedShrink, Reason::PrefixMismatch, Reason::TargetMissing];
        let history = visit.history();
        if changed.contains(&error.reason()) && !history.ledger.restoring {
            let pass = self.pass("comparing", &target.path, history.ledger.mark());
            // This fails if the file is changing even now, and the plain error then has to do.
            verdict.diagnosis =
                Comparison { history, file, encoding: target.encoding }.diagnose(diff, pass).ok();
        }
        if let Some(diagnosis) = &verdict.diagnosis {
            error.message = format!("{} {diagnosis}", target.path);
        }
        error
    }
}

/// Whether nothing of a file has been seen yet.
pub(crate) fn is_unused(store: &Store, target: &Target) -> Result<bool> {
    Ok(store.ledger(&target.path)?.is_none_or(|ledger| ledger.adopting && ledger.mark() == 0))
}

/// What a quarantined copy reads as, unless that is UTF-8. Whoever overwrote the file need not have
/// kept to its encoding.
fn other_encoding(copy: &Utf8Path) -> Option<Encoding> {
    let mut head = Vec::new();
    let _ = std::fs::File::open(copy).and_then(|copy| copy.take(BLOCK).read_to_end(&mut head));
    Encoding::suggest(&head).filter(|it| *it != Encoding::Utf8)
}

fn digest(file: &ReportFile) -> Result<Digest> {
    let size = file.stamp()?.size();
    let (mut hasher, mut buffer) = (Hasher::default(), vec![0; size.min(BLOCK) as usize]);
    for block in blocks(0..size) {
        let bytes = &mut buffer[..(block.end - block.start) as usize];
        file.read_into(block.start, bytes)?;
        hasher.update(bytes);
    }
    Ok(hasher.finish())
}

impl Verdict {
    pub(crate) fn sound(target: &Target) -> Self {
        Self {
            path: target.file(),
            ok: true,
            reason: None,
            sha256: None,
            adopted: 0,
            message: None,
            hint: None,
            diagnosis: None,
        }
    }

    /// Takes in the result of a check. A broken store says nothing about the file, and is an `Err`.
    pub(crate) fn after(self, checked: Result<()>) -> Result<Self> {
        match checked {
            Ok(()) => Ok(self),
            Err(Error { code: crate::Code::Reason(reason), message, hint }) => Ok(Self {
                ok: false,
                reason: Some(reason),
                message: Some(message),
                hint: Some(hint),
                ..self
            }),
            Err(error) => Err(error),
        }
    }
}
