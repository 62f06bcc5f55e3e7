//! The home's note of what `init` did for a project, so that a removal undoes no more than that.

use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tsuiki_host::{Error, Home, Result};

use crate::setup::replace;
use crate::{fingerprint, own_folder};

const FOLDER: &str = "projects";

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// The project's report file, which may be outside it.
    pub(super) file: Option<Utf8PathBuf>,
    /// The files that `init` put on the allowlist.
    pub(super) allowed: Vec<Utf8PathBuf>,
    /// Whether `init` was the first to set up the repository.
    pub(super) set_up_git: bool,
}

impl Record {
    /// One that cannot be read is empty, and a removal then leaves more in place.
    pub(super) fn load(home: &Home, project: &Utf8Path) -> Self {
        let json = fs::read(path(home, project)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    pub(super) fn save(&self, home: &Home, project: &Utf8Path) -> Result<()> {
        let path = path(home, project);
        let write = || -> io::Result<()> {
            if *self == Self::default() {
                return if path.exists() { fs::remove_file(&path) } else { Ok(()) };
            }
            own_folder(home, FOLDER)?;
            replace(&path, serde_json::to_vec(self)?)
        };
        write().map_err(|error| Error::io(format_args!("write {path}"), &error))
    }
}

fn path(home: &Home, project: &Utf8Path) -> Utf8PathBuf {
    home.path().join(FOLDER).join(fingerprint([project.as_str()]))
}
