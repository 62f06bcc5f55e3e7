//! The folder that holds the config, the store, locks and quarantined text.

pub(crate) mod backup;
mod config;
mod config_edit;
mod default;
pub(crate) mod files;
pub(crate) mod high_water;
mod hints;
mod mask;
mod open;
mod place;
mod progress;
pub(crate) mod relay_id;
mod remote;
mod render;
mod spool;
pub(crate) mod zone;

use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use etcetera::BaseStrategy;
use tsuiki_core::Digest;

pub(crate) use self::config::Config;
pub use self::config::{OnChange, Target, Titles};
pub(crate) use self::config_edit::{ConfigEdit, Settings};
pub use self::mask::Masking;
pub(crate) use self::open::{OpenHome, PooledStore, locked};
pub(crate) use self::progress::Pass;
pub use self::progress::Progress;
use self::remote::RemoteUrl;
pub use self::zone::{UnknownZone, Zone};
use crate::{Code, Error, Result};

const CONFIG: &str = "config.toml";
const STORE: &str = "tsuiki.db";
const HIGH_WATER: &str = "high-water";
const LOCKS: &str = "locks";
const QUARANTINE: &str = "quarantine";
const RELAY_ID: &str = "relay-id";
const RESERVE: &str = "reserve";
const RUNS: &str = "runs";
const SPOOL: &str = "spool";
pub(crate) const BUILT_IN_TARGET: &str = "reports/default.txt";

/// Where tsuiki keeps its own files.
#[derive(Debug, Clone)]
pub struct Home {
    path: Utf8PathBuf,
    /// The server that takes the place of the store.
    remote: Option<RemoteUrl>,
}

impl Home {
    /// The folder in which hooks note each conversation's request, which a redaction must reach.
    #[doc(hidden)]
    pub const TURNS: &str = "turns";

    /// `folder`, else `TSUIKI_HOME`, else `tsuiki` in the user's data folder: on Windows the local
    /// one. Creates nothing.
    ///
    /// It is never searched for from the working directory, where an agent or a cloned repository
    /// could plant an allowlist.
    pub fn locate(folder: Option<&Utf8Path>) -> Result<Self> {
        let hint = "name a folder with --home DIR or TSUIKI_HOME";
        let folder = match (folder, std::env::var_os("TSUIKI_HOME")) {
            (Some(folder), _) => folder.into(),
            (None, Some(folder)) if !folder.is_empty() => folder.into(),
            (None, _) => match etcetera::choose_base_strategy() {
                Ok(folders) => default::folder(&folders)?,
                Err(error) => return Err(Error::invalid(&error, hint).caused_by(error)),
            },
        };
        let folder = Utf8PathBuf::try_from(folder)
            .map_err(|error| Error::invalid(&error, hint).caused_by(error))?;
        Ok(Self { path: real_path(&folder)?, remote: RemoteUrl::implied() })
    }

