//! What unsigned callbacks have said beyond their claims. Anybody who has seen the callback's URL can say it.

use super::{ConcernKind, Record, details::take};
use crate::{
    Timestamp,
    observation::CallbackDetails,
    phone::{self, Country},
    text::{self, MAX_TEXT_BYTES},
};

/// A payment has one true callback. A few more are enough to show that they differ.
const MAX_KEPT: usize = 4;

impl Record {
    /// When its callbacks say that it was paid, latest first.
    pub fn claimed_times(&self) -> Vec<Timestamp> {
        self.callback_details.iter().rev().filter_map(|said| said.paid_at).collect()
    }

    pub(super) fn keep_callback_details(&mut self, said: &CallbackDetails) {
        let country = said.amount.and_then(|amount| Country::of(amount.currency));
        let said = CallbackDetails {
            provider_reference: said.provider_reference.as_ref().map(|text| text::tidy(text, MAX_TEXT_BYTES)),
            phone: said.phone.as_ref().and_then(|number| phone::e164(number, country)),
            ..*said
        };
        if said != CallbackDetails::default()
            && !self.callback_details.contains(&said)
            && self.callback_details.len() < MAX_KEPT
        {
            self.callback_details.push(said);
        }
    }

    /// Once the payment is confirmed, the latest callback fills the gaps that the provider's own answers leave.
    pub(super) fn show_callback_details(&mut self) {
        if !self.facts.was_reported_paid() {
            return;
        }
        let details = &mut self.facts.details;
        for said in self.callback_details.iter().rev() {
            take(&mut details.provider_reference, said.provider_reference.clone(), false);
            take(&mut details.payer.phone, said.phone.clone(), false);
        }
    }

    /// How its callbacks contradict what is recorded.
    pub(super) fn callback_causes(&self) -> Vec<(ConcernKind, String)> {
        let mut details = Vec::new();
        for said in &self.callback_details {
            if let Some((said, held)) = said.amount.zip(self.facts.amount).filter(|(said, held)| said != held)
            {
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
