//! What well-known commands do to the files that they name.

use camino::{Utf8Path, Utf8PathBuf};

#[derive(Debug, PartialEq)]
pub(super) enum Effect {
    /// A file is created or changed. The path may be a glob.
    Write(Utf8PathBuf),
    /// A file or a whole folder is deleted or moved away.
    Remove(Utf8PathBuf),
    /// One of tsuiki's commands for the operator is run.
    Operate(&'static str),
}

const OPERATOR_COMMANDS: [&str; 8] = [
    "target add",
    "target remove",
    "task retarget",
    "task import",
    "task retry",
    "restore",
    "accept",
    "setup",
];

pub(super) fn of_patch(patch: &str, cwd: &Utf8Path) -> impl Iterator<Item = Effect> {
    patch.lines().filter_map(move |line| {
        let (action, path) = line.trim().strip_prefix("*** ")?.split_once(": ")?;
        matches!(action, "Add File" | "Update File" | "Delete File" | "Move to")
            .then(|| Effect::Write(cwd.join(path.trim())))
    })
}

/// `name` is in lower case, without folder or `.exe`.
pub(super) fn of_command(name: &str, words: &[String], cwd: &Utf8Path) -> Vec<Effect> {
    let write = |path: &str| Effect::Write(locate(cwd, path));
    let remove = |path: &str| Effect::Remove(locate(cwd, path));
    let has = |short: char, long: &str| {
        let mut flags = words.iter().filter_map(|word| word.strip_prefix('-'));
        flags.any(|flag| {
            flag.strip_prefix('-').map_or(flag.contains(short), |it| it.starts_with(long))
        })
    };
    let args = Arguments::new(name, words);
    let operands = args.operands.iter().copied();
    match name {
        "tee" | "truncate" | "shred" | "sponge" | "patch" | "dos2unix" | "unix2dos" => {
            operands.map(write).collect()
        }
        "sed" | "perl" | "ruby" if has('i', "in-place") => operands.map(write).collect(),
        "dd" => operands.filter_map(|word| word.strip_prefix("of=")).map(write).collect(),
        "sort" | "curl" | "wget" => args.output.into_iter().map(write).collect(),
        "rm" | "unlink" | "remove-item" | "ri" | "del" | "erase" | "rd" | "rmdir" => operands
            .flat_map(|list| list.split(',').chain([list]))
            .filter(|it| !it.is_empty())
            .map(remove)
            .collect(),
        "set-content" | "sc" | "add-content" | "ac" | "clear-content" | "clc" | "out-file"
        | "tee-object" | "new-item" | "ni" | "export-csv" => operands.take(1).map(write).collect(),
        "cp" | "install" | "ln" | "rsync" | "copy-item" | "copy" | "cpi" | "mv" | "move-item"
        | "move" | "mi" | "rename-item" | "ren" | "rni" => {
            let Some((to, from)) = args.destination() else { return Vec::new() };
            let inside = from
                .iter()
                .filter_map(|path| Some(locate(cwd, to).join(locate(cwd, path).file_name()?)));
            let moves = name.starts_with('m') || name.starts_with("re") || name == "rni";
            let moved = from.iter().filter(|_| moves).map(|path| remove(path));
            inside.map(Effect::Write).chain([write(to)]).chain(moved).collect()
        }
        "git" => match words.split_first() {
            Some((verb, rest)) if verb == "mv" || (verb == "rm" && !has('n', "cached")) => {
                of_command(verb, rest, cwd)
            }
            Some((verb, _)) if verb == "checkout" || (verb == "restore" && !has('S', "staged")) => {
                operands.map(write).collect()
            }
            _ => Vec::new(),
        },
        "tsuiki" if !has('h', "help") && !has('h', "dry-run") => {
            let typed = |command: &&str| {
                command.split(' ').eq(operands.clone().take(command.split(' ').count()))
            };
            OPERATOR_COMMANDS.into_iter().filter(typed).map(Effect::Operate).collect()
        }
        _ => Vec::new(),
    }
}

/// PowerShell takes `\` for a separator everywhere, and Git Bash spells `C:\` as `/c/`.
pub(super) fn locate(cwd: &Utf8Path, path: &str) -> Utf8PathBuf {
    let path = path.replace('\\', "/");
    match path.as_bytes() {
        [b'/', drive, b'/', ..] if cfg!(windows) => {
            format!("{}:{}", *drive as char, &path[2..]).into()
        }
        _ => cwd.join(path),
    }
}

/// A command's words, without its options.
#[derive(Default)]
struct Arguments<'a> {
    /// A PowerShell `-Path` comes first.
    operands: Vec<&'a str>,
    /// The value of an option that names where to write.
    output: Option<&'a str>,
}

impl<'a> Arguments<'a> {
    fn new(name: &str, words: &'a [String]) -> Self {
        let (mut args, mut words) = (Self::default(), words.iter().map(String::as_str));
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                args.operands.extend(Some(word).filter(|word| !word.is_empty()));
                continue;
            }
            let (option, joined) =
                word.split_once(['=', ':']).map_or((word, None), |(a, b)| (a, Some(b)));
            let mut value = || joined.or_else(|| words.next());
            match (name, option.to_lowercase().as_str()) {
                (_, "-path" | "-literalpath" | "-filepath") => {
                    drop(args.operands.splice(..0, value()))
                }
                (
                    _,
                    "-destination" | "-newname" | "--target-directory" | "--output"
                    | "--output-document",
                ) => args.output = value(),
                ("cp" | "mv" | "ln" | "install", _) if option == "-t" => args.output = value(),
                ("sort" | "curl" | "wget", "-o") => args.output = value(),
                (
                    _,
                    "-value" | "-encoding" | "-itemtype" | "-inputobject" | "-width"
                    | "-erroraction" | "--home",
                ) => drop(value()),
                _ => {}
            }
        }
        args
    }

    /// Where a copy or a move goes, and what it takes there.
    fn destination(&self) -> Option<(&'a str, &[&'a str])> {
        match self.output {
            Some(to) => Some((to, &self.operands)),
            None => self
                .operands
                .split_last()
                .filter(|(_, from)| !from.is_empty())
                .map(|(to, from)| (*to, from)),
        }
    }
}
