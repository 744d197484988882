//! The hashes by which an erased payer is known again.

use sha2::{Digest, Sha256};

use crate::LedgerKey;

const MARK_BYTES: usize = 16;
const DIGITS_IN_FORMAT_2: usize = 8;

/// What the table keeps in the place of something that was erased.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(pub String);

impl Mark {
    /// The mark of one of the [spellings](super::Contacts::spellings) of a number or an address.
    pub fn of_contact(spelling: &str, key: &LedgerKey) -> Self {
        Self(hex::encode(&key.hash("erased contact", spelling)[..MARK_BYTES]))
    }

    /// The mark that format 2 gave it, with no key. Such marks are read until they expire, and never written.
    pub fn of_contact_in_format_2(spelling: &str) -> Self {
        let is_address = spelling.contains('@');
        let start = if is_address { 0 } else { spelling.len().saturating_sub(DIGITS_IN_FORMAT_2) };
        Self(hex::encode(&Sha256::digest(&spelling[start..])[..MARK_BYTES]))
    }

    /// The mark of a webhook's erased body.
    pub fn of_body(body: &str, key: &LedgerKey) -> Self {
        Self(hex::encode(&key.hash("erased body", body)[..MARK_BYTES]))
    }

    /// The mark that every erasure renews. It names nobody, and tells in one read whether the others matter.
    pub fn of_latest_erasure() -> Self {
        Self("latest".into())
    }
}
