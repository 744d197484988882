//! Acting in a world, as providers, the shop and the operator do.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use http::HeaderMap;
use serde_json::Value;
use sika_core::{
    Key, Reference, SourceName, Timestamp,
    ledger::{Contradiction, Mover},
    message::Task,
    reply::{self, Reply},
    time::SECOND,
};
use sika_engine::{Engine, Error, ports::Queue};
use sika_settings::{Role, Saved, Settings};
use sika_simulator::{Callback, Step};

use crate::{Sabotage, State, lock, process::Process, timeline::Timeline};

/// A handle on the world, for whatever acts in it.
#[derive(Clone)]
pub struct Outside(Arc<(Timeline, Mutex<State>)>);

impl Outside {
    pub(crate) fn new(start: Timestamp, state: State) -> Self {
        Self(Arc::new((Timeline::new(start), Mutex::new(state))))
    }

    /// The world's state. Do not hold it across a wait.
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.1)
    }

    pub(crate) fn timeline(&self) -> &Timeline {
        &self.0.0
    }

    /// The true time.
    pub fn now(&self) -> Timestamp {
        self.timeline().now()
    }

    /// Waits.
    pub async fn sleep(&self, duration: Duration) {
        self.timeline().sleep(duration).await;
    }

    /// Waits until this time, unless it has passed.
    pub async fn sleep_until(&self, at: Timestamp) {
        self.sleep(at.since(self.now())).await;
    }

    /// Sets every function's clock ahead of the true time by this much, or with a negative number behind it.
    pub fn set_clock_error(&self, millis: i64) {
        let mut state = self.state();
        state.clock_error_millis = millis;
        state.clock_set_at = Some(self.now());
    }

    /// Makes every invocation that is under way die at its next step.
    pub fn kill_invocations(&self) {
        self.state().killings += 1;
    }

    /// A fresh engine, as the command line has.
    pub fn engine(&self) -> Engine {
        Process::start(self).engine()
    }

    /// Makes `step` happen at the provider, and gives the webhooks that it would send.
    pub fn happen(&self, key: &Key, step: Step) -> Vec<Callback> {
        let callbacks =
            self.state().account(key.source.as_str()).step(key.transaction_id.as_str(), step, self.now());
        callbacks.into_iter().filter(|callback| callback.is_real).collect()
    }

    /// Sends a webhook as its provider would, and gives the status of the answer.
    pub fn post(&self, source: &str, callback: &Callback) -> u16 {
        let (name, path, headers) = {
            let mut state = self.state();
            let source = &state.account(source).source;
            (source.name.clone(), callback.secret_path(source), callback.headers(source, self.now()))
        };
        self.ingest(&name, &path, &headers, &callback.body)
    }

    /// What ingest does: verify, queue, answer.
    pub fn ingest(&self, source: &SourceName, path: &str, headers: &[(String, String)], body: &[u8]) -> u16 {
        let headers: HeaderMap =
            headers.iter().filter_map(|(name, value)| name.parse().ok().zip(value.parse().ok())).collect();
        let mut state = self.state();
        state.count("webhook");
        let Ok(webhook) = state.settings.sources[source].verify(path, &headers, body, self.now()) else {
            return 401;
        };
        if state.chance("throttle", |faults| faults.throttle) {
            return 503;
        }
        let is_reply_lost = state.chance("lost reply", |faults| faults.lost_reply);
        drop(state);
        self.enqueue(Queue::Inbox, Task::Webhook(webhook).into(), Duration::ZERO);
        if is_reply_lost { 503 } else { 200 }
    }

    /// Calls the status API. A function that crashes gives 502.
    pub async fn api(&self, method: &str, path: &str, key: &str, body: &str) -> (u16, String) {
        let reopened =
            path.strip_prefix("/v1/orders/").and_then(|rest| rest.strip_suffix("/reopen")?.parse().ok());
        self.state().reopenings.extend::<Option<Reference>>(reopened);
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("authorization", format!("Bearer {key}"));
        let reply = self.serve(request.body(body.to_owned()).expect("a valid request")).await;
        (reply.status().as_u16(), reply.into_body())
    }

    /// Asks for the attempt that `idempotency_key` makes.
    pub async fn attempt(&self, idempotency_key: &str, body: &Value) -> Reply {
        let request = http::Request::post("/v1/attempts").header("authorization", "Bearer writer");
        let request = request.header("idempotency-key", idempotency_key).body(body.to_string());
        self.serve(request.expect("a valid request")).await
    }

    async fn serve(&self, request: http::Request<String>) -> Reply {
        let process = Process::start(self);
        // Boxed, since in a debug build every caller would hold several copies of it on the stack.
        let reply = process.unless_it_crashes(Box::pin(sika_api::serve(&process.engine(), &request))).await;
        reply.unwrap_or_else(crashed)
    }

    /// Calls the pay page, whose function has only its own share of the settings.
    pub async fn visit(&self, request: http::Request<String>) -> Reply {
        let process = Process::start(self);
        let text = process.engine().settings().to_parameter(Role::Checkout).expect("valid settings");
        let own = Saved::parse(&text).and_then(|saved| Settings::from_saved(saved, Role::Checkout));
        let engine = process.engine().with_settings(own.expect("valid settings").into());
        process
            .unless_it_crashes(Box::pin(sika_checkout::serve(&engine, &request)))
            .await
            .unwrap_or_else(crashed)
    }

    /// Posts to the API until it answers with no server error, and gives that answer's status.
    pub async fn post_to_api(&self, path: &str, body: &Value) -> u16 {
        self.post_with("writer", path, body).await
    }

    /// The same with an operator's key.
    pub async fn operate(&self, path: &str, body: &Value) -> u16 {
        self.post_with("operator", path, body).await
    }

    async fn post_with(&self, key: &str, path: &str, body: &Value) -> u16 {
        loop {
            let (status, _) = self.api("POST", path, key, &body.to_string()).await;
            if status < 500 {
                return status;
            }
            self.sleep(SECOND).await;
        }
    }

    /// What `sika assign` does, again and again until AWS lets it finish.
    pub async fn assign(&self, key: &Key, order: &Reference, mover: Mover) -> Result<(), Contradiction> {
        self.state().assignments.insert(key.clone(), order.clone());
        loop {
            match self.engine().orders().assign(key, order, mover).await {
                Ok(_) => return Ok(()),
                Err(Error::Contradiction(why)) => return Err(why),
                Err(_) => self.sleep(SECOND).await,
            }
        }
    }

    pub(crate) async fn tick(self) {
        loop {
            let (every, sabotage) = {
                let state = self.state();
                (state.tick_every, state.sabotage)
            };
            if sabotage != Some(Sabotage::Tick) {
                self.enqueue(Queue::Inbox, Task::Tick.into(), Duration::ZERO);
            }
            self.sleep(every).await;
        }
    }
}

fn crashed() -> Reply {
    reply::error(http::StatusCode::BAD_GATEWAY, "crashed", "the function died")
}
