//! The events of a payment or an order, and how they reach the shop: in order, one at a time, under a lease.

use std::{collections::BTreeSet, fmt::Debug, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    clock::StepBack,
    event::{Delivery, Event, EventKind},
    history::{Act, History},
    index::Partition,
    is_default,
    verdict::Verdict,
};
use crate::{
    Timestamp,
    time::{DAY, MINUTE, SECOND},
};

/// How long an event may fail before the alarm. It is also the longest wait between attempts.
pub const ALARM_AFTER: Duration = Duration::from_secs(15 * 60);
pub(crate) const PARK_AFTER: Duration = Duration::from_secs(7 * 86_400);
/// Keeps the largest record well under DynamoDB's 400 KB.
const MAX_EVENTS: usize = 40;

/// The events of one payment or order, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outbox {
    /// The latest events. Only finished ones are ever cut.
    pub events: Vec<Event>,
    /// Held while one is being sent.
    #[serde(skip_serializing_if = "is_default")]
    pub lease: Option<Lease>,
    /// Every kind of event that it has ever had.
    pub(crate) announced: BTreeSet<EventKind>,
    /// The disputes that were open at its last event.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) open_disputes: Vec<String>,
}

/// The right to send the next event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    /// A random token of its holder.
    pub owner: u64,
    /// When another may take over.
    pub until: Timestamp,
    /// The event being sent; none once a redelivery has started the sequence again.
    pub sequence: Option<u32>,
}

/// Something that happened to the sending of events.
#[derive(Clone, Debug)]
pub enum Sending {
    /// An operator asks for the events to be sent again.
    Redeliver {
        /// Also those that the shop has accepted.
        accepted_too: bool,
    },
    /// A dispatcher asks for the lease.
    Lease {
        /// Its token.
        owner: u64,
        /// When the lease would end.
        until: Timestamp,
        /// The due time in the hint that it acts on.
        hint: Timestamp,
    },
    /// A dispatcher reports how its attempt ended.
    Attempted(DeliveryAttempt),
    /// The holder of this lease is known not to be sending.
    EndLease(u64),
}

/// How one attempt ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeliveryAttempt {
    /// The lease it was made under.
    pub owner: u64,
    /// The event that was sent.
    pub sequence: u32,
    /// What the shop made of it.
    pub verdict: Verdict,
    /// How long the shop asked Sika to wait.
    pub retry_after: Option<Duration>,
    /// What the shop said.
    pub words: String,
}

impl Outbox {
    /// The first event that the shop is still owed.
    pub fn head(&self) -> Option<&Event> {
        self.events.iter().find(|event| event.delivery.is_owed())
    }

    /// When a dispatcher should next look.
    pub fn due(&self) -> Option<Timestamp> {
        let Delivery::Waiting { due, .. } = self.head()?.delivery else { return None };
        Some(self.lease.map_or(due, |lease| lease.until.max(due)))
    }

    /// Whether the shop has failed to accept an event that it is still owed.
    pub fn is_failing(&self) -> bool {
        self.failing_since().is_some()
    }

    /// Since when that has been so.
    pub fn failing_since(&self) -> Option<Timestamp> {
        self.events.iter().filter_map(|event| event.delivery.failing_since()).min()
    }

    /// Whether an attempt may be under way.
    pub fn is_leased(&self, now: Timestamp) -> bool {
        self.lease.is_some_and(|lease| lease.until > now)
    }

    /// Whether `count` more events fit, once finished ones are cut.
    pub(crate) fn has_room_for(&self, count: usize) -> bool {
        self.events.iter().filter(|event| event.delivery.is_owed()).count() + count <= MAX_EVENTS
    }

    pub(crate) fn push(&mut self, event: Event) {
        if self.events.len() >= MAX_EVENTS {
            self.cut_one();
        }
        self.announced.insert(event.kind);
        self.events.push(event);
    }

    /// Cuts the oldest finished event, if there is one. `order.paid` stays, so that it can always be sent again.
    pub(crate) fn cut_one(&mut self) -> Option<Event> {
        let can_go = |event: &Event| !event.delivery.is_owed() && event.kind != EventKind::OrderPaid;
        let place = self.events.iter().position(can_go)?;
        Some(self.events.remove(place))
    }

    pub(crate) fn next_sequence(&self) -> u32 {
        self.events.last().map_or(1, |last| last.sequence + 1)
    }

