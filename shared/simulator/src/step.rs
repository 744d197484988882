//! What can happen to a sale.

use serde::{Deserialize, Serialize};
use sika_core::Timestamp;

use crate::{
    Attempt, Cause, Dispute, DisputeState, Feature, Format, Payer, Refund, RefundState, Sale, State, Style,
};

/// The number of a refund or dispute is its sale's, times this, plus its own place.
pub(crate) const NUMBERS_PER_SALE: u64 = 1000;
const FIRST_DISPUTE: u64 = 500;

/// Something that happens to a sale. Amounts are in minor units. Refunds and disputes are named by their place
/// among the sale's own, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The payer is asked.
    Prompt,
    /// An attempt fails.
    Fail,
    /// Somebody else's attempt fails.
    FailStranger,
    /// The money is collected.
    Approve,
    /// Only this much of the money is collected.
    Capture(i64),
    /// This much is refunded, and reaches the payer at once.
    Refund(i64),
    /// A refund of this much begins.
    BeginRefund(i64),
    /// This refund reaches the payer.
    FinishRefund(usize),
    /// This refund fails, even if it seemed done.
    RejectRefund(usize),
    /// The latest refund fails.
    FailRefund,
    /// The payer disputes this much.
    OpenDispute(i64),
    /// The shop wins this dispute, even if it seemed lost.
    WinDispute(usize),
    /// The shop loses this dispute.
    LoseDispute(usize),
    /// The shop concedes this much of this dispute. The provider pays it as a refund.
    ConcedeDispute(usize, i64),
    /// All that is left is taken back: by a lost dispute, where the provider has disputes.
    Reverse,
    /// The provider finds that it approved in error.
    Correct,
    /// The latest dispute is won after all, or a correction withdrawn.
    Restore,
}

impl Step {
    /// Whether it collects the money.
    pub fn collects(self) -> bool {
        matches!(self, Self::Approve | Self::Capture(_))
    }

    /// Whether it is a failed attempt.
    pub fn fails(self) -> bool {
        matches!(self, Self::Fail | Self::FailStranger)
    }

    /// Whether it can happen only to a sale that was collected.
    pub fn follows_collection(self) -> bool {
        !(self == Self::Prompt || self.fails() || self.collects())
    }
}

impl Sale {
    /// The refund that `step`, which has just happened, was about.
    pub(crate) fn refund_of(&self, step: Step) -> Option<&Refund> {
        match step {
            Step::FinishRefund(place) | Step::RejectRefund(place) => self.refunds.get(place),
            Step::Refund(_) | Step::BeginRefund(_) | Step::FailRefund | Step::ConcedeDispute(..) => {
                self.refunds.last()
            }
            _ => None,
        }
    }

    /// The dispute that `step`, which has just happened, was about.
    pub(crate) fn dispute_of(&self, step: Step) -> Option<&Dispute> {
        match step {
            Step::WinDispute(place) | Step::LoseDispute(place) | Step::ConcedeDispute(place, _) => {
                self.disputes.get(place)
            }
            Step::OpenDispute(_) | Step::Reverse | Step::Restore => self.disputes.last(),
            _ => None,
        }
    }

