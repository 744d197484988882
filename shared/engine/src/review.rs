//! Bringing the payments that are already stored in line with a change of settings, or of format.
//!
//! Most settings are read afresh whenever a payment is touched. But a payment's expiry and its place in the indexes
//! are stored, so the tick walks over every payment, a few seconds at a time, and rewrites those that differ.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use sika_core::{
    Key, SourceName, Timestamp, json,
    ledger::{Index, Record},
    time::Window,
};
use tracing::info;

use crate::{
    Engine, Error, Handled,
    ports::{Entry, Put, Range, Slot, Stored},
};

/// No page is begun after this long. The next tick goes on from there.
const WALKING_ALLOWED: Duration = Duration::from_secs(8);
/// Other functions can go on writing under the old settings for this long, so a walk begun sooner is repeated.
const SETTINGS_SPREAD_WITHIN: Duration = Duration::from_secs(5 * 60);

/// The settings that the last tick saw, and how far the table has followed them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Review {
    retention_days: u32,
    walk: Walk,
    /// When to walk once more.
    repeat_at: Option<Timestamp>,
    /// Since when `deliver` has been true, if it is.
    delivering_since: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Walk<K = Key> {
    AtStart,
    After(Timestamp, K),
    Done,
}

impl Engine {
    /// Goes on with any walk that the settings call for. It gives the time since when events have been sent.
    pub(crate) async fn review(&self) -> Result<Option<Timestamp>, Error> {
        let (config, now) = (&self.settings.config, self.now());
        let owner: SourceName = "all".parse().expect("a valid name");
        let saved = self.read_slot::<Review>(&owner, Slot::Review).await?;
        // Ticks can overlap, and a second walk would only repeat the first.
        let Some(_walking) = self.walking.try_lock() else {
            return Ok(saved.and_then(|stored| stored.value.delivering_since));
        };
        let mut review = match saved.as_ref().map(|stored| &stored.value) {
            Some(review) if review.retention_days == config.retention_days => review.clone(),
            other => Review {
                retention_days: config.retention_days,
                walk: Walk::AtStart,
                repeat_at: Some(now + SETTINGS_SPREAD_WITHIN),
                delivering_since: other.map_or(Some(Timestamp::MIN), |review| review.delivering_since),
            },
        };
        review.delivering_since = config.destination.deliver.then(|| review.delivering_since.unwrap_or(now));
        if review.walk == Walk::Done && review.repeat_at.take_if(|at| *at <= now).is_some() {
            review.walk = Walk::AtStart;
        }
        let walked = self.walk::<Record>(&mut review.walk, now + WALKING_ALLOWED).await;
        if saved.as_ref().is_none_or(|stored| stored.value != review) {
            let item = Stored { value: json::to_string(&review), version: self.ports.clock.random() };
            let expected = saved.map(|stored| stored.version);
            // If an overlapping tick has saved meanwhile, its progress is as good as this.
            let _: Put<String> = self.ports.store.put_slot(&owner, Slot::Review, &item, expected).await?;
        }
        walked.map(|()| review.delivering_since)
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
            let each = stream::iter(self.load::<T>(&keys).await?).map(|stored| async move {
                T::write(self, &stored.value.key().clone(), stored.into(), &T::REVIEW).await.map(drop)
            });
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
