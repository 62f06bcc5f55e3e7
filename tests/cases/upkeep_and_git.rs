//! `rotate`, `prune`, `redact`, backups and `rebuild`, together with git and with each other.

use tsuiki_tests::{Blueprint, Project, Setup};

use crate::scene;

const SECRET: &str = "hunter2hunter2";

#[test]
fn the_hints_after_a_backup_is_put_back_do_not_bring_a_redacted_text_back() {
    let Some(project) = Blueprint::without_git(Setup::Init).build(scene()) else { return };
    project.save(&format!("The password is {SECRET}."));
    project.ok("backup @backup.db");
    project.redact(SECRET);
    project.ok("backup --put-back @backup.db");

    let hints = project.run("rebuild").stderr + &project.run("verify").stderr;
    assert!(!hints.contains("tsuiki restore") && !hints.contains("--keep"), "{hints}");
    project.ok("accept REPORTS.md");
    project.save("The next report.");
    assert_eq!(project.count(SECRET), 0);
}

#[test]
fn the_redaction_of_a_pruned_file_can_be_committed() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.commit_report(&format!("The password is {SECRET}."));
    project.ok("rotate REPORTS.md");
    project.commit();
    project.ok("prune --before 9000-01-01");
    project.redact(SECRET);
    project.commit();
    project.try_git(&format!("grep -q {SECRET} HEAD")).exited(1);
}

#[test]
fn branches_that_each_reach_the_size_to_rotate_at_do_not_double_the_old_text() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.commit_report(&format!("The shared report.\n{}", "Filler. ".repeat(400)));
    project.git("branch left");
    project.git("branch right");
    project.ok("target add REPORTS.md --rotate 2KB");
    for branch in ["left", "right", "main"] {
        project.git(&format!("switch -q {branch}"));
        project.commit_report(&format!("Done on {branch}."));
    }
    project.git("merge -q left");
    project.git("merge -q right");
    let texts = ["The shared report.", "Done on left.", "Done on right.", "Done on main."];
    assert_eq!(texts.map(|text| project.count_with_dated_files(text)), [1; 4]);
}

#[test]
fn a_commit_that_leaves_out_the_new_dated_file_does_not_lose_its_text() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.commit_report("An old report.");
    project.ok("rotate REPORTS.md");
    // `-a` stages the emptied file, but not the untracked one that has its text.
    project.try_git("commit -qam work");
    project.git("grep -q 'An old report.' HEAD");
}

#[test]
fn prune_keeps_the_text_of_a_dated_file_that_is_only_on_another_branch() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    let report = "Done on the feature branch.";
    project.git("switch -qc feature");
    project.save(report);
    project.ok("rotate REPORTS.md");
    project.commit();
    project.git("switch -q main");
    project.run("prune --before 9000-01-01");
    project.git("branch -qD feature");
    project.run("flush");
    let is_in_store = project.run("log").stdout.contains(report);
    assert!(is_in_store || project.count_with_dated_files(report) == 1, "the report is gone");
}

#[test]
fn a_retry_after_rebuild_does_not_double_an_entry_that_is_on_another_branch() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    let report = "Done on the feature branch.";
    project.git("switch -qc feature");
    project.report_as("job", report);
    project.commit();
    project.git("switch -q main");

    for entry in project.home().read_dir_utf8().unwrap().map(Result::unwrap) {
        if entry.file_name().starts_with("tsuiki.db") {
            std::fs::remove_file(entry.path()).unwrap();
        }
    }
    project.run("rebuild");
    project.report_as("job", report);
    project.commit();
    project.git("merge -q feature");
    assert_eq!(project.count(report), 1, "{}", project.text());
}

fn interrupt_a_rotation(project: &Project, step: &str) {
    let mut rotate = project.command("rotate REPORTS.md");
    assert!(!rotate.env("TSUIKI_FAULT", format!("{step}=kill")).output().unwrap().status.success());
}

#[test]
fn a_commit_of_half_a_rotation_is_refused_and_its_hint_works() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    interrupt_a_rotation(&project, "rotate.copied");
    project.git("add -A");
    let refused = project.try_git("commit -qm half").exited(1);
    assert!(refused.stderr.contains("middle of a rotation"), "{}", refused.stderr);
    project.ok("verify");
    project.commit();
    assert_eq!(project.git("grep -c 'old line 0' HEAD").lines().count(), 1);
}

#[test]
fn a_rotations_file_is_not_committed_to_a_branch_that_was_checked_out_meanwhile() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.git("branch other");
    project.commit_report("Done on main.");
    interrupt_a_rotation(&project, "rotate.copied");
    project.git("switch -q other");
    project.git("add -A");
    project.try_git("commit -qm half").exited(1);
    project.ok("verify");
    project.try_git("commit -qm half").exited(1);
    project.commit();
    assert_eq!(project.git("grep -c 'old line 0' HEAD").lines().count(), 1);
}

#[test]
fn a_dated_copy_that_a_person_made_can_be_committed() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.scene().write("repo/REPORTS.2020-01-01.md", project.bytes());
    project.commit();
    assert_eq!(project.git("grep -c 'old line 0' HEAD").lines().count(), 2);
}

#[test]
fn a_switch_in_the_middle_of_a_rotation_leaves_no_second_copy() {
    for step in ["rotate.begun", "rotate.copied"] {
        let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
        project.git("branch other");
        project.commit_report("Done on main.");
        interrupt_a_rotation(&project, step);
        project.git("switch -q other");
        project.git("add -A");
        project.commit_report("Done on the other branch.");
        assert_eq!(project.count_with_dated_files("old line 0\n"), 1, "{step}");
        project.git("switch -q main");
        project.git("merge -q other");
        let texts = ["old line 0\n", "Done on main.", "Done on the other branch."];
        assert_eq!(texts.map(|text| project.count_with_dated_files(text)), [1; 3], "{step}");
    }
}

