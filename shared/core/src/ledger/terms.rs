//! The terms by which a payment is found although no index has them: its payer's e-mail address, and a reference that
//! mixes capital and small letters. Each has a small item of its own that points to the payment.

use std::time::Duration;

use sha2::{Digest, Sha256};

use super::{Delivery, Record};
use crate::{Key, Timestamp, text, time::days};

/// A pointer's expiry moves in steps of this, so that it is seldom written again.
const EXPIRY_STEP: Duration = days(64);

/// Text in any letter case. It is a hash, so that a pointer that outlives its payment holds no address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term(String);

impl Term {
    /// The term for `text`.
    pub fn of(text: &str) -> Self {
        Self(hex::encode(&Sha256::digest(text.to_lowercase())[..16]))
    }

    /// As it is stored.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The pointers that one payment should have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pointers {
    /// One for each of these.
    pub terms: Vec<Term>,
    /// The payment.
    pub key: Key,
    /// Its place among those of a term.
    pub created_at: Timestamp,
    /// When the table may forget them, which is after the payment.
    pub expires_at: Option<Timestamp>,
}

impl Pointers {
    fn digest(&self) -> u32 {
        let terms: Vec<&str> = self.terms.iter().map(Term::as_str).collect();
        let digest = Sha256::digest(crate::json::to_string(&(terms, self.created_at, self.expires_at)));
        u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]])
    }
}

impl Record {
    /// Its terms. A reference in one letter case needs none, since a search tries both cases in the index.
    pub fn terms(&self) -> Vec<Term> {
        let mixed = self.reference().filter(|reference| text::is_mixed_case(reference));
        let texts = [self.facts.details.payer.email.as_deref(), mixed];
        texts.into_iter().flatten().filter(|_| self.alias_of().is_none()).map(Term::of).collect()
    }

    /// The pointers that it needs, unless they are known to be stored.
    pub fn missing_pointers(&self, retention: Duration) -> Option<Pointers> {
        let terms = Some(self.terms()).filter(|terms| !terms.is_empty())?;
        let is_parked = self.outbox.head().is_some_and(|event| matches!(event.delivery, Delivery::Parked(_)));
        let waits_for_a_person = is_parked || self.concerns().next().is_some();
        let steps = (self.active_at + retention).since(Timestamp::MIN).as_secs() / EXPIRY_STEP.as_secs();
        let expiry = Timestamp::MIN + Duration::from_secs((steps + 2) * EXPIRY_STEP.as_secs());
        let expires_at = (!waits_for_a_person).then_some(expiry);
        let pointers = Pointers { terms, key: self.key.clone(), created_at: self.created_at, expires_at };
        (self.pointers != Some(pointers.digest())).then_some(pointers)
    }

    /// These have been stored.
    pub fn note_pointers(&mut self, pointers: &Pointers) {
        self.pointers = Some(pointers.digest());
    }
}
