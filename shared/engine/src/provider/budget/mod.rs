//! One source's call budget, which every function shares through the table.
//!
//! A call has to pass three things:
//!
//! - The provider's rate limit. That is a leaky bucket kept as a time: each call moves `drained_at` one interval on,
//!   and a call is allowed while that is not too far ahead. Lower purposes tolerate less, so they get only what
//!   higher ones leave.
//! - Its [`Lane`], which keeps a slow provider from occupying every processor.
//! - For a routine poll, the [`PollQueue`], which gives polls their turns in order.
//!
//! Writing the budget costs as much as writing a payment. So each processor has a small [`OwnShare`] of calls, which it
//! makes without a write as long as the bucket is empty.

mod lane;
mod poll_queue;

use std::{
    sync::atomic::{AtomicI64, Ordering},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use sika_core::{Timestamp, ledger::Purpose, time::MINUTE, wire::MAX_RETRY_AFTER};
use sika_providers::Pace;

use self::{
    lane::{Lanes, PATIENT_TIMEOUT},
    poll_queue::PollQueue,
};

pub(crate) use lane::{Ending, LaneName};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Budget {
    drained_at: Timestamp,
    /// The provider's `Retry-After`.
    refused_until: Timestamp,
    polls: PollQueue,
    lanes: Lanes,
    /// The writer's time, by which a reader knows that the clock was fast then.
    written_at: Timestamp,
}

/// A call that wants a place in the budget.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    pub purpose: Purpose,
    /// None for a call that occupies no processor, or only the tick's.
    pub lane: Option<LaneName>,
    pub place: Place,
    /// Whether its process has its [`OwnShare`] to spare for it.
    pub has_own_share: bool,
}

/// Where a call stands among those of its purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// It takes any room that there is.
    Anywhere,
    /// It is a routine poll, which has been put off for this long.
    InQueue(Duration),
    /// It is a later call of a lookup that is under way. Stopping now would waste the earlier ones.
    Following,
}

/// One process's quarter of a provider's pace, as the time of its latest lookup. Whoever needs more writes the
/// budget, which then has something in its bucket, and so stops every process from using its share.
#[derive(Default)]
pub(crate) struct OwnShare(AtomicI64);

impl OwnShare {
    /// Takes it for one call, unless the process has just made one.
    pub fn take(&self, pace: Pace, now: Timestamp) -> bool {
        let used_at = Timestamp::from_millis(self.0.swap(now.millis(), Ordering::Relaxed));
        now.since(used_at) >= pace.interval * 4
    }
}

/// Leave to make one call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grant {
    pub timeout: Duration,
    /// Whether its lane counted as slow, which a quick answer has to correct.
    pub was_slow: bool,
}

impl Budget {
    /// A stored budget, as it counts at `now`. One from a fast clock would refuse every call until that time came.
    pub(crate) fn at(mut self, now: Timestamp) -> Self {
        // Formats 1 and 2 have no `written_at`, but their `drained_at` was never more than a minute ahead.
        if self.written_at.max(self.drained_at - MINUTE).is_ahead_of(now) {
            return Self::default();
        }
        // Format 1 could store a wait of up to a day.
        if self.refused_until.since(now) > MAX_RETRY_AFTER + MINUTE {
            self.refused_until = Timestamp::MIN;
        }
        self
    }

    pub(crate) fn written_at(self, now: Timestamp) -> Self {
        Self { written_at: now, ..self }
    }

    /// Takes one call, or says when to ask again.
    pub(crate) fn take(&mut self, pace: Pace, call: Call, now: Timestamp) -> Result<Grant, Timestamp> {
        if self.refused_until > now {
            return Err(self.refused_until);
        }
        let is_following = call.place == Place::Following;
        let purpose =
            if is_following && call.purpose != Purpose::Sweep { Purpose::Urgent } else { call.purpose };
        if let Place::InQueue(waited) = call.place {
            self.polls.admit(waited, now)?;
        }

        let burst = tolerated_burst(pace, purpose);
        let mut free_at = self.drained_at - pace.interval * burst;
        if purpose == Purpose::Poll {
            free_at = free_at.max(self.polls.free_at(pace, burst));
        }
        if let Some(lane) = call.lane.filter(|_| !is_following) {
            free_at = free_at.max(self.lanes.free_at(lane, purpose));
        }
        if free_at > now {
            if let Place::InQueue(_) = call.place {
                self.polls.lengthen(pace, self.lanes.poll_s_turn(), now);
            }
            return Err(free_at);
        }

        let is_idle = self.drained_at.max(self.polls.free_at(pace, 0)) <= now;
        if !(is_idle && call.has_own_share) {
            self.drained_at = self.drained_at.max(now) + pace.interval;
            if purpose == Purpose::Poll {
                self.polls.take(pace, now);
            }
        }
        Ok(match call.lane {
            Some(lane) => self.lanes.take(lane, purpose, now),
            None => Grant { timeout: PATIENT_TIMEOUT, was_slow: false },
        })
    }

    /// Notes how a call in `lane` ended.
    pub(crate) fn note_ending(&mut self, lane: LaneName, ending: Ending, now: Timestamp) {
        let was_slow = !self.lanes.poll_s_turn().is_zero();
        self.lanes.note(lane, ending, now);
        if was_slow && self.lanes.poll_s_turn().is_zero() {
            self.polls.start_afresh();
        }
    }

    pub(crate) fn note_refusal(&mut self, until: Timestamp) {
        self.refused_until = self.refused_until.max(until);
    }
}

/// How many calls may already be in the bucket for one of this purpose to join them.
fn tolerated_burst(pace: Pace, purpose: Purpose) -> u32 {
    let quarters = match purpose {
        Purpose::Urgent => 4,
        Purpose::Poll => 3,
        Purpose::Unregistered | Purpose::Sweep => 2,
        Purpose::Recheck => 1,
    };
    (pace.burst * quarters / 4).saturating_sub(1)
}
