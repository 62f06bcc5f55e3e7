//! A whole orchestrator, with four workers on one handle: `orchestrate HOME`.

use tsuiki_host::Host;
use tsuiki_host::request::{AddTask, Claim, Complete};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = std::env::args().nth(1).ok_or("give a folder for the home")?;
    let host = Host::open(Some(home.as_ref()))?;
    for title in ["Fix the parser", "Update the docs"] {
        host.add_task(&AddTask::new(title))?;
    }
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..4).map(|_| scope.spawn(|| work(&host))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;
    Ok(())
}

fn work(host: &Host) -> tsuiki_host::Result<()> {
    while let Some(task) = host.claim(&Claim::default())?.task {
        let answer = format!("Done: {}", task.title); // Run the agent here.
        let done = host.complete(&Complete::new(&task.id).summary(answer))?;
        // Saved or held, the task is completed and is not dispatched again.
        if let Some(report) = done.report {
            println!("{}: {} for {}", task.id, report.state, report.target.unwrap_or_default());
        }
    }
    Ok(())
}
