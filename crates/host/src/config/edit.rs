//! Changing `config.toml`, with its comments and order kept.

use std::fs::{self, File};
use std::io::Write;

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};
use tsuiki_append::Lock;
use tsuiki_core::Encoding;

use super::{Config, Target};
use crate::home::{keep_private, real_path, sync_name};
use crate::request::AddTarget;
use crate::{Code, Error, Home, Result};

/// The config in the middle of a change, locked against other changes.
pub(crate) struct Draft<'a> {
    home: &'a Home,
    pub(crate) before: Config,
    document: DocumentMut,
    _lock: Lock,
}

impl<'a> Draft<'a> {
    pub(crate) fn begin(home: &'a Home) -> Result<Self> {
        let lock = Lock::acquire(&home.lock(&home.config()), Lock::PATIENCE).map_err(|error| {
            Error::new(error.reason(), error, "check that the home is writable, then try again")
        })?;
        let before = Config::parse(home, home.read_config()?)?;
        let text = Encoding::Utf8.decode(before.source.as_deref().unwrap_or_default());
        let document = text.unwrap_or_default().parse();
        let document =
            document.map_err(|error| Error::new(Code::ConfigInvalid, error, "correct it"))?;
        Ok(Self { home, before, document, _lock: lock })
    }

    /// Lists `target`, or finds it listed, and merges the settings that `request` names.
    pub(crate) fn add(&mut self, target: &Target, request: &AddTarget) {
        let path = target.path.as_str();
        if request.default {
            self.document["default_target"] = value(path);
        }
        let listed = self.position(target);
        let mut sessions =
            listed.map(|at| self.before.targets[at].sessions.clone()).unwrap_or_default();
        let known = sessions.len();
        for session in &request.sessions {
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
            let settings = [
                ("encoding", request.encoding.map(|it| it.as_str())),
                ("newline", request.newline.map(|it| it.as_str())),
                ("on_change", request.on_change.map(|it| it.as_str())),
            ];
            for (key, setting) in settings {
                if let Some(setting) = setting {
                    table[key] = value(setting);
                }
            }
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
        Config::parse(self.home, Some(self.document.to_string().into_bytes()))
    }

    /// Replaces the file in one step, so that no reader sees half of it.
    pub(crate) fn save(self) -> Result<()> {
        let path = real_path(&self.home.config())?;
        let new = path.with_extension("toml.new");
        let save = || {
            let mut file = File::create(&new)?;
            keep_private(&new)?;
            file.write_all(self.document.to_string().as_bytes())?;
            file.sync_all()?;
            fs::rename(&new, &path)?;
            sync_name(&path)
        };
        save().map_err(|error| Error::io(format_args!("write {path}"), &error))
    }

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
