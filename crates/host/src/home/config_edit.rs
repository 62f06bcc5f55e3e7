//! Changing `config.toml`, with its comments and order kept.

use camino::Utf8Path;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value, value};
use tsuiki_append::Lock;
use tsuiki_core::Encoding;

use super::{Config, Home, Target};
use crate::{Code, Error, Result};

/// Changes to one file's listing. What is not named stays as it is.
pub(crate) struct Settings<'a> {
    /// It becomes the default destination.
    pub(crate) default: bool,
    /// Further sessions that report to it.
    pub(crate) sessions: &'a [String],
    /// Keys of its table, with their new values.
    pub(crate) values: Vec<(&'static str, Value)>,
}

/// The config in the middle of a change, locked against other changes.
pub(crate) struct ConfigEdit<'a> {
    home: &'a Home,
    pub(crate) before: Config,
    document: DocumentMut,
    _lock: Lock,
}

impl<'a> ConfigEdit<'a> {
    pub(crate) fn begin(home: &'a Home) -> Result<Self> {
        let lock = Lock::acquire(&home.lock(&home.config()), Lock::PATIENCE).map_err(|error| {
            Error::from(error).with_hint("check that the home is writable, then try again")
        })?;
        let before = Config::parse(home, home.read_config()?)?;
        let text = Encoding::Utf8.decode(before.source.as_deref().unwrap_or_default());
        let document = text.unwrap_or_default().parse();
        let document =
            document.map_err(|error| Error::new(Code::ConfigInvalid, error, "correct it"))?;
        Ok(Self { home, before, document, _lock: lock })
    }

    /// Lists `target`, or finds it listed, and merges `settings` into its table.
    pub(crate) fn add(&mut self, target: &Target, settings: &Settings<'_>) {
        let path = target.path.as_str();
        if settings.default {
            self.document["default_target"] = value(path);
        }
        let listed = self.position(target);
        let mut sessions =
            listed.map(|at| self.before.targets[at].sessions.clone()).unwrap_or_default();
        let known = sessions.len();
        for session in settings.sessions {
            if !sessions.contains(session) {
                sessions.push(session.clone());
            }
        }
        self.edit_targets(|tables| {
            if listed.is_none() {
                tables.push(Table::from_iter([("path", path)]));
            }
            let Some(table) = tables.get_mut(listed.unwrap_or(tables.len() - 1)) else { return };
            if sessions.len() > known {
                table["sessions"] = value(Array::from_iter(sessions));
            }
            for (key, setting) in &settings.values {
                table[key] = value(setting.clone());
            }
        });
    }

    /// Lists `target` under another path, with all its settings.
    pub(crate) fn rename(&mut self, target: &Target, path: &Utf8Path) {
        if target.default {
            set_text(&mut self.document["default_target"], path.as_str());
        }
        let listed = self.position(target);
        self.edit_targets(|tables| match listed.and_then(|at| tables.get_mut(at)) {
            Some(table) => set_text(&mut table["path"], path.as_str()),
            None => tables.push(Table::from_iter([("path", path.as_str())])),
        });
    }

    pub(crate) fn remove(&mut self, target: &Target) {
        if target.default {
            self.document.remove("default_target");
        }
        if let Some(at) = self.position(target) {
            self.edit_targets(|tables| drop(tables.remove(at)));
        }
    }

    /// The config as it would be once saved.
    pub(crate) fn check(&self) -> Result<Config> {
        Config::parse(self.home, Some(self.text().into_bytes()))
    }

    pub(crate) fn text(&self) -> String {
        self.document.to_string()
    }

    /// The number of the table that lists `target`. The built-in config has no tables.
    fn position(&self, target: &Target) -> Option<usize> {
        self.before.source.as_ref()?;
        self.before.targets.iter().position(|listed| listed.path == target.path)
    }

    fn edit_targets(&mut self, edit: impl FnOnce(&mut ArrayOfTables)) {
        let item = &mut self.document["targets"];
        let mut tables = std::mem::take(item).into_array_of_tables().unwrap_or_default();
        edit(&mut tables);
        *item = Item::ArrayOfTables(tables);
    }
}

/// Replaces a value, and keeps the comment after it.
fn set_text(item: &mut Item, text: &str) {
    let mut new = Value::from(text);
    if let Some(old) = item.as_value() {
        new.decor_mut().clone_from(old.decor());
    }
    *item = Item::Value(new);
}
