//! What the calls on one handle share: the parsed config, and connections to the store.

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use camino::Utf8Path;
use tsuiki_store::{ErrorKind, Store};

use super::progress::ShowProgress;
use super::{Config, Home, Pass, Target, real_path};
use crate::{Error, Result};

/// A home in use.
pub(crate) struct OpenHome {
    home: Home,
    config: Mutex<Option<Arc<Config>>>,
    idle: Mutex<Vec<Store>>,
    pub(crate) show_progress: Box<ShowProgress>,
}

impl OpenHome {
    pub(crate) fn new(home: Home) -> Self {
        let show_progress: Box<ShowProgress> = Box::new(|_| ());
        Self { home, config: Mutex::default(), idle: Mutex::default(), show_progress }
    }

    pub(crate) fn home(&self) -> &Home {
        &self.home
    }

    /// The config as it is now. It is parsed again only if its bytes have changed.
    pub(crate) fn config(&self) -> Result<Arc<Config>> {
        let source = self.home.read_config()?;
        let mut cached = locked(&self.config);
        if let Some(config) = &*cached
            && config.source == source
        {
            return Ok(Arc::clone(config));
        }
        let config = Arc::new(Config::parse(&self.home, source)?);
        *cached = Some(Arc::clone(&config));
        Ok(config)
    }

    /// The allowed file at exactly `path`.
    pub(crate) fn target(&self, path: &str) -> Result<Target> {
        self.config()?.target(path).cloned().map_err(|refusal| self.home.not_allowed(&refusal))
    }

    /// The allowed file that an operator means by `path`, which may be relative or lead through
    /// links. It chooses no report's destination.
    pub(crate) fn operator_target(&self, path: &str) -> Result<Target> {
        let config = self.config()?;
        let absolute = camino::absolute_utf8(path).unwrap_or_default();
        let mut spellings = vec![absolute.clone()];
        // The file itself may have become a link, so only its folder is resolved at first.
        if let (Some(folder), Some(name)) = (absolute.parent(), absolute.file_name()) {
            spellings.extend(real_path(folder).map(|folder| folder.join(name)));
        }
        spellings.extend(real_path(&absolute));
        match spellings.iter().find_map(|path| config.target(path.as_str()).ok()) {
            Some(target) => Ok(target.clone()),
            None => self.target(absolute.as_str()),
        }
    }

    /// A connection for this thread alone.
    pub(crate) fn store(&self) -> Result<PooledStore<'_>> {
        let idle = locked(&self.idle).pop();
        let store = match idle {
            Some(store) => store,
            None => self.connect()?,
        };
        Ok(PooledStore { pool: &self.idle, store: Some(store) })
    }

    fn connect(&self) -> Result<Store> {
        let path = self.home.store();
        let opened = match Store::open(&path) {
            Err(error) if error.kind() == ErrorKind::Full && self.home.release_reserve() => {
                Store::open(&path)
            }
            opened => opened,
        };
        opened.map_err(|error| Error::from(error).at(path))
    }

    /// Closes the connections that no call is using.
    pub(crate) fn disconnect(&self) {
        locked(&self.idle).clear();
    }

    /// Starts a pass over `total` bytes of a file.
    pub(crate) fn pass<'a>(
        &'a self,
        stage: &'static str,
        path: &'a Utf8Path,
        total: u64,
    ) -> Pass<'a> {
        Pass::new(&*self.show_progress, stage, path, total)
    }
}

/// Locks a mutex that guards a plain value, which a panic cannot leave half changed.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A connection that returns to its pool when dropped.
pub(crate) struct PooledStore<'a> {
    pool: &'a Mutex<Vec<Store>>,
    store: Option<Store>,
}

impl Deref for PooledStore<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store.as_ref().expect("taken only on drop")
    }
}

impl Drop for PooledStore<'_> {
    fn drop(&mut self) {
        locked(self.pool).extend(self.store.take());
    }
}