#[test]
fn a_checkout_is_not_taken_for_the_cut_of_an_interrupted_rotation() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.ok("rotate REPORTS.md");
    project.commit();
    project.git("branch other");
    project.append("A note on main.\n");
    interrupt_a_rotation(&project, "rotate.begun");
    project.commit();
    project.git("switch -q other");
    project.ok("verify");
    assert_eq!(project.count_with_dated_files("A note on main."), 0);
}

#[test]
fn a_reset_takes_an_uncommitted_rotation_back_even_after_a_prune() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.save("Not committed.");
    project.ok("rotate REPORTS.md");
    project.ok("prune --before 9000-01-01");
    project.git("reset -q --hard");
    project.ok("flush");
    let texts = ["old line 0\n", "Not committed."];
    assert_eq!(texts.map(|text| project.count_with_dated_files(text)), [1; 2]);
}

#[test]
fn a_rotation_waits_until_one_that_git_undid_is_cleared_up() {
    let Some(project) = Blueprint::new(Setup::ByHand).build(scene()) else { return };
    project.commit_report("An old report.");
    project.ok("rotate REPORTS.md");
    project.git("reset -q --hard");
    // While git is at work, the first dated file cannot be removed.
    let paused = project.scene().pause("git.judged#1", "rotate @repo/REPORTS.md");
    project.git("add -A");
    paused.resume().exited(1);
    project.ok("rotate REPORTS.md");
    let texts = ["old line 0\n", "An old report."];
    assert_eq!(texts.map(|text| project.count_with_dated_files(text)), [1; 2]);
}

#[test]
fn a_redaction_lets_a_stash_of_a_moment_be_popped() {
    let Some(project) = Blueprint::new(Setup::ByHand).build(scene()) else { return };
    project.commit_report(&format!("The password is {SECRET}."));
    project.save("Not committed.");
    project.scene().write("secret", SECRET);
    let paused = project.scene().pause("redact.begun", "redact --file @secret");
    project.git("stash -q");
    let redaction = std::thread::spawn(|| paused.resume());
    // That is long enough for a redaction that does not wait to write the file.
    std::thread::sleep(std::time::Duration::from_millis(600));
    project.git("stash pop -q");
    redaction.join().unwrap().exited(0);
    assert_eq!([SECRET, "Not committed."].map(|text| project.count(text)), [0, 1]);
}

#[test]
fn text_that_a_stash_brought_back_is_not_rotated_a_second_time() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.ok("rotate REPORTS.md");
    // After ten minutes a stash no longer holds anything up by itself.
    let mut stash = project.git_command("stash -q");
    assert!(stash.env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z").status().unwrap().success());
    assert!(project.run("rotate REPORTS.md").stderr.contains("stash"));
    project.git("stash pop -q");
    assert_eq!(project.count_with_dated_files("old line 0\n"), 1);
}

#[test]
fn a_commit_from_the_middle_of_a_rotation_does_not_block_the_next() {
    let Some(project) = Blueprint::new(Setup::ByHand).build(scene()) else { return };
    interrupt_a_rotation(&project, "rotate.copied");
    project.git("add -A");
    project.git("commit -qm half --no-verify");
    project.save("After the rotation.");
    project.git("commit -qam rest --no-verify");
    project.ok("git check HEAD^..HEAD");
    assert_eq!(project.count_with_dated_files("old line 0\n"), 1);
}

#[test]
fn a_prune_does_not_forget_that_a_redaction_was_meant() {
    let Some(project) = Blueprint::new(Setup::ByHand).build(scene()) else { return };
    project.commit_report("The password is hunter2hunter2.");
    project.redact("hunter2hunter2");
    project.save("Later.");
    project.ok("prune --before 9000-01-01");
    project.commit();
    assert!(project.git("log -1 --format=%B").contains("Tsuiki-Accepted"));
}

#[test]
fn a_file_that_a_sparse_checkout_leaves_out_holds_reports_and_is_not_damaged() {
    let blueprint = Blueprint { name: "docs/REPORTS.md", ..Blueprint::new(Setup::Init) };
    let Some(project) = blueprint.build(scene()) else { return };
    project.git("sparse-checkout set src");
    assert_eq!(project.report("Meanwhile.")["reason"], "GIT_FILE_ABSENT");
    project.ok("verify");
    project.git("sparse-checkout add docs");
    project.ok("flush");
    assert_eq!(["old line 0\n", "Meanwhile."].map(|text| project.count(text)), [1; 2]);
}

#[test]
fn a_pruned_report_that_an_older_branch_has_is_never_held_again() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.commit_report("A report with a tpyo.");
    project.edit("tpyo", "typo");
    project.commit();
    project.git("branch older");
    project.ok("rotate REPORTS.md");
    project.commit();
    project.ok("prune --before 9000-01-01");
    for branch in ["older", "main"] {
        project.git(&format!("switch -q {branch}"));
        project.ok("flush");
    }
    assert_eq!(project.count_with_dated_files("A report with a"), 1);
}

#[test]
fn a_rebase_in_the_middle_of_a_rotation_keeps_the_reports_in_its_commits() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.git("branch feature");
    project.commit_report("Done on main.");
    project.git("switch -q feature");
    project.commit_report("Done on the branch.");
    interrupt_a_rotation(&project, "rotate.copied");
    project.git("rebase -q main");
    project.git("grep -q 'Done on the branch.' HEAD");
    project.ok("verify");
    let texts = ["old line 0\n", "Done on main.", "Done on the branch."];
    assert_eq!(texts.map(|text| project.count_with_dated_files(text)), [1; 3]);
}
