//! The demo's shop. It is slow, and ships each reference once. It counts every event, so a repeat would still show.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use serde::Deserialize;
use sika_core::{Secret, order::Order, payment::Payment, signature::Scheme};

pub const HANDLER_TAKES: Duration = Duration::from_secs(6);

/// What the shop has received.
#[derive(Default)]
pub struct Books {
    /// Deliveries by event type.
    pub events: BTreeMap<String, usize>,
    /// The body of each delivery, a line for each.
    pub bodies: Vec<u8>,
    /// The references that have shipped.
    pub shipped: BTreeSet<String>,
    /// The references for which `order.paid` came again, and would have shipped twice at a less careful shop.
    pub announced_again: BTreeSet<String>,
    /// Each order as its latest event showed it.
    pub orders: BTreeMap<String, Order>,
    /// Each payment as its latest event showed it.
    pub payments: BTreeMap<String, Payment>,
    pub badly_signed: usize,
}

#[derive(Clone)]
pub struct Shop {
    books: Arc<Mutex<Books>>,
    secrets: Vec<Secret>,
}

#[derive(Deserialize)]
struct Event {
    r#type: String,
    data: Data,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Data {
    Order(Box<Order>),
    Payment(Box<Payment>),
}

impl Shop {
    pub fn new(secrets: Vec<Secret>) -> Self {
        Self { books: Arc::default(), secrets }
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn router(&self) -> Router {
        Router::new().route("/", post(receive)).with_state(self.clone())
    }
}

async fn receive(State(shop): State<Shop>, headers: HeaderMap, body: Bytes) -> StatusCode {
    if Scheme::standard_webhooks().verify(&shop.secrets, &headers, &body, sika_aws::now()).is_err() {
        shop.books().badly_signed += 1;
        return StatusCode::UNAUTHORIZED;
    }
    let Ok(Event { r#type, data }) = serde_json::from_slice(&body) else { return StatusCode::BAD_REQUEST };
    tokio::time::sleep(HANDLER_TAKES).await;

    let mut books = shop.books();
    match data {
        Data::Order(order) => {
            if r#type == "order.paid" && !books.shipped.insert(order.reference.to_string()) {
                books.announced_again.insert(order.reference.to_string());
            }
            books.orders.insert(order.reference.to_string(), *order);
        }
        Data::Payment(payment) => _ = books.payments.insert(payment.transaction_id.to_string(), *payment),
    }
    books.bodies.extend(body.iter().chain(b"\n"));
    *books.events.entry(r#type).or_default() += 1;
    StatusCode::OK
}
