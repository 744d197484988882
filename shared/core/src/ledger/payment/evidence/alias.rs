//! One payment with two ids. One record holds the money, and the other only points to it.
//!
//! Becoming an alias and being approved are both writes to the same item, so only one of them can happen. An alias
//! then hands what it knew to its payment, and that work has a due time like any other.

use crate::{
    Timestamp, TransactionId,
    ledger::{
        payment::{
            input::{Input, Via},
            policy::Context,
            record::{PaymentRecord, Standing},
            shop::Registration,
        },
        record::{ConcernKind, NoteKind},
    },
    observation::{Observation, Outcome},
    report::Claim,
};

impl PaymentRecord {
    /// The payment that this record's id is another name for.
    pub fn alias_of(&self) -> Option<&TransactionId> {
        match &self.standing {
            Standing::AliasOf(payment) => Some(payment),
            Standing::Confirmed | Standing::Unconfirmed => None,
        }
    }

    /// The payment that `input` is really meant for, if not this record.
    pub(crate) fn redirects(&self, input: &Input) -> Option<&TransactionId> {
        let is_for_payment = matches!(
            input,
            Input::Report { .. }
                | Input::Register(_)
                | Input::Started(_)
                | Input::Refund(_)
                | Input::Record(_)
                | Input::Inherit(_)
                | Input::Assign(..)
        );
        self.alias_of().filter(|_| is_for_payment)
    }

    /// A record that has held money stays a payment: the shop may have shipped on it.
    pub(crate) fn become_alias(&mut self, payment: &TransactionId, now: Timestamp) {
        if self.facts.outcome() >= Outcome::Approved || *payment == self.key.transaction_id {
            return;
        }
        let knows_something = !self.history.notes.is_empty();
        self.standing = Standing::AliasOf(payment.clone());
        self.concerns = Default::default();
        self.order.moving_to = None;
        self.schedule.on_alias(knows_something.then_some(now));
    }

    pub(crate) fn end_hand_over(&mut self) {
        if self.alias_of().is_some() {
            self.schedule.on_alias(None);
        }
    }

    pub(crate) fn inherit(&mut self, alias: &Self, context: &Context<'_>) {
        let (now, id) = (context.now, &alias.key.transaction_id);
        self.history.note(now, NoteKind::Lookup, &format!("{id} is another name for this payment"));
        if let Some(registration) = &alias.registration
            && let Err(contradiction) = self.register(registration, context)
        {
            let detail = format!("it was also registered as {id}, but {contradiction}");
            self.concerns.raise(ConcernKind::ReferenceChanged, &detail, now);
            // If only the reference stood in the way, the amount is still checked.
            let _ = self.register(&Registration { reference: None, ..registration.clone() }, context);
        }
        if let Some(order) = alias.reference().filter(|_| alias.order.is_assigned) {
            let detail =
                format!("it was assigned to the order {order} as {id}; assign it again under this id");
            self.concerns.raise(ConcernKind::ReferenceChanged, &detail, now);
        }
        let facts = Observation {
            adjustments: alias.facts.returns.adjustments.clone(),
            reference: alias.facts.details.reference.clone(),
            fallback_reference: alias.facts.details.fallback_reference.clone(),
            ..Default::default()
        };
        if facts != Observation::default() {
            self.receive(&facts, None, Via::List, context);
        }
        if let Some(at) = alias.facts.timing.success_webhook_at() {
            self.facts.timing.note_success_webhook(at);
        }
        for claim in alias.claims.iter() {
            let claim = if claim.is_of_success() { Claim::Outcome(Outcome::Approved) } else { claim.clone() };
            self.record_claim(claim, context);
        }
        // The answer that joined the two is lost if its function dies now, and may have had the outcome or the reference.
        let lacks_something = !self.facts.was_reported_paid() || self.reference().is_none();
        if lacks_something && !self.schedule.is_asking() {
            self.record_claim(Claim::Changed, context);
        }
    }
}
