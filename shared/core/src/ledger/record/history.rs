//! A bounded account of what was received and tried, for the person on call.

use std::fmt::{self, Debug};

use serde::{Deserialize, Serialize};

use super::{is_default, verdict::Verdict};
use crate::{Actor, Timestamp, contact::Contacts, text};

const MAX_NOTES: usize = 60;
/// How many of the oldest notes survive cutting: they tell how the payment began.
const KEPT_FROM_START: usize = 20;
const MAX_NOTE_BYTES: usize = 300;
/// A person's own words are worth more room.
const MAX_OPERATOR_NOTE_BYTES: usize = 1400;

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
    /// The detail. Of an attempt, that is only what the shop said.
    pub text: String,
    /// Who did it, if a person did and is known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Option<Actor>,
    /// Which event was sent, and with what result. Formats 1 and 2 have that in the text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempt: Option<(u32, Verdict)>,
    /// How many more times it happened in a row, and when last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeated: Option<(u32, Timestamp)>,
}

/// When somebody does something to a record, and who, if that is known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Act<'a> {
    pub at: Timestamp,
    pub by: Option<&'a Actor>,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(actor) = &self.by {
            return write!(f, "{} (by {actor})", self.text);
        }
        let Some((sequence, verdict)) = &self.attempt else { return f.write_str(&self.text) };
        let result = if verdict.is_acceptance() { "accepted" } else { "failed" };
        f.write_str(format!("event {sequence} {result}: {verdict} {}", self.text).trim_end())
    }
}

/// What a note is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum NoteKind {
    /// The provider called.
    Webhook,
    /// It was seen on the provider's list.
    List,
    /// The provider was asked.
    Lookup,
    /// The shop registered it, or a refund of it.
    Registration,
    /// Sika asked for an order's money.
    Attempt,
    /// One of an order's payments changed.
    Payment,
    /// Sika gave a payment to the order that its typed reference fits.
    Match,
    /// An order's time ran out.
    Expiry,
    /// An event was sent to the shop.
    Delivery,
    /// A concern was raised.
    #[serde(alias = "flag")]
    Concern,
    /// Somebody put something right, or closed or reopened an order.
    Operator,
}

impl History {
    pub(crate) fn erase(&mut self, contacts: &Contacts) {
        for note in &mut self.notes {
            contacts.erase_from(&mut note.text);
            note.by.take_if(|actor| contacts.are_in(actor.as_str()));
        }
    }

    pub(crate) fn note(&mut self, at: Timestamp, kind: NoteKind, detail: &str) {
        self.push_or_repeat(at, kind, text::tidy(detail, MAX_NOTE_BYTES), None);
    }

    /// Notes what somebody did.
    pub(crate) fn note_act(&mut self, act: Act<'_>, detail: &str) {
        let text = text::tidy(detail, MAX_OPERATOR_NOTE_BYTES);
        self.push_or_repeat(act.at, NoteKind::Operator, text, act.by.cloned());
    }

    fn push_or_repeat(&mut self, at: Timestamp, kind: NoteKind, text: String, by: Option<Actor>) {
        match self.notes.last_mut() {
            Some(last) if (last.kind, &last.text, &last.by) == (kind, &text, &by) => {
                last.repeated = Some((last.repeated.map_or(1, |(times, _)| times.saturating_add(1)), at));
            }
            _ => self.push(Note { at, kind, text, by, attempt: None, repeated: None }),
        }
    }

    pub(crate) fn note_attempt(&mut self, at: Timestamp, sequence: u32, verdict: Verdict, words: &str) {
        let (kind, text) = (NoteKind::Delivery, text::tidy(words, MAX_NOTE_BYTES));
        self.push(Note { at, kind, text, by: None, attempt: Some((sequence, verdict)), repeated: None });
    }

    fn push(&mut self, note: Note) {
        self.notes.push(note);
        if self.notes.len() > MAX_NOTES {
            let is_routine = |note: &Note| note.kind != NoteKind::Operator;
            let place = self.notes[KEPT_FROM_START..MAX_NOTES].iter().position(is_routine).unwrap_or(0);
            self.notes.remove(KEPT_FROM_START + place);
            self.cut = self.cut.saturating_add(1);
        }
    }

    /// Sets a record's `is_forgotten`, with a note the first time.
    pub(crate) fn note_erasure(&mut self, is_forgotten: &mut bool, act: Act<'_>) {
        if !*is_forgotten {
            *is_forgotten = true;
            self.note_act(act, "a payer's details were erased");
        }
    }
}
