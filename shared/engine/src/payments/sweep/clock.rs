//! Noticing that the clock may have been wrong, so that what was swept by it is read again.
//!
//! A sweep on a fast clock takes a period for read before that period has happened. If a later tick sees the clock go
//! back, the fault is plain. If no tick runs until the stored time has passed, all that shows is a leap forward, which
//! looks the same as a pause in the ticks. So the time since every leap is read again, at growing intervals.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sika_core::{Timestamp, time::DAY};

/// The clocks of two functions can differ by this much when neither is wrong.
pub(super) const USUAL_SKEW: Duration = Duration::from_secs(60);
/// A clock that gains less does no harm, since every sweep reaches at least this far back into the one before.
const SHORTEST_LEAP: Duration = Duration::from_mins(5);
const MAX_LEAPS: usize = 8;

/// What the ticks have seen of the clock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ClockWatch {
    pub seen_at: Timestamp,
    /// The latest leaps, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    leaps: Vec<Leap>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Leap {
    from: Timestamp,
    to: Timestamp,
    /// When the time since `from` is next read again, if it is.
    read_again_at: Option<Timestamp>,
}

impl ClockWatch {
    pub fn new(seen_at: Timestamp) -> Self {
        Self { seen_at, leaps: Vec::new() }
    }

    pub fn has_gone_back(&self, now: Timestamp) -> bool {
        self.seen_at.since(now) > USUAL_SKEW
    }

    /// Notes the time of a tick. Gives the time from which the lists must be read again, if they must.
    pub fn note(&mut self, now: Timestamp) -> Option<Timestamp> {
        let undone_from = self.has_gone_back(now).then(|| self.go_back(now));
        let due_from = self.leaps.iter_mut().filter_map(|leap| leap.take_if_due(now)).min();
        if now.since(self.seen_at) > SHORTEST_LEAP {
            self.leaps.push(Leap { from: self.seen_at, to: now, read_again_at: Some(now) });
            if self.leaps.len() > MAX_LEAPS {
                self.leaps.remove(0);
            }
        }
        self.seen_at = now;
        undone_from.into_iter().chain(due_from).min()
    }

    /// Gives the start of the latest leaps that add up to the step back, since the clock has been fast from then.
    /// If there are none, it is more likely that the clock is slow now.
    fn go_back(&mut self, now: Timestamp) -> Timestamp {
        let mut unexplained = self.seen_at.since(now);
        let first_false_leap = self.leaps.iter().rev().find(|leap| {
            unexplained = unexplained.saturating_sub(leap.length());
            unexplained <= USUAL_SKEW
        });
        let from = first_false_leap.map_or(now, |leap| leap.from.min(now));
        self.leaps.retain(|leap| leap.from < now);
        for leap in &mut self.leaps {
            leap.to = leap.to.min(now);
            leap.read_again_at = leap.read_again_at.map(|at| at.min(now));
        }
        from
    }
}

impl Leap {
    fn length(&self) -> Duration {
        self.to.since(self.from)
    }

    /// Gives its start if that is due to be read again. The waits double, for a day or for as long as the leap was.
    fn take_if_due(&mut self, now: Timestamp) -> Option<Timestamp> {
        self.read_again_at.filter(|&at| at <= now)?;
        let age = now.since(self.to);
        self.read_again_at = (age < self.length().max(DAY)).then_some(now + age);
        Some(self.from)
    }
}
