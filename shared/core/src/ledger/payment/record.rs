//! The record of one payment, and its public form.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::{
    evidence::{Callbacks, Claims},
    facts::{Facts, Movement, MovementKind},
    lookups::Schedule,
    pointer::Pointer,
    shop::{AmountCheck, Approval, Comparison, OrderLink, Registration},
};
use crate::{
    Key, Mode, ProviderName, Timestamp, TransactionId,
    ledger::record::{ConcernKind, Concerns, History, Outbox, Record, is_default},
    money::Money,
    observation::{Claimed, Outcome},
    payment::{Correction, Payment, ReasonCode, Status},
};

/// Everything known about one payment. State and outbox are one value, so they change in one write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PaymentRecord {
    /// Which payment.
    pub key: Key,
    /// The source's provider.
    pub provider: ProviderName,
    /// The deployment's mode.
    pub mode: Mode,
    /// When Sika first learned of it.
    pub created_at: Timestamp,
    /// When its public form last changed.
    pub updated_at: Timestamp,
    /// When anything last happened to it. Its retention counts from here.
    pub(super) active_at: Timestamp,
    /// Whether it is known to be a payment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub standing: Standing,
    /// Whether the provider has said again and again that it has no such payment. It counts only while unconfirmed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) is_denied: bool,
    /// What is known to be true.
    pub facts: Facts,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(in crate::ledger) claims: Claims,
    // The stored name is in the dictionary of `packed`, which never changes.
    #[serde(rename = "hearsay", default, skip_serializing_if = "is_default")]
    pub(super) callback_details: Callbacks,
    /// What the first callback that told of it said that it is for, while it is unconfirmed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub claimed: Option<Claimed>,
    /// What the shop has said.
    #[serde(default, skip_serializing_if = "is_default")]
    pub registration: Option<Registration>,
    /// Whether its provider moves only whole units. Its order relies on this even after its source is removed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) moves_whole_units: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) amount_check: AmountCheck,
    /// The reference under which the shop has been told of money, or which an operator has assigned.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(in crate::ledger) fixed_reference: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) approval: Approval,
    /// The state of its lookups.
    pub schedule: Schedule,
    /// Its events and their deliveries.
    pub outbox: Outbox,
    /// Every change of its balance.
    #[serde(default, skip_serializing_if = "is_default")]
    pub movements: Vec<Movement>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(in crate::ledger) order: OrderLink,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) concerns: Concerns,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) is_forgotten: bool,
    /// A digest of the pointer that was last stored for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) pointers: Option<u32>,
    /// It was read in an earlier format, whose index of references is another. So a review must write it.
    #[serde(skip)]
    pub(super) needs_indexing: bool,
    /// What was received and tried.
    pub history: History,
    /// When the table may forget it. Never set while work is unfinished, unless the provider has denied it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expires_at: Option<Timestamp>,
}

/// Whether a record is known to be a payment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Its provider or the shop has said so.
    #[default]
    Confirmed,
    /// Only a claim or a refund has named it so far, so it may not exist.
    Unconfirmed,
    /// Its id is another name for this payment of the same source.
    AliasOf(TransactionId),
}

impl PaymentRecord {
    /// The record of a payment of which nothing is known yet.
    pub(super) fn blank(key: Key, provider: ProviderName, mode: Mode, now: Timestamp) -> Self {
        Self {
            key,
            provider,
            mode,
            created_at: now,
            updated_at: now,
            active_at: now,
            standing: Standing::Unconfirmed,
            is_denied: false,
            facts: Facts::default(),
            claims: Default::default(),
            callback_details: Default::default(),
            claimed: None,
            registration: None,
            moves_whole_units: false,
            amount_check: Default::default(),
            fixed_reference: None,
            approval: Default::default(),
            schedule: Schedule::new(now),
            outbox: Default::default(),
            movements: Vec::new(),
            order: Default::default(),
            concerns: Default::default(),
            is_forgotten: false,
            pointers: None,
            needs_indexing: false,
            history: Default::default(),
            expires_at: None,
        }
    }

    /// Where it stands. `mismatched` is derived here, so registering before or after the webhook ends the same.
    pub fn status(&self) -> Status {
        match self.facts.outcome() {
            Outcome::Pending => Status::Pending,
            Outcome::Failed | Outcome::Corrected => Status::Failed,
            Outcome::Approved if Comparison::of(self).is_some_and(|amounts| amounts.is_mismatch()) => {
                Status::Mismatched
            }
            Outcome::Approved => Status::Approved,
            Outcome::Reversed => Status::Reversed,
        }
    }

