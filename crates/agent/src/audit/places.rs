//! Where instructions for agents live.

use camino::{Utf8Path, Utf8PathBuf};
use ignore::WalkBuilder;

use super::Source;
use crate::Tool;
use crate::tool::user_home;

/// Files and folders of standing instructions, in a project or any folder above or below it.
const RULES: [&str; 25] = [
    "CLAUDE.md",
    "CLAUDE.local.md",
    "AGENTS.md",
    "AGENTS.override.md",
    "GEMINI.md",
    "CONVENTIONS.md",
    ".claude/CLAUDE.md",
    ".claude/rules",
    ".claude/skills",
    ".claude/commands",
    ".claude/agents",
    ".agents/skills",
    ".codex/prompts",
    ".codex/skills",
    ".gemini/GEMINI.md",
    ".gemini/skills",
    ".gemini/commands",
    ".gemini/system.md",
    ".github/copilot-instructions.md",
    ".github/instructions",
    ".cursor/rules",
    ".cursorrules",
    ".clinerules",
    ".windsurf/rules",
    ".windsurfrules",
];
/// The same in a tool's folder for the user.
const USER_RULES: [&str; 10] = [
    "CLAUDE.md",
    "AGENTS.md",
    "AGENTS.override.md",
    "GEMINI.md",
    "system.md",
    "rules",
    "skills",
    "commands",
    "agents",
    "prompts",
];

/// Every file to read, with standing instructions first. A file may be listed more than once.
pub(super) fn files(
    project: &Utf8Path,
    home: &Utf8Path,
    warnings: &mut Vec<String>,
) -> Vec<(Source, Utf8PathBuf)> {
    let mut places = Vec::new();
    for folder in
        [Tool::Claude, Tool::Codex, Tool::Gemini].into_iter().filter_map(Tool::user_folder)
    {
        places.extend(USER_RULES.map(|name| (Source::UserRules, folder.join(name))));
        let projects = folder.join("projects").read_dir_utf8().into_iter().flatten().flatten();
        let memories =
            projects.map(|project| project.path().join("memory")).chain([folder.join("memories")]);
        places.extend(memories.map(|folder| (Source::Memory, folder)));
    }
    if let Some(user) = user_home() {
        let names = [
            ".agents/skills",
            ".copilot/copilot-instructions.md",
            ".copilot/instructions",
            ".copilot/agents",
            ".copilot/skills",
        ];
        places.extend(names.map(|name| (Source::UserRules, user.join(name))));
    }
    let in_each = |folder: &Utf8Path| RULES.map(|name| (Source::Rules, folder.join(name)));
    places.extend(project.ancestors().flat_map(in_each));

    // Rules are often links into a shared folder. Other links may lead out to a whole disk.
    let mut files = Vec::new();
    for (source, place) in places.into_iter().filter(|(_, place)| place.exists()) {
        files.extend(walk(&place, true, home, warnings).into_iter().map(|file| (source, file)));
    }
    let others = walk(project, false, home, warnings).into_iter();
    let mut others: Vec<_> = others.map(|file| (source(&file, project), file)).collect();
    others.sort_by_key(|(source, _)| *source != Source::Rules);
    files.append(&mut others);
    files
}

/// Hidden and ignored files too, but not version control, dependencies and build output.
fn walk(
    root: &Utf8Path,
    follow: bool,
    home: &Utf8Path,
    warnings: &mut Vec<String>,
) -> Vec<Utf8PathBuf> {
    let home = home.to_owned();
    // By components, for the OS's own separators.
    let mut walk = WalkBuilder::new(root.components().collect::<Utf8PathBuf>());
    walk.standard_filters(false).follow_links(follow).sort_by_file_name(Ord::cmp).filter_entry(
        move |entry| {
            let generated =
                || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|it| entry.path().join(it).exists());
            !(entry.file_name() == ".git"
                || entry.file_name() == "node_modules"
                || entry.path() == home
                || (entry.file_type().is_some_and(|it| it.is_dir()) && generated()))
        },
    );
    let paths = walk.build().map(|entry| {
        Utf8PathBuf::try_from(entry.map_err(|error| error.to_string())?.into_path())
            .map_err(|error| error.to_string())
    });
    let paths = paths
        .filter_map(|path| path.map_err(|error| warnings.push(format!("not read: {error}"))).ok());
    paths.filter(|path| path.is_file()).collect()
}

fn source(file: &Utf8Path, project: &Utf8Path) -> Source {
    let file = file.strip_prefix(project).unwrap_or(file);
    if file.ancestors().any(|path| RULES.iter().any(|name| path.ends_with(name))) {
        Source::Rules
    } else if matches!(
        file.extension(),
        Some("md" | "mdc" | "mdx" | "markdown" | "txt" | "rst" | "adoc" | "org")
    ) {
        Source::Text
    } else {
        Source::Code
    }
}

/// The files that `text` takes in with `@path`.
pub(super) fn imports(from: &Utf8Path, text: &str) -> impl Iterator<Item = Utf8PathBuf> {
    let names = text.split(|c: char| c.is_whitespace() || "(（、。）".contains(c));
    names.filter_map(move |word| {
        let name = word.strip_prefix('@')?.trim_end_matches(['.', ',', ';', ':', ')']);
        let path = match name.strip_prefix("~/") {
            Some(name) => user_home()?.join(name),
            None => from.parent()?.join(name),
        };
        tsuiki_host::real_path(&path).ok().filter(|path| path.is_file())
    })
}
