//! What `init` decides for the user: the project, its file, its session and its tools.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use tsuiki_agent::Tool;
use tsuiki_agent::for_setup::{ProjectRecord, Stray, likely_report_files, user_home};
use tsuiki_agent::git::repo_if_any;
use tsuiki_core::RotationTag;
use tsuiki_git::{DRIVER, Repo};
use tsuiki_host::{Code, Encoding, Error, Format, Home, Reason, Result, Target, Zone, real_path};

use crate::tools::Installed;

/// The report file of a project that has none.
const NEW_FILE: &str = "REPORTS.md";
/// How much of a file its encoding is told from.
const SAMPLE: u64 = 16 << 20;

/// The top of the repository that holds `folder`, else that of the moved or copied project that
/// does, else `folder`.
pub(super) fn project(folder: &Utf8Path, stray: Option<&Stray>) -> Result<Utf8PathBuf> {
    let folder = real_path(folder)?;
    let user = user_home().map(|user| real_path(&user)).transpose()?;
    // A tool's settings there are those of every project. Some keep that folder in git.
    let is_users = |path: &Utf8Path| user.as_deref() == Some(path) || path.parent().is_none();
    if is_users(&folder) {
        let message = format!("{folder} holds all your projects, and is not one itself");
        return Err(Error::new(Code::RequestInvalid, message, "run this in a project's folder"));
    }
    Ok(match repo_if_any(&folder)? {
        Some(repo) if !is_users(repo.top()) => repo.top().to_owned(),
        _ => stray.map_or(folder, |stray| stray.folder.clone()),
    })
}

/// The file that already takes the project's reports, else the one that seems meant to.
pub(super) fn file(
    home: &Home,
    project: &Utf8Path,
    targets: &[Target],
    hooked: &[Installed],
    record: &ProjectRecord,
) -> Result<Utf8PathBuf> {
    let tops = work_trees(project);
    let is_own = |target: &&Target| {
        record.file.as_deref() == Some(&*target.path)
            // The home may lie in the project, and its own file is no project's.
            || (target.path.starts_with(project) && !target.path.starts_with(home.path()))
            || (target.git && tops.iter().any(|top| target.path.starts_with(top)))
    };
    let own: Vec<&Target> = targets.iter().filter(is_own).collect();
    let mut sessions = hooked.iter().filter_map(|hooks| hooks.session.as_ref());
    let of_hooks = sessions.find_map(|name| own.iter().find(|it| it.sessions.contains(name)));
    let of_record = own.iter().find(|it| record.file.as_deref() == Some(&*it.path));
    if let Some(target) = of_hooks.or(of_record) {
        return Ok(target.path.to_path_buf());
    }

    let mut candidates: Vec<_> = own.iter().map(|target| target.path.to_path_buf()).collect();
    if candidates.is_empty() {
        candidates = with_merge_driver(project);
    }
    if candidates.is_empty() {
        let mut likely = likely_report_files(project)?;
        if likely.iter().any(|file| !file.ordered_at.is_empty()) {
            likely.retain(|file| !file.ordered_at.is_empty());
        }
        candidates = likely.into_iter().map(|file| file.path).collect();
    }
    match &candidates[..] {
        [] => real_path(&project.join(NEW_FILE)),
        [only] => real_path(only),
        // Agents may not write to a destination, so a wrong guess would block their work on it.
        [first, ..] => {
            let names: Vec<_> = candidates.iter().take(10).map(|path| path.as_str()).collect();
            let message = format!("several files could take the reports: {}", names.join(", "));
            let hint = format!("choose one, as with --file \"{first}\"");
            Err(Error::new(Code::RequestInvalid, message, hint))
        }
    }
}

/// The work trees of the project's repository, which all report to one file.
fn work_trees(project: &Utf8Path) -> Vec<Utf8PathBuf> {
    let repo = Repo::containing(project).ok().filter(|repo| repo.top() == project);
    let Some(repo) = repo else { return Vec::new() };
    let listing = repo.lines(&["worktree", "list", "--porcelain"]).unwrap_or_default();
    let tops = listing.iter().filter_map(|line| line.strip_prefix("worktree "));
    tops.filter_map(|top| real_path(top.as_ref()).ok()).collect()
}

