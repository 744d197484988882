//! An order's side of its attempts: which one holds it, and what it must know of those that have no payment.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::record::OrderRecord;
use crate::{
    AttemptId, LedgerKey, SourceName, Timestamp,
    attempt::Allowance,
    ledger::record::{ConcernKind, Contradiction, History, NoteKind, Storable, is_default},
    money::Money,
};

/// An attempt that is not stored this long after it took its order is never sent.
const STORED_WITHIN: Duration = Duration::from_secs(15);
/// As many as can be concerns.
const MAX_WORDS: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Attempts {
    #[serde(skip_serializing_if = "is_default")]
    latest: Option<Holder>,
    #[serde(skip_serializing_if = "is_default")]
    words: BTreeMap<AttemptId, Word>,
    /// When its pay page has made attempts lately.
    #[serde(skip_serializing_if = "is_default")]
    from_page: Vec<Timestamp>,
}

/// The attempt that last took an order. It is stored only after that, so it may not be there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    /// Which.
    pub id: AttemptId,
    /// When.
    pub at: Timestamp,
    /// Whether it has been told that the order is closed.
    #[serde(default, skip_serializing_if = "is_default")]
    is_ended: bool,
}

impl Holder {
    /// Whether it took the order so lately that it may still be stored and sent, although it is not there.
    pub fn may_yet_be_stored(&self, now: Timestamp) -> bool {
        now.since(self.at) < STORED_WITHIN && !self.at.is_ahead_of(now)
    }
}

/// What an order must know of a prompt that has no payment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Word {
    /// It may be paid any moment, so it delays the order's expiry as a pending payment does.
    Awaited,
    /// It may have been paid, and a person must find out. This is the concern.
    InDoubt(String),
}

/// An attempt that takes an order.
#[derive(Clone, Debug)]
pub struct Taking {
    /// Which.
    pub id: AttemptId,
    /// What it asks for.
    pub amount: Money,
    /// Where.
    pub source: SourceName,
    /// Whether it was made on the order's pay page.
    pub is_from_page: bool,
}

/// What an attempt does to its order.
#[derive(Clone, Debug)]
pub enum FromAttempt {
    /// It takes the order.
    Takes(Taking),
    /// It replaces its last word.
    Says(AttemptId, Option<Word>),
    /// It has been told that the order is closed.
    HasEnded(AttemptId),
}

impl Attempts {
    pub fn take(&mut self, input: &FromAttempt, has_expiry: bool, history: &mut History, now: Timestamp) {
        match input {
            FromAttempt::Takes(taking) => {
                if self.latest.as_ref().is_none_or(|holder| holder.id != taking.id) {
                    self.note(taking, history, now);
                }
                self.latest = Some(Holder { id: taking.id.clone(), at: now, is_ended: false });
            }
            FromAttempt::Says(_, Some(Word::Awaited)) if !has_expiry => {}
            // It can come late, or from a slower clock, so it never ends a doubt.
            FromAttempt::Says(id, Some(Word::Awaited)) if self.words.contains_key(id) => {}
            FromAttempt::Says(id, Some(word)) => self.keep(id, word),
            FromAttempt::Says(id, None) => _ = self.words.remove(id),
            FromAttempt::HasEnded(id) => {
                self.latest
                    .iter_mut()
                    .filter(|holder| holder.id == *id)
                    .for_each(|holder| holder.is_ended = true);
            }
        }
    }

    fn note(&mut self, taking: &Taking, history: &mut History, now: Timestamp) {
        let mut words = format!("{} at {}", taking.amount, taking.source);
        if taking.is_from_page {
            words += ", from the pay page";
            self.from_page.retain(|&at| Allowance::counts(at, now));
            self.from_page.push(now);
        }
        history.note(now, NoteKind::Attempt, &words);
    }

    /// If that makes too many, another goes: one that is only awaited, if there is any.
    fn keep(&mut self, id: &AttemptId, word: &Word) {
        if !self.words.contains_key(id)
            && self.words.len() >= MAX_WORDS
            && let Some((least, _)) = self.words.iter().min_by_key(|(_, word)| **word != Word::Awaited)
        {
            self.words.remove(&least.clone());
        }
        self.words.insert(id.clone(), word.clone());
    }

    pub fn has_awaited(&self) -> bool {
        self.words.values().any(|word| *word == Word::Awaited)
    }

    pub fn causes(&self) -> impl Iterator<Item = (ConcernKind, String)> {
        self.words.values().filter_map(|word| match word {
            Word::InDoubt(detail) => Some((ConcernKind::AttemptInDoubt, detail.clone())),
            Word::Awaited => None,
        })
    }
}

impl OrderRecord {
    /// The attempt that last took it.
    pub fn holder(&self) -> Option<&Holder> {
        self.attempts.latest.as_ref()
    }

    /// The attempt that has yet to be told that it is closed.
    pub fn attempt_to_end(&self) -> Option<&Holder> {
        self.holder().filter(|holder| self.is_closed() && !holder.is_ended)
    }

    /// A mark that tells the chance to make its next attempt from every other, at this order or at any.
    pub fn turn(&self, key: &LedgerKey) -> String {
        let after = self.holder().map_or("", |holder| holder.id.as_str());
        key.mark("turn", &format!("{}\n{}\n{after}", self.reference, self.created_at.millis()))
    }

    /// When its pay page has made attempts lately.
    pub fn attempts_from_page(&self) -> impl Iterator<Item = Timestamp> {
        self.attempts.from_page.iter().copied()
    }

    /// What an attempt may ask the payer for: what is `wanted`, or else all that is due.
    pub fn payable(&self, wanted: Option<Money>, now: Timestamp) -> Result<Money, Contradiction> {
        let due = self.due();
        if self.is_closed() {
            Err(Contradiction::OrderClosed(self.status()))
        } else if due.minor == 0 {
            Err(Contradiction::NothingDue)
        } else if self.paid_at.is_none() && self.life.expires_at.is_some_and(|at| at <= now) {
            Err(Contradiction::OrderPastItsTime)
        } else if wanted.is_some_and(|wanted| wanted.minor > due.minor) {
            Err(Contradiction::OverDue(due))
        } else {
            Ok(wanted.unwrap_or(due))
        }
    }

    /// Whether an attempt's `doubt` is a concern that nobody has dismissed.
    pub(crate) fn has_open_doubt(&self, doubt: &str) -> bool {
        self.concerns.open().any(|concern| concern.is_about(doubt))
    }
}
