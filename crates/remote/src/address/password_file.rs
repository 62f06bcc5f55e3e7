//! libpq's password file, whose lines are `host:port:database:user:password`.

use std::path::Path;

/// The password for this login. As in libpq, a file that others can read is passed over.
pub(super) fn look_up(file: &Path, config: &postgres::Config) -> Option<String> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o077 != 0 {
        return None;
    }
    let (host, port, database) = super::place(config);
    let bytes = std::fs::read(file).ok()?;
    let text = tsuiki_core::Encoding::Utf8.decode(&bytes).ok()?;
    find(&text, [host, &port.to_string(), database, config.get_user().unwrap_or_default()])
}

fn find(text: &str, login: [&str; 4]) -> Option<String> {
    let matches = |fields: &Vec<String>| {
        fields.len() > 4 && fields.iter().zip(login).all(|(field, it)| field == "*" || field == it)
    };
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    Some(lines.map(fields).find(matches)?.swap_remove(4))
}

/// A backslash makes the next character plain text.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field) = (Vec::new(), String::new());
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match c {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(chars.next()),
            c => field.push(c),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_line_that_matches_counts() {
        let text = "#db:*:*:me:no\r\ndb:1:q:you:other\r\ndb:*:q:me:a\\:b\\\\\r\n*:*:*:me:any\r\n";
        assert_eq!(super::find(text, ["db", "1", "q", "me"]).unwrap(), "a:b\\");
        assert_eq!(super::find(text, ["db2", "1", "q", "me"]).unwrap(), "any");
        assert_eq!(super::find(text, ["db", "2", "q", "you"]), None);
    }
}