/// The tracked files that were set up in another clone, without their rotated files.
fn with_merge_driver(project: &Utf8Path) -> Vec<Utf8PathBuf> {
    let Ok(repo) = Repo::containing(project) else { return Vec::new() };
    let pattern = format!(":(attr:merge={DRIVER})");
    let listing = repo.run(&["--no-literal-pathspecs", "ls-files", "-z", "--", &pattern], &[]);
    let listing = listing.unwrap_or_default();
    let mut files = Vec::new();
    for name in String::from_utf8_lossy(&listing).split_terminator('\0') {
        files.push(repo.top().join(Utf8PathBuf::from_iter(name.split('/'))));
    }
    let all: HashSet<_> = files.iter().cloned().collect();
    let is_rotated = |file: &Utf8Path| {
        let mut origins = RotationTag::origins_of(file.file_name().unwrap_or_default());
        origins.any(|(name, _)| all.contains(&file.with_file_name(name)))
    };
    files.retain(|file| file.starts_with(project) && !is_rotated(file));
    files
}

/// A session that leads to `file` or to nothing yet: that of the hooks, which other clones may
/// share, else one named after the project.
pub(super) fn session(
    project: &Utf8Path,
    file: &Utf8Path,
    targets: &[Target],
    hooked: &[Installed],
) -> String {
    let is_free = |name: &String| {
        targets.iter().all(|target| *target.path == *file || !target.sessions.contains(name))
    };
    if let Some(name) = hooked.iter().filter_map(|hooks| hooks.session.clone()).find(is_free) {
        return name;
    }
    // Such a name needs no quotes in any shell.
    let words = project.file_name().unwrap_or_default().split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let base: String = match words.is_empty() {
        true => "project".into(),
        false => words.join("-").chars().take(30).collect(),
    };
    let (mut name, mut number) = (base.clone(), 1);
    while !is_free(&name) {
        number += 1;
        name = format!("{base}-{number}");
    }
    name
}

/// The tools that are `named`, else those in use, and in either case those that have hooks.
pub(super) fn tools(project: &Utf8Path, named: &[Tool], hooked: &[Installed]) -> Vec<Tool> {
    let mut wanted = named.to_vec();
    if wanted.is_empty() {
        wanted.extend(Tool::ALL.iter().filter(|tool| tool.is_used_in(project)));
        // Many tools read AGENTS.md, so it does not say which.
        if wanted.is_empty() || (hooked.is_empty() && project.join("AGENTS.md").exists()) {
            wanted.extend(Tool::ALL.iter().filter(|tool| which::which(tool.program()).is_ok()));
        }
    }
    wanted.extend(hooked.iter().map(|hooks| hooks.tool));
    Tool::ALL.iter().copied().filter(|tool| wanted.contains(tool)).collect()
}

/// The format that the file's extension suggests, and local time unless programs are its readers.
pub(super) fn format_and_zone(file: &Utf8Path) -> (Format, Option<Zone>) {
    let local = "local".parse().ok();
    match file.extension().map(str::to_ascii_lowercase).as_deref() {
        Some("md" | "markdown") => (Format::Markdown, local),
        Some("jsonl" | "ndjson") => (Format::JsonLines, None),
        _ => (Format::Text, local),
    }
}

/// The encoding that the file is in. A new one gets UTF-8.
pub(super) fn encoding(file: &Utf8Path) -> Result<Encoding> {
    if !file.exists() {
        return Ok(Encoding::Utf8);
    }
    if !file.is_file() {
        let message = format!("{file} is not a plain file");
        return Err(Error::new(Code::RequestInvalid, message, "name one with --file"));
    }
    // A teammate's setting holds, also while the file has nothing that would show it.
    if let Some(shared) = Repo::containing(file).ok().and_then(|repo| repo.declared_encoding(file))
    {
        return Ok(shared);
    }
    let mut head = Vec::new();
    File::open(file)
        .and_then(|opened| opened.take(SAMPLE).read_to_end(&mut head))
        .map_err(|error| Error::io(format_args!("read {file}"), &error))?;
    tsuiki_host::suggest_encoding(&head).ok_or_else(|| {
        let message = format!("{file} is not text in UTF-8, Shift_JIS or UTF-16LE");
        Error::new(Reason::EncodingMismatch, message, "convert it, or name another with --file")
    })
}
