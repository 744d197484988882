//! The operator's side of a test: settings, commands and books.

use std::time::Duration;

use sika_core::time::Window;
use sika_engine::operator::{
    books::{BookedMovement, Movements},
    reconcile::{Difference, Observer},
};
use sika_simulation::Sabotage;

use super::*;

/// How Sika comes to know of something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Webhook,
    Sweep,
    Refresh,
    Reconcile,
}

pub const WAYS: [Way; 4] = [Way::Webhook, Way::Sweep, Way::Refresh, Way::Reconcile];

pub trait Operator {
    /// Deploys the world's first settings with `change`. Sources keep their default starts.
    fn deploy(&self, change: impl FnOnce(&mut Value, &mut BTreeMap<String, String>));
    /// Gives each source this moment as its default start.
    fn go_live(&self);
    fn remove_keys(&self);
    fn stop_ticks(&self);
    /// Lets `duration` pass with a tick `every` so often, and then stops the ticks.
    fn tick_for(&mut self, duration: Duration, every: Duration);
    /// Lets two ticks run, with the work that they find.
    fn sweep(&mut self);
    /// Lets time pass, with no ticks, until this moment.
    fn wait_until(&mut self, time: &str);
    /// Makes `step` happen, and lets Sika learn of it in only this way.
    fn learn(&mut self, key: &Key, step: Step, way: Way);
    fn refresh(&mut self, key: &Key);
    fn release(&mut self, key: &Key);
    fn dismiss(&mut self, key: &Key, note: &str);
    fn record_refund(&mut self, key: &Key, id: &str, minor: i64) -> (u16, Value);
    /// Calls the API with an operator's key, and lets what follows happen.
    fn act_on(&mut self, key: &Key, action: &str, body: Value) -> (u16, Value);
    fn act_on_order(&mut self, reference: &str, action: &str, body: Value) -> (u16, Value);
    /// The differences, as "kind id", or the error that ended the run.
    fn reconcile(&mut self, source: &str, day: &str, apply: bool) -> Vec<String>;
    /// What an export shows for the payment, as "day sum".
    fn books(&mut self, key: &Key) -> Vec<String>;
    fn concern_kinds(&self, key: &Key) -> Vec<String>;
    /// How many approvals the shop has had, of any payment.
    fn approvals(&self) -> usize;
}

struct Lines(Vec<String>);

impl Observer for Lines {
    fn compared(&mut self, difference: Option<Difference>) {
        let Some(difference) = difference else { return };
        let id = difference.transaction_id.map_or("-".into(), |id| id.to_string());
        self.0.push(format!("{} {id}", difference.kind));
    }
}

fn operate(world: &mut World, path: &str, body: &Value) -> (u16, Value) {
    let answer = world.call("POST", path, "operator", &body.to_string());
    world.run_for(SECOND * 3);
    answer
}

impl Operator for World {
    fn deploy(&self, change: impl FnOnce(&mut Value, &mut BTreeMap<String, String>)) {
        let mut state = self.state();
        let mut settings = sika_simulation::settings(|file, secrets| {
            let has_account = |name: &str| state.accounts.keys().any(|known| known.as_str() == name);
            file["sources"].as_object_mut().unwrap().retain(|name, _| has_account(name));
            change(file, secrets);
        });
        settings.history = state.settings.history.clone();
        state.settings = settings.into();
    }

    fn go_live(&self) {
        self.deploy(|_, _| ());
        let mut state = self.state();
        let settings = sika_settings::Settings::clone(&state.settings);
        state.settings = settings.with_history(Default::default(), self.now()).unwrap().into();
    }

    fn remove_keys(&self) {
        self.deploy(|_, secrets| secrets.retain(|name, _| !name.ends_with("_API_KEY")));
    }

    fn stop_ticks(&self) {
        self.state().sabotage = Some(Sabotage::Tick);
    }

