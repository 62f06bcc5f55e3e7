//! Keeping `ssh`, and so `git push`, at work in a user namespace.
//!
//! There root's files seem to belong to nobody, and OpenSSH refuses to read such a config. So each
//! one is covered with a copy that is the user's own.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use globset::Glob;
use tempfile::TempDir;

/// The copies, which last as long as this does.
#[derive(Default)]
pub(super) struct OwnCopies {
    /// Each original, and its copy.
    pub(super) files: Vec<(PathBuf, PathBuf)>,
    _folder: Option<TempDir>,
}

impl OwnCopies {
    /// Leaves out what cannot be copied, since only `ssh` would miss it.
    pub(super) fn make() -> Self {
        if rustix::process::geteuid().is_root() {
            return Self::default();
        }
        let user = std::env::home_dir().unwrap_or_default();
        let mut configs = BTreeSet::new();
        for (folder, name) in [("/etc/ssh".into(), "ssh_config"), (user.join(".ssh"), "config")] {
            collect(&folder.join(name), &folder, &user, &mut configs);
        }
        // One that others may write is refused outside too, and must stay so.
        configs.retain(|it| it.metadata().is_ok_and(|it| it.uid() == 0 && it.mode() & 0o022 == 0));
        if configs.is_empty() {
            return Self::default();
        }
        let Ok(folder) = TempDir::with_prefix("tsuiki-ssh-") else { return Self::default() };
        let mut files = Vec::new();
        for (number, config) in configs.into_iter().enumerate() {
            let copy = folder.path().join(number.to_string());
            let private = fs::Permissions::from_mode(0o600);
            if fs::copy(&config, &copy).and_then(|_| fs::set_permissions(&copy, private)).is_ok() {
                files.push((config, copy));
            }
        }
        Self { files, _folder: Some(folder) }
    }
}

/// Adds `config` and all that it includes to `found`. Relative names start at `folder`.
fn collect(config: &Path, folder: &Path, user: &Path, found: &mut BTreeSet<PathBuf>) {
    let Ok(config) = config.canonicalize() else { return };
    if !config.is_file() || !found.insert(config.clone()) {
        return;
    }
    for line in String::from_utf8_lossy(&fs::read(config).unwrap_or_default()).lines() {
        let Some((keyword, rest)) = line.trim_start().split_once([' ', '\t', '=']) else {
            continue;
        };
        if keyword.eq_ignore_ascii_case("include") {
            for pattern in shlex::Shlex::new(rest.trim_start_matches([' ', '\t', '='])) {
                let pattern = match pattern.strip_prefix("~/") {
                    Some(rest) => user.join(rest),
                    None => folder.join(pattern),
                };
                for included in expand(&pattern) {
                    collect(&included, folder, user, found);
                }
            }
        }
    }
}

/// The files that match `pattern`, which may have wildcards in its last part.
fn expand(pattern: &Path) -> Vec<PathBuf> {
    let list = || {
        let glob = Glob::new(pattern.file_name()?.to_str()?).ok()?.compile_matcher();
        let entries = pattern.parent()?.read_dir().ok()?.flatten();
        Some(entries.filter(|it| glob.is_match(it.file_name())).map(|it| it.path()).collect())
    };
    list().unwrap_or_default()
}
