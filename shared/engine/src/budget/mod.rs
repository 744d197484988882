//! One source's call budget, which every function shares through the table.
//!
//! It is a leaky bucket kept as a time: each call moves `drained_at` one interval on, and a call is allowed while
//! that is not too far ahead. Lower purposes tolerate less, so they get only what higher ones leave.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sika_core::{
    Timestamp,
    ledger::Purpose,
    time::{MINUTE, SECOND},
    wire::MAX_RETRY_AFTER,
};
use sika_providers::Pace;

/// An answer that takes longer makes the provider count as slow.
pub(crate) const SLOW: Duration = Duration::from_secs(2);
/// How long a call may take while several are allowed at once. It bounds how long a provider that starts to
/// hang can tie up every processor.
const USUAL_TIMEOUT: Duration = Duration::from_secs(4);
/// How long a call may take while it is the only one.
const PATIENT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Budget {
    drained_at: Timestamp,
    /// A second, slower bucket that only routine polls fill.
    polls_drained_at: Timestamp,
    /// The provider's `Retry-After`.
    refused_until: Timestamp,
    /// While the provider is slow there is one call at a time, and this is when the next may start.
    turn_at: Option<Timestamp>,
}

impl Budget {
    /// Takes one call, or says when to ask again. `follows` marks a later call of a lookup already under way.
    pub(crate) fn take(
        &mut self,
        pace: Pace,
        purpose: Purpose,
        follows: bool,
        now: Timestamp,
    ) -> Result<(), Timestamp> {
        let purpose = if follows && purpose != Purpose::Sweep { Purpose::Urgent } else { purpose };
        let quarters = match purpose {
            Purpose::Urgent => 4,
            Purpose::Poll => 3,
            Purpose::Sweep => 2,
            Purpose::Recheck => 1,
        };
        let burst = (pace.burst * quarters / 4).saturating_sub(1);
        let poll_interval = pace.interval * 5 / 3;

        // Format 1 could store a wait of up to a day.
        if self.refused_until.since(now) > MAX_RETRY_AFTER + MINUTE {
            self.refused_until = now;
        }
        let mut free_at = (self.drained_at - pace.interval * burst).max(self.refused_until);
        if purpose == Purpose::Poll {
            free_at = free_at.max(self.polls_drained_at - poll_interval * burst);
        }
        if let Some(turn_at) = self.turn_at.filter(|_| !follows) {
            free_at = free_at.max(turn_at);
        }
        if free_at > now {
            return Err(free_at);
        }
        self.drained_at = self.drained_at.max(now) + pace.interval;
        if purpose == Purpose::Poll {
            self.polls_drained_at = self.polls_drained_at.max(now) + poll_interval;
        }
        self.turn_at = self.turn_at.map(|_| now + PATIENT_TIMEOUT);
        Ok(())
    }

    pub(crate) fn is_slow(&self) -> bool {
        self.turn_at.is_some()
    }

    pub(crate) fn timeout(&self) -> Duration {
        if self.is_slow() { PATIENT_TIMEOUT } else { USUAL_TIMEOUT }
    }

    /// Notes how a call ended: after how long, or `None` if it timed out. Only a call that `had_turn` passes the
    /// turn on, or each of those begun together before the provider was known to be slow would let in another.
    pub(crate) fn note_speed(&mut self, took: Option<Duration>, had_turn: bool, now: Timestamp) {
        self.turn_at = match took {
            _ if !had_turn && took.is_some_and(|took| took < SLOW) => self.turn_at,
            _ if !had_turn => self.turn_at.max(Some(now + USUAL_TIMEOUT)),
            Some(took) => (took >= SLOW).then_some(now),
            None => Some(now + SECOND * 5),
        };
    }

    pub(crate) fn note_refusal(&mut self, until: Timestamp) {
        self.refused_until = self.refused_until.max(until);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn format_1_is_read_whole() {
        let text = include_str!("../../../tests/fixtures/stored/v1/budget.json").trim();
        assert_eq!(sika_core::json::to_string(&serde_json::from_str::<super::Budget>(text).unwrap()), text);
    }
}
