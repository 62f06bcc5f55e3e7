//! What two versions share at their ends.

use super::*;
use crate::BLOCK;

fn text(bytes: &Vec<u8>) -> Text<'_> {
    Text::new(bytes, Encoding::Utf8)
}

#[test]
fn one_changed_byte_is_found_in_any_block() {
    let base = Vec::from_iter((0..3 * BLOCK).map(|at| (at % 251) as u8));
    for at in [0, 7, BLOCK - 1, BLOCK, BLOCK + 7, 3 * BLOCK - 1] {
        let mut found = base.clone();
        found[at as usize] ^= 1;
        let shared = Shared::bytes(text(&base), text(&found)).unwrap();
        assert_eq!(shared, Shared { start: at, end: 3 * BLOCK - at - 1 });
    }
}

#[test]
fn a_start_is_compared_from_where_each_slice_begins() {
    let (long, short) = (b"--abcdef".to_vec(), b"-abcX".to_vec());
    let (long, short) = (text(&long).slice(2..8), text(&short));
    assert_eq!(common_prefix(long, short.slice(1..5)).unwrap(), 3);
    assert!(starts_with(long, short.slice(1..4)).unwrap());
    assert!(!starts_with(long, short.slice(1..5)).unwrap());
    assert!(!starts_with(short.slice(1..4), long).unwrap());
}

#[test]
fn the_differing_lines_are_whole_and_leave_out_the_shared_end() {
    for (base, found, differing) in [
        ("a\nb 1\nc\nd\n", "a\nb 2\nc\nd\n", ["b 1\n", "b 2\n"]),
        ("a\nb\nc\n", "a\nc\n", ["b\n", ""]),
        // The shared end reaches back into lines that differ only in their line ends.
        ("a\r\nb\nb\nc\n", "a\nb\nc\n", ["b\n", ""]),
        ("a\nb\nc\n", "a\r\nb\nb\nc\n", ["", "b\n"]),
        // In UTF-16 these two share half a character.
        ("あ\nc\n", "い\nc\n", ["あ\n", "い\n"]),
    ] {
        let lines = in_each_encoding(base, found, |base, found| {
            let shared = Shared::bytes(base, found).unwrap();
            <[_; 2]>::from(shared.differing_lines(base, found).unwrap()).map(|part| {
                part.encoding().decode_part(&part.read(part.range()).unwrap()).into_owned()
            })
        });
        assert_eq!(lines, differing, "{found:?}");
    }
}
