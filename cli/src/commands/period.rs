//! The options by which a command is given a day, a month or a range of time.

use anyhow::{Context, Result, ensure};
use jiff::{
    ToSpan,
    civil::{Date, DateTime},
};
use sika_core::{Timestamp, time::Window};
use sika_views::calendar::{Calendar, date};

/// A stretch of time. Its days are those of the settings' `timezone`.
#[derive(clap::Args)]
pub struct Period {
    /// One day: 2026-10-05, today or yesterday
    #[arg(long, value_parser = day, conflicts_with_all = ["month", "from", "to"])]
    date: Option<Day>,
    /// One month: 2026-10
    #[arg(long, value_parser = month, conflicts_with_all = ["from", "to"])]
    month: Option<Date>,
    /// From this day or time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    from: Option<Moment>,
    /// Up to but not including this day or time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    to: Option<Moment>,
}

#[derive(Clone, Copy)]
pub enum Day {
    Of(Date),
    DaysAgo(i8),
}

#[derive(Clone, Copy)]
pub enum Moment {
    StartOf(Day),
    OnTheClock(DateTime),
    /// A time that came with its offset.
    Exactly(Timestamp),
}

fn day(text: &str) -> Result<Day, &'static str> {
    match text.trim().to_lowercase().as_str() {
        "today" => Ok(Day::DaysAgo(0)),
        "yesterday" => Ok(Day::DaysAgo(1)),
        text => date(text).map(Day::Of).ok_or("write a date like 2026-10-05, or today or yesterday"),
    }
}

fn month(text: &str) -> Result<Date, &'static str> {
    date(&format!("{}-01", text.trim())).ok_or("write a month like 2026-10")
}

pub fn moment(text: &str) -> Result<Moment, &'static str> {
    if let Ok(day) = day(text) {
        return Ok(Moment::StartOf(day));
    }
    if let Ok(at) = text.trim().parse::<jiff::Timestamp>() {
        return Ok(Moment::Exactly(Timestamp::from_millis(at.as_millisecond())));
    }
    text.trim().parse().map(Moment::OnTheClock).map_err(|_| "write 2026-10-05, or 2026-10-05T09:30")
}

impl Day {
    fn date(self, calendar: &Calendar) -> Date {
        match self {
            Self::Of(date) => date,
            Self::DaysAgo(count) => calendar.today().saturating_sub(count.days()),
        }
    }
}

impl Moment {
    pub fn at(self, calendar: &Calendar) -> Timestamp {
        match self {
            Self::StartOf(day) => calendar.when(day.date(calendar)),
            Self::OnTheClock(time) => calendar.when(time),
            Self::Exactly(at) => at,
        }
    }
}

impl Period {
    /// The stretch, if one was given. Either end may be open.
    pub fn window(&self, calendar: &Calendar) -> Result<Option<Window>> {
        if let Some(date) = self.date.map(|day| day.date(calendar)) {
            return Ok(Some(calendar.days(date, date)));
        }
        if let Some(first) = self.month {
            return Ok(Some(calendar.days(first, first.last_of_month())));
        }
        let window =
            Window::between(self.from.map(|from| from.at(calendar)), self.to.map(|to| to.at(calendar)));
        ensure!(window.from < window.to, "--from must be before --to; for one whole day, use --date");
        Ok((self.from.is_some() || self.to.is_some()).then_some(window))
    }

    /// The stretch, which must have both ends.
    pub fn closed_window(&self, calendar: &Calendar) -> Result<Window> {
        let window = self.window(calendar)?.filter(|_| self.from.is_some() == self.to.is_some());
        window.context("say which days: --date DAY, --month 2026-10, or both --from and --to")
    }
}