    fn tick_for(&mut self, duration: Duration, every: Duration) {
        self.state().sabotage = None;
        self.state().tick_every = every;
        self.run_for(duration);
        self.stop_ticks();
        self.state().tick_every = MINUTE;
        self.run_for(every);
    }

    fn sweep(&mut self) {
        self.tick_for(MINUTE * 2, MINUTE);
    }

    fn wait_until(&mut self, time: &str) {
        self.stop_ticks();
        self.run_for(time.parse::<sika_core::Timestamp>().unwrap().since(self.now()));
    }

    fn learn(&mut self, key: &Key, step: Step, way: Way) {
        let callbacks = self.happen(key, step);
        match way {
            Way::Webhook => self.post_all(key.source.as_str(), &callbacks),
            Way::Sweep => self.sweep(),
            Way::Refresh => self.refresh(key),
            Way::Reconcile => drop(self.reconcile(key.source.as_str(), &self.now().date(), true)),
        }
    }

    fn refresh(&mut self, key: &Key) {
        let (engine, key) = (self.engine(), key.clone());
        self.run(async move { engine.lookups().refresh(&key).await.unwrap() });
        self.run_for(SECOND * 3);
    }

    fn release(&mut self, key: &Key) {
        let (engine, key) = (self.engine(), key.clone());
        self.run(async move { engine.registry().release(&key).await.unwrap() });
        self.run_for(SECOND * 3);
    }

    fn dismiss(&mut self, key: &Key, note: &str) {
        let (engine, key, note) = (self.engine(), key.clone(), note.to_owned());
        self.run(async move { engine.registry().dismiss(&key, Some(note)).await.unwrap() });
    }

    fn record_refund(&mut self, key: &Key, id: &str, minor: i64) -> (u16, Value) {
        let body = json!({ "source": key.source, "transaction_id": key.transaction_id, "refund_id": id, "amount_minor": minor });
        let answer = self.call("POST", "/v1/refunds", "writer", &body.to_string());
        self.run_for(SECOND * 3);
        answer
    }

    fn act_on(&mut self, key: &Key, action: &str, mut body: Value) -> (u16, Value) {
        body["source"] = json!(key.source);
        operate(self, &format!("/v1/transactions/{}/{action}", key.transaction_id), &body)
    }

    fn act_on_order(&mut self, reference: &str, action: &str, body: Value) -> (u16, Value) {
        operate(self, &format!("/v1/orders/{reference}/{action}"), &body)
    }

    fn reconcile(&mut self, source: &str, day: &str, apply: bool) -> Vec<String> {
        let source = self.state().settings.source(source).unwrap().clone();
        let (engine, day) = (self.engine(), Window::day_of(day.parse().unwrap()));
        let lines = self.run(async move {
            let mut lines = Lines(Vec::new());
            if let Err(error) = engine.reconciler().compare(&source, day, apply, &mut lines).await {
                lines.0.push(format!("error: {error}"));
            }
            lines.0
        });
        self.run_for(SECOND * 3);
        lines
    }

    fn books(&mut self, key: &Key) -> Vec<String> {
        let (engine, key) = (self.engine(), key.clone());
        let window = Window::between(None, Some(self.now() + DAY));
        self.run(async move {
            let (mut movements, mut days) =
                (Movements::new(engine.store(), window), BTreeMap::<String, i64>::new());
            while movements
                .next(|BookedMovement { record, movement }| {
                    if record.key == key {
                        *days.entry(movement.at.date()).or_default() += movement.money.minor;
                    }
                })
                .await
                .unwrap()
            {}
            days.into_iter().map(|(day, sum)| format!("{day} {sum}")).collect()
        })
    }

    fn concern_kinds(&self, key: &Key) -> Vec<String> {
        let mut kinds: Vec<String> =
            self.concerns(key).iter().map(|concern| concern.split(':').next().unwrap().to_owned()).collect();
        kinds.dedup();
        kinds
    }

    fn approvals(&self) -> usize {
        self.state().shop.values().flatten().filter(|event| event.kind == "payment.approved").count()
    }
}
