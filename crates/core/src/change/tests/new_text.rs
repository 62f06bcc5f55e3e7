//! What counts as new in a changed file, and in an answer that repeats the file.

use super::*;

pub(super) fn new_in(base: &str, found: &str) -> NewText {
    in_each_encoding(base, found, |base, found| new_text(base, found, &[]).unwrap())
}

#[test]
fn only_what_the_base_lacks_is_new_text() {
    let base = &format!("# Summary\n{}All pass.\n", lines(0..60));
    let report = "# Summary\nMine.\n\nAll pass.\n";
    for (found, new) in [
        (report.to_owned(), report),
        (format!("{base}\n{report}"), report),
        (format!("{base}All pass.\n"), "All pass.\n"),
        (format!("{base}{}Mine.\n", entry(1, "Theirs.")), "Mine.\n"),
        (format!("{base}{report}").replace('\n', "\r\n"), &report.replace('\n', "\r\n")),
        (format!("Newest first.\n{base}"), "Newest first.\n"),
        (base.replace(" 30.", " thirty"), "上の行 thirty\n"),
        (base.replace(" 30.", " thirty") + "Mine.\n", "上の行 thirty\nMine.\n"),
        (base.replace("上の行 30.\n", ""), ""),
        (base[..base.find(" 30.").unwrap()].to_owned(), ""),
        (base.repeat(2), ""),
        (String::new(), ""),
    ] {
        assert_eq!(new_in(base, &found), NewText::Text(new.into()), "{found}");
    }
}

#[test]
fn many_small_edits_do_not_bring_the_lines_between_them() {
    let text = |word| (0..60).map(|n| format!("same {n}\n{word} {n}\n")).collect::<String>();
    let edited = (0..60).map(|n| format!("the {n}\n")).collect();
    assert_eq!(new_in(&text("teh"), &text("the")), NewText::Text(edited));
}

#[test]
fn only_a_repeat_of_the_file_is_an_echo() {
    let long = "An old report.\n".repeat(20);
    for (old, answer, new) in [
        ("# Log\r\n\r\nOld.\r\n", "# Log\nOld.\n\nNew.\n", Some("New.\n")),
        ("# Log\nOld.\n", "Here it is:\n# Log\nOld.\nNew.", Some("Here it is:\nNew.")),
        ("# Log\nOld.\n", "# Log\nNew.\nOld.\n", Some("New.\n")),
        ("# Log\nOld.\n", "# Log\nOld.", Some("")),
        ("# Log\n", "# Log\nNew.", Some("New.")),
        (&format!("{long}Since.\n"), &format!("{long}New."), Some("New.")),
        (&format!("# Log\n{}", entry(1, "Old.")), "The title is:\n# Log\n", None),
        ("# Log\nOld.\n", "# Log\nNew.", None),
        ("# A\n# B\n# C\n", "# A\n1\n# B\n2\n# C\n3", None),
        ("# Log\nLeft out.\nOld.\n", "# Log\nOld.\nNew.", None),
        (&format!("{long}Left out.\nOld.\n"), &format!("{long}Old.\n"), Some("Old.\n")),
        ("Done.\n", "Done.", None),
        ("", "New.", None),
    ] {
        assert_eq!(without_echo(answer, old).unwrap().as_deref(), new, "{answer:?}");
    }
}

#[test]
fn a_copied_entry_is_left_out_and_a_run_of_rules_is_not() {
    let (copied, rules) = (entry(1, "Old."), "---\n".repeat(9));
    let base = format!("{}{copied}{rules}", lines(0..60));
    let found = format!("Before.\n{copied}After.\n{rules}End.\n");
    assert_eq!(new_in(&base, &found), NewText::Text(format!("Before.\nAfter.\n{rules}End.\n")));
}

#[test]
fn a_report_keeps_the_lines_that_it_shares_with_old_ones() {
    let base = lines(0..200);
    // A few lines may be shared, and up to a fifth of a long report.
    for (shared, own_lines) in [(16, 1), (20, 4)] {
        let own = |n| String::from_iter((0..own_lines).map(|m| format!("Mine {n} and {m}.\n")));
        let report = String::from_iter((0..shared).map(|n| own(n) + &lines(n..n + 1)));
        assert_eq!(new_in(&base, &report), NewText::Text(report));
    }
}

#[test]
fn what_no_report_could_hold_is_unusable() {
    let unusable = |found: &[u8], encoding| {
        let [base, found] = [&b"Old.\n"[..], found].map(<[u8]>::to_vec);
        match new_text(Text::new(&base, encoding), Text::new(&found, encoding), &[]).unwrap() {
            NewText::Text(_) => "",
            NewText::Unusable(why) => why,
        }
    };
    let with_bad_bytes = |good, bad| [vec![b'a'; good], vec![0xFF; bad]].concat();
    for (found, encoding, why) in [
        (with_bad_bytes(3, 1), Encoding::Utf8, ""),
        (with_bad_bytes(95, 5), Encoding::Utf8, ""),
        (with_bad_bytes(94, 6), Encoding::Utf8, "it is not text"),
        (b"One\0two\n".to_vec(), Encoding::Utf8, "it is not text"),
        ("Done.\n完了\n".into(), Encoding::ShiftJis, "it also reads as UTF-8"),
        (b"\n".repeat(500_001), Encoding::Utf8, "its changes span"),
    ] {
        let said = unusable(&found, encoding);
        assert!(said.starts_with(why) && said.is_empty() == why.is_empty(), "{said:?} for {why:?}");
    }
}
