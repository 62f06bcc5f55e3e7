//! People, agents and git, who take no lock, in the middle of tsuiki's own steps.

use std::fs::File;
use std::thread;
use std::time::{Duration, SystemTime};

use tsuiki_tests::faults::KILLED;
use tsuiki_tests::{Blueprint, Project, Setup};

use crate::scene;

const NOTE: &str = "A note by hand.\n";

/// [`NOTE`] is appended during a call, and the hook that undoes it is killed just before its cut.
fn leave_undo_unfinished(project: &Project) {
    let agent = project.conversation();
    let call = agent.new_script();
    agent.before(&call);
    project.append(NOTE);
    agent.after_killed_at(&call, "rewrite.synced");
}

#[test]
fn text_written_to_a_file_that_was_seen_empty_is_filed() {
    let Some(project) = Blueprint::without_git(Setup::Init).build(scene()) else { return };
    // An overwrite first empties the file, and only then writes.
    project.overwrite("");
    let paused = project.scene().pause("rewrite.stored#1", "restore @repo/REPORTS.md --keep");
    project.append(NOTE);
    paused.resume().exited(0);
    assert_eq!(["old line 0\n", NOTE].map(|text| project.count(text)), [1; 2]);
}

#[test]
fn a_note_that_one_call_has_filed_is_not_brought_back_by_another_although_the_file_grew() {
    let Some(project) = Blueprint::without_git(Setup::Init).build(scene()) else { return };
    project.overwrite("Overwritten.\n");
    let (one, other) = (project.conversation(), project.conversation());
    let (first, second) = (one.new_script(), other.new_script());
    one.before(&first);
    project.append(NOTE);
    other.before(&second);
    one.after_killed_at(&first, "rewrite.synced");
    project.append("A later note.\n");
    other.after(&second);
    assert_eq!(project.count(NOTE), 0, "it is held as a report");
    project.ok("restore REPORTS.md --keep");
    assert_eq!([NOTE, "A later note."].map(|text| project.count(text)), [1; 2]);
}

#[test]
fn a_note_that_a_stash_took_from_an_unfinished_undo_is_not_filed_as_well() {
    let Some(project) = Blueprint::new(Setup::ByHand).build(scene()) else { return };
    project.save("An uncommitted report.");
    leave_undo_unfinished(&project);
    project.git("stash -q");
    project.run("flush");
    project.git("stash pop -q");
    project.ok("flush");
    assert_eq!([NOTE, "An uncommitted report."].map(|text| project.count(text)), [1; 2]);
}

#[test]
fn a_stash_of_changes_that_were_never_seen_holds_reports_until_its_pop() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.ok("flush");
    project.append(NOTE);
    project.git("stash -q");
    project.report("A report meanwhile.");
    project.git("stash pop -q");
    project.ok("flush");
    assert_eq!([NOTE, "A report meanwhile."].map(|text| project.count(text)), [1; 2]);
}

#[test]
fn a_rewrite_waits_for_a_git_command_that_began_after_its_look() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.overwrite("Overwritten.\n");
    let paused = project.scene().pause("rewrite.synced#1", "restore @repo/REPORTS.md");
    let lock = project.folder().join(".git/index.lock");
    std::fs::write(&lock, "").unwrap();
    thread::scope(|scope| {
        let restore = scope.spawn(|| paused.resume());
        thread::sleep(Duration::from_millis(100));
        let during_command = project.text();
        std::fs::remove_file(&lock).unwrap();
        restore.join().unwrap().exited(0);
        assert_eq!(during_command, "Overwritten.\n");
    });
    assert_eq!(project.count("old line 0\n"), 1);
}

/// A project whose file was rotated, and so is short enough for a commit of an overwrite to pass.
fn rotated_with_notes() -> Option<Project> {
    let project = Blueprint::new(Setup::Init).build(scene())?;
    project.ok("rotate REPORTS.md");
    project.append("One note.\nAnother note.\n");
    project.ok("verify");
    Some(project)
}

