//! The request to run a relay.

use super::setters;

/// How [`Host::relay`](crate::Host::relay) starts.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Relay {
    /// Take the files and sessions of this allowlist from other relays that have them. A report
    /// that such a relay had appended without sending its receipt may be appended again.
    pub take_over: bool,
}

setters!(Relay: take_over as bool);
