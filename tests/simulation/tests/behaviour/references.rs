//! One payment pays for one order, under one id.

use crate::support::*;

const WITH_REFERENCES: [&str; 7] = ["momo", "wave", "paystack", "stripe", "hubtel", "flutterwave", "generic"];

#[test]
fn a_paid_payment_cannot_be_registered_for_another_order() {
    for_each(WITH_REFERENCES, |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        let told = world.payment(&key)["reference"].clone();
        assert_eq!(world.register(&key, json!({ "reference": "order-B" })).0, 409);
        assert_eq!(world.register(&key, json!({ "reference": told })).0, 201);
        world.run_for(MINUTE);
        assert_eq!(
            (world.events(&key), &world.payment(&key)["reference"]),
            (vec!["approved 9000".into()], &told)
        );
    });
}

#[test]
fn the_reference_stays_fixed_after_the_money_has_gone_back() {
    for_each([Step::Refund(9000), Step::Reverse], |step| {
        let mut world = still_world("stripe");
        let key = world.paid("stripe", 9000);
        world.tell(&key, step);
        assert_eq!(world.register(&key, json!({ "reference": "order-B" })).0, 409);
    });
}

#[test]
fn the_reference_is_fixed_while_its_approval_still_waits_for_the_shop() {
    let mut world = still_world("stripe");
    world.state().mood = Mood::Refusing(500);
    let key = world.paid("stripe", 9000);
    assert_eq!(world.register(&key, json!({ "reference": "order-B" })).0, 409);
}

#[test]
fn a_payment_that_has_only_failed_can_be_registered_for_another_order() {
    let mut world = still_world("stripe");
    let key = world.open("stripe", 9000);
    world.tell(&key, Step::Fail);
    assert_eq!(world.register(&key, json!({ "reference": "order-B" })).0, 201);
    world.tell(&key, Step::Approve);
    let approval = world.state().shop[&key].last().unwrap().data();
    assert_has(&approval, json!({ "status": "approved", "reference": "order-B" }));
    assert_eq!(world.concerns(&key), [""; 0]);
}

#[test]
fn a_provider_s_later_reference_is_ignored_and_is_a_concern() {
    let renamed = json!({ "id": "pi_1", "status": "succeeded", "amount": 9000, "currency": "ghs", "created": 1_791_190_805,
                          "metadata": { "reference": "order-B" } });
    for_each([Way::Webhook, Way::Sweep, Way::Refresh], |way| {
        let mut world = still_world("stripe");
        let key = world.paid("stripe", 9000);
        world.answer("payment_intents/", renamed.clone());
        world.answer("payment_intents?", json!({ "data": [renamed] }));
        match way {
            Way::Webhook => world.send("stripe", &stripe_event("payment_intent.succeeded", renamed.clone())),
            Way::Sweep => world.sweep(),
            _ => world.refresh(&key),
        }
        assert_eq!((world.events(&key).len(), &world.payment(&key)["reference"]), (1, &json!("order-1")));
        assert_eq!(world.concern_kinds(&key), ["reference_changed"]);

        world.dismiss(&key, "renamed by hand");
        world.refresh(&key);
        assert_eq!(world.concerns(&key), [""; 0]);
    });
}

#[test]
fn an_id_registered_in_another_letter_case_is_the_same_payment() {
    for_each(pairs(orders_of(3), [true, false]), |(order, waits)| {
        let mut world = still_world("paystack");
        let real = world.open_with("paystack", 9000, |sale| sale.id = "order-7".into());
        let mut webhooks = Vec::new();
        if order.iter().position(|&act| act == 1) > order.iter().position(|&act| act == 2) {
            webhooks = world.happen(&real, Step::Approve);
        }
        for act in order {
            match act {
                0 => drop(world.register(&key("paystack", "ORDER-7"), json!({ "metadata": { "cart": 7 } }))),
                1 if webhooks.is_empty() => webhooks = world.happen(&real, Step::Approve),
                1 => world.sweep(),
                _ => webhooks.iter().for_each(|webhook| _ = world.post("paystack", webhook)),
            }
            if waits {
                world.run_for(SECOND * 20);
            }
        }
        world.sweep();
        assert_eq!((world.approvals(), world.state().shop.len()), (1, 1));
        for id in ["ORDER-7", "order-7"] {
            let (_, payment) = world.call("GET", &format!("/v1/transactions/{id}"), "reader", "");
            assert_has(&payment, json!({ "balance_minor": 9000, "metadata": { "cart": 7 } }));
        }
    });
}

