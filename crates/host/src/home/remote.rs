//! The server that a home's calls go to, if they go to one.

use std::ffi::OsStr;
use std::fmt;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use camino::Utf8PathBuf;

use super::{Home, RELAY_ID};
use crate::{Code, Error, Result};

const VARIABLE: &str = "TSUIKI_REMOTE";
/// The same, under a name that Gemini CLI passes on even where it drops all others, as in CI.
const GEMINI_VARIABLE: &str = "GEMINI_CLI_TSUIKI_REMOTE";

/// The value of `--remote`.
static OPTION: OnceLock<String> = OnceLock::new();
/// Whether `--needs-remote` was given.
static IS_NEEDED: AtomicBool = AtomicBool::new(false);

/// A URL as it was given. It is parsed only when needed, so that a hook still guards the files,
/// and spools its report, while the URL is mistyped.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum RemoteUrl {
    Given(String),
    /// There is a server, and the agent tool has not passed on the variable that names it.
    Dropped,
}

impl RemoteUrl {
    /// `--remote`, else `TSUIKI_REMOTE`.
    pub(super) fn implied() -> Option<Self> {
        OPTION.get().map_or_else(Self::from_variable, |url| Self::new(url))
    }

    fn from_variable() -> Option<Self> {
        match [VARIABLE, GEMINI_VARIABLE].into_iter().find_map(std::env::var_os) {
            Some(url) => Self::new(&url.to_string_lossy()),
            None => IS_NEEDED.load(Ordering::Relaxed).then_some(Self::Dropped),
        }
    }

    /// A blank one stands for none.
    fn new(url: &str) -> Option<Self> {
        (!url.trim().is_empty()).then(|| Self::Given(url.to_owned()))
    }
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for RemoteUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RemoteUrl")
    }
}

/// What may be said of a remote without giving away its password.
struct Server {
    database: String,
    url: String,
    is_revealed_by: Box<VariableTest>,
}

/// Whether the environment variable with this name and value holds the password.
type VariableTest = dyn Fn(&OsStr, &OsStr) -> bool;

impl Home {
    /// Has `url` stand in for `TSUIKI_REMOTE` in this process.
    #[doc(hidden)]
    pub fn set_remote_option(url: String) {
        OPTION.get_or_init(|| url);
    }

    /// Has this process take an unset `TSUIKI_REMOTE` for one that was dropped on the way here. Its
    /// reports then wait in the spool for a server, and none goes to a file of this machine.
    #[doc(hidden)]
    pub fn expect_remote() {
        IS_NEEDED.store(true, Ordering::Relaxed);
    }

    /// Whether calls go to a server.
    #[doc(hidden)]
    pub fn has_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// This home with the server at `url`, or with none if that is blank.
    pub(crate) fn with_remote(self, url: &str) -> Self {
        Self { remote: RemoteUrl::new(url), ..self }
    }

    /// The file that a relay is known by.
    pub(crate) fn relay_id(&self) -> Utf8PathBuf {
        self.path.join(RELAY_ID)
    }

    /// Whether the report files are out of reach: there is a remote, and no relay has run here.
    #[doc(hidden)]
    pub fn is_worker(&self) -> bool {
        self.has_remote() && !self.relay_id().exists()
    }

    /// Fails on a worker.
    #[doc(hidden)]
    pub fn require_files(&self) -> Result<()> {
        if self.is_worker() { Err(Self::needs_files()) } else { Ok(()) }
    }

    pub(crate) fn needs_files() -> Error {
        Error::new(
            Code::NeedsFiles,
            "this needs the report files or their store, and a remote is set",
            "run it on the machine that has the files, where `tsuiki relay` runs, with TSUIKI_REMOTE unset or with --remote=",
        )
    }

    /// The remote's URL as it was given, with its password.
    pub(crate) fn remote_url(&self) -> Option<&str> {
        match self.remote.as_ref()? {
            RemoteUrl::Given(url) => Some(url),
            RemoteUrl::Dropped => None,
        }
    }

    /// The remote, if one is set and its URL can be read.
    fn server(&self) -> Option<Server> {
        cfg_select! {
            feature = "remote" => {
                let address = tsuiki_remote::Address::parse(self.remote_url()?).ok()?;
                Some(Server {
                    database: address.database(),
                    url: address.to_string(),
                    is_revealed_by: Box::new(move |name, value| address.is_revealed_by(name, value)),
                })
            }
            _ => None,
        }
    }

    /// The database that reports go to, as the spool notes it. Empty while the URL cannot be used.
    pub(crate) fn remote_database(&self) -> Option<String> {
        if let Some(server) = self.server() {
            return Some(server.database);
        }
        self.has_remote().then(String::new)
    }

    /// Fails unless a spooled report is meant for the place that this home's calls go to.
    /// `database` is the report's server, and `None` stands for the home's own store.
    pub(crate) fn require_same_remote(&self, database: Option<&str>) -> Result<()> {
        let (meant_for, hint) = match (database, self.remote_database().as_deref()) {
            (None, None) | (Some(""), Some(_)) => return Ok(()),
            (Some(theirs), Some(ours)) if theirs == ours => return Ok(()),
            (None, Some(_)) => ("this home's own store".into(), "run `tsuiki --remote= flush`"),
            (Some(theirs), _) => (
                format!("the remote {theirs}"),
                "run `tsuiki flush` with that remote set, or `tsuiki remote resend` with the right one",
            ),
        };
        Err(Error::invalid(format!("it is meant for {}", meant_for.trim_end()), hint))
    }

    /// The option that a command needs to go where this home's calls go, without the password.
    pub(super) fn remote_option(&self) -> Option<String> {
        if self.remote == RemoteUrl::from_variable() {
            return None;
        }
        if let Some(server) = self.server() {
            return Some(format!("--remote={}", server.url));
        }
        (!self.has_remote()).then(|| "--remote=".to_owned())
    }

    /// Gives an agent this home's remote, without the password in any variable.
    #[doc(hidden)]
    pub fn pass_remote_to(&self, command: &mut Command) {
        command.env_remove(VARIABLE).env_remove(GEMINI_VARIABLE);
        if let Some(server) = self.server() {
            for (name, value) in std::env::vars_os() {
                if (server.is_revealed_by)(&name, &value) {
                    command.env_remove(name);
                }
            }
            command.env(VARIABLE, &server.url).env(GEMINI_VARIABLE, &server.url);
        }
    }
}
