//! A payment as its order sees it.

use std::fmt::{self, Debug};

use serde::{Deserialize, Serialize};

use super::{approval::Approval, order_link::Mover};
use crate::{
    Key, Timestamp,
    ledger::{payment::record::PaymentRecord, record::is_default},
    money::{Currency, Money},
    payment::Status,
};

/// All that an order needs to know of one of its payments. When this changes, the payment owes its order an update.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// Which payment.
    #[serde(flatten)]
    pub key: Key,
    /// Where it stands.
    pub status: Status,
    /// The currency of its balance.
    pub currency: Option<Currency>,
    /// What the shop holds of it.
    pub balance_minor: Option<i64>,
    pub(crate) created_at: Timestamp,
    /// By it an order knows which update it has counted, even if a later one brings the balance back to what it was.
    pub(crate) revision: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) refunded_minor: i64,
    /// What was collected and has gone back, as a refund, a reversal or a chargeback. A corrected payment has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) returned_minor: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) fee_minor: Option<i64>,
    /// The part of its amount that is a fee which the payer bore.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) payer_fee_minor: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) moves_whole_units: bool,
    /// The lower amount that a callback gives, until an operator accepts the payment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) amount_in_question: Option<Money>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) settled_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) clearance: Clearance,
    /// An operator has named this order for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_assigned: bool,
    /// What wants it for another order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) leaving: Option<Mover>,
    /// It is mismatched only by being less than was registered, and has not heard that its order is paid all the same.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_short: bool,
}

/// Whether a payment's money may ship an order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Clearance {
    /// Its approval is not withheld. If it holds money its reference is fixed, so it can pay for no other order.
    #[default]
    Cleared,
    /// It is not approved, or its approval or its reference is withheld.
    #[serde(alias = "before_start")]
    NotYet,
}

impl Share {
    /// Its balance, if that is known and above 0.
    pub(crate) fn held(&self) -> Option<Money> {
        Some(Money { minor: self.balance_minor.filter(|&minor| minor > 0)?, currency: self.currency? })
    }

    pub(crate) fn of(record: &PaymentRecord) -> Self {
        let facts = &record.facts;
        let has_one_order = record.fixed_reference.is_some() || facts.balance() == Some(0);
        let is_cleared = record.approval == Approval::Allowed && has_one_order;
        let collected = facts.amount.filter(|_| facts.was_collected());
        let in_question = record.callback_details.in_question(facts.amount, &record.order.overruled);
        Self {
            key: record.key.clone(),
            status: record.status(),
            currency: facts.amount.map(|money| money.currency),
            balance_minor: facts.balance(),
            created_at: record.created_at,
            revision: record.order.revision,
            refunded_minor: collected.map_or(0, |_| facts.refunded()),
            returned_minor: collected.zip(facts.balance()).map_or(0, |(amount, held)| amount.minor - held),
            fee_minor: facts.details.fee_minor,
            payer_fee_minor: facts.details.payer_fee_minor,
            moves_whole_units: record.moves_whole_units,
            amount_in_question: in_question.into_iter().min_by_key(|money| money.minor),
            settled_at: facts.settled_at(),
            clearance: if is_cleared { Clearance::Cleared } else { Clearance::NotYet },
            is_assigned: record.order.is_assigned,
            leaving: record.mover(),
            is_short: record.shortfall().is_some() && !record.order.is_made_up,
        }
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {}", self.key, self.status)?;
        let Some(currency) = self.currency.filter(|_| self.status.is_collected()) else { return Ok(()) };
        if let Some(minor) = self.balance_minor {
            write!(f, ", with a balance of {}", Money { minor, currency })?;
        }
        if let Some(minor) = self.payer_fee_minor.filter(|&minor| minor > 0) {
            write!(
                f,
                "; the payer bore a fee of {}, which pays nothing of the order",
                Money { minor, currency }
            )?;
        }
        Ok(())
    }
}
