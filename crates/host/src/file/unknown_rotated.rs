//! Recognising rotated files that the store does not know, as after the loss of a home.

use tsuiki_core::Timestamp;

use super::disk::Disk;
use super::open::with_lock;
use super::rotated::{DatedSibling, dated_siblings};
use crate::context::Context;
use crate::home::Target;
use crate::{Error, Result};

/// Registers as a rotated file each dated file beside `targets` that has an entry and that the
/// store does not know. Returns an error for each that could not be registered.
pub(super) fn find_rotated(cx: &Context<'_>, targets: &[Target]) -> Vec<Error> {
    let siblings = dated_siblings(&Vec::from_iter(targets.iter().map(Target::file)));
    let mut troubles: Vec<_> =
        siblings.iter().filter_map(|it| take_as_rotated(cx, it).err()).collect();
    troubles.dedup();
    troubles
}

fn take_as_rotated(cx: &Context<'_>, DatedSibling { path, origin }: &DatedSibling) -> Result<()> {
    if cx.store().paths().knows(path)? {
        return Ok(());
    }
    let target = cx.open_home().target(origin.as_str())?;
    // The lock waits out a rotation that is still writing its dated file.
    with_lock(cx, &target, |_| {
        if let Ok(written) = path.metadata().and_then(|it| it.modified())
            && has_an_entry(&target.rotated(path)?).unwrap_or(false)
        {
            cx.store().paths().add_rotated(origin, path, Timestamp::from(written))?;
        }
        Ok(())
    })
}

fn has_an_entry(target: &Target) -> Result<bool> {
    let disk = Disk::open(&target.path, target.encoding)?;
    Ok(disk.text().entries().next().transpose()?.is_some())
}
