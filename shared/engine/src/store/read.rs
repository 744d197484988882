//! Reading records by their keys. One that cannot be read is never passed over in silence.

use std::{collections::BTreeSet, sync::PoisonError};

use sika_core::{
    Key, Reference,
    ledger::{Partition, PaymentRecord, order::OrderRecord},
    metric::Metric,
    time::Window,
};

use super::{
    Store,
    kind::{StoredKind, log_about},
};
use crate::{
    error::Error,
    ports::{Loaded, Range, Stored, key_of},
};

const MAX_UNREADABLE: usize = 20;

impl Store {
    /// The record under `key`, which may be an alias.
    pub(crate) async fn read_payment(&self, key: &Key) -> Result<Option<Stored<PaymentRecord>>, Error> {
        Ok(self.ports.table.get(key).await?)
    }

    /// The order under `reference`.
    pub(crate) async fn read_order(
        &self,
        reference: &Reference,
    ) -> Result<Option<Stored<OrderRecord>>, Error> {
        Ok(self.ports.orders.get(reference).await?)
    }

    /// Those of `references` that are an order's, even one that cannot be read.
    pub(crate) async fn registered_among(
        &self,
        references: &BTreeSet<Reference>,
    ) -> Result<BTreeSet<Reference>, Error> {
        let found = self.ports.orders.get_many(&Vec::from_iter(references.iter().cloned())).await?;
        Ok(found.iter().map(|order| key_of(order).clone()).collect())
    }

    /// The record under `key`, or that of the payment that it is an alias of.
    pub async fn get_payment(&self, key: &Key) -> Result<Option<Stored<PaymentRecord>>, Error> {
        match self.read_payment(key).await? {
            Some(stored) => self.follow_alias(stored).await,
            None => Ok(None),
        }
    }

    pub(crate) async fn follow_alias(
        &self,
        mut stored: Stored<PaymentRecord>,
    ) -> Result<Option<Stored<PaymentRecord>>, Error> {
        // An alias can point to a record that has since become one itself, but never further.
        for _ in 0..2 {
            let Some(payment) = stored.value.alias_of().cloned() else { break };
            let key = Key { transaction_id: payment, ..stored.value.key };
            let Some(next) = self.read_payment(&key).await? else { return Ok(None) };
            stored = next;
        }
        Ok(Some(stored))
    }

    /// Those of `keys` that exist and can be read.
    pub async fn load<T: StoredKind>(&self, keys: &[T::Key]) -> Result<Vec<Stored<T>>, Error> {
        Ok(self.load_each(keys).await?.into_iter().flatten().collect())
    }

    /// Those of `keys` that exist. One that cannot be read is logged, and kept for [`Self::unreadable`].
    pub(crate) async fn load_each<T: StoredKind>(&self, keys: &[T::Key]) -> Result<Vec<Loaded<T>>, Error> {
        let loaded = T::records(&self.ports).get_many(keys).await?;
        self.note_unreadable(&loaded);
        Ok(loaded)
    }

    pub(crate) fn note_unreadable<T: StoredKind>(&self, loaded: &[Loaded<T>]) {
        for item in loaded.iter().filter_map(|loaded| loaded.as_ref().err()) {
            log_about!(error, T, &item.key, reason = item.reason, "item unreadable");
            self.count(Metric::ProviderTrouble);
            let mut unreadable = self.unreadable.lock().unwrap_or_else(PoisonError::into_inner);
            if unreadable.len() < MAX_UNREADABLE && !unreadable.contains(&item.to_string()) {
                unreadable.push(item.to_string());
            }
        }
    }

    /// The first few records that were left out of a page, each with why it cannot be read.
    pub fn unreadable(&self) -> Vec<String> {
        self.unreadable.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The latest `limit` records of each of `partitions`, by an index that can lag.
    pub(crate) async fn nominated<T: StoredKind>(
        &self,
        partitions: impl IntoIterator<Item = Partition>,
        limit: usize,
    ) -> Result<BTreeSet<T::Key>, Error> {
        let mut keys = BTreeSet::new();
        // One after the other, since a record can move from one to the next.
        for partition in partitions {
            let range = Range { newest_first: true, limit, ..Range::of(partition, Window::ALWAYS) };
            keys.extend(T::records(&self.ports).query(&range).await?.into_iter().map(|entry| entry.key));
        }
        Ok(keys)
    }
}
