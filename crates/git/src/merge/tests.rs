use super::*;

#[derive(Clone, Copy)]
enum Form {
    Text,
    Markdown,
    Json,
}

fn entry_in(form: Form, second: u32, number: u32, body: &str) -> String {
    let time = format!("2026-01-01T00:00:{second:02}Z");
    let fields = format!("{time} | report {number} | task t-{number} | - | completed | 題");
    match form {
        Form::Text => format!("=== {fields}\n{body}\nAll tests pass.\n\n"),
        Form::Markdown => format!("<!-- tsuiki {fields} -->\n## 題\n\n{body}\nAll tests pass.\n\n"),
        Form::Json => format!(
            r#"{{"tsuiki":"report","report":{number},"time":"{time}","task":"t-{number}","session":null,"outcome":"completed","title":"題","meta":{{}},"body":"{body}"}}{}"#,
            '\n'
        ),
    }
}

fn entry(number: u32) -> String {
    entry_in(Form::Text, number, number, &format!("完了 {number}"))
}

/// Merges both ways round, which must agree.
#[track_caller]
fn clean(base: &[u8], ours: &[u8], theirs: &[u8]) -> Vec<u8> {
    let merged = merge(Sides { base, ours, theirs }, 7).unwrap();
    assert_eq!(merged, merge(Sides { base, ours: theirs, theirs: ours }, 7).unwrap());
    assert!(!merged.conflict);
    merged.bytes
}

/// Each case is the base, the two sides and the result. A digit stands for an entry.
#[test]
#[cfg_attr(windows, ignore = "needs git, which Wine lacks")]
fn what_either_side_did_holds() {
    let spell = |short: &str| -> String {
        let part = |c: char| match c {
            '1'..='9' => entry(c as u32 - '0' as u32),
            // Entry 2 redacted, and another home's entry with the same header.
            'R' => entry(2).replace("完了", "***"),
            'T' => entry(2).replace("完了", "他人"),
            c => c.to_string(),
        };
        short.chars().map(part).collect()
    };
    for case in [
        ["古い\n1", "古い\n124", "古い\n13", "古い\n1234"],
        ["古い", "古い\n2", "古い\n1", "古い\n12"],
        ["", "古い\n2", "古い\n1", "古い\n12"],
        ["1", "1a\n3", "1b\n2", "1a\nb\n23"],
        ["1", "12a\n", "12b\n3", "12a\nb\n3"],
        ["12", "1", "123", "13"],
        ["古い\n12", "4", "古い\n12a\n3", "a\n34"],
        ["12", "1R", "12a\n3", "1Ra\n3"],
        ["1", "12", "1T", "1T2"],
        ["1T2", "1T23", "124", "1234"],
        ["a\nb\nc\n1", "A\nb\nc\n12", "a\nb\nC\n13", "A\nb\nC\n123"],
        ["\u{FEFF}", "\u{FEFF}2", "\u{FEFF}1", "\u{FEFF}12"],
    ] {
        let [base, ours, theirs, wanted] = case.map(spell);
        let merged = clean(base.as_bytes(), ours.as_bytes(), theirs.as_bytes());
        assert_eq!(String::from_utf8(merged).unwrap(), wanted, "{case:?}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs git, which Wine lacks")]
fn a_conflict_in_older_text_has_markers_in_each_encoding() {
    for encoding in [Encoding::Utf8, Encoding::ShiftJis, Encoding::Utf16Le] {
        let texts = ["古い\n".into(), format!("左\n{}", entry(2)), format!("右\n{}", entry(1))];
        let [base, ours, theirs] = texts.each_ref().map(|text| encoding.encode(text));
        let merged = merge(Sides { base: &base, ours: &ours, theirs: &theirs }, 7).unwrap();
        let wanted =
            format!("<<<<<<< ours\n左\n=======\n右\n>>>>>>> theirs\n{}{}", entry(1), entry(2));
        assert_eq!(merged, Merged { bytes: encoding.encode(&wanted).into(), conflict: true });
    }
}

#[test]
fn encodings_are_never_mixed_and_unknown_bytes_stay() {
    let (one, two) = (entry(1), entry(2));
    let theirs = Encoding::ShiftJis.encode(&two);
    assert!(merge(Sides { base: b"", ours: one.as_bytes(), theirs: &theirs }, 7).is_err());
    let with = |text: &str| [b"25 \xB0C\xFF\n", text.as_bytes()].concat();
    assert_eq!(clean(&with(""), &with(&two), &with(&one)), with(&(one + &two)));
}

/// Three homes append, and merge each other's work through a shared branch.
#[test]
fn any_series_of_merges_has_each_entry_once_and_in_time_order() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let encoding = [Encoding::Utf8, Encoding::ShiftJis, Encoding::Utf16Le][random.usize(..3)];
        let newline = ["\n", "\r\n"][random.usize(..2)];
        let bom = if encoding != Encoding::ShiftJis && random.bool() { "\u{FEFF}" } else { "" };
        let encode = |text: &str| encoding.encode(&text.replace('\n', newline)).into_owned();
        let mut wanted = format!("{bom}過去の報告\n");
        let mut trunk = encode(&wanted);
        let mut clones = [(); 3].map(|()| (trunk.clone(), trunk.clone(), 0));
        let steps = (0..20).map(|second| (second, random.usize(..3), random.u8(..4)));
        for (second, who, action) in steps.chain((0..3).map(|who| (0, who, 3))) {
            let (base, own, number) = &mut clones[who];
            if let Some(form) = [Form::Text, Form::Markdown, Form::Json].get(usize::from(action)) {
                *number += 1;
                let text = entry_in(*form, second, *number, &format!("表の修正 {who}"));
                own.extend(encode(&text));
                wanted += &text;
            } else {
                trunk = clean(base, own, &trunk);
                (*base, *own) = (trunk.clone(), trunk.clone());
            }
        }
        assert!(trunk == encode(&wanted), "seed {seed}: {:?}", encoding.decode(&trunk));
    }
}
