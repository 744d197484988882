//! Takes webhooks from the providers to Sika, through the weather.

use std::{cell::Cell, time::Duration};

use fastrand::Rng;
use futures::future::join_all;
use sika_core::{SourceName, Timestamp, time::SECOND};
use sika_simulator::{Callback, Feature, Weather};

use super::restore::Restore;
use crate::Outside;

/// Sends the webhooks of one world.
#[derive(Clone)]
pub(super) struct Courier {
    pub outside: Outside,
    pub weather: Weather,
    /// How long after a webhook somebody may send it again by hand.
    pub resent_within: Duration,
    pub restore: Restore,
}

impl Courier {
    /// Sends any number of copies of `callback`. `on_arrival` gets the body of the first that Sika acknowledges.
    pub async fn send(
        &self,
        source: &SourceName,
        mut callback: Callback,
        mut random: Rng,
        on_arrival: impl Fn(&[u8]),
    ) {
        if let Some(sabotage) = self.outside.state().sabotage {
            sabotage.distort_webhook(&mut callback.body, self.outside.now());
        }
        let mut delays = self.weather.copies(&mut random);
        if random.u8(..100) == 0 {
            delays.push(self.resent_within * random.u32(..=1000) / 1000);
        }
        let has_arrived = Cell::new(false);
        let copies = delays.into_iter().map(async |delay| {
            self.outside.sleep(delay).await;
            let began = self.outside.now();
            if !self.post(source, &callback).await {
                return;
            }
            // It can wait in a queue for long, so the operator has every earlier webhook sent again after a restore.
            if self.restore.undoes(began, Timestamp::MAX) {
                self.restore.wait(&self.outside).await;
                while !self.post(source, &callback).await {}
            }
            if !has_arrived.replace(true) {
                on_arrival(&callback.body);
            }
        });
        join_all(copies).await;
        if !has_arrived.get() {
            self.outside.state().count("dropped webhook");
        }
    }

    /// Sends a webhook for as long as its provider would. True if Sika acknowledged it.
    async fn post(&self, source: &SourceName, callback: &Callback) -> bool {
        while self.outside.post(source.as_str(), callback) != 200 {
            if self.outside.state().accounts[source].format.has(Feature::SingleDelivery) {
                return false;
            }
            self.outside.sleep(SECOND * 10).await;
        }
        true
    }
}
