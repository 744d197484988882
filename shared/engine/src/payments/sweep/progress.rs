//! What is stored of a source's sweeps: where they start, and how far each list has been read.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use sika_core::{Timestamp, time::HOUR};
use sika_providers::{List, Profile};

use super::{clock::ClockWatch, list_progress::ListProgress};

/// Sweeps that find nothing write their progress only this often. A much longer wait would look like a leap of the clock.
const QUIET_SAVE_EVERY: Duration = Duration::from_secs(210);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Progress {
    /// When the source was first able to sweep.
    pub switched_on_at: Timestamp,
    /// `start_at`, else `switched_on_at`, as of the last sweep.
    pub floor: Timestamp,
    pub lists: BTreeMap<List, ListProgress>,
    /// The last sign of activity: a row, a webhook or a registration. No row that has been read is newer.
    #[serde(default)]
    pub active_at: Option<Timestamp>,
    #[serde(default)]
    clock: Option<ClockWatch>,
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
            List::Payments => (list, ListProgress::upgraded(self.floor, self.read_until, now)),
            _ => (list, ListProgress::from(now.max(self.floor))),
        };
        Progress {
            floor: self.floor,
            lists: lists.iter().map(begin).collect(),
            ..Progress::new(self.switched_on_at)
        }
    }
}

impl Progress {
    pub fn new(switched_on_at: Timestamp) -> Self {
        Self { switched_on_at, floor: switched_on_at, lists: BTreeMap::new(), active_at: None, clock: None }
    }

    /// Until a tick has noted the clock, the latest time that is stored stands for it.
    fn clock(&self) -> ClockWatch {
        let times = self.lists.values().map(|list| list.read_until);
        self.clock.clone().unwrap_or_else(|| ClockWatch::new(times.fold(self.switched_on_at, Timestamp::max)))
    }

    pub fn has_clock_gone_back(&self, now: Timestamp) -> bool {
        self.clock().has_gone_back(now)
    }

    /// Notes the time of a tick, and takes back whatever a wrong clock may have stored.
    pub fn follow_clock(&mut self, profile: &Profile, now: Timestamp) {
        let mut clock = self.clock();
        if clock.has_gone_back(now) {
            self.active_at = Some(now);
            for progress in self.lists.values_mut() {
                // A list that began at an upgrade has the time of that upgrade as its floor.
                progress.floor = progress.floor.min(self.floor.max(now));
                progress.go_back_to(now);
            }
        }
        if let Some(from) = clock.note(now) {
            // Asking for more than the provider still lists would raise the alarm over rows that were read in time.
            let from = profile.list_reach.map_or(from, |reach| from.max(now - reach + HOUR));
            for (list, progress) in &mut self.lists {
                progress.doubt(from, profile.ages_to_read_again(*list));
            }
        }
        self.clock = Some(clock);
    }

    /// Follows the source's settings as they are now.
    pub fn follow_settings(&mut self, start_at: Option<Timestamp>, lists: &[List], now: Timestamp) {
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
        let take_back = |time: &mut Timestamp, old: Timestamp| {
            if old <= *time && time.since(old) < QUIET_SAVE_EVERY {
                *time = old;
            }
        };
        let mut as_if_no_time_passed = self.clone();
        for (list, progress) in &mut as_if_no_time_passed.lists {
            let Some(old) = saved.lists.get(list) else { return true };
            take_back(&mut progress.read_until, old.read_until);
        }
        if let Some(clock) = &mut as_if_no_time_passed.clock {
            take_back(&mut clock.seen_at, saved.clock().seen_at);
        }
        as_if_no_time_passed != *saved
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
        let text = include_str!("../../../../../tests/fixtures/stored/v1/sweep.json");
        let now = at("2027-01-01T00:00:00Z");
        let progress =
            serde_json::from_str::<Progress1>(text).unwrap().upgrade(&[List::Payments, List::Refunds], now);
        let places = progress.lists.values().map(|list| (list.floor, list.read_until)).collect::<Vec<_>>();
        assert_eq!(places, [(at("2026-12-31T07:48:06Z"), at("2026-12-31T07:48:20.851Z")), (now, now)]);
    }
}
