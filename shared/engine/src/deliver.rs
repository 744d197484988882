//! Telling the shop: take the lease, send the next event, record the answer.

use std::time::Duration;

use sika_core::{
    Timestamp,
    ledger::{ALARM_AFTER, Attempt, Delivery, Event, Sending},
    metric::Metric,
};
use url::Url;

use crate::{
    Engine, Error, Handled,
    handled::log_about,
    shop::{Verdict, words_of},
    write::Known,
};

/// The time allowed for taking the lease.
const LEASE_WRITE_ALLOWED: Duration = Duration::from_secs(5);
/// How much longer than the call a lease must last: room for another dispatcher's clock to be ahead.
const LEASE_MARGIN: Duration = Duration::from_secs(5);

impl Engine {
    /// Sends the next event of the record `key`, on a hint for the due time `hint`.
    pub(crate) async fn deliver<T: Handled>(&self, key: &T::Key, hint: Timestamp) -> Result<(), Error> {
        // While delivery is off, events wait. The tick finds them when it is on again.
        let Some(url) = self.settings.destination() else { return Ok(()) };
        let Some(stored) = T::records(&self.ports).get(key).await? else { return Ok(()) };
        let needed = self.settings.delivery_timeout() + LEASE_MARGIN;
        let (owner, until) = (self.ports.clock.random(), self.now() + LEASE_WRITE_ALLOWED + needed);
        let lease = Sending::Lease { owner, until, hint };
        let leased = T::write(self, key, stored.into(), &lease.into()).await?.stored;
        let Some(stored) =
            leased.filter(|stored| stored.value.outbox().lease.is_some_and(|l| l.owner == owner))
        else {
            return Ok(());
        };
        let end = match stored.value.outbox().head().filter(|_| self.now() + needed <= until) {
            Some(event) => Sending::Attempted(self.attempt(url, &stored.value, event, owner).await),
            None => Sending::EndLease(owner),
        };
        T::write(self, key, stored.into(), &end.into()).await.map(drop)
    }

    async fn attempt<T: Handled>(&self, url: &Url, record: &T, event: &Event, owner: u64) -> Attempt {
        let (verdict, response) = self.post_to_shop(url, &event.id, record.event_body(event)).await;
        let (accepted, key, summary) =
            (matches!(verdict, Verdict::Accepted(_)), record.key(), verdict.to_string());
        match event.delivery {
            _ if accepted => {
                log_about!(info, T, key, event = %event.kind, event_id = event.id, "event delivered")
            }
            Delivery::Waiting { failing_since: Some(since), .. }
                if self.now().since(since) >= ALARM_AFTER =>
            {
                log_about!(error, T, key, event = %event.kind, event_id = event.id, answer = summary, "delivery keeps failing");
                self.ports.metrics.count(Metric::DeliveriesFailing);
            }
            _ => {
                log_about!(warn, T, key, event = %event.kind, event_id = event.id, answer = summary, "delivery failed")
            }
        }
        let retry_after = response.as_ref().and_then(|response| response.wait(self.now()));
        // The shop's own words go only into the history, since an error page can repeat the payer's details.
        let words = response.as_ref().filter(|_| !record.is_forgotten()).map(words_of).unwrap_or_default();
        let answer = format!("{summary} {words}").trim_end().to_owned();
        Attempt { owner, sequence: event.sequence, accepted, retry_after, answer }
    }

    /// Queues a record's waiting and parked events now, and with `accepted_too` the accepted ones as well.
    pub async fn redeliver<T: Handled>(&self, key: &T::Key, accepted_too: bool) -> Result<(), Error> {
        T::write(self, key, Known::Nothing, &Sending::Redeliver { accepted_too }.into()).await.map(drop)
    }
}
