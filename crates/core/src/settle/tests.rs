use proptest::prelude::*;

use super::*;
use crate::Newline;
use crate::entry::tests::entry;

const PLAIN: Style = Style::new(Encoding::Utf8, Newline::Lf, false);

fn settle(text: &[u8], planned: &[Entry]) -> Vec<Piece> {
    let encoding = planned[0].style().encoding;
    Settler::new(text, 0..text.len() as u64, encoding, planned).map(Result::unwrap).collect()
}

fn whole(pieces: &[Piece]) -> Vec<i64> {
    let report = |piece: &Piece| match piece {
        Piece::Entry { report, .. } => Some(report.0),
        _ => None,
    };
    pieces.iter().filter_map(report).collect()
}

fn bytes(pieces: &[Piece]) -> Vec<u8> {
    let of = |piece: &Piece| match piece {
        Piece::Entry { bytes, .. } | Piece::Foreign(bytes) => bytes.clone(),
        _ => Vec::new(),
    };
    pieces.iter().flat_map(of).collect()
}

#[test]
fn a_batch_cut_at_any_byte_is_finished() {
    for encoding in Encoding::ALL {
        let style = Style::new(encoding, Newline::CrLf, true);
        let planned = [entry(1, "完了\n表", style), entry(2, "ソート", style)];
        let batch = [planned[0].bytes(), planned[1].bytes()].concat();
        for cut in (1..batch.len()).filter(|&cut| cut != planned[0].bytes().len()) {
            let pieces = settle(&batch[..cut], &planned);
            let Some(Piece::Unfinished { report, rest }) = pieces.last() else {
                panic!("{pieces:?}")
            };
            let finished = settle(&[&batch[..cut], rest].concat(), &planned);
            assert_eq!(whole(&finished), (1..=report.0).collect::<Vec<_>>());
            assert_eq!(finished.len(), report.0 as usize);
        }
    }
}

#[test]
fn a_cut_copy_under_other_text_is_debris() {
    let planned = [entry(1, "the body", PLAIN)];
    for cut in 5..planned[0].len_without_blank_line() {
        let text = [&planned[0].bytes()[..cut], b"#other\n"].concat();
        assert_eq!(settle(&text, &planned), [Piece::Cut(ReportId(1)), Piece::Foreign(text)]);
    }
}

#[test]
fn an_entry_quoted_in_another_does_not_count() {
    let quoted = entry(2, "the body", PLAIN);
    let planned = [entry(1, str::from_utf8(quoted.bytes()).unwrap(), PLAIN), quoted];
    assert_eq!(whole(&settle(planned[0].bytes(), &planned)), [1]);
}

#[test]
fn an_equals_sign_that_ends_someones_line_is_theirs() {
    assert_eq!(settle(b"x =", &[entry(1, "a", PLAIN)]), [Piece::Foreign(b"x =".to_vec())]);
}

#[test]
fn an_entry_is_found_across_blocks() {
    let planned = [entry(1, &"長".repeat(BLOCK as usize), PLAIN)];
    for before in BLOCK as usize - 5..BLOCK as usize + 2 {
        let text = [&vec![b'x'; before], planned[0].bytes()].concat();
        let pieces = settle(&text, &planned);
        assert_eq!(whole(&pieces), [1]);
        assert!(bytes(&pieces) == text);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// Each entry is written whole, without its blank line, cut, or not at all, among other text.
    #[test]
    fn exactly_the_whole_entries_are_found_and_no_byte_is_dropped(
        encoding in prop::sample::select(&Encoding::ALL[..]),
        writes in prop::collection::vec(
            ("[a完\n= ]{0,9}z", 0..4u8, any::<prop::sample::Index>(), "#[= \n\0x]{0,9}#"), 1..6),
    ) {
        let style = Style::new(encoding, Newline::Lf, false);
        let (mut text, mut planned, mut expected) = (Vec::new(), Vec::new(), Vec::new());
        for (report, (body, fate, cut, other)) in (1..).zip(writes) {
            let entry = entry(report, &body, style);
            let len = match fate {
                0 => entry.bytes().len(),
                1 => entry.len_without_blank_line(),
                2 => cut.index(entry.len_without_blank_line()),
                _ => 0,
            };
            expected.extend((fate < 2).then_some(report));
            text.extend_from_slice(&entry.bytes()[..len]);
            text.extend_from_slice(&encoding.encode(&other));
            planned.push(entry);
        }
        let pieces = settle(&text, &planned);
        prop_assert_eq!(whole(&pieces), expected);
        prop_assert_eq!(bytes(&pieces), text);
    }
}
