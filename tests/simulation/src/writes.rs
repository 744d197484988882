//! What is checked and noted each time that Sika writes a payment.

use std::collections::BTreeMap;

use sika_core::{
    Key, Timestamp,
    ledger::{Delivery, Index, PaymentRecord, Storable},
    payment::Status,
};

use crate::{Check, State};

/// When Sika wrote the things that the final checks ask about.
#[derive(Clone, Default)]
pub(crate) struct Writes {
    /// When it first showed the payment as collected, or as approved in error.
    pub collected_at: Option<Timestamp>,
    /// For each time that a movement has had, when it first showed.
    pub movements: BTreeMap<Timestamp, Timestamp>,
    /// When each withheld event first showed.
    pub withheld: Vec<Timestamp>,
}

impl State {
    pub(crate) fn check_written(&mut self, key: &Key, now: Timestamp) {
        let Some(record) = self.table.items.get(key).map(|stored| &stored.value) else { return };
        let (status, events) = (record.status(), &record.outbox.events);
        let writes = self.writes.entry(key.clone()).or_default();
        let payment = record.payment();
        let was_reported_paid =
            payment.correction.is_some() || !matches!(status, Status::Pending | Status::Failed);
        if was_reported_paid || !record.movements.is_empty() {
            writes.collected_at.get_or_insert(now);
        }
        for movement in &record.movements {
            writes.movements.entry(movement.at).or_insert(now);
        }
        writes
            .withheld
            .resize(events.iter().filter(|event| event.delivery == Delivery::Withheld).count(), now);

        let booked: i64 = record.movements.iter().map(|movement| movement.money.minor).sum();
        let (balance, stuck) = (payment.balance_minor.unwrap_or(0), how_stuck(record));
        if let Some(how) = stuck {
            self.violate(Check::NothingStuck, format!("{key} ({status}) {how}"));
        }
        if booked != balance {
            self.violate(
                Check::Movements,
                format!("{key} has a balance of {balance}, and movements of {booked}"),
            );
        }
    }
}

/// Unfinished work has a due time, is parked, or waits for a key or a person. Only finished work has a TTL.
fn how_stuck(record: &PaymentRecord) -> Option<&'static str> {
    let is_in = |index| record.position(index).is_some();
    let (is_owed, has_ttl) = (record.outbox.head().is_some(), record.expires_at.is_some());
    if is_owed && !is_in(Index::DeliveryDue) {
        return Some("owes an event that is neither due nor parked");
    }
    if is_owed && has_ttl {
        return Some("owes an event, and has a TTL");
    }
    // A made-up id, which no list of payments has, may expire.
    if has_ttl && is_in(Index::Attention) && is_in(Index::Created) {
        return Some("has a concern, and a TTL");
    }
    if !is_owed && !has_ttl && !is_in(Index::LookupDue) && !is_in(Index::Attention) {
        return Some("is finished, and has no TTL");
    }
    // This one is too slow for a long run.
    let stored = || serde_json::from_str::<PaymentRecord>(&sika_core::json::to_string(record)).ok();
    (cfg!(debug_assertions) && stored().as_ref() != Some(record))
        .then_some("does not survive being stored as JSON")
}
