//! The command line that a hook runs: writing it, and recognizing it later.

use camino::Utf8Path;
use tsuiki_host::{Code, Error, Home, Result};

use super::Setup;

/// The line for `request`. It names the home, since a tool may not pass the environment on.
pub(super) fn build(request: &Setup, home: &Home, session: Option<&str>) -> Result<String> {
    let mut words = vec![
        quote(&portable(request.program.as_str()))?,
        "hook".into(),
        "--home".into(),
        quote(&portable(home.path().as_str()))?,
    ];
    if let Some(session) = session {
        words.push(quote(&format!("--session={session}"))?);
    }
    let line = words.join(" ");
    // Without `&`, PowerShell takes a quoted first word for a string.
    if cfg!(windows) && request.tool.profile().hooks.uses_powershell && line.starts_with('"') {
        return Ok(format!("& {line}"));
    }
    Ok(line)
}

/// The words of `line`, if it runs `tsuiki hook` and nothing else. `program` is tsuiki, whose file
/// may have another name.
pub(super) fn own_words(line: &str, program: &Utf8Path) -> Option<Vec<String>> {
    let words = shlex::split(&portable(line.trim_start_matches("& ")))?;
    let name = Utf8Path::new(words.first()?).file_stem();
    let is_tsuiki = name == Some("tsuiki") || name == program.file_stem();
    let is_hook = words.iter().any(|word| word == "hook");
    let does_more =
        words.iter().any(|word| word.starts_with(['&', '|', '>']) || word.ends_with(';'));
    (is_tsuiki && is_hook && !does_more).then_some(words)
}

/// The value of the first `--session` among `words`.
pub(super) fn session(mut words: impl Iterator<Item = String>) -> Option<String> {
    let flag = words.find(|word| word.starts_with("--session"))?;
    match flag.strip_prefix("--session=") {
        Some(name) => Some(name.to_owned()),
        None => words.next(),
    }
}

/// On Windows a hook may run in Git Bash, PowerShell or cmd. All three take `/`.
fn portable(text: &str) -> String {
    if cfg!(windows) { text.replace('\\', "/") } else { text.to_owned() }
}

fn quote(word: &str) -> Result<String> {
    if word.chars().all(|c| c.is_alphanumeric() || "/:._-=".contains(c)) {
        return Ok(word.to_owned());
    }
    let quoted = if cfg!(windows) {
        // Inside double quotes, the three shells do not agree on these characters.
        let is_safe = !word.contains(['"', '$', '`', '%', '\\', '\n']);
        is_safe.then(|| format!("\"{word}\""))
    } else {
        shlex::try_quote(word).ok().map(String::from)
    };
    quoted.ok_or_else(|| {
        let message = format!("{word:?} cannot be quoted for a shell");
        Error::new(Code::RequestInvalid, message, "choose a plainer name")
    })
}