    /// [`Home::locate`] for a caller that only reads. [`Code::HomeNotFound`] if `folder` or
    /// `TSUIKI_HOME` names a folder that is not there, since a typo would read as an empty home.
    #[doc(hidden)]
    pub fn locate_existing(folder: Option<&Utf8Path>) -> Result<Self> {
        let home = Self::locate(folder)?;
        if home.has_remote() {
            // A worker needs no home until it has something to spool.
            return Ok(home);
        }
        let is_named =
            folder.is_some() || std::env::var_os("TSUIKI_HOME").is_some_and(|it| !it.is_empty());
        match fs::read_dir(&home.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && is_named => {
                Err(home.not_found())
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Error::io(format_args!("read the home {}", home.path), &error))
            }
            _ => Ok(home),
        }
    }

    pub(crate) fn not_found(&self) -> Error {
        let add = self.command(&["target", "add", "PATH"]);
        let hint = format!("check --home and TSUIKI_HOME, or start a home there with {add}");
        Error::new(Code::HomeNotFound, format!("there is no home at {}", self.path), hint)
    }

    /// Whether the home has a store, as it does from its first use on.
    #[doc(hidden)]
    pub fn has_store(&self) -> bool {
        // If that cannot be told, opening the store will say why.
        self.store().try_exists().unwrap_or(true)
    }

    /// The folder, absolute and with links resolved.
    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    /// The allowlist as it is now. This does not open the store.
    ///
    /// With a remote set, it is empty unless a relay has run here.
    pub fn targets(&self) -> Result<Vec<Target>> {
        if self.is_worker() {
            return Ok(Vec::new());
        }
        Ok(Config::parse(self, self.read_config()?)?.targets)
    }

    /// The destination of a task with this target and session, if the config gives it one.
    #[doc(hidden)]
    pub fn destination(&self, target: Option<&str>, session: Option<&str>) -> Option<Target> {
        if self.has_remote() {
            // The destination is a relay's, which may be on another machine.
            return None;
        }
        let config = Config::parse(self, self.read_config().ok()?).ok()?;
        config.resolve(target, session).ok().cloned()
    }

    /// Whether a command finds this home without `--home`.
    pub(crate) fn is_implied(&self) -> bool {
        Self::locate(None).is_ok_and(|implied| implied.path == self.path)
    }

    pub(crate) fn config(&self) -> Utf8PathBuf {
        self.path.join(CONFIG)
    }

    /// The bytes of the config, or `None` if there is none.
    pub(crate) fn read_config(&self) -> Result<Option<Vec<u8>>> {
        let path = self.config();
        match fs::read(&path) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
            Err(error) => Err(Error::io(format_args!("read {path}"), &error)),
        }
    }

    pub(crate) fn store(&self) -> Utf8PathBuf {
        self.path.join(STORE)
    }

    /// The only destination while there is no config.
    pub(crate) fn built_in_target(&self) -> Utf8PathBuf {
        let mut path = self.path.clone();
        path.extend(BUILT_IN_TARGET.split('/'));
        path
    }

    /// This home's folder in the user's state folder. It holds what must survive when the home is
    /// lost, full or put back from a backup. It need not exist.
    pub(crate) fn annex(&self) -> Option<Utf8PathBuf> {
        let folders = etcetera::choose_base_strategy().ok()?;
        let state = folders.state_dir().unwrap_or_else(|| folders.cache_dir());
        let name = &Digest::of(self.path.as_str().as_bytes()).to_string()[..16];
        Some(Utf8PathBuf::try_from(state).ok()?.join("tsuiki-annex").join(name))
    }

    pub(crate) fn high_water(&self) -> Utf8PathBuf {
        self.path.join(HIGH_WATER)
    }

    pub(crate) fn locks(&self) -> Utf8PathBuf {
        self.path.join(LOCKS)
    }

    /// The side file whose lock stands for `file`.
    pub(crate) fn lock(&self, file: &Utf8Path) -> Utf8PathBuf {
        self.locks().join(&Digest::of(file.as_str().as_bytes()).to_string()[..32])
    }

    pub(crate) fn quarantine(&self) -> Utf8PathBuf {
        self.path.join(QUARANTINE)
    }

    /// Whether `file` is one of tsuiki's own, in any case of letters.
    pub(crate) fn owns(&self, file: &Utf8Path) -> bool {
        let lower = |path: &Utf8Path| Utf8PathBuf::from(path.as_str().to_lowercase());
        let file = lower(file);
        let first = file.strip_prefix(lower(&self.path)).ok().and_then(|rest| rest.iter().next());
        first.is_some_and(|name| {
            [HIGH_WATER, LOCKS, QUARANTINE, RELAY_ID, RESERVE, SPOOL].contains(&name)
                || name.starts_with(CONFIG)
                || name.starts_with(STORE)
        })
    }

    /// Sets aside room enough to record a few outcomes once the disk is full.
    pub(crate) fn keep_reserve(&self) {
        let path = self.path.join(RESERVE);
        // The content is digests, which a file system that compresses cannot shrink.
        let noise = (0..6144_u32).flat_map(|number| Digest::of(&number.to_le_bytes()).0);
        if !path.exists() && fs::write(&path, Vec::from_iter(noise)).is_err() {
            self.release_reserve();
        }
    }

    /// Gives that room back, and returns whether there was any.
    pub(crate) fn release_reserve(&self) -> bool {
        fs::remove_file(self.path.join(RESERVE)).is_ok()
    }
}

/// `path` made absolute, with the links in the part of it that exists resolved.
pub fn real_path(path: &Utf8Path) -> Result<Utf8PathBuf> {
    let resolve = || {
        let absolute = std::path::absolute(path)?;
        let real = absolute.ancestors().find_map(|part| {
            let mut real = dunce::canonicalize(part).ok()?;
            real.extend(absolute.strip_prefix(part).ok()?);
            Some(real)
        });
        Utf8PathBuf::try_from(real.unwrap_or(absolute)).map_err(|error| error.into_io_error())
    };
    resolve().map_err(|error| Error::io(format_args!("resolve {path:?}"), &error))
}

/// Closes `path` to other users. On Windows nothing is changed: the home inherits its access rules,
/// which in a user's profile admit that user only.
pub(crate) fn keep_private(path: &Utf8Path) -> io::Result<()> {
    cfg_select! {
        unix => {
            let mode = if path.is_dir() { 0o700 } else { 0o600 };
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
        }
        _ => path.metadata().map(drop),
    }
}
