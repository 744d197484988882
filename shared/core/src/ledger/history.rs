//! A bounded account of what was received and tried, for the person on call.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{
    Timestamp,
    contact::Contacts,
    observation::{Adjustment, Observation, Outcome},
    report::Claim,
    text,
};

const MAX_NOTES: usize = 60;
/// How many of the oldest notes survive cutting: they tell how the payment began.
const KEPT_FROM_START: usize = 20;
const MAX_NOTE_BYTES: usize = 300;
/// A person's own words are worth more room.
const MAX_OPERATOR_NOTE_BYTES: usize = 1100;

/// The notes on one payment or order, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    /// What is kept.
    pub notes: Vec<Note>,
    /// How many were cut from the middle.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cut: u32,
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// When.
    pub at: Timestamp,
    /// What sort of thing.
    pub kind: NoteKind,
    /// The detail.
    pub text: String,
    /// How many more times it happened in a row, and when last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeated: Option<(u32, Timestamp)>,
}

/// What a note says of one attempt to send an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotedAttempt<'a> {
    /// The event.
    pub sequence: u32,
    /// Whether the shop took it.
    pub accepted: bool,
    /// The shop's answer, or why there was none.
    pub answer: &'a str,
}

impl NotedAttempt<'_> {
    /// The note's text, which [`Note::attempt`] reads.
    pub(super) fn text(self) -> String {
        format!(
            "event {} {}: {}",
            self.sequence,
            if self.accepted { "accepted" } else { "failed" },
            self.answer
        )
    }
}

impl Note {
    /// The attempt that it tells of, if it is about a delivery.
    pub fn attempt(&self) -> Option<NotedAttempt<'_>> {
        let rest = self.text.strip_prefix("event ").filter(|_| self.kind == NoteKind::Delivery)?;
        let (sequence, rest) = rest.split_once(' ')?;
        let (verdict, answer) = rest.split_once(": ")?;
        Some(NotedAttempt { sequence: sequence.parse().ok()?, accepted: verdict == "accepted", answer })
    }
}

/// What a note is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    /// The provider called.
    Webhook,
    /// It was seen on the provider's list.
    List,
    /// The provider was asked.
    Lookup,
    /// The shop registered it, or a refund of it.
    Registration,
    /// One of an order's payments changed.
    Payment,
    /// An event was sent to the shop.
    Delivery,
    /// A concern was raised.
    #[serde(alias = "flag")]
    Concern,
    /// Somebody ran a command.
    Operator,
}

impl History {
    pub(super) fn erase(&mut self, contacts: &Contacts) {
        self.notes.iter_mut().for_each(|note| contacts.erase_from(&mut note.text));
    }

    pub(super) fn note(&mut self, at: Timestamp, kind: NoteKind, detail: &str) {
        let room = if kind == NoteKind::Operator { MAX_OPERATOR_NOTE_BYTES } else { MAX_NOTE_BYTES };
        let text = text::tidy(detail, room);
        match self.notes.last_mut() {
            Some(last) if kind != NoteKind::Delivery && (last.kind, &last.text) == (kind, &text) => {
                last.repeated = Some((last.repeated.map_or(1, |(times, _)| times.saturating_add(1)), at));
            }
            _ => self.notes.push(Note { at, kind, text, repeated: None }),
        }
        if self.notes.len() > MAX_NOTES {
            let is_routine = |note: &Note| note.kind != NoteKind::Operator;
            let place = self.notes[KEPT_FROM_START..MAX_NOTES].iter().position(is_routine).unwrap_or(0);
            self.notes.remove(KEPT_FROM_START + place);
            self.cut = self.cut.saturating_add(1);
        }
    }
}

/// A report in a few words.
pub fn describe(seen: &Observation, claim: Option<&Claim>) -> String {
    let mut words: Vec<String> = seen.outcome.iter().map(text::word).collect();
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
