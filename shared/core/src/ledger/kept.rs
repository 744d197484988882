//! What the records of payments and of orders have in common, so that they are stored, sent and shown alike.

use std::{
    fmt::{Debug, Display},
    hash::Hash,
};

use serde::{Serialize, de::DeserializeOwned};
use strum::VariantArray;

use super::{
    concerns::Concern,
    event::Event,
    format::InvalidRecord,
    history::History,
    index::{Index, Partition},
    input::Input,
    outbox::{Outbox, Sending},
    record::PaymentRecord,
};
use crate::{Key, Timestamp, payment::Status};

/// A record that the table keeps.
pub trait Record: Clone + Debug + Eq + Serialize + Send + Sync + 'static {
    /// What names one.
    type Key: Clone + Debug + Display + Hash + Ord + Serialize + DeserializeOwned + Send + Sync;
    /// Where one can stand.
    type Status: Copy + Debug + Display + Eq + VariantArray + Send + Sync;
    /// What can happen to one.
    type Input: From<Sending> + Send + Sync;

    /// What a person calls one.
    const NOUN: &'static str;

    /// Reads a record that was stored in `format`.
    fn decode(format: u32, text: &str) -> Result<Self, InvalidRecord>;

    /// Which it is.
    fn key(&self) -> &Self::Key;

    /// Where it stands.
    fn status(&self) -> Self::Status;

    /// Its public form.
    fn public(&self) -> impl Serialize;

    /// When Sika first learned of it.
    fn created_at(&self) -> Timestamp;

    /// When anything last happened to it, by its writer's clock.
    fn active_at(&self) -> Timestamp;

    /// When the table may forget it.
    fn expires_at(&self) -> Option<Timestamp>;

    /// Where it stands in `index`, if it is in it.
    fn position(&self, index: Index) -> Option<(Partition, Timestamp)>;

    /// Its events and their deliveries.
    fn outbox(&self) -> &Outbox;

    /// The body that is sent for `event`: the same bytes every time.
    fn event_body(&self, event: &Event) -> String;

    /// Its open concerns, oldest first.
    fn concerns(&self) -> impl Iterator<Item = &Concern>;

    /// What happened to it.
    fn history(&self) -> &History;

    /// Whether a payer has been erased from it.
    fn is_forgotten(&self) -> bool;

    /// Whether it has a concern or a failing delivery.
    fn needs_attention(&self) -> bool {
        self.outbox().is_failing() || self.concerns().next().is_some()
    }
}

impl Record for PaymentRecord {
    type Key = Key;
    type Status = Status;
    type Input = Input;

    const NOUN: &'static str = "payment";

    fn decode(format: u32, text: &str) -> Result<Self, InvalidRecord> {
        Self::decode(format, text)
    }

    fn key(&self) -> &Key {
        &self.key
    }

    fn status(&self) -> Status {
        self.status()
    }

    fn public(&self) -> impl Serialize {
        self.payment()
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }

    fn active_at(&self) -> Timestamp {
        self.active_at
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }

    fn position(&self, index: Index) -> Option<(Partition, Timestamp)> {
        self.position(index)
    }

    fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    fn event_body(&self, event: &Event) -> String {
        event.body(self.registration.as_ref().and_then(|registration| registration.metadata.as_ref()))
    }

    fn concerns(&self) -> impl Iterator<Item = &Concern> {
        self.concerns()
    }

    fn history(&self) -> &History {
        &self.history
    }

    fn is_forgotten(&self) -> bool {
        self.is_forgotten
    }
}
