//! What is true of a payment: how each observation is weighed against what is already known.

mod books;
mod details;
mod entered;
mod returns;
mod timing;

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use self::returns::Returned;
use crate::{
    Timestamp,
    ledger::record::is_default,
    money::Money,
    observation::{Adjustment, AdjustmentKind, AdjustmentState, Observation, Outcome, Prospect},
};

pub(crate) use books::Bookkeeper;
pub use books::{Movement, MovementKind};
pub(crate) use details::{Details, take};
pub(crate) use entered::Entered;
pub(crate) use returns::{MAX_ADJUSTMENTS, Returns};
pub(crate) use timing::{Clues, Timing};

/// What the provider has reported so far, and what a person has recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// The provider's status for the payment itself, whatever its disputes.
    pub reported: Outcome,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) entered: Option<Entered>,
    /// The amount before fees.
    #[serde(skip_serializing_if = "is_default")]
    pub amount: Option<Money>,
    /// The outcome that the amount came with: a later stage's amount replaces an earlier one's.
    pub(crate) amount_stage: Outcome,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) prospect: Prospect,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) trust: Trust,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) returns: Returns,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) details: Details,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) timing: Timing,
    /// When the provider reversed or corrected it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) taken_back_at: Option<Timestamp>,
    /// What was already known to be refunded then, in minor units.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) refunded_before_reversal: i64,
}

/// Whose word can move the outcome and the refunded total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Trust {
    #[default]
    AnyReport,
    /// A reversal or a correction was withdrawn, so an old webhook could wrongly make it again.
    LookupsOnly,
}

/// How far an observation is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Authority {
    /// It may be old: a webhook, a row of a list, or a lookup that was overtaken or is not whole. It can only move the
    /// payment forward.
    Forward,
    /// A whole lookup that nothing overtook.
    Current,
    /// A current answer that the operator has told Sika to record.
    Operator,
}

/// What weighing an observation showed.
#[derive(Debug, Default)]
pub(crate) struct Weighing {
    /// It points to an earlier state, and was not followed.
    pub is_behind: bool,
    /// It would take money, but may be old, and was not followed.
    pub is_held_back: bool,
    /// How it contradicts the record in ways that order of arrival cannot explain.
    pub disagreements: Vec<String>,
}

impl Weighing {
    pub fn disagree(&mut self, how: String) {
        self.disagreements.push(how);
    }
}

impl Facts {
    /// Where the payment stands. Lost disputes that leave nothing reverse it.
    pub fn outcome(&self) -> Outcome {
        if self.returns.is_charged_back_in_full(self.amount) {
            self.best_word().max(Outcome::Reversed)
        } else {
            self.best_word()
        }
    }

    pub(crate) fn returned(&self) -> Returned {
        self.returns.returned(self.amount)
    }

    /// What the shop holds.
    pub fn balance(&self) -> Option<i64> {
        match self.outcome() {
            Outcome::Approved => self.amount.map(|amount| self.returned().leaves(amount)),
            _ => Some(0),
        }
    }

    /// The same with its currency, if the amount is known.
    pub fn held(&self) -> Option<Money> {
        Some(Money { minor: self.balance()?, ..self.amount? })
    }

    /// Whether money changed hands, even if it went back later.
    pub fn was_collected(&self) -> bool {
        matches!(self.outcome(), Outcome::Approved | Outcome::Reversed)
    }

    /// Whether it is pending, or has failed in a way that another attempt can make good.
    pub fn may_yet_be_paid(&self) -> bool {
        self.reported == Outcome::Pending || self.prospect != Prospect::OneAttempt
    }

    /// Whether the provider has ever called it paid.
    pub fn was_reported_paid(&self) -> bool {
        self.reported >= Outcome::Approved
    }

    /// Whether it has ever had a refund or a dispute.
    pub fn has_money_going_back(&self) -> bool {
        !self.returns.is_empty()
    }

    /// The refunds that are known by id, and have taken money.
    pub fn refunds_made(&self) -> impl Iterator<Item = &Adjustment> {
        self.returns.all(AdjustmentKind::Refund, AdjustmentState::Done)
    }

