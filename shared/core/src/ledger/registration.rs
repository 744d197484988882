//! What the merchant says to expect.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{
    money::{Currency, Money},
    payment::{Expected, Metadata},
};

/// The merchant's word on a payment.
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
    /// Anything the merchant wants back in events.
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Option<Metadata>,
}

/// A registration that differs from an earlier one in the named field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} differs from the earlier registration of this payment")]
pub struct Contradiction(pub &'static str);

impl Registration {
    /// Adds what `later` says, unless it contradicts what was said before.
    pub(super) fn merge(&mut self, later: &Self) -> Result<(), Contradiction> {
        fn agree<T: Clone + PartialEq>(
            name: &'static str,
            held: &mut Option<T>,
            later: &Option<T>,
        ) -> Result<(), Contradiction> {
            match later {
                Some(value) if held.get_or_insert_with(|| value.clone()) != value => Err(Contradiction(name)),
                _ => Ok(()),
            }
        }
        agree("reference", &mut self.reference, &later.reference)?;
        agree("currency", &mut self.currency, &later.currency)?;
        agree("amount", &mut self.amount_minor, &later.amount_minor)?;
        agree("metadata", &mut self.metadata, &later.metadata)
    }

    /// Paying more is no mismatch: providers may pass their fee on to the payer.
    pub(super) fn is_not_met_by(&self, paid: Option<Money>) -> bool {
        paid.is_some_and(|paid| {
            self.currency.is_some_and(|currency| currency != paid.currency)
                || self.amount_minor.is_some_and(|least| paid.minor < least)
        })
    }

    pub(super) fn expected(&self) -> Option<Expected> {
        let currency = self.currency?;
        let amount = self.amount_minor.map(|minor| currency.format(minor));
        Some(Expected { amount, amount_minor: self.amount_minor, currency })
    }
}
