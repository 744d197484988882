//! Where an attempt stands, which its payments decide.

use std::time::Duration;

use super::record::{AttemptRecord, Phase};
use crate::{
    Timestamp,
    attempt::{Action, ActionKind, Attempt, AttemptStatus, Cause, Failure},
    ledger::{
        order::{OrderRecord, Word},
        payment::PaymentRecord,
    },
    payment::Status,
    time::SECOND,
};

/// How long a prompt keeps other attempts from its order.
const PROMPT_HOLDS_FOR: Duration = Duration::from_secs(60);

/// An attempt beside its payments.
#[derive(Clone, Debug)]
pub struct Progress {
    /// The attempt.
    pub record: AttemptRecord,
    /// Its payments.
    pub payments: Vec<PaymentRecord>,
}

/// What has come of an attempt.
pub enum Outcome {
    /// The payer must act.
    Waiting,
    /// Sika cannot tell.
    Unknown,
    /// Its payment is collected.
    Paid,
    /// It has ended in this way.
    Unpaid(Failure),
}

impl Progress {
    /// `record`, beside those of `payments` that are its own.
    pub fn new(record: AttemptRecord, mut payments: Vec<PaymentRecord>) -> Self {
        payments.retain(|payment| payment.is_confirmed() && payment.attempt() == Some(&record.id));
        Self { record, payments }
    }

    /// What has come of it. Being ended counts as not being paid.
    pub fn standing(&self, now: Timestamp) -> Outcome {
        let record = &self.record;
        match (self.outcome(now), record.ended) {
            (Outcome::Waiting, Some((cause, _))) if record.phase != Phase::Paid => {
                Outcome::Unpaid(cause.into())
            }
            // A prompt that may be on the phone stays a question.
            (Outcome::Unknown, Some((cause, _))) if record.draft.plan.action == ActionKind::Redirect => {
                Outcome::Unpaid(cause.into())
            }
            (outcome, _) => outcome,
        }
    }

    /// Whether the payer has paid it, although its money may not be recorded yet.
    pub fn is_said_to_be_paid(&self) -> bool {
        self.is_paid() || self.record.phase == Phase::Paid
    }

    /// The public form.
    pub fn attempt(&self, now: Timestamp) -> Attempt {
        let (record, draft) = (&self.record, &self.record.draft);
        let (status, cause, detail) = match self.standing(now) {
            Outcome::Waiting => (AttemptStatus::Waiting, None, None),
            Outcome::Unknown => (AttemptStatus::Unknown, None, record.trouble.clone()),
            Outcome::Paid => (AttemptStatus::Paid, None, None),
            Outcome::Unpaid(Failure { cause, detail }) => match cause {
                Cause::RanOut | Cause::Replaced | Cause::OrderClosed => {
                    (AttemptStatus::Expired, Some(cause), detail)
                }
                _ => (AttemptStatus::Failed, Some(cause), detail),
            },
        };
        let is_over =
            status == AttemptStatus::Expired || (record.ended.is_some() && status != AttemptStatus::Paid);
        Attempt {
            id: record.id.clone(),
            reference: draft.reference.clone(),
            source: draft.source.clone(),
            mode: draft.mode,
            status,
            currency: draft.amount.currency,
            amount: draft.amount.currency.format(draft.amount.minor),
            amount_minor: draft.amount.minor,
            action: Action { kind: draft.plan.action, url: record.page.clone().filter(|_| !is_over) },
            transaction_id: self.payment().map(|payment| payment.key.transaction_id.clone()),
            reason_code: cause.map(Cause::code),
            reason: cause.map(|cause| cause.advice().to_owned()),
            detail,
            created_at: record.created_at,
            updated_at: self
                .payments
                .iter()
                .map(|payment| payment.updated_at)
                .fold(record.updated_at, Ord::max),
        }
    }

    /// Whether a payment of its own is collected.
    pub fn is_paid(&self) -> bool {
        self.payments.iter().any(|payment| payment.facts.was_collected())
    }

    /// Whether a payer could still pay it. A page can be tried again after a failure.
    pub fn can_be_paid(&self, now: Timestamp) -> bool {
        match self.outcome(now) {
            Outcome::Waiting | Outcome::Unknown => true,
            Outcome::Unpaid(_) => self.record.page.is_some() && now < self.record.runs_out_at,
            Outcome::Paid => false,
        }
    }

    /// The payment that says most: one that is collected, else one that is pending, else the latest.
    fn payment(&self) -> Option<&PaymentRecord> {
        self.payments.iter().max_by_key(|payment| {
            (payment.facts.was_collected(), payment.status() == Status::Pending, payment.created_at)
        })
    }

    /// What has come of it, whether or not it has been ended.
    fn outcome(&self, now: Timestamp) -> Outcome {
        let record = &self.record;
        if self.is_paid() {
            return Outcome::Paid;
        }
        if let Some(failed) =
            self.payment().map(PaymentRecord::payment).filter(|payment| payment.status == Status::Failed)
        {
            return Outcome::Unpaid(Failure { cause: Cause::of(failed.reason_code), detail: failed.reason });
        }
        match &record.phase {
            Phase::Sending | Phase::Unknown => Outcome::Unknown,
            Phase::Failed(failure) => Outcome::Unpaid(failure.clone()),
            Phase::Paid => Outcome::Waiting,
            _ if record.draft.plan.action == ActionKind::Redirect && record.page.is_none() => {
                Outcome::Unpaid(Cause::PageLost.into())
            }
            // Its provider has not said how it ended, and there is no payment to tell of it.
            Phase::Open if now >= record.runs_out_at && record.is_prompt_with_no_payment() => {
                Outcome::Unknown
            }
            _ if now >= record.runs_out_at => Outcome::Unpaid(Cause::RanOut.into()),
            Phase::Open | Phase::WithPayment => Outcome::Waiting,
        }
    }

    /// How long the next attempt at `order` should wait, if this one still holds it.
    pub fn holds(&self, order: &OrderRecord, now: Timestamp) -> Option<Duration> {
        let record = &self.record;
        let is_uncounted = |payment: &PaymentRecord| {
            let is_the_order_s = payment.order_reference().as_ref() == Some(&order.reference);
            payment.facts.was_collected()
                && is_the_order_s
                && payment.owed_update().is_some()
                && !order.has_counted(payment)
        };
        if self.payments.iter().any(is_uncounted) {
            return Some(SECOND);
        }
        let free_at = record.sent_at + PROMPT_HOLDS_FOR;
        match self.outcome(now) {
            Outcome::Paid | Outcome::Unpaid(_) => None,
            _ if record.phase == Phase::Paid => {
                let is_dismissed =
                    matches!(&record.told, Some(Word::InDoubt(doubt)) if !order.has_open_doubt(doubt));
                (!is_dismissed).then_some(SECOND * 10)
            }
            _ if record.draft.plan.action == ActionKind::Redirect || record.sent_at.is_ahead_of(now) => None,
            Outcome::Waiting | Outcome::Unknown => (now < free_at).then(|| free_at.since(now)),
        }
    }
}
