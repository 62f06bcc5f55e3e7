//! Putting the hooks into a tool's settings, and taking them out.

use std::fs;
use std::io::{self, Write};

use camino::{Utf8Path, Utf8PathBuf};
use jsonc_parser::cst::{CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use serde::Serialize;
use tsuiki_host::{Code, Encoding, Error, Home, Result, real_path};

use crate::Tool;

/// A change to a tool's settings.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Setup {
    /// The tool.
    pub tool: Tool,
    /// The `tsuiki` program that the hooks run.
    pub program: Utf8PathBuf,
    /// The project whose settings change. With `None`, the user's own do.
    pub project: Option<Utf8PathBuf>,
    /// The session that the hooks file reports for, in place of the one that they have.
    pub session: Option<String>,
    /// Takes the hooks out instead.
    pub remove: bool,
    /// Only works out the result.
    pub dry_run: bool,
}

impl Setup {
    /// Hooks that run `program`, in the user's own settings for `tool`.
    pub fn new(tool: Tool, program: Utf8PathBuf) -> Self {
        Self { tool, program, project: None, session: None, remove: false, dry_run: false }
    }
}

/// A tool's settings after [`setup`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Settings {
    /// Their file.
    pub path: Utf8PathBuf,
    /// Whether it needed changing.
    pub changed: bool,
    /// Its new text, in a dry run.
    pub text: Option<String>,
    /// What is left to do.
    pub hint: Option<String>,
}

/// Merges the hooks into a tool's settings. All else there stays, comments and layout included.
pub fn setup(home: &Home, request: &Setup) -> Result<Settings> {
    let tool = request.tool;
    let folder = request.project.as_ref().map(|project| project.join(tool.folder()));
    let folder = folder.or_else(|| tool.user_folder()).ok_or_else(|| {
        Error::new(Code::RequestInvalid, "the user's home folder is unknown", "set HOME")
    })?;
    let path =
        real_path(&folder.join(if tool == Tool::Codex { "hooks.json" } else { "settings.json" }))?;
    let invalid = |why: &dyn std::fmt::Display| {
        Error::new(
            Code::ConfigInvalid,
            format!("{path} cannot be used: {why}"),
            "correct it, then try again; it was left as it is",
        )
    };
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| Error::io(format_args!("read {path}"), &error))?,
    };
    let before = Encoding::Utf8.decode(&bytes).map_err(|_| invalid(&"it is not UTF-8"))?;
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        ..Default::default()
    };
    let root = CstRootNode::parse(&before, &options).map_err(|error| invalid(&error))?;
    let command = if request.remove { None } else { Some(request.command(home, &root)?) };
    request
        .merge(&root, command)
        .ok_or_else(|| invalid(&"it is not an object with lists of hooks under \"hooks\""))?;

    let text = root.to_string();
    let changed = text != before;
    if changed && !request.dry_run {
        replace(&path, &text).map_err(|error| Error::io(format_args!("write {path}"), &error))?;
    }
    let hint = match tool {
        Tool::Claude => "restart Claude Code; `--bare` skips all hooks",
        Tool::Codex => {
            "start Codex and trust the new hooks under /hooks; until then they do not run"
        }
        Tool::Gemini => {
            "start Gemini CLI and trust this folder and its hooks; until then they do not run"
        }
    };
    let hint = (changed && !request.remove && !request.dry_run).then(|| hint.to_owned());
    Ok(Settings { path, changed, text: request.dry_run.then_some(text), hint })
}

impl Setup {
    /// Each event, and the tools that it is limited to.
    fn events(&self) -> Vec<(&'static str, Option<&'static str>)> {
        let stops = [("Stop", None), ("SubagentStop", None)];
        let before = |tools| [&[("PreToolUse", Some(tools))], &stops[..]].concat();
        match self.tool {
            Tool::Claude => before("Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell"),
            Tool::Codex => before("apply_patch|Bash"),
            Tool::Gemini => vec![
                ("BeforeTool", Some("write_file|replace|run_shell_command")),
                ("AfterAgent", None),
            ],
        }
    }

    /// It names the home, since a tool may not pass the environment on.
    fn command(&self, home: &Home, root: &CstRootNode) -> Result<String> {
        let mut words =
            vec![portable(&self.program), "hook".into(), "--home".into(), portable(home.path())];
        if let Some(session) = &self.session.clone().or_else(|| self.installed_session(root)) {
            if !home.targets()?.iter().any(|target| target.sessions.contains(session)) {
                let hint = "first give it one, with `tsuiki target add PATH --session NAME`";
                return Err(Error::new(
                    Code::UnknownSession,
                    format!("session {session:?} has no destination"),
                    hint,
                ));
            }
            words.push(format!("--session={session}"));
        }
        let words = words.iter().map(|word| {
            quote(word).ok_or_else(|| {
                Error::new(
                    Code::RequestInvalid,
                    format!("{word:?} cannot be quoted for a shell"),
                    "choose a plainer name",
                )
            })
        });
        let line = words.collect::<Result<Vec<_>>>()?.join(" ");
        // PowerShell takes a quoted first word for a string.
        let call = cfg!(windows) && self.tool != Tool::Claude && line.starts_with('"');
        Ok(if call { format!("& {line}") } else { line })
    }

