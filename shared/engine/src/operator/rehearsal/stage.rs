//! Ports that read the real table, keep written records in memory, and do nothing else.

use std::{
    collections::BTreeMap,
    ops,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use sika_core::{
    Key, SourceName, Timestamp, TransactionId,
    contact::Mark,
    ledger::{PaymentRecord, Pointer, Storable, TextHash, attempt::AttemptRecord, order::OrderRecord},
    logged::{LogKey, Logged, Outcome, Place},
    message::Message,
    metric::Metric,
    time::Window,
    wire::{Request, Response},
};

use super::Changed;
use crate::{
    ports::{
        Clock, Entry, Http, HttpError, Limits, Loaded, Log, Messenger, Metrics, PortError, Ports, Put, Queue,
        Queues, Range, Records, ScanPlace, Scanned, Slot, Stored, Table, Version, key_of,
    },
    store::StoredKind,
};

type Answer<T> = Result<T, PortError>;

pub(super) struct Stage {
    real: Ports,
    pub payments: Drafts<PaymentRecord>,
    pub orders: Drafts<OrderRecord>,
    attempts: Drafts<AttemptRecord>,
}

/// A record that was written, and its latest version.
type Draft<T> = (Changed<T>, Version);

/// Those of one kind.
pub(super) struct Drafts<T: Storable>(Mutex<BTreeMap<T::Key, Draft<T>>>);

impl<T: Storable> Drafts<T> {
    fn all(&self) -> MutexGuard<'_, BTreeMap<T::Key, Draft<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, key: &T::Key) -> Option<Stored<T>> {
        self.all().get(key).map(|(change, version)| Stored { value: change.after.clone(), version: *version })
    }

    pub fn changes(&self) -> Vec<Changed<T>> {
        self.all().values().map(|(change, _)| change.clone()).collect()
    }
}

impl AsRef<Drafts<PaymentRecord>> for Stage {
    fn as_ref(&self) -> &Drafts<PaymentRecord> {
        &self.payments
    }
}

impl AsRef<Drafts<OrderRecord>> for Stage {
    fn as_ref(&self) -> &Drafts<OrderRecord> {
        &self.orders
    }
}

impl AsRef<Drafts<AttemptRecord>> for Stage {
    fn as_ref(&self) -> &Drafts<AttemptRecord> {
        &self.attempts
    }
}

impl Stage {
    pub fn over(real: Ports) -> Self {
        Self {
            real,
            payments: Drafts(Mutex::default()),
            orders: Drafts(Mutex::default()),
            attempts: Drafts(Mutex::default()),
        }
    }
}

#[async_trait]
impl<T: StoredKind> Records<T> for Stage
where
    Self: AsRef<Drafts<T>>,
{
    async fn get(&self, key: &T::Key) -> Answer<Option<Stored<T>>> {
        match self.as_ref().get(key) {
            Some(draft) => Ok(Some(draft)),
            None => T::records(&self.real).get(key).await,
        }
    }

    async fn get_many(&self, keys: &[T::Key]) -> Answer<Vec<Loaded<T>>> {
        let real = T::records(&self.real).get_many(keys).await?;
        let mut real: BTreeMap<T::Key, Loaded<T>> =
            real.into_iter().map(|loaded| (key_of(&loaded).clone(), loaded)).collect();
        Ok(keys
            .iter()
            .filter_map(|key| self.as_ref().get(key).map(Ok).or_else(|| real.remove(key)))
            .collect())
    }

    async fn put(&self, item: &Stored<T>, expected: Option<Version>) -> Answer<Put<T>> {
        let current = Records::<T>::get(self, item.value.key()).await?;
        if current.as_ref().map(|stored| stored.version) != expected {
            return Ok(Put::Conflict(current));
        }
        let mut drafts = self.as_ref().all();
        let before = match drafts.remove(item.value.key()) {
            Some((earlier, _)) => earlier.before,
            None => current.map(|stored| stored.value),
        };
        drafts
            .insert(item.value.key().clone(), (Changed { before, after: item.value.clone() }, item.version));
        Ok(Put::Written)
    }

    /// It is as though the index lagged behind the drafts, which any index may.
    async fn query(&self, range: &Range<T>) -> Answer<Vec<Entry<T>>> {
        T::records(&self.real).query(range).await
    }
}

