//! Everything that can happen to a payment.

use std::fmt::Debug;

use super::{
    lookups::Ticket,
    record::PaymentRecord,
    shop::{Finding, Mover, RecordedRefund, Recording, Registration, Voiding},
};
use crate::{
    Reference, Timestamp, TransactionId,
    contact::Contacts,
    ledger::{Started, record::Sending},
    observation::Observation,
    report::Claim,
};

/// Something that happened to a payment.
#[derive(Clone, Debug)]
pub enum Input {
    /// The provider said something that Sika had not asked about, and which may be old.
    Report {
        /// What can be trusted.
        facts: Box<Observation>,
        /// What a lookup has to confirm.
        claim: Option<Claim>,
        /// How it came.
        via: Via,
    },
    /// A lookup ended.
    Lookup {
        /// What the record's counters were when it began.
        ticket: Ticket,
        /// When it began.
        began: Timestamp,
        /// What it found.
        answer: LookupAnswer,
    },
    /// The call budget had no room for the lookup that was `due`.
    PutOff {
        /// The due time that could not be kept.
        due: Timestamp,
        /// When there may be room.
        until: Timestamp,
    },
    /// The settings may have changed.
    Review,
    /// This id is only another name for that payment.
    AliasOf(TransactionId),
    /// That record has turned out to be an alias of this payment, which takes over what it knew.
    Inherit(Box<PaymentRecord>),
    /// The payment has taken over what this alias knew.
    HandedOver,
    /// The shop registered it.
    Register(Registration),
    /// It is an attempt's.
    Started(Started),
    /// The shop made a refund that the provider does not report.
    Refund(RecordedRefund),
    /// A person says that it was paid.
    Record(Recording),
    /// A person undoes one of these two.
    Void(Voiding),
    /// An operator closes its concerns, with this note.
    Dismiss(Option<String>),
    /// An operator erases the payer who has these numbers and addresses.
    Forget(Contacts),
    /// An operator releases a withheld payment.
    Release,
    /// An operator names this order as the payment's own.
    Assign(Reference, Mover),
    /// The orders that it owed an update have counted it.
    Counted {
        /// Its [revision](PaymentRecord::revision) before they did.
        revision: u32,
        /// Whether its present order keeps it, should it be on its way to another.
        is_kept: bool,
    },
    /// The orders were searched for one that it may be for.
    Searched {
        /// Its reference when the search began.
        reference: Option<String>,
        /// The result.
        finding: Finding,
    },
    /// It was short, but other payments have made that up, and this order is paid.
    MadeUp(Reference),
    /// Something happened to the sending of its events.
    Sending(Sending),
}

impl From<Sending> for Input {
    fn from(sending: Sending) -> Self {
        Self::Sending(sending)
    }
}

impl Input {
    /// Whether it concerns only the sending of events. The dispatcher holds no provider keys, so such an input
    /// must leave the lookups alone.
    pub(super) fn is_about_delivery(&self) -> bool {
        matches!(self, Self::Sending(_))
    }

    /// Whether it deals with something that a record can have left over from before it became an alias.
    pub(super) fn applies_to_alias(&self) -> bool {
        matches!(self, Self::Sending(_) | Self::HandedOver | Self::Counted { .. } | Self::Forget(_))
    }
}

/// How a report reached Sika.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// In a webhook that arrived at this time.
    Webhook(Timestamp),
    /// On one of the provider's lists.
    List,
}

/// What a lookup found.
#[derive(Clone, Debug)]
pub enum LookupAnswer {
    /// What the provider reports.
    Found(Box<Observation>),
    /// Part of that, and why the rest could not be had. The question stays open.
    Partial(Box<Observation>, String),
    /// What the provider reports, to be recorded even where it disagrees.
    Overruling(Box<Observation>),
    /// The provider has no such payment. That is never a failure.
    NotFound,
    /// The call went wrong in this way. That is never a failure either.
    Failed(String),
    /// There is no way to ask.
    CannotAsk,
}

impl LookupAnswer {
    pub(super) fn facts(&self) -> Option<&Observation> {
        match self {
            Self::Found(facts) | Self::Partial(facts, _) | Self::Overruling(facts) => Some(facts),
            Self::NotFound | Self::Failed(_) | Self::CannotAsk => None,
        }
    }
}
