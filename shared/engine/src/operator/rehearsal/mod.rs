//! Running an operation without its effects, to show a person what it would do.

mod stage;

use std::sync::Arc;

use sika_core::ledger::{PaymentRecord, order::OrderRecord};
use tracing::{instrument::WithSubscriber, subscriber::NoSubscriber};

use self::stage::Stage;
use crate::{Engine, ports::Ports};

/// A record as it is, if it is there, and as it would be.
#[derive(Clone, Debug)]
pub struct Changed<T> {
    /// As it is.
    pub before: Option<T>,
    /// As it would be.
    pub after: T,
}

/// What an operation would do.
pub struct Rehearsed<T> {
    /// What it would give.
    pub result: T,
    /// The payments that it would write.
    pub payments: Vec<Changed<PaymentRecord>>,
    /// The orders that it would write.
    pub orders: Vec<Changed<OrderRecord>>,
}

/// Runs `operation` on the real records, and keeps every write, message and log line from leaving this process.
/// So the rules that it shows are the very ones that will apply.
pub async fn rehearse<F: Future>(
    engine: &Engine,
    operation: impl FnOnce(Engine) -> F,
) -> Rehearsed<F::Output> {
    let stage = Arc::new(Stage::over(engine.ports().clone()));
    let ports = Ports {
        table: stage.clone(),
        orders: stage.clone(),
        attempts: stage.clone(),
        log: stage.clone(),
        queues: stage.clone(),
        http: stage.clone(),
        shop: Arc::new(crate::delivery::WebShop { http: stage.clone(), clock: stage.clone() }),
        messenger: stage.clone(),
        clock: stage.clone(),
        metrics: stage.clone(),
        address: String::new(),
    };
    let engine = Engine::new(ports, Arc::new(engine.settings().clone()));
    let result = operation(engine).with_subscriber(NoSubscriber::default()).await;
    Rehearsed { result, payments: stage.payments.changes(), orders: stage.orders.changes() }
}
