//! What each payment held under each reference, and when: the truth that orders are checked against.
//!
//! It is read from the payments' events and public form, and shares no code with the rules for orders.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use sika_core::{
    Key, Reference, Timestamp,
    json::Object,
    ledger::{Delivery, Index, PaymentRecord, Record, Storable},
    money::Money,
    order::{Order, OrderStatus},
    time::DAY,
};
use sika_simulator::Feature;

use crate::{Check, State};

/// The longest that can pass between a read of the table and the write that follows it.
const READ_TO_WRITE: Duration = Duration::from_secs(20);

/// Money of one payment that may pay for an order.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Holding {
    reference: String,
    money: Money,
    settled_at: Option<Timestamp>,
}

/// Each payment's holdings, from the time of each write that changed them.
#[derive(Clone, Default)]
pub(crate) struct Holdings {
    by_payment: BTreeMap<Key, Vec<(Timestamp, Option<Holding>)>>,
    by_reference: BTreeMap<String, Vec<Key>>,
    /// The orders that have been stored as paid.
    paid: BTreeSet<Reference>,
    /// The orders that were closed when they were last stored.
    closed: BTreeSet<Reference>,
}

/// Whether the shop is to hear of money in this payment, under a reference or one that an operator gave it.
fn is_announced(record: &PaymentRecord, is_assigned: bool) -> bool {
    let mut sent = record.outbox.events.iter().filter(|event| event.delivery != Delivery::Withheld);
    sent.any(|event| {
        let body = record.event_body(event);
        let data = Object::parse(body.as_bytes()).ok().and_then(|event| event.object("data"));
        data.is_some_and(|data| {
            let balance = data.count("balance_minor");
            if is_assigned {
                balance != Some(0)
            } else {
                balance > Some(0) && data.text("reference").is_some()
            }
        })
    })
}

impl State {
    pub(crate) fn note_holding(&mut self, key: &Key, now: Timestamp) {
        let Some(record) = self.table.items.get(key).map(|stored| &stored.value) else { return };
        let payment = record.payment();
        let money =
            payment.balance_minor.zip(payment.currency).map(|(minor, currency)| Money { minor, currency });
        let holding = payment.reference.zip(money.filter(|money| money.minor > 0));
        let holding =
            holding.map(|(reference, money)| Holding { reference, money, settled_at: payment.settled_at });

        let is_assigned = holding.as_ref().is_some_and(|holding| self.is_assigned(key, &holding.reference));
        let history = self.holdings.by_payment.entry(key.clone()).or_default();
        if history.last().and_then(|(_, last)| last.as_ref()) == holding.as_ref() {
            return;
        }
        let holding = holding.filter(|_| is_announced(record, is_assigned));
        if let Some(holding) = &holding {
            let keys = self.holdings.by_reference.entry(holding.reference.clone()).or_default();
            keys.extend((!keys.contains(key)).then(|| key.clone()));
        }
        history.push((now, holding));
    }

    fn is_assigned(&self, key: &Key, reference: &str) -> bool {
        self.assignments.get(key).is_some_and(|order| order.as_str() == reference)
    }

    /// The recorded payments that counted for `order` at the time `at`, each with what it held.
    fn counted_for<'a>(&'a self, order: &'a Order, at: Timestamp) -> impl Iterator<Item = (&'a Key, i64)> {
        let reference = order.reference.as_str();
        let held = move |key: &'a Key| {
            let (_, holding) = self.holdings.by_payment[key].iter().rfind(|(since, _)| *since <= at)?;
            let holding = holding.as_ref().filter(|holding| holding.reference == reference)?;
            let is_old =
                holding.settled_at.is_some_and(|settled_at| order.created_at.since(settled_at) > DAY);
            let counts =
                holding.money.currency == order.currency && (!is_old || self.is_assigned(key, reference));
            counts.then_some((key, holding.money.minor))
        };
        self.holdings.by_reference.get(reference).into_iter().flatten().filter_map(held)
    }

    /// What they held together.
    pub(crate) fn held_for(&self, order: &Order, at: Timestamp) -> i64 {
        self.counted_for(order, at).map(|(_, minor)| minor).sum()
    }

    /// Whether they covered it. Less than a whole unit may be missing if one of them could only be whole.
    pub(crate) fn covers(&self, order: &Order, at: Timestamp) -> bool {
        let is_whole_only =
            |key: &Key| self.accounts.get(&key.source).is_some_and(|own| own.format.has(Feature::WholeUnits));
        let is_rounded = self.counted_for(order, at).any(|(key, _)| is_whole_only(key));
        let missing = order.amount_minor - self.held_for(order, at);
        missing <= 0 || (is_rounded && missing < order.currency.whole_unit_minor())
    }

    /// Whether they covered it at some moment from which a write at `now` can have been made.
    fn was_lately_covered(&self, order: &Order, now: Timestamp) -> bool {
        let keys = self.holdings.by_reference.get(order.reference.as_str()).into_iter().flatten();
        let changes = keys.flat_map(|key| &self.holdings.by_payment[key]).map(|(at, _)| *at);
        changes.map(|at| at.max(now - READ_TO_WRITE)).any(|at| self.covers(order, at))
    }

    pub(crate) fn check_order_written(&mut self, reference: &Reference, now: Timestamp) {
        let Some(record) = self.orders.items.get(reference).map(|stored| &stored.value) else { return };
        let order = record.order();
        let is_unfinished = record.outbox.head().is_some() || record.position(Index::Attention).is_some();
        if is_unfinished == record.expires_at().is_some() {
            let how =
                if is_unfinished { "is unfinished, and has a TTL" } else { "is finished, and has no TTL" };
            self.violate(Check::NothingStuck, format!("the order {reference} {how}"));
        }
        let is_closed = matches!(order.status, OrderStatus::Cancelled | OrderStatus::Expired);
        let was_closed = self.holdings.closed.remove(reference);
        self.holdings.closed.extend(is_closed.then(|| reference.clone()));
        if order.paid_at.is_none() || !self.holdings.paid.insert(reference.clone()) {
            return;
        }
        if is_closed || (was_closed && !self.reopenings.contains(reference)) {
            self.violate(Check::OrderOpen, format!("it is closed, and has become paid: {order:?}"));
        }
        if !self.was_lately_covered(&order, now) {
            let held = self.held_for(&order, now);
            self.violate(Check::OrderCovered, format!("its payments hold {held}, but it is paid: {order:?}"));
        }
    }
}
