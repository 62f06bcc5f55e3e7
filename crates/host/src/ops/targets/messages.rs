//! The request to allow a file, and the reply that shows one.

use serde::{Deserialize, Serialize};
use tsuiki_core::change::Edits;
use tsuiki_core::{Encoding, Format, Newline, Rotate, Template, setters};

use crate::home::{OnChange, Settings, Target, Titles, Zone};

/// Puts a file on the allowlist, or changes its settings. Those left unset stay as they are.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AddTarget {
    /// The file. It may be relative or lead through links; the real path is stored.
    pub path: String,
    /// Sessions that report to it, besides those that already do.
    #[serde(default)]
    pub sessions: Vec<String>,
    /// Makes it the default destination.
    #[serde(default)]
    pub default: bool,
    /// Its encoding.
    pub encoding: Option<Encoding>,
    /// The line end for all new text.
    pub newline: Option<Newline>,
    /// What to do on finding damage.
    pub on_change: Option<OnChange>,
    /// Who may edit its old text.
    pub edits: Option<Edits>,
    /// Whether to mask well-known tokens before they are stored. A new file does.
    pub mask_secrets: Option<bool>,
    /// When a request may be an entry's title.
    pub titles: Option<Titles>,
    /// The format of new entries.
    pub format: Option<Format>,
    /// The zone of the times in new entries.
    pub time_zone: Option<Zone>,
    /// The heading of new entries.
    pub heading: Option<Template>,
    /// When its text moves to a dated file.
    pub rotate: Option<Rotate>,
    /// Follows the git repository that it is in. `tsuiki setup git` sets this.
    pub git: Option<bool>,
}

setters!(AddTarget: path, sessions as Vec<String>, encoding as Encoding, newline as Newline, on_change as OnChange);
setters!(AddTarget: mask_secrets as bool, edits as Edits, titles as Titles);
setters!(AddTarget: format as Format, time_zone as Zone, heading as Template, rotate as Rotate, git as bool);

impl AddTarget {
    /// The file at `path`, with no settings.
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// Sets [`default`](field@Self::default), a name that [`Default`] has taken.
    #[must_use]
    pub fn make_default(self, default: bool) -> Self {
        Self { default, ..self }
    }

    pub(super) fn settings(&self) -> Settings<'_> {
        let named = [
            ("encoding", self.encoding.map(Encoding::as_str)),
            ("newline", self.newline.map(Newline::as_str)),
            ("on_change", self.on_change.map(OnChange::as_str)),
            ("edits", self.edits.map(Edits::as_str)),
            ("titles", self.titles.map(Titles::as_str)),
            ("format", self.format.map(Format::as_str)),
            ("time_zone", self.time_zone.as_ref().map(Zone::as_str)),
            ("heading", self.heading.as_ref().map(Template::as_str)),
        ];
        let values = named.into_iter().filter_map(|(key, value)| Some((key, value?.into())));
        let values = values.chain(self.git.map(|git| ("git", git.into())));
        let values = values.chain(self.mask_secrets.map(|on| ("mask_secrets", on.into())));
        let values = values.chain(self.rotate.map(|when| ("rotate", when.to_string().into())));
        Settings { default: self.default, sessions: &self.sessions, values: values.collect() }
    }
}

/// A file that was put on the allowlist or taken off it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TargetReply {
    /// The file and its settings.
    pub target: Target,
    /// What a person should know.
    pub warnings: Vec<String>,
}
