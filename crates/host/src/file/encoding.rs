//! Making sure that a file is text in its encoding, so that no append mixes two.

use tsuiki_core::{BLOCK, Encoding, EncodingCheck, Reason, Source, blocks};
use tsuiki_store::internal::Spans;

use super::disk::Disk;
use super::lock::Locked;
use crate::{Error, Result};

/// The encoding that a file which starts with `head` seems to be in, to suggest to a person.
#[doc(hidden)]
pub fn suggest_encoding(head: &[u8]) -> Option<Encoding> {
    let guessed = encoding_rs::Encoding::for_bom(head).map_or_else(
        || {
            let mut detector =
                chardetng::EncodingDetector::new(chardetng::Iso2022JpDetection::Deny);
            detector.feed(head, false);
            detector.guess(None, chardetng::Utf8Detection::Allow)
        },
        |(declared, _)| declared,
    );
    guessed.name().parse().ok()
}

/// Checks the head's encoding, unless that is known. It is unknown at first, after the setting has
/// changed, and after an edit that brought stray bytes.
pub(super) fn check(file: &mut Locked<'_>, disk: &Disk) -> Result<()> {
    if !file.state.is_checked {
        read_as_text(file, disk)?;
        file.set(|state| state.is_checked = true)?;
    }
    Ok(())
}

/// Fails unless the head, with which `disk` starts, is in the configured encoding.
pub(super) fn read_as_text(file: &Locked<'_>, disk: &Disk) -> Result<()> {
    let size = file.state.head.spans.size();
    let mut check = EncodingCheck::new(file.target.encoding);
    let mut pass = file.pass("checking the encoding of", size);
    for block in blocks(0..size) {
        pass.reach(block.start);
        if !check.feed(&disk.read(block.clone())?, block.end == size) {
            return Err(mismatch(file, suggest_encoding(&disk.read(0..size.min(BLOCK))?)));
        }
    }
    Ok(())
}

/// Whether the stored text `spans` is in the configured encoding.
pub(super) fn is_text(file: &Locked<'_>, spans: &Spans) -> Result<bool> {
    let (text, mut check) = (file.stored(spans), EncodingCheck::new(file.target.encoding));
    for block in blocks(0..text.size()) {
        if !check.feed(&text.read(block.clone())?, block.end == text.size()) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn mismatch(file: &Locked<'_>, likely: Option<Encoding>) -> Error {
    let (path, encoding) = (&file.target.path, file.target.encoding);
    let message = format!("{path} is not {encoding} text");
    match likely.filter(|likely| *likely != encoding) {
        Some(likely) => {
            let hint = file.cx.home().encoding_hint(path.as_str(), Some(likely));
            Error::new(
                Reason::EncodingMismatch,
                format!("{message}, and looks like {likely}"),
                hint,
            )
        }
        None => {
            let accept = file.command("accept");
            let hint = format!(
                "convert it to {encoding} or take out its stray bytes, then run {accept}, which also takes it as it is"
            );
            Error::new(Reason::EncodingMismatch, message, hint)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_encoding_that_tsuiki_writes_is_suggested() {
        for text in ["過去の報告です。\n", "表の修正、ソート ①\r\nok\r\n"] {
            for encoding in [Encoding::Utf8, Encoding::ShiftJis, Encoding::Utf16Le] {
                let bytes = [encoding.bom(), &encoding.encode(text)].concat();
                assert_eq!(suggest_encoding(&bytes), Some(encoding));
            }
            assert_eq!(suggest_encoding(&encoding_rs::EUC_JP.encode(text).0.repeat(100)), None);
        }
        assert_eq!(suggest_encoding(b"plain\n"), Some(Encoding::Utf8));
        assert_eq!(suggest_encoding(b"25 \xB0C\n"), None);
    }
}
