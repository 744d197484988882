//! Where the engine keeps each kind of record, how it writes one, and how it is reminded of one's work.

use sika_core::{
    AttemptId, Key, Reference, Timestamp,
    ledger::{
        Input, PaymentRecord, Record, Storable,
        attempt::AttemptRecord,
        order::{OrderInput, OrderRecord},
    },
    message::{AttemptHint, Hint, OrderHint, Task},
};

use super::{Store, write::Written};
use crate::{
    error::Error,
    ports::{Ports, Queue, Records, Stored},
};

/// A kind of item that the engine writes, and finds the overdue work of.
pub trait StoredKind: Storable {
    /// Where they are kept.
    fn records(ports: &Ports) -> &dyn Records<Self>;

    /// When each of its kinds of work is due, and whose work that is.
    fn work_due(&self, now: Timestamp) -> Vec<(Queue, Option<Timestamp>)>;

    /// Logs what a write has added since `before`.
    fn report_change(&self, before: Option<&Self>, store: &Store);

    /// The hint that the reader of `queue` acts on.
    fn hint(queue: Queue, key: Self::Key, due: Timestamp) -> Task;

    /// The fields by which the log names it.
    fn names(key: &Self::Key) -> Names<'_>;
}

/// One that the engine also sends events for, and reviews.
pub trait RecordKind: StoredKind + Record {
    /// Applies `input` to the record `key`, which has just been read as `current`.
    fn write_over(
        store: &Store,
        key: &Self::Key,
        current: Option<Stored<Self>>,
        input: &Self::Input,
    ) -> impl Future<Output = Result<Written<Self>, Error>> + Send;

    /// Brings a stored record in line with the settings and the format.
    fn review(store: &Store, stored: Stored<Self>) -> impl Future<Output = Result<(), Error>> + Send;
}

/// The fields that name a record in the log.
#[derive(Default)]
pub struct Names<'a> {
    pub source: Option<&'a str>,
    pub transaction_id: Option<&'a str>,
    pub order: Option<&'a str>,
    pub attempt: Option<&'a str>,
}

/// Logs at `level` about the record of kind `T` that `key` names.
macro_rules! log_about {
    ($level:ident, $T:ty, $key:expr, $($rest:tt)+) => {{
        let names = <$T as $crate::store::StoredKind>::names($key);
        tracing::$level!(
            source = names.source.map(tracing::field::display),
            transaction_id = names.transaction_id.map(tracing::field::display),
            order = names.order.map(tracing::field::display),
            attempt = names.attempt.map(tracing::field::display),
            $($rest)+
        )
    }};
}
pub(crate) use log_about;

impl StoredKind for PaymentRecord {
    fn records(ports: &Ports) -> &dyn Records<Self> {
        &*ports.table
    }

    fn work_due(&self, now: Timestamp) -> Vec<(Queue, Option<Timestamp>)> {
        let update_due = self.owed_update().map(|owed| owed.due);
        vec![delivery_due(self, now), (Queue::Inbox, self.lookup_due()), (Queue::Inbox, update_due)]
    }

    fn report_change(&self, before: Option<&Self>, store: &Store) {
        store.report(before, self);
    }

    fn hint(queue: Queue, key: Key, due: Timestamp) -> Task {
        let hint = Hint { key, due };
        if queue == Queue::Outbox { Task::Deliver(hint) } else { Task::Lookup(hint) }
    }

    fn names(key: &Key) -> Names<'_> {
        Names {
            source: Some(key.source.as_str()),
            transaction_id: Some(key.transaction_id.as_str()),
            ..Default::default()
        }
    }
}

impl RecordKind for PaymentRecord {
    async fn write_over(
        store: &Store,
        key: &Key,
        current: Option<Stored<Self>>,
        input: &Input,
    ) -> Result<Written, Error> {
        store.write_over(key, current, input).await
    }

    /// A payment that lacks only its pointer is not written again for that.
    async fn review(store: &Store, stored: Stored<Self>) -> Result<(), Error> {
        let key = stored.value.key.clone();
        match store.write_over(&key, Some(stored), &Input::Review).await?.record() {
            Some(mut record) => store.store_pointer(&mut record).await,
            None => Ok(()),
        }
    }
}

impl StoredKind for OrderRecord {
    fn records(ports: &Ports) -> &dyn Records<Self> {
        &*ports.orders
    }

    fn work_due(&self, now: Timestamp) -> Vec<(Queue, Option<Timestamp>)> {
        vec![delivery_due(self, now), (Queue::Inbox, self.count_due())]
    }

    fn report_change(&self, before: Option<&Self>, store: &Store) {
        store.report(before, self);
    }

    fn hint(queue: Queue, reference: Reference, due: Timestamp) -> Task {
        let hint = OrderHint { reference, due };
        if queue == Queue::Outbox { Task::DeliverOrder(hint) } else { Task::CountOrder(hint) }
    }

    fn names(key: &Reference) -> Names<'_> {
        Names { order: Some(key.as_str()), ..Default::default() }
    }
}

impl RecordKind for OrderRecord {
    async fn write_over(
        store: &Store,
        key: &Reference,
        current: Option<Stored<Self>>,
        input: &OrderInput,
    ) -> Result<Written<Self>, Error> {
        store.write_order_over(key, current, input).await
    }

    async fn review(store: &Store, stored: Stored<Self>) -> Result<(), Error> {
        store
            .write_order_over(&stored.value.reference.clone(), Some(stored), &OrderInput::Review)
            .await
            .map(drop)
    }
}

impl StoredKind for AttemptRecord {
    fn records(ports: &Ports) -> &dyn Records<Self> {
        &*ports.attempts
    }

    fn work_due(&self, _: Timestamp) -> Vec<(Queue, Option<Timestamp>)> {
        vec![(Queue::Inbox, self.follow_up_due())]
    }

    /// It has no events, and its order has its concerns.
    fn report_change(&self, _: Option<&Self>, _: &Store) {}

    fn hint(_: Queue, attempt: AttemptId, due: Timestamp) -> Task {
        Task::FollowAttempt(AttemptHint { attempt, due })
    }

    fn names(id: &AttemptId) -> Names<'_> {
        Names { attempt: Some(id.as_str()), ..Default::default() }
    }
}

/// A delivery under way needs no hint: its dispatcher sends the next one, and the tick covers that one's death.
fn delivery_due(record: &impl Record, now: Timestamp) -> (Queue, Option<Timestamp>) {
    (Queue::Outbox, record.outbox().due().filter(|_| !record.outbox().is_leased(now)))
}