#[test]
fn notes_outlast_an_overwrite_that_is_committed_whatever_git_does_next() {
    for is_seen in [false, true] {
        let Some(project) = rotated_with_notes() else { return };
        project.overwrite("Overwritten, with a longer line than the notes have.\n");
        if is_seen {
            project.run("verify");
        }
        project.commit();
        project.git("switch -q -c other");
        project.ok("flush");
        let counts = ["One note.", "Another note."].map(|text| project.count(text));
        assert_eq!(counts, [1; 2], "{is_seen}");
    }
}

#[test]
fn a_switch_after_an_overwrite_was_committed_is_not_undone() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.git("branch other");
    project.commit_report("A report on main.");
    project.ok("rotate REPORTS.md");
    project.append("An uncommitted note.\n");
    project.conversation().script(|| {
        project.overwrite("Overwritten.\n");
        project.commit();
        project.git("switch -q other");
        project.append(NOTE);
    });
    project.ok("verify");
    assert!(project.text().starts_with(&project.git("show HEAD:REPORTS.md")));
    assert_eq!(["An uncommitted note.", NOTE].map(|text| project.count(text)), [1; 2]);
}

#[test]
fn old_text_that_a_reset_brings_back_after_a_rotation_is_not_taken_for_an_agents() {
    let Some(project) = rotated_with_notes() else { return };
    project.conversation().script(|| {
        project.git("reset -q --hard");
        project.append(NOTE);
    });
    project.ok("flush");
    assert_eq!(["old line 0\n", NOTE].map(|text| project.count_with_dated_files(text)), [1; 2]);
}

#[test]
fn an_undo_to_a_damaged_version_files_only_what_followed_it_although_the_file_grew() {
    let Some(project) = Blueprint::without_git(Setup::Init).build(scene()) else { return };
    project.overwrite("Overwritten.\n");
    leave_undo_unfinished(&project);
    project.append("A later note, which is longer than all the text before it.\n");
    project.ok("restore REPORTS.md --keep");
    let texts = ["Overwritten.", NOTE, "A later note"];
    assert_eq!(texts.map(|text| project.count(text)), [1; 3], "{}", project.text());
}

#[test]
fn a_line_appended_between_the_cut_and_the_write_is_filed_alone() {
    let Some(project) = rotated_with_notes() else { return };
    project.overwrite("Whatever.\n");
    let paused = project.scene().pause("rewrite.cut#1", "restore @repo/REPORTS.md --keep");
    project.append("One more.\n");
    paused.resume().exited(0);
    let texts = ["One note.", "Another note.", "One more.", "Whatever."];
    assert_eq!(texts.map(|text| project.count(text)), [1; 4], "{}", project.text());
}

#[test]
fn a_short_file_saved_as_it_was_before_a_report_has_only_its_new_line_filed() {
    let Some(project) = rotated_with_notes() else { return };
    let earlier = project.text();
    project.save("A report that the next save takes.");
    project.overwrite(earlier + NOTE);
    project.ok("restore REPORTS.md --keep");
    let texts = ["One note.", "A report that", NOTE];
    assert_eq!(texts.map(|text| project.count(text)), [1; 3], "{}", project.text());
}

#[test]
fn a_note_that_a_rebase_moves_under_an_uncommitted_rotation_stays_in_the_dated_file_alone() {
    let Some(project) = rotated_with_notes() else { return };
    project.append(NOTE);
    project.commit();
    project.git("switch -q -c other");
    project.overwrite(format!("{NOTE}One note.\nAnother note.\n"));
    project.commit();
    project.git("switch -q main");
    project.ok("rotate REPORTS.md");
    project.git("rebase -q --autostash other");
    assert_eq!(["One note.", NOTE].map(|text| project.count_with_dated_files(text)), [1; 2]);
}

