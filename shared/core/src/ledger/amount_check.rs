//! Whether a payment is for what the shop registered.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::record::PaymentRecord;
use crate::{money::Money, payment::Status};

/// How a payment's amount is compared with the registered one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum AmountCheck {
    /// A fee that the payer bore is no part of it, and it may lack what its provider cannot move.
    #[default]
    Fair,
    /// As the two stand. Formats 1 and 2 compared them so, and the shop has been told the result.
    Plain,
}

impl PaymentRecord {
    /// Whether it is for less than was registered, or in another currency. Paying more is no mismatch.
    pub(super) fn misses_registration(&self) -> bool {
        let Some((paid, registration)) = self.compared_amount().zip(self.registration.as_ref()) else {
            return false;
        };
        let may_lack_minor = match self.amount_check {
            AmountCheck::Fair if self.moves_whole_units => paid.currency.whole_unit_minor() - 1,
            _ => 0,
        };
        registration.currency.is_some_and(|currency| currency != paid.currency)
            || registration.amount_minor.is_some_and(|least| least - paid.minor > may_lack_minor)
    }

    fn compared_amount(&self) -> Option<Money> {
        let amount = self.facts.amount?;
        let payer_fee_minor = match self.amount_check {
            AmountCheck::Fair => self.facts.details.payer_fee_minor.unwrap_or(0),
            AmountCheck::Plain => 0,
        };
        Some(Money { minor: (amount.minor - payer_fee_minor).max(0), ..amount })
    }

    /// How much less was paid than was registered, if that is its only mismatch.
    pub fn shortfall(&self) -> Option<Money> {
        let (paid, expected) = (self.compared_amount()?, self.registration.as_ref()?.money()?);
        self.is_short().then_some(Money { minor: expected.minor - paid.minor, ..paid })
    }

    /// Whether it is mismatched only by being less than was registered.
    pub(super) fn is_short(&self) -> bool {
        let expected = self.registration.as_ref().and_then(|registration| registration.currency);
        self.status() == Status::Mismatched && expected == self.facts.amount.map(|money| money.currency)
    }

    /// Its mismatch in words, while it holds money.
    pub(super) fn mismatch(&self) -> Option<String> {
        let (paid, expected) = (self.compared_amount()?, self.registration.as_ref()?);
        let currency = expected.currency?;
        let expected =
            expected.amount_minor.map_or(currency.to_string(), |minor| Money { minor, currency }.to_string());
        let besides = if self.facts.amount == Some(paid) { "" } else { " besides the provider's fee" };
        let holds_money = self.status() == Status::Mismatched && self.facts.balance() != Some(0);
        holds_money.then(|| format!("paid {paid}{besides}, but registered as {expected}"))
    }
}
