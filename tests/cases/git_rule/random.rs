//! Reports mixed with real git commands, by seed. `TSUIKI_GIT_SEEDS=0..100` runs more than CI does.

use std::collections::HashSet;

use fastrand::Rng;
use regex::Regex;

use super::*;

const STEPS: usize = 30;
const BRANCHES: [&str; 3] = ["main", "left", "right"];
const FLAGS: [&str; 5] = [
    "",
    "--newline crlf",
    "--format markdown",
    "--format jsonl",
    "--format text --time-zone Asia/Tokyo",
];

#[test]
fn the_rule_holds_after_every_step() {
    let seeds = std::env::var("TSUIKI_GIT_SEEDS").unwrap_or("0..4".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let Some(mut game) = Game::new(seed) else { return };
        for _ in 0..STEPS {
            game.step();
            // With an odd seed, several steps may pass before tsuiki looks.
            if seed % 2 == 0 || game.random.u8(..3) == 0 {
                game.check();
            }
        }
        // With nothing left to wait for, nothing may be held.
        game.end_operations();
        game.git("repo", "stash clear");
        game.check();
        assert_eq!(game.r.run("flush").code, 0, "{:#?}", game.story);
        for branch in BRANCHES {
            let checked = game.r.run_in("repo", &format!("git check {branch}"));
            assert_eq!(checked.code, 0, "{checked:?} {:#?}", game.story);
        }
    }
}

struct Game {
    r: Repository,
    random: Rng,
    reports: usize,
    /// All that has happened, to be shown with a failure.
    story: Vec<String>,
    /// A report's number, and the last line that all reports share.
    body: Regex,
}

impl Game {
    fn new(seed: u64) -> Option<Self> {
        let mut random = Rng::with_seed(seed);
        let (flags, autocrlf) = (random.choice(FLAGS).unwrap(), random.u8(..4) == 0);
        let r = followed(flags)?;
        r.git(&format!("config core.autocrlf {autocrlf}"));
        r.git("branch left");
        r.git("worktree add -q ../tree -b right");
        let story = vec![format!("seed {seed}: {flags}, autocrlf {autocrlf}")];
        let body = Regex::new(r"(<\d+>)((\r?\n|\\n)All tests pass)?").unwrap();
        Some(Self { r, random, reports: 0, story, body })
    }

    fn step(&mut self) {
        let branch = self.random.choice(BRANCHES).unwrap();
        let folder = if self.random.u8(..5) == 0 { "tree" } else { "repo" };
        let command = match self.random.u8(..34) {
            0..9 => return self.report(),
            9..13 => "commit -qam work".into(),
            13 => {
                // Other work, so that operations stop halfway.
                self.r.write(&format!("{folder}/app.txt"), format!("{}\n", self.story.len()));
                "commit -qam code".into()
            }
            14..17 => format!("switch -q {branch}"),
            17 => format!("switch -qf {branch}"),
            18 => format!("switch -q --detach {branch}"),
            19 | 20 => format!("merge -q {branch}"),
            21 => format!("rebase -q --autostash {branch}"),
            22 => format!("cherry-pick {branch}"),
            23 | 24 => "stash -q".into(),
            25 => "stash pop -q".into(),
            26 => self.random.choice(["stash drop -q", "stash apply -q"]).unwrap().into(),
            27 => "reset -q --hard".into(),
            28 => format!("reset -q --{} {branch}", self.random.choice(["hard", "keep"]).unwrap()),
            29 => format!("branch -qf {branch} HEAD"),
            30 => "commit -qa --amend -m again".into(),
            31 => format!("reset -q --{} HEAD^", self.random.choice(["soft", "hard"]).unwrap()),
            32 => format!("merge -q --squash {branch}"),
            _ => return self.end_operations(),
        };
        // Many of these are refused, as they would be for a person.
        self.git(folder, &command);
    }

    fn report(&mut self) {
        self.reports += 1;
        let number = self.reports;
        let report = self.r.report(&format!("t{number}"), &format!("<{number}>\nAll tests pass."));
        self.story.push(format!("report {number} ({})", report["reason"]).replace('"', ""));
        let is_calm = report["reason"].as_str().is_none_or(|reason| reason.starts_with("GIT_"));
        assert!(is_calm, "false alarm: {report} {:#?}", self.story);
    }

    fn end_operations(&mut self) {
        for folder in ["repo", "tree"] {
            for operation in ["rebase", "merge", "cherry-pick"] {
                self.git(folder, &format!("{operation} --abort"));
            }
        }
    }

    fn git(&mut self, folder: &str, command: &str) {
        let reply = self.r.git_in(folder, command);
        if reply.code == 0 || !command.ends_with("--abort") {
            self.story.push(format!("{folder}: git {command} ({})", reply.code));
        }
        let said = (reply.stdout + &reply.stderr).replace(self.r.root.as_str(), "");
        let conflict = said.contains("conflict in REPORTS.md");
        assert!(!conflict && !said.contains("tsuiki"), "{said}{:#?}", self.story);
    }

    fn check(&mut self) {
        self.story.push("flush".into());
        let (r, story) = (&self.r, &self.story);
        let flushed = r.run("flush --json").json;
        let verified = r.run("verify");
        assert_eq!(verified.code, 0, "false alarm: {verified:?} {story:#?}");
        let mut held = HashSet::new();
        for report in flushed["held"].as_array().unwrap() {
            assert!(report["reason"].as_str().unwrap().starts_with("GIT_"), "{report} {story:#?}");
            held.insert(format!("<{}>", &report["task"].as_str().unwrap()[1..]));
        }

        let mut texts = vec![r.text(FILE)];
        texts.extend(BRANCHES.map(|branch| r.git(&format!("show {branch}:REPORTS.md"))));
        for text in texts.iter().chain([&r.text("tree/REPORTS.md")]) {
            assert!(text.starts_with("古い報告"), "{story:#?}");
            let mut seen = HashSet::new();
            for found in self.body.captures_iter(text) {
                assert!(found.get(2).is_some(), "{} is not whole: {text} {story:#?}", &found[1]);
                assert!(seen.insert(found[1].to_owned()), "{} twice: {text} {story:#?}", &found[1]);
            }
        }

        // An operation that is under way has its own copies, and ends by giving them back.
        if verified.stderr.contains("GIT_IN_PROGRESS") {
            return;
        }
        for stash in r.git("stash list --format=%H").lines() {
            texts.push(r.git(&format!("show {stash}:REPORTS.md")));
        }
        for report in (1..=self.reports).map(|number| format!("<{number}>")) {
            let kept = held.contains(&report) || texts.iter().any(|text| text.contains(&report));
            assert!(kept, "{report} is lost: {story:#?}");
        }
    }
}
