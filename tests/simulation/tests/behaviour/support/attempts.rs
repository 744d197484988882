//! Starting payments in a test.

use sika_core::money::{Money, Unit};

use super::*;

/// One way in which Sika starts a payment, from its provider's `row.toml`.
#[derive(Clone)]
pub struct Start {
    pub source: &'static str,
    pub action: &'static str,
    pub phone: Option<&'static str>,
    /// The amounts of orders, each with what the payer is then asked for. The first is the usual one.
    pub amounts: Vec<(Money, Money)>,
}

impl std::fmt::Debug for Start {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.source, self.action)
    }
}

/// Every way, at every provider.
pub fn starts() -> Vec<Start> {
    rows().iter().flat_map(|row| row.starts.clone()).collect()
}

impl Start {
    pub(super) fn read(source: &'static str, way: &'static Value) -> Self {
        let money = |text: &Value| {
            let (currency, amount) = text.as_str().unwrap().split_once(' ').unwrap();
            Money::parse(amount, currency.parse().unwrap(), Unit::Major).unwrap()
        };
        Self {
            source,
            action: way["action"].as_str().unwrap(),
            phone: way["phone"].as_str(),
            amounts: way["amounts"]
                .as_array()
                .unwrap()
                .iter()
                .map(|pair| (money(&pair[0]), money(&pair[1])))
                .collect(),
        }
    }

    /// The first way at `source`.
    pub fn at(source: &str) -> Self {
        row_of(source).starts[0].clone()
    }

    /// The usual amount, in minor units.
    pub fn minor(&self) -> i64 {
        self.amounts[0].1.minor
    }

    /// A world with only its source, and the order "a" for its usual amount.
    pub fn world(&self) -> World {
        let mut world = world_of(&[self.source]);
        world.owe("a", self.amounts[0].0);
        world
    }

    /// A request for the order `reference`, with all that any provider wants.
    pub fn body(&self, reference: &str) -> Value {
        json!({
            "reference": reference,
            "source": self.source,
            "phone": self.phone,
            "email": "ama@example.com",
            "return_url": "https://shop.example/thanks",
        })
    }
}

pub trait Attempts {
    /// Registers an order for `money`.
    fn owe(&mut self, reference: &str, money: Money);
    fn start(&mut self, key: &str, body: &Value) -> (u16, Value);
    /// Makes a new attempt at the order "a", and gives it.
    fn started(&mut self, key: &str, way: &Start) -> Value;
    /// What a status call gives for `attempt`.
    fn asked(&mut self, attempt: &Value) -> Value;
    /// How `attempt` is listed. Unlike a status call, that makes Sika do nothing.
    fn listed(&mut self, attempt: &Value) -> Value;
    /// The prompts and pages in the provider's own books.
    fn starts_at(&self, source: &str) -> Vec<sika_simulator::Start>;
    /// The payer answers `attempt`. Its webhooks are not sent.
    fn choose(&self, attempt: &Value, choice: Choice) -> Vec<Callback>;
    /// The same, with the webhooks, and Sika deals with them.
    fn answer_with(&mut self, attempt: &Value, choice: Choice);
    /// The next call to `source` that is not for a token meets `fault`.
    fn fail_next_start(&mut self, way: &Start, fault: Fault);
}

impl Attempts for World {
    fn owe(&mut self, reference: &str, money: Money) {
        let (status, order) = self.post_order(
            json!({ "reference": reference, "amount_minor": money.minor, "currency": money.currency }),
        );
        assert_eq!(status, 201, "{order}");
    }

    fn start(&mut self, key: &str, body: &Value) -> (u16, Value) {
        let (outside, key, body) = (Outside::clone(self), key.to_owned(), body.clone());
        let reply = self.run(async move { outside.attempt(&key, &body).await });
        (reply.status().as_u16(), serde_json::from_str(reply.body()).unwrap())
    }

    fn started(&mut self, key: &str, way: &Start) -> Value {
        let (status, attempt) = self.start(key, &way.body("a"));
        assert_eq!(status, 201, "{attempt}");
        attempt
    }

    fn asked(&mut self, attempt: &Value) -> Value {
        let (status, attempt) =
            self.call("GET", &format!("/v1/attempts/{}", attempt["id"].as_str().unwrap()), "reader", "");
        assert_eq!(status, 200, "{attempt}");
        attempt
    }

    fn listed(&mut self, attempt: &Value) -> Value {
        let reference = attempt["reference"].as_str().unwrap().bytes().map(|byte| format!("%{byte:02X}"));
        let (_, page) = self.call(
            "GET",
            &format!("/v1/attempts?reference={}", String::from_iter(reference)),
            "reader",
            "",
        );
        page["items"].as_array().unwrap().iter().find(|item| item["id"] == attempt["id"]).unwrap().clone()
    }

    fn starts_at(&self, source: &str) -> Vec<sika_simulator::Start> {
        self.state().account(source).starts().to_vec()
    }

    fn choose(&self, attempt: &Value, choice: Choice) -> Vec<Callback> {
        let source = attempt["source"].as_str().unwrap();
        // Only the page that was handed out can be paid.
        let is_it = |start: &sika_simulator::Start| {
            start.page.as_ref().map(|page| page.as_str()) == attempt["action"]["url"].as_str()
        };
        let place = self.starts_at(source).iter().rposition(is_it).unwrap();
        self.state().account(source).choose(place, choice, self.now())
    }

    fn answer_with(&mut self, attempt: &Value, choice: Choice) {
        let callbacks = self.choose(attempt, choice);
        self.post_all(attempt["source"].as_str().unwrap(), &callbacks);
        self.run_for(SECOND * 5);
    }

    fn fail_next_start(&mut self, way: &Start, fault: Fault) {
        // An attempt at another order fetches the token. It is refused, so it starts nothing.
        self.owe("warm-up", way.amounts[0].0);
        self.state().account(way.source).next_refusal = Some(sika_simulator::Refusal::Amount);
        let mut body = way.body("warm-up");
        body["network"] = "mtn".into();
        self.start("warm-up", &body);
        self.run_for(SECOND * 15);
        self.state().account(way.source).next_faults.push_back(fault);
    }
}
