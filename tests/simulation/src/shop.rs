//! The shop, and the checks of Sika's promises that can be made as each thing happens.

use std::time::Duration;

use http::HeaderMap;
use serde_json::Value;
use sika_core::{
    Key, Timestamp,
    json::Object,
    ledger::{Delivery, Index, Record},
    payment::Status,
    signature::Scheme,
    time::SECOND,
    wire::{Request, Response},
};

use crate::State;

/// How the shop treats deliveries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mood {
    /// It accepts.
    #[default]
    Well,
    /// It answers with this status, having done nothing.
    Refusing(u16),
    /// It never answers.
    Hanging,
}

/// One event that the shop has been offered.
#[derive(Clone, Debug)]
pub struct Received {
    /// Its id.
    pub id: String,
    /// Its type.
    pub kind: String,
    /// Its balance.
    pub balance: Option<i64>,
    /// Its body.
    pub body: Vec<u8>,
    /// When each attempt arrived.
    pub attempts: Vec<Timestamp>,
    /// Whether the shop has acted on it.
    pub is_taken: bool,
    /// Until when Sika is waiting for the latest attempt.
    open_until: Timestamp,
}

impl Received {
    /// The payment in its body.
    pub fn data(&self) -> Value {
        serde_json::from_slice::<Value>(&self.body).map(|mut body| body["data"].take()).unwrap_or_default()
    }
}

/// Whether the shop's handler ran to its end, and did not die or hide behind its host's page.
fn comes_from_the_handler(answer: &Response) -> bool {
    let body = String::from_utf8_lossy(&answer.body);
    let start = body.trim_start().to_lowercase();
    let is_page = start.starts_with("<!doctype html") || start.starts_with("<html");
    let has_died =
        ["Fatal error", "Parse error"].iter().any(|words| body.find(words).is_some_and(|at| at < 1024));
    answer.is_success() && !is_page && !has_died
}

impl State {
    /// Gives how long the shop takes, and its answer unless Sika's time runs out first.
    pub(crate) fn shop_receives(
        &mut self,
        request: &Request,
        timeout: Duration,
        now: Timestamp,
    ) -> (Duration, Option<Response>) {
        self.count("delivery");
        let quick = self.up_to(SECOND / 5);
        let falters = self.chance("shop fault", |faults| faults.shop);
        let bare = |status| Some(Response { status, ..Default::default() });
        let (takes, answer, is_taken) = match (&self.shop_answer, self.mood) {
            (Some(answer), _) => (quick, Some(answer.clone()), comes_from_the_handler(answer)),
            (None, Mood::Refusing(status)) => (quick, bare(status), false),
            (None, Mood::Hanging) => (timeout, None, false),
            (None, Mood::Well) if !falters => (quick, bare(200), true),
            (None, Mood::Well) if quick < SECOND / 10 => (quick, bare(500), false),
            (None, Mood::Well) => (timeout, None, true),
        };
        if let Err(violation) = self.check_delivery(request, is_taken, now, now + takes) {
            self.violations.push(violation);
        }
        (takes, answer)
    }

    fn check_delivery(
        &mut self,
        request: &Request,
        is_taken: bool,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<(), String> {
        let body = request.body.as_deref().unwrap_or_default();
        let headers: HeaderMap = request
            .headers
            .iter()
            .filter_map(|(name, value)| name.parse().ok().zip(value.parse().ok()))
            .collect();
        Scheme::standard_webhooks()
            .verify(&self.settings.destination_secrets, &headers, body, now)
            .map_err(|e| format!("delivered: {e}"))?;
        let read = || {
            let event = Object::parse(body).ok()?;
            let data = event.object("data")?;
            let key = Key {
                source: data.text("source")?.parse().ok()?,
                transaction_id: data.need_id("transaction_id").ok()?,
            };
            Some((key, event.text("id")?, event.text("type")?, event.count("sequence")? as usize, data))
        };
        let (key, id, kind, sequence, data) = read().ok_or("delivered: an unreadable event")?;
        let balance = data.count("balance_minor").map(|minor| minor as i64);
        let fail = |promise: &str, how: &str| Err(format!("{promise}: {key} {kind} #{sequence} {how}"));

        let events = self.table.items.get(&key).map_or(&[][..], |stored| &stored.value.outbox.events);
        let earlier = events.iter().take_while(|event| event.id != id);
        let withheld = earlier.filter(|event| event.delivery == Delivery::Withheld).count();
        let was_accepted =
            events.iter().any(|event| event.id == id && matches!(event.delivery, Delivery::Accepted(_)));
        let received = self.shop.entry(key.clone()).or_default();
        if received.iter().any(|earlier| earlier.open_until > now) {
            return fail("delivered one at a time", "came while another was under way");
        }
        if was_accepted {
            return fail("delivered once", "came again after its acceptance was recorded");
        }
        match received.iter().position(|earlier| earlier.id == id) {
            Some(place) if received[place].body != body => {
                return fail("delivered the same", "came again with another body");
            }
            Some(place) if place + 1 != received.len() && !self.allows_redelivery => {
                return fail("delivered in order", "came after a later one");
            }
            Some(place) => {
                let event = &mut received[place];
                event.attempts.push(now);
                (event.is_taken, event.open_until) = (event.is_taken || is_taken, until);
                return Ok(());
            }
            None if kind == "payment.approved" && received.iter().any(|earlier| earlier.kind == kind) => {
                return fail("approved once", "is a second approval");
            }
            None if sequence != received.len() + withheld + 1
                || received.last().is_some_and(|last| !last.is_taken) =>
            {
                return fail("delivered in order", "is not the next event");
            }
            None => {}
        }
        received.push(Received {
            id,
            kind: kind.clone(),
            balance,
            body: body.to_vec(),
            attempts: vec![now],
            is_taken,
            open_until: until,
        });

        // A test that posts bodies of its own has no sale to compare them with.
        let sale = self
            .accounts
            .get(&key.source)
            .and_then(|account| account.sale_behind(key.transaction_id.as_str()));
        match sale {
            Some(sale)
                if balance > Some(0) && (sale.settled_at.is_none() || balance > Some(sale.money.minor)) =>
            {
                fail("no invented money", "credits what the provider never collected")
            }
            _ => Ok(()),
        }
    }

    /// Nothing is stuck in silence: unfinished work has a due time or is parked, and has no TTL.
    pub(crate) fn check_written(&mut self, record: &Record) {
        let is_owed = record.outbox.head().is_some();
        // Work that waits for a key has no due time, but it is in the index.
        let is_open =
            [Index::LookupDue, Index::Attention].iter().any(|&index| record.position(index).is_some());
        let problem = match () {
            () if is_owed && record.position(Index::DeliveryDue).is_none() => {
                "owes an event that is neither due nor parked"
            }
            () if is_owed && record.expires_at.is_some() => "owes an event, and has a TTL",
            () if !is_owed && !is_open && record.expires_at.is_none() => "is finished, and has no TTL",
            () if record.movements.iter().map(|m| m.money.minor).sum::<i64>()
                != record.payment().balance_minor.unwrap_or(0) =>
            {
                "has movements that do not add up to its balance"
            }
            () if cfg!(debug_assertions)
                && serde_json::from_str(&sika_core::json::to_string(record)).ok().as_ref()
                    != Some(record) =>
            {
                "does not survive being stored as JSON"
            }
            () => return,
        };
        self.violations.push(format!("nothing is stuck: {} ({}) {problem}", record.key, record.status()));
    }
}
