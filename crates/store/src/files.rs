//! What the store knows of report files: every version that each has had, as immutable bytes.
//!
//! Each destination has a *tape*, on which all the text that it and its rotated files ever had lies
//! end to end, in *pieces*: entries, and runs of other text. A *version* is a list of stretches of
//! that tape, as in an editor's piece table. So a changed line costs one line, and no version needs
//! another in order to be read.
//!
//! Whatever changes a file's state, its versions or its tape is for the holder of the destination's
//! lock.

mod agreement;
pub(crate) mod foreign;
pub(crate) mod intake;
pub(crate) mod moves;
mod own;
pub(crate) mod paths;
pub(crate) mod places;
pub(crate) mod repair;
pub(crate) mod spans;
pub(crate) mod state;
pub(crate) mod tape;
pub(crate) mod versions;
