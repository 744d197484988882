//! Reading the table, a page at a time and in constant memory.

use std::{cmp::Reverse, collections::BTreeSet, sync::PoisonError};

use serde::{Serialize, de::DeserializeOwned};
use sika_core::{
    Key, SourceName, json,
    ledger::{Partition, PaymentRecord},
    metric::Metric,
    time::Window,
};

use super::kind::{RecordKind, log_about};
use crate::{
    Engine,
    error::Error,
    ports::{Entry, Loaded, PortError, Put, Range, Slot, Stored, Version},
};

/// The most index entries that one search reads. A rare status can leave a page short, with a cursor to go on from.
const MAX_ENTRIES_READ: usize = 20_000;
const MAX_UNREADABLE: usize = 20;

/// One page of a search, newest first.
#[derive(Debug)]
pub struct Matches<T: RecordKind = PaymentRecord> {
    /// The matches.
    pub records: Vec<T>,
    /// Where to go on from, if there may be more.
    pub next: Option<Entry<T>>,
}

impl<T: RecordKind> Matches<T> {
    /// A few `records` that were found without an index, paged as a search is.
    pub fn among(records: impl IntoIterator<Item = T>, after: Option<Entry<T>>, limit: usize) -> Self {
        let place = |record: &T| (record.created_at(), record.key().clone());
        let after = after.map(|entry| (entry.at, entry.key));
        let is_left = |record: &T| after.as_ref().is_none_or(|after| place(record) < *after);
        let mut records: Vec<T> = records.into_iter().filter(is_left).collect();
        records.sort_by_key(|record| Reverse(place(record)));
        let has_more = records.len() > limit;
        records.truncate(limit);
        Self { next: records.last().filter(|_| has_more).map(entry_of), records }
    }

    /// One page from the `pages` of several partitions, which all began at the same place. It has each record once.
    pub(crate) fn merge(pages: Vec<Self>, limit: usize) -> Self {
        // Beyond this, some partition has not been read.
        let end = pages.iter().filter_map(|page| page.next.clone()).max_by_key(|entry| entry.at);
        let is_read = |record: &T| end.as_ref().is_none_or(|end| record.created_at() >= end.at);
        let mut records: Vec<T> = pages.into_iter().flat_map(|page| page.records).filter(is_read).collect();
        let mut seen = BTreeSet::new();
        records.retain(|record| seen.insert(record.key().clone()));
        // The sort is stable, so each partition keeps the table's own order within a millisecond.
        records.sort_by_key(|record| Reverse(record.created_at()));
        if records.len() <= limit {
            return Self { records, next: end };
        }
        records.truncate(limit);
        Self { next: records.last().map(entry_of), records }
    }
}

pub(crate) fn entry_of<T: RecordKind>(record: &T) -> Entry<T> {
    Entry { key: record.key().clone(), at: record.created_at(), status: Some(record.status()) }
}

/// Reads a range of an index to its end.
pub struct Pages<'a, T: RecordKind = PaymentRecord> {
    engine: &'a Engine,
    /// What is left to read.
    range: Option<Range<T>>,
}

impl<T: RecordKind> Pages<'_, T> {
    pub(crate) async fn next_entries(&mut self) -> Result<Option<Vec<Entry<T>>>, Error> {
        let Some(range) = self.range.take().filter(|range| range.window.from < range.window.to) else {
            return Ok(None);
        };
        let entries = T::records(&self.engine.ports).query(&range).await?;
        if entries.len() >= range.limit {
            self.range = Some(Range { after: entries.last().cloned(), ..range });
        }
        Ok(Some(entries))
    }

    pub(crate) async fn next_stored(&mut self) -> Result<Option<Vec<Stored<T>>>, Error> {
        let Some(entries) = self.next_entries().await? else { return Ok(None) };
        let keys: Vec<T::Key> = entries.into_iter().map(|entry| entry.key).collect();
        Ok(Some(self.engine.load(&keys).await?))
    }

    /// The next records, as the table now has them.
    pub async fn next_records(&mut self) -> Result<Option<Vec<T>>, Error> {
        Ok(self.next_stored().await?.map(|page| page.into_iter().map(|stored| stored.value).collect()))
    }
}

impl Engine {
    /// Those of `keys` that exist and can be read.
    pub async fn load<T: RecordKind>(&self, keys: &[T::Key]) -> Result<Vec<Stored<T>>, Error> {
        Ok(self.load_each(keys).await?.into_iter().flatten().collect())
    }