    /// The total refunded.
    pub fn refunded(&self) -> i64 {
        self.returned().refunded
    }

    /// When the money was collected, if it ever was.
    pub(crate) fn settled_at(&self) -> Option<Timestamp> {
        self.timing.settled_at(self.returns.times().chain(self.taken_back_at).min())
    }

    pub(crate) fn taken_back_at(&self) -> Option<Timestamp> {
        let voided_at =
            self.entered.as_ref().filter(|_| !self.was_reported_paid()).and_then(|own| own.voided_at);
        self.taken_back_at.or(voided_at).or_else(|| self.returns.times().max())
    }

    /// Whether `seen` would change the outcome, a sum of money or a dispute, or contradicts them.
    pub fn differ_from(&self, seen: &Observation) -> bool {
        let summary =
            |facts: &Self| (facts.outcome(), facts.balance(), facts.returned(), facts.returns.dispute());
        let mut after = self.clone();
        let weighing = after.merge(seen, Authority::Current, Timestamp::MIN);
        let is_unborne = self.is_only_entered() && seen.outcome == Some(Outcome::Pending);
        is_unborne || !weighing.disagreements.is_empty() || summary(&after) != summary(self)
    }

    /// Takes from `seen`, which came at the time `at`, what its authority allows.
    pub(crate) fn merge(&mut self, seen: &Observation, authority: Authority, at: Timestamp) -> Weighing {
        let (mut weighing, was) = (Weighing::default(), self.reported);
        let at = seen.stated_at.unwrap_or(at);
        let next = self.next_outcome(seen, authority, &mut weighing);
        if next != was {
            self.move_to(next, seen, at);
        }
        if self.is_only_entered() && seen.outcome == Some(Outcome::Failed) {
            weighing
                .disagree("a person has recorded it as paid, but the provider says that it failed".into());
        }
        self.take_prospect(seen, was, authority);
        self.take_amount(seen, authority, &mut weighing);
        self.take_returns(seen, authority, at, &mut weighing);
        let is_newer = next != was || authority != Authority::Forward;
        self.note_whose_details(seen);
        self.details.merge(seen, self.best_word(), is_newer, self.amount);
        self.timing.merge(seen, is_newer);
        if self.outcome() >= Outcome::Approved {
            self.timing.note_collected(at);
        }
        weighing
    }

    fn next_outcome(&self, seen: &Observation, authority: Authority, weighing: &mut Weighing) -> Outcome {
        use Authority::{Current, Forward, Operator};
        use Outcome::{Approved, Corrected, Failed, Pending, Reversed};
        let (held, said) = (self.reported, seen.outcome.unwrap_or(self.reported));
        // A list shows a corrected payment as simply failed.
        if said == held || (held, said) == (Corrected, Failed) {
            return held;
        }
        if said > held {
            weighing.is_held_back = authority == Forward && self.trust == Trust::LookupsOnly;
            return if weighing.is_held_back { held } else { said };
        }
        match (held, said, authority) {
            (Corrected, Approved | Reversed, Current | Operator) | (Reversed, Approved, Operator) => said,
            (Reversed, Approved, Current) if self.is_reversal_explained_by(seen) => said,
            (Approved | Reversed, Failed, Operator) => Corrected,
            _ => {
                weighing.is_behind = true;
                if authority != Forward && (held, said) != (Failed, Pending) {
                    weighing.disagree(format!("recorded as {held}, but the provider now says {said}"));
                }
                held
            }
        }
    }

    /// Some providers call a payment reversed as soon as any of it goes back. A decided dispute, or a refund that
    /// came after the reversal, says how much that was.
    fn is_reversal_explained_by(&self, seen: &Observation) -> bool {
        let has_dispute = seen.adjustments.iter().any(|adjustment| match adjustment.kind {
            AdjustmentKind::Dispute => adjustment.state != AdjustmentState::Pending,
            AdjustmentKind::Refund => {
                adjustment.state == AdjustmentState::Done && adjustment.dispute.is_some()
            }
        });
        has_dispute || seen.refund_total.is_some_and(|total| total.minor > self.refunded_before_reversal)
    }