#[test]
fn an_id_in_another_letter_case_keeps_its_amount_check() {
    let mut world = still_world("paystack");
    let real = world.open_with("paystack", 9000, |sale| sale.id = "order-7".into());
    world.happen(&real, Step::Approve);
    world.register(&key("paystack", "ORDER-7"), json!({ "amount": "500", "currency": "GHS" }));
    world.run_for(MINUTE);
    assert_eq!(world.events(&real), ["mismatched 9000"]);
}

#[test]
fn hubtel_s_own_spelling_of_an_id_is_the_payment() {
    for_each(orders_of(2), |order| {
        let mut world = still_world("hubtel");
        world.script("/status?", 200, &fixture("hubtel", "lookup"));
        for act in order {
            match act {
                0 => drop(world.register(&key("hubtel", "BASKET-77"), json!({}))),
                _ => world.send("hubtel", &fixture("hubtel", "approved")),
            }
            world.run_for(SECOND * 20);
        }
        assert_eq!(world.approvals(), 1);
    });
}

#[test]
fn a_refresh_in_another_letter_case_makes_no_second_payment() {
    let mut world = still_world("paystack");
    let real = world.paid("paystack", 9000);
    world.happen(&real, Step::Refund(1000));
    world.refresh(&key("paystack", "PAY-1"));
    assert_eq!(
        (world.events(&real), world.approvals()),
        (vec!["approved 9000".into(), "refunded 8000".into()], 1)
    );
}

#[test]
fn a_paystack_refund_that_names_its_payment_in_another_letter_case_counts() {
    let mut world = still_world("paystack");
    let real = world.paid("paystack", 9000);
    let webhook = String::from_utf8(world.happen(&real, Step::Refund(1000)).remove(0).body).unwrap();
    world.send("paystack", &edit(&webhook, "pay-1", "PAY-1"));
    world.run_for(MINUTE);
    assert_eq!(
        (world.events(&real), world.approvals()),
        (vec!["approved 9000".into(), "refunded 8000".into()], 1)
    );
}

#[test]
fn a_flutterwave_id_with_leading_zeros_makes_no_second_payment() {
    let mut world = still_world("flutterwave");
    world.script("/verify", 200, &fixture("flutterwave", "lookup"));
    world.send("flutterwave", &fixture("flutterwave", "approved"));
    world.register(&key("flutterwave", "02044100873"), json!({}));
    world.run_for(MINUTE);
    assert_eq!(world.approvals(), 1);
}

#[test]
fn an_answer_about_another_payment_approves_nothing() {
    let cases = [
        ("rabbit", "webrabbit"),
        ("wave", "wave"),
        ("paystack", "paystack"),
        ("stripe", "stripe"),
        ("hubtel", "hubtel"),
        ("flutterwave", "flutterwave"),
    ];
    for_each(cases, |(source, provider)| {
        let mut world = still_world(source);
        let key = world.open(source, 9000);
        world.script(key.transaction_id.as_str(), 200, &fixture(provider, "lookup"));
        world.script("v3/transactions/", 200, &fixture(provider, "lookup"));
        world.register(&key, json!({}));
        world.run_for(MINUTE);
        assert_eq!((world.calls("delivery"), &world.payment(&key)["status"]), (0, &json!("pending")));
    });
}
