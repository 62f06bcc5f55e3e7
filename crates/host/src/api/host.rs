//! The handle.

use std::fmt;
use std::sync::OnceLock;

use camino::Utf8Path;

use super::spool::{ReadOutput, mention_spool};
use crate::Result;
use crate::group::GroupCommit;
use crate::home::{Home, OpenHome, Progress};
use crate::protocol::{Protocol, create_home};

/// An open home. It may be shared between threads, and any number of processes may have one for
/// the same home. Each call sees the config as it then is.
///
/// Like any SQLite connection, it must be neither used nor dropped in a forked child.
pub struct Host {
    pub(crate) open: OpenHome,
    pub(super) group: GroupCommit,
    pub(super) read_output: OnceLock<ReadOutput>,
}

impl Host {
    /// Opens the home that [`Home::locate`] finds for `folder`, creating it at first use.
    pub fn open(folder: Option<&Utf8Path>) -> Result<Self> {
        let home = Home::locate(folder)?;
        create_home(&home)?;
        let host = Self {
            open: OpenHome::new(home),
            group: GroupCommit::default(),
            read_output: OnceLock::new(),
        };
        host.protocol().map_err(|error| mention_spool(host.home(), error))?;
        Ok(host)
    }

    /// Has `show` called during passes over a whole file.
    #[must_use]
    pub fn with_progress(mut self, show: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        self.open.show_progress = Box::new(show);
        self
    }

    /// The home.
    pub fn home(&self) -> &Home {
        self.open.home()
    }

    /// Closes the connections that no call is using. The next call opens one again.
    #[doc(hidden)]
    pub fn disconnect(&self) {
        self.open.disconnect();
    }

    pub(crate) fn protocol(&self) -> Result<Protocol<'_>> {
        Protocol::begin(&self.open)
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("home", self.home()).finish_non_exhaustive()
    }
}
