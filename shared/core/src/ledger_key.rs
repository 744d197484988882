//! The one secret that Sika makes for itself.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::Timestamp;

/// The key of every hash by which a ledger knows something again that it must not keep, such as an erased phone
/// number. Without the key, nobody can test a guess against such a hash. It is made once, and never changes.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LedgerKey {
    secret: String,
    /// When it was made. Whatever the ledger hashed before then has no key.
    pub made_at: Timestamp,
}

impl LedgerKey {
    /// A key of these `random` bytes.
    pub fn new(random: [u8; 32], now: Timestamp) -> Self {
        Self { secret: hex::encode(random), made_at: now }
    }

    /// The hash of `text`. Each `purpose` has hashes of its own.
    pub fn hash(&self, purpose: &str, text: &str) -> [u8; 32] {
        let mac = Hmac::<Sha256>::new_from_slice(self.secret.as_bytes()).expect("HMAC takes any key");
        mac.chain_update(purpose).chain_update([0]).chain_update(text).finalize().into_bytes().into()
    }

    /// The first 96 bits of the same, in hex.
    pub fn mark(&self, purpose: &str, text: &str) -> String {
        hex::encode(&self.hash(purpose, text)[..12])
    }
}

impl fmt::Debug for LedgerKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LedgerKey(..)")
    }
}