#[async_trait]
impl Table for Stage {
    async fn find(&self, id: &TransactionId) -> Answer<Vec<Stored<PaymentRecord>>> {
        let real = self.real.table.find(id).await?;
        Ok(real.into_iter().map(|stored| self.payments.get(&stored.value.key).unwrap_or(stored)).collect())
    }

    async fn glance(&self, keys: &[Key]) -> Answer<Vec<Loaded>> {
        Records::<PaymentRecord>::get_many(self, keys).await
    }

    async fn delete(&self, _: &Key, _: Version) -> Answer<Put<PaymentRecord>> {
        Ok(Put::Written)
    }

    async fn put_pointer(&self, _: &Pointer) -> Answer<()> {
        Ok(())
    }

    async fn query_pointers(
        &self,
        hash: &TextHash,
        window: Window,
        after: Option<&Entry>,
        limit: usize,
    ) -> Answer<Vec<Entry>> {
        self.real.table.query_pointers(hash, window, after, limit).await
    }

    async fn delete_pointers(&self, _: &TextHash) -> Answer<()> {
        Ok(())
    }

    async fn scan(&self, part: u8, after: Option<ScanPlace>) -> Answer<Scanned> {
        self.real.table.scan(part, after).await
    }

    async fn get_slot(&self, source: &SourceName, slot: Slot) -> Answer<Option<Stored<String>>> {
        self.real.table.get_slot(source, slot).await
    }

    async fn put_slot(
        &self,
        _: &SourceName,
        _: Slot,
        _: &Stored<String>,
        _: Option<Version>,
    ) -> Answer<Put<String>> {
        Ok(Put::Written)
    }
}

#[async_trait]
impl Log for Stage {
    async fn put_logged(&self, _: &[Logged]) -> Answer<()> {
        Ok(())
    }

    async fn query_log(
        &self,
        source: Option<&SourceName>,
        outcome: Outcome,
        places: ops::Range<Place>,
        limit: usize,
    ) -> Answer<Vec<LogKey>> {
        self.real.log.query_log(source, outcome, places, limit).await
    }

    async fn get_logged(&self, keys: &[LogKey]) -> Answer<Vec<Logged>> {
        self.real.log.get_logged(keys).await
    }

    async fn put_marks(&self, _: &[Mark], _: Timestamp) -> Answer<()> {
        Ok(())
    }

    async fn get_marks(&self, marks: &[Mark]) -> Answer<Vec<(Mark, Timestamp)>> {
        self.real.log.get_marks(marks).await
    }

    async fn logged_for(
        &self,
        payment: &Key,
        places: ops::Range<Place>,
        limit: usize,
    ) -> Answer<Vec<Logged>> {
        self.real.log.logged_for(payment, places, limit).await
    }
}

#[async_trait]
impl Queues for Stage {
    async fn send(&self, _: Queue, _: Vec<(Message, Duration)>) -> Answer<()> {
        Ok(())
    }

    async fn depth(&self, queue: Queue) -> Answer<usize> {
        self.real.queues.depth(queue).await
    }
}

#[async_trait]
impl Http for Stage {
    async fn send(&self, _: Request, _: Limits) -> Result<Response, HttpError> {
        Err(HttpError::Failed("a rehearsal makes no call".into()))
    }
}

#[async_trait]
impl Messenger for Stage {
    async fn tell(&self, _: &str, _: &str) -> Answer<()> {
        Ok(())
    }
}

#[async_trait]
impl Clock for Stage {
    fn now(&self) -> Timestamp {
        self.real.clock.now()
    }

    async fn sleep(&self, _: Duration) {}

    fn random(&self) -> u64 {
        self.real.clock.random()
    }
}

impl Metrics for Stage {
    fn count(&self, _: Metric) {}
}
