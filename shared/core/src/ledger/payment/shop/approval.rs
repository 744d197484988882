//! Whether the shop may be told that a payment is approved. An earlier system may have shipped its order already.

use std::fmt::{self, Debug};

use serde::{Deserialize, Serialize};

use crate::{
    Timestamp,
    ledger::payment::{facts::Facts, policy::Policy},
    observation::Outcome,
    time::days,
};

/// It is decided once, when the payment is first known to be collected. No change of settings undoes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Approval {
    #[default]
    Undecided,
    Allowed,
    Withheld(Withheld),
}

/// Why an event was not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withheld {
    /// The payment was made before this `start_at`.
    BeforeStartAt(Timestamp),
    /// It was made before this default start, and is not registered.
    BeforeDefaultStart(Timestamp),
    /// `deliver` was false.
    DeliveryOff,
    /// One of the settings did it, under a format that did not store which.
    Unspecified,
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BeforeStartAt(start) => {
                write!(f, "it was paid before its source's start_at, {}", start.to_the_second())
            }
            Self::BeforeDefaultStart(start) => {
                write!(f, "it was paid before its source's default start, {}", start.to_the_second())
            }
            Self::DeliveryOff => f.write_str("it was recorded while deliver = false"),
            Self::Unspecified => {
                f.write_str("it was paid before start_at, or recorded while deliver = false")
            }
        }
    }
}

/// How a payment stands to its source's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Age {
    New,
    Old,
    /// It may be old, so it is withheld. But it may be new, so a person is told.
    Unknown,
}

impl Age {
    fn of(facts: &Facts, start: Timestamp) -> Self {
        let timing = &facts.timing;
        let went_back = facts.has_money_going_back() || facts.reported > Outcome::Approved;
        match (timing.paid_at(), timing.created_at()) {
            _ if timing.was_unpaid_since(start) => Self::New,
            (Some(paid_at), _) if paid_at < start => Self::Old,
            // A bank transfer can take a month.
            (None, Some(created_at)) if created_at + days(30) < start => Self::Old,
            (None, Some(created_at)) if created_at < start => Self::Unknown,
            // A sale that is known only because money went back may be of any age.
            (None, None) if went_back && timing.success_webhook_at().is_none() => Self::Unknown,
            _ => Self::New,
        }
    }
}

impl Approval {
    /// What it is now that the payment has these `facts`.
    pub fn decide(self, facts: &Facts, is_registered: bool, policy: &Policy) -> Self {
        let is_too_old = |start: &Timestamp| facts.entered.is_none() && Age::of(facts, *start) != Age::New;
        let source = policy.source.as_ref();
        let start_at = source.and_then(|source| source.start_at);
        // A registration overrides neither of these.
        let by_settings = || {
            let by_start_at = start_at.filter(is_too_old).map(Withheld::BeforeStartAt);
            by_start_at.or((!policy.deliver).then_some(Withheld::DeliveryOff))
        };
        let why = match self {
            Self::Undecided if facts.was_called_paid() => {
                let default_start = policy.start().filter(|_| start_at.is_none() && !is_registered);
                by_settings().or(default_start.filter(is_too_old).map(Withheld::BeforeDefaultStart))
            }
            // These two weigh new facts against the start that was in force then.
            Self::Withheld(Withheld::BeforeStartAt(start)) if !is_too_old(&start) => by_settings(),
            Self::Withheld(Withheld::BeforeDefaultStart(start)) if is_registered || !is_too_old(&start) => {
                by_settings()
            }
            _ => return self,
        };
        why.map_or(Self::Allowed, Self::Withheld)
    }

    /// Why a payment that its source's start withheld may belong to an order that is still waiting.
    /// If Sika `is_about_to_ask`, the answer may give its age.
    pub fn doubt(self, facts: &Facts, is_about_to_ask: bool) -> Option<String> {
        let Self::Withheld(why @ (Withheld::BeforeStartAt(start) | Withheld::BeforeDefaultStart(start))) =
            self
        else {
            return None;
        };
        if facts.timing.success_webhook_at().is_some() {
            return Some(format!("a success webhook came, but the approval is withheld: {why}"));
        }
        let words = "the approval is withheld as possibly from before the start: the provider does not say when it was paid";
        (Age::of(facts, start) == Age::Unknown && !is_about_to_ask).then(|| words.into())
    }
}
