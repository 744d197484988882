//! The shop, and the checks that can be made as each event reaches it.

use std::time::Duration;

use http::HeaderMap;
use serde_json::Value;
use sika_core::{
    Key, Reference, Secret, Timestamp,
    json::Object,
    ledger::Delivery,
    signature::Scheme,
    time::SECOND,
    wire::{Request, Response},
};
use sika_simulator::{Feature, Payer};

use crate::{Check, Sabotage, State};

/// What the shop checks signatures with.
pub(crate) const SHOP_SECRET: &str = "whsec_c2hvcA==";
/// A little less than Standard Webhooks allows.
const SIGNATURE_LASTS: Duration = Duration::from_secs(290);
/// A lease cannot be timed across a jump of the clock, and the longest lasts this long.
const LONGEST_LEASE: Duration = Duration::from_secs(30);
const CAPTCHA: &str = "\n<!DOCTYPE html><title>One moment</title>";
const PHP_ERROR: &str = "<br />\n<b>Fatal error</b>: out of memory";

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
    /// Its host answers 202 with a captcha page.
    BehindCaptcha,
}

/// One event that the shop has been offered.
#[derive(Clone, Debug)]
pub struct Received {
    /// Its id.
    pub id: String,
    /// Its type.
    pub kind: String,
    /// The status in it.
    pub status: String,
    /// Its balance, or an order's `paid_minor`.
    pub balance: Option<i64>,
    /// Its reference.
    pub reference: Option<String>,
    /// Its `settled_at`.
    pub settled_at: Option<String>,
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
    /// The payment or order in its body.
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

fn signed_at(request: &Request) -> Option<Timestamp> {
    let (_, seconds) = request.headers.iter().find(|(name, _)| name == "webhook-timestamp")?;
    Some(Timestamp::from_seconds(seconds.parse().ok()?))
}

/// What an event is about.
enum About {
    Payment(Key),
    Order(Reference),
}

/// An event as it arrives.
struct Offer {
    about: About,
    sequence: usize,
    /// Whether it names the payer whose attempts all fail.
    names_stranger: bool,
    event: Received,
}

impl Offer {
    fn read(body: Vec<u8>, is_taken: bool, now: Timestamp, until: Timestamp) -> Option<Self> {
        let event = Object::parse(&body).ok()?;
        let (kind, data) = (event.text("type")?, event.object("data")?);
        let (about, balance) = if kind.starts_with("order.") {
            (About::Order(data.text("reference")?.parse().ok()?), data.count("paid_minor"))
        } else {
            let (source, id) = (data.text("source")?, data.text("transaction_id")?);
            (
                About::Payment(Key { source: source.parse().ok()?, transaction_id: id.parse().ok()? }),
                data.count("balance_minor"),
            )
        };
        let names_stranger = data.object("payer").is_some_and(|payer| {
            payer.text("email").is_some_and(|email| email == Payer::Stranger.email())
                || payer.text("phone").is_some_and(|phone| phone.ends_with(Payer::STRANGER_PHONE))
        });
        Some(Self {
            about,
            sequence: event.count("sequence")? as usize,
            names_stranger,
            event: Received {
                id: event.text("id")?,
                kind,
                status: data.text("status")?,
                balance: balance.map(|minor| minor as i64),
                reference: data.text("reference"),
                settled_at: data.text("settled_at"),
                body: body.clone(),
                attempts: vec![now],
                is_taken,
                open_until: until,
            },
        })
    }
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
        let signed_at = signed_at(request).unwrap_or(now);
        if self.clock_set_at.is_some() && signed_at.since(now).max(now.since(signed_at)) >= SIGNATURE_LASTS {
            return (quick, Some(Response { status: 400, retry_after: None, body: Vec::new() }));
        }
        let (mut answer, is_taken) = self.shop_reacts();
        let takes = if answer.is_some() { quick } else { timeout };
        let mut body = request.body.clone().unwrap_or_default();
        let is_signed = self.is_signed(request, now);
        if let Some(sabotage) = self.sabotage {
            sabotage.distort_event(&mut body, now);
            answer
                .iter_mut()
                .filter(|_| sabotage == Sabotage::BlindToPages)
                .for_each(|answer| answer.body.clear());
        }
        match Offer::read(body, is_taken, now, now + takes).filter(|_| is_signed) {
            None => self.violate(Check::Signed, "an event is badly signed or unreadable"),
            Some(offer)
                if self.sabotage == Some(Sabotage::SwallowedRefunds)
                    && offer.event.kind == "payment.refunded" => {}
            Some(offer) => {
                let about = match &offer.about {
                    About::Payment(key) => key.to_string(),
                    About::Order(reference) => reference.to_string(),
                };
                let name = format!("{about} {} #{}", offer.event.kind, offer.sequence);
                if let Some(check) = self.ships_again(&offer.event, about) {
                    self.violate(
                        check,
                        format!("{name} has another id than the one that the shop shipped on"),
                    );
                }
                for (check, how) in self.take(offer) {
                    self.violate(check, format!("{name} {how}"));
                }
            }
        }
        (takes, answer)
    }

