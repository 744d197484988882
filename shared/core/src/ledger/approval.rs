//! Whether the shop may be told that a payment is approved. An earlier system may have shipped its order already.

use std::fmt::{self, Debug};

use serde::{Deserialize, Serialize};

use super::{
    event::{Delivery, EventKind},
    history::NoteKind,
    policy::Context,
    record::PaymentRecord,
};
use crate::{Timestamp, observation::Outcome};

/// It is decided once, when the payment is first known to be collected. No change of settings undoes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Approval {
    #[default]
    Undecided,
    Allowed,
    Withheld(Withheld),
}

/// Why an event was not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withheld {
    /// The payment was made before this `start_at`.
    BeforeStartAt(Timestamp),
    /// It was made before this default start, and is not registered.
    BeforeDefaultStart(Timestamp),
    /// `deliver` was false.
    DeliveryOff,
    /// One of the settings did it, under a format that did not store which.
    Unspecified,
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BeforeStartAt(start) => {
                write!(f, "it was paid before its source's start_at, {}", start.to_the_second())
            }
            Self::BeforeDefaultStart(start) => {
                write!(f, "it was paid before its source's default start, {}", start.to_the_second())
            }
            Self::DeliveryOff => f.write_str("it was recorded while deliver = false"),
            Self::Unspecified => {
                f.write_str("it was paid before start_at, or recorded while deliver = false")
            }
        }
    }
}

impl PaymentRecord {
    /// Why its approval is withheld, or else its latest event, if either is. A release then sends one event.
    pub fn withheld(&self) -> Option<Withheld> {
        match self.approval {
            Approval::Withheld(why) => Some(why),
            _ => self.is_last_event_withheld().then_some(Withheld::DeliveryOff),
        }
    }

    fn is_last_event_withheld(&self) -> bool {
        self.outbox.events.last().is_some_and(|event| event.delivery == Delivery::Withheld)
    }

    pub(super) fn decide_approval(&mut self, context: &Context<'_>) {
        let is_lifted = match self.approval {
            Approval::Undecided if self.facts.was_reported_paid() => {
                let default_start = context
                    .policy
                    .source
                    .as_ref()
                    .filter(|source| source.start_at.is_none())
                    .and_then(|source| source.default_start);
                let by_default = default_start.filter(|&start| self.is_before_default_start(start));
                let why = self.reason_in_settings(context).or(by_default.map(Withheld::BeforeDefaultStart));
                self.approval = why.map_or(Approval::Allowed, Approval::Withheld);
                false
            }
            // These two weigh new facts against the start that was in force then.
            Approval::Withheld(Withheld::BeforeStartAt(start)) => !self.was_paid_before(start),
            Approval::Withheld(Withheld::BeforeDefaultStart(start)) => !self.is_before_default_start(start),
            _ => false,
        };
        if !is_lifted {
            return;
        }
        if let Some(why) = self.reason_in_settings(context) {
            self.approval = Approval::Withheld(why);
            return;
        }
        self.allow();
        if self.status().is_collected() || self.is_last_event_withheld() {
            self.announce_present_state(context.now);
        }
    }

    /// The reasons that a registration does not override.
    fn reason_in_settings(&self, context: &Context<'_>) -> Option<Withheld> {
        let start_at = context.policy.source.as_ref().and_then(|source| source.start_at);
        let too_early = start_at.filter(|&start| self.was_paid_before(start)).map(Withheld::BeforeStartAt);
        too_early.or((!context.policy.deliver).then_some(Withheld::DeliveryOff))
    }

    fn is_before_default_start(&self, start: Timestamp) -> bool {
        self.registration.is_none() && self.was_paid_before(start)
    }

    /// With no time to go by, a sale that is known only because money went back may be of any age.
    fn was_paid_before(&self, start: Timestamp) -> bool {
        let facts = &self.facts;
        let went_back = facts.has_money_going_back() || facts.reported > Outcome::Approved;
        facts
            .timing
            .was_paid_before(start)
            .unwrap_or(went_back && facts.timing.success_webhook_at().is_none())
    }

    fn allow(&mut self) {
        if let Approval::Withheld(_) = self.approval {
            self.approval = Approval::Allowed;
            self.outbox.announced.retain(|kind| !matches!(kind, EventKind::Approved | EventKind::Mismatched));
        }
    }

    /// The operator releases it.
    pub(super) fn release(&mut self, now: Timestamp) {
        if self.withheld().is_some() {
            self.allow();
            self.history.note(now, NoteKind::Operator, "released");
            self.announce_present_state(now);
        }
    }
}
