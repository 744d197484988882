//! The provider's side of a test. Amounts are in minor units.

use std::time::Duration;

use sika_core::money::Money;
use sika_simulator::{Sale, default_currency};

use super::*;

pub trait Provider {
    /// Opens a sale, whose reference is `order-N` for the source's Nth.
    fn open(&self, source: &str, minor: i64) -> Key {
        self.open_with(source, minor, |_| ())
    }

    fn open_with(&self, source: &str, minor: i64, change: impl FnOnce(&mut Sale)) -> Key;
    /// A sale that was paid `ago`, and of which Sika has heard nothing, with its webhooks.
    fn old_sale(&self, source: &str, minor: i64, ago: Duration) -> (Key, Vec<Callback>);
    /// A sale that is paid now, and announced.
    fn paid(&mut self, source: &str, minor: i64) -> Key;
    fn post_all(&mut self, source: &str, callbacks: &[Callback]);
    fn give_quirk(&self, source: &str, quirk: Quirk);
    fn answer(&self, url_part: &str, body: Value);
    fn stop_scripts(&self);
}

impl Provider for World {
    fn open_with(&self, source: &str, minor: i64, change: impl FnOnce(&mut Sale)) -> Key {
        let mut state = self.state();
        let account = state.account(source);
        let number = account.sales().len() as u64 + 1;
        let money = Money { minor, currency: default_currency(&account.source) };
        let mut sale = Sale::new(String::new(), Some(format!("order-{number}")), money, self.now());
        change(&mut sale);
        if sale.id.is_empty() {
            sale.id = account.format.id(number, sale.style);
        }
        let key = key(source, &sale.id);
        account.open(sale);
        key
    }

    fn old_sale(&self, source: &str, minor: i64, ago: Duration) -> (Key, Vec<Callback>) {
        let then = self.now() - ago;
        let key = self.open_with(source, minor, |sale| sale.created_at = then);
        let callbacks = self.state().account(source).step(key.transaction_id.as_str(), Step::Approve, then);
        (key, callbacks)
    }

    fn paid(&mut self, source: &str, minor: i64) -> Key {
        let key = self.open(source, minor);
        self.tell(&key, Step::Approve);
        key
    }

    fn post_all(&mut self, source: &str, callbacks: &[Callback]) {
        for callback in callbacks {
            assert_eq!(self.post(source, callback), 200);
            self.run_for(SECOND * 5);
        }
    }

    fn give_quirk(&self, source: &str, quirk: Quirk) {
        self.state().account(source).quirks.push(quirk);
    }

    fn answer(&self, url_part: &str, body: Value) {
        self.script(url_part, 200, &body.to_string());
    }

    fn stop_scripts(&self) {
        self.state().scripts.clear();
    }
}

pub fn stripe_event(kind: &str, object: Value) -> String {
    json!({ "id": "evt_1", "object": "event", "type": kind, "livemode": true, "data": { "object": object } })
        .to_string()
}
