//! Chooses a destination and renders an entry for it, with no I/O.

use tsuiki_core::{
    Allowlist, Body, Destinations, Edges, Encoding, Entry, Header, Outcome, PathRules, ReportId,
    Task, Timestamp,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let allowlist = Allowlist::with_rules(PathRules::Windows, [r"C:\reports\session-1.txt"])?;
    let mut destinations = Destinations::new(allowlist);
    destinations.add_session("session-1", "c:/reports/session-1.txt")?;
    println!("session-1 reports to {}", destinations.resolve(None, Some("session-1"))?);
    if let Err(refusal) = destinations.resolve(Some(r"C:\Reports\session-1.txt"), None) {
        println!("{refusal}");
    }

    let task = Task::new("t-42".into(), "Fix the parser".into());
    let now = Timestamp::from(std::time::SystemTime::now());
    let header = Header::new(now, ReportId(1), &task, Outcome::Completed);
    let body = Body::new("The parser now accepts trailing commas.").map_err(|why| why.as_str())?;
    let entry = Entry::new(header, body, Edges::default().style(Encoding::Utf8, None));
    print!("{}", str::from_utf8(entry.bytes())?);
    Ok(())
}
