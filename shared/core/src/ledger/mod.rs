//! The record of one payment, and the rules that change it.
//!
//! [`apply`] is the only way a record changes. `receive` and `lookup` route what comes in, `facts` decides what is true,
//! `schedule` when to ask again, `announce` which events that earns, and `outbox` when each is sent.

mod announce;
mod apply;
mod books;
mod facts;
mod history;
mod index;
mod lookup;
mod outbox;
mod policy;
mod receive;
mod registration;
mod schedule;

use serde::{Deserialize, Serialize};

use crate::{
    Key, Mode, ProviderName, Timestamp,
    observation::Outcome,
    payment::{Correction, Payment, ReasonCode, Status},
};

pub use apply::{Answer, Change, Context, Input, apply};
pub use books::{Movement, MovementKind};
pub use facts::Facts;
pub use history::{History, Note, NoteKind, describe};
pub use index::{Index, Partition};
pub use outbox::{ALARM_AFTER, Attempt, Delivery, Event, EventKind, Lease, Outbox};
pub use policy::{Policy, SourcePolicy};
pub use registration::{Contradiction, Registration};
pub use schedule::{Purpose, Schedule, Ticket};

/// The version of the record format that this build writes.
pub const FORMAT: u32 = 1;

/// Everything known about one payment. State and outbox are one value, so they change in one write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Which payment.
    pub key: Key,
    /// The source's provider.
    pub provider: ProviderName,
    /// The deployment's mode.
    pub mode: Mode,
    /// When Sika first heard of it.
    pub created_at: Timestamp,
    /// When its public form last changed.
    pub updated_at: Timestamp,
    /// Only a prompt has named it so far, so it may not exist.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unconfirmed: bool,
    /// What the provider has said.
    pub facts: Facts,
    /// What the merchant has said.
    #[serde(default, skip_serializing_if = "is_default")]
    pub registration: Option<Registration>,
    /// The state of lookups.
    pub watch: Schedule,
    /// Its events and their deliveries.
    pub outbox: Outbox,
    /// Every change of its balance.
    #[serde(default, skip_serializing_if = "is_default")]
    pub movements: Vec<Movement>,
    /// What was heard and tried.
    pub history: History,
    /// A disagreement that the rules would not settle.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flag: Option<String>,
    /// When the table may forget it. Never set while work is unfinished.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expires_at: Option<Timestamp>,
}

/// Leaves unset fields out of the stored JSON: DynamoDB charges each write by the kilobyte.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Record {
    /// Where it stands. `mismatched` is derived here, so registering before or after the webhook ends the same.
    pub fn status(&self) -> Status {
        let falls_short = || self.registration.as_ref().is_some_and(|r| r.is_not_met_by(self.facts.amount));
        match self.facts.outcome {
            Outcome::Pending => Status::Pending,
            Outcome::Failed | Outcome::Corrected => Status::Failed,
            Outcome::Approved if falls_short() => Status::Mismatched,
            Outcome::Approved => Status::Approved,
            Outcome::Reversed => Status::Reversed,
        }
    }

    /// The merchant's reference; a registered one wins.
    pub fn reference(&self) -> Option<&str> {
        let registered =
            self.registration.as_ref().and_then(|registration| registration.reference.as_deref());
        registered.or(self.facts.reference.as_deref()).or(self.facts.fallback_reference.as_deref())
    }

    /// When the provider is next to be asked.
    pub fn lookup_due(&self) -> Option<Timestamp> {
        self.watch.due
    }

    /// The public form.
    pub fn payment(&self) -> Payment {
        let (facts, status) = (&self.facts, self.status());
        let taken_back_at = facts.taken_back_at.unwrap_or(self.updated_at);
        Payment {
            transaction_id: self.key.transaction_id.clone(),
            source: self.key.source.clone(),
            provider: self.provider.clone(),
            mode: self.mode,
            reference: self.reference().map(str::to_owned),
            provider_reference: facts.provider_reference.clone(),
            status,
            resolved_status: status,
            reason_code: if status == Status::Mismatched {
                ReasonCode::AmountMismatch
            } else {
                facts.reason_code()
            },
            reason: facts.reason.clone(),
            code: facts.code.clone(),
            currency: facts.amount.map(|money| money.currency),
            amount: facts.amount.map(|money| money.currency.format(money.minor)),
            amount_minor: facts.amount.map(|money| money.minor),
            fee_minor: facts.fee_minor,
            refunded_minor: facts.refunded(),
            balance_minor: facts.balance(),
            expected: self.registration.as_ref().and_then(Registration::expected),
            payer: facts.payer.clone(),
            metadata: self.registration.as_ref().and_then(|registration| registration.metadata.clone()),
            created_at: self.created_at,
            updated_at: self.updated_at,
            settled_at: facts.settled_at.filter(|_| facts.was_collected()),
            reversed_at: (facts.outcome == Outcome::Reversed).then_some(taken_back_at),
            correction: (facts.outcome == Outcome::Corrected).then_some(Correction {
                previously_reported_status: Status::Approved,
                corrected_at: taken_back_at,
            }),
        }
    }

    /// Why an operator should look at it, other than for its deliveries.
    pub fn concern(&self) -> Option<&str> {
        match self.status() {
            _ if self.flag.is_some() => self.flag.as_deref(),
            Status::Mismatched if self.facts.balance() != Some(0) => Some("paid, but not as registered"),
            Status::Pending if self.is_unresolved() => Some("still pending when polling ended"),
            _ => None,
        }
    }

    /// Polling ended on a pending payment that somebody was waiting for.
    fn is_unresolved(&self) -> bool {
        self.facts.outcome == Outcome::Pending && self.watch.ended && self.watch.awaited
    }
}
