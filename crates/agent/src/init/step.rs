//! The steps of a plan: how each reads, and the call that takes it.

use std::{fmt, fs};

use camino::Utf8PathBuf;
use serde::Serialize;
use tsuiki_host::request::AddTarget;
use tsuiki_host::{Encoding, Format, Home, Host, Result, Zone};

use super::Plan;
use super::record::Record;
use crate::{Tool, When, setup, setup_git};

/// One change. Its `Display` says what it does.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Step {
    KeepDefault {
        path: Utf8PathBuf,
    },
    Allow {
        path: Utf8PathBuf,
        is_new: bool,
        session: String,
        encoding: Encoding,
        format: Format,
        time_zone: Option<Zone>,
    },
    AddSession {
        path: Utf8PathBuf,
        session: String,
    },
    CopyProgram {
        path: Utf8PathBuf,
    },
    SetUpGit,
    /// With no `when`, the hooks keep theirs.
    SetUpHooks {
        tool: Tool,
        when: Option<When>,
    },
    RemoveHooks {
        tool: Tool,
    },
    RemoveGit,
    Disallow {
        path: Utf8PathBuf,
    },
}

impl Step {
    pub(super) fn take(self, home: &Home, plan: &mut Plan, record: &mut Record) -> Result<()> {
        let host = || Host::open(Some(home.path()));
        let warnings = match self {
            Self::KeepDefault { path } => {
                host()?.add_target(&AddTarget::new(path).make_default(true))?.warnings
            }
            Self::Allow { path, session, encoding, format, time_zone, .. } => {
                let mut request = AddTarget::new(path.as_str()).encoding(encoding).format(format);
                request.sessions = vec![session];
                request.time_zone = time_zone;
                let added = host()?.add_target(&request)?;
                record.allowed.push(path);
                added.warnings
            }
            Self::AddSession { path, session } => {
                let mut request = AddTarget::new(path);
                request.sessions = vec![session];
                host()?.add_target(&request)?.warnings
            }
            Self::CopyProgram { .. } => {
                plan.program.keep(home)?;
                Vec::new()
            }
            Self::SetUpGit => {
                let targets = home.targets()?;
                if !targets.iter().any(|it| it.git && it.path.starts_with(&plan.project)) {
                    // Noted first, since a setup that fails halfway leaves something to remove.
                    record.set_up_git = true;
                    record.save(home, &plan.project)?;
                }
                let changes = setup_git(home, &plan.git_request())?;
                plan.hints.extend(changes.hint);
                changes.warnings
            }
            Self::SetUpHooks { tool, when } => {
                let mut request = plan.hooks_request(tool);
                request.session.clone_from(&plan.session);
                request.when = when;
                plan.hints.extend(setup(home, &request)?.hint);
                Vec::new()
            }
            Self::RemoveHooks { tool } => {
                let settings = setup(home, &plan.hooks_request(tool).remove(true))?;
                // An empty folder would pass for a sign that the tool is in use.
                for folder in settings.path.ancestors().skip(1) {
                    let is_inside = folder.starts_with(&plan.project) && folder != plan.project;
                    if !is_inside || fs::remove_dir(folder).is_err() {
                        break;
                    }
                }
                Vec::new()
            }
            Self::RemoveGit => {
                let changes = setup_git(home, &plan.git_request().remove(true))?;
                record.set_up_git = false;
                changes.warnings
            }
            Self::Disallow { path } => {
                let removed = host()?.remove_target(path.as_str())?;
                record.allowed.retain(|allowed| *allowed != path);
                removed.warnings
            }
        };
        // Each change to the allowlist repeats those about the home.
        for warning in warnings {
            if !plan.warnings.contains(&warning) {
                plan.warnings.push(warning);
            }
        }
        Ok(())
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::KeepDefault { path } => {
                write!(f, "go on sending reports that name no session or file to {path}")
            }
            Self::Allow { path, is_new, encoding, format, time_zone, .. } => {
                let verb = if *is_new { "create" } else { "protect" };
                let zone = time_zone.as_ref().map_or("UTC", Zone::as_str);
                write!(
                    f,
                    "{verb} {path}, and append reports to it ({format}, {encoding}, {zone} time)"
                )
            }
            Self::AddSession { path, .. } => {
                write!(f, "append reports to {path}, with the settings that it has")
            }
            Self::CopyProgram { path } => {
                write!(f, "copy tsuiki out of its package cache to {path}, for the hooks to run")
            }
            Self::SetUpGit => write!(f, "set up git's hooks, merge driver and .gitattributes"),
            Self::SetUpHooks { tool, when: Some(_) } => {
                write!(f, "add hooks to {}, to file each turn that does work", tool.profile().title)
            }
            Self::SetUpHooks { tool, when: None } => {
                write!(f, "bring the hooks of {} up to date", tool.profile().title)
            }
            Self::RemoveHooks { tool } => {
                write!(f, "take the hooks out of {}", tool.profile().title)
            }
            Self::RemoveGit => write!(f, "take out git's hooks, merge driver and attributes"),
            Self::Disallow { path } => write!(f, "stop allowing {path}, and keep the file"),
        }
    }
}
