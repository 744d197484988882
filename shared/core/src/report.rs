//! What a webhook or a row of a provider's list amounts to.

use serde::{Deserialize, Serialize};

use crate::{
    TransactionId,
    money::Money,
    observation::{AdjustmentKind, AdjustmentState, Observation, Outcome},
};

/// How a report names its payment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// By its id.
    Id(TransactionId),
    /// By the shop's reference, which several payments may share.
    Reference {
        /// That reference.
        reference: String,
        /// The payment that is meant if none is pending under it.
        otherwise: Option<TransactionId>,
    },
    /// By the provider's own reference.
    ProviderReference(String),
}

/// Something said of a payment that is not a fact yet. It makes Sika ask the provider.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    /// Something changed.
    Changed,
    /// Its balance changed.
    MoneyMoved,
    /// It has this outcome.
    Outcome(Outcome),
    /// It failed. That stands if a lookup says unpaid, because this provider's lookup cannot say failed.
    FailedUnlessPaid,
    /// It is paid, and that can be trusted. But a lookup may know its time, or that its id is an alias, so one goes first.
    PaidAskFirst,
    /// A refund was made that has no id yet. These fields only tell it from other refunds.
    RefundMade {
        /// How much.
        money: Money,
        /// The network's reference for it.
        reference: Option<String>,
    },
    /// One of its refunds or disputes has this state.
    Adjustment {
        /// Which of the two.
        kind: AdjustmentKind,
        /// Its id, if that is given.
        id: Option<String>,
        /// The state.
        state: AdjustmentState,
    },
}

/// What a provider says about one payment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// Which payment.
    pub subject: Subject,
    /// What can be trusted as it stands.
    pub facts: Observation,
    /// What a lookup has to confirm.
    pub claim: Option<Claim>,
}

/// A webhook or a row, once it is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reading {
    /// It is about a payment.
    Report(Box<Report>),
    /// There is nothing to record.
    Ignored(Ignored),
}

impl Reading {
    /// Facts about the payment `id`.
    pub fn facts(id: TransactionId, facts: Observation) -> Self {
        Self::of(Subject::Id(id), facts, None)
    }

    /// A reason to look the payment `id` up.
    pub fn claim(id: TransactionId, claim: Claim) -> Self {
        Self::of(Subject::Id(id), Observation::default(), Some(claim))
    }

    /// Any report.
    pub fn of(subject: Subject, facts: Observation, claim: Option<Claim>) -> Self {
        Self::Report(Box::new(Report { subject, facts, claim }))
    }
}

/// Why an authentic webhook changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Ignored {
    /// It was sent from the provider's dashboard as a test.
    TestEvent,
    /// It is a test event on a live deployment, or the reverse.
    OtherMode,
    /// It is a payout, a top-up or a type that Sika does not know.
    NotAPayment,
    /// It names no payment that can be looked up, and claims no money.
    Unmatched,
    /// It is a row from another time than was asked for.
    OtherTime,
}

impl Ignored {
    /// The reason, for a person.
    pub fn reason(self) -> &'static str {
        match self {
            Self::TestEvent => "it is a test from the provider's dashboard",
            Self::OtherMode => {
                "it is from the other mode: test where Sika is live, or live where Sika is in test"
            }
            Self::NotAPayment => "it is not about a payment to you",
            Self::Unmatched => "it names no payment that Sika knows or can look up",
            Self::OtherTime => "it is from another time than was asked for",
        }
    }
}
