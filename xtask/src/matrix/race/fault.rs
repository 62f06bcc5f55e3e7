//! The faults of the cells with real processes.

use std::time::Duration;

use fastrand::Rng;
use tsuiki_tests::faults::{DELIVER, ROTATE};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::matrix) enum Fault {
    None,
    RandomKills,
    RareKills,
    StepKills,
    ShortWrites,
    /// Injected, at chosen writes and commits.
    NoSpace,
    /// A small file system that really fills up, again and again.
    FullDisk,
    FailedIo,
    PausedHolder,
    Overwrites,
    KilledRestores,
    KilledAccepts,
    /// By an operator, and by the writers at a size.
    Rotations,
    KilledRotations,
}

impl Fault {
    pub(in crate::matrix) fn kills(self) -> bool {
        matches!(
            self,
            Self::RandomKills
                | Self::RareKills
                | Self::StepKills
                | Self::KilledRestores
                | Self::KilledAccepts
                | Self::KilledRotations
        )
    }

    pub(super) fn rotates(self) -> bool {
        matches!(self, Self::Rotations | Self::KilledRotations)
    }

    /// Whether every report must be saved at the first attempt, with no debris.
    pub(super) fn is_harmless(self) -> bool {
        matches!(self, Self::None | Self::Rotations)
    }

    /// The command that ends the damage that it does.
    pub(super) fn remedy(self) -> Option<&'static str> {
        match self {
            Self::FailedIo | Self::Overwrites | Self::KilledRestores => Some("restore"),
            Self::KilledAccepts => Some("accept"),
            _ => None,
        }
    }

    /// Chooses what happens to one attempt to send a report.
    pub(super) fn for_attempt(self, random: &mut Rng) -> AttemptFaults {
        let (nth, bytes) = (random.u8(1..4), random.usize(1..200));
        let spec = match self {
            _ if random.u8(..3) == 0 => String::new(),
            // Long-lived workers must live to meet in each other's inboxes.
            Self::RareKills if random.u8(..8) > 0 => String::new(),
            Self::RandomKills | Self::RareKills => {
                let scale = 1 << random.u8(9..16);
                return AttemptFaults {
                    kill_after: Some(Duration::from_micros(random.u64(..scale))),
                    ..AttemptFaults::default()
                };
            }
            Self::StepKills | Self::KilledRestores | Self::KilledAccepts if random.bool() => {
                format!("{}=kill", DELIVER[random.usize(..DELIVER.len())])
            }
            Self::KilledRotations if random.bool() => {
                let steps = [&DELIVER[..], &ROTATE].concat();
                format!("{}=kill", steps[random.usize(..steps.len())])
            }
            Self::StepKills | Self::KilledRotations if random.bool() => {
                format!("write#1={bytes},write#2=kill")
            }
            Self::StepKills => format!("commit#{nth}=kill"),
            Self::ShortWrites => format!("write#1={bytes},write#2={nth}"),
            Self::NoSpace if random.bool() => format!("write#1={bytes},write#2=full"),
            Self::NoSpace => format!("commit#{nth}=full,commit#{}=full", nth + 1),
            Self::FailedIo => {
                ["write=fail", "sync=fail", "sync-store=fail", "commit#2=fail", "commit#3=fail"]
                    [random.usize(..5)]
                .into()
            }
            _ => String::new(),
        };
        AttemptFaults { spec, kill_after: None }
    }
}

/// The faults of one attempt to send a report.
#[derive(Default)]
pub(super) struct AttemptFaults {
    /// The value of `TSUIKI_FAULT`.
    pub(super) spec: String,
    pub(super) kill_after: Option<Duration>,
}
