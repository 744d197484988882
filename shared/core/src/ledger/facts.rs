//! What is true of a payment: how each observation is weighed against what is already known.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{
    Timestamp,
    money::Money,
    observation::{Observation, Outcome},
    payment::{Payer, ReasonCode},
    phone,
    text::{self, MAX_REFERENCE_BYTES, MAX_TEXT_BYTES},
};

/// The most single refunds remembered for one payment.
pub(super) const MAX_REFUNDS: usize = 100;

/// The provider's word so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// Where the payment stands.
    pub outcome: Outcome,
    /// The amount before fees.
    #[serde(skip_serializing_if = "is_default")]
    pub amount: Option<Money>,
    /// The outcome that the amount came with: a later stage's amount replaces an earlier one's.
    amount_stage: Outcome,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) may_succeed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) fee_minor: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    refunded_minor: i64,
    #[serde(skip_serializing_if = "is_default")]
    refunds: BTreeMap<String, i64>,
    #[serde(skip_serializing_if = "is_default")]
    reason_code: Option<ReasonCode>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) reason: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) code: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) reference: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) fallback_reference: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) provider_reference: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) payer: Payer,
    /// The provider's time of settlement, else of creation.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) made_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) settled_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) taken_back_at: Option<Timestamp>,
}

/// How far an observation is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Authority {
    /// It may be old: a webhook, a list item or an overtaken lookup. It can only move the payment forward.
    Forward,
    /// A lookup that nothing overtook. It can also give money back, on explicit word.
    Current,
    /// A current answer that the operator has told Sika to record.
    Operator,
}

/// What weighing an observation showed.
#[derive(Debug, Default)]
pub(super) struct Verdict {
    pub took_back: bool,
    pub gave_back: bool,
    /// It points to an earlier state, and was not followed.
    pub behind: bool,
    /// It contradicts the record in a way that order of arrival cannot explain.
    pub disagreement: Option<String>,
}

impl Facts {
    /// The total refunded, which never exceeds the amount.
    pub fn refunded(&self) -> i64 {
        self.amount.map_or(self.refunded_minor, |amount| self.refunded_minor.min(amount.minor))
    }

    /// What the merchant holds.
    pub fn balance(&self) -> Option<i64> {
        match self.outcome {
            Outcome::Approved => self.amount.map(|amount| amount.minor - self.refunded()),
            _ => Some(0),
        }
    }

    /// Whether money changed hands, even if it went back later.
    pub fn was_collected(&self) -> bool {
        matches!(self.outcome, Outcome::Approved | Outcome::Reversed)
    }

    /// The provider's reason if it fits the outcome, else the outcome's own.
    pub(super) fn reason_code(&self) -> ReasonCode {
        use ReasonCode as R;
        match (self.outcome, self.reason_code) {
            (Outcome::Pending, Some(R::PromptSent)) => R::PromptSent,
            (Outcome::Pending, _) => R::Pending,
            (
                Outcome::Failed,
                Some(
                    code @ (R::PromptExpired
                    | R::InsufficientFunds
                    | R::Declined
                    | R::Cancelled
                    | R::UpstreamError),
                ),
            ) => code,
            (Outcome::Failed, _) => R::Failed,
            (Outcome::Approved, _) => R::Approved,
            (Outcome::Reversed, _) => R::Reversed,
            (Outcome::Corrected, _) => R::SettledInError,
        }
    }

    /// Whether `seen` would change the outcome or any sum of money, or contradicts them.
    pub fn differ_from(&self, seen: &Observation) -> bool {
        let mut after = self.clone();
        let verdict = after.merge(seen, Authority::Current, Timestamp::MIN);
        verdict.disagreement.is_some()
            || (after.outcome, after.balance(), after.refunded())
                != (self.outcome, self.balance(), self.refunded())
    }

    /// Takes from `seen` what its authority allows.
    pub(super) fn merge(&mut self, seen: &Observation, authority: Authority, heard_at: Timestamp) -> Verdict {
        let mut verdict = Verdict::default();
        let moved = self.move_outcome(seen, authority, heard_at, &mut verdict);
        self.take_amount(seen, authority, &mut verdict);
        self.take_refunds(seen, authority, &mut verdict);
        self.take_details(seen, moved || authority > Authority::Forward);
        if self.was_collected() && self.settled_at.is_none() {
            self.settled_at = Some(heard_at.min(self.taken_back_at.unwrap_or(heard_at)));
        }
        verdict
    }

