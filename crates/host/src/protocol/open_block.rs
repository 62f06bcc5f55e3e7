//! Finding a fence or comment that earlier text in a Markdown file left open.

use tsuiki_append::ReportFile;
use tsuiki_core::{Layout, OpenBlock, Style};

use super::LockedTarget;
use crate::Result;

/// The most of a file that is parsed to find one.
const LOOK_BACK: u64 = 4 << 20;

impl LockedTarget<'_> {
    /// What would swallow an entry in `style` that followed the confirmed text of `file`.
    pub(super) fn open_block(&self, file: &ReportFile, style: Style) -> Result<Option<OpenBlock>> {
        let end = self.ledger.mark();
        if style.layout != Layout::Markdown || end == 0 {
            return Ok(None);
        }
        // An entry leaves nothing open, so most deliveries read nothing here.
        let last = self.store.segments(&self.ledger, end - 1)?.next().transpose()?;
        if last.and_then(|it| it.entry).is_some_and(|(_, it)| it.layout == Layout::Markdown) {
            return Ok(None);
        }
        let start = end.saturating_sub(LOOK_BACK).next_multiple_of(style.encoding.unit() as u64);
        let bytes = file.read(start..end)?;
        let (Ok(text) | Err(text)) = style.encoding.decode(&bytes);
        Ok(OpenBlock::at_end_of(&text, start == 0))
    }
}
