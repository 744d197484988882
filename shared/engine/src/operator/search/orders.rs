//! Finding orders.

use sika_core::{
    Reference,
    ledger::{Index, Storable, order::OrderRecord},
    order::OrderStatus,
    time::Window,
};

use super::{Search, matches::Matches};
use crate::{
    error::Error,
    ports::{Entry, Range},
};

/// Which orders to look for. Every part that is set must match.
#[derive(Clone, Debug)]
pub struct OrderFilter {
    /// The reference.
    pub reference: Option<Reference>,
    /// The status.
    pub status: Option<OrderStatus>,
    /// The range of `created_at`.
    pub window: Window,
}

impl OrderFilter {
    /// Whether `order` is one of those looked for.
    pub fn matches(&self, order: &OrderRecord) -> bool {
        self.reference.as_ref().is_none_or(|reference| *reference == order.reference)
            && self.status.is_none_or(|status| status == order.status())
            && self.window.contains(order.created_at())
    }
}

impl Search<'_> {
    /// Up to `limit` matches that come after the entry `after`, newest first.
    pub async fn orders(
        &self,
        filter: &OrderFilter,
        after: Option<Entry<OrderRecord>>,
        limit: usize,
    ) -> Result<Matches<OrderRecord>, Error> {
        if let Some(reference) = &filter.reference {
            let order = self.store.read_order(reference).await?.map(|stored| stored.value);
            return Ok(Matches::among(order.filter(|order| filter.matches(order)), after, limit));
        }
        let range = Range { after, ..Range::of(Index::Created.whole(), filter.window) };
        let may_match = |entry: &Entry<OrderRecord>| {
            filter.status.zip(entry.status).is_none_or(|(wanted, status)| wanted == status)
        };
        self.sieve(range, limit, may_match, |order| filter.matches(order)).await
    }
}
