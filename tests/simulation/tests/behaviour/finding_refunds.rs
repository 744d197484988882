//! A refund ends in the same balance, on the same day, however and whenever Sika learns of it.

use crate::support::*;

const WITH_REFUND_LISTS: [&str; 3] = ["stripe", "paystack", "flutterwave"];

#[test]
fn a_partial_refund_is_found_in_every_way() {
    let mut cases = pairs(WITH_REFUND_LISTS, WAYS);
    cases.extend(pairs(["wave"], [Way::Sweep, Way::Reconcile]));
    for_each(cases, |(source, way)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        for _ in 0..2 {
            world.learn(&key, Step::Refund(1000), way);
        }
        world.sweep();
        assert_eq!(world.events(&key), ["approved 9000", "refunded 8000", "refunded 7000"]);
        assert_eq!((world.concerns(&key), world.reconcile(source, TODAY, false)), (vec![], vec![]));
    });
}

#[test]
fn a_refund_of_a_sale_that_is_months_old_is_swept() {
    for_each(["stripe", "paystack", "flutterwave", "wave"], |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.tick_for(DAY * 90, DAY);
        world.learn(&key, Step::Refund(4000), Way::Sweep);
        assert_eq!(world.events(&key), ["approved 9000", "refunded 5000"]);
    });
}

#[test]
fn a_refund_s_webhooks_end_the_same_in_any_order() {
    let setups = [("stripe", true), ("stripe", false), ("paystack", true), ("flutterwave", true)];
    for_each(pairs(setups, orders_of(4)), |((source, has_key), order)| {
        let mut world = still_world_with(source, has_key);
        let key = world.open(source, 9000);
        let steps = [Step::Approve, Step::Refund(4000), Step::RejectRefund(0), Step::Refund(500)];
        let webhooks = steps.map(|step| world.happen(&key, step));
        order.iter().for_each(|&place| world.post_all(source, &webhooks[place]));
        // Only a lookup can lower a total, so without a key the balance may stay low, but never in silence.
        if has_key || world.concerns(&key).is_empty() {
            assert_has(&world.payment(&key), json!({ "balance_minor": 8500, "refunded_minor": 500 }));
        }
        assert_eq!(world.approvals(), 1);
    });
}

#[test]
fn a_refund_that_takes_weeks_is_counted_with_no_webhook_for_its_end() {
    for_each(WITH_REFUND_LISTS, |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.learn(&key, Step::BeginRefund(4000), Way::Sweep);
        world.tick_for(DAY * 12, HOUR * 6);
        world.happen(&key, Step::FinishRefund(0));
        world.tick_for(DAY * 3, HOUR * 6);
        assert_eq!(world.events(&key), ["approved 9000", "refunded 5000"]);
    });
}

#[test]
fn a_refund_that_fails_days_later_returns_to_the_balance_with_no_webhook() {
    for_each(WITH_REFUND_LISTS, |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.tell(&key, Step::Refund(4000));
        world.tick_for(DAY * 3, HOUR * 6);
        world.happen(&key, Step::FailRefund);
        world.tick_for(DAY * 5, HOUR * 6);
        assert_eq!(world.events(&key), ["approved 9000", "refunded 5000", "updated 9000"]);
    });
}

#[test]
fn a_refund_that_reads_as_under_way_again_stays_refunded() {
    let cases = [
        (
            "flutterwave",
            "/refunds",
            json!({ "id": 5_200_000_000_000_u64, "tx_id": 1, "amount_refunded": 40, "status": "processing" }),
        ),
        (
            "paystack",
            "/refund?",
            json!({ "id": 5_200_000_000_000_u64, "transaction": 5_200_000_000_u64, "amount": 4000, "currency": "GHS", "status": "pending" }),
        ),
        (
            "stripe",
            "/refunds?",
            json!({ "id": "re_5200000000000", "payment_intent": "pi_1", "amount": 4000, "currency": "ghs", "status": "pending" }),
        ),
    ];
    for_each(cases, |(source, list, row)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.tell(&key, Step::Refund(4000));
        world.answer(list, json!({ "data": [row] }));
        world.refresh(&key);
        world.sweep();
        world.reconcile(source, TODAY, true);
        assert_eq!(world.events(&key), ["approved 9000", "refunded 5000"]);
    });
}

