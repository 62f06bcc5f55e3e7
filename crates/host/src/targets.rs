//! The operator's changes to the allowlist.

use tsuiki_core::{DestinationError, Reason};

use crate::config::Draft;
use crate::home::real_path;
use crate::recover::is_unused;
use crate::reply::TargetReply;
use crate::request::AddTarget;
use crate::tasks::{label, warning};
use crate::{Code, Error, Host, Result, Target};

impl Host {
    /// Puts a file on the allowlist, or merges settings into its listing.
    ///
    /// A file with no history is created if missing and adopted as it is. One that has a history
    /// is only checked against it, so this never hides damage.
    pub fn add_target(&self, request: &AddTarget) -> Result<TargetReply> {
        let home = self.home();
        let path = real_path(request.path.as_ref())?;
        let unlisted =
            Target::unlisted(path.as_str()).map_err(|refusal| home.not_allowed(&refusal))?;
        if home.owns(&path) {
            let message = format!("{path} is one of tsuiki's own files");
            return Err(Error::new(
                Reason::TargetNotAllowed,
                message,
                "choose a file outside the home",
            ));
        }
        let mut draft = Draft::begin(home)?;
        for session in &request.sessions {
            label("session", Some(session))?;
            if let Ok(own) = draft.before.destinations.resolve(None, Some(session))
                && own != unlisted.path
            {
                let (session, target) = (session.clone(), unlisted.path);
                let hint = format!(
                    "a session has one destination; first take it out of {}",
                    home.config()
                );
                return Err(Error::new(
                    Code::ConfigInvalid,
                    DestinationError::WrongSession { session, own, target },
                    hint,
                ));
            }
        }
        draft.add(&unlisted, request);
        let target = draft.check()?.target(path.as_str()).cloned().unwrap_or(unlisted);

        let store = self.store()?;
        let trouble = self.visit(&store, &target, |visit| visit.adopt()).err();
        if let Some(error) = &trouble
            && error.reason() != Reason::LockTimeout
            && is_unused(&store, &target)?
        {
            let hint =
                "choose a plain file that you may read, with one name and no link in its place";
            return Err(Error { hint: hint.into(), ..error.clone() });
        }
        store.sync()?;
        let mut warnings = Vec::from_iter(trouble.as_ref().map(warning));
        let built_in = home.built_in_target();
        if draft.before.source.is_none() && path != built_in && built_in.exists() {
            let keep = home.command(&["target", "add", built_in.as_str()]);
            warnings.push(format!("{built_in} is no longer allowed; {keep} lists it again"));
        }
        draft.save()?;
        if trouble.is_none() {
            warnings.extend(self.flush_one(&store, Some(&path))?.warnings);
        }
        Ok(TargetReply { target, warnings })
    }

    /// The allowlist, with each file that has no history yet created and adopted, as far as that
    /// can be done. A file must exist before a read-only mount can protect it.
    pub fn prepare_targets(&self) -> Result<Vec<Target>> {
        let (config, store) = (self.config()?, self.store()?);
        for target in &config.targets {
            // Its own tasks will hear of any trouble.
            let _ = self.take_on(&store, target);
        }
        Ok(config.targets.clone())
    }

    /// Takes a file off the allowlist. Its history stays in the store.
    pub fn remove_target(&self, path: &str) -> Result<TargetReply> {
        let mut draft = Draft::begin(self.home())?;
        let target = self.operator_target(path)?;
        draft.remove(&target);
        draft.save()?;
        let mut warnings = Vec::new();
        if self.store()?.waiting_targets()?.contains(&Some(target.file())) {
            let hint = self.home().hint(Some(Reason::TargetNotAllowed), Some(&target.path));
            warnings.push(format!("reports are still held for {}; {hint}", target.path));
        }
        Ok(TargetReply { target, warnings })
    }
}
