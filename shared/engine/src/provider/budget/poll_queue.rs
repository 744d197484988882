//! The share of the budget that routine polls get, and the order in which they get it.
//!
//! No function sees the other waiting polls, so the queue is only a length: how long a poll must have waited before
//! it may take a place. Each poll that has waited so long and still finds no room makes the queue one turn longer.
//! Whenever the polls' share goes unused, it gets shorter. So it settles where the oldest polls just fill the share,
//! and a poll that is no longer needed, because its callback came, has kept no place from another.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sika_core::Timestamp;
use sika_providers::Pace;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct PollQueue {
    /// A second, slower bucket that only polls fill.
    drained_at: Timestamp,
    /// The queue's length when that bucket was last empty or written.
    length: Duration,
}

/// Polls get three fifths of the provider's rate.
fn interval(pace: Pace) -> Duration {
    pace.interval * 5 / 3
}

/// How much shorter the queue gets for each second in which the share goes unused. A poll can find no room several
/// times before it gets its place, and adds a turn each time. At 1, polls wait long beside a share that has room.
const SHRINKS_BY: u32 = 3;

impl PollQueue {
    fn length_at(&self, now: Timestamp) -> Duration {
        self.length.saturating_sub(now.since(self.drained_at) * SHRINKS_BY)
    }

    fn catch_up(&mut self, now: Timestamp) {
        self.length = self.length_at(now);
        self.drained_at = self.drained_at.max(now);
    }

    /// Lets a poll that has `waited` try for a place, or says when its turn should come.
    pub fn admit(&self, waited: Duration, now: Timestamp) -> Result<(), Timestamp> {
        let turn_at = now + self.length_at(now) - waited;
        if turn_at > now { Err(turn_at) } else { Ok(()) }
    }

    /// When the share has room for a poll, if `burst` others may be in the bucket.
    pub fn free_at(&self, pace: Pace, burst: u32) -> Timestamp {
        self.drained_at - interval(pace) * burst
    }

    pub fn take(&mut self, pace: Pace, now: Timestamp) {
        self.catch_up(now);
        self.drained_at = self.drained_at + interval(pace);
    }

    /// A poll has found no room in its turn. While the provider is slow, each takes `slow_turn`.
    pub fn lengthen(&mut self, pace: Pace, slow_turn: Duration, now: Timestamp) {
        self.catch_up(now);
        self.length += interval(pace).max(slow_turn);
    }

    /// The provider is quick again, so the length that it caused says nothing any more.
    pub fn start_afresh(&mut self) {
        self.length = Duration::ZERO;
    }
}
