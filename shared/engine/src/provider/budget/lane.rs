//! How many calls a slow or silent provider gets at once.
//!
//! A processor is occupied for as long as it waits for an answer, and all sources share the processors. So while
//! answers are slow, a lane takes one routine call at a time, or two questions.
//!
//! A call that gets no answer may say nothing about the provider: a few ids can hang while all others work. So such
//! a payment moves to a lane of its own. Questions about the others go on, with a shorter time-out.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sika_core::{Timestamp, ledger::Purpose};

use super::Grant;

/// An answer that takes this long makes its lane slow.
const SLOW: Duration = Duration::from_secs(2);
/// It bounds how long a provider that starts to hang can occupy every processor.
const USUAL_TIMEOUT: Duration = Duration::from_secs(4);
/// For a call that has few others beside it.
pub(super) const PATIENT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long routine calls leave a lane empty after one that got no answer.
const REST: Duration = Duration::from_secs(2);

/// One of a source's two lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LaneName {
    Usual,
    /// For a payment whose last lookup hung.
    Stragglers,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Quick,
    /// The answer took this long.
    Slow(Duration),
    TimedOut,
}

impl Ending {
    /// That of a call that ended after `took`.
    pub fn after(took: Duration, has_timed_out: bool) -> Self {
        if has_timed_out {
            Self::TimedOut
        } else if took >= SLOW {
            Self::Slow(took.min(PATIENT_TIMEOUT))
        } else {
            Self::Quick
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Lanes {
    usual: Lane,
    stragglers: Lane,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct Lane {
    /// How long its latest answer took, if that was slow.
    slowness: Duration,
    /// Whether a call has timed out since that answer.
    is_silent: bool,
    /// When the calls that it has taken should be over.
    busy_until: Timestamp,
}

/// What a lane allows one call.
struct Allowance {
    timeout: Duration,
    /// How long the call keeps the lane.
    turn: Duration,
    /// By how much it may overlap the turns before it.
    overlap: Duration,
}

impl Lanes {
    fn get(&self, name: LaneName) -> &Lane {
        match name {
            LaneName::Usual => &self.usual,
            LaneName::Stragglers => &self.stragglers,
        }
    }

    fn get_mut(&mut self, name: LaneName) -> &mut Lane {
        match name {
            LaneName::Usual => &mut self.usual,
            LaneName::Stragglers => &mut self.stragglers,
        }
    }

    fn allowance(&self, name: LaneName, purpose: Purpose) -> Allowance {
        let Lane { slowness, is_silent, .. } = *self.get(name);
        let timeout = match (name, is_silent) {
            (LaneName::Stragglers, true) => PATIENT_TIMEOUT,
            (LaneName::Usual, true) => (slowness * 2).clamp(SLOW, PATIENT_TIMEOUT),
            (_, false) => (slowness * 2).clamp(USUAL_TIMEOUT, PATIENT_TIMEOUT),
        };
        let routine_turn = if is_silent { timeout + REST } else { slowness };
        if (name, purpose) == (LaneName::Usual, Purpose::Urgent) {
            // The lane is free for a question before it is for a routine call, so the question goes first.
            let turn = slowness / 2;
            Allowance { timeout, turn, overlap: routine_turn - turn }
        } else {
            Allowance { timeout, turn: routine_turn, overlap: Duration::ZERO }
        }
    }

    /// How long a poll keeps the usual lane. That is no time at all while the provider answers quickly.
    pub fn poll_s_turn(&self) -> Duration {
        self.allowance(LaneName::Usual, Purpose::Poll).turn
    }

    pub fn free_at(&self, name: LaneName, purpose: Purpose) -> Timestamp {
        self.get(name).busy_until - self.allowance(name, purpose).overlap
    }

    pub fn take(&mut self, name: LaneName, purpose: Purpose, now: Timestamp) -> Grant {
        let Allowance { timeout, turn, .. } = self.allowance(name, purpose);
        let lane = self.get_mut(name);
        if !turn.is_zero() {
            lane.busy_until = lane.busy_until.max(now) + turn;
        }
        Grant { timeout, was_slow: *lane != Lane::default() }
    }

    pub fn note(&mut self, name: LaneName, ending: Ending, now: Timestamp) {
        let lane = self.get_mut(name);
        match ending {
            Ending::Quick => *lane = Lane::default(),
            Ending::Slow(took) => (lane.slowness, lane.is_silent) = (took, false),
            Ending::TimedOut => (lane.busy_until, lane.is_silent) = (lane.busy_until.max(now + REST), true),
        }
        match (name, ending) {
            // That payment is a straggler now, and so may be many that were asked about at the same time.
            (LaneName::Usual, Ending::TimedOut) => self.stragglers.is_silent = true,
            // The provider does answer, if it is given more time than the usual lane allows.
            (LaneName::Stragglers, Ending::Slow(took)) if self.usual.is_silent => {
                (self.usual.slowness, self.usual.is_silent) = (took, false);
            }
            _ => {}
        }
    }
}
