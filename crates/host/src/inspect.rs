//! Looking at files, and saying what is wrong with them. Nothing here writes to one.

mod diagnosis;
mod lost_config;
mod verdict;

pub use diagnosis::{Change, Diagnosis};
pub(crate) use lost_config::lost_with_config;
pub use verdict::Verdict;
pub(crate) use verdict::{Detail, examine, glance};
