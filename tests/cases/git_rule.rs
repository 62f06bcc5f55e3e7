//! A saved report is in the working file, or in a commit that a branch reaches.

mod random;

use tsuiki_tests::Repository;

use crate::*;

const FILE: &str = "repo/REPORTS.md";

/// A repository whose committed report file is the default destination.
fn unfollowed(flags: &str) -> Option<Repository> {
    let r = Repository::new(scene())?;
    r.write(FILE, "古い報告\nold report\n");
    r.write("repo/app.txt", "one\n");
    r.ok(&format!("target add {FILE} --default {flags}"));
    r.commit();
    Some(r)
}

fn followed(flags: &str) -> Option<Repository> {
    let r = unfollowed(flags)?;
    r.run_in("repo", "setup git").exited(0);
    r.commit();
    Some(r)
}

#[track_caller]
fn assert_calm(r: &Repository) {
    r.ok("flush");
    r.ok("verify");
    assert!(!r.run("events").stdout.contains("TARGET_DAMAGED"));
}

/// Leaves `main` and `side` with a conflict in another file, and the report file as it was.
fn diverge(r: &Repository) {
    for (switch, text) in [("switch -qc side", "two\n"), ("switch -q main", "three\n")] {
        r.git(switch);
        r.write("repo/app.txt", text);
        r.commit();
    }
}

#[test]
fn what_git_would_lose_comes_back_once_with_its_header() {
    for commands in [
        &["reset -q --hard"][..],
        &["checkout -q -- ."],
        &["stash -q", "stash drop -q"],
        &["commit -qam work", "reset -q --hard HEAD^"],
        &["switch -qc side", "commit -qam work", "switch -q main", "branch -qD side"],
        &["switch -q --detach", "commit -qam work", "switch -q main"],
    ] {
        let Some(r) = followed("") else { return };
        r.report("t", "Keep me.");
        let whole = r.bytes(FILE);
        for command in commands {
            r.git(command);
            r.ok("flush");
        }
        assert_calm(&r);
        assert_eq!(r.bytes(FILE), whole, "{commands:?}");
        assert_eq!(r.report("t", "Keep me.")["duplicate"], true);
        assert_eq!(r.bytes(FILE), whole);
    }
}

#[test]
fn reports_wait_for_an_operation_that_leaves_the_file_alone() {
    for (begin, end, word) in [
        ("merge side", "merge --abort", "merge"),
        ("rebase side", "rebase --abort", "rebase"),
        ("cherry-pick side", "cherry-pick --abort", "cherry-pick"),
        ("bisect start", "bisect reset", "bisect"),
    ] {
        let Some(r) = followed("") else { return };
        diverge(&r);
        r.git_in("repo", begin);
        r.add("t");
        let done = r.ok("complete t --summary Later.");
        assert_held(&done["report"], "GIT_IN_PROGRESS");
        assert_has(&done["warnings"], word);
        r.ok("verify");
        r.git(end);
        assert_calm(&r);
        assert_eq!(r.count(FILE, "Later."), 1);
    }
}

#[test]
fn reports_wait_for_a_stash_of_the_file_and_for_no_other() {
    let Some(r) = followed("") else { return };
    r.write("repo/app.txt", "two\n");
    r.git("stash -q");
    assert_eq!(r.report("t1", "First.")["state"], "saved");
    r.git("stash -q");
    assert_held(&r.report("t2", "Second."), "GIT_STASHED");
    r.git("stash pop -q");
    assert_eq!(r.report("t3", "Third.")["state"], "saved");
    assert_calm(&r);
    assert_eq!(["First.", "Second.", "Third."].map(|text| r.count(FILE, text)), [1; 3]);
}

#[test]
fn reports_wait_on_a_branch_without_the_file_but_a_deletion_is_damage() {
    let Some(r) = followed("") else { return };
    r.git("switch -q --orphan pages");
    assert_held(&r.report("t", "Later."), "GIT_FILE_ABSENT");
    assert!(!r.path(FILE).exists());
    r.git("switch -q main");
    assert_calm(&r);
    assert_eq!(r.count(FILE, "Later."), 1);

    r.commit();
    r.git("switch -qc side");
    r.git("rm -q REPORTS.md");
    assert_eq!(r.json(3, "verify")["targets"][0]["reason"], "TARGET_MISSING");
    r.git("commit -qm gone --no-verify");
    assert_eq!(r.json(3, "verify")["targets"][0]["reason"], "TARGET_MISSING");
}

#[test]
fn an_edit_of_what_is_not_committed_is_still_damage() {
    let edits: [fn(String) -> String; 3] = [
        |text| text.replace("Typo.", "Fixed."),
        |text| text.replace("old report", "new report"),
        |_| "古い報告\nold report\nMy own report.\n".into(),
    ];
    for edit in edits {
        let Some(r) = followed("") else { return };
        r.report("t", "Typo.");
        let whole = r.text(FILE);
        r.write(FILE, edit(whole.clone()));
        r.json(3, "verify");
        r.ok(&format!("restore {FILE}"));
        assert_eq!(r.text(FILE), whole);
    }
}

