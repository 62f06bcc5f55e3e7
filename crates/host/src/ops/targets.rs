//! The operator's changes to the allowlist.

mod messages;

pub use messages::{AddTarget, TargetReply};
use tsuiki_core::{DestinationError, Reason};

use crate::file::reconcile::{Depth, inspect};
use crate::file::{flush, listed, open, rotated};
use crate::handle::Host;
use crate::home::files::save_config;
use crate::home::{Config, ConfigEdit, Target, real_path};
use crate::message::fields::label;
use crate::{Code, Error, Result};

impl Host {
    /// Puts a file on the allowlist, or merges settings into its listing.
    ///
    /// A file with no history is created if missing and adopted as it is. One that has a history
    /// is only checked against it, so this never hides damage.
    pub fn add_target(&self, request: &AddTarget) -> Result<TargetReply> {
        self.home().require_files()?;
        let home = self.home();
        let unlisted = self.new_target(&request.path)?;
        let cx = self.context()?;
        rotated::refuse_rotated(&cx, &unlisted.path)?;
        let mut edit = ConfigEdit::begin(home)?;
        for session in &request.sessions {
            self.check_session(&edit.before, session, &unlisted)?;
        }
        edit.add(&unlisted, &request.settings());
        let target = edit.check()?.target(unlisted.path.as_str()).cloned().unwrap_or(unlisted);

        listed::note_listed(&cx, &target)?;
        listed::note_reused(&cx, &target)?;
        let trouble = open::with_lock(&cx, &target, |file| inspect(file, Depth::Quick)).err();
        if let Some(error) = &trouble
            && error.reason() != Reason::LockTimeout
            && open::is_unused(&cx, &target)?
        {
            return Err(error.clone().with_hint(
                "choose a plain file that you may read, with one name and no link in its place",
            ));
        }
        // The file's text is durable in the store before the config lists it.
        let trouble = cx.sync(trouble)?.into_inner();
        let mut warnings = Vec::from_iter(trouble.as_ref().map(Error::as_warning));
        let mut left_out = listed::lost_targets(&cx, &edit.before)?;
        let built_in = home.built_in_target();
        if edit.before.source.is_none() && built_in.exists() {
            left_out.push(built_in);
        }
        for path in left_out.iter().filter(|path| **path != *target.path) {
            let keep = home.command(&["target", "add", path.as_str()]);
            warnings.push(format!("{path} is no longer allowed; {keep} lists it again"));
        }
        let before = edit.before.target(target.path.as_str());
        if target.git
            && before.is_ok_and(|it| {
                it.git && (it.edits, it.encoding) != (target.edits, target.encoding)
            })
        {
            let setup = home.command(&["setup", "git"]);
            warnings.push(format!(
                "git's checks keep the old setting until {setup} is run in its repository"
            ));
        }
        warnings.extend(home.file_system_warning());
        warnings.extend(target.file_system_warning());
        save_config(home, edit)?;
        if trouble.is_none() {
            warnings
                .extend(flush::flush(&cx, &target.path)?.troubles.iter().map(Error::as_warning));
        }
        Ok(TargetReply { target, warnings })
    }

    /// The allowlist, with each file that has no history yet created and adopted, as far as that
    /// can be done. A file must exist before a read-only mount can protect it.
    pub fn prepare_targets(&self) -> Result<Vec<Target>> {
        if self.home().is_worker() {
            return Ok(Vec::new());
        }
        let config = self.open.config()?;
        let cx = self.context()?;
        for target in &config.targets {
            // A failure is left for that file's next delivery to report.
            let _ = self.adopt_if_new(&cx, target);
        }
        Ok(config.targets.clone())
    }

    /// Each of `targets`, after those of its rotated files that are not pruned.
    #[doc(hidden)]
    pub fn with_rotated(&self, targets: &[Target]) -> Result<Vec<Target>> {
        rotated::with_rotated(&self.context()?, targets)
    }

    /// Takes a file off the allowlist. Its history stays in the store.
    pub fn remove_target(&self, path: &str) -> Result<TargetReply> {
        let cx = self.context()?;
        let mut edit = ConfigEdit::begin(self.home())?;
        let lost = listed::lost_targets(&cx, &edit.before)?;
        let target = match self.open.operator_target(path) {
            Ok(target) => target,
            Err(error) => {
                // A file that was lost with the config is let go by the store alone.
                let path = real_path(path.as_ref())?;
                let target = Target::unlisted(path.as_str()).ok().filter(|_| lost.contains(&path));
                target.ok_or(error)?
            }
        };
        let mut removed = vec![target.file()];
        if lost.is_empty() {
            // Files that were taken out by hand must not seem lost once the last one goes.
            removed.extend(listed::unlisted_targets(&cx, &edit.before)?);
        }
        listed::note_removed(&cx, &removed)?.into_inner();
        if !lost.contains(&target.file()) {
            edit.remove(&target);
            save_config(self.home(), edit)?;
        }
        let mut warnings = Vec::new();
        if cx.store().pending().targets()?.contains(&Some(target.file())) {
            let hint = self.home().hint(Some(Reason::TargetNotAllowed), Some(&target.path));
            warnings.push(format!("reports are still held for {}; {hint}", target.path));
        }
        Ok(TargetReply { target, warnings })
    }

    /// Fails unless `session` may report to `target`.
    fn check_session(&self, config: &Config, session: &str, target: &Target) -> Result<()> {
        label("session", Some(session))?;
        match config.destinations.resolve(None, Some(session)) {
            Ok(own) if own != target.path => {
                let (session, target) = (session.to_owned(), target.path.clone());
                let config = self.home().config();
                Err(Error::new(
                    Code::ConfigInvalid,
                    DestinationError::WrongSession { session, own, target },
                    format!("a session has one destination; first take it out of {config}"),
                ))
            }
            _ => Ok(()),
        }
    }
}
