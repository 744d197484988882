//! What the records of payments and of orders have in common, so that they are stored, sent and shown alike.

mod clock;
mod concerns;
mod contradiction;
mod event;
mod history;
mod index;
mod keeping;
mod outbox;
pub mod packed;
mod verdict;

use std::{
    fmt::{Debug, Display},
    hash::Hash,
};

use serde::{Serialize, de::DeserializeOwned};
use strum::VariantArray;

use crate::{Timestamp, contact::Contacts, pay_link::PayLinks};

pub(crate) use clock::StepBack;
pub(crate) use concerns::Concerns;
pub use concerns::{Concern, ConcernKind};
pub use contradiction::Contradiction;
pub(crate) use contradiction::agree;
pub(crate) use event::event_id;
pub use event::{Delivery, Event, EventKind, envelope};
pub(crate) use history::Act;
pub use history::{History, Note, NoteKind};
pub use index::{Index, Partition, TextHash};
pub(crate) use keeping::Keeping;
pub use outbox::{ALARM_AFTER, DeliveryAttempt, Lease, Outbox, Sending};
pub use verdict::Verdict;

/// The version of the record format that this build writes.
pub const FORMAT: u32 = 3;

/// Why stored text is not a record.
#[derive(Debug, thiserror::Error)]
pub enum InvalidRecord {
    /// Writing it back would lose what this build does not know.
    #[error("it has format {0}, but this Sika reads up to format {FORMAT}; upgrade it")]
    Newer(u32),
    /// It is damaged. The message leaves out the text, which holds a payer's details.
    #[error("its record is not what Sika wrote (unreadable at column {})", .0.column())]
    Malformed(#[from] serde_json::Error),
}

/// Whatever the table keeps under a key of its own, and finds through its indexes.
pub trait Storable: Clone + Debug + Eq + Serialize + Send + Sync + 'static {
    /// What names one.
    type Key: Clone + Debug + Display + Hash + Ord + Serialize + DeserializeOwned + Send + Sync;
    /// Where one can stand.
    type Status: Copy + Debug + Display + Eq + VariantArray + Send + Sync;

    /// What a person calls one.
    const NOUN: &'static str;

    /// Reads a record that was stored in `format`.
    fn decode(format: u32, text: &str) -> Result<Self, InvalidRecord>;

    /// Which it is.
    fn key(&self) -> &Self::Key;

    /// Where it stands.
    fn status(&self) -> Self::Status;

    /// When Sika first learned of it.
    fn created_at(&self) -> Timestamp;

    /// When anything last happened to it, by its writer's clock.
    fn active_at(&self) -> Timestamp;

    /// When the table may forget it.
    fn expires_at(&self) -> Option<Timestamp>;

    /// Where it stands in `index`, if it is in it.
    fn position(&self, index: Index) -> Option<(Partition, Timestamp)>;

    /// Takes out of it what names a payer who has these `contacts`.
    fn erase(&mut self, contacts: &Contacts);

    /// Whether erasing `contacts` would change it.
    fn mentions(&self, contacts: &Contacts) -> bool {
        let mut erased = self.clone();
        erased.erase(contacts);
        erased != *self
    }
}

/// A record that has events for the shop, and concerns and a history for a person.
pub trait Record: Storable {
    /// What can happen to one.
    type Input: From<Sending> + Send + Sync;

    /// Its public form.
    fn public(&self, links: Option<&PayLinks>) -> impl Serialize;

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

/// Leaves unset fields out of the stored JSON: DynamoDB charges each write by the kilobyte.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
