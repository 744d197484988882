//! What has been said of a payment and is not confirmed. A claim is kept until the facts confirm it.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use crate::{
    ledger::{
        payment::facts::{Facts, MAX_ADJUSTMENTS},
        record::is_default,
    },
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Observation, Outcome},
    report::Claim,
    text::{self, MAX_TEXT_BYTES},
};

/// One answer can be stale. After this many that do not bear a claim out, a person should look.
const DOUBTS_FOR_CONCERN: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Claims(Vec<OpenClaim>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct OpenClaim {
    claim: Claim,
    #[serde(default, skip_serializing_if = "is_default")]
    doubts: u32,
}

impl Claim {
    /// Whether it says that the payment succeeded.
    pub fn is_of_success(&self) -> bool {
        matches!(self, Self::Outcome(Outcome::Approved) | Self::PaidAskFirst)
    }

    /// Whether `facts` already hold what it says, so that there is nothing to ask.
    pub fn is_known_to(&self, facts: &Facts) -> bool {
        match self {
            Self::Outcome(Outcome::Approved) => {
                matches!(facts.reported, Outcome::Approved | Outcome::Reversed)
            }
            Self::PaidAskFirst => facts.was_reported_paid(),
            Self::Outcome(outcome) => *outcome != Outcome::Pending && *outcome == facts.reported,
            Self::FailedUnlessPaid => facts.reported == Outcome::Failed,
            Self::Adjustment { kind, id: Some(id), state } => {
                facts.returns.find(*kind, id).is_some_and(|held| held.state >= *state)
            }
            // Two equal refunds send equal webhooks, so one without an id is always news.
            Self::Adjustment { id: None, .. }
            | Self::RefundMade { .. }
            | Self::Changed
            | Self::MoneyMoved => false,
        }
    }

    /// Whether a lookup that left `facts` has dealt with it.
    fn is_answered_by(&self, facts: &Facts) -> bool {
        match self {
            Self::Outcome(Outcome::Approved) | Self::PaidAskFirst => facts.was_reported_paid(),
            Self::FailedUnlessPaid => facts.reported != Outcome::Pending,
            // There is no room to keep it by its id, so the provider's total is all the answer that there can be.
            Self::Adjustment { kind: AdjustmentKind::Refund, state: AdjustmentState::Done, .. }
            | Self::RefundMade { .. }
                if facts.returns.counts_more_than_it_keeps(facts.amount) =>
            {
                true
            }
            Self::Adjustment { kind, id: None, state } => {
                facts.returns.adjustments.iter().any(|held| held.kind == *kind && held.state >= *state)
            }
            Self::Adjustment { .. } => self.is_known_to(facts),
            Self::RefundMade { money, .. } => {
                let mut made = facts.returns.adjustments.iter().filter(|held| {
                    held.kind == AdjustmentKind::Refund && held.state != AdjustmentState::Pending
                });
                made.any(|refund| refund.amount == Some(*money))
            }
            Self::Outcome(_) | Self::Changed | Self::MoneyMoved => true,
        }
    }

    /// Whether the balance, or a dispute, is wrong for as long as this is true and unrecorded.
    fn is_about_money(&self, facts: &Facts) -> bool {
        match self {
            _ if self.is_of_success() && facts.is_only_entered() => false,
            Self::Outcome(outcome) => *outcome >= Outcome::Approved,
            Self::Adjustment { state: AdjustmentState::Pending, kind, .. } => {
                *kind == AdjustmentKind::Dispute
            }
            Self::Adjustment { state: AdjustmentState::Undone, .. } => facts.returns.takes_money(),
            Self::Adjustment { .. } | Self::RefundMade { .. } | Self::PaidAskFirst | Self::MoneyMoved => true,
            Self::Changed | Self::FailedUnlessPaid => false,
        }
    }

    /// The same with its id as the ledger keeps ids.
    pub(crate) fn tidy(&self) -> Self {
        match self {
            Self::Adjustment { kind, id, state } => Self::Adjustment {
                kind: *kind,
                id: id.as_ref().map(|id| text::tidy(id, MAX_TEXT_BYTES)),
                state: *state,
            },
            Self::RefundMade { money, reference } => Self::RefundMade {
                money: *money,
                reference: reference.as_ref().map(|text| text::tidy(text, MAX_TEXT_BYTES)),
            },
            other => other.clone(),
        }
    }

    /// What it says, to follow the word "that".
    pub fn describe(&self) -> String {
        use {AdjustmentKind::*, AdjustmentState::*};
        match self {
            Self::Changed => "something changed".into(),
            Self::MoneyMoved => "its balance changed".into(),
            Self::Outcome(outcome) => format!("it is {}", outcome),
            Self::FailedUnlessPaid => "it failed".into(),
            Self::PaidAskFirst => "it is paid".into(),
            Self::RefundMade { money, reference: None } => format!("{money} was refunded"),
            Self::RefundMade { money, reference: Some(reference) } => {
                format!("{money} was refunded as {reference}")
            }
            Self::Adjustment { kind, id, state } => {
                let state = match (kind, state) {
                    (Refund, Pending) => "is under way",
                    (Refund, Done) => "was made",
                    (Refund, Undone) => "failed",
                    (Dispute, Pending) => "is open",
                    (Dispute, Done) => "was lost",
                    (Dispute, Undone) => "was won",
                };
                match id {
                    Some(id) => format!("{} {id} {state}", kind),
                    None => format!("a {} {state}", kind),
                }
            }
        }
    }
}

impl Claims {
    pub fn iter(&self) -> impl Iterator<Item = &Claim> {
        self.0.iter().map(|open| &open.claim)
    }

    pub fn has(&self, claim: &Claim) -> bool {
        self.iter().any(|held| held == claim)
    }

    pub fn add(&mut self, claim: Claim) {
        if claim != Claim::Changed && !self.has(&claim) && self.0.len() < MAX_ADJUSTMENTS {
            self.0.push(OpenClaim { claim, doubts: 0 });
        }
    }

    /// Drops those that `facts` now hold.
    pub fn drop_known(&mut self, facts: &Facts) {
        self.0.retain(|open| !open.claim.is_known_to(facts));
    }

    /// A lookup that began after all of them has left `facts`.
    pub fn on_answer(&mut self, facts: &Facts) {
        self.0.retain(|open| !open.claim.is_answered_by(facts));
        for open in &mut self.0 {
            open.doubts = DOUBTS_FOR_CONCERN.min(open.doubts + 1);
        }
    }

    /// The provider has given no answer for too long.
    pub fn on_long_silence(&mut self) {
        for open in &mut self.0 {
            open.doubts = DOUBTS_FOR_CONCERN;
        }
    }

    pub fn about_money<'a>(&'a self, facts: &'a Facts) -> impl Iterator<Item = &'a Claim> {
        self.iter().filter(|claim| claim.is_about_money(facts))
    }

    /// Those about money that the provider has had every chance to confirm.
    pub fn in_doubt<'a>(&'a self, facts: &'a Facts) -> impl Iterator<Item = &'a Claim> {
        let doubted = self.0.iter().filter(|open| open.doubts >= DOUBTS_FOR_CONCERN);
        doubted.map(|open| &open.claim).filter(|claim| claim.is_about_money(facts))
    }
}

/// A report in a few words.
pub fn describe(seen: &Observation, claim: Option<&Claim>) -> String {
    let mut words: Vec<String> = seen.outcome.iter().map(Outcome::to_string).collect();
    words.extend(seen.amount.map(|amount| amount.to_string()));
    words.extend(seen.refund_total.filter(|total| total.minor > 0).map(|total| format!("refunded {total}")));
    for adjustment in &seen.adjustments {
        let Adjustment { kind, state, amount, .. } = *adjustment;
        let what = Claim::Adjustment { kind, id: Some(adjustment.id.clone()), state }.describe();
        words.push(amount.map_or(what.clone(), |amount| format!("{what} ({amount})")));
    }
    words.extend(seen.reason.clone().filter(|_| seen.outcome != Some(Outcome::Approved)));
    words.extend(seen.unclear.clone());
    words.extend(claim.map(|claim| format!("says that {}", claim.describe())));
    if words.is_empty() { "nothing about its status".into() } else { words.join(", ") }
}
