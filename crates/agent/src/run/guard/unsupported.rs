//! The stand-in for systems other than Linux, where there are no read-only mounts.

use std::process::Command;

use camino::Utf8Path;

use super::{Plan, Unavailable};

/// A type with no values, since [`Mounts::new`] always fails.
pub(in crate::run) enum Mounts {}

impl Mounts {
    pub(super) fn new(_: &Plan) -> Result<Self, Unavailable> {
        Err(Unavailable::new("that takes Linux", "run it there"))
    }

    pub(in crate::run) fn apply_to(&self, _: &mut Command) {
        match *self {}
    }

    pub(super) fn protects(&self, _: &Utf8Path) -> bool {
        match *self {}
    }

    pub(super) fn breaks_sandboxes(&self) -> bool {
        match *self {}
    }
}
