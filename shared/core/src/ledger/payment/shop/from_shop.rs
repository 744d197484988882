//! What Sika does on being told something by the shop.

use super::registration::{Registration, RegistrationNeeds};
use crate::{
    AttemptId,
    ledger::{
        Started,
        payment::{
            policy::Context,
            record::{PaymentRecord, Standing},
        },
        record::{Contradiction, NoteKind},
    },
    observation::{AdjustmentKind, CallbackDetails, Outcome},
};

impl PaymentRecord {
    /// Whether the shop has recorded the refund `id`.
    pub fn has_refund(&self, id: &str) -> bool {
        self.facts.returns.find(AdjustmentKind::Refund, id).is_some()
    }

    pub(crate) fn register(
        &mut self,
        later: &Registration,
        context: &Context<'_>,
    ) -> Result<(), Contradiction> {
        let now = context.now;
        let mut merged = self.registration.clone().unwrap_or_default();
        if self.may_be_registered_wrongly(context) {
            merged = Registration {
                reference: merged.reference,
                metadata: merged.metadata,
                attempt: merged.attempt,
                ..Default::default()
            };
        }
        // A repeat has the metadata as it was before the payer was erased from it.
        let metadata = later.metadata.clone().filter(|_| !self.is_forgotten);
        merged.merge(&Registration { metadata, ..later.clone() })?;
        if self.registration.as_ref() == Some(&merged) {
            return Ok(());
        }
        if self.awaits_registered_amount(context) && !self.order.is_assigned {
            // No event has had a balance, so no order has counted it under the provider's reference.
            self.fixed_reference = None;
        }
        if let Some((fixed, _)) = self
            .fixed_reference
            .as_ref()
            .zip(later.reference.as_ref())
            .filter(|(fixed, other)| fixed != other)
        {
            return Err(Contradiction::ReferenceFixed(fixed.clone()));
        }
        if context.policy.registration_needs() >= RegistrationNeeds::Amount {
            self.facts.state_amount(merged.money());
        }
        if self.may_be_registered_wrongly(context) && !self.is_asked_about_with(&merged) {
            self.schedule.on_other_terms();
        }
        self.registration = Some(merged);
        self.standing = Standing::Confirmed;
        if self.facts.reported == Outcome::Pending {
            self.schedule.on_awaited();
            self.schedule.on_news(now);
        }
        let detail = later.money().map_or("no amount".into(), |money| format!("expecting {money}"));
        self.history.note(now, NoteKind::Registration, &detail);
        Ok(())
    }

    /// The attempt that started it, if Sika did.
    pub fn attempt(&self) -> Option<&AttemptId> {
        self.registration.as_ref()?.attempt.as_ref()
    }

    /// Sika registers a payment that it has started.
    pub(crate) fn start(&mut self, started: &Started, context: &Context<'_>) -> Result<(), Contradiction> {
        // The shop was told of it before its attempt was known, under a reference that is nobody's.
        self.fixed_reference.take_if(|fixed| fixed.trim().eq_ignore_ascii_case(&started.label));
        self.register(&started.registration, context)?;
        // A provider that gives no amount gives no payer either.
        if context.policy.registration_needs() >= RegistrationNeeds::Amount && !self.is_forgotten {
            let asked = CallbackDetails { phone: started.phone.clone(), ..Default::default() };
            self.callback_details.keep(&asked, self.facts.amount, &self.order.overruled);
        }
        Ok(())
    }

    /// Whether a lookup would send the provider the same amount and token under `registration` as it does now.
    fn is_asked_about_with(&self, registration: &Registration) -> bool {
        self.registration.as_ref().is_some_and(|held| {
            held.money() == registration.money() && held.lookup_token == registration.lookup_token
        })
    }

    fn awaits_registered_amount(&self, context: &Context<'_>) -> bool {
        context.policy.registration_needs() >= RegistrationNeeds::Amount && self.facts.amount.is_none()
    }

    /// Whether the amount and the token, without which the provider does not answer, have only ever met errors.
    /// Were they fixed, a mistake in either would leave the payment pending for good.
    fn may_be_registered_wrongly(&self, context: &Context<'_>) -> bool {
        context.policy.registration_needs() == RegistrationNeeds::AmountAndToken
            && self.facts.reported == Outcome::Pending
            && self.schedule.has_only_failed()
    }
}
