//! The versions of a file: `history`, `restore --to`, and what they cost.

use camino::Utf8Path;
use tsuiki_tests::{Blueprint, Reply, Setup};

use crate::scene;

#[test]
fn an_overwrite_that_was_undone_can_be_listed_shown_and_brought_back() {
    let Some(project) = Blueprint::without_git(Setup::ByHand).build(scene()) else { return };
    project.overwrite("Nothing but this.\n");
    project.ok("restore REPORTS.md");

    let mut versions = project.run("--json history REPORTS.md").exited(0).lines();
    versions.retain(|version| version["lost"].as_u64().unwrap() >= 40);
    let [overwrite] = &versions[..] else { panic!("{versions:#?}") };
    assert_eq!(overwrite["added"], 1);
    let number = &overwrite["version"];

    let diff = project.run(&format!("history REPORTS.md --diff {number}")).exited(0).stdout;
    assert!(diff.contains("\n+Nothing but this.\n") && diff.contains("\n-old line 7\n"), "{diff}");
    project.ok(&format!("restore REPORTS.md --to {number}"));
    assert_eq!(project.text(), "Nothing but this.\n");
    project.ok("verify");
}

#[test]
fn times_are_shown_by_the_local_clock() {
    let Some(project) = Blueprint::without_git(Setup::Init).build(scene()) else { return };
    project.edit("old line 7\n", "");
    let in_tokyo = |line| Reply::from(project.command(line).env("TZ", "JST-9").output().unwrap());

    let edit = in_tokyo("--json history REPORTS.md").exited(0).lines().pop().unwrap();
    let utc = edit["at"].as_str().unwrap();
    let hour = (utc[11..13].parse::<u8>().unwrap() + 9) % 24;
    let local = format!(" {hour:02}:{}", &utc[14..16]);
    let listed = in_tokyo("history REPORTS.md").stdout;
    assert!(listed.contains(&format!("{local}  edit")), "{listed}");
    let digest = in_tokyo("digest --since 1h").stdout;
    assert!(digest.contains(&format!("{local}; ")) && digest.contains("lost a line"), "{digest}");
}

#[test]
fn a_gap_in_the_numbers_is_explained() {
    let explanation = "all files share one series of version numbers";
    for (setup, has_gap) in [(Setup::ByHand, false), (Setup::Init, true)] {
        let Some(project) = Blueprint::without_git(setup).build(scene()) else { return };
        let listed = project.run("history REPORTS.md").exited(0);
        assert_eq!(!listed.stdout.starts_with("   1  "), has_gap, "{listed:?}");
        assert_eq!(listed.stderr.contains(explanation), has_gap, "{listed:?}");
        assert_eq!(project.run("--json history REPORTS.md").stderr, "");
    }
}

#[test]
fn reports_that_a_restore_appends_again_do_not_count_as_held() {
    let Some(project) = Blueprint::without_git(Setup::Init).build(scene()) else { return };
    let first = project.run("--json history REPORTS.md").lines().remove(0)["version"].clone();
    project.edit("old line 7", "new line 7");
    project.save("Saved after the edit.");
    project.overwrite("Nothing but this.\n");
    assert_eq!(project.report("Held by the overwrite.")["state"], "held");

    assert_eq!(project.ok(&format!("restore REPORTS.md --to {first}"))["saved"], 1);
    for text in ["old line 7", "Saved after the edit.", "Held by the overwrite."] {
        assert_eq!(project.count(text), 1, "{text}");
    }
}

#[test]
fn five_undone_appends_take_less_room_than_one_copy_of_the_file() {
    let old_text = tsuiki_tests::history(20_000).into();
    let blueprint = Blueprint { old_text, ..Blueprint::new(Setup::ByHand) };
    let Some(project) = blueprint.build(scene()) else { return };
    project.save("A report, so that the store has all of the file.");
    let before = size_without_log(&project.home());

    let conversation = project.conversation();
    for number in 0..5 {
        let told = conversation.script(|| project.append(format!("Note {number}.\n"))).stdout;
        assert_ne!(told, "", "the append was not undone");
    }
    let growth = size_without_log(&project.home()).saturating_sub(before);
    assert!(growth < blueprint.old_text.len() as u64, "the home grew by {growth} bytes");
}

/// The size of all files under `folder`. SQLite's log is left out, since it is reused.
fn size_without_log(folder: &Utf8Path) -> u64 {
    let entries = folder.read_dir_utf8().unwrap().map(Result::unwrap);
    let sizes = entries.filter(|entry| !entry.file_name().ends_with("-wal")).map(|entry| {
        let metadata = entry.metadata().unwrap();
        if metadata.is_dir() { size_without_log(entry.path()) } else { metadata.len() }
    });
    sizes.sum()
}
