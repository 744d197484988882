//! Finding payments, a page at a time and in constant memory.

use std::sync::PoisonError;

use serde::de::DeserializeOwned;
use sika_core::{
    Key, SourceName, TransactionId,
    ledger::{Index, Record},
    metric::Metric,
    payment::Status,
    time::Window,
};
use tracing::error;

use crate::{
    Engine, Error,
    ports::{Entry, Loaded, PortError, Range, Slot, Stored, UnreadableItem},
};

/// The most index entries that one search reads. A rare status can leave a page short, with a cursor to go on from.
const MAX_ENTRIES_READ: usize = 20_000;
const MAX_UNREADABLE: usize = 20;

/// What to look for. Every part that is set must match.
#[derive(Clone, Debug)]
pub struct Filter {
    /// The source.
    pub source: Option<SourceName>,
    /// The status.
    pub status: Option<Status>,
    /// The merchant's reference.
    pub reference: Option<String>,
    /// The provider's reference.
    pub provider_reference: Option<String>,
    /// The payer's number, in E.164.
    pub payer: Option<String>,
    /// The range of `created_at`.
    pub window: Window,
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            source: None,
            status: None,
            reference: None,
            provider_reference: None,
            payer: None,
            window: Window::ALWAYS,
        }
    }
}

impl Filter {
    fn values(&self) -> impl Iterator<Item = (Index, &str)> {
        [
            (Index::ProviderReference, &self.provider_reference),
            (Index::Reference, &self.reference),
            (Index::Payer, &self.payer),
        ]
        .into_iter()
        .filter_map(|(index, value)| Some((index, value.as_deref()?)))
    }

    fn may_match(&self, entry: &Entry) -> bool {
        self.source.as_ref().is_none_or(|source| *source == entry.key.source)
            && self.status.zip(entry.status).is_none_or(|(wanted, status)| wanted == status)
    }

    /// Whether `record` is one of the payments looked for.
    pub fn matches(&self, record: &Record) -> bool {
        self.may_match(&entry_of(record))
            && self.window.contains(record.created_at)
            && self
                .values()
                .all(|(index, value)| record.position(index).is_some_and(|(at, _)| at.value == value))
    }
}

fn entry_of(record: &Record) -> Entry {
    Entry { key: record.key.clone(), at: record.created_at, status: Some(record.status()) }
}

/// One page of a search, newest first.
#[derive(Debug)]
pub struct Found {
    /// The matches.
    pub records: Vec<Record>,
    /// Where to go on from, if there may be more.
    pub next: Option<Entry>,
}

/// Reads a range of an index to its end.
pub struct Pages<'a> {
    engine: &'a Engine,
    /// What is left to read.
    range: Option<Range>,
}

impl Pages<'_> {
    async fn next_entries(&mut self) -> Result<Option<Vec<Entry>>, Error> {
        let Some(range) = self.range.take().filter(|range| range.window.from < range.window.to) else {
            return Ok(None);
        };
        let entries = self.engine.ports.store.query(&range).await?;
        if entries.len() >= range.limit {
            self.range = Some(Range { after: entries.last().cloned(), ..range });
        }
        Ok(Some(entries))
    }

    pub(crate) async fn next_stored(&mut self) -> Result<Option<Vec<Stored<Record>>>, Error> {
        let Some(entries) = self.next_entries().await? else { return Ok(None) };
        let keys: Vec<Key> = entries.into_iter().map(|entry| entry.key).collect();
        Ok(Some(self.engine.load(&keys).await?))
    }

    /// The next records, as the table now has them.
    pub async fn next_records(&mut self) -> Result<Option<Vec<Record>>, Error> {
        Ok(self.next_stored().await?.map(|page| page.into_iter().map(|stored| stored.value).collect()))
    }
}

impl Engine {
    /// Those of `keys` that exist and can be read.
    pub(crate) async fn load(&self, keys: &[Key]) -> Result<Vec<Stored<Record>>, Error> {
        Ok(self.load_each(keys).await?.into_iter().flatten().collect())
    }

