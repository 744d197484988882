//! The checks, by name. Each has a [`Sabotage`](crate::Sabotage) that it is shown to catch.

use std::fmt;

use crate::State;

/// Something that must hold. A violation starts with its name and a colon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Check {
    /// Every event is signed and readable.
    Signed,
    /// Two events of a payment or an order are never under way together.
    OneAtATime,
    /// An event is not sent again once its acceptance is recorded.
    AcceptedOnce,
    /// A repeated event has the same body.
    SameBody,
    /// Their events come in order.
    InOrder,
    /// The shop's handler takes every event in the end.
    Delivered,
    /// A real payment has at most one approval, under all its ids together.
    ApprovedOnce,
    /// No event credits money that the provider did not collect.
    NoInventedMoney,
    /// Only the provider fails a payment.
    NoInventedFailure,
    /// A replay adds no event.
    NoExtraEvent,
    /// A reference does not change once an event with a positive balance has named it.
    FixedReference,
    /// `settled_at` does not change once an event has carried it.
    FixedSettledAt,
    /// The payment has its sale's reference.
    Reference,
    /// An approval does not name somebody whose attempt failed.
    Payer,
    /// The ledger's balance is the provider's.
    LedgerBalance,
    /// The shop's balance is the ledger's, unless the payment is withheld.
    ShopBalance,
    /// The ledger's status is the provider's, and the shop's is the ledger's.
    Status,
    /// So is its fee, wherever the provider reports one.
    Fee,
    /// No excuse covers more than its share of a run's payments.
    Ceiling,
    /// Money is booked on the day it moved.
    Day,
    /// A record's movements add up to its balance.
    Movements,
    /// An old sale, or one approved while delivery was off, does not ship until it is released. No other is withheld.
    Withheld,
    /// What Sika could not place is a concern, a dead letter or an alarm about that payment.
    NoSilence,
    /// A payment or an order has a concern of each kind that has a cause.
    ConcernRaised,
    /// It has no concern of any other kind.
    NoFalseConcern,
    /// A long outage raises its alarm.
    Alarm,
    /// An acknowledged webhook is recorded or becomes a dead letter.
    Queued,
    /// An ordinary webhook does not stay a dead letter.
    Readable,
    /// Unfinished work has a due time and no TTL, and it ends.
    NothingStuck,
    /// A record is kept for as long as the present settings say, and an order for as long as its payments.
    Retention,
    /// `order.paid` is sent at most once.
    OrderPaidOnce,
    /// An order becomes paid only when its recorded payments cover it.
    OrderCovered,
    /// An order that is cancelled or expired does not become paid, unless somebody reopens it.
    OrderOpen,
    /// If they end up covering it while it is open, the shop gets `order.paid`.
    OrderShipped,
    /// `paid_minor` ends as their sum, in the ledger and at the shop.
    OrderSum,
    /// Every collected payment ends on an order, or has a concern.
    OnAnOrder,
    /// One key leads to at most one prompt, or one page that a customer is given.
    ChargedOnce,
    /// A started payment that was collected is seen, and is its attempt's.
    StartedSeen,
    /// An attempt ends with an outcome, and is paid exactly when its money was collected and seen.
    AttemptStatus,
    /// An order's customer gets no second prompt within a minute, while the first is waiting.
    OnePrompt,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(clap::ValueEnum::to_possible_value(self).unwrap_or_default().get_name())
    }
}

impl State {
    pub(crate) fn violate(&mut self, check: Check, how: impl fmt::Display) {
        self.violations.push(format!("{check}: {how}"));
    }
}
