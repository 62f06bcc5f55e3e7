//! The calls of a host that has a remote. Each gives the replies of its local namesake.

mod admin;
mod complete;
mod landing;
mod redact;
mod replies;
mod status;
mod tasks;

use std::time::Duration;

pub use admin::{Binding, RemoteSetUp};
use camino::Utf8Path;
use tsuiki_core::{Allowlist, PathRules, Period};
use tsuiki_remote::Client;

use super::Host;
use crate::home::Home;
use crate::{Error, Result};

/// How long a call waits for a relay, unless `TSUIKI_REMOTE_WAIT` says otherwise.
const WAIT: Duration = Duration::from_secs(5);

/// A home's server.
#[derive(Debug)]
pub(crate) struct Remote {
    pub(super) client: Client,
    home: Home,
    /// How long a call waits for a relay.
    wait: Duration,
}

impl Host {
    /// As [`Host::open`], for the PostgreSQL server at `url` in place of `TSUIKI_REMOTE`.
    /// With an empty `url` there is no remote, whatever that variable says.
    ///
    /// Tasks and reports then go to that server, and the home only holds the spool. Nothing
    /// connects until the first call.
    pub fn open_remote(folder: Option<&Utf8Path>, url: &str) -> Result<Self> {
        Self::open_home(Home::locate(folder)?.with_remote(url))
    }
}

impl Remote {
    /// `None` if `home` has no remote.
    pub(super) fn of(home: &Home) -> Result<Option<Self>> {
        let Some(address) = home.address()? else { return Ok(None) };
        let wait = match std::env::var("TSUIKI_REMOTE_WAIT").as_deref().map(str::trim) {
            Ok("") | Err(_) => WAIT,
            Ok("0" | "0s") => Duration::ZERO,
            Ok(text) => text.parse::<Period>().map(Period::duration).map_err(|error| {
                Error::invalid(format!("TSUIKI_REMOTE_WAIT: {error}"), "correct it, or unset it")
            })?,
        };
        Ok(Some(Self { client: Client::new(address), home: home.clone(), wait }))
    }

    /// `path` as an allowlist would spell it. Its relay may run on another OS.
    pub(super) fn spelling(&self, path: &str) -> Result<String> {
        let by = |rules| Allowlist::with_rules(rules, [path])?.check(path);
        let spelled = by(PathRules::NATIVE)
            .or_else(|refusal| by(PathRules::Unix).or(by(PathRules::Windows)).map_err(|_| refusal));
        Ok(spelled.map_err(|refusal| self.home.not_allowed(&refusal))?.to_string())
    }

    /// Asks the server about the task `id`. Text that it could not hold names no task.
    fn about_task<T>(
        &self,
        id: &str,
        ask: impl FnOnce() -> Result<Option<T>, tsuiki_remote::Error>,
    ) -> Result<T> {
        let answer = if id.contains('\0') { None } else { ask()? };
        answer.ok_or_else(|| self.home.no_task(id))
    }
}
