//! How far one list has been read. The newest rows always come first, and older gaps as time allows.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sika_core::{
    Timestamp,
    ledger::Record,
    time::{HOUR, Window, days},
};

use super::period::{Period, SetAside, covering};
use crate::pager::Pager;

/// A gap longer than this would hold up new payments, so it is read after them.
const LONGEST_RECENT: Duration = Duration::from_secs(2 * 3600);
const BACKLOG_AT_ONCE: Duration = days(30);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ListProgress {
    /// Nothing older is adopted.
    pub floor: Timestamp,
    /// Of a payment that was made before this and is collected, format 1 has read the row. Reading it under the new
    /// rules could correct a balance, which an upgrade by itself must not do.
    #[serde(skip_serializing_if = "Option::is_none")]
    upgraded_at: Option<Timestamp>,
    /// Everything created before this has been read, or is in one of the periods below.
    pub read_until: Timestamp,
    /// What was read from this time on may have been read by a fast clock, so the next sweep reads it again.
    #[serde(skip_serializing_if = "Option::is_none")]
    doubted_from: Option<Timestamp>,
    /// Where the next recent window can start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<String>,
    /// The recent window, if it has pages left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recent: Option<Period>,
    /// The part of the backlog that is being read, or rows that are being read again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub older: Option<Period>,
    /// The rest of the backlog.
    #[serde(skip_serializing_if = "Option::is_none")]
    backlog: Option<Window>,
    #[serde(skip_serializing_if = "SetAside::is_empty")]
    pub set_aside: SetAside,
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
    pub fn takes(self, made_at: Option<Timestamp>, known: Option<&Record>) -> bool {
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
        self.add_to_backlog(Window { from: floor, to: self.floor.min(now) });
        self.floor = floor;
    }

    /// Forgets all that it holds about times after `now`. The coming sweeps read those times as they pass.
    pub fn go_back_to(&mut self, now: Timestamp) {
        self.read_until = self.read_until.min(now);
        self.resume = None;
        self.recent = self.recent.take().and_then(|period| period.before(now));
        self.older = self.older.take().and_then(|period| period.before(now));
        self.set_aside.keep_before(now);
        if let Some(backlog) = self.backlog.take() {
            self.add_to_backlog(Window { to: backlog.to.min(now), ..backlog });
        }
        self.failing_since = self.failing_since.map(|since| since.min(now));
    }

    /// Has everything read again that was read at `from` or later. Rows are also read again at each of `ages`.
    pub fn doubt(&mut self, from: Timestamp, ages: &[Duration]) {
        self.doubted_from = Some(self.doubted_from.map_or(from, |held| held.min(from)));
        for (until, &age) in self.read_again_until.iter_mut().zip(ages) {
            *until = (*until).min(from - age);
        }
    }

    /// Two gaps become one that covers both.
    pub fn add_to_backlog(&mut self, gap: Window) {
        if gap.from < gap.to {
            self.backlog = Some(self.backlog.map_or(gap, |held| covering(held, gap)));
        }
    }

    /// Takes out the recent window that has pages left, or else opens one up to `now` if the list has had its `rest`.
    pub fn take_recent(&mut self, now: Timestamp, overlap: Duration, rest: Duration) -> Option<Period> {
        if let Some(recent) = self.recent.take() {
            // Format 2 moved this only at the window's end.
            self.read_until = self.read_until.max(recent.window().to);
            return Some(recent);
        }
        if self.floor >= now || self.read_until + rest >= now {
            return None;
        }
        let (mut from, mut resume) = (self.read_until, self.resume.take());
        if now.since(from) > LONGEST_RECENT {
            self.add_to_backlog(Window { from: from - overlap, to: now - HOUR });
            (from, resume) = (now - HOUR, None);
        }
        if let Some(doubted) = self.doubted_from.take().map(|at| at.max(self.floor)).filter(|&at| at < from) {
            if now.since(doubted) > LONGEST_RECENT {
                self.set_aside.push(Window { from: (doubted - overlap).max(self.floor), to: from }.into());
            } else {
                from = doubted;
            }
            resume = None;
        }
        self.read_until = now;
        Some(Pager::new(Window { from: (from - overlap).max(self.floor), to: now }, resume).into())
    }

    /// Takes out the older period that has pages left, or else the newest part of the backlog.
    pub fn take_older(&mut self) -> Option<Period> {
        if self.older.is_some() {
            return self.older.take();
        }
        let backlog = self.backlog.take()?;
        let oldest = backlog.from.max(self.floor);
        let part = Window { from: oldest.max(backlog.to - BACKLOG_AT_ONCE), to: backlog.to };
        self.add_to_backlog(Window { from: oldest, to: part.from });
        (part.from < part.to).then(|| part.into())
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
        let recent = list.take_recent(at("2026-10-05T09:00:00Z"), Duration::ZERO, Duration::ZERO);
        let periods = recent.into_iter().chain(std::iter::from_fn(|| list.take_older()));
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
        let text = format!(r#"{{"read_until":"2026-10-05T09:00:00.000Z","recent":{period}}}"#);
        let mut list: ListProgress = serde_json::from_str(&text).unwrap();
        let recent = list.take_recent(Timestamp::MAX, Duration::ZERO, Duration::ZERO);
        assert_eq!(sika_core::json::to_string(&recent), period);
        assert_eq!(list.read_until.to_the_second(), "2026-10-05T09:01:00Z");
    }
}