    /// Leaves `command` as the only hook of tsuiki's for each event. `None` if the shape is wrong.
    fn merge(&self, root: &CstRootNode, command: Option<String>) -> Option<()> {
        if command.is_none() && root.object_value().is_none_or(|it| it.get("hooks").is_none()) {
            return Some(());
        }
        let settings = root.object_value_or_create()?;
        let hooks = settings.object_value_or_create("hooks")?;
        let mut removed = false;
        for (event, matcher) in self.events() {
            let mut missing = command.clone();
            for group in objects(&hooks, event) {
                let fits = text(&group, "matcher").as_deref() == matcher;
                for hook in objects(&group, "hooks") {
                    let Some(found) =
                        text(&hook, "command").filter(|it| self.own_words(it).is_some())
                    else {
                        continue;
                    };
                    if let Some(wanted) = missing.take_if(|_| fits) {
                        // In place, so that a timeout beside it stays.
                        if wanted != found {
                            hook.get("command")?.set_value(wanted.into());
                        }
                    } else {
                        hook.remove();
                        removed = true;
                        if objects(&group, "hooks").is_empty() {
                            group.clone().remove();
                        }
                        if command.is_none() && objects(&hooks, event).is_empty() {
                            hooks.get(event)?.remove();
                        }
                    }
                }
            }
            if let Some(command) = missing {
                let list = json!([{ "type": "command", "command": command }]);
                hooks.array_value_or_create(event)?.append(match matcher {
                    Some(matcher) => json!({ "matcher": matcher, "hooks": list }),
                    None => json!({ "hooks": list }),
                });
            }
        }
        if removed && hooks.properties().is_empty() {
            settings.get("hooks")?.remove();
        }
        Some(())
    }

    /// The words of `command`, if it runs `tsuiki hook` and nothing else.
    fn own_words(&self, command: &str) -> Option<Vec<String>> {
        let command = command.trim_start_matches("& ");
        let words =
            shlex::split(&if cfg!(windows) { command.replace('\\', "/") } else { command.into() })?;
        let name = Utf8Path::new(words.first()?).file_stem();
        let joins = |word: &String| word.starts_with(['&', '|', '>']) || word.ends_with(';');
        let own = (name == Some("tsuiki") || name == self.program.file_stem())
            && words.iter().any(|word| word == "hook");
        (own && !words.iter().any(joins)).then_some(words)
    }

    fn installed_session(&self, root: &CstRootNode) -> Option<String> {
        let hooks = root.object_value()?.object_value("hooks")?;
        let groups = self.events().into_iter().flat_map(|(event, _)| objects(&hooks, event));
        let mut words = groups
            .flat_map(|group| objects(&group, "hooks"))
            .filter_map(|hook| self.own_words(&text(&hook, "command")?))
            .flatten();
        let flag = words.find(|word| word.starts_with("--session"))?;
        flag.strip_prefix("--session=").map(str::to_owned).or_else(|| words.next())
    }
}

fn objects(parent: &CstObject, name: &str) -> Vec<CstObject> {
    let elements = parent.array_value(name).map(|list| list.elements()).unwrap_or_default();
    elements.iter().filter_map(CstNode::as_object).collect()
}

fn text(parent: &CstObject, name: &str) -> Option<String> {
    parent.get(name)?.value()?.as_string_lit()?.decoded_value().ok()
}

/// On Windows a hook may run in Git Bash, PowerShell or cmd. All three take `/`.
fn portable(path: &Utf8Path) -> String {
    if cfg!(windows) { path.as_str().replace('\\', "/") } else { path.to_string() }
}

fn quote(word: &str) -> Option<String> {
    if word.chars().all(|c| c.is_alphanumeric() || "/:._-=".contains(c)) {
        Some(word.to_owned())
    } else if cfg!(windows) {
        (!word.contains(['"', '$', '`', '%', '\\', '\n'])).then(|| format!("\"{word}\""))
    } else {
        shlex::try_quote(word).ok().map(Into::into)
    }
}

/// Replaces a file in one step, and keeps its mode.
fn replace(path: &Utf8Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