#[test]
fn a_refund_that_is_missing_from_a_later_answer_is_not_given_back() {
    let charge = json!({ "id": "ch_1", "status": "succeeded", "amount_refunded": 0 });
    let intent = json!({ "id": "pi_1", "status": "succeeded", "amount": 9000, "currency": "ghs", "latest_charge": charge });
    let check = json!({ "responseCode": "0000", "data": { "status": "Paid", "clientReference": "pay-1", "amount": 90 } });
    for_each(
        pairs(["stripe", "paystack", "flutterwave", "hubtel"], [false, true]),
        |(source, reconciles)| {
            let mut world = still_world(source);
            let key = world.paid(source, 9000);
            world.tell(&key, Step::Refund(9000));
            world.answer("refund", json!({ "data": [] }));
            world.script("v3/refunds/", 404, r#"{"status":"error","message":"Refund not found"}"#);
            world.answer("payment_intents/", intent.clone());
            world.answer("/status?", check.clone());
            world.refresh(&key);
            if reconciles {
                world.reconcile(source, TODAY, true);
            }
            assert_eq!(world.events(&key), ["approved 9000", "refunded 0"]);
        },
    );
}

#[test]
fn a_refund_found_weeks_late_is_booked_on_its_own_day() {
    let mut cases = pairs(WITH_REFUND_LISTS, [Way::Sweep, Way::Refresh, Way::Reconcile]);
    cases.extend([("wave", Way::Sweep), ("wave", Way::Reconcile), ("paystack", Way::Webhook)]);
    for_each(cases, |(source, way)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.run_for(DAY);
        let webhooks = world.happen(&key, Step::Refund(4000));
        world.wait_until("2026-11-02T10:00:00Z");
        match way {
            Way::Webhook => world.post_all(source, &webhooks),
            Way::Sweep => world.tick_for(MINUTE * 5, MINUTE),
            Way::Refresh => world.refresh(&key),
            Way::Reconcile => drop(world.reconcile(source, "2026-10-06", true)),
        }
        assert_eq!(world.books(&key), ["2026-10-05 9000", "2026-10-06 -4000"]);
    });
}

#[test]
fn a_paystack_refund_is_booked_when_it_was_made_and_not_when_it_began() {
    let mut world = still_world("paystack");
    let key = world.open("paystack", 9000);
    for step in [Step::Approve, Step::BeginRefund(4000), Step::FinishRefund(0)] {
        world.happen(&key, step);
        world.run_for(DAY);
    }
    world.run_for(DAY * 30);
    world.refresh(&key);
    assert_eq!(world.books(&key), ["2026-10-05 9000", "2026-10-07 -4000"]);
}

#[test]
fn hubtel_s_refund_callback_finds_its_payment_by_hubtel_s_own_id() {
    let callback =
        r#"{"responseCode":"0000","data":{"orderId":"00000000000000000000000135f1b400","amount":90}}"#;
    for_each([true, false], |is_known| {
        let mut world = still_world("hubtel");
        let key = world.open("hubtel", 9000);
        let approval = world.happen(&key, Step::Approve);
        if is_known {
            world.post_all("hubtel", &approval);
        }
        world.happen(&key, Step::Refund(9000));
        world.send("hubtel", callback);
        assert_has(
            &world.payment(&key),
            json!({ "status": "approved", "balance_minor": 0, "refunded_minor": 9000 }),
        );
        assert_eq!(world.events(&key).last().unwrap(), "refunded 0");
        assert_eq!(world.state().dead_letters.len(), 0);
    });
}

