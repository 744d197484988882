//! Which events a change earns: the difference between the payment now and as its last event has it.

use std::fmt::Debug;

use serde::{Deserialize, de::IgnoredAny};

use crate::{
    ledger::{
        payment::facts::Facts,
        record::{Event, EventKind, Outbox},
    },
    payment::{Dispute, Payment, Status},
};

/// The parts of an event that decide what is news after it.
#[derive(Debug, Deserialize)]
pub(crate) struct Told {
    pub status: Status,
    pub reference: Option<String>,
    pub balance_minor: Option<i64>,
    pub refunded_minor: i64,
    #[serde(default)]
    pub chargeback_minor: i64,
    pub dispute: Option<Dispute>,
    pub correction: Option<IgnoredAny>,
}

impl Told {
    pub fn by(event: &Event) -> Option<Self> {
        event.read()
    }
}

/// A payment, beside what the shop has been told of it.
pub(crate) struct News<'a> {
    pub payment: &'a Payment,
    pub facts: &'a Facts,
    pub outbox: &'a Outbox,
    /// Whether polling ran out while somebody was waiting.
    pub is_unresolved: bool,
}

impl News<'_> {
    pub fn events(&self) -> Vec<EventKind> {
        let (now, told) = (self.payment, self.outbox.events.last().and_then(Told::by));
        let mut kinds: Vec<EventKind> = self.headline(told.as_ref()).into_iter().collect();
        if now.status.is_collected() {
            if now.refunded_minor > told.as_ref().map_or(0, |told| told.refunded_minor) {
                kinds.push(EventKind::Refunded);
            }
            if self.has_dispute_news(told.as_ref()) {
                kinds.push(EventKind::Disputed);
            }
        }
        let has_changed = told.is_some_and(|told| {
            let is_decided = told.dispute == Some(Dispute::Open) && now.dispute != told.dispute;
            is_decided
                || (told.status, told.balance_minor, &told.reference)
                    != (now.status, now.balance_minor, &now.reference)
        });
        if kinds.is_empty() && has_changed {
            kinds.push(EventKind::Updated);
        }
        kinds
    }

    /// The event that names the payment's status, if that is news.
    fn headline(&self, told: Option<&Told>) -> Option<EventKind> {
        let now = self.payment;
        match now.status {
            Status::Approved => self.outbox.if_first(EventKind::Approved),
            Status::Mismatched => self.outbox.if_first(EventKind::Mismatched),
            Status::Reversed => {
                told.is_none_or(|told| told.status != now.status).then_some(EventKind::Reversed)
            }
            Status::Failed if now.correction.is_some() => {
                told.is_none_or(|told| told.correction.is_none()).then_some(EventKind::Corrected)
            }
            Status::Failed => self.outbox.if_first(EventKind::Failed),
            Status::Pending => self.outbox.if_first(EventKind::Unresolved).filter(|_| self.is_unresolved),
        }
    }

    /// Whether a dispute has opened, or one has been lost for money that the shop thinks it holds.
    fn has_dispute_news(&self, told: Option<&Told>) -> bool {
        let now = self.payment;
        let has_opened =
            self.facts.returns.open_disputes().any(|open| !self.outbox.open_disputes.contains(&open.id));
        let (chargeback, balance) = match told {
            Some(told) if !matches!(told.status, Status::Pending | Status::Failed) => {
                (told.chargeback_minor, told.balance_minor)
            }
            _ => (0, None),
        };
        has_opened
            || (now.chargeback_minor > chargeback
                && balance.is_none_or(|held| now.balance_minor < Some(held)))
    }
}
