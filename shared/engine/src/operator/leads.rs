//! What may belong together, for a person to decide. Nothing here moves any money.

use std::collections::BTreeSet;

use sika_core::{
    Reference,
    ledger::{ConcernKind, Index, Partition, PaymentRecord, Storable, order::OrderRecord},
    money::Money,
    order::OrderStatus,
    time::Window,
};

use crate::{
    error::Error,
    ports::{Entry, Range},
    store::Store,
};

const MAX_LEADS: usize = 10;
/// How many orders are looked through on each side of a payment's time, and how many of them are read.
const ORDERS_SEEN: usize = 1000;
const ORDERS_READ: usize = 300;
/// How many payments are read from each place in which one for an order can be.
const PAYMENTS_READ: usize = 100;

/// Finds orders for money that has none, and such money for an order.
#[derive(Clone, Copy)]
pub struct Leads<'a> {
    store: &'a Store,
}

impl<'a> Leads<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        Self { store }
    }

    /// The orders from about the time of an unmatched `payment` that wait for exactly what it holds.
    pub async fn orders_for(self, payment: &PaymentRecord) -> Result<Vec<OrderRecord>, Error> {
        let Some(held) = amount_of(payment).filter(|_| payment.has_concern(ConcernKind::Unmatched)) else {
            return Ok(Vec::new());
        };
        let at = Some(payment.created_at);
        let mut found = Vec::new();
        for (window, newest_first) in [(Window::between(None, at), true), (Window::between(at, None), false)]
        {
            let range =
                Range { newest_first, limit: ORDERS_SEEN, ..Range::of(Index::Created.whole(), window) };
            let waits = |entry: &Entry<OrderRecord>| {
                matches!(entry.status, Some(OrderStatus::Unpaid | OrderStatus::Underpaid))
            };
            let entries = self.store.ports().orders.query(&range).await?.into_iter().filter(waits);
            let references: Vec<Reference> = entries.map(|entry| entry.key).take(ORDERS_READ).collect();
            let orders =
                self.store.load::<OrderRecord>(&references).await?.into_iter().map(|stored| stored.value);
            found.extend(orders.filter(|order| due_on(order) == Some(held)));
        }
        found.sort_by_key(|order| order.created_at().millis().abs_diff(payment.created_at.millis()));
        found.truncate(MAX_LEADS);
        Ok(found)
    }

    /// The unmatched and the unconfirmed payments that may be for `order`: first by their reference, then by their amount.
    pub async fn payments_for(self, order: &OrderRecord) -> Result<Vec<PaymentRecord>, Error> {
        let (reference, due) = (order.reference.as_str(), due_on(order));
        let forms =
            self.store.settings().sources.values().flat_map(|source| source.matching.forms_for(reference));
        let mut partitions = BTreeSet::from_iter(
            forms.flat_map(|form| [Partition::of_plain_form(&form), Partition::claiming(&form)]),
        );
        partitions.extend(due.map(|_| Index::Attention.whole()));
        let keys = self.store.nominated::<PaymentRecord>(partitions, PAYMENTS_READ).await?;
        let payments = self
            .store
            .load::<PaymentRecord>(&Vec::from_iter(keys))
            .await?
            .into_iter()
            .map(|stored| stored.value);

        let fits = |payment: &PaymentRecord| {
            let given = payment.reference().or_else(|| payment.claimed.as_ref()?.reference.as_deref());
            given.is_some_and(|given| self.store.policy(&payment.key).matching().fits(given, reference))
        };
        let may_be_for_it =
            |payment: &PaymentRecord| fits(payment) || (due.is_some() && amount_of(payment) == due);
        let mut found: Vec<PaymentRecord> = payments.filter(is_loose).filter(may_be_for_it).collect();
        found.sort_by_cached_key(|payment| std::cmp::Reverse((fits(payment), payment.created_at)));
        found.truncate(MAX_LEADS);
        Ok(found)
    }
}

fn is_loose(payment: &PaymentRecord) -> bool {
    let is_unconfirmed = payment.claimed.is_some() && payment.has_claim_of_success();
    is_unconfirmed || payment.has_concern(ConcernKind::Unmatched)
}

/// What it holds, or is claimed to.
fn amount_of(payment: &PaymentRecord) -> Option<Money> {
    payment.claimed.as_ref().map_or(payment.facts.held(), |claimed| claimed.amount)
}

fn due_on(order: &OrderRecord) -> Option<Money> {
    Some(order.due()).filter(|due| due.minor > 0)
}
