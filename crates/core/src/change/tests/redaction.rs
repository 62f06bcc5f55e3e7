//! A redaction is told from a correction, and what it hid never counts as new.

use super::new_text::new_in;
use super::*;

#[test]
fn a_redaction_keeps_the_length_and_writes_only_its_mark_and_filler() {
    for (new, old, is_redaction) in [
        ("key [redacted]**", "key hunter2hunte", true),
        ("key ****", "key 1234", true),
        ("key ****", "key 12345", false),
        ("key ***x", "key 1234", false),
        ("it created", "it craeted", false),
        ("key ****", "key ****", false),
    ] {
        assert_eq!(is_redaction_of(new.as_bytes(), old.as_bytes()), is_redaction, "{new}");
    }
}

#[test]
fn brackets_and_bold_text_are_no_redaction() {
    for (line, is_redacted) in [("a [redacted]", true), ("a ****", true), ("[a] **b**", false)] {
        for encoding in Encoding::ALL {
            assert_eq!(has_redaction(&encoding.encode(line), encoding), is_redacted, "{line}");
        }
    }
}

#[test]
fn a_replaced_line_is_a_loss_only_if_it_was_redacted() {
    let base = format!("The key is [redacted].\n{}", lines(0..30));
    for (old, new, loss) in [("[redacted]", "hunter2222", 1), (" 7.", " seven.", 0)] {
        let net_loss = in_each_encoding(&base, &base.replace(old, new), |base, found| {
            let change = compare(base, found).unwrap();
            change.net_loss(change.lost)
        });
        assert_eq!(net_loss, loss, "{new}");
    }
}

#[test]
fn an_old_copy_with_the_secret_does_not_bring_it_back_as_new_text() {
    let (partly, wholly) = ("Key: [redacted]\n", "[redacted]**\n");
    let base = format!("{}{partly}{wholly}", lines(0..30));
    for (found, new) in [
        (format!("{}Key: hunter2222\nhunter222222\nMine.\n", lines(0..30)), "Mine.\n"),
        (format!("{base}\nhunter222222\nMine.\n"), "Mine.\n"),
        ("Mine.\nKey: hunter2222\n".into(), "Mine.\n"),
        // These are as long as a redacted line, but by chance.
        ("Mine.\n\nAll is well.\n".into(), "Mine.\n\nAll is well.\n"),
        ("All is well.\n".into(), "All is well.\n"),
        (format!("{base}Two: says hello\n"), "Two: says hello\n"),
    ] {
        assert_eq!(new_in(&base, &found), NewText::Text(new.into()), "{found}");
    }
}
