//! Where the home is when nobody names one.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use super::{CONFIG, STORE};

const NAME: &str = "tsuiki";

pub(super) fn folder(user: &impl BaseStrategy) -> PathBuf {
    if cfg!(windows) {
        // These are `%LOCALAPPDATA%` and `%APPDATA%`.
        local_unless_roaming(user.cache_dir().join(NAME), user.data_dir().join(NAME))
    } else {
        user.data_dir().join(NAME)
    }
}

/// Windows may copy the roaming profile between machines, or keep it on a share, and a store
/// survives neither. So a new home is local. One that an earlier release made in the roaming
/// profile is used until there is a local one.
fn local_unless_roaming(local: PathBuf, roaming: PathBuf) -> PathBuf {
    // What cannot be looked at may be a home, and opening it will say what is wrong.
    let may_exist = |path: &Path| path.try_exists().unwrap_or(true);
    let local_is_a_home = [STORE, CONFIG].iter().any(|name| may_exist(&local.join(name)));
    if !local_is_a_home && may_exist(&roaming) { roaming } else { local }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_roaming_home_is_found_until_there_is_a_local_one() {
        let temp = tempfile::tempdir().unwrap();
        let [local, roaming] = ["local", "roaming"].map(|name| temp.path().join(name));
        let chosen = || local_unless_roaming(local.clone(), roaming.clone());
        assert_eq!(chosen(), local);

        fs::create_dir(&roaming).unwrap();
        assert_eq!(chosen(), roaming);
        fs::create_dir_all(local.join("bin")).unwrap();
        assert_eq!(chosen(), roaming, "a folder of that name is no home yet");

        for name in [STORE, CONFIG] {
            fs::write(local.join(name), "").unwrap();
            assert_eq!(chosen(), local);
            fs::remove_file(local.join(name)).unwrap();
        }
    }
}