#[test]
fn a_redaction_does_not_let_an_unfinished_rotation_cut_what_git_has_brought_since() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.git("switch -q -c other");
    project.commit_report("A report on the other branch.");
    project.git("switch -q main");
    project.commit_report("A report on main.");
    project.scene().faulty("rotate.copied=kill", "rotate @repo/REPORTS.md").exited(KILLED);
    project.git("merge -q other");
    // The redaction begins during a merge, which keeps it from finishing the rotation.
    let sign = project.folder().join(".git/MERGE_HEAD");
    std::fs::write(&sign, project.git("rev-parse HEAD")).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_secs(1));
            std::fs::remove_file(&sign).unwrap();
        });
        project.redact("hunter2hunter2");
    });
    project.ok("flush");
    let texts = ["old line 0\n", "A report on the other branch.", "A report on main."];
    assert_eq!(texts.map(|text| project.count_with_dated_files(text)), [1; 3]);
}

#[test]
fn a_line_that_splits_one_being_restored_is_filed_without_the_lines_after_it() {
    let Some(project) = rotated_with_notes() else { return };
    project.append("A third note.\n");
    project.ok("verify");
    project.overwrite("On and on.\n");
    let paused = project.scene().pause("rewrite.cut#1", "restore @repo/REPORTS.md --keep");
    project.append("A line in between.\n");
    paused.kill();
    // This is what the rewrite was about to write, and a line that came just after.
    project.append("e note.\nAnother note.\nA third note.\nA last line.\n");
    project.ok("flush");
    let texts = ["One note.", "Another note.", "A third note.", "in between", "A last line."];
    assert_eq!(texts.map(|text| project.count(text)), [1; 5], "{}", project.text());
}

#[test]
fn an_overwrite_after_a_rotation_is_not_gits_just_because_git_has_run() {
    let Some(project) = rotated_with_notes() else { return };
    project.overwrite("Overwritten.\n");
    project.git("stash -q");
    project.git("stash pop -q");
    project.ok("restore REPORTS.md --keep");
    assert_eq!(["One note.", "Overwritten."].map(|text| project.count(text)), [1; 2]);
}

#[test]
fn a_note_that_a_merge_took_from_an_unfinished_undo_is_not_filed_as_well() {
    let Some(project) = Blueprint::new(Setup::ByHand).build(scene()) else { return };
    project.git("switch -q -c other");
    project.commit_report("A report on the other branch.");
    project.git("switch -q main");
    project.commit_report("A report on main.");
    leave_undo_unfinished(&project);
    project.commit();
    project.git("merge -q other");
    project.git("branch -f other");
    project.git("reflog expire --expire=now --all");
    project.ok("flush");
    assert_eq!(project.count(NOTE), 1, "{}", project.text());
}

#[test]
fn the_head_does_not_move_under_an_undo_that_git_kept_from_finishing() {
    let Some(project) = Blueprint::new(Setup::ByHand).build(scene()) else { return };
    let agent = project.conversation();
    let call = agent.new_script();
    agent.before(&call);
    project.append(NOTE);
    let log = File::options().append(true).open(project.folder().join(".git/logs/HEAD")).unwrap();
    thread::scope(|scope| {
        let hook = scope.spawn(|| agent.after(&call));
        // git never seems to rest, so the undo is left for later.
        for round in (0..).take_while(|round| *round <= 50 || !hook.is_finished()) {
            log.set_modified(SystemTime::now()).unwrap();
            if round == 50 {
                project.append("A later note.\n");
            }
            thread::sleep(Duration::from_millis(20));
        }
    });
    project.ok("flush");
    assert_eq!([NOTE, "A later note."].map(|text| project.count(text)), [1; 2]);
}

#[test]
fn a_stash_that_leaves_the_file_as_an_unfinished_undo_would_does_not_pass_for_that_undo() {
    let Some(project) = Blueprint::new(Setup::ByHand).build(scene()) else { return };
    leave_undo_unfinished(&project);
    project.git("stash -q");
    project.run("flush");
    project.git("stash pop -q");
    project.ok("flush");
    assert_eq!(project.count(NOTE), 1, "{}", project.text());
}