    fn move_outcome(
        &mut self,
        seen: &Observation,
        authority: Authority,
        at: Timestamp,
        verdict: &mut Verdict,
    ) -> bool {
        use Outcome::{Approved, Corrected, Failed, Pending, Reversed};
        let Some(claim) = seen.outcome else { return false };
        let current = authority > Authority::Forward;
        let operator = authority == Authority::Operator;
        let next = match (self.outcome, claim) {
            (held, claim) if claim > held => claim,
            (Failed, Failed) => {
                self.may_succeed &= seen.may_succeed;
                return false;
            }
            // A list shows a corrected payment as simply failed.
            (held, claim) if claim == held || (held, claim) == (Corrected, Failed) => return false,
            (Corrected, Approved | Reversed) if current => claim,
            (Reversed, Approved) if operator || (current && seen.restored) => claim,
            (Approved | Reversed, Failed) if operator => Corrected,
            (held, claim) => {
                let refunded_in_full = seen.refunded.is_some() && seen.refunded == self.amount;
                verdict.behind = true;
                if current && (held, claim) != (Failed, Pending) && !refunded_in_full {
                    let (held, claim) = (text::word(&held), text::word(&claim));
                    verdict.disagreement =
                        Some(format!("recorded as {held}, but the provider now says {claim}"));
                }
                return false;
            }
        };
        verdict.gave_back = next < self.outcome;
        verdict.took_back = next >= Reversed && !verdict.gave_back;
        if self.outcome < Approved {
            // The fee of a failed attempt says nothing about the one that succeeded.
            self.fee_minor = None;
        }
        (self.reason_code, self.reason, self.code) = (None, None, None);
        self.may_succeed = next == Failed && seen.may_succeed;
        self.taken_back_at = (next >= Reversed).then(|| seen.taken_back_at.unwrap_or(at));
        self.outcome = next;
        true
    }

    fn take_amount(&mut self, seen: &Observation, authority: Authority, verdict: &mut Verdict) {
        let Some(amount) = seen.amount else { return };
        let stage = seen.outcome.unwrap_or_default().min(Outcome::Approved);
        let is_firm = self.amount_stage == Outcome::Approved;
        let replaces = match authority {
            _ if self.amount.is_none() || stage > self.amount_stage => true,
            Authority::Forward => false,
            Authority::Current => !is_firm && stage == self.amount_stage,
            Authority::Operator => stage == self.amount_stage,
        };
        match self.amount {
            _ if replaces => (self.amount, self.amount_stage) = (Some(amount), stage),
            Some(held) if held != amount && stage == Outcome::Approved => {
                verdict.disagreement =
                    Some(format!("recorded as {held}, but the provider also says {amount}"));
            }
            _ => {}
        }
    }

    fn take_refunds(&mut self, seen: &Observation, authority: Authority, verdict: &mut Verdict) {
        let mut sums = seen.refunded.iter().chain(seen.refunds.iter().map(|(_, money)| money));
        if let Some(amount) = self.amount.filter(|_| self.amount_stage == Outcome::Approved)
            && let Some(foreign) = sums.find(|money| money.currency != amount.currency)
        {
            verdict.disagreement =
                Some(format!("paid in {}, but refunded in {}", amount.currency, foreign.currency));
            return;
        }
        match seen.refunded.filter(|total| total.minor < self.refunded_minor) {
            Some(_) if authority == Authority::Forward => verdict.behind = true,
            Some(total) if seen.refunds_only_add_up && authority == Authority::Current => {
                verdict.disagreement = Some(format!("the provider's refunds now add up to only {total}"));
            }
            Some(total) => {
                verdict.gave_back = true;
                (self.refunded_minor, self.refunds) = (total.minor, BTreeMap::new());
            }
            None => {}
        }
        for (id, money) in &seen.refunds {
            let id = text::tidy(id, MAX_TEXT_BYTES);
            if self.refunds.len() < MAX_REFUNDS || self.refunds.contains_key(&id) {
                self.refunds.insert(id, money.minor);
            } else {
                verdict.disagreement =
                    Some(format!("more than {MAX_REFUNDS} refunds; the rest are not counted"));
            }
        }
        let total = seen.refunded.map_or(0, |total| total.minor).max(self.refunds.values().sum());
        if total > self.refunded_minor {
            verdict.took_back = true;
            self.refunded_minor = total;
        }
    }

    /// Only a `newer` observation overwrites; any other fills gaps, so that replays cannot make a field flicker.
    fn take_details(&mut self, seen: &Observation, newer: bool) {
        fn take<T>(field: &mut Option<T>, value: Option<T>, overwrite: bool) {
            if value.is_some() && (overwrite || field.is_none()) {
                *field = value;
            }
        }
        let short = |value: &Option<String>| value.as_deref().map(|value| text::tidy(value, MAX_TEXT_BYTES));
        let long =
            |value: &Option<String>| value.as_deref().map(|value| text::tidy(value, MAX_REFERENCE_BYTES));
        let claim = seen.outcome.unwrap_or(self.outcome);
        let same_outcome = claim == self.outcome;
        let newer = newer && same_outcome;

        take(&mut self.reference, long(&seen.reference), newer);
        take(&mut self.fallback_reference, long(&seen.fallback_reference), false);
        take(&mut self.made_at, seen.made_at(), seen.settled_at.is_some() && newer);
        if same_outcome {
            take(&mut self.reason_code, seen.reason_code, newer);
            take(&mut self.reason, short(&seen.reason), newer);
            take(&mut self.code, short(&seen.code).filter(|code| text::is_digits(code)), newer);
            take(&mut self.fee_minor, seen.fee_minor, newer);
        }
        // An earlier failed attempt may have had another payer and another charge.
        if same_outcome || claim >= Outcome::Approved {
            let currency = self.amount.map(|amount| amount.currency);
            take(&mut self.provider_reference, short(&seen.provider_reference), newer);
            take(&mut self.payer.phone, seen.phone.as_deref().and_then(|n| phone::e164(n, currency)), newer);
            take(&mut self.payer.email, short(&seen.email), newer);
        }
        if claim >= Outcome::Approved {
            take(&mut self.settled_at, seen.settled_at, newer);
        }
    }
}
