//! Opening a host on a PostgreSQL server, and the calls behind `tsuiki remote`.

use camino::Utf8Path;
use serde::Serialize;
use tsuiki_core::Period;
use tsuiki_remote::Client;

use crate::Result;
use crate::handle::Host;
use crate::home::Home;
use crate::message::fields::label;
use crate::spool::{Contents, Listing};

/// What `remote init` left.
#[derive(Debug, Clone, Serialize)]
#[doc(hidden)]
pub struct RemoteSetUp {
    /// The URL, without its password.
    pub remote: String,
    /// The schema's version.
    pub version: i32,
    /// Whether there was no schema before.
    pub created: bool,
    /// How long a delivered body stays on the server.
    pub keep: Option<Period>,
}

/// The sessions that a role is confined to. With none, it is not confined.
#[derive(Debug, Clone, Serialize)]
#[doc(hidden)]
pub struct Binding {
    pub role: String,
    pub sessions: Vec<String>,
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

#[doc(hidden)]
impl Host {
    /// Makes or upgrades the schema and its two roles. It is safe to repeat.
    pub fn init_remote(&self, keep: Option<Period>) -> Result<RemoteSetUp> {
        let client = Client::new(self.home().require_address()?);
        let done = client.init(keep.map(Period::duration))?;
        let (remote, keep) = (client.address().to_string(), done.keep.try_into().ok());
        Ok(RemoteSetUp { remote, version: done.version, created: done.created, keep })
    }

    /// Replaces a role's binding.
    pub fn bind_role(&self, binding: &Binding) -> Result<()> {
        for session in &binding.sessions {
            label("session", Some(session))?;
        }
        Ok(Client::new(self.home().require_address()?).bind(&binding.role, &binding.sessions)?)
    }

    /// Makes the spooled reports that were meant for other servers this one's.
    pub fn readdress_spool(&self) -> Result<()> {
        self.home().require_address()?;
        let home = self.home();
        for listing in Listing::all(home) {
            // `flush` tells of a file that cannot be read.
            if let Ok(Some(mut file)) = listing.lock()
                && let Ok(Some(Contents { report, output })) = file.read()
                && report.remote.is_some()
            {
                // This notes the present remote in it.
                file.write(home, &report, &output)?;
            }
        }
        Ok(())
    }
}
