//! When to ask the provider about a payment.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Facts, is_default};
use crate::{
    Timestamp,
    observation::Outcome,
    time::{DAY, HOUR, MINUTE, SECOND},
};

/// How long a payment without an outcome is polled.
pub(super) const POLL_FOR: Duration = Duration::from_secs(72 * 3600);
/// When a settled payment is checked again, counted from the last news of it.
const RECHECKS: [Duration; 3] = [HOUR, DAY, Duration::from_secs(7 * 86_400)];
/// When rechecks that keep failing, or that the call budget never has room for, are abandoned.
const RECHECK_FOR: Duration = Duration::from_secs(14 * 86_400);

/// The state of a payment's lookups.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schedule {
    /// When the next lookup is due. It is derived from the rest on every write.
    #[serde(skip_serializing_if = "is_default")]
    pub due: Option<Timestamp>,
    /// When the latest lookup began.
    #[serde(skip_serializing_if = "is_default")]
    pub tried_at: Option<Timestamp>,
    /// Since when lookups have failed or been put off.
    #[serde(skip_serializing_if = "is_default")]
    pub stalled_since: Option<Timestamp>,
    /// Refunds that callbacks have named.
    #[serde(skip_serializing_if = "is_default")]
    pub refund_ids: BTreeSet<String>,
    /// The last news, from which the schedule counts.
    pub(super) since: Timestamp,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) can_ask: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) rechecks: bool,
    /// It was registered or announced, and not merely seen on a list as an abandoned checkout may be.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) awaited: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) ended: bool,
    /// Money was given back, so an old webhook could wrongly take it again.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) lookups_only: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) failure_claimed: bool,
    /// A prompt is waiting for a lookup that began after it.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) prompted: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) ticket: Ticket,
    /// How many times in a row the lookup has been put off.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) delays: u32,
    /// How many lookups in a row have found no record.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) misses: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) answered_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) not_before: Option<Timestamp>,
}

/// What a lookup notes before it begins. Counters order it against other news where clocks could not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    /// Prompts and changes of fact so far.
    pub(super) news: u32,
    /// Lookups recorded so far.
    pub(super) lookups: u32,
}

/// Why a provider is called, in the order in which calls get the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A webhook or an operator asked for it.
    Urgent,
    /// A routine poll of a payment without an outcome.
    Poll,
    /// A page of the provider's list.
    Sweep,
    /// A settled payment is checked again.
    Recheck,
}

impl Schedule {
    /// The ticket for a lookup that begins now.
    pub fn ticket(&self) -> Ticket {
        self.ticket
    }

    /// Why the next lookup is made.
    pub fn purpose(&self, facts: &Facts) -> Purpose {
        match facts.outcome {
            _ if self.prompted => Purpose::Urgent,
            Outcome::Pending | Outcome::Failed => Purpose::Poll,
            _ => Purpose::Recheck,
        }
    }

    /// Starts the schedule afresh.
    pub(super) fn restart(&mut self, now: Timestamp) {
        self.ticket.news = self.ticket.news.wrapping_add(1);
        (self.since, self.ended, self.not_before, self.delays) = (now, false, None, 0);
    }

    /// Asks for a lookup at once.
    pub(super) fn prompt(&mut self, now: Timestamp) {
        if self.can_ask {
            self.restart(now);
            self.prompted = true;
        }
    }

    /// Holds the next lookup back, for twice as long each time in a row, so that a backlog thins itself out.
    pub(super) fn put_off(&mut self, purpose: Purpose, until: Timestamp, now: Timestamp, jitter: u64) {
        let stalled_for = now.since(*self.stalled_since.get_or_insert(now));
        let (least, most) = match purpose {
            Purpose::Urgent if stalled_for < MINUTE * 5 => (SECOND, SECOND * 10),
            Purpose::Urgent | Purpose::Poll => (SECOND, (stalled_for / 2).clamp(MINUTE, MINUTE * 10)),
            Purpose::Sweep | Purpose::Recheck => (MINUTE, HOUR * 6),
        };
        let wait = (least * (1 << self.delays.min(10))).min(most);
        self.delays = self.delays.saturating_add(1);
        self.not_before = Some(until.max(now) + wait / 2 + wait / 2 * (jitter % 1001) as u32 / 1000);
    }

    pub(super) fn next_due(&self, facts: &Facts) -> Option<Timestamp> {
        let undecided = facts.outcome == Outcome::Pending;
        let scheduled = if !self.can_ask {
            (undecided && !self.ended).then_some(self.since + POLL_FOR)
        } else if self.prompted {
            Some(self.since)
        } else if undecided || facts.may_succeed {
            (!self.ended).then(|| self.next_poll(undecided && self.awaited))
        } else if self.rechecks && facts.outcome >= Outcome::Approved {
            let unanswered = |at: &Timestamp| self.answered_at.is_none_or(|answered| answered < *at);
            let abandoned = self.not_before.is_some_and(|at| at > self.since + RECHECK_FOR);
            RECHECKS.iter().map(|&after| self.since + after).find(unanswered).filter(|_| !abandoned)
        } else {
            None
        };
        scheduled.map(|at| at.max(self.not_before.unwrap_or(at)))
    }

    fn next_poll(&self, eager: bool) -> Timestamp {
        let last = self.tried_at.filter(|&tried| tried >= self.since);
        let age = last.map_or(Duration::ZERO, |tried| tried.since(self.since));
        let wait = match last {
            None if eager => SECOND,
            _ if eager && age < MINUTE => SECOND * 3,
            _ if eager && age < MINUTE * 5 => SECOND * 10,
            _ => (age / 2).clamp(SECOND * 30, HOUR * 6),
        };
        (self.since + age + wait).min(self.since + POLL_FOR)
    }
}