#[test]
fn a_cut_that_spares_some_uncommitted_text_is_not_put_down_to_git() {
    let Some(r) = followed("") else { return };
    r.append(FILE, "One note.\n");
    let cut = r.text(FILE);
    r.append(FILE, "Another note.\n");
    r.ok("verify");
    r.git("-c core.hooksPath=none commit -q --allow-empty -m other");
    r.write(FILE, cut);
    assert_eq!(r.json(3, "verify")["targets"][0]["reason"], "UNEXPECTED_SHRINK");
}

#[test]
fn a_restore_gives_back_the_branch_that_is_checked_out() {
    let Some(r) = followed("") else { return };
    r.git("switch -qc side");
    r.report("t1", "On the side.");
    r.commit();
    r.git("switch -q main");
    r.report("t2", "On the trunk.");
    r.commit();
    r.git("switch -q side");
    let whole = r.bytes(FILE);
    r.write(FILE, "My own report.\n");
    r.ok(&format!("restore {FILE}"));
    r.ok("flush");
    assert_eq!(r.bytes(FILE), whole);
}

#[test]
fn a_note_that_a_reset_takes_away_is_kept_as_a_version() {
    let Some(r) = followed("") else { return };
    r.append(FILE, "A note of mine.\n");
    r.report("t", "Done.");
    r.git("reset -q --hard");
    assert_calm(&r);
    assert_has(&r.ok("status")["warnings"], "lost a line");
    let version = r.run(&format!("--json history {FILE}")).lines().pop().unwrap()["version"].take();
    assert!(
        r.run(&format!("history {FILE} --diff {version}")).stdout.contains("-A note of mine.\n")
    );
}

#[test]
fn autocrlf_is_no_damage() {
    let Some(r) = followed("") else { return };
    r.git("config core.autocrlf true");
    r.report("t1", "Two\nlines.");
    r.commit();
    r.report("t2", "Not committed.");
    r.git("stash -q");
    r.git("stash pop -q");
    assert_calm(&r);
    assert!(r.receipt(&r.report("t1", "Two\nlines.")).ends_with(b"Two\r\nlines.\r\n\r\n"));
    assert_eq!(r.count(FILE, "Not committed."), 1);
}

#[test]
fn a_kill_while_following_loses_nothing() {
    let Some(r) = followed("") else { return };
    r.report("t", "Keep me.");
    r.git("reset -q --hard");
    r.faulty("git.followed=kill", "flush").exited(tsuiki_tests::faults::KILLED);
    r.report("u", "Next.");
    assert_eq!((r.count(FILE, "Keep me."), r.count(FILE, "Next.")), (1, 1));
}

#[test]
fn a_second_command_in_the_middle_of_following_is_no_alarm() {
    let Some(r) = followed("") else { return };
    r.git("branch side");
    r.report("t", "On the trunk.");
    r.commit();
    r.git("switch -q side");
    r.add("u");
    let paused = r.pause("git.read", "complete u --summary Next.");
    r.git("merge -q main");
    paused.resume().exited(0);
    assert_calm(&r);
    assert_eq!((r.count(FILE, "On the trunk."), r.count(FILE, "Next.")), (1, 1));
}

#[test]
fn a_delivery_to_an_unchanged_file_needs_no_git() {
    let Some(r) = followed("") else { return };
    r.report("t", "First.");
    r.commit();
    let trace = r.path("trace");
    let complete = |text: &str| {
        let mut command = r.command(&format!("complete t --summary {text}"));
        Scene::feed(
            {
                command.env("GIT_TRACE", &trace);
                command
            },
            "",
        )
        .exited(0);
    };
    complete("Second.");
    assert!(!trace.exists());
    r.git("reset -q --hard");
    complete("Third.");
    assert!(trace.exists());
}

#[test]
fn without_setup_a_switch_is_damage_whose_hint_names_git() {
    let Some(r) = unfollowed("") else { return };
    r.git("switch -qc side");
    r.report("t1", "On the side.");
    r.commit();
    r.git("switch -q main");
    let held = r.report("t2", "On the trunk.");
    assert_held(&held, "UNEXPECTED_SHRINK");
    assert_has(&held["hint"], "tsuiki setup git");
    r.run_in("repo", "setup git").exited(0);
    r.ok("flush");
    assert_eq!((r.count(FILE, "On the side."), r.count(FILE, "On the trunk.")), (0, 1));

    let Some(r) = unfollowed("") else { return };
    r.write(FILE, "Mine.\n");
    assert!(!r.report("t", "Done.")["hint"].to_string().contains("git "));
}

#[test]
fn git_is_asked_no_more_often_for_twice_as_many_damaged_files() {
    let Some(r) = unfollowed("") else { return };
    let times_asked = |files: std::ops::Range<u32>| {
        let trace = r.path(&format!("trace{}", files.end));
        for file in files.map(|number| format!("repo/{number}.txt")) {
            r.write(&file, "An old report.\n");
            r.ok(&format!("target add {file}"));
            r.write(&file, "");
        }
        let mut status = r.command("status");
        status.env("GIT_TRACE", &trace);
        Scene::feed(status, "").exited(3);
        std::fs::read_to_string(trace).unwrap().lines().count()
    };
    assert_eq!(times_asked(0..25), times_asked(25..50));
}
