//! Putting the hooks into a tool's settings, and taking them out.

mod command_line;
mod deny_rules;
mod document;
mod file;
mod installed;
mod place;
mod plugin;
mod service;

use std::fmt::Display;

use camino::{Utf8Path, Utf8PathBuf};
use command_line::Options;
use file::SettingsFile;
pub(crate) use installed::{Installed, check_hooks, installed};
use place::Place;
use serde::Serialize;
pub use service::{SetupWatch, setup_watch};
use tsuiki_host::{Code, Encoding, Error, Home, Result};

use crate::{Tool, When, files};

/// A change to a tool's settings.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Setup {
    /// The tool.
    pub tool: Tool,
    /// The `tsuiki` program that the hooks run.
    pub program: Utf8PathBuf,
    /// The project whose settings change. With `None`, the user's own do.
    pub project: Option<Utf8PathBuf>,
    /// The session that the hooks file reports for, in place of the one that they have.
    pub session: Option<String>,
    /// Takes the hooks out instead.
    pub remove: bool,
    /// Only works out the result.
    pub dry_run: bool,
    /// Which turns the hooks file. With `None` those that they do now, and new hooks file all.
    pub when: Option<When>,
    /// Files subagents under [`When::Work`] too.
    pub subagents: bool,
}

tsuiki_core::setters!(Setup: tool as Tool, program: Utf8PathBuf, project: Utf8PathBuf, session);
tsuiki_core::setters!(Setup: when as When, subagents as bool, remove as bool, dry_run as bool);

impl Setup {
    /// Hooks that run `program`, in the user's own settings for `tool`.
    pub fn new(tool: Tool, program: Utf8PathBuf) -> Self {
        Self {
            tool,
            program,
            project: None,
            session: None,
            remove: false,
            dry_run: false,
            when: None,
            subagents: false,
        }
    }
}

/// A tool's settings after [`setup`], or a service's file after [`setup_watch`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Settings {
    /// Their file.
    pub path: Utf8PathBuf,
    /// Whether it needed changing.
    pub changed: bool,
    /// Its new text, in a dry run.
    pub text: Option<String>,
    /// What is left to do.
    pub hint: Option<String>,
}

/// Merges the hooks into a tool's settings, with the tool's own rules against editing the
/// destinations. All else there stays, comments and layout included.
///
/// No file that git shares gets a path of this machine.
pub fn setup(home: &Home, request: &Setup) -> Result<Settings> {
    let place = Place::find(request)?;
    let mut file = SettingsFile::read(&place.path, request)?;
    // Hooks in the tool's other file would run as well, so they move.
    let mut former = match &place.other {
        Some(path) => SettingsFile::with_hooks(path, request)?,
        None => None,
    };
    let mut changed = false;

    if let Some(former) = &mut former {
        former.uninstall(home, request)?;
    }
    if request.remove {
        file.uninstall(home, request)?;
    } else {
        let mut installed = file.commands.concat();
        installed.extend(former.iter().flat_map(|former| former.commands.concat()));
        let options = Options::new(request, &installed);
        if let Some(session) = &options.session {
            require_destination(home, session)?;
        }
        file.install(home, request, &place, &options)?;
        // First, so that git never sees this machine's paths.
        changed |= place.prepare(home, request)?;
    }

    changed |= file.save(request)?;
    if let Some(former) = &former {
        changed |= former.save(request)?;
    }
    if request.remove {
        changed |= place.clear(request)?;
    }
    // A removal tells of the file that had the hooks.
    let file = former.filter(|_| request.remove && file.commands.is_empty()).unwrap_or(file);
    let is_new = changed && !request.remove && !request.dry_run;
    Ok(Settings {
        path: file.path,
        changed,
        text: request.dry_run.then_some(file.after),
        hint: is_new.then(|| request.tool.profile().settings.activation_hint.to_owned()),
    })
}

/// A missing file reads as an empty one.
fn read_settings(path: &Utf8Path) -> Result<String> {
    match Encoding::Utf8.decode(&files::read(path)?) {
        Ok(text) => Ok(text.into_owned()),
        Err(_) => Err(unusable(path, "it is not UTF-8")),
    }
}

fn unusable(path: &Utf8Path, why: impl Display) -> Error {
    let hint = "correct it, then try again; it was left as it is";
    Error::new(Code::ConfigInvalid, format!("{path} cannot be used: {why}"), hint)
}

fn require_destination(home: &Home, session: &str) -> Result<()> {
    let serves = |target: &tsuiki_host::Target| target.sessions.iter().any(|name| name == session);
    // A remote's sessions are its relays', and need not be published yet.
    if home.has_remote() || home.targets()?.iter().any(serves) {
        return Ok(());
    }
    let hint = "first give it one, with `tsuiki target add PATH --session NAME`";
    Err(Error::new(Code::UnknownSession, format!("session {session:?} has no destination"), hint))
}
