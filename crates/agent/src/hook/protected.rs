//! Whether an effect touches a destination or the home.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use globset::{GlobBuilder, GlobMatcher};
use tsuiki_host::{Home, real_path};

use super::Effect;

pub(super) struct Protected<'a> {
    /// The home and the spool.
    folders: Vec<Utf8PathBuf>,
    files: &'a [Utf8PathBuf],
}

impl<'a> Protected<'a> {
    pub(super) fn new(home: &Home, files: &'a [Utf8PathBuf]) -> Self {
        let mut folders = vec![home.path().to_owned()];
        // An empty one is no reason to stop an agent that clears the temporary folder.
        let in_use =
            |folder: &Utf8PathBuf| folder.read_dir().is_ok_and(|mut it| it.next().is_some());
        let spool = home.spool_folders().into_iter().filter(in_use);
        folders.extend(spool.filter_map(|folder| real_path(&folder).ok()));
        Self { folders, files }
    }

    /// A sentence on why `effect` must not happen.
    pub(super) fn objection(&self, effect: &Effect) -> Option<String> {
        let path = match effect {
            Effect::Write(path) | Effect::Remove(path) => path,
            Effect::Operate(command) => {
                return Some(format!("`tsuiki {command}` is for the operator."));
            }
        };
        let path = comparable(&resolve(path)?);
        let glob = as_glob(path.as_str());
        let names = |other: &Utf8Path| {
            other == path || glob.as_ref().is_some_and(|glob| glob.is_match(other))
        };
        let reaches = |protected: &Utf8Path| {
            let protected = comparable(protected);
            match effect {
                // Removing a folder removes all that is in it.
                Effect::Remove(_) => protected.ancestors().any(names),
                _ => names(&protected),
            }
        };
        if let Some(file) = self.files.iter().find(|file| reaches(file)) {
            return Some(format!(
                "{file} holds other sessions' reports, and agents may only read it."
            ));
        }
        let touched =
            |folder: &&Utf8PathBuf| path.starts_with(comparable(folder)) || reaches(folder);
        let folder = self.folders.iter().find(touched)?;
        Some(format!("{folder} is tsuiki's own folder, and agents may only read it."))
    }
}

fn as_glob(path: &str) -> Option<GlobMatcher> {
    if !path.contains(['*', '?', '[', '{']) {
        return None;
    }
    let glob = GlobBuilder::new(path).literal_separator(true).backslash_escape(false).build();
    Some(glob.ok()?.compile_matcher())
}

/// Follows links, and a `..` after a folder that does not exist yet.
fn resolve(path: &Utf8Path) -> Option<Utf8PathBuf> {
    if path.as_str().len() > super::shell::LONGEST_PATH {
        return None;
    }
    let mut plain = Utf8PathBuf::new();
    for part in real_path(path).ok()?.components() {
        match part {
            Utf8Component::ParentDir => {
                plain.pop();
            }
            part => plain.push(part),
        }
    }
    real_path(&plain).ok()
}

/// `path` in one spelling, where the file system takes several for the same file.
fn comparable(path: &Utf8Path) -> Utf8PathBuf {
    if cfg!(any(windows, target_os = "macos")) {
        path.as_str().to_lowercase().replace('\\', "/").into()
    } else {
        path.to_owned()
    }
}
