//! Following files that were moved.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tsuiki_store::internal::Move;

use crate::file::{flush, moved};
use crate::handle::Host;
use crate::home::files::save_config;
use crate::home::{ConfigEdit, real_path};
use crate::message::report::Flushed;
use crate::{Error, Result};

/// Follows a file or a folder that was moved.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct MoveTarget {
    /// Where it was. In JSON it is `old`.
    #[serde(rename = "old")]
    pub from: String,
    /// Where it is now. In JSON it is `new`.
    #[serde(rename = "new")]
    pub to: String,
    /// The caller knows the files by other signs, so one that has changed since is followed too.
    #[doc(hidden)]
    #[serde(skip)]
    pub even_if_changed: bool,
}

impl MoveTarget {
    /// What was at `from` is now at `to`.
    pub fn new(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self { from: from.into(), to: to.into(), even_if_changed: false }
    }
}

/// What `target move` did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Moved {
    /// The destinations that were followed.
    pub moved: Vec<MovedFile>,
    /// The delivery that followed. In JSON its fields stand beside the others.
    #[serde(flatten)]
    pub delivery: Flushed,
}

/// A destination that was followed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct MovedFile {
    /// Where it was. In JSON it is `old`.
    #[serde(rename = "old")]
    pub from: Utf8PathBuf,
    /// Where it is now. In JSON it is `new`.
    #[serde(rename = "new")]
    pub to: Utf8PathBuf,
}

impl Host {
    /// Follows a file, or all the files in a folder, to where they were moved. Their settings,
    /// history, tasks, held reports and rotated files go with them. It moves no file itself.
    /// If this is interrupted, reports stay held until it is called again.
    pub fn move_target(&self, request: &MoveTarget) -> Result<Moved> {
        let cx = self.context()?;
        // What waits in the spool may name an old path, which must still be allowed for that.
        self.take_in();
        let mut edit = ConfigEdit::begin(self.home())?;
        let (from, to) = (old_path(&request.from, &edit)?, real_path(request.to.as_ref())?);
        let mut moves = Vec::new();
        for target in edit.before.targets.clone() {
            let Some(new) = rebased(&target.path, &from, &to) else { continue };
            let new = self.new_target(new.as_str())?.file();
            if edit.before.target(new.as_str()).is_ok() {
                let message = format!("{new} is on the allowlist already");
                return Err(Error::invalid(message, "name a path that is not a destination yet"));
            }
            edit.rename(&target, &new);
            moves.push(Move { from: target.file(), to: new });
        }
        if moves.is_empty() {
            let hint =
                format!("{} shows the allowed files", self.home().command(&["target", "list"]));
            return Err(Error::invalid(format!("no allowed file is at or under {from}"), hint));
        }
        edit.check()?;
        let locate = |rotated: &Utf8Path, with: &Move| {
            // A file that moved alone may have been followed by its rotated files, or not.
            let beside = with.to.with_file_name(rotated.file_name()?);
            rebased(rotated, &from, &to)
                .or((!rotated.exists() && beside.exists()).then_some(beside))
        };
        moved::follow(&cx, &moves, !request.even_if_changed, locate)?.into_inner();
        save_config(self.home(), edit)?;
        let delivery = Flushed::new(flush::flush_all(&cx)?, self.home());
        let moved = moves.into_iter().map(|Move { from, to }| MovedFile { from, to }).collect();
        Ok(Moved { moved, delivery })
    }
}

/// The old path as the config spells it. A link may have been left in its place.
fn old_path(path: &str, edit: &ConfigEdit<'_>) -> Result<Utf8PathBuf> {
    match camino::absolute_utf8(path) {
        Ok(plain) if edit.before.targets.iter().any(|it| it.path.starts_with(&plain)) => Ok(plain),
        _ => real_path(path.as_ref()),
    }
}

/// Where `path` is once `from` has become `to`, if it is at or under `from`.
fn rebased(path: &Utf8Path, from: &Utf8Path, to: &Utf8Path) -> Option<Utf8PathBuf> {
    let mut new = to.to_owned();
    new.extend(path.strip_prefix(from).ok()?);
    Some(new)
}
