//! Instants, in UTC and to the millisecond.

use std::{fmt, ops, str::FromStr, time::Duration};

use jiff::{civil, fmt::temporal::DateTimePrinter, tz::TimeZone};
use serde::{Deserialize, Serialize};

/// One second.
pub const SECOND: Duration = Duration::from_secs(1);
/// One minute.
pub const MINUTE: Duration = Duration::from_secs(60);
/// One hour.
pub const HOUR: Duration = Duration::from_secs(3600);
/// One day.
pub const DAY: Duration = Duration::from_secs(86_400);

/// So many days.
pub const fn days(count: u64) -> Duration {
    Duration::from_secs(count * 86_400)
}

/// An instant. It is written as `2026-10-05T09:30:00.400Z`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Timestamp(i64);

/// Text that is neither a date nor a time.
#[derive(Debug, thiserror::Error)]
#[error("not a UTC date or time; write 2026-10-05 or 2026-10-05T09:30:00Z")]
pub struct InvalidTime;

impl Timestamp {
    /// The start of 1970.
    pub const MIN: Self = Self(0);
    /// The start of the year 9999.
    pub const MAX: Self = Self(253_370_764_800_000);

    /// From milliseconds since 1970, held between [`Self::MIN`] and [`Self::MAX`].
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::MIN.0, Self::MAX.0))
    }

    /// From seconds since 1970.
    pub fn from_seconds(seconds: i64) -> Self {
        Self::from_millis(seconds.saturating_mul(1000))
    }

    /// Milliseconds since 1970.
    pub fn millis(self) -> i64 {
        self.0
    }

    /// Whole seconds since 1970.
    pub fn seconds(self) -> i64 {
        self.0 / 1000
    }

    /// The time since `earlier`, or zero if that is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }

    /// Whether this is later than `now` by more than two clocks can differ.
    pub fn is_in_future(self, now: Self) -> bool {
        self > now + MINUTE * 15
    }

    /// Whether this, which one of Sika's own functions read from its clock, is later than `now` by more than their
    /// clocks differ. One of the two clocks is then wrong.
    pub fn is_ahead_of(self, now: Self) -> bool {
        self > now + SECOND * 10
    }

    /// The midnight that began this UTC day.
    pub fn start_of_day(self) -> Self {
        Self(self.0 - self.0 % 86_400_000)
    }

    /// The UTC date, as `2026-10-05`.
    pub fn date(self) -> String {
        self.print(0)[..10].to_owned()
    }

    /// As `2026-10-05T09:30:00Z`.
    pub fn to_the_second(self) -> String {
        self.print(0)
    }

    fn print(self, decimals: u8) -> String {
        let instant = jiff::Timestamp::from_millisecond(self.0).unwrap_or_default();
        DateTimePrinter::new().precision(Some(decimals)).timestamp_to_string(&instant)
    }
}

impl FromStr for Timestamp {
    type Err = InvalidTime;

    /// Reads ISO 8601. A date alone is its midnight, and a time without an offset is UTC.
    fn from_str(text: &str) -> Result<Self, InvalidTime> {
        let text = text.trim();
        text.parse::<jiff::Timestamp>()
            .or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>()?))
            .map(|instant| Self::from_millis(instant.as_millisecond()))
            .map_err(|_| InvalidTime)
    }
}

impl TryFrom<String> for Timestamp {
    type Error = InvalidTime;

    fn try_from(text: String) -> Result<Self, InvalidTime> {
        text.parse()
    }
}

impl From<Timestamp> for String {
    fn from(instant: Timestamp) -> Self {
        instant.print(3)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.print(3))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn millis_of(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

impl ops::Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_add(millis_of(duration)))
    }
}

impl ops::Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_sub(millis_of(duration)))
    }
}

/// A half-open range of time: `from` is inside it and `to` is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// The first instant.
    pub from: Timestamp,
    /// The first instant after the end.
    pub to: Timestamp,
}

impl Default for Window {
    fn default() -> Self {
        Self::ALWAYS
    }
}

impl Window {
    /// All of time.
    pub const ALWAYS: Self = Self { from: Timestamp::MIN, to: Timestamp::MAX };

    /// The range between two ends, either of which may be open.
    pub fn between(from: Option<Timestamp>, to: Option<Timestamp>) -> Self {
        Self { from: from.unwrap_or(Timestamp::MIN), to: to.unwrap_or(Timestamp::MAX) }
    }

    /// The UTC day that holds `instant`.
    pub fn day_of(instant: Timestamp) -> Self {
        let from = instant.start_of_day();
        Self { from, to: from + DAY }
    }

    /// Whether `instant` is inside.
    pub fn contains(self, instant: Timestamp) -> bool {
        (self.from..self.to).contains(&instant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_providers_and_people_write_them() {
        for (text, expected) in [
            ("2026-10-05T09:30:21Z", "2026-10-05T09:30:21.000Z"),
            ("2026-10-05T09:30:21.1234567Z", "2026-10-05T09:30:21.123Z"),
            ("2026-10-05 10:30:21.5+01:00", "2026-10-05T09:30:21.500Z"),
            ("2026-10-05T09:30:21", "2026-10-05T09:30:21.000Z"),
            (" 2026-10-05 ", "2026-10-05T00:00:00.000Z"),
        ] {
            assert_eq!(text.parse::<Timestamp>().unwrap().to_string(), expected);
        }
        assert!("05/10/2026".parse::<Timestamp>().is_err());
    }
}
