//! Putting the hooks into a tool's settings, and taking them out.

mod command_line;
mod document;
mod service;

use std::fmt::Display;
use std::fs;
use std::io::{self, Write};

use camino::{Utf8Path, Utf8PathBuf};
use document::{Document, WrongShape};
use serde::Serialize;
pub use service::{SetupWatch, setup_watch};
use tsuiki_host::{Code, Encoding, Error, Home, Result, real_path};

use crate::Tool;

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
}

impl Setup {
    /// Hooks that run `program`, in the user's own settings for `tool`.
    pub fn new(tool: Tool, program: Utf8PathBuf) -> Self {
        Self { tool, program, project: None, session: None, remove: false, dry_run: false }
    }

    /// Sets the tool.
    #[must_use]
    pub fn tool(self, tool: Tool) -> Self {
        Self { tool, ..self }
    }

    /// Sets the `tsuiki` program that the hooks run.
    #[must_use]
    pub fn program(self, program: impl Into<Utf8PathBuf>) -> Self {
        Self { program: program.into(), ..self }
    }

    /// Changes this project's settings, not the user's own.
    #[must_use]
    pub fn project(self, project: impl Into<Utf8PathBuf>) -> Self {
        Self { project: Some(project.into()), ..self }
    }

    /// Sets the session that the hooks file reports for.
    #[must_use]
    pub fn session(self, session: impl Into<String>) -> Self {
        Self { session: Some(session.into()), ..self }
    }

    /// Sets whether the hooks are taken out instead.
    #[must_use]
    pub fn remove(self, remove: bool) -> Self {
        Self { remove, ..self }
    }

    /// Sets whether the result is only worked out.
    #[must_use]
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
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

/// Merges the hooks into a tool's settings. All else there stays, comments and layout included.
pub fn setup(home: &Home, request: &Setup) -> Result<Settings> {
    let path = settings_path(request)?;
    let before = read_settings(&path)?;
    let document = Document::parse(&before, request).map_err(|error| unusable(&path, error))?;

    let edited = if request.remove {
        document.uninstall()
    } else {
        let session = request.session.clone().or_else(|| document.installed_session());
        if let Some(session) = &session {
            require_destination(home, session)?;
        }
        document.install(&command_line::build(request, home, session.as_deref())?)
    };
    if let Err(WrongShape) = edited {
        return Err(unusable(&path, "it is not an object with lists of hooks under \"hooks\""));
    }

    let text = document.text();
    let changed = text != before;
    if request.dry_run {
        return Ok(Settings { path, changed, text: Some(text), hint: None });
    }
    let mut hint = None;
    if changed {
        replace(&path, &text).map_err(|error| Error::io(format_args!("write {path}"), &error))?;
        if !request.remove {
            hint = Some(request.tool.profile().hooks.activation_hint.to_owned());
        }
    }
    Ok(Settings { path, changed, text: None, hint })
}

fn settings_path(request: &Setup) -> Result<Utf8PathBuf> {
    let profile = request.tool.profile();
    let folder = match &request.project {
        Some(project) => project.join(profile.folder),
        None => request.tool.user_folder().ok_or_else(|| {
            Error::new(Code::RequestInvalid, "the user's home folder is unknown", "set HOME")
        })?,
    };
    real_path(&folder.join(profile.hooks.settings_file))
}

/// A missing file reads as an empty one.
fn read_settings(path: &Utf8Path) -> Result<String> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(Error::io(format_args!("read {path}"), &error)),
    };
    match Encoding::Utf8.decode(&bytes) {
        Ok(text) => Ok(text.into_owned()),
        Err(_) => Err(unusable(path, "it is not UTF-8")),
    }
}

fn unusable(path: &Utf8Path, why: impl Display) -> Error {
    let hint = "correct it, then try again; it was left as it is";
    Error::new(Code::ConfigInvalid, format!("{path} cannot be used: {why}"), hint)
}

fn require_destination(home: &Home, session: &str) -> Result<()> {
    if home.targets()?.iter().any(|target| target.sessions.iter().any(|name| name == session)) {
        return Ok(());
    }
    let hint = "first give it one, with `tsuiki target add PATH --session NAME`";
    Err(Error::new(Code::UnknownSession, format!("session {session:?} has no destination"), hint))
}

/// Replaces a file in one step, and keeps its mode.
fn replace(path: &Utf8Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content.as_ref())?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
