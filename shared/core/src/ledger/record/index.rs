//! The sparse indexes that a record appears in. Each has a text partition and is sorted by a time.

use std::fmt::Debug;

use sha2::{Digest, Sha256};

use crate::{SourceName, text};

/// A secondary index of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Index {
    /// Every record, by when it was first known.
    Created,
    /// By the plain form of the shop's reference.
    Reference,
    /// By the provider's reference.
    ProviderReference,
    /// By the payer's phone number.
    Payer,
    /// By when the processor next has work: a lookup, or a count of an order.
    LookupDue,
    /// Waiting events by when they are due, and parked ones by when they were parked.
    DeliveryDue,
    /// By the time of the first money movement.
    Collected,
    /// By the time of the latest movement after the first.
    Revised,
    /// Records with an open concern, by when the latest was raised.
    Attention,
}

impl Index {
    /// Every index.
    pub const ALL: [Self; 9] = [
        Self::Created,
        Self::Reference,
        Self::ProviderReference,
        Self::Payer,
        Self::LookupDue,
        Self::DeliveryDue,
        Self::Collected,
        Self::Revised,
        Self::Attention,
    ];

    /// The one partition of an index that is not split by a value.
    pub fn whole(self) -> Partition {
        self.under("-")
    }

    /// The partition of payments that have `value`.
    pub fn under(self, value: &str) -> Partition {
        Partition { index: self, value: value.to_owned() }
    }
}

/// Text in any letter case. It is a hash, so that a pointer that outlives its payment holds no address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TextHash(String);

impl TextHash {
    /// The hash of `text`.
    pub fn of(text: &str) -> Self {
        Self(hex::encode(&Sha256::digest(text.to_lowercase())[..16]))
    }

    /// As it is stored.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// One time-ordered run of an index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Partition {
    /// Of which index.
    pub index: Index,
    /// Its partition key.
    pub value: String,
}

impl Partition {
    /// Records whose next event is waiting.
    pub fn waiting() -> Self {
        Index::DeliveryDue.under("waiting")
    }

    /// Payments of `source` with a lookup that cannot be made until it has a key.
    pub fn waiting_for_key(source: &SourceName) -> Self {
        Index::LookupDue.under(&format!("no-key/{source}"))
    }

    /// Records whose reference has the plain form of `reference`. Those that have none do not crowd together.
    pub fn of_reference(reference: &str) -> Self {
        let plain = text::plain_form(reference);
        Index::Reference.under(TextHash::of(if plain.is_empty() { reference } else { &plain }).as_str())
    }

    /// Records whose reference has the form `plain`, which is not empty.
    pub fn of_plain_form(plain: &str) -> Self {
        Index::Reference.under(TextHash::of(plain).as_str())
    }

    /// Unconfirmed payments for which a callback gives a reference of the form `plain`. Anybody who has seen a
    /// callback's URL can make any number, so they are kept apart from the payments that an order counts.
    pub fn claiming(plain: &str) -> Self {
        Index::Reference.under(&format!("claimed/{}", TextHash::of(plain).as_str()))
    }

    /// Those [of the reference](Self::of_reference), and before that where formats 1 and 2 have a payment with
    /// exactly this `reference`. Its next write moves it from there.
    pub fn with_payments_for(reference: &str) -> [Self; 2] {
        [Index::Reference.under(reference), Self::of_reference(reference)]
    }

    /// Where format 2 has an order whose reference is `text` in mixed case. It kept no other order in this index.
    pub fn orders_in_format_2(text: &str) -> Self {
        Index::Reference.under(&format!("\t{}", TextHash::of(text).as_str()))
    }

    /// Records whose next event is parked.
    pub fn parked() -> Self {
        Index::DeliveryDue.under("parked")
    }
}