    /// Whether it is known to be a payment of its own.
    pub fn is_confirmed(&self) -> bool {
        self.standing == Standing::Confirmed
    }

    /// The shop's reference. Until it is fixed, a registered one wins.
    pub fn reference(&self) -> Option<&str> {
        let own = self.fixed_reference.as_deref().or(self.registered_reference());
        own.or(self.facts.details.reference())
    }

    pub(super) fn registered_reference(&self) -> Option<&str> {
        self.registration.as_ref()?.reference.as_deref()
    }

    /// The public form.
    pub fn payment(&self) -> Payment {
        let (facts, details, status) = (&self.facts, &self.facts.details, self.status());
        let returned = facts.returned();
        let taken_back_at = facts.taken_back_at().unwrap_or(self.updated_at);
        Payment {
            transaction_id: self.key.transaction_id.clone(),
            source: self.key.source.clone(),
            provider: self.provider.clone(),
            mode: self.mode,
            reference: self.reference().map(str::to_owned),
            typed_reference: self.order.typed.as_ref().map(|typed| typed.text.clone()),
            attempt_id: self.attempt().cloned(),
            provider_reference: details.provider_reference.clone(),
            status,
            resolved_status: status,
            reason_code: match status {
                Status::Mismatched => ReasonCode::AmountMismatch,
                _ => details.reason_code(facts.outcome()),
            },
            reason: details.reason.clone(),
            code: details.code.clone(),
            currency: facts.amount.map(|money| money.currency),
            amount: facts.amount.map(|money| money.currency.format(money.minor)),
            amount_minor: facts.amount.map(|money| money.minor),
            fee_minor: details.fee_minor,
            refunded_minor: returned.refunded,
            chargeback_minor: returned.chargeback,
            dispute: facts.returns.dispute(),
            balance_minor: facts.balance(),
            expected: self.registration.as_ref().and_then(Registration::expected),
            payer: details.payer.clone(),
            metadata: self.registration.as_ref().and_then(|registration| registration.metadata.clone()),
            created_at: self.created_at,
            updated_at: self.updated_at,
            settled_at: facts.settled_at().filter(|_| facts.was_collected()),
            reversed_at: (status == Status::Reversed).then_some(taken_back_at),
            correction: (facts.outcome() == Outcome::Corrected).then_some(Correction {
                previously_reported_status: Status::Approved,
                corrected_at: taken_back_at,
            }),
        }
    }

    /// The provider's reference for it, or else the one that a callback gives.
    pub fn receipt(&self) -> Option<&str> {
        self.facts.details.provider_reference.as_deref().or(self.callback_details.receipt())
    }

    /// The provider's fee, if it is known.
    pub fn fee(&self) -> Option<Money> {
        Some(Money { minor: self.facts.details.fee_minor?, ..self.facts.amount? })
    }

    /// How much of that fee came back with `movement`, which is one of this record's own.
    pub fn fee_returned_with(&self, movement: &Movement) -> Option<i64> {
        // A refund is booked at its own time. If several share a time, the first movement has the fees of them all.
        let first =
            self.movements.iter().find(|own| own.kind == MovementKind::Refund && own.at == movement.at)?;
        if !std::ptr::eq(first, movement) {
            return None;
        }
        let refunds = self.facts.refunds_made();
        let at_that_time = refunds.filter(|refund| refund.at == Some(movement.at));
        at_that_time.filter_map(|refund| refund.fee_returned_minor).reduce(i64::saturating_add)
    }

    /// How much less was paid than was registered, if that is its only mismatch.
    pub fn shortfall(&self) -> Option<Money> {
        Comparison::of(self)?.shortfall()
    }

    /// Its mismatch in words, while it holds money.
    pub(super) fn mismatch(&self) -> Option<String> {
        Comparison::of(self)?.describe().filter(|_| self.facts.balance() != Some(0))
    }

    /// Whether a concern of this `kind` is open.
    pub fn has_concern(&self, kind: ConcernKind) -> bool {
        self.concerns().any(|concern| concern.kind == kind)
    }

    /// What its provider has said that can name a payer, a line for each.
    pub fn text_about_payer(&self) -> String {
        let details = &self.facts.details;
        let claimed = self.callback_details.0.iter().flat_map(|said| [&said.phone, &said.email]);
        let texts = [&details.payer.phone, &details.payer.email, &details.reason].into_iter().chain(claimed);
        texts.flatten().map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    /// This has been stored.
    pub fn note_pointer(&mut self, pointer: &Pointer) {
        self.pointers = Some(pointer.digest());
    }
}
