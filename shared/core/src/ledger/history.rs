//! A bounded account of what was heard and tried, for the person on call.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{
    Timestamp,
    observation::{Observation, Outcome},
    text,
};

const MAX_NOTES: usize = 60;
/// How many of the oldest notes survive cutting: they tell how the payment began.
const KEPT_FROM_START: usize = 20;
const MAX_NOTE_BYTES: usize = 300;

/// The notes on one payment, oldest first.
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
    /// The merchant registered it.
    Registration,
    /// An event was sent to the shop.
    Delivery,
    /// A disagreement was flagged.
    Flag,
    /// Somebody ran a command.
    Operator,
}

impl History {
    pub(super) fn note(&mut self, at: Timestamp, kind: NoteKind, detail: &str) {
        let text = text::tidy(detail, MAX_NOTE_BYTES);
        match self.notes.last_mut() {
            Some(last) if kind != NoteKind::Delivery && (last.kind, &last.text) == (kind, &text) => {
                last.repeated = Some((last.repeated.map_or(1, |(times, _)| times.saturating_add(1)), at));
            }
            _ => self.notes.push(Note { at, kind, text, repeated: None }),
        }
        if self.notes.len() > MAX_NOTES {
            self.notes.remove(KEPT_FROM_START);
            self.cut = self.cut.saturating_add(1);
        }
    }
}

/// An observation in a few words.
pub fn describe(seen: &Observation) -> String {
    let mut words: Vec<String> = seen.outcome.iter().map(text::word).collect();
    words.extend(seen.amount.map(|amount| amount.to_string()));
    words.extend(seen.refunded.filter(|total| total.minor > 0).map(|total| format!("refunded {total}")));
    words.extend(
        seen.refunds.iter().filter(|_| seen.refunded.is_none()).map(|(_, sum)| format!("refund of {sum}")),
    );
    words.extend(seen.reason.clone().filter(|_| seen.outcome != Some(Outcome::Approved)));
    if words.is_empty() { "a status that Sika does not know".into() } else { words.join(", ") }
}
