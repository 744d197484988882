//! Bringing the records that are already stored in line with a change of settings, or of format.
//!
//! Most settings are read afresh whenever a record is touched. But a record's expiry, its place in the indexes
//! and its pointers are stored, so the tick walks over every record, a few seconds at a time, and rewrites those that differ.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use sika_core::{
    Key, Reference, SourceName, Timestamp,
    ledger::{FORMAT, Index, PaymentRecord, order::OrderRecord},
    time::Window,
};
use tracing::info;

use crate::{
    error::Error,
    ports::{Entry, Range, Slot},
    store::{RecordKind, Store, all_sources},
};

/// No page is begun after this long. The next tick goes on from there.
const WALKING_ALLOWED: Duration = Duration::from_secs(8);
/// Other functions can go on writing under the old settings or format for this long, so a walk begun sooner is repeated.
const SETTINGS_SPREAD_WITHIN: Duration = Duration::from_secs(5 * 60);

/// The settings that the last tick saw, and how far the table has followed them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Reviewed {
    /// The format of the records that the last tick wrote. It is 0 before the first tick of format 3.
    #[serde(default)]
    format: u32,
    retention_days: u32,
    /// The sources that have `orders = false`, which ends their `unmatched` concerns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    without_orders: Vec<SourceName>,
    walk: Walk,
    /// When to walk once more.
    repeat_at: Option<Timestamp>,
    /// Since when `deliver` has been true, if it is.
    delivering_since: Option<Timestamp>,
    /// The walk over the orders. Format 2 had none until an order was registered.
    #[serde(default)]
    orders: Walk<Reference>,
}

impl Reviewed {
    fn begin_walks(&mut self) {
        (self.walk, self.orders) = (Walk::AtStart, Walk::AtStart);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Walk<K = Key> {
    AtStart,
    After(Timestamp, K),
    #[default]
    Done,
}

/// Walks over the stored records.
#[derive(Clone, Copy)]
pub(crate) struct Review<'a> {
    store: &'a Store,
    walking: &'a futures::lock::Mutex<()>,
}

impl<'a> Review<'a> {
    pub(crate) fn new(store: &'a Store, walking: &'a futures::lock::Mutex<()>) -> Self {
        Self { store, walking }
    }

    /// Goes on with any walk that the settings or an upgrade call for. Gives the time since when events are sent.
    pub(crate) async fn go_on(&self) -> Result<Option<Timestamp>, Error> {
        let (config, now) = (&self.store.settings().config, self.store.now());
        let (saved, version) = match self.store.read_slot::<Reviewed>(&all_sources(), Slot::Review).await? {
            Some(stored) => (stored.value, Some(stored.version)),
            None => (Reviewed { delivering_since: Some(Timestamp::MIN), ..Default::default() }, None),
        };
        // Ticks can overlap, and a second walk would only repeat the first.
        let Some(_walking) = self.walking.try_lock() else { return Ok(saved.delivering_since) };
        let mut review = saved.clone();
        let sources = self.store.settings().sources.values();
        review.without_orders =
            sources.filter(|source| !source.matching.has_orders).map(|source| source.name.clone()).collect();
        (review.format, review.retention_days) = (FORMAT, config.retention_days);
        if review != saved {
            review.repeat_at = Some(now + SETTINGS_SPREAD_WITHIN);
            review.begin_walks();
        }
        review.delivering_since = config.destination.deliver.then(|| review.delivering_since.unwrap_or(now));
        let is_done = review.walk == Walk::Done && review.orders == Walk::Done;
        if is_done && review.repeat_at.take_if(|at| *at <= now).is_some() {
            review.begin_walks();
        }
        let until = now + WALKING_ALLOWED;
        let payments = self.walk::<PaymentRecord>(&mut review.walk, until).await;
        let orders = self.walk::<OrderRecord>(&mut review.orders, until).await;
        if review != saved {
            // If an overlapping tick has saved meanwhile, its progress is as good as this.
            self.store.write_slot(&all_sources(), Slot::Review, &review, version).await?;
        }
        payments.and(orders).map(|()| review.delivering_since)
    }

    /// The oldest go first, since they are the first to expire.
    async fn walk<T: RecordKind>(&self, walk: &mut Walk<T::Key>, until: Timestamp) -> Result<(), Error> {
        while *walk != Walk::Done && self.store.now() < until {
            let after = match walk {
                Walk::After(at, key) => Some(Entry { key: key.clone(), at: *at, status: None }),
                _ => None,
            };
            let range = Range { after, ..Range::of(Index::Created.whole(), Window::ALWAYS) };
            let entries = T::records(self.store.ports()).query(&range).await?;
            let keys: Vec<T::Key> = entries.iter().map(|entry| entry.key.clone()).collect();
            let each =
                stream::iter(self.store.load::<T>(&keys).await?).map(|stored| T::review(self.store, stored));
            each.buffered(10).try_collect::<()>().await?;
            *walk = match entries.last().filter(|_| entries.len() >= range.limit) {
                Some(last) => Walk::After(last.at, last.key.clone()),
                None => Walk::Done,
            };
            if !entries.is_empty() {
                info!(count = entries.len(), "{}s reviewed under the present settings", T::NOUN);
            }
        }
        Ok(())
    }
}
