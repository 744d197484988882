//! What the behaviour tests share: worlds, and short ways to act in them and to look at them.

mod attempts;
mod cases;
mod operator;
mod orders;
mod provider;
mod rows;

use std::collections::BTreeMap;

pub use attempts::{Attempts, Start, starts};
pub use cases::{for_each, orders_of, pairs};
pub use operator::{Operator, WAYS, Way};
pub use orders::{ShopOrders, reference};
pub use provider::{Provider, stripe_event};
pub use rows::{Row, row_of, rows};

pub use serde_json::{Value, json};
pub use sika_core::{
    Key,
    metric::Metric,
    time::{DAY, HOUR, MINUTE, SECOND},
};
use sika_core::{
    ledger::{PaymentRecord, Record},
    money::{Money, Unit},
    wire::Response,
};
pub use sika_providers::Source;
pub use sika_simulation::{Faults, Moment, Mood, Outside, World};
pub use sika_simulator::{Callback, Choice, Fault, Feature, Oddity, Quirk, Step, Style};
use sika_simulator::{Sale, default_currency, registration, sample_id};

/// The day on which every world begins, at 09:00.
pub const TODAY: &str = "2026-10-05";

/// The names of the sources that pass `is_wanted`.
pub fn sources_where(is_wanted: impl Fn(&Source) -> bool) -> Vec<&'static str> {
    let settings = sika_simulation::settings(|_, _| ());
    rows().iter().map(|row| row.source).filter(|name| is_wanted(settings.source(name).unwrap())).collect()
}

/// The sources whose providers list their payments.
pub fn listed() -> Vec<&'static str> {
    sources_where(Source::can_list)
}

pub fn world() -> World {
    world_with(|_, _| ())
}

pub fn world_with(change: impl FnOnce(&mut Value, &mut BTreeMap<String, String>)) -> World {
    World::new(1, sika_simulation::settings(change), Faults::default())
}

/// A world with only these sources, which keeps long stretches of ticks cheap.
pub fn world_of(names: &[&str]) -> World {
    World::new(1, settings_of(names), Faults::default())
}

pub fn settings_of(names: &[&str]) -> sika_settings::Settings {
    sika_simulation::settings(|file, _| {
        file["sources"].as_object_mut().unwrap().retain(|name, _| names.contains(&name.as_str()))
    })
}

/// A world with one source and no ticks, so that Sika learns only in the ways that the test chooses.
pub fn still_world(source: &str) -> World {
    let world = world_of(&[source]);
    world.stop_ticks();
    world
}

/// The same, with or without the source's API key.
pub fn still_world_with(source: &str, has_key: bool) -> World {
    let world = still_world(source);
    if !has_key {
        world.remove_keys();
    }
    world
}

/// Signed sources have no API keys here, so webhooks are all that Sika has.
pub fn world_without_keys() -> World {
    world_with(|_, secrets| {
        for name in ["RABBIT", "WAVE", "STRIPE", "PAYSTACK"] {
            secrets.remove(&format!("SIKA_{name}_API_KEY"));
        }
    })
}

pub fn key(source: &str, id: &str) -> Key {
    Key { source: source.parse().unwrap(), transaction_id: id.parse().unwrap() }
}

pub fn fixture(provider: &str, name: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/../fixtures/providers/{provider}/{name}.json",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

/// `text` with `from` replaced, which must be there.
pub fn edit(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "no {from} in {text}");
    text.replace(from, to)
}

pub trait Driver {
    fn sale(&self, source: &str, number: u64, amount: &str) -> Key;
    fn tell(&mut self, key: &Key, step: Step) -> Vec<Callback>;
    fn send(&mut self, source: &str, body: &str);
    fn script(&self, url_part: &str, status: u16, body: &str);
    fn call(&mut self, method: &str, path: &str, key: &str, body: &str) -> (u16, Value);
    fn register(&mut self, key: &Key, more: Value) -> (u16, Value);
    fn register_for(&mut self, key: &Key, minor: i64, reference: Option<&str>);
    fn redeliver(&mut self, key: &Key, accepted_too: bool);
    fn events(&self, key: &Key) -> Vec<String>;
    fn payment(&self, key: &Key) -> Value;
    fn concerns(&self, key: &Key) -> Vec<String>;
    fn counted(&self, metric: Metric) -> u64;
    fn calls(&self, name: &str) -> u64;
}

