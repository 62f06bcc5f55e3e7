//! Where there are no mounts.

use std::process::Command;

use camino::Utf8Path;

use super::{Plan, Unavailable};

/// There is never one.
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
