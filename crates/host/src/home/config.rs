//! Reading `config.toml`.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use tsuiki_core::change::Edits;
use tsuiki_core::{
    AllowedPath, Allowlist, DestinationError, Destinations, Encoding, Format, Label, Newline,
    NotAllowed, Rotate, Template,
};

use super::{Home, Zone};
use crate::{Code, Error, Result};

/// A file on the allowlist, and its settings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Target {
    /// The file.
    pub path: AllowedPath,
    /// The sessions that report to it.
    pub sessions: Vec<String>,
    /// Whether tasks with neither a target nor a session report to it.
    pub default: bool,
    /// Its encoding.
    pub encoding: Encoding,
    /// The line end for all new text. With `None` a body keeps its own, and tsuiki's lines follow
    /// the file's.
    pub newline: Option<Newline>,
    /// Who may edit its old text.
    pub edits: Edits,
    /// What a delivery or `watch` does on finding damage.
    pub on_change: OnChange,
    /// Whether well-known tokens are masked before they are stored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mask_secrets: bool,
    /// Whether a request may be an entry's title. With `None` it is [`Titles::Auto`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub titles: Option<Titles>,
    /// The format of new entries. With `None` it is text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    /// The zone of the times in new entries. With `None` it is UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<Zone>,
    /// The heading of new entries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<Template>,
    /// When its text moves to a dated file. With `None` it does only on request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotate: Option<Rotate>,
    /// Whether it lives in a git repository that tsuiki follows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub git: bool,
    /// The program, and its arguments, to run when its trouble begins and when it ends.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub on_trouble: Vec<String>,
    /// For a rotated file, the destination whose old text it has.
    #[serde(skip)]
    pub(crate) origin: Option<Utf8PathBuf>,
}

tsuiki_core::named_enum! {
    /// What a delivery or `watch` does on finding damage.
    #[derive(Default)]
    pub enum OnChange {
        /// Hold reports until someone runs `restore` or `accept`.
        #[default]
        Hold = "hold",
        /// Restore the file.
        Restore = "restore",
        /// Restore the file, and file the text that its history lacks as a report.
        Repair = "repair",
    }
}

tsuiki_core::named_enum! {
    /// When the request of a hook's turn, or the command line of a run, is its entry's title.
    pub enum Titles {
        /// Only in a file that git cannot commit.
        Auto = "auto",
        /// Always.
        Request = "request",
    }
}

/// The file as it is written, before any check.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConfigFile {
    default_target: Option<String>,
    #[serde(default)]
    targets: Vec<TargetTable>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct TargetTable {
    path: String,
    #[serde(default)]
    sessions: Vec<String>,
    #[serde(default)]
    encoding: Encoding,
    newline: Option<Newline>,
    #[serde(default)]
    edits: Edits,
    #[serde(default)]
    on_change: OnChange,
    mask_secrets: Option<bool>,
    titles: Option<Titles>,
    format: Option<Format>,
    time_zone: Option<Zone>,
    heading: Option<Template>,
    rotate: Option<Rotate>,
    #[serde(default)]
    git: bool,
    #[serde(default)]
    on_trouble: Vec<String>,
}

/// A checked config.
#[derive(Debug)]
pub(crate) struct Config {
    /// The bytes that this was parsed from; `None` for the built-in config.
    pub(crate) source: Option<Vec<u8>>,
    pub(crate) destinations: Destinations,
    pub(crate) targets: Vec<Target>,
    /// Where each path stands in `targets`.
    places: BTreeMap<AllowedPath, usize>,
    /// Where the default destination stands in `targets`.
    default: Option<usize>,
}

type Problem = Box<dyn std::error::Error + Send + Sync>;

impl Config {
    pub(crate) fn parse(home: &Home, source: Option<Vec<u8>>) -> Result<Self> {
        Self::check(home, source).map_err(|problem| {
            let message =
                format!("{} is not valid: {}", home.config(), problem.to_string().trim_end());
            let hint = "correct it; write each path in full, and a Windows path in 'single quotes'";
            Error::new(Code::ConfigInvalid, message, hint).caused_by(problem)
        })
    }

