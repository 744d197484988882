//! The table's contents, with indexes that follow only when told to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Included};

use sika_core::{
    Timestamp,
    ledger::{Index, Partition, PaymentRecord, Storable},
};
use sika_engine::ports::{Entry, Put, Range, Stored, Version};

/// Where a record stands in each index that it is in.
type Positions = Vec<(Partition, Timestamp)>;
/// One partition's entries. A place with no key comes before every entry of its time.
type Run<K> = BTreeSet<(Timestamp, Option<K>)>;

/// The records of one kind, and their indexes.
pub struct Table<T: Storable = PaymentRecord> {
    /// The records.
    pub items: BTreeMap<T::Key, Stored<T>>,
    indexes: BTreeMap<Partition, Run<T::Key>>,
    indexed: BTreeMap<T::Key, (Positions, T::Status)>,
}

impl<T: Storable> Default for Table<T> {
    fn default() -> Self {
        Self { items: BTreeMap::new(), indexes: BTreeMap::new(), indexed: BTreeMap::new() }
    }
}

/// A conditional put, or with no `item` a conditional delete.
pub(crate) fn replace<K: Ord, T: Clone>(
    map: &mut BTreeMap<K, Stored<T>>,
    key: K,
    item: Option<&Stored<T>>,
    expected: Option<Version>,
) -> Put<T> {
    let current = map.get(&key);
    if current.map(|stored| stored.version) != expected {
        return Put::Conflict(current.cloned());
    }
    match item {
        Some(item) => map.insert(key, item.clone()),
        None => map.remove(&key),
    };
    Put::Written
}

impl<T: Storable> Table<T> {
    /// A table of `items`, whose indexes are up to date.
    pub(crate) fn of(items: BTreeMap<T::Key, Stored<T>>) -> Self {
        let keys: Vec<T::Key> = items.keys().cloned().collect();
        let mut table = Self { items, ..Default::default() };
        keys.iter().for_each(|key| table.reindex(key));
        table
    }

    /// Brings the indexes up to date with one item.
    pub(crate) fn reindex(&mut self, key: &T::Key) {
        let record = self.items.get(key).map(|stored| &stored.value);
        let new: Vec<_> = Index::ALL.into_iter().filter_map(|index| record?.position(index)).collect();
        let old = self.indexed.remove(key).map(|(positions, _)| positions).unwrap_or_default();
        for (partition, at) in old.iter().filter(|position| !new.contains(position)) {
            self.indexes.entry(partition.clone()).or_default().remove(&(*at, Some(key.clone())));
        }
        for (partition, at) in new.iter().filter(|position| !old.contains(position)) {
            self.indexes.entry(partition.clone()).or_default().insert((*at, Some(key.clone())));
        }
        if let Some(record) = record {
            self.indexed.insert(key.clone(), (new, record.status()));
        }
    }

    pub(crate) fn query(&self, range: &Range<T>) -> Vec<Entry<T>> {
        let (mut low, mut high) = ((range.window.from, None), (range.window.to, None));
        if let Some(after) = &range.after {
            *(if range.newest_first { &mut high } else { &mut low }) = (after.at, Some(after.key.clone()));
        }
        let Some(run) = self.indexes.get(&range.partition).filter(|_| low < high) else { return Vec::new() };
        let inside = run.range((if low.1.is_some() { Excluded(low) } else { Included(low) }, Excluded(high)));
        let entry = |(at, key): &(Timestamp, Option<T::Key>)| {
            let status = self
                .indexed
                .get(key.as_ref()?)
                .filter(|_| range.partition.index == Index::Created)
                .map(|(_, status)| *status);
            Some(Entry { key: key.clone()?, at: *at, status })
        };
        match range.newest_first {
            true => inside.rev().filter_map(entry).take(range.limit).collect(),
            false => inside.filter_map(entry).take(range.limit).collect(),
        }
    }
}
