//! Bringing the records that are already stored in line with a change of settings, or of format.
//!
//! Most settings are read afresh whenever a record is touched. But a record's expiry, its place in the indexes
//! and its pointers are stored, so the tick walks over every record, a few seconds at a time, and rewrites those that differ.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use sika_core::{
    Key, Reference, SourceName, Timestamp, json,
    ledger::{FORMAT, Index, Record, order::OrderRecord},
    time::Window,
};
use tracing::info;

use crate::{
    Engine, Error, Handled,
    ports::{Entry, Put, Range, Slot, Stored, Version},
    write::MAX_CONFLICTS,
};

/// No page is begun after this long. The next tick goes on from there.
const WALKING_ALLOWED: Duration = Duration::from_secs(8);
/// Other functions can go on writing under the old settings or format for this long, so a walk begun sooner is repeated.
const SETTINGS_SPREAD_WITHIN: Duration = Duration::from_secs(5 * 60);

/// The settings that the last tick saw, and how far the table has followed them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Review {
    /// The format of the records that the last tick wrote. Formats before 3 did not store it.
    #[serde(default)]
    format: u32,
    retention_days: u32,
    walk: Walk,
    /// When to walk once more.
    repeat_at: Option<Timestamp>,
    /// Since when `deliver` has been true, if it is.
    delivering_since: Option<Timestamp>,
    /// The walk over the orders. There is none until an order is registered, and until then the tick looks for none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    orders: Option<Walk<Reference>>,
}

impl Default for Review {
    /// No settings have this retention, so the first tick begins a walk.
    fn default() -> Self {
        Self {
            format: FORMAT,
            retention_days: 0,
            walk: Walk::Done,
            repeat_at: None,
            delivering_since: Some(Timestamp::MIN),
            orders: None,
        }
    }
}

impl Review {
    fn begin_walks(&mut self) {
        self.walk = Walk::AtStart;
        if let Some(walk) = &mut self.orders {
            *walk = Walk::AtStart;
        }
    }

    fn findings(&self) -> Findings {
        Findings {
            delivering_since: self.delivering_since.unwrap_or_default(),
            has_orders: self.orders.is_some(),
        }
    }
}

/// What the rest of the tick needs to know.
#[derive(Clone, Copy)]
pub(crate) struct Findings {
    /// Since when events have been sent.
    pub delivering_since: Timestamp,
    /// Whether an order has ever been registered.
    pub has_orders: bool,
}

impl Findings {
    /// What to assume when the review has failed, so that no work is missed.
    pub const UNKNOWN: Self = Self { delivering_since: Timestamp::MIN, has_orders: true };
}

fn owner() -> SourceName {
    "all".parse().expect("a valid name")
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Walk<K = Key> {
    AtStart,
    After(Timestamp, K),
    Done,
}

impl Engine {
    /// Goes on with any walk that the settings or an upgrade call for.
    pub(crate) async fn review(&self) -> Result<Findings, Error> {
        let (config, now) = (&self.settings.config, self.now());
        let (saved, version) = self.read_review().await?;
        // Ticks can overlap, and a second walk would only repeat the first.
        let Some(_walking) = self.walking.try_lock() else { return Ok(saved.findings()) };
        let mut review = saved.clone();
        if review.format != FORMAT || review.retention_days != config.retention_days {
            review.format = FORMAT;
            review.retention_days = config.retention_days;
            review.repeat_at = Some(now + SETTINGS_SPREAD_WITHIN);
            review.begin_walks();
        }
        review.delivering_since = config.destination.deliver.then(|| review.delivering_since.unwrap_or(now));
        let is_done =
            review.walk == Walk::Done && review.orders.as_ref().is_none_or(|walk| *walk == Walk::Done);
        if is_done && review.repeat_at.take_if(|at| *at <= now).is_some() {
            review.begin_walks();
        }
        let until = now + WALKING_ALLOWED;
        let mut walked = self.walk::<Record>(&mut review.walk, until).await;
        if let Some(walk) = &mut review.orders {
            walked = walked.and(self.walk::<OrderRecord>(walk, until).await);
        }
        if review != saved {
            // If an overlapping tick has saved meanwhile, its progress is as good as this.
            let _: Put<String> = self.save_review(&review, version).await?;
        }
        walked.map(|()| review.findings())
    }

    /// Makes the tick look after orders from now on.
    pub(crate) async fn note_that_orders_are_used(&self) -> Result<(), Error> {
        for _ in 0..MAX_CONFLICTS {
            let (review, version) = self.read_review().await?;
            if review.orders.is_some() {
                return Ok(());
            }
            // The next read shows whether this write was the one that got through.
            let _: Put<String> =
                self.save_review(&Review { orders: Some(Walk::Done), ..review }, version).await?;
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }

    async fn read_review(&self) -> Result<(Review, Option<Version>), Error> {
        let saved = self.read_slot(&owner(), Slot::Review).await?;
        Ok(saved.map(|stored| (stored.value, Some(stored.version))).unwrap_or_default())
    }

    async fn save_review(&self, review: &Review, expected: Option<Version>) -> Result<Put<String>, Error> {
        let item = Stored { value: json::to_string(review), version: self.ports.clock.random() };
        Ok(self.ports.store.put_slot(&owner(), Slot::Review, &item, expected).await?)
    }

    /// The oldest go first, since they are the first to expire.
    async fn walk<T: Handled>(&self, walk: &mut Walk<T::Key>, until: Timestamp) -> Result<(), Error> {
        while *walk != Walk::Done && self.now() < until {
            let after = match walk {
                Walk::After(at, key) => Some(Entry { key: key.clone(), at: *at, status: None }),
                _ => None,
            };
            let range = Range { after, ..Range::of(Index::Created.whole(), Window::ALWAYS) };
            let entries = T::records(&self.ports).query(&range).await?;
            let keys: Vec<T::Key> = entries.iter().map(|entry| entry.key.clone()).collect();
            let each = stream::iter(self.load::<T>(&keys).await?).map(|stored| T::review(self, stored));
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
