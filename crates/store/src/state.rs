//! Where a ledger stands, and how that changes.

use tsuiki_core::Reason;

/// What is known of a file, beside its bytes.
///
/// Trouble can strike while a file is being adopted. Its `adopting` then says that the adoption
/// goes on once the trouble has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum LedgerState {
    /// The file has not been read to its end yet.
    Adopting,
    /// The file matched its history when it was last looked at.
    Sound,
    /// It did not. It is sound again as soon as it does.
    #[non_exhaustive]
    Damaged {
        /// What was wrong.
        reason: Reason,
        /// The adoption is unfinished.
        adopting: bool,
    },
    /// A sync failed, so some bytes may not be on the disk, however they read.
    #[non_exhaustive]
    Unsynced {
        /// What was last wrong.
        reason: Reason,
        /// The first byte in doubt.
        from: u64,
        /// The adoption is unfinished.
        adopting: bool,
    },
    /// A restore has begun and not ended.
    #[non_exhaustive]
    Restoring {
        /// What was last wrong, if anything was.
        reason: Option<Reason>,
        /// The first byte that a failed sync left in doubt.
        unsynced_from: Option<u64>,
        /// The adoption is unfinished.
        adopting: bool,
    },
}

impl LedgerState {
    /// Whether the file has yet to be read to its end.
    pub fn is_adopting(self) -> bool {
        match self {
            Self::Adopting => true,
            Self::Sound => false,
            Self::Damaged { adopting, .. }
            | Self::Unsynced { adopting, .. }
            | Self::Restoring { adopting, .. } => adopting,
        }
    }

    /// Whether a restore has begun and not ended.
    pub fn is_restoring(self) -> bool {
        matches!(self, Self::Restoring { .. })
    }

    /// Whether only a restore makes the file sound, even if it compares equal.
    pub fn needs_restore(self) -> bool {
        matches!(self, Self::Unsynced { .. } | Self::Restoring { .. })
    }

    /// What was wrong with the file when it was last looked at.
    pub fn damage(self) -> Option<Reason> {
        match self {
            Self::Adopting | Self::Sound => None,
            Self::Damaged { reason, .. } | Self::Unsynced { reason, .. } => Some(reason),
            Self::Restoring { reason, .. } => reason,
        }
    }

    /// The first byte that a failed sync left in doubt.
    pub fn unsynced_from(self) -> Option<u64> {
        match self {
            Self::Unsynced { from, .. } => Some(from),
            Self::Restoring { unsynced_from, .. } => unsynced_from,
            _ => None,
        }
    }

    /// The state once the file is found damaged.
    #[doc(hidden)]
    #[must_use]
    pub fn damaged(self, reason: Reason) -> Self {
        match self.unsynced_from() {
            Some(from) => self.sync_failed(reason, from),
            None if self.is_restoring() => Self::Restoring {
                reason: Some(reason),
                unsynced_from: None,
                adopting: self.is_adopting(),
            },
            None => Self::Damaged { reason, adopting: self.is_adopting() },
        }
    }

    /// The state once a sync has failed for the bytes that start at `from`.
    #[doc(hidden)]
    #[must_use]
    pub fn sync_failed(self, reason: Reason, from: u64) -> Self {
        let from = self.unsynced_from().map_or(from, |earlier| earlier.min(from));
        let adopting = self.is_adopting();
        if self.is_restoring() {
            Self::Restoring { reason: Some(reason), unsynced_from: Some(from), adopting }
        } else {
            Self::Unsynced { reason, from, adopting }
        }
    }

    /// The state once a restore begins. Another ledger of the file may know of unsynced bytes too.
    #[doc(hidden)]
    #[must_use]
    pub fn restoring(self, also_unsynced_from: Option<u64>) -> Self {
        let unsynced_from = self.unsynced_from().into_iter().chain(also_unsynced_from).min();
        Self::Restoring { reason: self.damage(), unsynced_from, adopting: self.is_adopting() }
    }

    /// The state once all trouble has ended.
    #[doc(hidden)]
    #[must_use]
    pub fn cleared(self) -> Self {
        if self.is_adopting() { Self::Adopting } else { Self::Sound }
    }
}
