//! A key that the shop repeats after a restore has lost its attempt, whose customer has paid.

use sika_simulator::{Choice, Refusal};

use crate::support::*;

const ORDER: &str = "order-1";
const PRICE: i64 = 5000;

/// An attempt that was paid, and that the table no longer has.
struct Lost {
    world: World,
    source: &'static str,
    body: Value,
    callbacks: Vec<Callback>,
}

impl Lost {
    /// The order is registered again for `minor`.
    fn new(source: &'static str, mut body: Value, minor: i64) -> Self {
        (body["reference"], body["source"]) = (ORDER.into(), source.into());
        body["return_url"] = "https://shop.example/thanks".into();
        let mut lost = Self { world: world_of(&[source]), source, body, callbacks: Vec::new() };
        let backup = lost.world.back_up();
        lost.place(PRICE);
        assert_eq!(lost.repeat()["status"], "waiting");
        lost.world.restore(backup);
        let now = lost.world.now();
        lost.callbacks = lost.world.state().account(source).choose(0, Choice::Pays, now);
        lost.place(minor);
        lost
    }

    fn place(&mut self, minor: i64) {
        let currency = self.world.state().account(self.source).format.currencies[0];
        self.world.post_order(json!({ "reference": ORDER, "amount_minor": minor, "currency": currency }));
    }

    fn hear(&mut self) {
        self.world.post_all(self.source, &self.callbacks);
        self.world.run_for(MINUTE);
    }

    fn repeat(&mut self) -> Value {
        let (outside, body) = (Outside::clone(&self.world), self.body.clone());
        let reply = self.world.run(async move { outside.attempt("k", &body).await });
        self.world.run_for(MINUTE);
        serde_json::from_str(reply.body()).unwrap()
    }
}

#[test]
fn a_repeat_takes_the_payment_that_came_back_first_and_asks_nobody_again() {
    let ways = [("momo", "+233240000001"), ("paybill", "+254712000001"), ("wave", "+2250702000001")];
    for_each(pairs(ways, [None, Some(Refusal::Unavailable)]), |((source, phone), refusal)| {
        let mut lost = Lost::new(source, json!({ "phone": phone }), PRICE);
        lost.hear();
        lost.world.state().account(source).next_refusal = refusal;
        assert_eq!(lost.repeat()["status"], "paid");
        assert_eq!(lost.world.state().account(source).starts().len(), 1);
        assert_has(&lost.world.order(ORDER), json!({ "status": "paid", "paid_minor": PRICE }));
    });
}

#[test]
fn a_payment_with_no_amount_is_not_taken_to_be_for_what_is_due_at_the_repeat() {
    for_each(pairs([true, false], [None, Some(PRICE)]), |(is_heard_first, stated)| {
        let mut lost =
            Lost::new("airtel", json!({ "phone": "+256752000001", "amount_minor": stated }), PRICE * 3);
        if is_heard_first {
            lost.hear();
        }
        let payment = key("airtel", lost.repeat()["transaction_id"].as_str().unwrap());
        lost.hear();
        assert_eq!(lost.world.order(ORDER)["paid_minor"], stated.unwrap_or(0));
        assert_eq!(lost.world.concern_kinds(&payment).contains(&"no_amount".to_owned()), stated.is_none());
    });
}
