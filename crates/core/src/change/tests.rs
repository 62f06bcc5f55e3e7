mod bytes;
mod new_text;
mod redaction;

use super::*;
use crate::Encoding;

fn entry(number: u32, body: &str) -> String {
    format!("=== 2026-12-25T10:35:02Z | report {number} | task t | - | completed | T\n{body}\n\n")
}

fn lines(range: std::ops::Range<u32>) -> String {
    range.map(|n| format!("上の行 {n}.\n")).collect()
}

/// Runs `work` in each encoding, and returns the result on which they all agree.
fn in_each_encoding<T: PartialEq + std::fmt::Debug>(
    base: &str,
    found: &str,
    work: impl Fn(Text<'_>, Text<'_>) -> T,
) -> T {
    let [first, rest @ ..] = Encoding::ALL.map(|encoding| {
        let [base, found] = [base, found].map(|text| encoding.encode(text).into_owned());
        work(Text::new(&base, encoding), Text::new(&found, encoding))
    });
    assert!(rest.iter().all(|other| *other == first), "{first:?} and {rest:?}");
    first
}

#[test]
fn lines_are_counted_as_removed_lost_and_added() {
    let base = lines(0..30);
    for (found, counts) in [
        (base.clone(), (0, 0, 0)),
        (base.replace('\n', "\r\n"), (0, 0, 0)),
        (format!("{base}\nMine.\n"), (0, 0, 1)),
        (format!("Mine.\n{base}"), (0, 0, 1)),
        (base.replace(" 7.", " seven."), (1, 1, 1)),
        (base.replace(" 7.", "7!"), (1, 0, 1)),
        (lines(15..30) + &lines(0..15), (0, 0, 0)),
        (lines(0..10), (20, 20, 0)),
        (String::new(), (30, 30, 0)),
    ] {
        let counted = in_each_encoding(&base, &found, |base, found| {
            let change = compare(base, found).unwrap();
            (change.removed, change.lost, change.added)
        });
        assert_eq!(counted, counts, "{found}");
    }
}

#[test]
fn an_overwrite_loses_more_than_a_third_or_more_than_a_hundred() {
    for (base, found, is_overwrite) in [
        (lines(0..30), lines(0..20), false),
        (lines(0..30), lines(0..19), true),
        (lines(0..1000), lines(100..1000), false),
        (lines(0..1000), lines(101..1000), true),
        // A formatter has joined the lines.
        (lines(0..30), lines(0..30).replace(".\n", " "), false),
    ] {
        let judge = |base: Text<'_>, found: Text<'_>| compare(base, found).unwrap().is_overwrite;
        assert_eq!(in_each_encoding(&base, &found, judge), is_overwrite, "{found}");
    }
}

#[test]
fn entries_are_missing_altered_or_added() {
    let [one, two, three] = [1, 2, 3].map(|n| entry(n, &format!("Report {n}.\n\nAll pass.")));
    let base = format!("# Log\n{one}{two}");
    let numbers = |keys: &[crate::EntryKey]| Vec::from_iter(keys.iter().map(|key| key.report.0));
    for (found, missing, altered, added) in [
        (format!("{base}{three}"), vec![], vec![], 1),
        (format!("{base}{two}"), vec![], vec![], 0),
        (format!("{base}{}", entry(3, "Cut").trim_end()), vec![], vec![], 0),
        (format!("# Log\n{one}{three}{two}"), vec![], vec![], 1),
        (format!("# Log\n{two}"), vec![1], vec![], 0),
        (format!("# Log\n{one}note\n{two}"), vec![], vec![], 0),
        (base.replace("Report 2.", "Report 2. More."), vec![], vec![2], 0),
        (base.replace('\n', "\r\n"), vec![], vec![], 0),
        ("Mine.\n".into(), vec![1, 2], vec![], 0),
    ] {
        let seen = in_each_encoding(&base, &found, |base, found| {
            let entries = compare(base, found).unwrap().entries;
            (numbers(&entries.missing), numbers(&entries.altered), entries.added.len())
        });
        assert_eq!(seen, (missing, altered, added), "{found}");
    }
}

#[test]
fn where_nobody_may_edit_only_appends_and_checkouts_pass() {
    use Action::{Adopt, Follow, Hold, Undo};
    let base = lines(0..30) + "note\n";
    for (found, git, idle, in_call) in [
        (base.clone() + &entry(1, "Theirs."), GitFacts::NotGits, Adopt, Adopt),
        (lines(0..30) + &entry(1, "note"), GitFacts::NotGits, Adopt, Adopt),
        (base.clone() + "Mine.\n", GitFacts::NotGits, Adopt, Undo),
        (lines(0..30) + &entry(1, "Theirs."), GitFacts::NotGits, Hold, Undo),
        (base.replace(" 7.", " seven."), GitFacts::NotGits, Hold, Undo),
        (base.replace('\n', "\r\n"), GitFacts::NotGits, Hold, Undo),
        (lines(0..3), GitFacts::CheckedOut, Follow, Follow),
        (lines(0..3), GitFacts::DroppedText, Hold, Hold),
    ] {
        let actions = in_each_encoding(&base, &found, |base, found| {
            let change = compare(base, found).unwrap();
            [Occasion::Idle, Occasion::InCall]
                .map(|occasion| decide(Some(&change), git, Edits::None, occasion))
        });
        assert_eq!(actions, [idle, in_call], "{found}");
    }
    assert_eq!(decide(None, GitFacts::NotGits, Edits::All, Occasion::InCall), Undo);
}

