//! Records, looks up and sweeps payments, counts orders, and delivers their events.
//!
//! Everything outside is reached through [`ports`]. There is no `spawn`, wall clock or hash-map order here, so a
//! seeded simulation runs this very code.

pub mod attention;
pub mod books;
mod budget;
mod call;
pub mod census;
mod deliver;
pub mod forget;
mod from_shop;
mod gather;
mod handled;
mod hints;
mod intake;
mod look_up;
pub mod orders;
mod pager;
pub mod pages;
mod policy;
pub mod ports;
pub mod reconcile;
pub mod refusals;
pub mod retry;
mod review;
pub mod search;
pub mod shop;
mod sweep;
mod tick;
mod token;
pub mod typed_search;
pub mod web_shop;
mod webhook;
pub mod webhook_log;
mod write;

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use sika_core::{
    Timestamp,
    ledger::{Contradiction, PaymentRecord, order::OrderRecord},
    message::{Hint, Message, Task},
};
use sika_providers::CallError;
use sika_settings::Settings;

use ports::{PortError, Ports};

pub use from_shop::Added;
pub use handled::RecordKind;

/// Why work could not be done. A queue message that meets one is tried again later.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The table or a queue failed.
    #[error(transparent)]
    Port(#[from] PortError),
    /// A provider gave no answer to a call that somebody is waiting on.
    #[error(transparent)]
    Provider(#[from] CallError),
    /// What the shop sent contradicts what is recorded.
    #[error(transparent)]
    Contradiction(#[from] Contradiction),
    /// Other writers kept winning.
    #[error("gave up after {0} conflicting writes")]
    Contended(u32),
    /// The settings have no such source, perhaps only until they are refreshed.
    #[error("the settings have no source named {0}")]
    UnknownSource(String),
}

/// Sika's logic over one set of ports. Clones share cached tokens and budgets.
#[derive(Clone)]
pub struct Engine {
    ports: Ports,
    settings: Arc<Settings>,
    sources: Arc<call::SourceStates>,
    /// The overdue work that replays have made this process hint at lately.
    hinted: Arc<Mutex<VecDeque<Task>>>,
    counting: Arc<orders::Turns>,
    latest_erasure: Arc<forget::LatestErasure>,
    /// Held while the stored payments are reviewed.
    walking: Arc<futures::lock::Mutex<()>>,
    /// Why the first few records that could not be read were left out.
    unreadable: Arc<Mutex<Vec<String>>>,
    /// What the messages in hand can do in one call, if there are several.
    batch: Option<Arc<gather::Batch>>,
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
