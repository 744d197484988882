//! One page of a search, and how it is sieved from an index.

use std::{cmp::Reverse, collections::BTreeSet};

use sika_core::ledger::PaymentRecord;

use super::Search;
use crate::{
    error::Error,
    ports::{Entry, Range},
    store::RecordKind,
};

/// The most index entries that one search reads. A rare status can leave a page short, with a cursor to go on from.
const MAX_ENTRIES_READ: usize = 20_000;
const LONG_PAGE: usize = 1000;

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

impl Search<'_> {
    /// Up to `limit` records of `range` that pass `matches`, newest first. Only those whose entry passes `may_match` are read.
    pub(crate) async fn sieve<T: RecordKind>(
        &self,
        range: Range<T>,
        limit: usize,
        may_match: impl Fn(&Entry<T>) -> bool,
        matches: impl Fn(&T) -> bool,
    ) -> Result<Matches<T>, Error> {
        // Most searches are done with the first entries. One that is not may have far to go.
        let mut pages = self.store.pages(Range { newest_first: true, limit: limit + 1, ..range });
        let (mut records, mut read) = (Vec::new(), 0);
        while read < MAX_ENTRIES_READ
            && let Some(entries) = pages.next_entries().await?
        {
            read += entries.len();
            let keys: Vec<T::Key> = entries.into_iter().filter(&may_match).map(|entry| entry.key).collect();
            for keys in keys.chunks(limit + 1) {
                let loaded = self.store.load::<T>(keys).await?.into_iter().map(|stored| stored.value);
                records.extend(loaded.filter(&matches));
                if records.len() > limit {
                    records.truncate(limit);
                    return Ok(Matches { next: records.last().map(entry_of), records });
                }
            }
            pages.resize(LONG_PAGE);
        }
        Ok(Matches { records, next: pages.into_place() })
    }
}
