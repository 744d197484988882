//! Whether a payment is for what the shop registered.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::registration::Registration;
use crate::{ledger::payment::record::PaymentRecord, money::Money, observation::Outcome};

/// How a payment's amount is compared with the registered one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AmountCheck {
    /// A fee that the payer bore is no part of it, and it may lack what its provider cannot move.
    #[default]
    Fair,
    /// As the two stand. Formats 1 and 2 compared them so, and the shop has been told the result.
    Plain,
}

/// What was paid, beside what was registered.
pub(crate) struct Comparison<'a> {
    expected: &'a Registration,
    /// The amount, less any fee that is no part of it.
    paid: Money,
    fee_minor: i64,
    may_lack_minor: i64,
}

impl<'a> Comparison<'a> {
    /// That of an approved payment which has an amount and a registration.
    pub fn of(record: &'a PaymentRecord) -> Option<Self> {
        let amount = record.facts.amount.filter(|_| record.facts.outcome() == Outcome::Approved)?;
        let is_fair = record.amount_check == AmountCheck::Fair;
        let fee_minor = if is_fair { record.facts.details.payer_fee_minor.unwrap_or(0) } else { 0 };
        Some(Self {
            expected: record.registration.as_ref()?,
            paid: Money { minor: (amount.minor - fee_minor).max(0), ..amount },
            fee_minor,
            may_lack_minor: if is_fair && record.moves_whole_units {
                amount.currency.whole_unit_minor() - 1
            } else {
                0
            },
        })
    }

    /// Whether it is for less than was registered, or in another currency. Paying more is no mismatch.
    pub fn is_mismatch(&self) -> bool {
        self.expected.currency.is_some_and(|currency| currency != self.paid.currency)
            || self.expected.amount_minor.is_some_and(|least| least - self.paid.minor > self.may_lack_minor)
    }

    /// How much less was paid than was registered, if that is its only mismatch.
    pub fn shortfall(&self) -> Option<Money> {
        let expected = self.expected.money().filter(|money| money.currency == self.paid.currency)?;
        self.is_mismatch().then_some(Money { minor: expected.minor - self.paid.minor, ..expected })
    }

    /// Its mismatch in words, if it has one.
    pub fn describe(&self) -> Option<String> {
        let currency = self.expected.currency.filter(|_| self.is_mismatch())?;
        let expected = self.expected.money().map_or(currency.to_string(), |money| money.to_string());
        let besides = if self.fee_minor > 0 { " besides the provider's fee" } else { "" };
        Some(format!("paid {}{besides}, but registered as {expected}", self.paid))
    }
}
