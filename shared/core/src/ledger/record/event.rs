//! One event: what it says, and how far it has got.

use std::fmt::{self, Debug};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::{RawValue, to_raw_value};
use sha2::{Digest, Sha256};

use super::{is_default, outbox::PARK_AFTER};
use crate::{
    Timestamp,
    contact::Contacts,
    json,
    payment::{Metadata, Payer},
    time::DAY,
};

/// Something the shop is told.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// The same on every attempt.
    pub id: String,
    /// What happened.
    pub kind: EventKind,
    /// Its place among the events of its payment or order, from 1.
    pub sequence: u32,
    /// When it was recorded.
    pub at: Timestamp,
    /// How far it has got.
    pub delivery: Delivery,
    #[serde(rename = "payment")]
    data: Snapshot,
    #[serde(default, skip_serializing_if = "is_default")]
    has_metadata: bool,
}

/// The payment or order as it then stood, kept as text so that no later version can word it differently.
/// Its metadata, which can be large and never changes, is stored once, in its record.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Snapshot(Box<RawValue>);

impl Snapshot {
    fn of(data: &impl Serialize) -> Self {
        Self(to_raw_value(data).expect("Sika's own types are JSON"))
    }

    fn fields(&self) -> IndexMap<&str, &RawValue> {
        serde_json::from_str(self.0.get()).unwrap_or_default()
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.fields().get(name)?.get()).ok()
    }

    /// The same with `value` in the field `name`. Every other field keeps its place and its bytes.
    fn with(&self, name: &str, value: &impl Serialize) -> Self {
        let (mut fields, value) = (self.fields(), Self::of(value));
        fields.insert(name, &value.0);
        Self::of(&fields)
    }
}

impl PartialEq for Snapshot {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

impl Eq for Snapshot {}

impl Event {
    /// An event about `data`, whose metadata is `metadata`.
    pub(crate) fn new(
        id: String,
        kind: EventKind,
        sequence: u32,
        at: Timestamp,
        delivery: Delivery,
        data: &impl Serialize,
        metadata: Option<&Metadata>,
    ) -> Self {
        let mut data = Snapshot::of(data);
        if metadata.is_some() {
            data = data.with("metadata", &None::<Metadata>);
        }
        Self { id, kind, sequence, at, delivery, data, has_metadata: metadata.is_some() }
    }

    /// Takes a payer out of what it says, and leaves the rest byte for byte.
    pub(crate) fn erase(&mut self, contacts: &Contacts) {
        if self.data.get("payer").is_some_and(|payer| contacts.are_of(&payer)) {
            self.data = self.data.with("payer", &Payer::default());
        }
        for field in ["reason", "description", "return_url"] {
            if let Some(mut text) = self.data.get::<String>(field).filter(|text| contacts.are_in(text)) {
                contacts.erase_from(&mut text);
                self.data = self.data.with(field, &text);
            }
        }
    }

    /// Takes the payer's name out of it.
    pub(crate) fn erase_name(&mut self) {
        if let Some(payer) = self.data.get::<Payer>("payer").filter(|payer| payer.name.is_some()) {
            self.data = self.data.with("payer", &Payer { name: None, ..payer });
        }
    }

    /// About how much room it takes in its record.
    pub(crate) fn bytes(&self) -> usize {
        self.data.0.get().len()
    }

    /// Those parts of what it says that a `T` has.
    pub(crate) fn read<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.data.0.get()).ok()
    }

    /// The body that is sent, given its record's metadata: the same bytes every time.
    pub(crate) fn body(&self, metadata: Option<&Metadata>) -> String {
        let data = if self.has_metadata { self.data.with("metadata", &metadata) } else { self.data.clone() };
        envelope(&self.id, &self.kind.to_string(), self.at, self.sequence, data.0.get())
    }
}

/// The body of an event about the JSON `data`.
pub fn envelope(id: &str, kind: &str, at: Timestamp, sequence: u32, data: &str) -> String {
    let (id, at) = (json::to_string(&id), at.to_the_second());
    format!(r#"{{"id":{id},"type":"{kind}","timestamp":"{at}","sequence":{sequence},"data":{data}}}"#)
}

/// The id of the event that `name` tells from all others.
pub(crate) fn event_id(name: &str) -> String {
    format!("evt_{}", hex::encode(&Sha256::digest(name)[..16]))
}

/// The `type` of an event.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    /// Approved for the first time.
    Approved,
    /// Not collected.
    Failed,
    /// Collected, but not as registered.
    Mismatched,
    /// The refunded total rose.
    Refunded,
    /// A dispute opened, or was lost for part of what the shop held.
    Disputed,
    /// Taken back.
    Reversed,
    /// Approved in error.
    Corrected,
    /// Still pending when polling ended.
    Unresolved,
    /// Any other change of balance, status or reference.
    Updated,
    /// An order is covered for the first time.
    OrderPaid,
    /// Money came for an order that has never been covered.
    OrderUnderpaid,
    /// An order's excess rose.
    OrderOverpaid,
    /// Money went back, and an order that was once covered is not covered now.
    OrderRefunded,
    /// Any other change of what is paid of an order, or its reopening.
    OrderUpdated,
    /// An order is cancelled.
    OrderCancelled,
    /// An order was not covered in time.
    OrderExpired,
    /// Money came for an order that is closed.
    OrderPaidLate,
}

impl EventKind {
    /// Whether it tells that a payment was collected.
    pub(crate) fn is_approval(self) -> bool {
        matches!(self, Self::Approved | Self::Mismatched)
    }
}

impl fmt::Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word: &str = self.into();
        match word.strip_prefix("order_") {
            Some(word) => write!(f, "order.{word}"),
            None => write!(f, "payment.{word}"),
        }
    }
}

/// How far an event has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// Still to be accepted.
    Waiting {
        /// The next attempt.
        due: Timestamp,
        /// Attempts so far.
        failures: u32,
        /// When the first of them failed.
        failing_since: Option<Timestamp>,
    },
    /// The shop answered 2xx at this time.
    Accepted(Timestamp),
    /// Given up at this time. It holds back later events until it is redelivered.
    Parked(Timestamp),
    /// Recorded and never sent, because of `deliver = false` or its source's start.
    Withheld,
}

impl Delivery {
    pub(crate) fn fresh(now: Timestamp) -> Self {
        Self::Waiting { due: now, failures: 0, failing_since: None }
    }

    /// To be tried again from `now`. One that was failing still is, until the shop accepts it.
    /// One that has been parked for long gets a day of tries before it is parked again.
    pub(crate) fn again(self, now: Timestamp) -> Self {
        let failing_since = match self {
            Self::Parked(at) => Some(at.max(now - (PARK_AFTER - DAY))),
            _ => self.failing_since(),
        };
        Self::Waiting { due: now, failures: 0, failing_since }
    }

    /// Since when it has failed, or been parked.
    pub fn failing_since(self) -> Option<Timestamp> {
        match self {
            Self::Waiting { failing_since, .. } => failing_since,
            Self::Parked(at) => Some(at),
            Self::Accepted(_) | Self::Withheld => None,
        }
    }

    /// Whether the shop is still owed the event.
    pub fn is_owed(self) -> bool {
        matches!(self, Self::Waiting { .. } | Self::Parked(_))
    }
}
