//! The guard on a file that is in git.

use tsuiki_tests::{Blueprint, Project, Setup};

use crate::scene;

#[test]
fn a_script_that_converts_line_ends_and_appends_costs_no_old_line() {
    let old_text: String = (0..5000).map(|number| format!("old line {number}\r\n")).collect();
    for setup in [Setup::Init, Setup::ByHand] {
        let blueprint = Blueprint { old_text: old_text.clone().into(), ..Blueprint::new(setup) };
        let Some(project) = blueprint.build(scene()) else { return };
        let rewritten = old_text.replace('\r', "") + "My report.";
        project.conversation().script(|| project.overwrite(rewritten));
        assert_eq!(project.count("old line"), 5000, "{setup:?}");
        project.ok("verify");
    }
}

#[test]
fn words_added_to_a_committed_entry_are_undone_and_later_entries_stay() {
    let Some(project) = Blueprint::new(Setup::ByHand).build(scene()) else { return };
    for number in 0..5 {
        project.save(&format!("Step {number} is done."));
    }
    project.commit();
    let before = project.text();
    project.conversation().script(|| project.edit("Step 1 is done.", "Step 1 is done. Mostly."));
    assert!(project.text().starts_with(&before), "{}", project.text());
}

#[test]
fn a_call_that_switches_and_appends_keeps_the_entries_of_the_new_branch() {
    let Some(project) = Blueprint::new(Setup::ByHand).build(scene()) else { return };
    project.git("switch -qc feature");
    project.commit_report("On the feature branch.");
    let committed = project.text();
    project.git("switch -q main");
    project.commit_report("On the main branch.");
    project.conversation().script(|| {
        project.git("switch -q feature");
        project.append("The agent's own line.\n");
    });
    assert!(project.text().starts_with(&committed), "{}", project.text());
    assert_eq!(project.count("On the main branch."), 0);
}

/// The agent pulls the teammate's commits in a tool call, and ends its turn.
fn agent_pulls(project: &Project) {
    let conversation = project.conversation();
    conversation.script(|| project.git("pull -q --rebase --autostash ../mate/repo main"));
    conversation.answer("I have pulled.");
    project.run("flush");
}

#[test]
fn pulling_a_teammates_note_does_not_double_an_uncommitted_report() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    let teammate = project.clone_for_teammate();
    teammate.append("The teammate's note.\n");
    teammate.commit();
    project.save("Our report.");
    agent_pulls(&project);
    let texts = ["Our report.", "The teammate's note.", "I have pulled."];
    assert_eq!(texts.map(|text| project.count(text)), [1; 3], "{}", project.text());
    assert!(project.text().starts_with(&teammate.text()), "{}", project.text());
}

#[test]
fn a_teammates_report_that_the_agent_pulls_stays_an_entry_of_its_own() {
    let blueprint = Blueprint::new(Setup::Init);
    let Some(project) = blueprint.build(scene()) else { return };
    let teammate = project.clone_for_teammate();
    blueprint.set_up(&teammate);
    teammate.commit_report("The teammate's report.");
    project.save("Our report.");
    agent_pulls(&project);
    let texts = ["Our report.", "The teammate's report.", "I have pulled."];
    assert_eq!(texts.map(|text| project.count(text)), [1; 3], "{}", project.text());
    assert_eq!(project.entries(), 3, "{}", project.text());
    project.commit();
}

#[test]
fn a_password_that_a_pulled_commit_removed_is_not_put_back() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.commit_report("Deployed.\nThe password is hunter2hunter2.\nAll is well.");
    let teammate = project.clone_for_teammate();
    teammate.edit("The password is hunter2hunter2.\n", "");
    teammate.commit();
    agent_pulls(&project);
    assert_eq!(project.count("hunter2"), 0, "{}", project.text());
    assert!(project.status_has_news());
}

#[test]
fn a_reset_that_brings_a_redacted_text_back_is_not_passed_over_in_silence() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.commit_report("The password is hunter2hunter2.");
    project.redact("hunter2hunter2");
    let conversation = project.conversation();
    conversation.script(|| project.git("reset -q --hard"));
    conversation.answer("I have reset the branch.");
    assert!(project.count("hunter2") == 0 || project.status_has_news(), "{}", project.text());
}

#[test]
fn a_stash_and_its_pop_do_not_turn_an_overwrite_into_gits_work() {
    for setup in [Setup::Init, Setup::ByHand] {
        let Some(project) = Blueprint::new(setup).build(scene()) else { return };
        project.commit_report("A committed report. The password is hunter2hunter2.");
        project.redact("hunter2hunter2");
        project.append("An uncommitted note.\n");
        project.ok("verify");
        project.overwrite("Overwritten.\n");
        project.git("stash -q");
        project.ok("verify");
        project.git("stash pop -q");

        project.run("verify").exited(3);
        project.ok("restore REPORTS.md");
        let texts = ["old line 0\n", "A committed report.", "An uncommitted note."];
        assert_eq!(texts.map(|text| project.count(text)), [1; 3], "{setup:?}");
    }
}

#[test]
fn a_checkout_that_mends_an_overwrite_loses_no_uncommitted_note() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.append("An uncommitted note.\n");
    project.save("An uncommitted report.");
    project.overwrite("Overwritten.\n");
    project.run("verify").exited(3);
    project.git("checkout -q REPORTS.md");
    project.ok("flush");
    let texts = ["old line 0\n", "An uncommitted report.", "An uncommitted note."];
    assert_eq!(texts.map(|text| project.count(text)), [1; 3]);
}

#[test]
fn an_overwrite_that_is_committed_at_once_loses_no_uncommitted_note() {
    for overwrite in ["Overwritten, with a longer line than the notes have.\n", "Mine.\n"] {
        let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
        project.ok("rotate REPORTS.md");
        project.append("One note.\nAnother note.\n");
        project.conversation().script(|| {
            project.overwrite(overwrite);
            project.commit();
        });
        project.ok("flush");
        let texts = ["old line 0\n", "One note.", "Another note.", overwrite];
        assert_eq!(texts.map(|text| project.count_with_dated_files(text)), [1; 4]);
    }
}

#[test]
fn notes_that_a_reset_discards_do_not_come_back() {
    let Some(project) = Blueprint::new(Setup::Init).build(scene()) else { return };
    project.ok("rotate REPORTS.md");
    project.commit();
    project.git("branch before");
    project.append("A committed note.\n");
    project.commit();
    project.append("A discarded note.\n");
    project.ok("verify");
    project.git("reset -q --hard before");
    project.ok("flush");
    assert_eq!(project.count("A discarded note."), 0);
}