    pub(crate) fn take(&mut self, sending: &Sending, history: &mut History, act: Act<'_>, jitter: u64) {
        let now = act.at;
        match sending {
            Sending::Redeliver { accepted_too } => self.redeliver(*accepted_too, history, act),
            Sending::Lease { owner, until, hint } => self.take_lease(*owner, *until, *hint, now),
            Sending::Attempted(attempt) => self.record_attempt(attempt, history, now, jitter),
            Sending::EndLease(owner) => _ = self.lease.take_if(|lease| lease.owner == *owner),
        }
    }

    fn take_lease(&mut self, owner: u64, until: Timestamp, hint: Timestamp, now: Timestamp) {
        if !self.is_leased(now) && self.due().is_some_and(|due| due <= now || due == hint) {
            self.lease = Some(Lease { owner, until, sequence: self.head().map(|event| event.sequence) });
        }
    }

    /// Only the lease's holder records an outcome. Once another has taken over, that one's attempt decides.
    fn record_attempt(
        &mut self,
        attempt: &DeliveryAttempt,
        history: &mut History,
        now: Timestamp,
        jitter: u64,
    ) {
        let Some(lease) = self.lease.take_if(|lease| lease.owner == attempt.owner) else { return };
        history.note_attempt(now, attempt.sequence, attempt.verdict.clone(), &attempt.words);

        let mut owed = self.events.iter_mut().filter(|event| event.delivery.is_owed());
        let Some(event) = owed.next().filter(|event| Some(event.sequence) == lease.sequence) else { return };
        if let Delivery::Waiting { due, failing_since, .. } = &mut event.delivery {
            // Nothing was tried meanwhile, as when delivery is off, so that time is no part of the week.
            failing_since.take_if(|_| now.since(*due) >= DAY);
        }
        match event.delivery {
            _ if attempt.verdict.is_acceptance() => {
                event.delivery = Delivery::Accepted(now);
                owed.take(1).for_each(|next| next.delivery = next.delivery.again(now));
            }
            Delivery::Waiting { failing_since: Some(since), .. } if now.since(since) >= PARK_AFTER => {
                event.delivery = Delivery::Parked(now);
            }
            Delivery::Waiting { failures, failing_since, .. } => {
                let since = failing_since.unwrap_or(now);
                let mut due = now + retry_wait(failures, jitter);
                if now < since + ALARM_AFTER {
                    // An attempt falls on the alarm's deadline, so that the alarm is not a whole wait late.
                    due = due.min(since + ALARM_AFTER + SECOND);
                }
                due = due.max(now + attempt.retry_after.unwrap_or_default());
                event.delivery =
                    Delivery::Waiting { due, failures: failures + 1, failing_since: Some(since) };
            }
            _ => {}
        }
    }

    /// Queues the owed events again from now, and with `accepted_too` all that were ever sent.
    fn redeliver(&mut self, accepted_too: bool, history: &mut History, act: Act<'_>) {
        let mut count = 0;
        for event in &mut self.events {
            if event.delivery.is_owed() || (accepted_too && event.delivery != Delivery::Withheld) {
                event.delivery = event.delivery.again(act.at);
                count += 1;
            }
        }
        if count == 0 {
            return;
        }
        let head = self.head().map(|event| event.sequence);
        if let Some(lease) = self.lease.as_mut().filter(|lease| lease.sequence != head) {
            lease.sequence = None;
        }
        history.note_act(act, &format!("redelivery of {count} event(s)"));
    }

    /// `kind`, unless there has been such an event.
    pub(crate) fn if_first(&self, kind: EventKind) -> Option<EventKind> {
        (!self.announced.contains(&kind)).then_some(kind)
    }

    pub(crate) fn step_back(&mut self, step: StepBack) {
        if let Some(lease) = &mut self.lease {
            step.planned(&mut lease.until);
        }
        for event in &mut self.events {
            if let Delivery::Waiting { due, failing_since, .. } = &mut event.delivery {
                step.planned(due);
                failing_since.iter_mut().for_each(|since| step.past(since));
            }
        }
    }

    /// Where its record stands in [`Index::DeliveryDue`]. A lease leaves it there, since each move costs two writes.
    pub(crate) fn position(&self) -> Option<(Partition, Timestamp)> {
        match self.head()?.delivery {
            Delivery::Parked(at) => Some((Partition::parked(), at)),
            Delivery::Waiting { due, .. } => Some((Partition::waiting(), due)),
            Delivery::Accepted(_) | Delivery::Withheld => None,
        }
    }
}

/// Doubles from 3 s to 15 minutes, less up to a fifth so that a shop's return is not met by one wave.
fn retry_wait(earlier_failures: u32, jitter: u64) -> Duration {
    let wait = (SECOND * (3 << earlier_failures.min(10))).min(MINUTE * 15);
    wait - wait / 5 * (jitter % 1001) as u32 / 1000
}
