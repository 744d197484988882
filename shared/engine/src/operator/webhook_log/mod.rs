//! Reading the webhook log.

mod refusals;

use std::cmp::Reverse;

use futures::{StreamExt, TryStreamExt, stream};
use sika_core::{
    Key, SourceName, TransactionId,
    ledger::PaymentRecord,
    logged::{LogKey, Logged, Outcome, Place},
    time::Window,
};

use crate::{error::Error, store::Store};

pub use refusals::{Refused, Since};

/// The most of one payment's webhooks that are shown.
pub const MAX_OF_A_PAYMENT: usize = 200;
const QUERIES_AT_ONCE: usize = 16;

/// Which entries to look for.
#[derive(Clone, Debug)]
pub struct LogFilter {
    /// Only this source's.
    pub source: Option<SourceName>,
    /// Those with one of these outcomes.
    pub outcomes: Vec<Outcome>,
    /// Those that arrived in this time.
    pub window: Window,
}

/// One page of the log, newest first.
#[derive(Debug)]
pub struct LogPage {
    /// The matches.
    pub entries: Vec<Logged>,
    /// Where to go on from, if there may be more.
    pub next: Option<Place>,
}

/// The webhooks that have come lately.
#[derive(Clone, Copy)]
pub struct WebhookLog<'a> {
    store: &'a Store,
}

impl<'a> WebhookLog<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        Self { store }
    }

    /// The part of `window` that the log covers. The table can take days to delete what has expired.
    pub fn part_of(&self, window: Window) -> Window {
        let from = if self.store.log_kept_for().is_zero() {
            window.to
        } else {
            self.store.now() - self.store.log_kept_for()
        };
        Window { from: window.from.max(from), ..window }
    }

    /// Up to `limit` matches that are older than the place `before`.
    pub async fn search(
        &self,
        filter: &LogFilter,
        before: Option<Place>,
        limit: usize,
    ) -> Result<LogPage, Error> {
        let mut places = Place::within(filter.window);
        places.end = before.map_or(places.end, |before| before.min(places.end));
        if places.is_empty() {
            return Ok(LogPage { entries: Vec::new(), next: None });
        }
        let sources = self
            .logged_sources()
            .filter(|source| filter.source.is_none() || *source == filter.source.as_ref());
        let mut runs = Vec::new();
        for source in sources {
            runs.extend(filter.outcomes.iter().map(|&outcome| {
                self.store.ports().log.query_log(source, outcome, places.clone(), limit + 1)
            }));
        }
        let mut keys: Vec<LogKey> = stream::iter(runs).buffer_unordered(QUERIES_AT_ONCE).try_concat().await?;
        keys.sort_by_key(|key| Reverse(key.place));
        let has_more = keys.len() > limit;
        keys.truncate(limit);
        let mut entries = self.store.ports().log.get_logged(&keys).await?;
        entries.sort_by_key(|entry| Reverse(entry.key.place));
        Ok(LogPage { entries, next: keys.last().filter(|_| has_more).map(|key| key.place) })
    }

    /// Each source that there has ever been, and none for a URL that named none.
    pub(crate) fn logged_sources(&self) -> impl Iterator<Item = Option<&SourceName>> {
        self.store.settings().source_names().map(Some).chain([None])
    }

    /// A payment's latest webhooks, oldest first.
    pub async fn of_payment(&self, record: &PaymentRecord) -> Result<Vec<Logged>, Error> {
        let places = Place::within(self.part_of(Window::ALWAYS));
        let mut entries = Vec::new();
        for key in self.names_of(record).iter().filter(|_| !places.is_empty()) {
            entries.extend(self.store.ports().log.logged_for(key, places.clone(), MAX_OF_A_PAYMENT).await?);
        }
        entries.sort_by_key(|entry| entry.key.place);
        Ok(entries)
    }

    /// A payment's key, and the one under which a webhook was logged if it came before Sika knew the two to be one.
    fn names_of(&self, record: &PaymentRecord) -> Vec<Key> {
        let source = self.store.settings().sources.get(&record.key.source);
        let other = record.payment().provider_reference.and_then(|text| text.parse::<TransactionId>().ok());
        let alias = source
            .zip(other)
            .filter(|(source, id)| source.provider.may_be_alias(id) && *id != record.key.transaction_id);
        [record.key.clone()].into_iter().chain(alias.map(|(source, id)| source.key(id))).collect()
    }
}