    /// Those of `keys` that exist. One that cannot be read is logged, and kept for [`Self::unreadable`].
    pub(crate) async fn load_each<T: RecordKind>(&self, keys: &[T::Key]) -> Result<Vec<Loaded<T>>, Error> {
        let loaded = T::records(&self.ports).get_many(keys).await?;
        self.note_unreadable(&loaded);
        Ok(loaded)
    }

    pub(crate) fn note_unreadable<T: RecordKind>(&self, loaded: &[Loaded<T>]) {
        for item in loaded.iter().filter_map(|loaded| loaded.as_ref().err()) {
            log_about!(error, T, &item.key, reason = item.reason, "item unreadable");
            self.ports.metrics.count(Metric::ProviderTrouble);
            let mut unreadable = self.unreadable.lock().unwrap_or_else(PoisonError::into_inner);
            if unreadable.len() < MAX_UNREADABLE && !unreadable.contains(&item.to_string()) {
                unreadable.push(item.to_string());
            }
        }
    }

    /// A piece of a source's state.
    pub(crate) async fn read_slot<T: DeserializeOwned>(
        &self,
        source: &SourceName,
        slot: Slot,
    ) -> Result<Option<Stored<T>>, Error> {
        let Some(stored) = self.ports.table.get_slot(source, slot).await? else { return Ok(None) };
        let unreadable = |error| PortError(format!("the {slot:?} item of {source} is unreadable: {error}"));
        Ok(Some(Stored {
            value: serde_json::from_str(&stored.value).map_err(unreadable)?,
            version: stored.version,
        }))
    }

    /// Gives the version that it wrote, or `None` if somebody else has written since `expected`.
    pub(crate) async fn write_slot(
        &self,
        source: &SourceName,
        slot: Slot,
        value: &impl Serialize,
        expected: Option<Version>,
    ) -> Result<Option<Version>, Error> {
        let item = Stored { value: json::to_string(value), version: self.ports.clock.random() };
        let put = self.ports.table.put_slot(source, slot, &item, expected).await?;
        Ok((put.allowing_for_lost_reply(item.version) == Put::Written).then_some(item.version))
    }

    /// The first few records that were left out of a page, each with why it cannot be read.
    pub fn unreadable(&self) -> Vec<String> {
        self.unreadable.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The latest `limit` payments that may have exactly this `reference`, by an index that can lag.
    pub(crate) async fn nominated_for(&self, reference: &str, limit: usize) -> Result<BTreeSet<Key>, Error> {
        let mut keys = BTreeSet::new();
        // One after the other, since a payment can move from the first to the second.
        for partition in Partition::with_payments_for(reference) {
            let range = Range { newest_first: true, limit, ..Range::of(partition, Window::ALWAYS) };
            keys.extend(self.ports.table.query(&range).await?.into_iter().map(|entry| entry.key));
        }
        Ok(keys)
    }

    /// The pages of `range`.
    pub fn pages<T: RecordKind>(&self, range: Range<T>) -> Pages<'_, T> {
        Pages { engine: self, range: Some(range) }
    }

    /// Up to `limit` records of `range` that pass `matches`. Only those whose entry passes `may_match` are read.
    pub(crate) async fn sieve<T: RecordKind>(
        &self,
        range: Range<T>,
        limit: usize,
        may_match: impl Fn(&Entry<T>) -> bool,
        matches: impl Fn(&T) -> bool,
    ) -> Result<Matches<T>, Error> {
        let mut pages = self.pages(range);
        let (mut records, mut read) = (Vec::new(), 0);
        while let Some(entries) = pages.next_entries().await? {
            read += entries.len();
            let keys: Vec<T::Key> = entries.into_iter().filter(&may_match).map(|entry| entry.key).collect();
            for keys in keys.chunks(limit + 1) {
                let loaded = self.load::<T>(keys).await?.into_iter().map(|stored| stored.value);
                records.extend(loaded.filter(&matches));
                if records.len() > limit {
                    records.truncate(limit);
                    return Ok(Matches { next: records.last().map(entry_of), records });
                }
            }
            if read >= MAX_ENTRIES_READ {
                break;
            }
        }
        Ok(Matches { records, next: pages.range.and_then(|range| range.after) })
    }
}
