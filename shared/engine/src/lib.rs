//! Records, looks up and sweeps payments, counts orders, and delivers their events.
//!
//! Everything outside is reached through [`ports`]. There is no `spawn`, wall clock or hash-map order here, so a
//! seeded simulation runs this very code.

pub mod delivery;
mod error;
pub mod operator;
pub mod orders;
pub mod payments;
pub mod ports;
mod provider;
pub mod store;
pub mod upkeep;

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use sika_core::{
    Timestamp,
    ledger::{PaymentRecord, order::OrderRecord},
    message::{Hint, Message, Task},
};
use sika_settings::Settings;

use self::{
    orders::Turns,
    ports::Ports,
    provider::SourceStates,
    store::{Batch, LatestErasure},
};

pub use error::Error;

/// Sika's logic over one set of ports. Clones share cached tokens and budgets.
#[derive(Clone)]
pub struct Engine {
    ports: Ports,
    settings: Arc<Settings>,
    sources: Arc<SourceStates>,
    /// The overdue work that replays have made this process hint at lately.
    hinted: Arc<Mutex<VecDeque<Task>>>,
    counting: Arc<Turns>,
    latest_erasure: Arc<LatestErasure>,
    /// Held while the stored payments are reviewed.
    walking: Arc<futures::lock::Mutex<()>>,
    /// Why the first few records that could not be read were left out.
    unreadable: Arc<Mutex<Vec<String>>>,
    /// What the messages in hand can do in one call, if there are several.
    batch: Option<Arc<Batch>>,
}

impl Engine {
    /// An engine with nothing cached.
    pub fn new(ports: Ports, settings: Arc<Settings>) -> Self {
        Self {
            ports,
            settings,
            sources: Arc::default(),
            hinted: Arc::default(),
            counting: Arc::default(),
            latest_erasure: Arc::default(),
            walking: Arc::default(),
            unreadable: Arc::default(),
            batch: None,
        }
    }

    /// The same engine under refreshed settings.
    pub fn with_settings(&self, settings: Arc<Settings>) -> Self {
        Self { settings, ..self.clone() }
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The ports it works through.
    pub fn ports(&self) -> &Ports {
        &self.ports
    }

    /// The time, by its clock.
    pub fn now(&self) -> Timestamp {
        self.ports.clock.now()
    }

    /// Does the work of one queue message. Doing it twice is harmless.
    pub async fn handle(&self, message: &Message) -> Result<(), Error> {
        match &message.task {
            Task::Webhook(webhook) => self.record_webhook(webhook).await,
            Task::Refusal(refusal) => self.log_refusal(refusal).await,
            Task::Lookup(hint) => self.work_on_payment(hint).await,
            Task::Deliver(hint) => self.deliver::<PaymentRecord>(&hint.key, hint.due).await,
            Task::CountOrder(hint) => self.count_order_when_due(hint).await,
            Task::DeliverOrder(hint) => self.deliver::<OrderRecord>(&hint.reference, hint.due).await,
            Task::Tick => self.tick().await,
        }
    }

    /// The order goes first, since a provider can be slow. Trouble with the order does not hold up the lookup.
    async fn work_on_payment(&self, hint: &Hint) -> Result<(), Error> {
        let Some(stored) = self.read_with_batch(&hint.key).await? else { return Ok(()) };
        if stored.value.owed_update().is_none() {
            return self.look_up_when_due(stored, hint).await;
        }
        match self.update_orders(stored.clone()).await {
            Ok(Some(stored)) => self.look_up_when_due(stored, hint).await,
            Ok(None) => Ok(()),
            Err(error) => self.look_up_when_due(stored, hint).await.and(Err(error)),
        }
    }
}
