//! Times as people type them.

use std::str::FromStr;
use std::time::SystemTime;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use tsuiki_core::{Period, Timestamp};

use crate::home::zone::{in_local_zone, local_time};

/// A day (`2026-12-25`), a time on it (`2026-12-25 09:30`), or a time ago (`2h`). Without an
/// offset, as RFC 3339 has it, days and times are those of the local zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Moment(Written);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Written {
    Exact(Timestamp),
    Day(Date),
    Local(DateTime),
    Ago(Period),
}

/// Some text is no [`Moment`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected a time such as today, yesterday, 2026-12-25, \"2026-12-25 09:30\" or 2026-12-25T09:30:00+09:00, or a time ago such as 2h or 7d"
)]
#[non_exhaustive]
pub struct MomentError;

impl Moment {
    /// The local day on which `time` falls.
    pub fn day_of(time: Timestamp) -> Self {
        Self(Written::Day(in_local_zone(time).date()))
    }

    /// Its first minute by the local clock, as in `2026-12-25 09:30`.
    pub fn local_time(self) -> String {
        local_time(self.start())
    }

    /// Its first second.
    pub fn start(self) -> Timestamp {
        match self.0 {
            Written::Exact(time) => time,
            Written::Day(day) => local(day.into()),
            Written::Local(time) => local(time),
            Written::Ago(period) => {
                Timestamp::from_unix(Timestamp::from(SystemTime::now()).unix() - period.seconds())
            }
        }
    }

    /// Its last second, which for a day is the one before the next day's first.
    pub fn end(self) -> Timestamp {
        match self.0 {
            Written::Day(day) => {
                Timestamp::from_unix(local(day.tomorrow().unwrap_or(day).into()).unix() - 1)
            }
            _ => self.start(),
        }
    }
}

fn today() -> Date {
    in_local_zone(SystemTime::now().into()).date()
}

fn local(time: DateTime) -> Timestamp {
    // Only the first and last days of the years -9999 to 9999 are out of range.
    let limit = if time.year() < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
    let exact = TimeZone::system().to_timestamp(time).unwrap_or(limit);
    Timestamp::from_unix(exact.as_second())
}

impl FromStr for Moment {
    type Err = MomentError;

    fn from_str(text: &str) -> Result<Self, MomentError> {
        // Dates are often written 2026/12/25.
        let text = text.trim().replace('/', "-");
        let written = if text.eq_ignore_ascii_case("today") {
            Written::Day(today())
        } else if text.eq_ignore_ascii_case("yesterday") {
            Written::Day(today().yesterday().map_err(|_| MomentError)?)
        } else if let Ok(exact) = text.parse::<jiff::Timestamp>() {
            Written::Exact(Timestamp::from_unix(exact.as_second()))
        } else if let Ok(time) = text.parse::<DateTime>() {
            if text.contains(['T', 't', ' ']) {
                Written::Local(time)
            } else {
                Written::Day(time.date())
            }
        } else if text.ends_with(char::is_alphabetic) {
            // Without a unit, 2026 and 09:30 would pass for lengths of time.
            Written::Ago(text.parse().map_err(|_| MomentError)?)
        } else {
            return Err(MomentError);
        };
        Ok(Self(written))
    }
}

impl TryFrom<String> for Moment {
    type Error = MomentError;

    fn try_from(text: String) -> Result<Self, MomentError> {
        text.parse()
    }
}

impl From<Timestamp> for Moment {
    fn from(time: Timestamp) -> Self {
        Self(Written::Exact(time))
    }
}

/// That long ago.
impl From<Period> for Moment {
    fn from(period: Period) -> Self {
        Self(Written::Ago(period))
    }
}
