//! What unsigned callbacks have said beyond their claims. Anybody who has seen the callback's URL can say it.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use crate::{
    ledger::payment::facts::{Facts, take},
    money::Money,
    observation::{CallbackDetails, Failure, Outcome},
    phone::{self, Country},
    text::{self, MAX_TEXT_BYTES},
};

/// A payment has one true callback. A few more are enough to show that they differ.
const MAX_KEPT: usize = 4;

/// The details of a payment's callbacks, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Callbacks(pub Vec<CallbackDetails>);

/// Whether by the amount that a callback `said`, less was paid than is `held`. An operator can have `overruled` it.
fn is_in_question(said: Money, held: Option<Money>, overruled: &[Money]) -> bool {
    let may_be_less = |held: Money| said.currency != held.currency || said.minor < held.minor;
    held.is_some_and(may_be_less) && !overruled.contains(&said)
}

impl Callbacks {
    pub fn keep(&mut self, said: &CallbackDetails, held: Option<Money>, overruled: &[Money]) {
        let country = said.amount.and_then(|amount| Country::of(amount.currency));
        let said = CallbackDetails {
            provider_reference: said.provider_reference.as_ref().map(|text| text::tidy(text, MAX_TEXT_BYTES)),
            phone: said.phone.as_ref().and_then(|number| phone::e164(number, country)),
            email: said.email.as_ref().map(|text| text::tidy(text, MAX_TEXT_BYTES)),
            name: said.name.as_ref().map(|text| text::tidy(text, MAX_TEXT_BYTES)),
            failure: said.failure.as_ref().map(|failure| Failure {
                reason_code: failure.reason_code,
                reason: failure.reason.as_ref().map(|text| text::tidy(text, MAX_TEXT_BYTES)),
                code: failure.code.as_ref().map(|code| text::tidy(code, MAX_TEXT_BYTES)),
            }),
            ..*said
        };
        if said == CallbackDetails::default() || self.0.contains(&said) {
            return;
        }
        let would_open_question = |amount: Money| match held {
            Some(_) => {
                is_in_question(amount, held, overruled) && self.in_question(held, overruled).is_empty()
            }
            None => self.0.iter().filter_map(|kept| kept.amount).all(|kept| amount.minor < kept.minor),
        };
        if self.0.len() < MAX_KEPT {
            self.0.push(said);
        } else if said.amount.is_some_and(would_open_question) {
            // Other callbacks must not crowd out the one that stops an order from shipping.
            self.0[MAX_KEPT - 1] = said;
        }
    }

    /// The amounts by which less was paid than is `held`. No lookup can tell which is right.
    pub fn in_question(&self, held: Option<Money>, overruled: &[Money]) -> Vec<Money> {
        let amounts = self.0.iter().filter_map(|said| said.amount);
        amounts.filter(|&said| is_in_question(said, held, overruled)).collect()
    }

    /// The receipt that the latest of them gives.
    pub fn receipt(&self) -> Option<&str> {
        self.0.iter().rev().find_map(|said| said.provider_reference.as_deref())
    }

    /// Once the outcome is confirmed, the latest callback fills the gaps that the provider's own answers leave.
    pub fn fill_gaps_in(&self, facts: &mut Facts) {
        if facts.best_word() == Outcome::Failed {
            for failure in self.0.iter().rev().filter_map(|said| said.failure.as_ref()) {
                facts.details.fill_reason(failure);
            }
        }
        if !facts.was_called_paid() {
            return;
        }
        let details = &mut facts.details;
        for said in self.0.iter().rev() {
            take(&mut details.provider_reference, said.provider_reference.clone(), false);
            take(&mut details.payer.phone, said.phone.clone(), false);
            take(&mut details.payer.email, said.email.clone(), false);
            take(&mut details.payer.name, said.name.clone(), false);
        }
    }

    /// How they contradict what is recorded.
    pub fn contradictions(&self, facts: &Facts, overruled: &[Money]) -> Vec<String> {
        let mut details = Vec::new();
        for said in &self.0 {
            let amount = said.amount.filter(|amount| !overruled.contains(amount));
            if let Some((said, held)) = amount.zip(facts.amount).filter(|(said, held)| said != held) {
                details.push(format!("a callback gives the amount as {said}, but it is recorded as {held}"));
            }
            let receipts = said.provider_reference.as_ref().zip(facts.details.provider_reference.as_ref());
            if let Some((said, held)) = receipts.filter(|(said, held)| said != held) {
                details.push(format!("a callback gives the receipt as {said}, but it is recorded as {held}"));
            }
        }
        details
    }
}
