//! Keeping the store's list of destinations in step with the allowlist, and with the home.

use camino::Utf8PathBuf;

use crate::Result;
use crate::context::{Context, Durable};
use crate::home::{BUILT_IN_TARGET, Config, Target};

/// The files that the store knows and that were never removed, if `config` was deleted or
/// emptied. A config that lists any file is taken to mean what it says.
pub(crate) fn lost_targets(cx: &Context<'_>, config: &Config) -> Result<Vec<Utf8PathBuf>> {
    if config.source.is_some() && !config.targets.is_empty() {
        return Ok(Vec::new());
    }
    unlisted_targets(cx, config)
}

/// The files that the store knows and that were never removed, but that `config` lacks.
pub(crate) fn unlisted_targets(cx: &Context<'_>, config: &Config) -> Result<Vec<Utf8PathBuf>> {
    let mut known = cx.store().paths().destinations()?;
    known.retain(|path| config.target(path.as_str()).is_err());
    Ok(known)
}

/// Records that the operator wants these files off the allowlist.
pub(crate) fn note_removed(cx: &Context<'_>, paths: &[Utf8PathBuf]) -> Result<Durable<()>> {
    for path in paths {
        cx.store().paths().set_removed(path, true)?;
    }
    cx.sync(())
}

/// Records that a file is on the allowlist, in case it had been removed.
pub(crate) fn note_listed(cx: &Context<'_>, target: &Target) -> Result<()> {
    Ok(cx.store().paths().set_removed(&target.path, false)?)
}

/// A store in format 1 has no record of `target remove`. So the first time that a migrated home has
/// a sound config, the files that the config lacks count as removed. This needs no sync, since
/// after a power loss it is only done again.
pub(crate) fn learn_earlier_removals(cx: &Context<'_>) -> Result<()> {
    if !cx.store().paths().lacks_removals()? {
        return Ok(());
    }
    let Ok(config) = cx.open_home().config() else { return Ok(()) };
    // `target remove` never deletes the config, so without one the files were lost, and not
    // removed.
    if config.source.is_some() {
        for path in unlisted_targets(cx, &config)? {
            cx.store().paths().set_removed(&path, true)?;
        }
    }
    Ok(cx.store().paths().record_removals_known()?)
}

/// Records that the operator wants a new file at a path that an earlier one has left.
pub(crate) fn note_reused(cx: &Context<'_>, target: &Target) -> Result<()> {
    Ok(cx.store().paths().forget_move(&target.path)?)
}

/// After a home with no config was moved or copied, gives its built-in file the history that
/// the store has under the old path.
///
/// tsuiki never makes that file without a history, so one that has none came with the home.
/// Nothing is synced, since the next process would come to the same result.
pub(crate) fn follow_moved_home(cx: &Context<'_>) -> Result<()> {
    let built_in = cx.home().built_in_target();
    let has_folder = built_in.parent().is_some_and(|folder| folder.is_dir());
    if cx.home().config().exists() || !has_folder {
        return Ok(());
    }
    let known = cx.store().paths().destinations()?;
    let alike: Vec<_> = known.iter().filter(|path| path.ends_with(BUILT_IN_TARGET)).collect();
    if let [old] = alike[..]
        && *old != built_in
        && (built_in.exists() || known.len() == 1)
    {
        cx.store().paths().rename(old, &built_in)?;
    }
    Ok(())
}
