//! Text that must never reach a log.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// A key, token or password. `Debug` hides it.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// The trimmed text, unless nothing is left of it.
    pub fn new(text: &str) -> Option<Self> {
        Some(text.trim()).filter(|text| !text.is_empty()).map(|text| Self(text.to_owned()))
    }

    /// Each secret of a comma-separated list.
    pub fn list(text: &str) -> Vec<Self> {
        text.split(',').filter_map(Self::new).collect()
    }

    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Sixteen hex digits that follow from it for this `purpose`, and do not give it away.
    pub fn derived(&self, purpose: &str) -> Self {
        let mac = Hmac::<Sha256>::new_from_slice(self.0.as_bytes()).expect("HMAC takes any key");
        Self(hex::encode(&mac.chain_update(purpose).finalize().into_bytes()[..8]))
    }

    /// Compares digests, so that the time taken shows neither the content nor the length.
    pub fn matches(&self, offered: &[u8]) -> bool {
        Sha256::digest(&self.0).as_slice().ct_eq(Sha256::digest(offered).as_slice()).into()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
