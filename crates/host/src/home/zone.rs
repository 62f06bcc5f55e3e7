//! The time zone in which a file shows its times.

use std::str::FromStr;

use jiff::tz::TimeZone;
use tsuiki_core::Timestamp;

const LOCAL: &str = "local";

/// A zone of the IANA database, such as `Asia/Tokyo`, or `local` for that of the machine.
///
/// The database is built in, so a name works on a machine that has none.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(String);

/// A name that is no [`Zone`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a time zone; use local, UTC, or an IANA name such as Asia/Tokyo or America/New_York"
)]
pub struct UnknownZone(String);

impl Zone {
    /// Its name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// How many seconds its clocks are ahead of UTC at a moment.
    pub(crate) fn offset_at(&self, at: Timestamp) -> i32 {
        let zone = match self.as_str() {
            LOCAL => TimeZone::system(),
            name => TimeZone::get(name).unwrap_or(TimeZone::UTC),
        };
        zone.to_offset(jiff::Timestamp::from_second(at.unix()).unwrap_or_default()).seconds()
    }
}

/// `at` by the machine's clock, as in `2026-12-25 09:30`. Times are shown to a person in this form.
pub(crate) fn local_time(at: Timestamp) -> String {
    in_local_zone(at).strftime("%Y-%m-%d %H:%M").to_string()
}

pub(crate) fn in_local_zone(at: Timestamp) -> jiff::ZonedDateTime {
    jiff::Timestamp::from_second(at.unix())
        .unwrap_or_default()
        .to_zoned_datetime(TimeZone::system())
}

impl FromStr for Zone {
    type Err = UnknownZone;

    fn from_str(name: &str) -> Result<Self, UnknownZone> {
        if name.eq_ignore_ascii_case(LOCAL) {
            return Ok(Self(LOCAL.into()));
        }
        match TimeZone::get(name).ok().as_ref().and_then(TimeZone::iana_name) {
            Some(name) => Ok(Self(name.into())),
            None => Err(UnknownZone(name.chars().take(64).collect())),
        }
    }
}

impl TryFrom<String> for Zone {
    type Error = UnknownZone;

    fn try_from(name: String) -> Result<Self, UnknownZone> {
        name.parse()
    }
}
