//! How far one list has been read. The newest rows always come first, and older gaps as time allows.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sika_core::{
    Timestamp,
    ledger::PaymentRecord,
    time::{HOUR, Window},
};

use super::period::{Period, Periods};
use crate::provider::Pager;

/// A gap longer than this would hold up new payments, so it is read after them.
const LONGEST_RECENT: Duration = Duration::from_secs(2 * 3600);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ListProgress {
    /// Nothing older is adopted.
    pub floor: Timestamp,
    /// Of a payment that was made before this and is collected, format 1 has read the row. Reading it under the new
    /// rules could correct a balance, which an upgrade by itself must not do.
    #[serde(skip_serializing_if = "Option::is_none")]
    upgraded_at: Option<Timestamp>,
    /// Everything created before this has been read, or is in one of the periods.
    pub read_until: Timestamp,
    /// Where the next recent window can start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<String>,
    #[serde(skip_serializing_if = "Periods::is_empty")]
    pub periods: Periods,
    /// Format 2 kept what was left to read in three places. The next sweep moves it into the periods.
    #[serde(skip_serializing)]
    recent: Option<Period>,
    #[serde(skip_serializing)]
    older: Option<Period>,
    #[serde(skip_serializing)]
    backlog: Option<Window>,
    /// For each age at which rows are read again, how far that has got.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    read_again_until: Vec<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing_since: Option<Timestamp>,
}

impl From<Timestamp> for ListProgress {
    fn from(floor: Timestamp) -> Self {
        Self { floor, read_until: floor, ..Default::default() }
    }
}

/// Which rows of a list are recorded.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    floor: Timestamp,
    upgraded_at: Option<Timestamp>,
}

impl Scope {
    /// Whether a row that was made at `made_at` is recorded, for a payment that the ledger has as `known`.
    pub fn takes(self, made_at: Option<Timestamp>, known: Option<&PaymentRecord>) -> bool {
        let Some(made_at) = made_at else { return true };
        match known {
            None => made_at >= self.floor,
            Some(record) => !record.facts.was_collected() || Some(made_at) >= self.upgraded_at,
        }
    }
}

impl ListProgress {
    /// The list of payments as format 1 left it.
    pub fn upgraded(floor: Timestamp, read_until: Timestamp, now: Timestamp) -> Self {
        Self { read_until, upgraded_at: Some(now), ..floor.into() }
    }

    pub fn scope(&self) -> Scope {
        Scope { floor: self.floor, upgraded_at: self.upgraded_at }
    }

    pub fn move_floor(&mut self, floor: Timestamp, now: Timestamp) {
        self.read_until = self.read_until.min(now);
        self.periods.keep_within(Window::between(Some(floor), None));
        self.periods.push(Window { from: floor, to: self.floor.min(now) }.into());
        self.floor = floor;
    }

    /// Forgets all that it holds about times after `now`. The coming sweeps read those times as they pass.
    pub fn go_back_to(&mut self, now: Timestamp) {
        self.read_until = self.read_until.min(now);
        self.resume = None;
        self.periods.keep_within(Window::between(None, Some(now)));
        self.failing_since = self.failing_since.map(|since| since.min(now));
    }

    /// Has everything read again that was read at `from` or later. Rows are also read again at each of `ages`.
    pub fn doubt(&mut self, from: Timestamp, ages: &[Duration]) {
        if from < self.read_until {
            (self.read_until, self.resume) = (from.max(self.floor), None);
        }
        for (until, &age) in self.read_again_until.iter_mut().zip(ages) {
            *until = (*until).min(from - age);
        }
    }

    /// Moves what format 2 had left to read into the periods.
    pub fn upgrade(&mut self) {
        // Format 2 moved this only at the window's end.
        self.read_until =
            self.read_until.max(self.recent.as_ref().map(|recent| recent.window().to).unwrap_or_default());
        for period in [self.recent.take(), self.older.take(), self.backlog.take().map(Period::from)]
            .into_iter()
            .flatten()
        {
            self.periods.push(period);
        }
    }

    /// The window of the newest rows, up to `now`, if the list has had its `rest`.
    pub fn take_newest(&mut self, now: Timestamp, overlap: Duration, rest: Duration) -> Option<Period> {
        if self.floor >= now || self.read_until + rest >= now {
            return None;
        }
        let (mut from, mut resume) = (self.read_until, self.resume.take());
        if now.since(from) > LONGEST_RECENT {
            self.periods.push(Window { from: (from - overlap).max(self.floor), to: now - HOUR }.into());
            (from, resume) = (now - HOUR, None);
        }
        self.read_until = now;
        Some(Pager::new(Window { from: (from - overlap).max(self.floor), to: now }, resume).into())
    }

    /// Rows that have reached one of `ages` since they were last read. They gather for half that age, up to an hour.
    pub fn take_come_of_age(&mut self, now: Timestamp, ages: &[Duration]) -> Option<Window> {
        if self.read_again_until.len() != ages.len() {
            self.read_again_until = ages.iter().map(|&age| now - age).collect();
        }
        self.read_again_until.iter_mut().zip(ages).find_map(|(until, &age)| {
            let window = Window { from: self.floor.max(*until), to: now - age };
            let is_ready = window.to.since(window.from) >= (age / 2).min(HOUR);
            is_ready.then(|| {
                *until = window.to;
                window
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_hour_is_read_first_and_then_the_backlog_from_its_newest_end() {
        let at = |text: &str| text.parse::<Timestamp>().unwrap();
        let mut list = ListProgress::from(at("2026-08-20"));
        let recent = list.take_newest(at("2026-10-05T09:00:00Z"), Duration::ZERO, Duration::ZERO);
        let periods = recent.into_iter().chain(std::iter::from_fn(|| list.periods.take_next()));
        let windows: Vec<Window> = periods.map(|period| period.window()).collect();
        let expected = [
            ("2026-10-05T08:00:00Z", "2026-10-05T09:00:00Z"),
            ("2026-09-05T08:00:00Z", "2026-10-05T08:00:00Z"),
            ("2026-08-20T00:00:00Z", "2026-09-05T08:00:00Z"),
        ];
        assert_eq!(windows, expected.map(|(from, to)| Window { from: at(from), to: at(to) }));
    }

    #[test]
    fn a_window_that_format_2_left_half_read_goes_on_from_its_cursor() {
        let window = r#"{"from":"2026-10-05T08:55:00.000Z","to":"2026-10-05T09:01:00.000Z"}"#;
        let period = format!(r#"{{"window":{window},"cursor":"pi_9","pages":2}}"#);
        let gap = r#"{"from":"2026-10-01T00:00:00.000Z","to":"2026-10-02T00:00:00.000Z"}"#;
        let text =
            format!(r#"{{"read_until":"2026-10-05T09:00:00.000Z","recent":{period},"backlog":{gap}}}"#);
        let mut list: ListProgress = serde_json::from_str(&text).unwrap();
        list.upgrade();
        assert_eq!(
            sika_core::json::to_string(&list.periods),
            format!(r#"[{period},{{"window":{gap},"cursor":null,"pages":0}}]"#)
        );
        assert_eq!(list.read_until.to_the_second(), "2026-10-05T09:01:00Z");
    }
}
