//! The table and the queues, as every other job uses them. No record changes but through here.

mod erased;
mod firsts;
mod gather;
mod hints;
mod kind;
mod owing;
mod pages;
mod policy;
mod read;
mod recent;
mod slots;
mod write;
mod write_attempt;
mod write_order;

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::Duration,
};

use sika_core::{Actor, SourceName, Timestamp, message::Task, metric::Metric, pay_link::PayLinks, time::DAY};
use sika_providers::Source;
use sika_settings::Settings;

use self::{erased::LatestErasure, firsts::Times, gather::Batch, recent::Recent};
use crate::{error::Error, ports::Ports};

pub(crate) use erased::{Marks, WAIT_AFTER_MARKING};
pub(crate) use firsts::{First, Firsts};
pub(crate) use kind::log_about;
pub use kind::{RecordKind, StoredKind};
pub use pages::Pages;
pub(crate) use slots::all_sources;
pub use write::{Added, Written};
pub(crate) use write::{MAX_CONFLICTS, Tried};

/// The ports and the settings, and what a process remembers of the table. Clones share that memory.
#[derive(Clone)]
pub struct Store {
    ports: Ports,
    settings: Arc<Settings>,
    /// The overdue work that replays have made this process hint at lately.
    hinted: Arc<Mutex<VecDeque<Task>>>,
    latest_erasure: Arc<LatestErasure>,
    firsts: Arc<Recent<Times>>,
    /// Why the first few records that could not be read were left out.
    unreadable: Arc<Mutex<Vec<String>>>,
    /// What the messages in hand can do in one call, if there are several.
    batch: Option<Arc<Batch>>,
    /// Whom the history names for what is done through it.
    actor: Option<Actor>,
}

impl Store {
    pub(crate) fn new(ports: Ports, settings: Arc<Settings>) -> Self {
        let (hinted, latest_erasure, firsts, unreadable) = Default::default();
        Self { ports, settings, hinted, latest_erasure, firsts, unreadable, batch: None, actor: None }
    }

    pub(crate) fn with_settings(&self, settings: Arc<Settings>) -> Self {
        Self { settings, ..self.clone() }
    }

    pub(crate) fn acting_as(&self, actor: Option<Actor>) -> Self {
        Self { actor, ..self.clone() }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn source(&self, name: &SourceName) -> Result<&Source, Error> {
        self.settings.sources.get(name).ok_or_else(|| Error::UnknownSource(name.to_string()))
    }

    pub(crate) fn ports(&self) -> &Ports {
        &self.ports
    }

    /// Where providers and payers reach Sika.
    pub(crate) fn origin(&self) -> &str {
        self.settings.config.origin(&self.ports.address)
    }

    /// The addresses of the pay pages, if the settings have any.
    pub fn pay_links(&self) -> Option<PayLinks> {
        let key = self.settings.link_key().filter(|_| !self.origin().is_empty())?;
        Some(PayLinks::new(self.origin(), key))
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.ports.clock.now()
    }

    pub(crate) fn count(&self, metric: Metric) {
        self.ports.metrics.count(metric);
    }

    pub(crate) fn log_kept_for(&self) -> Duration {
        DAY * self.settings.config.webhook_log_days
    }
}