    /// The shop's answer, unless it comes too late, and whether the shop has acted on the event.
    fn shop_reacts(&mut self) -> (Option<Response>, bool) {
        let fault = self.chance("shop fault", |faults| faults.shop).then(|| self.random.u8(..4));
        let mood =
            if self.sabotage == Some(Sabotage::BlindToPages) { Mood::BehindCaptcha } else { self.mood };
        let (status, body) = match (&self.shop_answer, mood, fault) {
            (Some(answer), ..) => return (Some(answer.clone()), comes_from_the_handler(answer)),
            (None, Mood::Hanging, _) => return (None, false),
            (None, Mood::Refusing(status), _) => (status, ""),
            (None, Mood::BehindCaptcha, _) | (None, Mood::Well, Some(0)) => (202, CAPTCHA),
            (None, Mood::Well, Some(1)) => (200, PHP_ERROR),
            (None, Mood::Well, Some(2)) => (500, ""),
            (None, Mood::Well, Some(_)) => return (None, true),
            (None, Mood::Well, None) => (200, ""),
        };
        let answer = Response { status, retry_after: None, body: body.into() };
        let is_taken = comes_from_the_handler(&answer);
        (Some(answer), is_taken)
    }

    fn is_signed(&self, request: &Request, now: Timestamp) -> bool {
        let headers: HeaderMap = request
            .headers
            .iter()
            .filter(|_| self.sabotage != Some(Sabotage::Unsigned))
            .filter_map(|(name, value)| name.parse().ok().zip(value.parse().ok()))
            .collect();
        let body = request.body.as_deref().unwrap_or_default();
        // Sika has no secret while delivery is off, but an event can still be on its way.
        let secrets = [self.settings.destination_secrets.clone(), Secret::list(SHOP_SECRET)].concat();
        Scheme::standard_webhooks().verify(&secrets, &headers, body, now).is_ok()
    }

    /// The check that `event` breaks if a shop that only skips repeated ids would ship on it a second time.
    fn ships_again(&mut self, event: &Received, about: String) -> Option<Check> {
        let check = match event.kind.as_str() {
            "order.paid" => Check::OrderPaidOnce,
            "payment.approved" => Check::ApprovedOnce,
            _ => return None,
        };
        let first_id = self.shipped_on.entry((event.kind.clone(), about)).or_insert_with(|| event.id.clone());
        (*first_id != event.id).then_some(check)
    }

