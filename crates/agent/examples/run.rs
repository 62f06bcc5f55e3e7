//! Runs a command as a task in a scratch home, and files its output: `run echo "Parser fixed."`.

use tsuiki_agent::{Run, run};
use tsuiki_host::Host;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let host = Host::open(Some(folder.path().try_into()?))?;
    let request = Run::new(std::env::args_os().skip(1));
    let ran = run(&host, &request, &mut std::io::sink(), |notice| eprintln!("{notice}"))?;
    if let Some(file) = ran.task.target {
        print!("{}", std::fs::read_to_string(file)?);
    }
    Ok(())
}
