//! The handle, and what its calls share.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use camino::Utf8Path;
use tsuiki_store::{ErrorKind, Store};

use crate::config::Config;
use crate::home::real_path;
use crate::inbox::Recent;
use crate::{Error, Home, Result, Target};

/// An open home. It may be shared between threads, and any number of processes may have one for
/// the same home. Each call sees the config as it then is.
///
/// Like any SQLite connection, it must be neither used nor dropped in a forked child.
pub struct Host {
    home: Home,
    config: Mutex<Option<Arc<Config>>>,
    idle: Mutex<Vec<Store>>,
    recent: Mutex<Option<Recent>>,
    progress: Box<dyn Fn(Progress<'_>) + Send + Sync>,
}

/// How far a pass over a file has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being done, as a word to show: "adopting", "verifying" and so on.
    pub stage: &'static str,
    /// The file.
    pub path: &'a Utf8Path,
    /// The bytes done. A pass ends with `done == total`.
    pub done: u64,
    /// The bytes in all.
    pub total: u64,
}

impl Host {
    /// Opens the home that [`Home::locate`] finds for `folder`, creating it at first use.
    pub fn open(folder: Option<&Utf8Path>) -> Result<Self> {
        let home = Home::locate(folder)?;
        home.create()?;
        let host = Self {
            home,
            config: Mutex::default(),
            idle: Mutex::default(),
            recent: Mutex::default(),
            progress: Box::new(|_| ()),
        };
        host.store()?;
        Ok(host)
    }

    /// Has `show` called during passes over a whole file.
    #[must_use]
    pub fn with_progress(self, show: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { progress: Box::new(show), ..self }
    }

    /// The home.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Closes the connections that no call is using. The next call opens one again.
    #[doc(hidden)]
    pub fn disconnect(&self) {
        locked(&self.idle).clear();
    }

    pub(crate) fn config(&self) -> Result<Arc<Config>> {
        let source = self.home.read_config()?;
        let mut cached = locked(&self.config);
        match &*cached {
            Some(config) if config.source == source => Ok(Arc::clone(config)),
            _ => Ok(Arc::clone(cached.insert(Arc::new(Config::parse(&self.home, source)?)))),
        }
    }

    pub(crate) fn recent(&self) -> MutexGuard<'_, Option<Recent>> {
        locked(&self.recent)
    }

    /// The allowed file at exactly `path`.
    pub(crate) fn target(&self, path: &str) -> Result<Target> {
        self.config()?.target(path).cloned().map_err(|refusal| self.home.not_allowed(&refusal))
    }

    /// The allowed file that an operator means by `path`, which may be relative or lead through
    /// links. It chooses no report's destination.
    pub(crate) fn operator_target(&self, path: &str) -> Result<Target> {
        let config = self.config()?;
        let here = camino::absolute_utf8(path).unwrap_or_default();
        // The file itself may have become a link, so that is resolved last.
        let beside = here
            .parent()
            .zip(here.file_name())
            .and_then(|(folder, name)| Some(real_path(folder).ok()?.join(name)));
        let spellings = [Some(here.clone()), beside, real_path(&here).ok()];
        let found = spellings.iter().flatten().find_map(|path| config.target(path.as_str()).ok());
        found.cloned().map_or_else(|| self.target(here.as_str()), Ok)
    }

    /// A connection for this thread alone.
    pub(crate) fn store(&self) -> Result<Lease<'_>> {
        let path = self.home.store();
        let idle = locked(&self.idle).pop();
        let store = match idle.map_or_else(|| Store::open(&path), Ok) {
            Err(error) if error.kind() == ErrorKind::Full && self.home.release_reserve() => {
                Store::open(&path)
            }
            opened => opened,
        };
        Ok(Lease { host: self, store: Some(store.map_err(|error| Error::from(error).at(path))?) })
    }

    /// Starts a pass over `total` bytes of a file.
    pub(crate) fn pass<'a>(
        &'a self,
        stage: &'static str,
        path: &'a Utf8Path,
        total: u64,
    ) -> Pass<'a> {
        Pass { host: self, at: Progress { stage, path, done: 0, total } }
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("home", &self.home).finish_non_exhaustive()
    }
}

/// The mutexes guard plain values, which a panic cannot leave half changed.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A connection that returns to its host when dropped.
pub(crate) struct Lease<'a> {
    host: &'a Host,
    store: Option<Store>,
}

impl Deref for Lease<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store.as_ref().expect("taken only on drop")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        locked(&self.host.idle).extend(self.store.take());
    }
}

/// Reports progress once a MiB, so not at all for small jobs, and the end when dropped.
pub(crate) struct Pass<'a> {
    host: &'a Host,
    at: Progress<'a>,
}

impl Pass<'_> {
    pub(crate) fn reach(&mut self, done: u64) {
        if done >= self.at.done + (1 << 20) {
            self.at.done = done;
            (self.host.progress)(self.at);
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        if (1..self.at.total).contains(&self.at.done) {
            (self.host.progress)(Progress { done: self.at.total, ..self.at });
        }
    }
}
