//! Days, months and clock times, in the shop's time zone.

use anyhow::{Context, Result};
use jiff::{
    ToSpan,
    civil::{Date, DateTime},
    tz::TimeZone,
};
use sika_core::{Timestamp, text, time::Window};
use sika_settings::Config;

/// One time zone's calendar.
#[derive(Clone)]
pub struct Calendar(TimeZone);

/// A date as `2026-10-05`, in a year that Sika can have payments in.
pub fn date(text: &str) -> Option<Date> {
    let text = text.trim();
    text.parse()
        .ok()
        .filter(|date: &Date| text.len() == "2026-10-05".len() && (1970..9000).contains(&date.year()))
}

impl Calendar {
    /// The calendar of settings that name no time zone.
    pub const UTC: Self = Self(TimeZone::UTC);

    /// That of `timezone`, or else of UTC.
    pub fn of(config: &Config) -> Result<Self> {
        let Some(name) = &config.timezone else { return Ok(Self::UTC) };
        let zone = TimeZone::get(name.trim()).ok().filter(|zone| !zone.is_unknown()).with_context(|| {
            format!("timezone: {} is not known; use a name such as \"Africa/Accra\"", text::quoted(name))
        })?;
        Ok(Self(zone))
    }

    /// The zone's name.
    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    fn local(&self, at: Timestamp) -> DateTime {
        self.0.to_datetime(instant(at))
    }

    /// The day on which `at` falls.
    pub fn date_of(&self, at: Timestamp) -> Date {
        self.local(at).date()
    }

    /// The day that it is by this machine's clock.
    pub fn today(&self) -> Date {
        self.date_of(Timestamp::from_millis(jiff::Timestamp::now().as_millisecond()))
    }

    /// When the clocks show `time`. A time that summer time skips moves forward, and one that it repeats is the first.
    pub fn when(&self, time: impl Into<DateTime>) -> Timestamp {
        self.0
            .to_timestamp(time.into())
            .map_or(Timestamp::MAX, |at| Timestamp::from_millis(at.as_millisecond()))
    }

    /// The days from `first` to `last`, both included.
    pub fn days(&self, first: Date, last: Date) -> Window {
        Window { from: self.when(first), to: self.when(last.saturating_add(1.day())) }
    }

    /// A time for people: `2026-10-05 09:30:21`.
    pub fn clock(&self, at: Timestamp) -> String {
        self.local(at).strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    /// A time for programs too: the local time with its offset, or in UTC with `Z`.
    pub fn stamp(&self, at: Timestamp) -> String {
        match self.0.to_offset(instant(at)) {
            offset if offset.is_zero() => at.to_string(),
            offset => format!("{:.3}", instant(at).display_with_offset(offset)),
        }
    }
}

fn instant(at: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(at.millis()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;
    use sika_core::time::HOUR;

    use super::*;

    fn calendar(name: &str) -> Result<Calendar> {
        Calendar::of(&sika_simulation::settings(|file, _| file["timezone"] = name.into()).config)
    }

    #[test]
    fn a_day_is_as_long_as_the_clocks_make_it() {
        for (zone, day, start, hours) in [
            ("Africa/Nairobi", date(2026, 12, 1), "2026-11-30T21:00:00Z", 24),
            ("Europe/London", date(2026, 10, 25), "2026-10-24T23:00:00Z", 25),
            // Egypt's summer time skips midnight itself.
            ("africa/cairo", date(2026, 4, 24), "2026-04-23T22:00:00Z", 23),
        ] {
            let window = calendar(zone).unwrap().days(day, day);
            assert_eq!(
                (window.from.to_the_second(), window.to.since(window.from)),
                (start.into(), HOUR * hours)
            );
        }
    }

    #[test]
    fn a_time_is_shown_as_the_shop_s_clock_has_it() {
        let (nairobi, at) =
            (calendar("Africa/Nairobi").unwrap(), "2026-11-30T21:30:00.400Z".parse().unwrap());
        assert_eq!(nairobi.clock(at), "2026-12-01 00:30:00");
        assert_eq!(nairobi.stamp(at), "2026-12-01T00:30:00.400+03:00");
        assert_eq!(calendar("Africa/Accra").unwrap().stamp(at), "2026-11-30T21:30:00.400Z");
    }

    #[test]
    fn an_unknown_zone_is_refused() {
        for name in ["Nairobi", "", "GMT+3", "Etc/Unknown"] {
            assert!(calendar(name).is_err_and(|error| error.to_string().starts_with("timezone: ")), "{name}");
        }
    }
}