    fn move_to(&mut self, next: Outcome, seen: &Observation, at: Timestamp) {
        if next < self.reported {
            self.trust = Trust::LookupsOnly;
        }
        self.details.forget_reason();
        if !self.was_reported_paid() && !self.details.is_of_collection {
            self.details.forget_fees();
            if next >= Outcome::Approved && self.prospect != Prospect::OneAttempt {
                self.details.forget_attempt();
            }
        }
        self.taken_back_at = (next >= Outcome::Reversed).then(|| seen.taken_back_at.unwrap_or(at));
        self.refunded_before_reversal = if next == Outcome::Reversed { self.refunded() } else { 0 };
        self.reported = next;
        self.state_amount(self.stated_amount());
    }

    /// An approval drops the fee and the payer of earlier attempts. But a row of a list can give those of the attempt
    /// that paid just before a lookup approves it, and that lookup may not have them.
    fn note_whose_details(&mut self, seen: &Observation) {
        if self.was_reported_paid() {
            self.details.is_of_collection = false;
        } else if seen.describes_collection() && !self.details.is_of_collection {
            self.details.forget_fees();
            if self.prospect != Prospect::OneAttempt {
                self.details.forget_attempt();
            }
            self.details.is_of_collection = true;
        } else if seen.outcome.is_some()
            && (seen.fee_minor.is_some() || seen.phone.is_some() || seen.email.is_some())
        {
            self.details.is_of_collection = false;
        }
    }

    fn take_prospect(&mut self, seen: &Observation, was: Outcome, authority: Authority) {
        self.prospect = match (self.reported, seen.outcome) {
            (Outcome::Approved | Outcome::Reversed | Outcome::Corrected, _) => Prospect::OneAttempt,
            (_, None) => self.prospect,
            (Outcome::Failed, Some(Outcome::Pending)) if authority != Authority::Forward => {
                self.prospect.max(seen.prospect)
            }
            (held, _) if held != was || authority != Authority::Forward => seen.prospect,
            // Between reports of unknown age the rule must not depend on order, or replays would flip it.
            (Outcome::Failed, Some(Outcome::Failed)) if seen.prospect == Prospect::OneAttempt => {
                seen.prospect
            }
            (Outcome::Failed, _) if self.prospect == Prospect::OneAttempt => self.prospect,
            _ => self.prospect.max(seen.prospect),
        };
    }

    fn take_amount(&mut self, seen: &Observation, authority: Authority, weighing: &mut Weighing) {
        let Some(amount) = seen.amount else { return };
        let stage = seen.outcome.unwrap_or_default().min(Outcome::Approved);
        let may_overwrite = match authority {
            Authority::Forward => false,
            Authority::Current => stage != Outcome::Approved,
            Authority::Operator => true,
        };
        match self.stated_amount() {
            Some(held) if stage < self.amount_stage || (stage == self.amount_stage && !may_overwrite) => {
                if held != amount && stage == Outcome::Approved {
                    weighing.disagree(format!("recorded as {held}, but the provider also says {amount}"));
                }
            }
            _ => {
                self.amount_stage = stage;
                self.state_amount(Some(amount));
            }
        }
    }

    fn take_returns(
        &mut self,
        seen: &Observation,
        authority: Authority,
        at: Timestamp,
        weighing: &mut Weighing,
    ) {
        for adjustment in &seen.adjustments {
            if seen.refund_total.is_none() || !self.returns.is_left_to_total(adjustment) {
                self.returns.merge(adjustment, authority, at, weighing);
            }
        }
        let Some(total) = seen.refund_total else { return };
        if let Some(paid) = self.amount.filter(|paid| paid.currency != total.currency) {
            weighing.disagree(format!("paid in {}, but refunded in {}", paid.currency, total.currency));
        } else if authority == Authority::Forward {
            self.returns.merge_old_total(total, self.trust == Trust::LookupsOnly, weighing);
        } else {
            let lists_refunds =
                seen.adjustments.iter().any(|adjustment| adjustment.kind == AdjustmentKind::Refund);
            let total = if lists_refunds { self.returns.without_failed(total) } else { total };
            self.returns.merge_current_total(total, authority, weighing);
        }
    }
}
