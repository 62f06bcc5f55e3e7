//! `doctor`'s checks of a home. They create nothing, and write to no report file.
//!
//! To add a check, write a function that returns what it found, and list it in [`CHECKS`].

mod reply;

use camino::Utf8Path;
pub use reply::Check;
use tsuiki_core::Reason;

use crate::context::Context;
use crate::file::verdict;
use crate::handle::Host;
use crate::home::{Home, Target};
use crate::message::report::Record;
use crate::remote::LogQuery;
use crate::spool::Listing;
use crate::{Error, Result};

const CHECKS: &[fn(&Home) -> Vec<Check>] =
    &[rights, config, store, remote, spool, free_space, file_systems];

impl Home {
    /// Checks the home's rights, config, store, destinations, spool and disks.
    #[doc(hidden)]
    pub fn checks(&self) -> Vec<Check> {
        CHECKS.iter().flat_map(|check| check(self)).collect()
    }
}

fn rights(home: &Home) -> Vec<Check> {
    let path = home.path();
    if let Err(error) = Home::locate_existing((!home.is_implied()).then_some(path)) {
        return vec![Check::failed("home", error)];
    }
    if !path.exists() {
        let fix = format!("run {}", home.command(&["target", "add", "PATH"]));
        return vec![Check::note("home", format!("{path} is not there yet"), fix)];
    }
    let mut checks = Vec::new();
    for file in [path.to_owned(), home.store(), home.locks(), home.quarantine()] {
        if file.exists() && !is_writable(&file) {
            let fix = "make it this user's own, and writable";
            checks.push(Check::problem("home", format!("{file} cannot be written"), fix));
        }
    }
    // Whoever can write these chooses the allowlist, and the program of `on_trouble`.
    for file in [path.to_owned(), home.config()] {
        if anyone_can_write(&file) {
            let fix = "close it to them with `chmod go-w`";
            checks.push(Check::problem("home", format!("any user can write {file}"), fix));
        }
    }
    if checks.is_empty() {
        checks.push(Check::ok("home", path.as_str()));
    }
    checks
}

fn config(home: &Home) -> Vec<Check> {
    vec![match home.targets() {
        Ok(targets) => Check::ok("config", format!("destinations: {}", targets.len())),
        Err(error) => Check::failed("config", error),
    }]
}

fn store(home: &Home) -> Vec<Check> {
    if !home.path().is_dir() || home.is_worker() {
        return Vec::new();
    }
    let examine = || {
        let host = Host::open_existing(Some(home.path()))?;
        let Some(cx) = host.reader()? else {
            return Ok(vec![Check::ok("store", "there is none yet")]);
        };
        let store = cx.store();
        store.check_integrity().map_err(|error| Error::from(error).at(home.store()))?;
        let mut checks = vec![if store.has_loss()? {
            let fix = format!("run {}", home.command(&["rebuild"]));
            Check::problem("store", "it was lost, emptied or replaced by an older one", fix)
        } else {
            Check::ok("store", home.store())
        }];
        // A broken config has a check of its own.
        if home.targets().is_ok() {
            checks.extend(destinations(&cx)?);
        }
        Ok(checks)
    };
    examine().unwrap_or_else(|error| vec![Check::failed("store", error)])
}

fn remote(home: &Home) -> Vec<Check> {
    let Some(database) = home.remote_database() else { return Vec::new() };
    // Unlike `status`, this sends nothing from the spool.
    let read = Host::open_existing(Some(home.path())).and_then(|host| {
        let latest = LogQuery { last: Some(1), ..LogQuery::default() };
        host.remote.iter().flat_map(|remote| remote.log(latest)).try_for_each(|it| it.map(drop))
    });
    vec![match read {
        Ok(()) => Check::ok("remote", database),
        Err(error) => Check::failed("remote", error),
    }]
}

/// Gives each file the quick look that `status` does.
fn destinations(cx: &Context<'_>) -> Result<Vec<Check>> {
    let (home, config) = (cx.home(), cx.open_home().config()?);
    let mut verdicts = verdict::lost_with_config(cx, &config)?;
    for target in &config.targets {
        verdicts.push(verdict::glance(cx, target)?);
    }
    let mut checks = Vec::new();
    for verdict in verdicts {
        checks.push(match verdict.message {
            Some(message) => Check::problem("file", message, verdict.hint.unwrap_or_default()),
            None => Check::ok("file", verdict.path),
        });
    }

    let held = Record::all(cx.store().held()?, home);
    if !held.is_empty() {
        let message = format!("reports that are not in their files yet: {}", held.len());
        let fix = format!("see {} for the cause", home.command(&["status"]));
        let is_trouble = held.iter().any(|it| !it.report.reason.is_some_and(Reason::waits_for_git));
        let check = if is_trouble { Check::problem } else { Check::note };
        checks.push(check("held", message, fix));
    }
    for warning in config.targets.iter().filter_map(|target| home.on_trouble_warning(target)) {
        checks.push(Check::problem("on_trouble", warning, "correct it in config.toml"));
    }
    Ok(checks)
}

/// Spool files get a note and no problem, since a running command has one too, and telling the two
/// apart would take its lock.
fn spool(home: &Home) -> Vec<Check> {
    vec![match Listing::all(home).len() {
        0 => Check::ok("spool", "it is empty"),
        count => Check::note(
            "spool",
            format!("reports that wait, or commands that still run: {count}"),
            format!("run {}", home.command(&["flush"])),
        ),
    }]
}

fn free_space(home: &Home) -> Vec<Check> {
    const ENOUGH_MIB: u64 = 64;
    let mut checks = Vec::new();
    let targets = home.targets().unwrap_or_default();
    for path in targets.iter().map(|target| &*target.path).chain([home.path()]) {
        let Some(free) = path.ancestors().find_map(free_bytes) else { continue };
        let message = format!("{} MiB for {path}", free >> 20);
        if free >> 20 < ENOUGH_MIB {
            checks.push(Check::problem("free space", message, "free some space on that disk"));
        } else if path == home.path() {
            checks.push(Check::ok("free space", message));
        }
    }
    checks
}

fn file_systems(home: &Home) -> Vec<Check> {
    let mut checks = Vec::new();
    if let Some(warning) = home.file_system_warning() {
        checks.push(Check::problem("file system", warning, "move it while no tsuiki runs"));
    }
    let targets = home.targets().unwrap_or_default();
    for warning in targets.iter().filter_map(Target::file_system_warning) {
        checks.push(Check::note("file system", warning, "or keep the file on a local disk"));
    }
    if checks.is_empty() {
        checks.push(Check::ok("file system", "none is shared, and the home's is a local disk"));
    }
    checks
}

fn is_writable(path: &Utf8Path) -> bool {
    cfg_select! {
        unix => rustix::fs::access(path.as_std_path(), rustix::fs::Access::WRITE_OK).is_ok(),
        _ => path.metadata().is_ok_and(|it| it.is_dir() || !it.permissions().readonly()),
    }
}

#[cfg(unix)]
fn anyone_can_write(path: &Utf8Path) -> bool {
    path.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o002 != 0)
}

#[cfg(not(unix))]
fn anyone_can_write(_: &Utf8Path) -> bool {
    false
}

#[cfg(unix)]
fn free_bytes(path: &Utf8Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(path.as_std_path()).ok()?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
fn free_bytes(_: &Utf8Path) -> Option<u64> {
    None
}
