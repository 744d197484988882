//! What the shop says to expect.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{
    ProviderName, Reference,
    money::{Currency, Money},
    payment::{Expected, Metadata},
    text::quoted,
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

/// Why something that the shop sent cannot be true beside what is recorded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Contradiction {
    /// A registration differs from an earlier one in this field.
    #[error("{0} differs from the earlier registration of this payment")]
    Registration(&'static str),
    /// A registration names another reference than an event has.
    #[error("reference differs from {}, under which the shop has already been told of this payment", quoted(.0))]
    ReferenceFixed(String),
    /// A refund's id is in use.
    #[error("amount differs from the earlier refund with this refund_id")]
    OtherRefund,
    /// A refund is for more than this balance.
    #[error("the refund is more than the payment's balance, which is {0}")]
    OverBalance(Money),
    /// There is no balance to take a refund from.
    #[error("the payment has no known amount, so nothing of it can be refunded")]
    NoAmount,
    /// The payment has this many refunds already.
    #[error("a payment can have at most {0} refunds")]
    TooManyRefunds(usize),
    /// A refund would be counted twice.
    #[error("{0} reports its own refunds, so Sika records only those")]
    ProviderReportsRefunds(ProviderName),
    /// An order differs from its earlier registration in this field.
    #[error("{0} differs from the earlier registration of this order")]
    Order(&'static str),
    /// An order is registered again for another amount than this.
    #[error("amount differs from this order's, which is {}; to change it, also send previous_amount_minor: {}", .0, .0.minor)]
    OrderAmount(Money),
    /// A change of amount names another amount than this, which is the present one.
    #[error("previous_amount_minor is not this order's present amount, which is {}", .0.minor)]
    PreviousAmount(Money),
    /// A change of amount comes too late.
    #[error("this order has been paid, so its amount cannot change")]
    OrderWasPaid,
    /// There is no order to change, or to assign a payment to.
    #[error("no order is registered with the reference {}", quoted(.0.as_str()))]
    NoOrder(Reference),
    /// A payment cannot leave this order.
    #[error("the order {} was paid, and would not be covered without this payment", quoted(.0))]
    NeededByOrder(String),
}

/// Takes a `later` value if none is `held`, and fails with `otherwise` if the two differ.
pub(super) fn agree<T: Clone + PartialEq>(
    held: &mut Option<T>,
    later: &Option<T>,
    otherwise: Contradiction,
) -> Result<(), Contradiction> {
    match later {
        Some(value) if held.get_or_insert_with(|| value.clone()) != value => Err(otherwise),
        _ => Ok(()),
    }
}

impl Registration {
    /// The amount, if it names one.
    pub fn money(&self) -> Option<Money> {
        Some(Money { minor: self.amount_minor?, currency: self.currency? })
    }

    /// Adds what `later` says, unless it contradicts what was said before.
    pub(super) fn merge(&mut self, later: &Self) -> Result<(), Contradiction> {
        let differs = Contradiction::Registration;
        agree(&mut self.reference, &later.reference, differs("reference"))?;
        agree(&mut self.currency, &later.currency, differs("currency"))?;
        agree(&mut self.amount_minor, &later.amount_minor, differs("amount"))?;
        agree(&mut self.lookup_token, &later.lookup_token, differs("lookup_token"))?;
        agree(&mut self.metadata, &later.metadata, differs("metadata"))
    }

    pub(super) fn expected(&self) -> Option<Expected> {
        let currency = self.currency?;
        let amount = self.amount_minor.map(|minor| currency.format(minor));
        Some(Expected { amount, amount_minor: self.amount_minor, currency })
    }
}
