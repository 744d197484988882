//! A person's word that money came. It stands in for the provider's until there is one, and never replaces it.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::Facts;
use crate::{Reference, Timestamp, ledger::record::is_default, money::Money, observation::Outcome};

/// What a person has recorded. It is kept after the provider has spoken, so that a repeat is still known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entered {
    pub amount: Money,
    #[serde(default, skip_serializing_if = "is_default")]
    pub order: Option<Reference>,
    /// The amount that the payment would have without it: the provider's, or the registered one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stated: Option<Money>,
    /// Sika knew no such payment, so its id may be a receipt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_unknown: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub voided_at: Option<Timestamp>,
}

impl Facts {
    /// The provider's outcome, or a person's while the provider has not called it paid.
    pub(crate) fn best_word(&self) -> Outcome {
        match self.entered.as_ref().filter(|_| !self.was_reported_paid()) {
            Some(Entered { voided_at: Some(_), .. }) => Outcome::Corrected,
            Some(_) => Outcome::Approved,
            None => self.reported,
        }
    }

    /// Whether a person has recorded it, even in error, and the provider has not called it paid.
    pub fn rests_on_recording(&self) -> bool {
        self.entered.is_some() && !self.was_reported_paid()
    }

    /// Whether it is approved on a person's word alone.
    pub fn is_only_entered(&self) -> bool {
        self.rests_on_recording() && self.best_word() == Outcome::Approved
    }

    /// Whether the provider or a person has ever called it paid.
    pub(crate) fn was_called_paid(&self) -> bool {
        self.best_word() >= Outcome::Approved
    }

    /// Whether a person has recorded it under an id that may be a receipt, and the provider has not named it.
    pub fn may_be_under_receipt(&self) -> bool {
        self.rests_on_recording() && self.entered.as_ref().is_some_and(|entered| entered.was_unknown)
    }

    /// Its amount as the provider or the registration has it.
    pub(crate) fn stated_amount(&self) -> Option<Money> {
        self.entered.as_ref().map_or(self.amount, |entered| entered.stated)
    }

    /// The provider or the registration gives `amount`. A person's gives way only to one that the provider confirms,
    /// or once it is void and the payment is paid after all.
    pub(crate) fn state_amount(&mut self, amount: Option<Money>) {
        let (is_paid, is_confirmed) = (self.was_reported_paid(), self.amount_stage == Outcome::Approved);
        self.amount = match &mut self.entered {
            None => amount,
            Some(entered) => {
                entered.stated = amount;
                let gives_way = is_confirmed || (is_paid && entered.voided_at.is_some());
                if gives_way { amount } else { Some(entered.amount) }
            }
        };
    }
}
