//! Telling the shop: take the lease, send the next event, record the answer.

use std::time::Duration;

use sika_core::{
    Timestamp,
    ledger::{ALARM_AFTER, Attempt, Delivery, Event, Sending},
    metric::Metric,
    signature::Scheme,
    text,
    wire::{Request, Response},
};
use url::Url;

use crate::{
    Engine, Error, Handled,
    handled::log_about,
    ports::{HttpError, Limits},
    write::Known,
};

/// The time allowed for taking the lease.
const LEASE_WRITE_ALLOWED: Duration = Duration::from_secs(5);
/// How much longer than the call a lease must last: room for another dispatcher's clock to be ahead.
const LEASE_MARGIN: Duration = Duration::from_secs(5);
/// How much of the shop's answer is kept for the person on call.
const MAX_ANSWER_BYTES: usize = 200;
/// How much of it is read, to see whether it is a web page.
const MAX_READ_BYTES: usize = 64 * 1024;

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
        let result = self.post_to_shop(url, &event.id, record.event_body(event)).await;
        let accept_html = self.settings.config.destination.accept_html;
        let (accepted, summary) =
            match result.as_ref().map(|response| (response, disguised_failure(response, accept_html))) {
                Ok((response, Some(failure))) => (false, format!("HTTP {}, but {failure}", response.status)),
                Ok((response, None)) => (response.is_success(), format!("HTTP {}", response.status)),
                Err(error) => (false, error.to_string()),
            };

        // The shop's own words go only into the history: an error page can repeat the payer's details.
        let key = record.key();
        match event.delivery {
            _ if accepted => log_about!(info, T, key, event_id = event.id, "event delivered"),
            Delivery::Waiting { failing_since: Some(since), .. }
                if self.now().since(since) >= ALARM_AFTER =>
            {
                log_about!(error, T, key, event_id = event.id, answer = summary, "delivery keeps failing");
                self.ports.metrics.count(Metric::DeliveriesFailing);
            }
            _ => log_about!(warn, T, key, event_id = event.id, answer = summary, "delivery failed"),
        }
        let retry_after = result.as_ref().ok().and_then(|response| response.wait(self.now()));
        let words = result
            .ok()
            .filter(|_| !record.is_forgotten())
            .map(|response| text::tidy(&String::from_utf8_lossy(&response.body), MAX_ANSWER_BYTES));
        let answer = format!("{summary} {}", words.unwrap_or_default().trim()).trim_end().to_owned();
        Attempt { owner, sequence: event.sequence, accepted, retry_after, answer }
    }

    /// Posts `body` to the destination with a Standard Webhooks signature.
    async fn post_to_shop(&self, url: &Url, id: &str, body: String) -> Result<Response, HttpError> {
        let mut request = Request::get(url.clone()).header("content-type", "application/json");
        request.headers.extend(Scheme::standard_webhooks().sign(
            &self.settings.destination_secrets,
            id,
            body.as_bytes(),
            self.now(),
        ));
        let limits =
            Limits { timeout: self.settings.delivery_timeout(), max_body_bytes: MAX_READ_BYTES, proxy: None };
        self.ports.http.send(request.post(body.into_bytes()), limits).await
    }

    /// Queues a record's waiting and parked events now, and with `accepted_too` the accepted ones as well.
    pub async fn redeliver<T: Handled>(&self, key: &T::Key, accepted_too: bool) -> Result<(), Error> {
        T::write(self, key, Known::Nothing, &Sending::Redeliver { accepted_too }.into()).await.map(drop)
    }
}

/// What a 2xx answer really is, if it does not come from a handler that ran to its end.
fn disguised_failure(response: &Response, accept_html: bool) -> Option<&'static str> {
    let first_kilobyte = String::from_utf8_lossy(&response.body[..response.body.len().min(1024)]);
    let text = String::from_utf8_lossy(&response.body);
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let starts_with = |tag: &str| start.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
    if !response.is_success() {
        None
    } else if first_kilobyte.contains("Fatal error") || first_kilobyte.contains("Parse error") {
        Some("with a PHP error:")
    } else if !accept_html && (starts_with("<!doctype html") || starts_with("<html")) {
        Some("with a web page, such as a captcha (if the shop means it, set destination.accept_html):")
    } else {
        None
    }
}
