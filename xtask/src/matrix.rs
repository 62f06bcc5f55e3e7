//! Writers against faults, in numbered cells. `docs/testing.md` says what that shows.

mod check;
mod disk;
mod machine;
mod power;
mod race;
mod writer;

use std::ops::AddAssign;
use std::time::{Instant, SystemTime};

use anyhow::{Result, ensure};
use power::Trouble;
use race::{Fault, Race};
use writer::Kind;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only these cells
    #[arg(long, value_delimiter = ',')]
    cell: Vec<usize>,
    /// The seed [default: from the clock]
    #[arg(long)]
    seed: Option<u64>,
    /// Simulated schedules for each power-loss cell
    #[arg(long, default_value_t = 400)]
    schedules: u64,
    /// Runs of each cell with real kills
    #[arg(long, default_value_t = 1)]
    rounds: u64,
    /// The small disk that this process was started on
    #[arg(long, hide = true)]
    disk: Option<String>,
}

enum Cell {
    Real(Race),
    Simulated(Trouble),
}

fn cells() -> Vec<Cell> {
    use Fault::*;
    use Kind::*;
    const KIB: usize = 1 << 10;
    const MIB: usize = 1 << 20;
    let races: [(&[Kind], _, _, _, _, _); _] = [
        // writers, how many, files, reports, largest body, fault
        (&[Thread], 1, 1, 60, KIB, None),
        (&[Thread], 8, 1, 24, 4 * MIB, None),
        (&[Thread], 64, 4, 640, KIB, None),
        (&[Cli], 1, 1, 8, 4 * MIB, None),
        (&[Cli], 8, 3, 160, 64 * KIB, None),
        (&[Cli], 64, 1, 256, KIB, None),
        (&[Append], 1, 1, 8, 4 * MIB, None),
        (&[Append], 8, 3, 160, 64 * KIB, None),
        (&[Append], 64, 1, 256, KIB, None),
        (&[Cli, Outside], 2, 1, 100, KIB, None),
        (&[Thread, Cli, Append, Outside], 8, 2, 240, 64 * KIB, None),
        (&[Thread, Outside], 64, 1, 640, KIB, None),
        (&[Cli], 1, 1, 40, MIB, RandomKills),
        (&[Cli], 8, 2, 160, 64 * KIB, RandomKills),
        (&[Cli], 64, 1, 128, KIB, RandomKills),
        (&[Cli], 1, 1, 60, KIB, StepKills),
        (&[Cli, Cli, Cli, Outside], 8, 1, 160, 64 * KIB, StepKills),
        (&[Cli], 8, 1, 100, 64 * KIB, ShortWrites),
        (&[Cli, Outside], 8, 1, 160, KIB, ShortWrites),
        (&[Cli], 8, 2, 120, 64 * KIB, NoSpace),
        (&[Cli, Thread], 8, 1, 160, 64 * KIB, FullDisk),
        (&[Cli], 8, 2, 120, KIB, FailedIo),
        (&[Cli, Thread], 8, 1, 40, KIB, PausedHolder),
        (&[Cli, Thread], 8, 2, 240, KIB, Overwrites),
        (&[Cli], 8, 1, 160, KIB, KilledRestores),
        (&[Cli], 8, 1, 160, KIB, KilledAccepts),
        (&[C, Node, Python, Cli], 8, 1, 400, 64 * KIB, None),
        (&[C, Node, Python, Cli], 8, 1, 400, 64 * KIB, RareKills),
        (&[C], 16, 2, 1600, KIB, RareKills),
    ];
    let races = races.map(|(kinds, writers, files, reports, largest, fault)| {
        Cell::Real(Race { kinds, writers, files, reports, largest, fault })
    });
    let simulated = [Trouble::PowerOnly, Trouble::Kills, Trouble::IoErrors, Trouble::Damage];
    races.into_iter().chain(simulated.map(Cell::Simulated)).collect()
}

#[derive(Default, Clone, Copy)]
struct Tally {
    reports: u64,
    kills: u64,
    schedules: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.reports += more.reports;
        self.kills += more.kills;
        self.schedules += more.schedules;
    }
}

/// What went wrong, and the seed that leads there.
struct Failure(u64, anyhow::Error);

pub(crate) fn run(options: &Options) -> Result<()> {
    let seed = options.seed.unwrap_or(SystemTime::UNIX_EPOCH.elapsed()?.as_secs());
    let cells: Vec<_> = (1..)
        .zip(cells())
        .filter(|(n, _)| options.cell.is_empty() || options.cell.contains(n))
        .collect();
    ensure!(!cells.is_empty(), "there is no such cell");
    if let (Some(disk), [(_, Cell::Real(race))]) = (&options.disk, &cells[..]) {
        return race.run(seed, disk.as_ref()).map(drop);
    }
    writer::build(
        cells
            .iter()
            .any(|(_, cell)| matches!(cell, Cell::Real(race) if race.kinds.contains(&Kind::C))),
    )?;

    println!(
        "seed {seed}\ncell  {:74} {:>7} {:>6} {:>7}  result",
        "writers and faults", "reports", "kills", "time"
    );
    let (mut total, mut failed, began) = (Tally::default(), 0, Instant::now());
    for (number, cell) in cells {
        let (mut tally, start) = (Tally::default(), Instant::now());
        let (name, result) = match cell {
            Cell::Real(race) => {
                let rounds = if race.fault.kills() { options.rounds } else { 1 };
                let result = (seed..seed + rounds).try_for_each(|seed| {
                    race.run_as_cell(number, seed)
                        .map(|more| tally += more)
                        .map_err(|error| Failure(seed, error))
                });
                (race.to_string(), result)
            }
            Cell::Simulated(trouble) => {
                let result = power::run(trouble, seed..seed + options.schedules);
                (
                    format!("{} schedules of power loss, {trouble:?}", options.schedules),
                    result.map(|more| tally += more),
                )
            }
        };
        let (Tally { reports, kills, .. }, seconds) = (tally, start.elapsed().as_secs_f32());
        println!(
            "{number:4}  {name:74} {reports:7} {kills:6} {seconds:6.1}s  {}",
            if result.is_ok() { "ok" } else { "FAILED" }
        );
        if let Err(Failure(seed, error)) = result {
            println!(
                "      {error:#}\n      repeat: cargo xtask matrix --cell {number} --seed {seed}"
            );
            failed += 1;
        }
        total += tally;
    }
    ensure!(failed == 0, "{failed} cells failed");
    let (Tally { reports, kills, schedules }, seconds) = (total, began.elapsed().as_secs());
    println!(
        "{reports} reports, {kills} real kills, {schedules} simulated schedules in {seconds} s: 0 lost, 0 doubled, 0 false alarms"
    );
    Ok(())
}
