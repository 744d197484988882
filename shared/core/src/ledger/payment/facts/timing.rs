//! When a payment was collected. Few providers simply say, so Sika weighs the clues that it has.

use std::{fmt::Debug, time::Duration};

use serde::{Deserialize, Serialize};

use super::details::take;
use crate::{
    Timestamp,
    ledger::record::{StepBack, is_default},
    observation::{Observation, Outcome},
    time::MINUTE,
};

/// A webhook that comes this long after its attempt began has been sent again, and says nothing of the time.
const RESENT_AFTER: Duration = Duration::from_secs(3 * 3600);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Timing {
    /// A better clue can still change the time, or release a withheld approval.
    Open(Clues),
    /// The shop has been told this time, and nothing else depends on the clues.
    Closed(Timestamp),
}

impl Default for Timing {
    fn default() -> Self {
        Self::Open(Clues::default())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Clues {
    /// The time that an event has carried.
    #[serde(skip_serializing_if = "is_default")]
    pub told: Option<Timestamp>,
    /// The provider's own time of collection.
    #[serde(skip_serializing_if = "is_default")]
    pub settled_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub attempted_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub created_at: Option<Timestamp>,
    /// The latest time at which the provider reported it unpaid.
    #[serde(skip_serializing_if = "is_default")]
    pub unpaid_at: Option<Timestamp>,
    /// When a webhook announced its success.
    #[serde(skip_serializing_if = "is_default")]
    pub announced_at: Option<Timestamp>,
    /// When Sika learned that it was collected.
    #[serde(skip_serializing_if = "is_default")]
    pub learned_at: Option<Timestamp>,
}

impl Timing {
    fn change(&mut self, change: impl FnOnce(&mut Clues)) {
        if let Self::Open(clues) = self {
            change(clues);
        }
    }

    pub fn merge(&mut self, seen: &Observation, is_newer: bool) {
        self.change(|clues| {
            take(&mut clues.created_at, seen.created_at, false);
            if seen.outcome.is_none_or(|outcome| outcome >= Outcome::Approved) {
                take(&mut clues.attempted_at, seen.attempted_at, is_newer);
                take(&mut clues.settled_at, seen.settled_at, is_newer);
            }
        });
    }

    pub fn note_unpaid(&mut self, at: Timestamp) {
        self.change(|clues| clues.unpaid_at = clues.unpaid_at.max(Some(at)));
    }

    pub fn step_back(&mut self, step: StepBack) {
        self.change(|clues| clues.unpaid_at.iter_mut().for_each(|at| step.past(at)));
    }

    pub fn note_success_webhook(&mut self, at: Timestamp) {
        self.change(|clues| take(&mut clues.announced_at, Some(at), false));
    }

    pub fn note_collected(&mut self, at: Timestamp) {
        self.change(|clues| take(&mut clues.learned_at, Some(at), false));
    }

    /// That of a payment for which a person has given the time.
    pub fn entered(at: Timestamp) -> Self {
        Self::Open(Clues { settled_at: Some(at), learned_at: Some(at), ..Default::default() })
    }

    /// An event has carried `settled_at`, which therefore never changes again.
    pub fn note_told(&mut self, settled_at: Timestamp) {
        self.change(|clues| clues.told = Some(settled_at));
    }

    /// Forgets the clues, if an event has carried the time.
    pub fn close(&mut self) {
        if let Self::Open(Clues { told: Some(at), .. }) = *self {
            *self = Self::Closed(at);
        }
    }

    pub fn success_webhook_at(&self) -> Option<Timestamp> {
        match self {
            Self::Open(clues) => clues.announced_at,
            Self::Closed(_) => None,
        }
    }

    /// Whether the provider has reported it unpaid at `start` or later.
    pub fn was_unpaid_since(&self, start: Timestamp) -> bool {
        matches!(self, Self::Open(clues) if clues.unpaid_at >= Some(start))
    }

    /// When it was collected, if it was. That was no later than when money first went back.
    pub fn settled_at(&self, first_went_back: Option<Timestamp>) -> Option<Timestamp> {
        let clues = match self {
            Self::Closed(at) => return Some(*at),
            Self::Open(clues) => clues,
        };
        let learned_at = clues.learned_at?;
        // A success callback that came before a lookup still found it unpaid was early, or forged.
        let announced_at = clues.announced_at.filter(|&at| Some(at) >= clues.unpaid_at && at <= learned_at);
        let noticed_at = announced_at.unwrap_or(learned_at);
        let estimate = match clues.attempted_at {
            None => noticed_at,
            // An answer within moments of the attempt can be stale.
            Some(began) if clues.unpaid_at > Some(began + MINUTE) => noticed_at,
            Some(began) => announced_at.filter(|at| at.since(began) < RESENT_AFTER).unwrap_or(began),
        };
        clues.told.or(clues.settled_at).or(Some(first_went_back.map_or(estimate, |at| at.min(estimate))))
    }

    /// When it was paid, by the provider's own time of collection or of the attempt.
    pub fn paid_at(&self) -> Option<Timestamp> {
        match self {
            Self::Open(clues) => clues.settled_at.or(clues.attempted_at),
            Self::Closed(at) => Some(*at),
        }
    }

    pub fn created_at(&self) -> Option<Timestamp> {
        if let Self::Open(clues) = self { clues.created_at } else { None }
    }
}
