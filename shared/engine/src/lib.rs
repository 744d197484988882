//! Starts, records, looks up and sweeps payments, counts orders, and delivers their events.
//!
//! Everything outside is reached through [`ports`]. There is no `spawn`, wall clock or hash-map order here, so a
//! seeded simulation runs this very code.

pub mod attempts;
pub mod checkout;
pub mod delivery;
mod error;
pub mod operator;
pub mod orders;
pub mod payments;
pub mod ports;
mod provider;
pub mod store;
pub mod upkeep;

use std::sync::Arc;

use sika_core::{
    Actor, Timestamp,
    ledger::{PaymentRecord, order::OrderRecord},
    message::{Hint, Message, Task},
};
use sika_settings::Settings;

use self::{
    attempts::Attempts,
    checkout::Checkout,
    delivery::Deliveries,
    operator::{Eraser, Leads, Reconciler, Recorder, Search, WebhookLog},
    orders::{Orders, Turns},
    payments::{Lookups, Registry, Sweeps, Webhooks},
    ports::Ports,
    provider::{Providers, SourceStates},
    store::Store,
    upkeep::{Review, Tick},
};

pub use error::Error;

/// Sika's jobs over one set of ports. Clones share what the process remembers, such as tokens and budgets.
#[derive(Clone)]
pub struct Engine {
    store: Store,
    sources: Arc<SourceStates>,
    counting: Arc<Turns>,
    /// Held while the stored records are reviewed.
    walking: Arc<futures::lock::Mutex<()>>,
}

impl Engine {
    /// An engine with nothing cached.
    pub fn new(ports: Ports, settings: Arc<Settings>) -> Self {
        let (sources, counting, walking) = Default::default();
        Self { store: Store::new(ports, settings), sources, counting, walking }
    }

    /// The same engine under refreshed settings.
    pub fn with_settings(&self, settings: Arc<Settings>) -> Self {
        Self { store: self.store.with_settings(settings), ..self.clone() }
    }

    /// The same engine, for `size` messages that are handled at once.
    pub fn for_batch(&self, size: usize) -> Self {
        Self { store: self.store.for_batch(size), ..self.clone() }
    }

    /// The same engine, which names `actor` in the history for whatever a person does through it.
    pub fn acting_as(&self, actor: Option<Actor>) -> Self {
        Self { store: self.store.acting_as(actor), ..self.clone() }
    }

    /// Does the work of one queue message. Doing it twice is harmless.
    pub async fn handle(&self, message: &Message) -> Result<(), Error> {
        let (webhooks, deliveries) = (Webhooks::new(self.providers()), self.deliveries());
        match &message.task {
            Task::Webhook(webhook) => webhooks.record(webhook).await,
            Task::Refusal(refusal) => webhooks.log_refusal(refusal).await,
            Task::Lookup(hint) => self.work_on_payment(hint).await,
            Task::Deliver(hint) => deliveries.deliver::<PaymentRecord>(&hint.key, hint.due).await,
            Task::CountOrder(hint) => self.orders().count_when_due(hint).await,
            Task::DeliverOrder(hint) => deliveries.deliver::<OrderRecord>(&hint.reference, hint.due).await,
            Task::FollowAttempt(hint) => Box::pin(self.attempts().follow_when_due(hint)).await,
            Task::Tick => self.tick().run().await,
        }
    }

    /// The order goes first, since a provider can be slow. Trouble with the order does not hold up the lookup.
    async fn work_on_payment(&self, hint: &Hint) -> Result<(), Error> {
        let Some(stored) = self.store.read_with_batch(&hint.key).await? else { return Ok(()) };
        if stored.value.owed_update().is_none() {
            return self.lookups().look_up_when_due(stored, hint).await;
        }
        match self.orders().update_for(stored.clone()).await {
            Ok(Some(stored)) => self.lookups().look_up_when_due(stored, hint).await,
            Ok(None) => Ok(()),
            Err(error) => self.lookups().look_up_when_due(stored, hint).await.and(Err(error)),
        }
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        self.store.settings()
    }

    /// The ports it works through.
    pub fn ports(&self) -> &Ports {
        self.store.ports()
    }

    /// The time, by its clock.
    pub fn now(&self) -> Timestamp {
        self.store.now()
    }

    /// The table and the queues.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// What the shop says of payments.
    pub fn registry(&self) -> Registry<'_> {
        Registry::new(self.providers())
    }

    /// Asking providers about payments.
    pub fn lookups(&self) -> Lookups<'_> {
        Lookups::new(self.providers())
    }

    /// Registering and counting orders.
    pub fn orders(&self) -> Orders<'_> {
        Orders::new(&self.store, self.lookups(), &self.counting)
    }

    /// Starting payments.
    pub fn attempts(&self) -> Attempts<'_> {
        Attempts::new(self.providers())
    }

    /// The pay page, if the settings have one.
    pub fn checkout(&self) -> Option<Checkout<'_>> {
        Checkout::new(&self.store, self.attempts())
    }

    /// Recording and voiding money on a person's word.
    pub fn recorder(&self) -> Recorder<'_> {
        Recorder::new(&self.store, self.orders())
    }

    /// Sending events.
    pub fn deliveries(&self) -> Deliveries<'_> {
        Deliveries::new(&self.store)
    }

    /// The work of each minute.
    pub fn tick(&self) -> Tick<'_> {
        Tick::new(&self.store, Sweeps::new(self.providers()), Review::new(&self.store, &self.walking))
    }

    /// Finding payments and orders.
    pub fn search(&self) -> Search<'_> {
        Search::new(&self.store)
    }

    /// What may belong together.
    pub fn leads(&self) -> Leads<'_> {
        Leads::new(&self.store)
    }

    /// Reading the webhook log.
    pub fn webhook_log(&self) -> WebhookLog<'_> {
        WebhookLog::new(&self.store)
    }

    /// Comparing with a provider's account.
    pub fn reconciler(&self) -> Reconciler<'_> {
        Reconciler::new(self.providers())
    }

    /// Erasing a payer.
    pub fn eraser(&self) -> Eraser<'_> {
        Eraser::new(&self.store)
    }

    fn providers(&self) -> Providers<'_> {
        Providers::new(&self.store, &self.sources)
    }
}