    /// Makes `step` happen to it, at a provider of this format.
    pub fn take(&mut self, step: Step, format: &Format, now: Timestamp) {
        self.changed_at = Some(now);
        match step {
            Step::Prompt => {}
            Step::Fail => self.fail(Payer::Customer, now),
            Step::FailStranger => self.fail(Payer::Stranger, now),
            Step::Approve => self.collect(self.money.minor, now),
            Step::Capture(minor) => self.collect(minor, now),
            Step::Refund(minor) => {
                let place = self.begin_refund(minor, None, now);
                self.end_refund(place, RefundState::Done, now);
            }
            Step::BeginRefund(minor) => _ = self.begin_refund(minor, None, now),
            Step::FinishRefund(place) => self.end_refund(place, RefundState::Done, now),
            Step::RejectRefund(place) => self.end_refund(place, RefundState::Failed, now),
            Step::FailRefund => {
                self.end_refund(self.refunds.len().saturating_sub(1), RefundState::Failed, now)
            }
            Step::OpenDispute(minor) => _ = self.open_dispute(minor, now),
            Step::WinDispute(place) => self.decide(place, DisputeState::Won, now),
            Step::LoseDispute(place) => self.decide(place, DisputeState::Lost, now),
            Step::ConcedeDispute(place, minor) => self.concede(place, minor, now),
            Step::Reverse if format.has(Feature::Disputes) => {
                let place = self.open_dispute(self.balance(), now);
                self.decide(place, DisputeState::Lost, now);
            }
            Step::Reverse => self.move_to(State::Reversed, Cause::Reversal, now),
            Step::Correct => self.move_to(State::Corrected, Cause::Reversal, now),
            Step::Restore => match self.disputes.len().checked_sub(1) {
                Some(latest) => self.decide(latest, DisputeState::Won, now),
                None => self.move_to(State::Approved, Cause::Return, now),
            },
        }
    }

    fn move_to(&mut self, state: State, cause: Cause, now: Timestamp) {
        self.state = state;
        self.book(cause, now);
    }

    fn fail(&mut self, payer: Payer, now: Timestamp) {
        self.failures.push(Attempt { payer, at: now, reason: None });
        self.move_to(State::Failed, Cause::Reversal, now);
    }

    fn collect(&mut self, minor: i64, now: Timestamp) {
        self.collected = minor;
        self.settled_at = Some(now);
        let is_slow = self.style == Style::SlowDebit || minor < self.money.minor;
        let cause = if is_slow { Cause::SlowCollection } else { Cause::Collection };
        self.move_to(State::Approved, cause, now);
    }

    fn begin_refund(&mut self, minor: i64, dispute: Option<u64>, now: Timestamp) -> usize {
        let place = self.refunds.len();
        let number = self.number * NUMBERS_PER_SALE + place as u64;
        self.refunds.push(Refund {
            number,
            minor,
            at: now,
            state: RefundState::Pending,
            done_at: None,
            dispute,
        });
        place
    }

    fn end_refund(&mut self, place: usize, state: RefundState, now: Timestamp) {
        let Some(refund) = self.refunds.get_mut(place) else { return };
        refund.state = state;
        if state == RefundState::Done {
            refund.done_at = Some(now);
            let cause = if refund.at == now { Cause::Refund } else { Cause::SlowRefund };
            self.settle(cause, now);
        } else {
            self.settle(Cause::Return, now);
        }
    }

    fn open_dispute(&mut self, minor: i64, now: Timestamp) -> usize {
        let place = self.disputes.len();
        let number = self.number * NUMBERS_PER_SALE + FIRST_DISPUTE + place as u64;
        self.disputes.push(Dispute { number, minor, at: now, state: DisputeState::Open, closed_at: None });
        place
    }

    fn decide(&mut self, place: usize, state: DisputeState, now: Timestamp) {
        let Some(dispute) = self.disputes.get_mut(place) else { return };
        dispute.state = state;
        dispute.closed_at = Some(now);
        self.settle(if state == DisputeState::Won { Cause::Return } else { Cause::Chargeback }, now);
    }

    fn concede(&mut self, place: usize, minor: i64, now: Timestamp) {
        let Some(dispute) = self.disputes.get_mut(place) else { return };
        dispute.minor = minor;
        let number = dispute.number;
        self.decide(place, DisputeState::Conceded, now);
        let refund = self.begin_refund(minor, Some(number), now);
        self.end_refund(refund, RefundState::Done, now);
    }

    /// After a refund or dispute has changed: a sale is reversed while a lost dispute leaves nothing of it.
    fn settle(&mut self, cause: Cause, now: Timestamp) {
        if !self.disputes.is_empty() && matches!(self.state, State::Approved | State::Reversed) {
            let is_gone = self.charged_back() > 0 && self.refunded() + self.charged_back() >= self.collected;
            self.state = if is_gone { State::Reversed } else { State::Approved };
        }
        self.book(cause, now);
    }
}
