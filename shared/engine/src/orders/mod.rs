//! Orders: registering and finding them here, counting their payments in `count`, and the update that a payment owes
//! in `owed`.

mod count;
mod owed;
mod turns;

use std::time::Duration;

use futures::future::try_join_all;
use sika_core::{
    Reference,
    ledger::{
        Contradiction, Index, Record,
        order::{self, OrderContext, OrderInput, OrderRecord, Terms},
    },
    order::OrderStatus,
    payment::Status,
    time::{DAY, Window},
};
use tracing::{info, warn};

use self::count::Occasion;
use crate::{
    Engine,
    error::Error,
    payments::Added,
    ports::{Entry, Queue, Range, Stored},
    store::{MAX_CONFLICTS, Matches, Tried, Written},
};

pub(crate) use turns::Turns;

/// The most pending payments that one status call looks up, latest first.
const MAX_LOOKUPS: usize = 10;

/// An index usually shows a payment within a second, so an order looks again this long after it was registered.
/// Nothing is stored of that: if the hint is lost, the order's own later recount finds the payment.
const EARLY_RECOUNT_AFTER: Duration = Duration::from_secs(3);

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

impl Engine {
    /// Records what the shop is owed under `reference`, and counts the payments that are there already.
    pub async fn register_order(
        &self,
        reference: &Reference,
        terms: Terms,
    ) -> Result<(OrderRecord, Added), Error> {
        // If there is one after all, the failed write returns it.
        let written = self.write_order_over(reference, None, &OrderInput::Register(terms)).await?;
        let added = if written.brought_about(|_| true) { Added::Now } else { Added::Earlier };
        let stored = written.stored.ok_or_else(|| Contradiction::NoOrder(reference.clone()))?;
        info!(order = %reference, "order registered");
        if added == Added::Now {
            self.hint(Queue::Inbox, &stored.value, self.now() + EARLY_RECOUNT_AFTER).await;
        }
        match self.count_order(stored.clone(), Occasion::Asked).await {
            Ok(counted) => Ok((counted.order.value, added)),
            Err(error) => {
                warn!(order = %reference, %error, "payments not counted; that is tried again");
                Ok((stored.value, added))
            }
        }
    }

    /// Changes the amount of an order that was never paid, if it is `previous_minor` now.
    pub async fn change_order_amount(
        &self,
        reference: &Reference,
        terms: &Terms,
        previous_minor: i64,
    ) -> Result<OrderRecord, Error> {
        let stored = self
            .ports
            .orders
            .get(reference)
            .await?
            .ok_or_else(|| Contradiction::NoOrder(reference.clone()))?;
        // Money that is recorded already was paid under the old amount.
        let stored = self.count_order(stored, Occasion::Asked).await?.order;
        Ok(self.count_order(stored, Occasion::NewAmount { terms, previous_minor }).await?.order.value)
    }

    /// An order as it stands after a count, and a lookup of its pending payments.
    pub async fn freshen_order(&self, reference: &Reference) -> Result<Option<OrderRecord>, Error> {
        let Some(stored) = self.ports.orders.get(reference).await? else { return Ok(None) };
        let counted = self.count_order(stored, Occasion::Asked).await?;
        let mut pending = counted.payments;
        pending.retain(|payment| {
            payment.value.status() == Status::Pending && counted.order.value.lists(&payment.value.key)
        });
        if pending.is_empty() {
            return Ok(Some(counted.order.value));
        }
        pending.sort_by_key(|payment| payment.value.created_at);
        try_join_all(pending.into_iter().rev().take(MAX_LOOKUPS).map(|payment| self.freshen(payment)))
            .await?;
        let Some(stored) = self.ports.orders.get(reference).await? else { return Ok(None) };
        Ok(Some(self.count_order(stored, Occasion::Asked).await?.order.value))
    }

    /// An order as it is stored.
    pub async fn find_order(&self, reference: &Reference) -> Result<Option<OrderRecord>, Error> {
        Ok(self.ports.orders.get(reference).await?.map(|stored| stored.value))
    }

    /// Up to `limit` matches that come after the entry `after`, newest first.
    pub async fn search_orders(
        &self,
        filter: &OrderFilter,
        after: Option<Entry<OrderRecord>>,
        limit: usize,
    ) -> Result<Matches<OrderRecord>, Error> {
        if let Some(reference) = &filter.reference {
            let order = self.find_order(reference).await?.filter(|order| filter.matches(order));
            return Ok(Matches::among(order, after, limit));
        }
        let batch = if filter.status.is_some() { 1000 } else { limit + 1 };
        let range = Range {
            newest_first: true,
            after,
            limit: batch,
            ..Range::of(Index::Created.whole(), filter.window)
        };
        let may_match = |entry: &Entry<OrderRecord>| {
            filter.status.zip(entry.status).is_none_or(|(wanted, status)| wanted == status)
        };
        self.sieve(range, limit, may_match, |order| filter.matches(order)).await
    }

    /// Closes an order's concerns. The history keeps `note`.
    pub async fn dismiss_order(
        &self,
        reference: &Reference,
        note: Option<String>,
    ) -> Result<Option<OrderRecord>, Error> {
        Ok(self.write_order(reference, &OrderInput::Dismiss(note)).await?.record())
    }

    /// Applies `input`, which must hold no count: one of those has to be made again after a conflict.
    pub(crate) async fn write_order(
        &self,
        reference: &Reference,
        input: &OrderInput,
    ) -> Result<Written<OrderRecord>, Error> {
        self.write_order_over(reference, self.ports.orders.get(reference).await?, input).await
    }

    /// The same, for a writer that has just read the order as `current`.
    pub(crate) async fn write_order_over(
        &self,
        reference: &Reference,
        mut current: Option<Stored<OrderRecord>>,
        input: &OrderInput,
    ) -> Result<Written<OrderRecord>, Error> {
        for _ in 0..MAX_CONFLICTS {
            match self.try_order(reference, current, input).await? {
                Tried::Done(written) => return Ok(written),
                Tried::Overtaken(other) => current = other,
            }
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }

    async fn try_order(
        &self,
        reference: &Reference,
        current: Option<Stored<OrderRecord>>,
        input: &OrderInput,
    ) -> Result<Tried<OrderRecord>, Error> {
        let config = &self.settings.config;
        let context = OrderContext {
            reference,
            mode: config.mode,
            retention: DAY * config.retention_days,
            now: self.now(),
            jitter: self.ports.clock.random(),
        };
        let before = current.as_ref().map(|stored| &stored.value);
        if let Some(order) = order::apply(before, input, &context)? {
            return self.commit(current, order).await;
        }
        if let Some(order) = before.filter(|_| matches!(input, OrderInput::Register(_))) {
            self.hint_overdue_work(order).await;
        }
        Ok(Tried::Done(Written { stored: current, replaced: None }))
    }
}