#[test]
fn a_hubtel_refund_callback_for_no_known_payment_is_kept() {
    let mut world = still_world("hubtel");
    world.send("hubtel", r#"{"responseCode":"0000","data":{"orderId":"ff01","amount":90}}"#);
    assert_eq!(world.state().dead_letters.len(), 1);
}

#[test]
fn a_hubtel_refund_on_the_last_day_allowed_is_found_with_no_callback() {
    let mut world = still_world("hubtel");
    let key = world.paid("hubtel", 9000);
    world.tick_for(DAY * 44, HOUR * 12);
    world.happen(&key, Step::Refund(9000));
    world.tick_for(DAY * 3, HOUR * 12);
    assert_eq!(world.events(&key), ["approved 9000", "refunded 0"]);
}

#[test]
fn a_paystack_refund_with_no_key_is_a_concern_in_either_order_until_the_key_comes() {
    for_each(orders_of(2), |order| {
        let mut world = still_world_with("paystack", false);
        let key = world.open("paystack", 9000);
        let webhooks = [Step::Approve, Step::Refund(4000)].map(|step| world.happen(&key, step));
        order.iter().for_each(|&place| world.post_all("paystack", &webhooks[place]));
        world.tick_for(DAY * 10, HOUR * 6);
        assert_eq!(world.concern_kinds(&key), ["cannot_ask"]);

        world.deploy(|_, _| ());
        world.sweep();
        assert_eq!(world.events(&key), ["approved 9000", "refunded 5000"]);
        assert_eq!(world.concerns(&key), [""; 0]);
    });
}

#[test]
fn a_second_refund_webhook_is_not_forgotten_when_its_first_lookup_is_stale() {
    for_each(["paystack", "flutterwave"], |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.tell(&key, Step::Refund(1000));
        world.run_for(HOUR * 2);
        world.sweep();
        world.state().account(source).standing_fault = Some(Fault::Stale);
        world.tell(&key, Step::Refund(500));
        world.run_for(MINUTE * 10);
        assert_eq!(world.events(&key), ["approved 9000", "refunded 8000", "refunded 7500"]);

        // Nothing tells an equal refund's webhook from a replay, so that one is left to the sweep.
        world.tell(&key, Step::Refund(500));
        world.sweep();
        assert_eq!(world.payment(&key)["balance_minor"], 7000);
    });
}

#[test]
fn a_refund_whose_list_is_down_is_counted_when_it_is_back() {
    for_each(["paystack", "flutterwave"], |source| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.script("/refund", 404, "<html>Not Found</html>");
        world.tell(&key, Step::Refund(9000));
        world.tick_for(MINUTE * 20, MINUTE);
        assert_eq!((world.events(&key).len(), world.concern_kinds(&key)), (1, vec!["unconfirmed".into()]));
        world.stop_scripts();
        world.tick_for(MINUTE * 20, MINUTE);
        assert_eq!(world.events(&key), ["approved 9000", "refunded 0"]);
        assert_eq!(world.concerns(&key), [""; 0]);
    });
}

#[test]
fn a_refund_that_is_under_way_has_the_same_effect_in_every_way() {
    // Stripe takes a refund from the balance as it begins, and the others when it is made.
    let sources = [("stripe", 5000), ("paystack", 9000), ("flutterwave", 9000)];
    for_each(pairs(sources, WAYS), |((source, balance), way)| {
        let mut world = still_world(source);
        let key = world.paid(source, 9000);
        world.learn(&key, Step::BeginRefund(4000), way);
        world.tick_for(MINUTE * 10, MINUTE);
        assert_eq!((&world.payment(&key)["balance_minor"], world.concerns(&key)), (&json!(balance), vec![]));
        world.learn(&key, Step::FinishRefund(0), Way::Refresh);
        assert_eq!(world.events(&key), ["approved 9000", "refunded 5000"]);
    });
}