    fn check(home: &Home, source: Option<Vec<u8>>) -> Result<Self, Problem> {
        let written = match &source {
            Some(bytes) => {
                let text = Encoding::Utf8.decode(bytes).map_err(|_| "it is not saved as UTF-8")?;
                toml_edit::de::from_str(&text)?
            }
            None => {
                let path = home.built_in_target().into_string();
                let target = TargetTable { path: path.clone(), ..TargetTable::default() };
                ConfigFile { default_target: Some(path), targets: vec![target] }
            }
        };
        let allowlist = Allowlist::new(written.targets.iter().map(|target| &target.path))?;
        let mut destinations = Destinations::new(allowlist);
        if let Some(path) = &written.default_target {
            destinations.set_default(path).map_err(|error| format!("default_target: {error}"))?;
        }
        let default = destinations.resolve(None, None).ok();
        let mut targets = Vec::<Target>::new();
        let mut places = BTreeMap::new();
        for table in written.targets {
            let path = destinations.allowlist().check(table.path)?;
            if home.owns(&path) {
                return Err(format!("{path} is one of tsuiki's own files").into());
            }
            if places.insert(path.clone(), targets.len()).is_some() {
                return Err(format!("{path} is listed twice").into());
            }
            for session in &table.sessions {
                Label::new(session).map_err(|error| format!("a session name {error}"))?;
                destinations.add_session(session, path.as_str())?;
            }
            let default = default.as_ref() == Some(&path);
            targets.push(Target {
                path,
                sessions: table.sessions,
                default,
                encoding: table.encoding,
                newline: table.newline,
                edits: table.edits,
                on_change: table.on_change,
                mask_secrets: table.mask_secrets.unwrap_or(true),
                titles: table.titles,
                format: table.format,
                time_zone: table.time_zone,
                heading: table.heading,
                rotate: table.rotate,
                git: table.git,
                on_trouble: table.on_trouble,
                origin: None,
            });
        }
        let default = default.map(|path| places[&path]);
        Ok(Self { source, destinations, targets, places, default })
    }

    pub(crate) fn target(&self, path: &str) -> Result<&Target, NotAllowed> {
        Ok(self.listed(&self.destinations.allowlist().check(path)?))
    }

    /// A task's destination: its target, else its session's, else the default.
    pub(crate) fn resolve(
        &self,
        target: Option<&str>,
        session: Option<&str>,
    ) -> Result<&Target, DestinationError> {
        Ok(self.listed(&self.destinations.resolve(target, session)?))
    }

    fn listed(&self, path: &AllowedPath) -> &Target {
        // The allowlist is made of the targets.
        &self.targets[self.places[path]]
    }

    /// The destination of every report that can be delivered, if just one file is allowed.
    pub(crate) fn only_target(&self) -> Option<&Target> {
        self.targets.first().filter(|_| self.targets.len() == 1)
    }

    pub(crate) fn default_target(&self) -> Option<&Target> {
        self.default.map(|place| &self.targets[place])
    }
}

impl Target {
    /// Default settings for a file that is not on the allowlist, so that it can be looked at.
    pub(crate) fn unlisted(path: &str) -> Result<Self, NotAllowed> {
        Ok(Self {
            path: Allowlist::new([path])?.check(path)?,
            sessions: Vec::new(),
            default: false,
            encoding: Encoding::default(),
            newline: None,
            edits: Edits::default(),
            on_change: OnChange::default(),
            mask_secrets: true,
            titles: None,
            format: None,
            time_zone: None,
            heading: None,
            rotate: None,
            git: false,
            on_trouble: Vec::new(),
            origin: None,
        })
    }

    /// The file that takes reports in its place, which is itself unless it is rotated.
    pub(crate) fn destination(&self) -> &Utf8Path {
        self.origin.as_deref().unwrap_or(&self.path)
    }

    pub(crate) fn is_rotated(&self) -> bool {
        self.origin.is_some()
    }

    pub(crate) fn file(&self) -> Utf8PathBuf {
        self.path.to_path_buf()
    }
}
