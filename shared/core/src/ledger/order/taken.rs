//! Payments that Sika matched to another order, and that may have been meant for this one.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use crate::{
    Key, Reference, Timestamp,
    ledger::payment::PaymentRecord,
    text::{plain_form, quoted},
};

/// One such payment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Taken {
    pub key: Key,
    typed: String,
    matched_at: Timestamp,
    by: Reference,
}

impl Taken {
    /// `payment` as one that `order` may have lost. It is not if it holds nothing, or a person has said whose it is.
    pub fn from(order: &Reference, payment: &PaymentRecord) -> Option<Self> {
        let typed = payment
            .order
            .typed
            .as_ref()
            .filter(|typed| plain_form(&typed.text) == plain_form(order.as_str()))?;
        let by = payment.order_reference().filter(|other| other != order)?;
        let matters = !payment.order.is_assigned && payment.facts.balance() != Some(0);
        matters.then(|| Self {
            key: payment.key.clone(),
            typed: typed.text.clone(),
            matched_at: typed.matched_at,
            by,
        })
    }

    /// Whether `order` has exactly what was typed, or was there to be found, and too new for the index to show it.
    pub fn troubles(&self, order: &Reference, registered_at: Timestamp) -> bool {
        self.typed == order.as_str() || registered_at < self.matched_at
    }

    pub fn describe(&self) -> String {
        format!(
            "the payment {} was typed as {}, and Sika has given it to the order {}",
            self.key,
            quoted(&self.typed),
            self.by
        )
    }
}
