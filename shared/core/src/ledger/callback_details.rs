//! What unsigned callbacks have said beyond their claims. Anybody who has seen the callback's URL can say it.

use super::{concerns::ConcernKind, details::take, record::PaymentRecord};
use crate::{
    Timestamp,
    money::Money,
    observation::{CallbackDetails, Failure, Outcome},
    phone::{self, Country},
    text::{self, MAX_TEXT_BYTES},
};

/// A payment has one true callback. A few more are enough to show that they differ.
const MAX_KEPT: usize = 4;

impl PaymentRecord {
    /// When its callbacks say that it was paid, latest first.
    pub fn claimed_times(&self) -> Vec<Timestamp> {
        self.callback_details.iter().rev().filter_map(|said| said.paid_at).collect()
    }

    pub(super) fn keep_callback_details(&mut self, said: &CallbackDetails) {
        let country = said.amount.and_then(|amount| Country::of(amount.currency));
        let said = CallbackDetails {
            provider_reference: said.provider_reference.as_ref().map(|text| text::tidy(text, MAX_TEXT_BYTES)),
            phone: said.phone.as_ref().and_then(|number| phone::e164(number, country)),
            email: said.email.as_ref().map(|text| text::tidy(text, MAX_TEXT_BYTES)),
            failure: said.failure.as_ref().map(|failure| Failure {
                reason_code: failure.reason_code,
                reason: failure.reason.as_ref().map(|text| text::tidy(text, MAX_TEXT_BYTES)),
                code: failure.code.as_ref().map(|code| text::tidy(code, MAX_TEXT_BYTES)),
            }),
            ..*said
        };
        if said == CallbackDetails::default() || self.callback_details.contains(&said) {
            return;
        }
        if self.callback_details.len() < MAX_KEPT {
            self.callback_details.push(said);
        } else if said.amount.is_some_and(|amount| self.would_open_question(amount)) {
            // Other callbacks must not crowd out the one that stops an order from shipping.
            self.callback_details[MAX_KEPT - 1] = said;
        }
    }

    /// Whether a callback's amount `said` would be the first in question, now or once the payment has an amount.
    fn would_open_question(&self, said: Money) -> bool {
        match self.facts.amount {
            Some(_) => self.is_in_question(said) && self.amounts_in_question().next().is_none(),
            None => self.claimed_amounts().all(|kept| said.minor < kept.minor),
        }
    }

    fn claimed_amounts(&self) -> impl Iterator<Item = Money> {
        self.callback_details.iter().filter_map(|said| said.amount)
    }

    /// The amounts of callbacks by which less was paid than is recorded. No lookup can tell which is right.
    pub(super) fn amounts_in_question(&self) -> impl Iterator<Item = Money> {
        self.claimed_amounts().filter(|&said| self.is_in_question(said))
    }

    fn is_in_question(&self, said: Money) -> bool {
        let may_be_less = |held: Money| said.currency != held.currency || said.minor < held.minor;
        self.facts.amount.is_some_and(may_be_less) && !self.order.overruled.contains(&said)
    }

    /// Once the outcome is confirmed, the latest callback fills the gaps that the provider's own answers leave.
    pub(super) fn show_callback_details(&mut self) {
        if self.facts.reported == Outcome::Failed {
            for failure in self.callback_details.iter().rev().filter_map(|said| said.failure.as_ref()) {
                self.facts.details.fill_reason(failure);
            }
        }
        if !self.facts.was_reported_paid() {
            return;
        }
        let details = &mut self.facts.details;
        for said in self.callback_details.iter().rev() {
            take(&mut details.provider_reference, said.provider_reference.clone(), false);
            take(&mut details.payer.phone, said.phone.clone(), false);
            take(&mut details.payer.email, said.email.clone(), false);
        }
    }

    /// How its callbacks contradict what is recorded.
    pub(super) fn callback_causes(&self) -> Vec<(ConcernKind, String)> {
        let mut details = Vec::new();
        for said in &self.callback_details {
            let amount = said.amount.filter(|amount| !self.order.overruled.contains(amount));
            if let Some((said, held)) = amount.zip(self.facts.amount).filter(|(said, held)| said != held) {
                details.push(format!("a callback gives the amount as {said}, but it is recorded as {held}"));
            }
            let receipts =
                said.provider_reference.as_ref().zip(self.facts.details.provider_reference.as_ref());
            if let Some((said, held)) = receipts.filter(|(said, held)| said != held) {
                details.push(format!("a callback gives the receipt as {said}, but it is recorded as {held}"));
            }
        }
        details.into_iter().map(|detail| (ConcernKind::CallbackDiffers, detail)).collect()
    }
}