#[test]
fn who_may_edit_decides_about_an_edit_but_not_about_an_overwrite() {
    use Action::{Adopt, Hold, Undo};
    let base = lines(0..30);
    let (corrected, cut, overwritten) = (base.replace(" 7.", " seven."), lines(0..29), lines(0..3));
    for (found, edits, idle, in_call) in [
        (&corrected, Edits::People, Adopt, Adopt),
        (&cut, Edits::People, Adopt, Undo),
        (&cut, Edits::All, Adopt, Adopt),
        (&overwritten, Edits::People, Hold, Undo),
        (&overwritten, Edits::All, Hold, Undo),
    ] {
        let actions = in_each_encoding(&base, found, |base, found| {
            let change = compare(base, found).unwrap();
            [Occasion::Idle, Occasion::InCall]
                .map(|occasion| decide(Some(&change), GitFacts::NotGits, edits, occasion))
        });
        assert_eq!(actions, [idle, in_call], "{edits}: {found}");
    }
}

#[test]
fn a_line_that_stands_twice_needs_two_copies_but_its_letters_only_one() {
    let (twice, once) = ("Same.\nSame.\n", "Same.\n");
    let counts = in_each_encoding(twice, once, |twice, once| {
        [Likeness::Exact, Likeness::Letters].map(|it| count_lacking(twice, &[once], it).unwrap())
    });
    assert_eq!(counts, [1, 0]);
}

#[test]
fn lines_may_be_kept_in_order_or_in_any_place() {
    let base = lines(0..30);
    for (found, in_order, in_any_place) in [
        (base.replace('\n', "\r\n") + "Mine.\n", true, true),
        (lines(15..30) + &lines(0..15), false, true),
        (base.replace(" 7.", " 7!"), false, false),
    ] {
        let kept = in_each_encoding(&base, &found, |base, found| {
            (compare(base, found).unwrap().keeps_order, keeps_lines(base, found).unwrap())
        });
        assert_eq!(kept, (in_order, in_any_place), "{found}");
    }
}

#[test]
fn text_that_moved_into_an_entry_passes_only_if_nothing_else_changed() {
    let base = lines(0..30) + "one\ntwo\n";
    for (found, action) in [
        (lines(0..30) + &entry(1, "one\ntwo"), Action::Adopt),
        (lines(0..30) + "two\n" + &entry(1, "one"), Action::Hold),
        (lines(0..29) + &entry(1, lines(29..30).trim_end()) + "one\ntwo\n", Action::Hold),
    ] {
        let decided = in_each_encoding(&base, &found, |base, found| {
            let change = compare(base, found).unwrap();
            decide(Some(&change), GitFacts::NotGits, Edits::None, Occasion::Idle)
        });
        assert_eq!(decided, action, "{found}");
    }
}

#[test]
fn an_entry_has_vanished_only_if_all_its_lines_have() {
    let [one, two] = [1, 2].map(|n| entry(n, &format!("Report {n}.\nAll pass.")));
    let base = format!("{one}{two}");
    let without_header = one.split_once('\n').unwrap().1;
    for (found, vanished) in [
        (two.clone(), one.as_str()),
        (format!("{without_header}{two}"), ""),
        (format!("Report 1.\n{two}"), ""),
        (base.clone(), ""),
    ] {
        let text = in_each_encoding(&base, &found, |base, found| {
            let missing = compare(base, found).unwrap().entries.missing;
            let ranges = vanished_entries(base, found, &missing).unwrap();
            let bytes = ranges.into_iter().flat_map(|range| base.read(range).unwrap());
            base.encoding().decode_part(&Vec::from_iter(bytes)).into_owned()
        });
        assert_eq!(text, vanished, "{found}");
    }
}

#[test]
fn a_change_far_from_both_ends_of_a_long_entry_alters_that_entry() {
    let filler = "x".repeat(1000) + "\n";
    let half = filler.repeat(3 * crate::BLOCK as usize / filler.len());
    let file = |word: &str| entry(1, &format!("{half}{word}\n{half}")) + &entry(2, "Next.");
    let [base, found] = ["teh", "the"].map(|word| file(word).into_bytes());
    let change = compare(Text::new(&base, Encoding::Utf8), Text::new(&found, Encoding::Utf8));
    let entries = change.unwrap().entries;
    assert_eq!((entries.altered.len(), entries.missing.len(), entries.added.len()), (1, 0, 0));
}
