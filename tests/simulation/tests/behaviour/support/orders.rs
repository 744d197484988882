//! The shop's orders in a test. Amounts are in minor units of GHS.

use sika_core::{Reference, ledger::Record, money::Currency};

use super::*;

pub fn reference(text: &str) -> Reference {
    text.parse().unwrap()
}

pub trait ShopOrders {
    fn post_order(&mut self, body: Value) -> (u16, Value);
    /// Registers an order, and gives the answer.
    fn place(&mut self, reference: &str, minor: i64) -> Value;
    /// Opens a sale that has an order's reference.
    fn open_for(&self, reference: &str, source: &str, minor: i64) -> Key;
    /// The same, paid and announced.
    fn pay_for(&mut self, reference: &str, source: &str, minor: i64) -> Key;
    /// The order as it is stored. Unlike a status call, this makes Sika do nothing.
    fn order(&self, reference: &str) -> Value;
    /// What the shop has accepted, as "type paid_minor".
    fn order_events(&self, reference: &str) -> Vec<String>;
    /// The kinds of its open concerns.
    fn order_concerns(&self, reference: &str) -> Vec<String>;
}

impl ShopOrders for World {
    fn post_order(&mut self, body: Value) -> (u16, Value) {
        self.call("POST", "/v1/orders", "writer", &body.to_string())
    }

    fn place(&mut self, reference: &str, minor: i64) -> Value {
        let (status, order) =
            self.post_order(json!({ "reference": reference, "amount_minor": minor, "currency": "GHS" }));
        assert_eq!(status, 201, "{order}");
        order
    }

    fn open_for(&self, reference: &str, source: &str, minor: i64) -> Key {
        self.open_with(source, minor, |sale| {
            sale.reference = Some(reference.into());
            sale.money.currency = Currency::GHS;
        })
    }

    fn pay_for(&mut self, reference: &str, source: &str, minor: i64) -> Key {
        let key = self.open_for(reference, source, minor);
        self.tell(&key, Step::Approve);
        key
    }

    fn order(&self, name: &str) -> Value {
        json!(self.state().orders.items.get(&reference(name)).map(|stored| stored.value.order()))
    }

    fn order_events(&self, name: &str) -> Vec<String> {
        let state = self.state();
        let taken =
            state.shop_orders.get(&reference(name)).into_iter().flatten().filter(|event| event.is_taken);
        taken.map(|event| format!("{} {}", &event.kind["order.".len()..], json!(event.balance))).collect()
    }

    fn order_concerns(&self, name: &str) -> Vec<String> {
        let state = self.state();
        state.orders.items[&reference(name)]
            .value
            .concerns()
            .map(|concern| concern.kind.to_string())
            .collect()
    }
}
