//! What has ever happened in a ledger. Some work is needless until it has, and most ledgers are spared that work.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sika_core::{
    Timestamp,
    ledger::Index,
    time::{MINUTE, SECOND, Window},
};

use super::{MAX_CONFLICTS, Store, all_sources};
use crate::{
    error::Error,
    ports::{Range, Slot},
};

/// How long a process trusts that something has not happened. Whoever notes a first waits for longer than that.
const NEVER_TRUSTED_FOR: Duration = SECOND;
const WAIT_AFTER_NOTING: Duration = Duration::from_millis(1200);
/// How long it trusts that something has. Only a restore undoes that.
const ONCE_TRUSTED_FOR: Duration = MINUTE;

/// Something that happens for a first time.
#[derive(Clone, Copy)]
pub(crate) enum First {
    /// The shop registers an order.
    Order,
    /// A person records a payment that Sika does not know, at a provider's source.
    Receipt,
}

/// When each first was.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Times {
    order: Option<Timestamp>,
    receipt: Option<Timestamp>,
    /// When a first was last added to times that a process may have read.
    changed_at: Timestamp,
}

impl Times {
    fn of(&mut self, first: First) -> &mut Option<Timestamp> {
        match first {
            First::Order => &mut self.order,
            First::Receipt => &mut self.receipt,
        }
    }
}

/// Reads and notes the firsts of a ledger.
#[derive(Clone, Copy)]
pub(crate) struct Firsts<'a> {
    store: &'a Store,
}

impl<'a> Firsts<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { store }
    }

    /// When `first` was, unless the call that brings it has yet to end.
    pub async fn time(self, first: First) -> Result<Option<Timestamp>, Error> {
        let recent = self.store.firsts.younger_than(NEVER_TRUSTED_FOR, self.store.now());
        let mut times = match recent.or(self.known_with(first)) {
            Some(times) => times,
            None => self.read(None).await?,
        };
        Ok(*times.of(first))
    }

    /// Notes that `first` was `at` this time, unless it is known, and ends when every process will go by that.
    pub async fn note(self, first: First, at: Timestamp) -> Result<(), Error> {
        let times = match self.known_with(first) {
            Some(times) => times,
            None => self.read(Some((first, at))).await?,
        };
        let wait = (times.changed_at + WAIT_AFTER_NOTING).since(self.store.now());
        if !wait.is_zero() && !times.changed_at.is_ahead_of(self.store.now()) {
            self.store.ports.clock.sleep(wait.min(WAIT_AFTER_NOTING)).await;
        }
        Ok(())
    }

    fn known_with(self, first: First) -> Option<Times> {
        let mut times = self.store.firsts.younger_than(ONCE_TRUSTED_FOR, self.store.now())?;
        times.of(first).is_some().then_some(times)
    }

    /// The stored times, once they include `new`.
    async fn read(self, new: Option<(First, Timestamp)>) -> Result<Times, Error> {
        for _ in 0..MAX_CONFLICTS {
            let began = self.store.now();
            let (mut times, version) = match self.store.read_slot(&all_sources(), Slot::Firsts).await? {
                Some(stored) => (stored.value, Some(stored.version)),
                None => (self.work_out().await?, None),
            };
            let lacking = new.filter(|(first, _)| times.of(*first).is_none());
            if let Some((first, at)) = lacking {
                *times.of(first) = Some(at);
                times.changed_at = version.map_or(Timestamp::MIN, |_| self.store.now());
            }
            let is_stored = version.is_some() && lacking.is_none();
            if is_stored
                || self.store.write_slot(&all_sources(), Slot::Firsts, &times, version).await?.is_some()
            {
                self.store.firsts.keep(times, began);
                return Ok(times);
            }
        }
        Err(Error::Contended(MAX_CONFLICTS))
    }

    /// The times of a ledger that has none stored. Format 2 had orders, and kept no such times.
    async fn work_out(self) -> Result<Times, Error> {
        let oldest = Range { limit: 1, ..Range::of(Index::Created.whole(), Window::ALWAYS) };
        let order = self.store.ports.orders.query(&oldest).await?.first().map(|entry| entry.at);
        Ok(Times { order, ..Times::default() })
    }
}