impl Driver for World {
    /// Opens a pending sale at the provider.
    fn sale(&self, source: &str, number: u64, amount: &str) -> Key {
        let mut state = self.state();
        let account = state.account(source);
        let id = sample_id(&account.source, number);
        let money = Money::parse(amount, default_currency(&account.source), Unit::Major).unwrap();
        account.open(Sale::new(id.clone(), Some(format!("order-{number}")), money, self.now()));
        key(source, &id)
    }

    /// Makes it happen, sends the webhooks and lets Sika deal with them.
    fn tell(&mut self, key: &Key, step: Step) -> Vec<Callback> {
        let callbacks = self.happen(key, step);
        callbacks.iter().for_each(|callback| assert_eq!(self.post(key.source.as_str(), callback), 200));
        self.run_for(SECOND * 3);
        callbacks
    }

    fn send(&mut self, source: &str, body: &str) {
        assert_eq!(self.post(source, &Callback::of(body.into())), 200);
        self.run_for(SECOND * 3);
    }

    fn script(&self, url_part: &str, status: u16, body: &str) {
        self.state()
            .scripts
            .push((url_part.into(), Response { status, retry_after: None, body: body.into() }));
    }

    fn call(&mut self, method: &str, path: &str, key: &str, body: &str) -> (u16, Value) {
        let (outside, request) = (Outside::clone(self), [method, path, key, body].map(str::to_owned));
        let (status, body) =
            self.run(async move { outside.api(&request[0], &request[1], &request[2], &request[3]).await });
        (status, serde_json::from_str(&body).unwrap())
    }

    fn register(&mut self, key: &Key, mut more: Value) -> (u16, Value) {
        (more["source"], more["transaction_id"]) = (json!(key.source), json!(key.transaction_id));
        self.call("POST", "/v1/transactions", "writer", &more.to_string())
    }

    /// Registers it with all that its provider needs.
    fn register_for(&mut self, key: &Key, minor: i64, reference: Option<&str>) {
        let source = self.state().account(key.source.as_str()).source.clone();
        let money = Money { minor, currency: default_currency(&source) };
        let mut body = registration(&source, key.transaction_id.as_str(), money);
        body["reference"] = json!(reference);
        let (status, answer) = self.register(key, body);
        assert!(status < 300, "{answer}");
    }

    fn redeliver(&mut self, key: &Key, accepted_too: bool) {
        let (engine, key) = (self.engine(), key.clone());
        self.run(
            async move { engine.deliveries().redeliver::<PaymentRecord>(&key, accepted_too).await.unwrap() },
        );
        self.run_for(SECOND * 3);
    }

    /// What the shop has accepted, as "type balance".
    fn events(&self, key: &Key) -> Vec<String> {
        let state = self.state();
        let taken = state.shop.get(key).into_iter().flatten().filter(|event| event.is_taken);
        taken.map(|event| format!("{} {}", &event.kind["payment.".len()..], json!(event.balance))).collect()
    }

    fn payment(&self, key: &Key) -> Value {
        json!(self.state().record(key).map(|record| record.payment()))
    }

    /// Its open concerns, as "kind: detail".
    fn concerns(&self, key: &Key) -> Vec<String> {
        let state = self.state();
        let open = state.record(key).into_iter().flat_map(|record| record.concerns());
        open.map(|concern| format!("{}: {}", concern.kind, concern.detail)).collect()
    }

    fn counted(&self, metric: Metric) -> u64 {
        self.state().metrics.get(&metric).map_or(0, |(count, _)| *count)
    }

    fn calls(&self, name: &str) -> u64 {
        self.state().counts.get(name).copied().unwrap_or(0)
    }
}

/// Asserts that `actual` has every field of `expected`.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(name), Some(value), "{name} of {actual}");
    }
}
