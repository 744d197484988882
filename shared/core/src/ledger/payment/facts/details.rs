//! The facts that describe a payment and move no money: reasons, references, the fee and the payer.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use crate::{
    ledger::record::is_default,
    money::Money,
    observation::{Failure, Observation, Outcome},
    payment::{Payer, ReasonCode},
    phone::{self, Country},
    text::{self, MAX_REFERENCE_BYTES, MAX_TEXT_BYTES},
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Details {
    #[serde(skip_serializing_if = "is_default")]
    pub fee_minor: Option<i64>,
    /// The part of the amount that is a fee which the payer bore.
    #[serde(skip_serializing_if = "is_default")]
    pub payer_fee_minor: Option<i64>,
    /// The fee is not known, and a later lookup should have it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_fee_to_come: bool,
    #[serde(skip_serializing_if = "is_default")]
    reason_code: Option<ReasonCode>,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub code: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub reference: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub fallback_reference: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub provider_reference: Option<String>,
    #[serde(skip_serializing_if = "is_default", serialize_with = "StoredPayer::serialize")]
    pub payer: Payer,
    /// The fee and the payer are those of the attempt that paid, although no lookup has approved the payment yet.
    #[serde(skip_serializing_if = "is_default")]
    pub is_of_collection: bool,
}

/// Few payers have a name, and none is stored as null.
#[derive(Serialize)]
#[serde(remote = "Payer")]
struct StoredPayer {
    phone: Option<String>,
    email: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    name: Option<String>,
}

impl Details {
    /// The provider's copy of the shop's reference.
    pub fn reference(&self) -> Option<&str> {
        self.reference.as_deref().or(self.fallback_reference.as_deref())
    }

    /// The provider's reason if it fits `outcome`, else the outcome's own.
    pub fn reason_code(&self, outcome: Outcome) -> ReasonCode {
        use ReasonCode as R;
        match (outcome, self.reason_code) {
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

    /// Fills what the provider's own answers have not said of a failure.
    pub fn fill_reason(&mut self, failure: &Failure) {
        take(&mut self.reason_code, failure.reason_code, false);
        take(&mut self.reason, failure.reason.clone(), false);
        take(&mut self.code, failure.code.clone(), false);
    }

    pub fn forget_reason(&mut self) {
        self.reason_code = None;
        self.reason = None;
        self.code = None;
    }

    /// The fees of a payment that is not collected are only estimates.
    pub fn forget_fees(&mut self) {
        self.fee_minor = None;
        self.payer_fee_minor = None;
    }

    /// An earlier attempt may have had another payer and another charge.
    pub fn forget_attempt(&mut self) {
        self.payer = Payer::default();
        self.provider_reference = None;
    }

    /// Only an observation that `is_newer` overwrites. Any other fills gaps, so that replays cannot make a field flicker.
    pub fn merge(&mut self, seen: &Observation, outcome: Outcome, is_newer: bool, paid: Option<Money>) {
        let short = |value: &Option<String>| value.as_deref().map(|value| text::tidy(value, MAX_TEXT_BYTES));
        let long =
            |value: &Option<String>| value.as_deref().map(|value| text::tidy(value, MAX_REFERENCE_BYTES));
        let said = seen.outcome.unwrap_or(outcome);
        let overwrite = is_newer && said == outcome;

        take(&mut self.reference, long(&seen.reference), overwrite);
        take(&mut self.fallback_reference, long(&seen.fallback_reference), false);
        if said == outcome {
            take(&mut self.reason_code, seen.reason_code, overwrite);
            take(&mut self.reason, short(&seen.reason), overwrite);
            take(&mut self.code, short(&seen.code).filter(|code| text::is_digits(code)), overwrite);
            take(&mut self.fee_minor, seen.fee_minor, overwrite);
            take(&mut self.payer_fee_minor, seen.payer_fee_minor, overwrite);
            if overwrite && seen.outcome.is_some() {
                self.is_fee_to_come = seen.is_fee_to_come;
            }
            self.is_fee_to_come &= self.fee_minor.is_none();
        }
        if said == outcome || said >= Outcome::Approved {
            let phone = seen
                .phone
                .as_deref()
                .and_then(|number| phone::e164(number, paid.and_then(|paid| Country::of(paid.currency))));
            take(&mut self.provider_reference, short(&seen.provider_reference), overwrite);
            take(&mut self.payer.phone, phone, overwrite);
            take(&mut self.payer.email, short(&seen.email), overwrite);
            take(&mut self.payer.name, short(&seen.name), overwrite);
        }
    }
}

/// Puts `value` in `field` if that is empty, or with `overwrite` in any case. An unknown value erases nothing.
pub(crate) fn take<T>(field: &mut Option<T>, value: Option<T>, overwrite: bool) {
    if value.is_some() && (overwrite || field.is_none()) {
        *field = value;
    }
}
