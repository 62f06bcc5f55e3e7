//! The view of a text in which credentials are looked for.
//!
//! It has one ASCII character for each code unit of the text, so a range in it is a range in the
//! text, whatever the encoding.

use tsuiki_core::Encoding;

/// Stands for each unit that is not ASCII. No shape takes it in, so a match ends where Japanese
/// text begins, although there is no space.
const FOREIGN: u8 = b'<';
/// Stands for the end of an escape. It may be part of a password, but not of a token.
const BREAK: u8 = b'!';

pub(super) fn of(bytes: &[u8], encoding: Encoding) -> String {
    let mut units = match encoding {
        Encoding::Utf16Le => {
            let pairs = bytes.as_chunks::<2>().0.iter();
            pairs.map(|&[low, high]| if high == 0 { low } else { FOREIGN }).collect()
        }
        _ => bytes.to_vec(),
    };
    if encoding == Encoding::ShiftJis {
        // The second byte of a character may look like a letter.
        let mut rest = units.iter_mut();
        while let Some(unit) = rest.next() {
            if matches!(unit, 0x81..=0x9F | 0xE0..=0xFC)
                && let Some(second) = rest.next()
            {
                *second = FOREIGN;
            }
        }
    }
    for unit in &mut units {
        *unit = if unit.is_ascii() { *unit } else { FOREIGN };
    }
    end_escapes(&mut units);
    String::from_utf8(units).expect("each unit is ASCII by now")
}

/// A written `\n`, a `%3D` and a colour code all end in a letter or a digit. A token that follows
/// one would pass for the middle of a longer word.
fn end_escapes(units: &mut [u8]) {
    let mut from = 0;
    while let Some(found) = memchr::memchr3(b'\\', b'%', b'[', &units[from..]) {
        let at = from + found;
        match &mut units[at..] {
            [slash @ b'\\', letter @ (b'n' | b'r' | b't'), ..] => (*slash, *letter) = (b' ', b' '),
            [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                *low = BREAK;
            }
            [b'[', rest @ ..] => {
                let len = rest.iter().take_while(|it| matches!(it, b'0'..=b'9' | b';')).count();
                if len > 0 && rest.get(len) == Some(&b'm') {
                    rest[len] = BREAK;
                }
            }
            _ => {}
        }
        from = at + 1;
    }
}
