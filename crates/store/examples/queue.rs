//! Uses the store alone, as a task queue that keeps reports: `queue tasks.db`.

use tsuiki_core::{Body, Outcome, Task};
use tsuiki_store::{LogFilter, Store, Submission};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("give a path for the store")?;
    let store = Store::open(path.as_ref())?;
    store.add_task(&Task::new(String::new(), "Fix the parser".into()))?;

    while let Some(task) = store.claim(None)? {
        let body =
            Body::new("The parser now accepts trailing commas.").map_err(|why| why.as_str())?;
        store.complete(&task.id, Outcome::Completed, Some(Submission::new(body, None)), None)?;
    }
    store.sync()?;

    for report in store.log(LogFilter::default())? {
        let report = report?;
        println!("{} {}: {}", report.at, report.task.id, store.body(report.id)?);
    }
    Ok(())
}
