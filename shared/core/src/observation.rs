//! What a provider says about a payment, in the one form that the rules read.

use serde::{Deserialize, Serialize};

use crate::{Timestamp, TransactionId, attempt::Tag, money::Money, payment::ReasonCode};

/// Where the provider says a payment stands. The order is the one in which webhooks may move it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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

/// What can still come of a payment that is not collected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prospect {
    /// It has one attempt, so a failure is final.
    #[default]
    OneAttempt,
    /// Somebody, perhaps another payer, can try again under the same id.
    MoreAttempts,
    /// A bank transfer is under way, which can take weeks.
    SlowTransfer,
}

/// One way in which money goes back to the payer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AdjustmentKind {
    /// The shop sends it.
    Refund,
    /// The payer demands it.
    Dispute,
}

/// How far a refund or a dispute has got. It only ever advances, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AdjustmentState {
    /// A refund is under way, or a dispute is open. The shop still has the money.
    Pending,
    /// A refund is made, or a dispute is lost.
    Done,
    /// A refund has failed, or a dispute is won.
    Undone,
}

/// One refund or dispute.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Adjustment {
    /// Which of the two.
    pub kind: AdjustmentKind,
    /// The provider's id for it, unique within its kind and payment.
    pub id: String,
    /// How far it has got.
    pub state: AdjustmentState,
    /// How much. If that is not given, it is all that the shop holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub amount: Option<Money>,
    /// When it reached this state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    /// For a refund that pays a lost dispute: that dispute's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dispute: Option<String>,
    /// For a refund: how much of the sale's fee the provider hands back with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fee_returned_minor: Option<i64>,
    /// For a lost dispute: the provider may also show its money as a refund, which does not name the dispute.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_show_as_refund: bool,
}

impl Adjustment {
    /// One of which nothing more is known.
    pub fn new(kind: AdjustmentKind, id: impl Into<String>, state: AdjustmentState) -> Self {
        Self {
            kind,
            id: id.into(),
            state,
            amount: None,
            at: None,
            dispute: None,
            fee_returned_minor: None,
            may_show_as_refund: false,
        }
    }
}

/// What an unsigned callback says that its provider's lookup leaves out. None of it moves money.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallbackDetails {
    /// The amount paid. It is only compared with the one that is recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<Money>,
    /// The receipt. It is shown once a lookup has confirmed the payment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_reference: Option<String>,
    /// The payer's number, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phone: Option<String>,
    /// The payer's e-mail address, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
    /// The payer's name, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// When it was paid. That only tells a lookup where to search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paid_at: Option<Timestamp>,
    /// Why it failed. That is shown once a lookup has confirmed the failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

/// What an unsigned callback says that a payment is for. It is only shown to a person, until there are facts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claimed {
    /// How much.
    pub amount: Option<Money>,
    /// The shop's reference.
    pub reference: Option<String>,
}

/// Why a payment failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// In Sika's vocabulary.
    pub reason_code: Option<ReasonCode>,
    /// In the provider's words.
    pub reason: Option<String>,
    /// The digits of the provider's code.
    pub code: Option<String>,
}

/// A statement that can be trusted: a signed webhook, or an answer from the provider's API.
/// A field that is `None` is unknown, never zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Observation {
    /// Where the payment stands.
    pub outcome: Option<Outcome>,
    /// What can still come of it.
    pub prospect: Prospect,
    /// The amount before fees.
    pub amount: Option<Money>,
    /// What the provider keeps of `amount`.
    pub fee_minor: Option<i64>,
    /// The part of `amount` that the provider says is a fee which the payer bore, on top of what the shop asked for.
    /// It is 0 where the payer is known to bear none.
    pub payer_fee_minor: Option<i64>,
    /// This statement lacks the fee, and a later lookup should have it.
    pub is_fee_to_come: bool,
    /// At least this much has been refunded.
    pub refund_total: Option<Money>,
    /// Some or all of its refunds and disputes.
    pub adjustments: Vec<Adjustment>,
    /// Why, in Sika's vocabulary.
    pub reason_code: Option<ReasonCode>,
    /// Why, in the provider's words.
    pub reason: Option<String>,
    /// The provider's code. Only digits are kept.
    pub code: Option<String>,
    /// The shop's reference.
    pub reference: Option<String>,
    /// A reference to use only if no observation brings the other.
    pub fallback_reference: Option<String>,
    /// The tag of the attempt that started it, where that is not given as its reference.
    pub tag: Option<Tag>,
    /// The provider's or the network's own reference.
    pub provider_reference: Option<String>,
    /// Another id under which the provider may report this same money.
    pub alias: Option<TransactionId>,
    /// The payer's number, as the provider writes it.
    pub phone: Option<String>,
    /// The payer's e-mail address.
    pub email: Option<String>,
    /// The payer's name.
    pub name: Option<String>,
    /// When the provider created the payment.
    pub created_at: Option<Timestamp>,
    /// When the attempt began that collected it, for a kind of payment that takes only moments.
    pub attempted_at: Option<Timestamp>,
    /// When the money was collected.
    pub settled_at: Option<Timestamp>,
    /// When it was reversed or corrected.
    pub taken_back_at: Option<Timestamp>,
    /// When the provider made this statement, if it says.
    pub stated_at: Option<Timestamp>,
    /// Something in it that Sika does not understand, such as a new status, in words for a person.
    pub unclear: Option<String>,
    /// The one part that is not trusted.
    pub callback_details: Option<CallbackDetails>,
    /// What such a callback says that it is for.
    pub claimed: Option<Claimed>,
}

impl Observation {
    /// When the provider says the payment was made: its settlement, else its attempt, else its creation.
    pub fn made_at(&self) -> Option<Timestamp> {
        self.settled_at.or(self.attempted_at).or(self.created_at)
    }

    /// Whether it gives the fee of money that came in, and leaves it to a lookup to say that the payment is approved.
    pub fn describes_collection(&self) -> bool {
        self.outcome.is_none() && self.unclear.is_none() && self.fee_minor.is_some()
    }

    /// Whether it tells of a refund or a dispute.
    pub fn has_money_going_back(&self) -> bool {
        !self.adjustments.is_empty() || self.refund_total.is_some_and(|total| total.minor > 0)
    }

    /// Takes out the outcome if it is "reversed", which some providers say for any refund. It tells whether it did.
    pub fn take_reversal(&mut self) -> bool {
        self.outcome.take_if(|outcome| *outcome == Outcome::Reversed).is_some()
    }

    /// The same without its times that are yet to come, which can only be mistakes.
    pub fn without_future_times(mut self, now: Timestamp) -> Self {
        let own = [
            &mut self.created_at,
            &mut self.attempted_at,
            &mut self.settled_at,
            &mut self.taken_back_at,
            &mut self.stated_at,
        ];
        for time in own.into_iter().chain(self.adjustments.iter_mut().map(|adjustment| &mut adjustment.at)) {
            time.take_if(|at| at.is_in_future(now));
        }
        self
    }
}
