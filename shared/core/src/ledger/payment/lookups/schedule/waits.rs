//! How long a lookup waits after it has failed, or has found no room in the call budget.

use std::time::Duration;

use super::{POLL_FOR, Phase, Purpose, Schedule};
use crate::{
    Timestamp,
    time::{HOUR, MINUTE, SECOND},
};

/// A lookup that fails after this long has hung.
const HUNG_AFTER: Duration = Duration::from_millis(1500);

impl Schedule {
    /// That lookup got no answer.
    pub(crate) fn on_failure(&mut self, now: Timestamp, jitter: u64) {
        self.has_hung = self.tried_at.is_some_and(|began| now.since(began) >= HUNG_AFTER);
        if self.phase == Phase::Polling {
            // A customer may be waiting, so a poll that fails keeps to the schedule.
            self.stalled_since.get_or_insert(now);
            self.delays = 0;
        } else {
            self.back_off(now, now, jitter);
        }
    }

    /// The budget has no room for a lookup of this `purpose` before `until`.
    pub(crate) fn on_put_off(&mut self, purpose: Purpose, until: Timestamp, now: Timestamp, jitter: u64) {
        if purpose == Purpose::Recheck || self.has_hung {
            return self.back_off(until, now, jitter);
        }
        // Somebody may be waiting, and one who has waited long must not lose their turn by coming back late. The
        // spread only keeps a crowd from coming back together. A hint can be half a second early.
        self.stalled_since.get_or_insert(now);
        let spread = (self.waited(now) / 4).clamp(SECOND / 2, self.longest_wait(now));
        self.hold_back(until.max(now) + SECOND / 2 + part_of(spread, jitter));
    }

    /// Holds the next lookup back, for twice as long each time in a row, so that a backlog thins itself out.
    fn back_off(&mut self, until: Timestamp, now: Timestamp, jitter: u64) {
        let stalled_for = now.since(*self.stalled_since.get_or_insert(now));
        let shortest = match self.purpose() {
            _ if stalled_for >= POLL_FOR => HOUR,
            Purpose::Recheck => MINUTE,
            _ => SECOND,
        };
        let wait = (shortest * (1 << self.delays.min(10))).min(self.longest_wait(now));
        self.delays = self.delays.saturating_add(1);
        self.hold_back(until.max(now) + wait / 2 + part_of(wait / 2, jitter));
    }

    fn longest_wait(&self, now: Timestamp) -> Duration {
        let stalled_for = self.stalled_for(now);
        match self.purpose() {
            _ if stalled_for >= POLL_FOR => stalled_for / 12,
            Purpose::Urgent if stalled_for < MINUTE * 5 => SECOND * 10,
            Purpose::Recheck => HOUR * 6,
            _ => (stalled_for / 2).clamp(MINUTE, MINUTE * 10),
        }
    }

    fn hold_back(&mut self, until: Timestamp) {
        self.not_before = Some(until);
        if self.phase == Phase::AskingTwice {
            // The lookup that begins after this wait comes after both questions, unless one is under way already.
            self.ticket.news = self.ticket.news.wrapping_add(1);
            self.phase = Phase::Asking;
        }
    }
}

/// From none of `whole` to all of it, as the random number `jitter` chooses.
fn part_of(whole: Duration, jitter: u64) -> Duration {
    whole * (jitter % 1001) as u32 / 1000
}
