//! Telling the shop: take the lease, send the next event, record the answer.

mod test_event;
mod web_shop;

use std::time::Duration;

use sika_core::{
    Timestamp,
    ledger::{ALARM_AFTER, Contradiction, Delivery, DeliveryAttempt, Event, Sending},
    metric::Metric,
};
use sika_settings::Destination;

use crate::{
    error::Error,
    ports::Outgoing,
    store::{RecordKind, Store, log_about},
};

pub use web_shop::WebShop;

/// The time allowed for taking the lease.
const LEASE_WRITE_ALLOWED: Duration = Duration::from_secs(5);
/// How much longer than the call a lease must last: room for another dispatcher's clock to be ahead.
const LEASE_MARGIN: Duration = Duration::from_secs(5);

/// Sends events to the shop.
#[derive(Clone, Copy)]
pub struct Deliveries<'a> {
    store: &'a Store,
}

impl<'a> Deliveries<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        Self { store }
    }

    /// Sends the next event of the record `key`, on a hint for the due time `hint`.
    pub(crate) async fn deliver<T: RecordKind>(&self, key: &T::Key, hint: Timestamp) -> Result<(), Error> {
        // While delivery is off, events wait. The tick finds them when it is on again.
        let Some(to) = self.store.settings().destination() else { return Ok(()) };
        let Some(stored) = T::records(self.store.ports()).get(key).await? else { return Ok(()) };
        let needed = self.store.settings().delivery_timeout() + LEASE_MARGIN;
        let (owner, until) =
            (self.store.ports().clock.random(), self.store.now() + LEASE_WRITE_ALLOWED + needed);
        let lease = Sending::Lease { owner, until, hint };
        let leased = T::write_over(self.store, key, Some(stored), &lease.into()).await?.stored;
        let Some(stored) =
            leased.filter(|stored| stored.value.outbox().lease.is_some_and(|l| l.owner == owner))
        else {
            return Ok(());
        };
        let end = match stored.value.outbox().head().filter(|_| self.store.now() + needed <= until) {
            Some(event) => Sending::Attempted(self.attempt(to, &stored.value, event, owner).await),
            None => Sending::EndLease(owner),
        };
        T::write_over(self.store, key, Some(stored), &end.into()).await.map(drop)
    }

    async fn attempt<T: RecordKind>(
        &self,
        to: Destination<'_>,
        record: &T,
        event: &Event,
        owner: u64,
    ) -> DeliveryAttempt {
        let key = record.key();
        let outgoing = Outgoing {
            id: event.id.clone(),
            kind: event.kind.to_string(),
            subject: format!("{} {key}", T::NOUN),
            body: record.event_body(event),
        };
        let answer = self.store.ports().shop.offer(to, outgoing, self.store.settings()).await;
        let summary = answer.verdict.to_string();
        match event.delivery {
            _ if answer.verdict.is_acceptance() => {
                log_about!(info, T, key, event = %event.kind, event_id = event.id, "event delivered")
            }
            Delivery::Waiting { failing_since: Some(since), .. }
                if self.store.now().since(since) >= ALARM_AFTER =>
            {
                log_about!(error, T, key, event = %event.kind, event_id = event.id, answer = summary, "delivery keeps failing");
                self.store.count(Metric::DeliveriesFailing);
            }
            _ => {
                log_about!(warn, T, key, event = %event.kind, event_id = event.id, answer = summary, "delivery failed")
            }
        }
        // The shop's own words go only into the history, since an error page can repeat the payer's details.
        let words = if record.is_forgotten() { String::new() } else { answer.short_words() };
        DeliveryAttempt {
            owner,
            sequence: event.sequence,
            verdict: answer.verdict,
            retry_after: answer.retry_after,
            words,
        }
    }

    /// Queues a record's waiting and parked events now, and with `accepted_too` the accepted ones as well.
    /// `None` if there is no such record.
    pub async fn redeliver<T: RecordKind>(
        &self,
        key: &T::Key,
        accepted_too: bool,
    ) -> Result<Option<T>, Error> {
        self.check_is_on()?;
        let current = T::records(self.store.ports()).get(key).await?;
        Ok(T::write_over(self.store, key, current, &Sending::Redeliver { accepted_too }.into())
            .await?
            .record())
    }

    /// Refuses to redeliver while nothing is sent.
    pub fn check_is_on(&self) -> Result<(), Contradiction> {
        self.store.settings().destination().map(drop).ok_or(Contradiction::DeliveryOff)
    }
}
