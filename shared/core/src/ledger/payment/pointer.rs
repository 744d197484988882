//! How a payment is found by its payer's e-mail address, which no index has: a small item of its own points to it.

use std::{fmt::Debug, time::Duration};

use sha2::{Digest, Sha256};

use super::record::PaymentRecord;
use crate::{
    Key, Timestamp,
    ledger::record::{Delivery, Record, TextHash},
    time::days,
};

/// A pointer's expiry moves in steps of this, so that it is seldom written again.
const EXPIRY_STEP: Duration = days(64);

/// What leads from an address to one of its payments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pointer {
    /// The address.
    pub hash: TextHash,
    /// The payment.
    pub key: Key,
    /// Its place among those of the address.
    pub created_at: Timestamp,
    /// When the table may forget it, which is after the payment.
    pub expires_at: Option<Timestamp>,
}

impl Pointer {
    pub(super) fn digest(&self) -> u32 {
        let digest =
            Sha256::digest(crate::json::to_string(&([self.hash.as_str()], self.created_at, self.expires_at)));
        u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]])
    }

    /// The pointer that `record` needs, unless that is known to be stored.
    pub fn missing_for(record: &PaymentRecord, retention: Duration) -> Option<Pointer> {
        let hash =
            TextHash::of(record.facts.details.payer.email.as_ref().filter(|_| record.alias_of().is_none())?);
        let is_parked =
            record.outbox.head().is_some_and(|event| matches!(event.delivery, Delivery::Parked(_)));
        let waits_for_a_person = is_parked || record.concerns().next().is_some();
        let steps = (record.active_at + retention).since(Timestamp::MIN).as_secs() / EXPIRY_STEP.as_secs();
        let expiry = Timestamp::MIN + Duration::from_secs((steps + 2) * EXPIRY_STEP.as_secs());
        let expires_at = (!waits_for_a_person).then_some(expiry);
        let pointer = Pointer { hash, key: record.key.clone(), created_at: record.created_at, expires_at };
        (record.pointers != Some(pointer.digest())).then_some(pointer)
    }
}
