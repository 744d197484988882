//! What the shop says to expect.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use crate::{
    AttemptId,
    ledger::record::{Contradiction, agree, is_default},
    money::{Currency, Money},
    payment::{Expected, Metadata},
};

/// What the shop has registered for a payment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Registration {
    /// The order it pays for.
    #[serde(skip_serializing_if = "is_default")]
    pub reference: Option<String>,
    /// The least that should be paid.
    #[serde(skip_serializing_if = "is_default")]
    pub amount_minor: Option<i64>,
    /// The currency it should be paid in.
    #[serde(skip_serializing_if = "is_default")]
    pub currency: Option<Currency>,
    /// Anything the shop wants back in events.
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Option<Metadata>,
    /// What the provider wants beside the id before it answers about this payment. It is never shown.
    #[serde(skip_serializing_if = "is_default")]
    pub lookup_token: Option<String>,
    /// The attempt that started it, if Sika did.
    #[serde(skip_serializing_if = "is_default")]
    pub attempt: Option<AttemptId>,
}

/// What an attempt says of one of its payments.
#[derive(Clone, Debug)]
pub struct Started {
    /// What a shop would have registered.
    pub registration: Registration,
    /// What the provider was given in the place of the reference.
    pub label: String,
    /// The number that was prompted.
    pub phone: Option<String>,
}

/// What only the shop can say of a provider's payments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum RegistrationNeeds {
    /// Nothing: the provider says it all.
    #[default]
    Nothing,
    /// The amount. The shop fixed it when asking for the payment, and the provider confirms only the outcome.
    Amount,
    /// The amount, and a token without which the provider cannot be asked.
    AmountAndToken,
}

impl Registration {
    /// The amount, if it names one.
    pub fn money(&self) -> Option<Money> {
        Some(Money { minor: self.amount_minor?, currency: self.currency? })
    }

    /// Adds what `later` says, unless it contradicts what was said before.
    pub(crate) fn merge(&mut self, later: &Self) -> Result<(), Contradiction> {
        let differs = Contradiction::Registration;
        agree(&mut self.attempt, &later.attempt, differs("attempt"))?;
        agree(&mut self.reference, &later.reference, differs("reference"))?;
        agree(&mut self.currency, &later.currency, differs("currency"))?;
        agree(&mut self.amount_minor, &later.amount_minor, differs("amount"))?;
        agree(&mut self.lookup_token, &later.lookup_token, differs("lookup_token"))?;
        agree(&mut self.metadata, &later.metadata, differs("metadata"))
    }

    pub(crate) fn expected(&self) -> Option<Expected> {
        let currency = self.currency?;
        let amount = self.amount_minor.map(|minor| currency.format(minor));
        Some(Expected { amount, amount_minor: self.amount_minor, currency })
    }
}
