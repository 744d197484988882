//! What a provider says about a payment, in the one form that the rules read.

use serde::{Deserialize, Serialize};

use crate::{Timestamp, TransactionId, money::Money, payment::ReasonCode};

/// Where the provider says a payment stands. The order is the one in which webhooks may move it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Not decided.
    #[default]
    Pending,
    /// Not collected.
    Failed,
    /// Collected.
    Approved,
    /// Collected, then taken back.
    Reversed,
    /// Reported as collected by mistake.
    Corrected,
}

/// A statement that can be believed: a signed webhook, or an answer from the provider's API.
/// A field that is `None` is unknown, never zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Observation {
    /// Where the payment stands.
    pub outcome: Option<Outcome>,
    /// A failure concerns one attempt, and the payer can still try again.
    pub may_succeed: bool,
    /// Explicit word that a reversal was undone, such as a dispute won.
    pub restored: bool,
    /// The amount before fees.
    pub amount: Option<Money>,
    /// The provider's fee.
    pub fee_minor: Option<i64>,
    /// The total refunded so far.
    pub refunded: Option<Money>,
    /// That total is a sum over a list in which no refund has failed, so a lower one only means missing rows.
    pub refunds_only_add_up: bool,
    /// Single refunds by their ids, from a provider that gives no total.
    pub refunds: Vec<(String, Money)>,
    /// Why, in Sika's vocabulary.
    pub reason_code: Option<ReasonCode>,
    /// Why, in the provider's words.
    pub reason: Option<String>,
    /// The provider's code. Only digits are kept.
    pub code: Option<String>,
    /// The merchant's reference.
    pub reference: Option<String>,
    /// A reference to use only if no observation brings the other.
    pub fallback_reference: Option<String>,
    /// The provider's or the network's own reference.
    pub provider_reference: Option<String>,
    /// The payer's number, as the provider writes it.
    pub phone: Option<String>,
    /// The payer's e-mail address.
    pub email: Option<String>,
    /// When the provider created the payment.
    pub created_at: Option<Timestamp>,
    /// When the money was collected.
    pub settled_at: Option<Timestamp>,
    /// When it was reversed, corrected or refunded.
    pub taken_back_at: Option<Timestamp>,
}

impl Observation {
    /// When the provider says the payment was made: its settlement, else its creation.
    pub fn made_at(&self) -> Option<Timestamp> {
        self.settled_at.or(self.created_at)
    }
}

/// A reason to ask the provider. Nothing in it is recorded as fact.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notice {
    /// The outcome it speaks of. One that the ledger already holds needs no lookup.
    pub claims: Option<Outcome>,
    /// A claimed failure stands unless the lookup says paid, because this provider's lookup cannot say failed.
    pub failure_stands: bool,
    /// Money that it says has moved, which an operator must hear of if there is no way to ask.
    pub news: Option<News>,
    /// A refund for the lookup to ask about.
    pub refund_id: Option<String>,
    /// When a list says the payment was made.
    pub made_at: Option<Timestamp>,
}

/// Which way a prompt says money moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// From the merchant.
    TakenBack,
    /// Back to the merchant.
    GivenBack,
}

/// What a webhook or a list item amounts to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    /// Facts about a payment.
    Facts(TransactionId, Box<Observation>),
    /// A reason to look a payment up.
    Notice(TransactionId, Notice),
    /// A reason to look up the unsettled payments registered under a reference.
    NoticeByReference {
        /// The merchant's reference.
        reference: String,
        /// The payment to look up if there are none.
        otherwise: Option<TransactionId>,
        /// What was claimed.
        prompt: Notice,
    },
    /// Nothing to record.
    Ignored(Ignored),
}

impl Report {
    /// Facts about a payment.
    pub fn facts(id: TransactionId, observation: Observation) -> Self {
        Self::Facts(id, Box::new(observation))
    }
}

/// Why an authentic webhook changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ignored {
    /// It was sent from the provider's dashboard as a test.
    TestEvent,
    /// It is a test event on a live deployment, or the reverse.
    OtherMode,
    /// It is a payout, a top-up or a type that Sika does not know.
    NotAPayment,
    /// It names no payment that can be looked up.
    Unmatched,
}
