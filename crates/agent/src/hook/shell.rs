//! Reading a command line far enough to see which files it would change.
//!
//! One reader serves POSIX shells and PowerShell, since a payload does not say which will run it.
//! It follows quotes, variables, `cd`, here-documents and nested shells. It runs nothing.

use std::collections::{HashMap, VecDeque};

use camino::{Utf8Path, Utf8PathBuf};

use super::effects::{self, Effect, locate};
use super::text::Text;
use crate::tool::user_home;

/// No longer value is kept, or `A=$A$A` would double it at each repeat.
pub(super) const LONGEST_PATH: usize = 4096;
/// How deeply nested shells are followed.
const DEEPEST: u32 = 16;
/// Words that stand before a command and leave it a command.
const PREFIXES: &[&str] = &[
    "local", "declare", "readonly", "sudo", "env", "command", "builtin", "exec", "nohup", "nice",
    "time", "timeout", "xargs", "export", "if", "then", "elif", "else", "while", "until", "do",
    "!",
];

pub(super) fn effects(script: &str, cwd: Utf8PathBuf) -> Vec<Effect> {
    let mut shell = Shell { cwd, ..Shell::default() };
    shell.script(&mut Text::new(script), None);
    shell.effects
}

pub(super) fn expand_tilde(path: &str) -> String {
    let rest = path.strip_prefix('~').filter(|it| it.is_empty() || it.starts_with(['/', '\\']));
    rest.and_then(|rest| Some(format!("{}{rest}", user_home()?))).unwrap_or_else(|| path.to_owned())
}

/// The first `{a,b}` in a word.
fn expand_braces(word: String) -> Vec<String> {
    let parts = word.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
    match parts {
        Some((start, (list, end)))
            if list.contains(',') && word.len() < 256 && !word.contains(char::is_whitespace) =>
        {
            list.split(',').map(|item| format!("{start}{item}{end}")).collect()
        }
        _ => vec![word],
    }
}

/// Whether `word` is a method like `[IO.File]::WriteAllText`, whose first argument is a path.
fn is_dotnet_file_change(word: &str) -> bool {
    let word = word.to_lowercase();
    ["file]::write", "file]::append", "file]::delete"].iter().any(|method| word.contains(method))
}

/// The value of PowerShell's `$name = WORDS`, or `$` if it is unknown.
fn assigned_value(words: &[String]) -> String {
    match words {
        [value] => value.clone(),
        [join, parts @ ..] if join.eq_ignore_ascii_case("join-path") => parts.join("/"),
        _ => "$".into(),
    }
}

/// Whether `arg` tells a shell to run the words after it, as `-c`, `-lc`, `/c` and `-Command` do.
fn is_command_flag(arg: &str) -> bool {
    let arg = arg.to_lowercase();
    let is_short_flags = arg.starts_with(['-', '/']) && !arg.starts_with("--") && arg.len() <= 6;
    arg == "-command" || (is_short_flags && arg.ends_with('c'))
}

#[derive(Default)]
struct Shell {
    cwd: Utf8PathBuf,
    /// Where `cd` came from, latest first.
    earlier: VecDeque<Utf8PathBuf>,
    /// By their names in lower case, as PowerShell has it.
    variables: HashMap<String, String>,
    effects: Vec<Effect>,
    depth: u32,
}

impl Shell {
    /// Reads commands up to `end`. A subshell's `cd` ends with it.
    fn script(&mut self, text: &mut Text<'_>, end: Option<char>) {
        if self.depth == DEEPEST {
            return;
        }
        let outer_cwd = self.cwd.clone();
        let mut words: Vec<String> = Vec::new();
        let mut stdin = "";
        let mut assigned = None;
        self.depth += 1;
        loop {
            text.take_while(|c| c != '\n' && c.is_whitespace());
            if text.eat("\\\n") || text.eat("`\n") || text.eat("`\r\n") {
                // The command goes on in the next line.
            } else if text.eat("#") {
                text.take_while(|c| c != '\n');
            } else if text.eat("<<<") || (!text.rest.starts_with("<<") && text.eat("<")) {
                self.word(text, end);
            } else if text.eat("<<") {
                text.eat("-");
                let delimiter = self.word(text, end);
                stdin = text.here_document(&delimiter);
            } else if text.eat_redirection() {
                let path = self.word(text, end);
                if !path.is_empty() {
                    self.effects.push(Effect::Write(locate(&self.cwd, &path)));
                }
            } else if text.eat("(") {
                if words.last().is_some_and(|word| is_dotnet_file_change(word)) {
                    let path = self.word(text, Some(','));
                    self.effects.push(Effect::Write(locate(&self.cwd, &path)));
                }
                self.script(text, Some(')'));
            } else if text.at_separator(end) {
                if let Some(name) = assigned.take() {
                    self.assign(name, assigned_value(&words));
                }
                self.command(&std::mem::take(&mut words), std::mem::take(&mut stdin));
                match text.next() {
                    Some('\n') => text.skip_documents(),
                    next if next.is_none() || next == end => break,
                    _ => {}
                }
            } else if let Some(name) = text.eat_assignment().filter(|_| words.is_empty()) {
                assigned = Some(name);
            } else {
                words.extend(expand_braces(self.word(text, end)));
            }
        }
        self.cwd = outer_cwd;
        self.depth -= 1;
    }

