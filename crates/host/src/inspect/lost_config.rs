//! Saying that the config was deleted or emptied.

use tsuiki_core::Reason;

use super::Verdict;
use crate::home::{Config, Target};
use crate::protocol::Protocol;
use crate::{Error, Result};

/// A failed verdict for each file that was lost from the allowlist with the config.
pub(crate) fn lost_with_config(protocol: &Protocol<'_>, config: &Config) -> Result<Vec<Verdict>> {
    let home = protocol.home();
    let cause = if config.source.is_some() { "lists no file" } else { "is missing" };
    let mut verdicts = Vec::new();
    for path in protocol.lost_targets(config)? {
        // A path of another system, in a home that was copied from there, can be neither listed
        // nor removed.
        let Ok(target) = Target::unlisted(path.as_str()) else { continue };
        let message = format!("{} {cause}, so {path} is no longer checked", home.config());
        let hint = format!(
            "put the config back; or run {} to list the file again, or {} to let it go",
            home.command(&["target", "add", path.as_str()]),
            home.command(&["target", "remove", path.as_str()]),
        );
        let error = Error::new(Reason::TargetNotAllowed, message, hint);
        verdicts.push(Verdict::sound(&target).after(Err(error))?);
    }
    Ok(verdicts)
}
