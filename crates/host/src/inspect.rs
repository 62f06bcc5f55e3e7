//! Looking at files, and saying what is wrong with them. Nothing here writes to one.

mod diagnosis;
mod verdict;

pub use diagnosis::{Change, Diagnosis};
pub use verdict::Verdict;
pub(crate) use verdict::{Detail, examine, glance};