    /// Notes an event, and gives what is wrong with it.
    fn take(&mut self, offer: Offer) -> Vec<(Check, &'static str)> {
        let (received, outbox) = match &offer.about {
            About::Payment(key) => (self.shop.get(key), self.record(key).map(|record| &record.outbox)),
            About::Order(order) => {
                (self.shop_orders.get(order), self.orders.items.get(order).map(|stored| &stored.value.outbox))
            }
        };
        let received = received.map_or(&[][..], Vec::as_slice);
        let stored = outbox.map_or(&[][..], |outbox| &outbox.events);
        let (event, now) = (&offer.event, offer.event.attempts[0]);
        let was_accepted = stored
            .iter()
            .any(|stored| stored.id == event.id && matches!(stored.delivery, Delivery::Accepted(_)));
        let has_clock_jumped = self.clock_set_at.is_some_and(|at| now.since(at) < LONGEST_LEASE);
        let is_overlapping = !has_clock_jumped && received.iter().any(|earlier| earlier.open_until > now);
        let mut checks = vec![
            (is_overlapping, Check::OneAtATime, "came while another was under way"),
            (
                was_accepted && !has_clock_jumped,
                Check::AcceptedOnce,
                "came again after its acceptance was recorded",
            ),
        ];
        let repeated = received.iter().position(|earlier| earlier.id == event.id);
        if let Some(place) = repeated {
            let is_late = place + 1 != received.len() && !self.allows_redelivery;
            checks.push((
                received[place].body != event.body,
                Check::SameBody,
                "came again with another body",
            ));
            checks.push((is_late, Check::InOrder, "came after a later one"));
        } else {
            // A released approval has the id of the one that was withheld.
            let earlier = stored
                .iter()
                .take_while(|stored| stored.id != event.id || stored.delivery == Delivery::Withheld);
            let withheld = earlier.filter(|stored| stored.delivery == Delivery::Withheld).count();
            let is_next = offer.sequence == received.len() + withheld + 1
                && received.last().is_none_or(|last| last.is_taken);
            checks.push((!is_next, Check::InOrder, "is not the next event"));
            if let About::Payment(key) = &offer.about {
                checks.extend(self.check_news(key, &offer, received));
            }
        }
        // An attempt that is repeated has the same body. Anything else is another event, whatever its id.
        let is_paid_again = |earlier: &Received| earlier.kind == event.kind && earlier.body != event.body;
        checks.push((
            event.kind == "order.paid" && received.iter().any(is_paid_again),
            Check::OrderPaidOnce,
            "is a second one",
        ));

        let received = match offer.about {
            About::Payment(key) => self.shop.entry(key).or_default(),
            About::Order(order) => self.shop_orders.entry(order).or_default(),
        };
        match repeated.map(|place| &mut received[place]) {
            Some(earlier) => {
                earlier.attempts.push(now);
                earlier.is_taken |= offer.event.is_taken;
                earlier.open_until = offer.event.open_until;
            }
            None => received.push(offer.event),
        }
        checks.into_iter().filter(|(is_broken, ..)| *is_broken).map(|(_, check, how)| (check, how)).collect()
    }

    /// Holds a new event against the earlier ones and against the provider's books.
    fn check_news(
        &self,
        key: &Key,
        offer: &Offer,
        received: &[Received],
    ) -> [(bool, Check, &'static str); 5] {
        let event = &offer.event;
        // A test that posts bodies of its own has no sale to compare them with.
        let account = self.accounts.get(&key.source);
        let sale = account.and_then(|account| account.sale_behind(key.transaction_id.as_str()));
        let is_approval = event.kind == "payment.approved";
        let is_second_approval = is_approval && received.iter().any(|earlier| earlier.kind == event.kind);
        let fixed = received.iter().find(|earlier| earlier.balance > Some(0) && earlier.reference.is_some());
        let is_assigned = self.assignments.get(key).map(Reference::as_str) == event.reference.as_deref();
        let typed = event.data()["typed_reference"].as_str().map(str::to_owned);
        // It can come under the provider's name for it, and get its attempt later: when a key is repeated after a
        // restore, or when the index that leads from a C2B account number has lagged.
        let can_be_joined_late = self.counts.contains_key("restore")
            || account.is_some_and(|account| account.format.has(Feature::OnlyPaid));
        let is_rejoined = |fixed: &Received| {
            can_be_joined_late
                && fixed.data()["attempt_id"].is_null()
                && !event.data()["attempt_id"].is_null()
                && sale.is_some_and(|sale| sale.reference == fixed.reference)
        };
        let is_explained = |fixed: &Received| is_assigned || fixed.reference == typed || is_rejoined(fixed);
        let has_new_reference =
            fixed.is_some_and(|fixed| fixed.reference != event.reference && !is_explained(fixed));
        // A corrected payment was never collected, so it may have no time.
        let settled_at = received.iter().find_map(|earlier| earlier.settled_at.as_ref());
        let has_new_time = settled_at.zip(event.settled_at.as_ref()).is_some_and(|(was, is)| was != is);
        let is_invented =
            !self.recorded.contains(key) && sale.is_some_and(|sale| event.balance > Some(sale.collected));
        [
            (is_second_approval, Check::ApprovedOnce, "is a second approval"),
            (has_new_reference, Check::FixedReference, "has another reference"),
            (has_new_time, Check::FixedSettledAt, "has another settled_at"),
            (is_approval && offer.names_stranger, Check::Payer, "names somebody who did not pay"),
            (is_invented, Check::NoInventedMoney, "credits what the provider never collected"),
        ]
    }
}
