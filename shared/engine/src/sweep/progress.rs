//! How far a source's lists have been read. The newest rows always come first, and older gaps as time allows.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use sika_core::{
    Timestamp,
    ledger::Record,
    time::{HOUR, Window, days},
};
use sika_providers::List;

use crate::pager::Pager;

/// A gap longer than this would hold up new payments, so it joins the backlog.
const LONGEST_RECENT: Duration = Duration::from_secs(2 * 3600);
const BACKLOG_AT_ONCE: Duration = days(30);
/// Sweeps that find nothing write their progress only this often.
const QUIET_SAVE_EVERY: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Progress {
    /// When the source was first able to sweep.
    switched_on_at: Timestamp,
    /// `start_at`, else `switched_on_at`, as of the last sweep.
    pub floor: Timestamp,
    pub lists: BTreeMap<List, ListProgress>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ListProgress {
    /// Nothing older is adopted.
    floor: Timestamp,
    /// Of a payment that was made before this and is collected, format 1 has read the row. Reading it under the new
    /// rules could correct a balance, which an upgrade by itself must not do.
    #[serde(skip_serializing_if = "Option::is_none")]
    upgraded_at: Option<Timestamp>,
    /// Everything created before this has been read, or is in the backlog.
    read_until: Timestamp,
    /// Where the next recent window can start.
    #[serde(skip_serializing_if = "Option::is_none")]
    resume: Option<String>,
    /// The recent window, if it has pages left.
    #[serde(skip_serializing_if = "Option::is_none")]
    recent: Option<Pager>,
    /// The part of the backlog that is being read, or rows that are being read again.
    #[serde(skip_serializing_if = "Option::is_none")]
    older: Option<Pager>,
    /// The rest of the backlog.
    #[serde(skip_serializing_if = "Option::is_none")]
    backlog: Option<Window>,
    /// For each age at which rows are read again, how far that has got.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    read_again_until: Vec<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing_since: Option<Timestamp>,
}

/// Format 1 read only the list of payments, oldest first.
#[derive(Deserialize)]
pub(super) struct Progress1 {
    switched_on_at: Timestamp,
    floor: Timestamp,
    read_until: Timestamp,
}

impl Progress1 {
    /// The other lists start from `now`, so that an upgrade by itself finds nothing to send.
    pub fn upgrade(self, lists: &[List], now: Timestamp) -> Progress {
        let begin = |&list: &List| match list {
            List::Payments => (
                list,
                ListProgress {
                    read_until: self.read_until,
                    upgraded_at: Some(now),
                    ..ListProgress::from(self.floor)
                },
            ),
            _ => (list, ListProgress::from(now.max(self.floor))),
        };
        Progress {
            switched_on_at: self.switched_on_at,
            floor: self.floor,
            lists: lists.iter().map(begin).collect(),
        }
    }
}

impl From<Timestamp> for ListProgress {
    fn from(floor: Timestamp) -> Self {
        Self { floor, read_until: floor, ..Default::default() }
    }
}

impl Progress {
    pub fn new(switched_on_at: Timestamp) -> Self {
        Self { switched_on_at, floor: switched_on_at, lists: BTreeMap::new() }
    }

    /// Follows the source's settings as they are now.
    pub fn follow(&mut self, start_at: Option<Timestamp>, lists: &[List], now: Timestamp) {
        let floor = start_at.unwrap_or(self.switched_on_at);
        if floor != self.floor {
            self.floor = floor;
            for (list, progress) in &mut self.lists {
                // An unread refund or dispute can be of a payment that the shop was told of under the earlier start.
                let is_kept = *list != List::Payments && progress.floor < floor;
                if !is_kept {
                    progress.move_floor(floor, now);
                }
            }
        }
        for list in lists {
            self.lists.entry(*list).or_insert_with(|| floor.into());
        }
    }

    /// Whether it differs from `saved` by more than a few quiet minutes.
    pub fn is_worth_saving_over(&self, saved: &Self) -> bool {
        let mut as_if_no_time_passed = self.clone();
        for (list, progress) in &mut as_if_no_time_passed.lists {
            let Some(old) = saved.lists.get(list) else { return true };
            if progress.read_until.since(old.read_until) < QUIET_SAVE_EVERY {
                progress.read_until = old.read_until;
            }
        }
        as_if_no_time_passed != *saved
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
    pub fn scope(&self) -> Scope {
        Scope { floor: self.floor, upgraded_at: self.upgraded_at }
    }

    fn move_floor(&mut self, floor: Timestamp, now: Timestamp) {
        self.read_until = self.read_until.min(now);
        self.add_to_backlog(Window { from: floor, to: self.floor.min(now) });
        self.floor = floor;
    }

    /// Two gaps become one that covers both, since reading twice does no harm.
    fn add_to_backlog(&mut self, gap: Window) {
        if gap.from < gap.to {
            let held = self.backlog.unwrap_or(gap);
            self.backlog = Some(Window { from: held.from.min(gap.from), to: held.to.max(gap.to) });
        }
    }

    /// The place to read next in a sweep that began at `began`, if anything is unread or has reached one of `ages`.
    pub fn next(&mut self, began: Timestamp, overlap: Duration, ages: &[Duration]) -> Option<&mut Pager> {
        if self.recent.is_none() && self.read_until.max(self.floor) < began {
            if began.since(self.read_until) > LONGEST_RECENT {
                self.add_to_backlog(Window { from: self.read_until - overlap, to: began - HOUR });
                self.read_until = began - HOUR;
                self.resume = None;
            }
            let window = Window { from: (self.read_until - overlap).max(self.floor), to: began };
            self.recent = Some(Pager::new(window, self.resume.take()));
        }
        if self.recent.is_none()
            && self.older.is_none()
            && let Some(backlog) = self.backlog.take()
        {
            let oldest = backlog.from.max(self.floor);
            let part = Window { from: oldest.max(backlog.to - BACKLOG_AT_ONCE), to: backlog.to };
            self.add_to_backlog(Window { from: oldest, to: part.from });
            self.older = (part.from < part.to).then(|| Pager::new(part, None));
        }
        if self.recent.is_none() && self.older.is_none() {
            self.older = self.come_of_age(began, ages).map(|window| Pager::new(window, None));
        }
        self.recent.as_mut().or(self.older.as_mut())
    }

    /// Rows that have reached one of `ages` since they were last read. They gather for half that age, up to an hour.
    fn come_of_age(&mut self, now: Timestamp, ages: &[Duration]) -> Option<Window> {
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

    /// The window that [`Self::next`] gave has been read to its end.
    pub fn on_end(&mut self, resume: Option<String>) {
        match self.recent.take() {
            Some(recent) => {
                self.read_until = recent.window.to;
                self.resume = resume;
            }
            None => self.older = None,
        }
    }

    /// That window cannot be read to its end for now. It waits in the backlog, and new rows do not wait for it.
    pub fn on_stuck(&mut self) {
        if let Some(recent) = self.recent.take() {
            self.read_until = recent.window.to;
            self.add_to_backlog(recent.window);
        } else if let Some(older) = &mut self.older {
            // Its cursor may have expired.
            older.start_again();
        }
    }

    pub fn is_reading_recent(&self) -> bool {
        self.recent.is_some()
    }

    /// That window's answer proves nothing. In the backlog it joins its neighbours, until together they hold a row.
    pub fn put_back(&mut self) {
        if self.is_reading_recent() {
            self.on_stuck();
        } else if let Some(older) = self.older.take() {
            self.add_to_backlog(older.window);
        }
    }

    /// For how long the recent window has had pages left.
    pub fn lag(&self, now: Timestamp) -> Duration {
        self.recent.as_ref().map_or(Duration::ZERO, |recent| now.since(recent.window.to))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    #[test]
    fn format_1_goes_on_where_it_was_and_its_new_lists_start_now() {
        let text = include_str!("../../../../tests/fixtures/stored/v1/sweep.json");
        let now = at("2027-01-01T00:00:00Z");
        let progress =
            serde_json::from_str::<Progress1>(text).unwrap().upgrade(&[List::Payments, List::Refunds], now);
        let places = progress.lists.values().map(|list| (list.floor, list.read_until)).collect::<Vec<_>>();
        assert_eq!(places, [(at("2026-12-31T07:48:06Z"), at("2026-12-31T07:48:20.851Z")), (now, now)]);
    }

    #[test]
    fn the_last_hour_is_read_first_and_then_the_backlog_from_its_newest_end() {
        let (mut list, now) = (ListProgress::from(at("2026-08-20")), at("2026-10-05T09:00:00Z"));
        let mut windows = Vec::new();
        while let Some(pager) = list.next(now, Duration::ZERO, &[]) {
            windows.push((pager.window.from.to_the_second(), pager.window.to.to_the_second()));
            list.on_end(None);
        }
        let expected = [
            ("2026-10-05T08:00:00Z", "2026-10-05T09:00:00Z"),
            ("2026-09-05T08:00:00Z", "2026-10-05T08:00:00Z"),
            ("2026-08-20T00:00:00Z", "2026-09-05T08:00:00Z"),
        ];
        assert_eq!(windows, expected.map(|(from, to)| (from.to_owned(), to.to_owned())));
    }
}
