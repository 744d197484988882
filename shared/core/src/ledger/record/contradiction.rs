//! What the shop or an operator cannot be granted.

use std::{fmt::Debug, time::Duration};

use crate::{
    Key, ProviderName, Reference,
    attempt::Allowance,
    money::{Currency, Money},
    order::OrderStatus,
    text::quoted,
};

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
    /// A payment has no refund with this id.
    #[error("the payment has no refund with the refund_id {}", quoted(.0))]
    NoRefund(String),
    /// A recording differs from an earlier one in this field.
    #[error("{0} differs from the earlier recording of this payment; if that one was wrong, void it first")]
    OtherRecording(&'static str),
    /// A recording names another order than this, which is the payment's.
    #[error("reference differs from this payment's, which is {}; assign it to move it to another order", quoted(.0))]
    OtherOrder(String),
    /// A recording has another amount than this.
    #[error("amount differs from the one that the provider has confirmed, which is {0}")]
    ConfirmedAmount(Money),
    /// A recording is for less than this.
    #[error("amount is less than the payment's refunds, which are {0}; void those that are wrong first")]
    BelowRefunds(Money),
    /// A recording is of money that has gone.
    #[error(
        "the provider has reversed or corrected this payment; if the money came another way, record it by-hand"
    )]
    TakenBack,
    /// A recording is in a currency that its source never has.
    #[error("this source is paid only in {0}")]
    OnlyCurrency(Currency),
    /// A recording under a new id may be of this payment.
    #[error("the order has the payment {}, at this source, for this amount and with no receipt; record that one", quoted(.0))]
    MayBeKnown(String),
    /// A receipt does not say which payment is meant.
    #[error("several payments have this receipt, so give the id of one: {}", .0.join(" or "))]
    SharedReceipt(Vec<String>),
    /// This payment or refund is the provider's word.
    #[error("the provider has reported this {0}, so it cannot be voided")]
    Reported(&'static str),
    /// There is nothing to void.
    #[error("nobody has recorded this payment as paid, so there is nothing to void")]
    NotRecorded,
    /// The time in this field must not be in the future.
    #[error("that time is in the future")]
    TimeIsAhead(&'static str),
    /// The time in this field cannot be meant.
    #[error("that time is before the year 2000")]
    TimeIsTooEarly(&'static str),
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
    /// An order has shipped, so it is neither closed nor kept open.
    #[error(
        "this order has been paid, so it can neither be cancelled nor expire; refund its payments instead"
    )]
    PaidOrderStaysOpen,
    /// An idempotency key has made an attempt of another request.
    #[error("this Idempotency-Key has made an attempt with another body; use a new key for a new attempt")]
    OtherWish,
    /// Another attempt holds the order, probably for this long.
    #[error("the order has an attempt that may still be paid, or is being counted; try again in {} s", whole_seconds(*.0))]
    AttemptOpen(Duration),
    /// The pay page has used up this allowance, for this long.
    #[error("the pay page has made too many attempts; try again in {} s", whole_seconds(*.1))]
    TooOften(Allowance, Duration),
    /// The order has this status, and so takes no attempt.
    #[error("the order is {0}; reopen it first")]
    OrderClosed(OrderStatus),
    /// The order is about to expire.
    #[error("the order is past its expires_at; reopen it first")]
    OrderPastItsTime,
    /// The order needs no more money.
    #[error("the order has nothing due")]
    NothingDue,
    /// An attempt asks for more than this.
    #[error("amount is more than is due, which is {0}")]
    OverDue(Money),
    /// There is no attempt with this id.
    #[error("Sika has no attempt with the id {}", quoted(.0))]
    NoAttempt(String),
    /// The time in this field must be in the future.
    #[error("that time has passed; give one in the future")]
    TimeHasPassed(&'static str),
    /// There is no order to change, or to assign a payment to.
    #[error("no order is registered with the reference {}", quoted(.0.as_str()))]
    NoOrder(Reference),
    /// There is no payment with this id.
    #[error("Sika has no record of the payment {}, which does not mean that it failed", quoted(.0))]
    NoPayment(String),
    /// An id does not say which of these sources is meant.
    #[error("several sources have this id, so give its source: {}", .0.join(" or "))]
    SeveralSources(Vec<String>),
    /// Only a callback has named the payment.
    #[error("the provider has not confirmed this payment; if the money came, record it")]
    NotConfirmed,
    /// Nothing can be sent to the shop.
    #[error("sending is switched off by deliver = false, so nothing can be sent")]
    DeliveryOff,
    /// A payment cannot leave this order.
    #[error("the order {} was paid, and would not be covered without this payment; only a forced move takes it", quoted(.0))]
    NeededByOrder(String),
}

impl Contradiction {
    /// That the payment `key` is not in the ledger.
    pub fn no_payment(key: &Key) -> Self {
        Self::NoPayment(key.transaction_id.to_string())
    }

    /// After how many seconds the same request may be granted, if waiting can help.
    pub fn retry_after(&self) -> Option<u64> {
        match self {
            Self::AttemptOpen(wait) => Some(whole_seconds(*wait)),
            _ => None,
        }
    }
}

fn whole_seconds(wait: Duration) -> u64 {
    wait.as_secs() + u64::from(wait.subsec_nanos() > 0)
}

/// Takes a `later` value if none is `held`, and fails with `otherwise` if the two differ.
pub(crate) fn agree<T: Clone + PartialEq>(
    held: &mut Option<T>,
    later: &Option<T>,
    otherwise: Contradiction,
) -> Result<(), Contradiction> {
    match later {
        Some(value) if held.get_or_insert_with(|| value.clone()) != value => Err(otherwise),
        _ => Ok(()),
    }
}