    fn word(&mut self, text: &mut Text<'_>, end: Option<char>) -> String {
        text.take_while(|c| c != '\n' && c.is_whitespace());
        for (open, close) in
            [("@'\n", "\n'@"), ("@'\r\n", "\n'@"), ("@\"\n", "\n\"@"), ("@\"\r\n", "\n\"@")]
        {
            if text.eat(open) {
                return text.take_through(close).to_owned();
            }
        }
        let starts_with_tilde = text.rest.starts_with('~');
        let mut word = String::new();
        let mut quoted = false;
        let mut braced = false;
        let mut ticked = false;
        while let Some(c) = text.rest.chars().next() {
            let ends = c.is_whitespace()
                || ";&|<>()".contains(c)
                || (c == '}' && !braced)
                || Some(c) == end;
            braced |= c == '{';
            if ends && !quoted {
                break;
            }
            text.next();
            match c {
                '"' => quoted = !quoted,
                '\'' if !quoted => word += text.take_through("'"),
                // Before anything else it is a separator in a Windows path.
                '\\' if text.rest.starts_with(|c| {
                    " \"'`;&|<>()\n".contains(c) || (!cfg!(windows) && "$\\".contains(c))
                }) =>
                {
                    word.extend(text.next().filter(|c| *c != '\n'));
                }
                // In quotes it is PowerShell's escape, or one of a pair around a command.
                '`' if quoted && !ticked && text.eat("\"") => {}
                '`' if quoted => ticked = !ticked,
                '$' if !quoted && text.eat("'") => while text.take_through("'").ends_with('\\') {},
                '`' => self.script(text, Some('`')),
                '$' if text.eat("(pwd)") => word += self.cwd.as_str(),
                '$' if text.eat("(") => {
                    self.script(text, Some(')'));
                    word.push('$');
                }
                '$' => word += &self.value(text.variable_name(), word.len()),
                c => word.push(c),
            }
        }
        if starts_with_tilde { expand_tilde(&word) } else { word }
    }

    /// An unknown value stays `$`, which keeps `rm -r $DIR/` from reading as `rm -r /`.
    fn value(&self, name: &str, after: usize) -> String {
        let name = name.strip_prefix("env:").unwrap_or(name);
        let value = match name {
            "PWD" | "pwd" => Some(self.cwd.to_string()),
            _ => {
                self.variables.get(&name.to_lowercase()).cloned().or_else(|| crate::variable(name))
            }
        };
        value.filter(|value| after + value.len() <= LONGEST_PATH).unwrap_or_else(|| "$".into())
    }

    fn go_back(&mut self) {
        self.cwd = self.earlier.pop_front().unwrap_or_default();
    }

    fn assign(&mut self, name: &str, value: String) {
        let name = name.strip_prefix("env:").unwrap_or(name);
        self.variables.insert(name.to_lowercase(), expand_tilde(&value));
    }

    fn command(&mut self, mut words: &[String], stdin: &str) {
        let mut prefixed = false;
        while let Some((first, rest)) = words.split_first() {
            match first.split_once('=') {
                Some((name, value)) => self.assign(name, value.to_owned()),
                None if PREFIXES.contains(&first.as_str()) => prefixed = true,
                None if prefixed && first.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => {
                }
                None => break,
            }
            words = rest;
        }
        let Some((program, args)) = words.split_first() else { return };
        let program = program.to_lowercase().replace('\\', "/");
        let name = Utf8Path::new(&program).file_name().unwrap_or_default().trim_end_matches(".exe");
        match name {
            "popd" | "pop-location" => self.go_back(),
            "cd" if args == ["-"] => self.go_back(),
            "cd" | "pushd" | "chdir" | "set-location" | "sl" | "push-location" => {
                let to = args.iter().rfind(|arg| !arg.starts_with('-')).cloned();
                let to = locate(&self.cwd, &to.unwrap_or_else(|| expand_tilde("~")));
                let to = if to.as_str().len() > LONGEST_PATH { "$".into() } else { to };
                self.earlier.truncate(DEEPEST as usize);
                self.earlier.push_front(std::mem::replace(&mut self.cwd, to));
            }
            "eval" | "iex" | "invoke-expression" => {
                self.script(&mut Text::new(&args.join(" ")), None)
            }
            "sh" | "bash" | "zsh" | "dash" | "pwsh" | "powershell" | "cmd" => {
                let script = args
                    .iter()
                    .position(|arg| is_command_flag(arg))
                    .map(|at| args[at + 1..].join(" "));
                self.script(&mut Text::new(script.as_deref().unwrap_or(stdin)), None);
            }
            "apply_patch" | "applypatch" => {
                self.effects.extend(effects::of_patch(
                    args.first().map_or(stdin, String::as_str),
                    &self.cwd,
                ));
            }
            _ => self.effects.extend(effects::of_command(name, args, &self.cwd)),
        }
    }
}
