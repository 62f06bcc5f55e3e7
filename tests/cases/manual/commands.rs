//! The commands of a page, read from it and run in order.
//!
//! Each line of an `sh` block must succeed. Each `$` line of a `console` block must print what the
//! page shows, but for times.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use camino::Utf8PathBuf;
use regex::Regex;
use tsuiki_tests::{Reply, Repository, history};

use super::read;
use crate::setup::init::{CLAUDE, turn};
use crate::*;

/// What the agent answers in the three turns of the day that the guides show, in either language.
const ANSWERS: [&str; 3] = [
    "The parser now accepts trialing commas.",
    "末尾のカンマを受け付けるようにしました。",
    "2 of 140 tests failed",
];

#[test]
fn the_readme() {
    let Some(reader) = Reader::in_a_project() else { return };
    reader.follow("README.md");
    for text in [ANSWERS[0], " First task\n\nParser fixed.\n", "All tests pass."] {
        assert_eq!(reader.machine.count("user/shop/REPORTS.md", text), 1, "{text}");
    }
}

#[test]
fn the_daily_guide() {
    let Some(reader) = Reader::in_a_project() else { return };
    reader.follow("docs/daily.md");
    for text in ["accepts trailing commas.", "Recovered text\n\nAll tests pass."] {
        assert_eq!(reader.machine.count("user/shop/REPORTS.md", text), 1, "{text}");
    }
}

#[test]
fn the_japanese_guide() {
    let Some(reader) = Reader::in_a_project() else { return };
    reader.follow("docs/ja.md");
    let file = reader.machine.text("user/shop/REPORTS.md");
    for text in
        ["パーサーを直して\n\n末尾のコンマ", "字句解析を直す\n\nDone.", "上書きしてしまった報告"]
    {
        assert_eq!(file.matches(text).count(), 1, "{text} in {file}");
    }
    assert_eq!(reader.run("git status --porcelain").stdout, "");
}

#[test]
fn setting_up() {
    for page in ["docs/reference/agents.md", "docs/reference/git.md"] {
        let flags = if page == "docs/reference/git.md" { "--share" } else { "" };
        let Some(reader) = Reader::in_a_project() else { return };
        // As in a clone, and after the `init` that each page begins by naming.
        reader.run("git update-ref refs/remotes/origin/main HEAD").exited(0);
        reader.run(&format!("tsuiki init --yes {flags}")).exited(0);
        reader.follow(page);
    }
}

#[test]
fn orchestrating() {
    let Some(reader) = Reader::in_srv() else { return };
    reader.follow("docs/orchestrators.md");
    assert_eq!(
        reader.machine.count("home/reports/default.txt", "| completed | Fix the parser\nDone."),
        1
    );
}

#[test]
fn recovering() {
    let Some(reader) = Reader::in_srv() else { return };
    let s = &reader.machine;
    s.write("a.txt", history(5000));
    s.ok("target add a.txt --default");
    s.ok("task add --title 'Fix the parser'");
    s.ok("complete t-1 --summary 'It accepts trialing commas.'");
    reader.follow("docs/reference/edits.md");
}

#[test]
fn everyday_work() {
    let Some(reader) = Reader::in_srv() else { return };
    let s = &reader.machine;
    s.write("report.md", "Done.\n");
    s.write("leaked.txt", "hunter2hunter2\n");
    s.ok("target add log.md --default");
    s.report("t", "The password is hunter2hunter2.");
    reader.follow("docs/reference/secrets.md");
    reader.follow("docs/reference/tasks.md");
    assert_eq!((s.count("log.md", "hunter2"), s.count("reports.txt", "\nDone.\n")), (0, 2));
    reader.follow("docs/reference/upkeep.md");
    reader.follow("docs/reference/formats.md");
}

/// Someone at a shell that has tsuiki, git, a few tools, and a stand-in for Claude Code.
struct Reader {
    machine: Repository,
    /// The working folder, from the scene's root.
    folder: &'static str,
    home: Utf8PathBuf,
    /// A folder of the scene, and what the pages call it.
    alias: (Utf8PathBuf, &'static str),
}

impl Reader {
    /// In the repository `/home/you/shop`, with the default home.
    fn in_a_project() -> Option<Self> {
        let machine = machine()?;
        machine.commit();
        fs::rename(machine.path("repo"), machine.path("user/shop")).unwrap();
        let home = machine.path("user/.local/share/tsuiki");
        let alias = (machine.path("user"), "/home/you");
        Some(Self { machine, folder: "user/shop", home, alias })
    }

