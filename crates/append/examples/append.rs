//! Appends a line to a file, with no database: `append /absolute/path.txt "some text"`.

use tsuiki_append::{Allowlist, append};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [path, text] = &args[..] else { return Err("give an absolute path and some text".into()) };

    // A real program takes its allowlist from its own config, never from the request.
    let allowed = Allowlist::new([path])?.check(path)?;
    let place = append(&allowed, format!("{text}\n").as_bytes())?;
    println!("synced and read back at bytes {place:?} of {allowed}");
    Ok(())
}
