//! Polls that learn nothing. They are not written: the hint of the next poll carries what they would have left.
//!
//! If that hint is lost, or other news overtakes it, only a count in the history and a few seconds of a clue are gone.

use serde::{Deserialize, Serialize};

use super::{Change, Context, Input, Record, apply};
use crate::Timestamp;

/// The polls since a payment was last written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unwritten {
    polls: u32,
    /// When the last of them ended.
    ended_at: Timestamp,
    /// When the provider last called the payment unpaid.
    unpaid_at: Option<Timestamp>,
    /// When the next is due.
    pub next: Timestamp,
}

impl Unwritten {
    /// These, and the `earlier` ones too.
    pub fn following(self, earlier: Option<Self>) -> Self {
        Self { polls: self.polls.saturating_add(earlier.map_or(0, |earlier| earlier.polls)), ..self }
    }
}

impl Record {
    /// Brings a record as it is stored up to date with the polls since.
    pub fn catch_up(&mut self, unwritten: &Unwritten) {
        self.schedule.on_unwritten_polls(unwritten.next);
        self.history.repeat_lookup(unwritten.polls, unwritten.ended_at);
        if let Some(at) = unwritten.unpaid_at {
            self.facts.timing.note_unpaid(at);
        }
    }

    /// What stands for the lookup `input`, if it has taught so little that it need not be written.
    pub fn as_unwritten(&self, input: &Input, context: &Context<'_>) -> Option<Unwritten> {
        let Ok(Change::Write(after)) = apply(Some(self), input, context) else { return None };
        let (unpaid_at, next) = (after.facts.timing.unpaid_at(), after.lookup_due()?);
        let unwritten = Unwritten { polls: 1, ended_at: context.now, unpaid_at, next };

        let mut expected = self.clone();
        expected.catch_up(&unwritten);
        expected.active_at = after.active_at;
        expected.schedule.clone_from(&after.schedule);
        // An approval is withheld or sent by this.
        let was_unpaid_since_start =
            |record: &Self| context.policy.start().map(|start| record.facts.timing.was_unpaid_since(start));
        let is_nothing_new = expected == *after
            && after.schedule.has_only_polled_since(&self.schedule)
            && was_unpaid_since_start(&after) == was_unpaid_since_start(self);
        (is_nothing_new && after.orders_affected(Some(self)).is_empty()).then_some(unwritten)
    }
}
