//! Whether an effect touches a destination or the home.

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use globset::{GlobBuilder, GlobMatcher};
use tsuiki_host::{Home, Target, real_path};

use super::Effect;

pub(super) struct Protected<'a> {
    home: &'a Utf8Path,
    targets: &'a [Target],
}

impl<'a> Protected<'a> {
    pub(super) fn new(home: &'a Home, targets: &'a [Target]) -> Self {
        Self { home: home.path(), targets }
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
        if let Some(target) = self.targets.iter().find(|target| reaches(&target.path)) {
            Some(format!(
                "{} holds other sessions' reports, and agents may only read it.",
                target.path
            ))
        } else if path.starts_with(comparable(self.home)) || reaches(self.home) {
            Some(format!("{} is tsuiki's own folder, and agents may only read it.", self.home))
        } else {
            None
        }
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
