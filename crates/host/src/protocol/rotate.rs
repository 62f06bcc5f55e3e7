//! Moving a file's text to a dated file beside it. `docs/protocol.md` numbers the steps.

mod copy;

use tsuiki_append::{ErrorKind, Mender, ReportFile};
use tsuiki_core::{Edges, EntryReader, Rotate, RotationTag, Style, Timestamp, fault};
use tsuiki_store::{EventKind, Ledger, Rotation};

use super::{Depth, FileSource, History, LockedTarget};
use crate::home::Target;
use crate::{Error, Result};

/// How often the copy takes in what others have appended. Later text is not synced
/// before the cut.
const CATCH_UPS: u32 = 2;
/// How often the cut is tried, should others keep appending. A try takes microseconds.
const CUT_ATTEMPTS: u32 = 1000;
/// The longest byte order mark.
const MAX_BOM_LEN: u64 = 3;

impl LockedTarget<'_> {
    /// Moves the text, if there is any, to a file named after today.
    pub(crate) fn rotate(&mut self) -> Result<()> {
        self.rotate_as(self.today())
    }

    /// Rotates if the file's `rotate` setting says so, and returns whether it tried.
    pub(super) fn rotate_if_due(&mut self) -> Result<bool> {
        let Some(tag) = self.due()? else { return Ok(false) };
        let rotated = self.rotate_as(tag);
        self.excuse_if_given_up(rotated)?;
        Ok(true)
    }

    /// Finishes a rotation that was interrupted. Whoever takes the lock does this first.
    pub(super) fn resume_rotation(&mut self) -> Result<()> {
        let Some(rotation) = self.store.rotation(&self.ledger)? else { return Ok(()) };
        let finished = self.finish_rotation(rotation);
        self.excuse_if_given_up(finished)
    }

    /// A failure that leaves no rotation half done must not hold reports, so it is only recorded.
    fn excuse_if_given_up(&self, result: Result<()>) -> Result<()> {
        match result {
            Err(error) if self.store.rotation(&self.ledger)?.is_none() => {
                tracing::warn!(path = %self.target.path, code = %error.code, "not rotated");
                self.record_event(EventKind::TargetRotateFailed, Some(error.reason()), None)
            }
            result => result,
        }
    }

    /// The style of new entries after the text with these `edges`. A file that a rotation has
    /// emptied goes on with the line ends that it had.
    pub(super) fn style_after(&self, edges: &Edges) -> Result<Style> {
        let style = |edges: &Edges| {
            edges.style(self.target.encoding, self.target.newline).with_layout(self.target.layout())
        };
        if edges.end() <= MAX_BOM_LEN
            && let Some(ledger) = self.last_rotated()?
            && let history = (History { store: self.store, ledger: &ledger })
            && let Ok(earlier) = Edges::read(ledger.mark(), |range| history.read(range))
        {
            return Ok(style(&earlier));
        }
        Ok(style(edges))
    }

    /// The ledger of the newest rotated file.
    pub(super) fn last_rotated(&self) -> Result<Option<Ledger>> {
        match self.protocol.rotated_targets(self.target)?.pop() {
            Some(rotated) => Ok(self.store.ledger(&rotated.path)?),
            None => Ok(None),
        }
    }

    fn due(&self) -> Result<Option<RotationTag>> {
        Ok(match self.target.rotate {
            Some(Rotate::Size(size)) => (self.ledger.mark() >= size.get()).then(|| self.today()),
            Some(Rotate::Monthly) => {
                let last = self.store.last_report_time(&self.ledger)?;
                last.map(|at| self.day(at).month()).filter(|month| *month < self.today().month())
            }
            _ => None,
        })
    }

    fn today(&self) -> RotationTag {
        self.day(fault::system_time().into())
    }

    fn day(&self, at: Timestamp) -> RotationTag {
        RotationTag::day(at, self.target.time_zone.as_ref().map_or(0, |zone| zone.offset_at(at)))
    }

    fn rotate_as(&mut self, tag: RotationTag) -> Result<()> {
        let file = self.open_or_create()?;
        // Tried first, since an append-only file would be copied for nothing.
        Mender::open(&file, self.lock).map_err(|error| {
            let hint = "make it writable (`chattr -a` if it is append-only), then try again";
            Error::from(error).with_hint(hint)
        })?;
        let mut prefix = self.check(&file, Depth::Full)?;
        self.settle_for_good(&file, &mut prefix)?;
        self.check_encoding(&file)?;
        self.requeue_lost(&file)?;
        if self.ledger.mark() == self.bom_len(&file)? {
            return Ok(());
        }
        self.require_whole(self.heal_store()?)?;

        // Step 1: say which name is ours, before there is any text under it.
        let rotation = Rotation { name: self.free_name(tag)?, cutting: false };
        self.store.set_rotation(&self.ledger, Some(&rotation))?;
        self.protocol.sync(())?.into_inner();
        fault::step("rotate.begun");
        self.finish_rotation(rotation)
    }

    fn free_name(&self, mut tag: RotationTag) -> Result<String> {
        let config = self.open.config()?;
        loop {
            let name = tag.name_for(self.target.path.file_name().unwrap_or_default());
            let path = self.target.path.with_file_name(&name);
            let is_taken = path.symlink_metadata().is_ok()
                || self.store.knows_path(&path)?
                || config.target(path.as_str()).is_ok();
            if !is_taken {
                return Ok(name);
            }
            tag = tag.next();
        }
    }

    /// Steps 2 to 4. After a failure before the cut, the rotation is given up.
    fn finish_rotation(&mut self, mut rotation: Rotation) -> Result<()> {
        let rotated = self.target.rotated(&self.target.path.with_file_name(&rotation.name))?;
        if !self.was_cut(&rotation)?
            && let Err(error) = self.copy_and_cut(&rotated, &mut rotation)
        {
            if !self.was_cut(&rotation)? {
                self.give_up(&rotated, rotation)?;
            }
            return Err(error.or_hint(|| {
                "check the folder's permissions and its free space, then try again".into()
            }));
        }
        self.adopt_end_of(&rotated)?;
        let file = ReportFile::create(&self.target.path)?;
        file.sync()?;
        fault::step("rotate.emptied");

        // Step 4: the ledger goes with the text. If this is lost, the next call comes here again.
        // A token that cannot be left matters only to a restore, which has the rotated file then.
        let _ = self.leave_token();
        self.ledger = self.store.end_rotation(&self.ledger, &self.target.path, &rotated.path)?;
        self.appended = None;
        self.protocol.sync(())?.into_inner();
        fault::step("rotate.ended");
        let mut prefix = self.check(&file, Depth::Quick)?;
        self.settle(&file, &mut prefix).map(drop)
    }

    fn copy_and_cut(&mut self, rotated: &Target, rotation: &mut Rotation) -> Result<()> {
        let file = self.open()?;
        let mender = Mender::open(&file, self.lock)?;
        for round in 0..=CATCH_UPS {
            let mut prefix = self.check(&file, Depth::Quick)?;
            if round > 0 && prefix.stamp.size() == self.ledger.mark() {
                break;
            }
            // Step 2: a synced copy, and a synced note that the cut may come.
            self.settle_for_good(&file, &mut prefix)?;
            self.copy_history(rotated)?;
            fault::step("rotate.copied");
            rotation.cutting = true;
            self.store.set_rotation(&self.ledger, Some(rotation))?;
            self.protocol.sync(())?.into_inner();
            fault::step("rotate.flagged");
        }

        // Step 3: cut in place, which keeps the mode and a running agent's read-only mount.
        let (bom, history) = (self.bom_len(&file)?, self.check(&file, Depth::Quick)?.edges);
        let copy = ReportFile::open(&rotated.path)?;
        let (copier, mut copied) = (Mender::open(&copy, self.lock)?, history.end());
        for _ in 0..CUT_ATTEMPTS {
            let stamp = file.stamp()?;
            file.check(&history)?;
            copier.write(&file.read(copied..stamp.size())?)?;
            copied = stamp.size();
            match mender.cut(stamp, bom) {
                Err(error) if matches!(error.kind, ErrorKind::Changed) => {}
                cut => return Ok(cut?),
            }
        }
        Err(self.kept_changing())
    }

    /// Whether the destination has been emptied. It may have gained text since, but one that still
    /// has an entry of the history was edited instead. This records no damage.
    fn was_cut(&self, rotation: &Rotation) -> Result<bool> {
        if !rotation.cutting {
            return Ok(false);
        }
        let file = match ReportFile::open(&self.target.path).map_err(Error::from) {
            Err(error) if error.is_changed_text() => return Ok(true),
            opened => opened?,
        };
        let stamp = file.stamp()?;
        match self.compare(&file, stamp, Depth::Full) {
            Ok(_) => return Ok(false),
            Err(error) if error.is_changed_text() => {}
            Err(error) => return Err(error),
        }
        let source = FileSource::plain(&file);
        for entry in EntryReader::new(&source, 0..stamp.size(), self.target.encoding) {
            if self.store.knows(&entry?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The length of the byte order mark, which stays, since editors go by it.
    fn bom_len(&self, file: &ReportFile) -> Result<u64> {
        let head = file.read(0..self.ledger.mark().min(MAX_BOM_LEN))?;
        Ok(match head[..] {
            [0xEF, 0xBB, 0xBF] => 3,
            [0xFF, 0xFE, ..] => 2,
            _ => 0,
        })
    }
}
