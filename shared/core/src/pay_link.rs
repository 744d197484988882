//! The address of an order's pay page.
//!
//! Its token is the order's reference, encrypted with AES-SIV. So every order has one without a write, it leads to
//! its order in one read, and without the key nobody can make one or tell what it holds.

use std::fmt;

use aes_siv::{KeyInit, siv::Aes128Siv};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    AttemptId, LedgerKey, Reference,
    ledger::{Storable, order::OrderRecord},
};

/// What the path of every page begins with.
pub const FOLDER: &str = "/pay/";
/// What the query begins with when a provider sends a payer back. Some add their own to it.
pub const BACK: &str = "back";
/// The longest return address that every provider takes. It is Orange's limit.
const MAX_RETURN_CHARS: usize = 120;
/// What AES-SIV adds.
const TAG_BYTES: usize = 16;
const ORDER: &str = "order";
const ATTEMPT: &str = "attempt";

/// The key of a ledger's tokens. It is good for nothing else, so whoever may read orders may have it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkKey(String);

impl LinkKey {
    /// That of the ledger which has `key`.
    pub fn of(key: &LedgerKey) -> Self {
        Self(hex::encode(key.hash("pay link", "")))
    }

    fn cipher(&self) -> Aes128Siv {
        Aes128Siv::new(&Sha256::digest(&self.0))
    }

    fn seal(&self, kind: &str, mut content: Vec<u8>) -> String {
        // At any other length base64 ends in a letter or a digit. Chat apps leave a last hyphen out of a link.
        if (content.len() + TAG_BYTES).is_multiple_of(3) {
            content.push(b' ');
        }
        URL_SAFE_NO_PAD.encode(self.cipher().encrypt([kind], &content).expect("one header is not too many"))
    }

    fn open(&self, kind: &str, token: &str) -> Option<Vec<u8>> {
        self.cipher().decrypt([kind], &URL_SAFE_NO_PAD.decode(token).ok()?).ok()
    }
}

impl fmt::Debug for LinkKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LinkKey(..)")
    }
}

/// The order that a token names.
#[derive(Debug, PartialEq, Eq)]
pub struct LinkedOrder {
    /// Its reference.
    pub reference: Reference,
    stamp: [u8; 4],
}

impl LinkedOrder {
    /// Whether it is `order`, and not an earlier one with that reference.
    pub fn is(&self, order: &OrderRecord) -> bool {
        self.reference == order.reference && self.stamp == stamp_of(order)
    }
}

/// The last bytes of the time at which it was registered.
fn stamp_of(order: &OrderRecord) -> [u8; 4] {
    *order.created_at().millis().to_be_bytes().last_chunk().expect("a time has eight bytes")
}

/// Makes and reads the addresses of one system's pay pages.
#[derive(Clone, Debug)]
pub struct PayLinks {
    origin: String,
    key: LinkKey,
}

impl PayLinks {
    /// For a system that payers reach at `origin`.
    pub fn new(origin: &str, key: LinkKey) -> Self {
        Self { origin: origin.to_owned(), key }
    }

    /// What the address of `order`'s page ends in. It never changes.
    pub fn token(&self, order: &OrderRecord) -> String {
        self.key.seal(ORDER, [&stamp_of(order), order.reference.as_str().as_bytes()].concat())
    }

    /// The address of `order`'s page.
    pub fn url(&self, order: &OrderRecord) -> String {
        format!("{}{FOLDER}{}", self.origin, self.token(order))
    }

    /// Where a provider is to send the payer of `attempt` back to. If the page's own address is too long for that, it
    /// is one whose token names the attempt.
    pub fn return_url(&self, order: &OrderRecord, attempt: &AttemptId) -> String {
        let own = format!("{}?{BACK}", self.url(order));
        if own.len() <= MAX_RETURN_CHARS {
            return own;
        }
        format!("{}{FOLDER}{}", self.origin, self.key.seal(ATTEMPT, attempt.as_str().into()))
    }

    /// The order that `token` names, if it is an order's.
    pub fn order_in(&self, token: &str) -> Option<LinkedOrder> {
        let content = self.key.open(ORDER, token)?;
        let (stamp, reference) = content.split_first_chunk()?;
        Some(LinkedOrder { reference: word_in(reference)?, stamp: *stamp })
    }

    /// The attempt that `token` names, if it is an attempt's.
    pub fn attempt_in(&self, token: &str) -> Option<AttemptId> {
        word_in(&self.key.open(ATTEMPT, token)?)
    }
}

fn word_in<T: std::str::FromStr>(padded: &[u8]) -> Option<T> {
    str::from_utf8(padded).ok()?.trim_end_matches(' ').parse().ok()
}