    /// Those of `keys` that exist. One that cannot be read is logged, and kept for [`Self::unreadable`].
    pub(crate) async fn load_each(&self, keys: &[Key]) -> Result<Vec<Loaded>, Error> {
        let loaded = self.ports.store.get_many(keys).await?;
        for item in loaded.iter().filter_map(|loaded| loaded.as_ref().err()) {
            error!(source = %item.key.source, transaction_id = %item.key.transaction_id, reason = item.reason, "item unreadable");
            self.ports.metrics.count(Metric::ProviderTrouble);
            let mut unreadable = self.unreadable.lock().unwrap_or_else(PoisonError::into_inner);
            if unreadable.len() < MAX_UNREADABLE && !unreadable.contains(item) {
                unreadable.push(item.clone());
            }
        }
        Ok(loaded)
    }

    /// A piece of a source's state.
    pub(crate) async fn read_slot<T: DeserializeOwned>(
        &self,
        source: &SourceName,
        slot: Slot,
    ) -> Result<Option<Stored<T>>, Error> {
        let Some(stored) = self.ports.store.get_slot(source, slot).await? else { return Ok(None) };
        let unreadable = |error| PortError(format!("the {slot:?} item of {source} is unreadable: {error}"));
        Ok(Some(Stored {
            value: serde_json::from_str(&stored.value).map_err(unreadable)?,
            version: stored.version,
        }))
    }

    /// The first few payments that were left out of a page because they cannot be read.
    pub fn unreadable(&self) -> Vec<UnreadableItem> {
        self.unreadable.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The pages of `range`.
    pub fn pages(&self, range: Range) -> Pages<'_> {
        Pages { engine: self, range: Some(range) }
    }

    /// Up to `limit` matches that come after the entry `after`.
    pub async fn search(&self, filter: &Filter, after: Option<Entry>, limit: usize) -> Result<Found, Error> {
        let partition =
            filter.values().next().map_or(Index::Created.whole(), |(index, value)| index.under(value));
        let is_sieved = filter.status.is_some() || filter.source.is_some();
        let batch = if is_sieved { 1000 } else { limit + 1 };
        let mut pages =
            self.pages(Range { partition, window: filter.window, newest_first: true, after, limit: batch });
        let (mut records, mut read) = (Vec::new(), 0);
        while let Some(entries) = pages.next_entries().await? {
            read += entries.len();
            let keys: Vec<Key> =
                entries.into_iter().filter(|entry| filter.may_match(entry)).map(|e| e.key).collect();
            for keys in keys.chunks(limit + 1) {
                let loaded = self.load(keys).await?.into_iter().map(|stored| stored.value);
                records.extend(loaded.filter(|record| filter.matches(record)));
                if records.len() > limit {
                    records.truncate(limit);
                    return Ok(Found { next: records.last().map(entry_of), records });
                }
            }
            if read >= MAX_ENTRIES_READ {
                break;
            }
        }
        Ok(Found { records, next: pages.range.and_then(|range| range.after) })
    }

    /// The payments with the id that somebody typed, in `source` or in any. An alias finds its payment.
    pub async fn find(&self, typed: &str, source: Option<&SourceName>) -> Result<Vec<Stored<Record>>, Error> {
        let Ok(as_typed) = typed.parse::<TransactionId>() else { return Ok(Vec::new()) };
        let mut found = self.ports.store.find(&as_typed).await?;
        for source in self.settings.sources.values() {
            // A provider's ids may be kept in another form than they are typed in: MTN's UUIDs are in lower case.
            if let Some(as_kept) = source.provider.parse_id(typed).ok().filter(|id| *id != as_typed) {
                found.extend(self.ports.store.get(&source.key(as_kept)).await?);
            }
        }
        found.retain(|stored| source.is_none_or(|source| *source == stored.value.key.source));
        let mut payments: Vec<Stored<Record>> = Vec::new();
        for stored in found {
            let payment = self.follow_alias(stored).await?;
            payments.extend(
                payment.filter(|payment| payments.iter().all(|other| other.value.key != payment.value.key)),
            );
        }
        Ok(payments)
    }
}
