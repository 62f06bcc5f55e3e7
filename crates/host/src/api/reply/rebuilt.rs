//! The reply to `rebuild`.

use camino::Utf8PathBuf;
use serde::Serialize;

use super::Flushed;

/// What `rebuild` did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Rebuilt {
    /// Whether every allowed file could be read. If not, the warnings say why.
    pub ok: bool,
    /// How many reports were read back from the files.
    pub recovered: u64,
    /// Where the old store is, if it was broken.
    pub broken_store: Option<Utf8PathBuf>,
    /// The delivery that followed. In JSON its fields stand beside the others.
    #[serde(flatten)]
    pub delivery: Flushed,
}