    /// In `/srv`, with the home `/srv/home`.
    fn in_srv() -> Option<Self> {
        let machine = machine()?;
        let (home, alias) = (machine.path("home"), (machine.root.clone(), "/srv"));
        Some(Self { machine, folder: ".", home, alias })
    }

    fn follow(&self, page: &str) {
        let steps = steps(&read(page));
        assert!(!steps.is_empty(), "{page} has no commands");
        for Step { command, output } in steps {
            let Some(reply) = self.carry_out(&command) else { continue };
            match output {
                None => assert_eq!(reply.code, 0, "{page}: {command}\n{}", reply.stdout),
                Some(output) => {
                    let printed = reply.stdout.replace(self.alias.0.as_str(), self.alias.1);
                    assert_eq!(timeless(&printed), timeless(&output), "{page}: {command}");
                }
            }
        }
    }

    /// Runs `command`, or does what stands for it where a test cannot.
    fn carry_out(&self, command: &str) -> Option<Reply> {
        let words = shlex::split(command).unwrap();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let joined = |words: &[&str]| shlex::try_join(words.iter().copied()).unwrap();
        match words[..] {
            // These take a release build. `cargo xtask dist --check` tries that page's ways.
            ["cargo" | "pipx" | "npm", "install", ..] => {
                let line = words.join(" ");
                assert!(read("docs/install.md").contains(&line), "install.md lacks {line}");
                None
            }
            // That is running now.
            ["cargo", "test", "--workspace"] => None,
            ["cargo", "run", "--release", "--", ref arguments @ ..] => {
                Some(self.run(&format!("tsuiki {}", joined(arguments))))
            }
            // There is no terminal at which to answer its question.
            ["tsuiki", "init", ..] => Some(self.run(&format!("{} --yes", joined(&words)))),
            ["claude"] => {
                for answer in ANSWERS {
                    turn(&self.machine, self.folder, CLAUDE, "Bash", answer);
                }
                None
            }
            _ => Some(self.run(command)),
        }
    }

    /// Its `stdout` has stderr too, as a terminal would show them.
    fn run(&self, command: &str) -> Reply {
        let mut shell = self.machine.isolated("/bin/sh");
        shell.args(["-c", &format!("exec 2>&1\n{command}")]);
        shell.current_dir(self.machine.path(self.folder));
        shell.env("PATH", self.machine.path("bin")).env("TSUIKI_HOME", &self.home);
        shell.env("GIT_CONFIG_NOSYSTEM", "1");
        shell.output().unwrap().into()
    }
}

/// Its `bin` is the whole `PATH`, so that the agent tools of this machine are not found.
fn machine() -> Option<Repository> {
    let machine = Repository::new(scene())?;
    let result = r#"{"type":"result","subtype":"success","is_error":false,"result":"Done."}"#;
    machine.write("bin/claude", format!("#!/bin/sh\necho '{result}'\n"));
    fs::set_permissions(machine.path("bin/claude"), PermissionsExt::from_mode(0o755)).unwrap();
    symlink(PROGRAM, machine.path("bin/tsuiki")).unwrap();
    let path = std::env::var_os("PATH").unwrap();
    for tool in ["git", "echo", "mv", "sed"] {
        let found = std::env::split_paths(&path).map(|it| it.join(tool)).find(|it| it.is_file());
        symlink(found.unwrap(), machine.path("bin").join(tool)).unwrap();
    }
    Some(machine)
}

struct Step {
    command: String,
    /// What the page says that it prints.
    output: Option<String>,
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for block in page.replace("\\\n", "").split("\n```").skip(1).step_by(2) {
        match block.split_once('\n') {
            Some(("sh", lines)) => {
                steps.extend(lines.lines().map(|line| Step { command: line.into(), output: None }));
            }
            Some(("console", session)) => {
                for exchange in format!("\n{session}").split("\n$ ").skip(1) {
                    let (command, output) = exchange.split_once('\n').unwrap_or((exchange, ""));
                    steps.push(Step { command: command.into(), output: Some(output.into()) });
                }
            }
            _ => {}
        }
    }
    steps
}

/// The lines of `text`, without times and without spaces at their ends.
fn timeless(text: &str) -> Vec<String> {
    let time = Regex::new(r"20\d\d-?\d\d-?\d\d(T[\d:]+Z| \d\d:\d\d)?").unwrap();
    time.replace_all(text, "TIME").lines().map(|line| line.trim_end().to_owned()).collect()
}
