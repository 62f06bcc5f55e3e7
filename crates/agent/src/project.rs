//! Which project a folder is in.
//!
//! The home has a record of each project that `init` has set up, under the project's path. Hooks
//! travel with a folder and that record does not, which is how a moved or copied project, a
//! *stray*, is recognized.
//! Nothing in a folder can choose a destination or a home: it can only make a report wait.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tsuiki_host::{Code, Error, Home, Result, real_path};

use crate::environment::user_home;
use crate::git::twins_of;
use crate::state_file::StateFile;
use crate::tools::profiles;

const RECORDS: &str = "projects";

/// What `init` and `setup` did for a folder.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectRecord {
    /// The project's top folder. It can be left out if the report file is inside it.
    pub folder: Option<Utf8PathBuf>,
    /// The project's report file, which may be outside it.
    pub file: Option<Utf8PathBuf>,
    /// The session that its reports are filed for.
    pub session: Option<String>,
    /// The sessions that a person has named for this folder's hooks, with `setup --session`.
    pub chosen_sessions: Vec<String>,
    /// The files that `init` put on the allowlist.
    pub allowed: Vec<Utf8PathBuf>,
    /// Whether `init` was the first to set up the repository.
    pub set_up_git: bool,
}

impl ProjectRecord {
    /// One that cannot be read is empty, and a removal then leaves more in place.
    pub fn load(home: &Home, folder: &Utf8Path) -> Self {
        StateFile::new(home, RECORDS, folder.as_str()).load()
    }

    /// Writes it, or deletes it if it is empty.
    pub fn save(&self, home: &Home, folder: &Utf8Path) -> Result<()> {
        let state = StateFile::new(home, RECORDS, folder.as_str());
        state.save(self).map_err(|error| Error::io(format_args!("write {}", state.path()), &error))
    }
}

/// What the home knows of a working folder.
#[derive(Debug)]
pub enum Whereabouts {
    /// It is in a project that `init` has set up, or in one of its work trees.
    Project {
        /// The session that leads to the project's file.
        session: String,
    },
    /// It is in a project that was moved or copied since.
    Stray(Stray),
    /// It is in no such project.
    Elsewhere,
}

/// A folder with the hooks of a project that was set up at another path.
#[derive(Debug, Clone)]
pub struct Stray {
    /// Its top folder.
    pub folder: Utf8PathBuf,
    /// The folder that was set up.
    pub origin: Utf8PathBuf,
    /// The session that the hooks name, which leads to `origins_file`.
    pub session: String,
    /// The report file of the folder that was set up.
    pub origins_file: Utf8PathBuf,
}

/// Where a report from some folder goes.
pub(crate) struct Route {
    pub(crate) session: Option<String>,
    /// The folder is a moved or copied project, so `session` would lead to the original's file.
    /// The report must wait until `init` has run here.
    pub(crate) stray: Option<Stray>,
}

impl Whereabouts {
    /// Looks at `folder` and those above it, nearest first. It starts no process.
    pub fn of(home: &Home, folder: &Utf8Path) -> Self {
        let Ok(folder) = real_path(folder) else { return Self::Elsewhere };
        if home.has_remote() {
            return Self::Elsewhere;
        }
        for folder in folder.ancestors() {
            if let Some(session) = session_of(home, folder) {
                return Self::Project { session };
            }
            if let Some(stray) = Stray::at(home, folder) {
                return Self::Stray(stray);
            }
        }
        Self::Elsewhere
    }

    /// The same for this process's working folder.
    pub fn here(home: &Home) -> Self {
        Self::of(home, ".".as_ref())
    }

    /// Where a report goes: to the session that was `named`, else to the project's.
    pub(crate) fn route(self, named: Option<String>) -> Route {
        match self {
            Self::Project { session } => Route { session: named.or(Some(session)), stray: None },
            Self::Stray(stray) if named.as_ref().is_none_or(|it| *it == stray.session) => {
                Route { session: Some(stray.session.clone()), stray: Some(stray) }
            }
            _ => Route { session: named, stray: None },
        }
    }
}

impl Stray {
    fn at(home: &Home, folder: &Utf8Path) -> Option<Self> {
        let session = hooked_session(folder)?;
        // The user's own settings hold for every folder.
        let is_users = user_home().is_some_and(|it| real_path(&it).is_ok_and(|it| it == folder));
        if is_users || records_of(home, folder).any(|it| it.chosen_sessions.contains(&session)) {
            return None;
        }
        let origins_file = home.destination(None, Some(&session))?.path.to_path_buf();
        let origin = project_of(home, &origins_file)?;
        Some(Self { folder: folder.to_owned(), origin, session, origins_file })
    }

    /// Where the report file is in this folder, if the original had it inside.
    pub fn file(&self) -> Option<Utf8PathBuf> {
        Some(self.folder.join(self.origins_file.strip_prefix(&self.origin).ok()?))
    }

    /// Whether the original is gone. A tool may have left a new folder at the old path.
    pub fn was_moved(&self) -> bool {
        !self.origin.exists()
            || (self.file().is_some_and(|it| it.exists()) && !self.origins_file.exists())
    }

    /// Says what is wrong here, and what ends it.
    pub fn error(&self, home: &Home) -> Error {
        let how = if self.was_moved() { "was moved from" } else { "is a copy of" };
        let message = format!("{} {how} {}, and is not set up yet", self.folder, self.origin);
        let hint = format!("run {} in {}", home.command(&["init"]), self.folder);
        Error::new(Code::NoDestination, message, hint)
    }
}

/// The records of `folder`, and of the same folder in its repository's other work trees.
fn records_of(home: &Home, folder: &Utf8Path) -> impl Iterator<Item = ProjectRecord> {
    let twins = std::iter::once_with(|| twins_of(folder).unwrap_or_default()).flatten();
    [folder.to_owned()].into_iter().chain(twins).map(|folder| ProjectRecord::load(home, &folder))
}

/// The session that leads to the file of the project whose top is `folder`.
fn session_of(home: &Home, folder: &Utf8Path) -> Option<String> {
    records_of(home, folder).find_map(|record| {
        let sessions = home.destination(Some(record.file?.as_str()), None)?.sessions;
        record.session.filter(|it| sessions.contains(it)).or(sessions.into_iter().next())
    })
}

/// The project that `init` gave `file` to.
fn project_of(home: &Home, file: &Utf8Path) -> Option<Utf8PathBuf> {
    let has_file = |record: &ProjectRecord| record.file.as_deref() == Some(file);
    if let Some(folder) = file.ancestors().find(|it| has_file(&ProjectRecord::load(home, it))) {
        return Some(folder.to_owned());
    }
    let files = home.path().join(RECORDS).read_dir().ok()?.flatten();
    let records = files.filter_map(|it| serde_json::from_slice(&fs::read(it.path()).ok()?).ok());
    records.filter(has_file).find_map(|record| record.folder)
}

/// The session that tsuiki's hooks name in the settings of any tool in `folder`. The names that
/// `init` gives need no quotes, so the text is searched and not parsed.
fn hooked_session(folder: &Utf8Path) -> Option<String> {
    let names =
        profiles().flat_map(|it| it.settings.private.into_iter().chain([it.settings.project]));
    names.filter_map(|name| fs::read_to_string(folder.join(name)).ok()).find_map(|text| {
        let (_, line) = text.split_once("tsuiki")?.1.split_once("--session=")?;
        let is_plain = |c: &char| c.is_alphanumeric() || "._-".contains(*c);
        Some(line.chars().take_while(is_plain).collect())
    })
}
